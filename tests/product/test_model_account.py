"""What can be wrong with a key, an account or the way to the API. Both people and logs are told."""

import ssl
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from sayso_handlers.standins.model import ApiError
from sayso_handlers.standins.slack import text_of
from tests.support.team import done

WORKSPACE = "wrkspc_01made_up"
NO_CREDIT = "Your credit balance is too low to access the Anthropic API."


async def test_a_key_that_spans_workspaces_needs_one_named(office):
    office.model.workspace_id = WORKSPACE
    for command in ("run", "doctor"):
        code, output = await office.command(command)
        assert code != 0 and "provider.workspace_id" in output

    await office.start_with(f'[provider]\nworkspace_id = "{WORKSPACE}"\n')
    await (await office.ask()).says("All done.")

    office.model.workspace_id = "wrkspc_another"
    await (await office.ask()).says("provider.workspace_id")
    office.model.rejected.clear()


@pytest.mark.quick
async def test_the_thread_and_the_default_log_give_the_cause(team):
    bad_request, forbidden = "invalid_request_error", "permission_error"
    for error, words in [
        (ApiError(400, bad_request, NO_CREDIT), "credit balance is too low"),
        (ApiError(402, "billing_error", "Payment failed."), "billing problem"),
        # The wording is no guide: only the code says what these are.
        (ApiError(403, forbidden, "No.", code="ip_not_in_allowed_range"), "IP allowlist"),
        (ApiError(429, "rate_limit_error", code="enforced_spend_limit_reached"), "spending limit"),
        (ApiError(403, forbidden, "Not from this region."), "Not from this region."),
    ]:
        team.model.script(error)
        ending = text_of(await (await team.ask()).offers("Continue"))
        assert words in ending and "refused my key" not in ending and "I tried" not in ending
        assert words in team.log


async def test_the_log_leaves_out_what_an_error_quotes(team):
    said = "messages.0: cannot process zeppelin near 'the rest of what was typed'"
    team.model.script(ApiError(400, "invalid_request_error", said))
    await (await team.ask("look into zeppelin")).offers("Continue")
    assert "cannot process" in team.log
    assert "zeppelin" not in team.log and "the rest of" not in team.log


def self_signed(folder):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out proxy.pem -subj /CN=p"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "proxy.pem", folder / "key.pem")
    return folder / "proxy.pem", context


async def test_an_untrusted_certificate_is_named_and_the_remedy_works(office):
    async def pass_on(request):
        headers = {name: request.headers[name] for name in ("authorization", "anthropic-version")}
        url, body = office.model.url + request.path, await request.read()
        async with office.http.request(request.method, url, data=body, headers=headers) as answer:
            return web.Response(body=await answer.read(), content_type=answer.content_type)

    certificate, context = self_signed(office.folder)
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", pass_on)
    proxy = TestServer(app, host="127.0.0.1")
    await proxy.start_server(ssl=context)
    async with proxy:
        office.variables["ANTHROPIC_BASE_URL"] = str(proxy.make_url(""))
        office.model.script(done())
        await office.start()
        thread = await office.ask()
        ending = await thread.says("I don't trust the certificate")
        assert "SSL_CERT_FILE" in text_of(ending) and "certificate verify failed" in office.log

        office.variables["SSL_CERT_FILE"] = str(certificate)
        await office.restart()
        await thread.click(ending, "Continue")
        await thread.says("All done.")
