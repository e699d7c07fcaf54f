"""`sayso ask`, as a real process that asks a real Sayso."""

import asyncio
import json
import re
import shlex
import signal
import socket

import pytest
from aiohttp import web

from sayso_handlers.standins.slack import text_of
from tests.support.caller import (
    API,
    CANNOT_PRINT,
    CONFIG,
    DEPLOY,
    TOKEN,
    api,
    approve,
    cards,
    deny,
    ended,
    path_in,
    raised,
    relay,
    start_again,
)
from tests.support.process import eventually
from tests.support.team import ANA, BEN, CY

SCRIPT = """
set -e
approved=$(sayso ask deploy --args '{"service": "production"}' --reason "Release 4.2" --id-file id)
echo "$approved" >> deployed
"""


@pytest.mark.quick
async def test_a_script_waits_for_two_approvers_across_a_kill_of_the_server(team, caller):
    script = await caller.start("-c", SCRIPT, program="/bin/sh")
    thread, card = await raised(team)
    assert "Release 4.2" in "".join(map(text_of, thread.posts))
    await thread.click(card, "Approve", user=ANA)
    await team.idle()

    await team.bot.kill()
    while b"Trying again" not in await script.stderr.readline():
        assert not script.stderr.at_eof()
    await start_again(team)
    assert not (caller.folder / "deployed").exists()
    await approve(team, BEN)

    result = await ended(script)
    assert result.status == 0
    assert ANA in result.err and BEN in result.err
    assert (caller.folder / "deployed").read_text() == '{"service": "production"}\n'
    id = (caller.folder / "id").read_text().strip()
    assert (await api(team, "GET", f"approvals/{id}"))["status"] == "consumed"


async def test_what_policy_settles_needs_no_card(team, caller):
    arguments = {"path": "caf\u00e9\n", "strict": True, "depth": 1.0, "skip": [None, 2**70]}
    allowed = await caller.run("ask", "lint", "--args", json.dumps(arguments))
    assert (allowed.status, json.loads(allowed.out)) == (0, arguments)
    for action in ("drop", "unnamed"):
        assert (await caller.run("ask", action))[:2] == (6, "")
    assert (await caller.run("ask", "not an action"))[:2] == (1, "")
    assert (await caller.run("ask", "lint", SAYSO_TOKEN="somebody-elses-token"))[:2] == (1, "")
    await team.idle()
    assert cards(team) == []


async def test_an_edit_by_the_second_approver_needs_the_first_again(team, caller):
    arguments = '{"service": "production", "copies": 1}'
    asking = await caller.start("ask", "deploy", "--args", arguments, "--accept-edits")
    thread, card = await raised(team)
    await thread.click(card, "Approve", user=ANA)
    await team.idle()
    await thread.edit(thread.now(card), {"copies": "2"}, user=BEN)
    await team.idle()
    await thread.click(card, "Approve", user=ANA)  # The card that was replaced.
    await team.idle()
    await approve(team, ANA)
    status, out, _ = await ended(asking)
    assert (status, json.loads(out)) == (0, {"service": "production", "copies": 2})


async def test_a_denial_gives_its_reason_on_one_line(team, caller):
    asking = await caller.start(*DEPLOY)
    await deny(team, "Not on a Friday\n::error::forged")
    status, out, err = await ended(asking)
    assert (status, out) == (3, "")
    assert "Not on a Friday" in err
    assert all(line.startswith("sayso: ") for line in err.splitlines())


async def test_a_card_that_expires(team, caller):
    asking = await caller.start(*DEPLOY)
    await raised(team)
    await team.idle()
    await team.bot.kill()
    team.execute("UPDATE waits SET due_at = '2020-01-01 00:00:00' WHERE state = 'open'")
    team.execute("UPDATE lanes SET due_at = '2020-01-01 00:00:00' WHERE kind = 'intake'")
    await start_again(team)
    assert (await ended(asking))[:2] == (4, "")


