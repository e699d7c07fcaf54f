"""`sayso ask` and `sayso hook claude-code`, as real processes that ask a real Sayso."""

import asyncio
import json
import os
import re
import shlex
import signal
import socket
from asyncio.subprocess import PIPE
from contextlib import AsyncExitStack, suppress
from typing import NamedTuple

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer
from yarl import URL

from sayso_handlers.standins.slack import buttons, text_of
from tests.support.process import SAYSO, eventually
from tests.support.team import ANA, BEN, CY, OPS, Thread

TOKEN = "made-up-token-of-the-pipeline"
CONFIG = f"""
[clients.ci]
token = "{TOKEN}"
channel = "{OPS}"

[channels.{OPS}]
tools = {{ ci__deploy = "ask", ci__lint = "allow", ci__drop = "off", ci__Bash = "allow" }}
approvers = ["{ANA}", "{BEN}"]

[[channels.{OPS}.rules]]
name = "production"
tool = "ci__deploy"
when = 'args.service == "production"'
quorum = 2

[[channels.{OPS}.rules]]
name = "push"
tool = "ci__Bash"
when = 'args.command.contains("git push")'
mode = "ask"
approvers = ["@leads"]
"""
API = {"service": "api"}
DEPLOY = ("ask", "deploy", "--args", json.dumps(API))
HOOK = ("hook", "claude-code")


class Ended(NamedTuple):
    status: int
    out: str
    err: str


async def ended(process):
    out, err = await asyncio.wait_for(process.communicate(), 60)
    assert TOKEN.encode() not in out + err
    return Ended(process.returncode, out.decode(), err.decode())


class Caller:
    """Another machine, which has two variables and no config file."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.variables = {"PATH": f"{SAYSO.parent}:{os.environ['PATH']}", "SAYSO_TOKEN": TOKEN}

    async def start(self, *arguments, program=SAYSO, stdin=b"", **variables):
        """With `stdin=None`, the input never ends."""
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "start_new_session": True}
        process = await asyncio.create_subprocess_exec(
            program, *arguments, env=self.variables | variables, cwd=self.folder, **pipes
        )
        self._stack.push_async_callback(self._end, process)
        if stdin is not None:
            process.stdin.write(stdin)
            process.stdin.close()
        return process

    async def run(self, *arguments, **options):
        return await ended(await self.start(*arguments, **options))

    async def serve(self, handler):
        """Make this handler the caller's Sayso."""
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handler)
        server = await self._stack.enter_async_context(LocalServer(app))
        self.variables["SAYSO_URL"] = str(server.make_url(""))

    async def _end(self, process):
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


@pytest.fixture
async def caller(tmp_path_factory):
    """Its Sayso is dead, unless the test also has `team`."""
    async with AsyncExitStack() as stack:
        dead = stack.enter_context(socket.socket())
        dead.bind(("127.0.0.1", 0))
        caller = Caller(tmp_path_factory.mktemp("caller"), stack)
        caller.variables["SAYSO_URL"] = f"http://127.0.0.1:{dead.getsockname()[1]}"
        yield caller


@pytest.fixture
async def team(office, caller):
    office.slack.add_group("S0LEADS", "leads", [CY])
    office.approving_groups = {"S0LEADS"}
    office.configure(CONFIG)
    await office.start()
    caller.variables["SAYSO_URL"] = office.url
    yield office
    assert office.model.requests == []


def cards(team):
    messages = team.slack.channels[OPS].messages.values()
    return [message for message in messages if "Approve" in buttons(message)]


async def raised(team):
    [card] = await team.slack.until(lambda: cards(team))
    thread = Thread(team, OPS, card.get("thread_ts") or card["ts"])
    return thread, thread.now(card)


async def approve(team, user=ANA):
    thread, card = await raised(team)
    await thread.click(card, "Approve", user=user)
    return thread


async def deny(team, reason, user=ANA):
    thread, card = await raised(team)
    await thread.click(card, "Deny with a reason", user=user)
    await team.slack.until(lambda: team.slack.modal(user))
    assert await team.slack.submit(user, {"reason": reason}) == {}


async def api(team, method, path):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with team.http.request(method, f"{team.url}/v1/{path}", headers=headers) as response:
        assert response.status == 200
        return await response.json()


def path_in(progress):
    return "approvals/" + re.search(r"on request (\S+)\.", progress)[1]


async def start_again(team):
    """At the same address."""
    bot = team.bot = team.spawn("run", "--port", str(URL(team.url).port))
    await eventually(lambda: "listening" in bot.output)
    await eventually(team.is_ready)


async def relay(team, request):
    headers = {name: value for name, value in request.headers.items() if name != "Host"}
    async with team.http.request(
        request.method, team.url + request.path_qs, data=await request.read(), headers=headers
    ) as response:
        return web.json_response(await response.json(), status=response.status)