async def test_a_request_that_someone_else_cancels(team, caller):
    asking = await caller.start(*DEPLOY)
    await api(team, "DELETE", path_in((await asking.stderr.readline()).decode()))
    assert (await ended(asking))[:2] == (7, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
async def test_a_signal_cancels_the_card(team, caller, number):
    asking = await caller.start(*DEPLOY)
    thread, card = await raised(team)
    asking.send_signal(number)
    assert (await ended(asking))[:2] == (128 + number, "")
    assert "cancel" in (await thread.settled(card)).lower()


async def test_the_timeout_cancels_the_card(team, caller):
    asking = await caller.start(*DEPLOY, "--timeout", "4s")
    thread, card = await raised(team)
    status, out, err = await ended(asking)
    assert (status, out) == (9, "")
    await thread.settled(card)
    assert (await api(team, "GET", path_in(err)))["status"] == "cancelled"


async def test_an_edit_goes_ahead_only_if_edits_are_accepted(team, caller):
    async def edited(*options):
        asking = await caller.start(*DEPLOY, *options)
        thread, card = await raised(team)
        await thread.edit(card, {"service": "web"})
        status, out, err = await ended(asking)
        await team.idle()
        return status, out, (await api(team, "GET", path_in(err)))["status"]

    assert await edited() == (8, "", "cancelled")
    assert await edited("--accept-edits") == (0, '{"service": "web"}\n', "consumed")


async def test_lost_responses_make_no_second_card_and_waste_no_approval(team, caller):
    seen = []

    async def lose_each_first_response(request):
        response = await relay(team, request)
        seen.append((request.method, request.path))
        if request.method == "POST" and seen.count(seen[-1]) == 1:
            request.transport.abort()
        return response

    await caller.serve(lose_each_first_response)
    asking = await caller.start(*DEPLOY)
    await eventually(lambda: seen.count(("POST", "/v1/approvals")) == 2)
    await team.idle()
    await approve(team)
    assert (await ended(asking))[:2] == (0, json.dumps(API) + "\n")
    assert len([path for _, path in seen if path.endswith("/consume")]) == 2


@pytest.mark.parametrize("held", ["approvals", "consume"])
async def test_a_signal_before_a_response_leaves_nothing_open(team, caller, held):
    holding, released = asyncio.Event(), asyncio.Event()
    passed = []

    async def hold_one_response(request):
        response = await relay(team, request)
        if request.path.endswith(held) and not holding.is_set():
            holding.set()
            await released.wait()
        passed.append((request.method, response.status))
        return response

    await caller.serve(hold_one_response)
    asking = await caller.start(*DEPLOY)
    thread, card = await raised(team)
    if held == "consume":
        await thread.click(card, "Approve")
    async with asyncio.timeout(20):
        await holding.wait()
    asking.terminate()
    result = await ended(asking)
    last = passed[-1]
    released.set()
    assert result[:2] == (143, "")
    await thread.settled(card)
    assert last == ("POST" if held == "consume" else "DELETE", 200)


async def test_it_waits_on_if_policy_wants_other_approvers_at_the_last_moment(team, caller):
    consuming, changed = asyncio.Event(), asyncio.Event()

    async def hold_consume(request):
        if request.path.endswith("/consume"):
            consuming.set()
            await changed.wait()
        return await relay(team, request)

    await caller.serve(hold_consume)
    asking = await caller.start(*DEPLOY)
    await approve(team)
    async with asyncio.timeout(20):
        await consuming.wait()
    await team.idle()
    await team.bot.kill()
    team.configure(CONFIG.replace(f'["{ANA}", "{BEN}"]', f'["{BEN}", "{CY}"]'))
    await team.start()
    changed.set()

    await approve(team, CY)
    status, _, err = await ended(asking)
    assert status == 0
    assert f"Approved by {CY}." in err


async def test_it_waits_out_a_rate_limit_and_a_pause(team, caller):
    refusals = [(429, "rate_limited"), (503, "unavailable")]

    async def refuse_at_first(request):
        if request.method == "POST" and refusals:
            status, code = refusals.pop()
            body = {"error": code, "message": "Not now."}
            return web.json_response(body, status=status, headers={"Retry-After": "1"})
        return await relay(team, request)

    await caller.serve(refuse_at_first)
    assert (await caller.run("ask", "lint"))[:2] == (0, "{}\n")
    assert refusals == []


async def test_it_waits_while_a_proxy_has_no_route_to_a_restarting_server(team, caller):
    gaps = [web.Response(status=404, text="404 page not found")]

    async def lose_the_route_once(request):
        return gaps.pop() if request.method == "POST" and gaps else await relay(team, request)

    await caller.serve(lose_the_route_once)
    assert (await caller.run("ask", "lint"))[:2] == (0, "{}\n")
    assert gaps == []


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_no_proxy_comes_between_it_and_its_own_machine(team, caller, scheme):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        proxy = f"{scheme}://127.0.0.1:{dead.getsockname()[1]}"
        assert (await caller.run("ask", "lint", ALL_PROXY=proxy))[:2] == (0, "{}\n")


@CANNOT_PRINT
async def test_an_approval_that_cannot_be_printed_is_reported_as_unused(team, caller, redirect):
    line = f"sayso {shlex.join(DEPLOY)} {redirect}"
    asking = await caller.start("-c", line, program="/bin/sh")
    thread = await approve(team)
    status, _, err = await ended(asking)
    assert status == 1
    assert "standard output" in err and "Traceback" not in err
    await thread.says("stopped before it acted")


async def test_an_approval_stands_with_standard_error_closed(team, caller):
    assert (await caller.run("-c", "sayso ask lint 2>&-", program="/bin/sh"))[:2] == (0, "{}\n")


async def test_a_server_that_never_answers_is_unreachable_long_before_the_timeout(caller):
    assert (await caller.run(*DEPLOY, "--timeout", "24h"))[:2] == (5, "")


async def test_a_server_that_stays_down_is_unreachable_at_the_timeout(team, caller):
    asking = await caller.start(*DEPLOY, "--timeout", "4s")
    await raised(team)
    await team.bot.kill()
    status, out, err = await ended(asking)
    assert (status, out) == (5, "")
    assert "Could not cancel" in err


@pytest.mark.parametrize(
    "answer",
    [
        {"status": 307, "headers": {"Location": "/elsewhere"}},
        {"status": 404},
        {"text": "<h1>Welcome</h1>"},
        {"text": '{"ok": true}'},
    ],
    ids=["redirect", "no-clients", "web-page", "other-api"],
)
async def test_something_that_is_not_sayso_approves_nothing(caller, answer):
    paths = []

    async def other(request):
        paths.append(request.path)
        return web.Response(**answer)

    await caller.serve(other)
    assert (await caller.run(*DEPLOY))[:2] == (1, "")
    assert paths == ["/v1/actions"]


@pytest.mark.parametrize(
    ("options", "variables", "named"),
    [
        (["--args", "[1]"], {}, "--args"),
        (["--args", '{"a": NaN}'], {}, "--args"),
        pytest.param(["--args", "[" * 50_000], {}, "--args", id="too-deep"),
        (["--args", '{"a": "\\ud83d"}'], {}, "--args"),
        (["--args", '{"a": 0.12345678901234567890123}'], {}, "rounded"),
        (["--args", '{"a": {"b": 1, "b": 2}}'], {}, "twice"),
        ([], {"SSL_CERT_FILE": "missing.pem"}, "SSL_CERT_FILE"),
        (["--timeout", "soon"], {}, "--timeout"),
        (["--id-file", "missing/id"], {}, "--id-file"),
        ([], {"SAYSO_URL": ""}, "SAYSO_URL"),
        ([], {"SAYSO_URL": "127.0.0.1"}, "SAYSO_URL"),
        ([], {"SAYSO_TOKEN": f"{TOKEN}\nmore"}, "SAYSO_TOKEN"),
    ],
)
async def test_bad_usage_names_what_is_wrong(caller, options, variables, named):
    status, out, err = await caller.run("ask", "deploy", *options, **variables)
    assert (status, out) == (2, "")
    assert named in err


async def test_asking_imports_nothing_heavy(team, caller):
    status, _, err = await caller.run("ask", "lint", PYTHONPROFILEIMPORTTIME="1")
    imported = set(re.findall(r"\| +(\w+)", err))
    assert status == 0 and "typer" in imported
    assert not imported & {"sayso", "anthropic", "slack_sdk", "aiohttp", "sqlalchemy"}