# sayso ask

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
    await asyncio.wait_for(holding.wait(), 20)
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
    await asyncio.wait_for(consuming.wait(), 20)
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


CANNOT_PRINT = pytest.mark.parametrize("redirect", [">&-", "1</dev/null"], ids=["closed", "broken"])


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


# sayso hook claude-code


def event(command, **changes):
    """Written from Claude Code's documentation, and not recorded: Claude Code was not run."""
    payload = {
        "session_id": "abc123",
        "transcript_path": "/home/ana/.claude/projects/shop/abc123.jsonl",
        "cwd": "/home/ana/shop",
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command, "timeout": 120000},
        "tool_use_id": "toolu_01ABC",
    }
    return json.dumps(payload | changes).encode()


def decision(result, expected):
    assert result.status == 0, result.err
    output = json.loads(result.out)["hookSpecificOutput"]
    assert (output["hookEventName"], output["permissionDecision"]) == ("PreToolUse", expected)
    return output


async def test_a_push_needs_a_lead_and_other_commands_do_not(team, caller):
    assert "updatedInput" not in decision(await caller.run(*HOOK, stdin=event("ls")), "allow")
    await team.idle()
    assert not team.slack.channels[OPS].messages

    hook = await caller.start(*HOOK, stdin=event("git push origin main"))
    thread, card = await raised(team)
    assert "git push origin main" in text_of(card) and "/home/ana/shop" in text_of(card)
    await thread.click(card, "Approve", user=ANA)
    await team.idle()
    assert len(cards(team)) == 1  # Ana is no lead.
    await approve(team, CY)
    assert CY in decision(await ended(hook), "allow")["permissionDecisionReason"]


async def test_the_hook_passes_on_an_edit(team, caller):
    hook = await caller.start(*HOOK, stdin=event("git push --force"))
    thread, card = await raised(team)
    await thread.edit(card, {"command": "git push"}, user=CY)
    output = decision(await ended(hook), "allow")
    assert output["updatedInput"] == {"command": "git push", "timeout": 120000}
    assert output["additionalContext"].endswith('{"command": "git push"}')


async def test_the_hook_passes_on_a_denials_reason(team, caller):
    hook = await caller.start(*HOOK, stdin=event("git push"))
    await deny(team, "Open a pull request", user=CY)
    assert "Open a pull request" in decision(await ended(hook), "deny")["permissionDecisionReason"]


async def test_an_unnamed_tool_gets_no_decision_and_one_that_is_off_is_denied(team, caller):
    assert await caller.run(*HOOK, stdin=event("", tool_name="Read")) == (0, "", "")
    decision(await caller.run(*HOOK, stdin=event("", tool_name="drop")), "deny")
    decision(await caller.run(*HOOK, stdin=event("ls"), SAYSO_TOKEN="somebody-elses-token"), "deny")


@pytest.mark.parametrize("cause", ["timeout", "SIGTERM"])
async def test_a_hook_that_is_cut_short_denies_and_cancels_the_card(team, caller, cause):
    options = ["--timeout", "4s"] if cause == "timeout" else []
    hook = await caller.start(*HOOK, *options, stdin=event("git push"))
    thread, card = await raised(team)
    if cause == "SIGTERM":
        hook.terminate()
    assert cause in decision(await ended(hook), "deny")["permissionDecisionReason"]
    assert "cancel" in (await thread.settled(card)).lower()


@pytest.mark.parametrize(
    ("options", "given", "words"),
    [
        ([], {"stdin": event("ls")}, "unreachable"),
        ([], {"stdin": event("ls"), "SAYSO_URL": ""}, "SAYSO_URL"),
        ([], {"stdin": event("ls"), "SAYSO_TOKEN": ""}, "SAYSO_TOKEN"),
        ([], {"stdin": b"\xff{"}, "PreToolUse"),
        ([], {"stdin": event("ls", tool_input="ls")}, "PreToolUse"),
        ([], {"stdin": event("ls", hook_event_name="PostToolUse")}, "PreToolUse"),
        (["--timeout", "soon"], {"stdin": event("ls")}, "--timeout"),
    ],
    ids=["dead-server", "no-url", "no-token", "not-json", "bad-input", "other-event", "bad-option"],
)
async def test_the_hook_fails_closed(caller, options, given, words):
    output = decision(await caller.run(*HOOK, *options, **given), "deny")
    assert words in output["permissionDecisionReason"]


@CANNOT_PRINT
async def test_a_hook_that_cannot_print_blocks_the_call_by_its_status(caller, redirect):
    result = await caller.run("-c", f"sayso hook claude-code {redirect}", program="/bin/sh")
    assert result.status == 2


async def test_the_hook_denies_if_its_input_never_ends(caller):
    hook = await caller.start(*HOOK, "--timeout", "1s", stdin=None)
    out = await asyncio.wait_for(hook.stdout.read(), 30)
    decision(Ended(await hook.wait(), out.decode(), ""), "deny")
