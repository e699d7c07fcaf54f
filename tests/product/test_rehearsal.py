"""`sayso doctor --live`, on sound services and then with each assumption broken in turn."""

import asyncio
import json
import re
import signal
import socket
from typing import get_args

import pytest

from sayso.domain.notices import Post
from sayso_handlers.rehearsal.samples import FILE, samples
from sayso_handlers.standins.model import ApiError, ScriptedReply, cache, call, text
from sayso_handlers.standins.slack import buttons
from sayso_handlers.standins.slack.faults import (
    DropResponse,
    Error,
    Hang,
    HttpStatus,
    SignInPage,
)
from tests.support.process import eventually
from tests.support.team import ANA, BEN, DEV, OPS, Slow, done, think

READ, WRITE = call("count_stock"), ScriptedReply(think(), call("order_crates", crates=12))
ACCEPT = text(json.dumps({"verdict": "accept", "reason": "It adds up.", "confidence": 0.9}))
SOUND = (READ, WRITE, ACCEPT, done())
CHECKS = [
    *("thread", "search", "reaction", "status", "messages", "upload", "download"),
    *("events", "click", "form", "reply", "note", "clean-up"),
    *("loop", "thinking", "cache", "reviewer", "refusals", "spent"),
]


@pytest.fixture(autouse=True)
def unhurried(office):
    office.slack.rate_limits = False


def begin(office, *flags, steps=SOUND):
    office.model.script(*steps)
    return office.spawn("doctor", "--live", "#ops", "--yes", "--report", "report.json", *flags)


async def button(office):
    def offered():
        return [each for each in office.slack.messages(OPS) if "Answer" in buttons(each)]

    return (await office.slack.until(offered, 60))[0]


async def answer(office):
    assert await office.slack.click(ANA, await button(office), "Answer")
    assert await office.slack.submit(ANA, {"field:0": "marmalade"}) == {}


async def ended(office, process, *, is_clean=True):
    """The rows that are not ok, as `status check`, each with its message and remedy."""
    code = await process.ended()
    rows = json.loads((office.folder / "report.json").read_text())["checks"]
    assert code == any(row["status"] == "fail" for row in rows)
    for row in rows:
        assert row["remedy"] or row["status"] in ("ok", "skip")
        assert row["message"] in process.output
        assert row["remedy"] in process.output
    assert "Traceback" not in process.output
    assert (office.slack.messages(OPS) == []) == is_clean
    return {
        f"{row['status']} {row['check']}": f"{row['message']} {row['remedy']}"
        for row in rows
        if row["status"] != "ok"
    }


async def unattended(office, *, is_clean=True, **script):
    rows = await ended(office, begin(office, "--wait", "0", **script), is_clean=is_clean)
    rows.pop("skip click", None)
    return rows


def assert_rows(rows, expected):
    assert rows.keys() == expected.keys(), rows
    for key, words in expected.items():
        assert words in rows[key]


def over_http(office):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    office.transport, office.slack.request_url = "http", f"http://127.0.0.1:{port}/slack/events"
    return "--port", str(port)


@pytest.mark.quick
async def test_sound_services_pass_and_nothing_is_left(office):
    process = begin(office)
    await answer(office)
    assert await ended(office, process) == {}
    report = (office.folder / "report.json").read_text()
    assert [row["check"] for row in json.loads(report)["checks"]] == CHECKS
    private = [*office.environment().values(), "marmalade", "It adds up", "ops", OPS, ANA]
    assert [word for word in private if word in report] == []
    assert not (office.folder / "sayso.db").exists()
    assert {ping.target for ping in office.slack.pings} <= {office.slack.bot_user_id, ANA}
    assert [each.method for each in office.slack.calls].count("files.delete") == 1
    assert "Ordered 12." in office.model.requests[-1].results[-1].text
    bound, spent = map(float, re.findall(r"\$(\d+\.\d+)", process.output))
    assert 0 < spent < bound < 0.5


def test_there_is_a_sample_of_each_kind():
    kinds = {type(first) for first, _ in samples("U0BOT", OPS, "1.0")} | {type(FILE)}
    assert kinds == set(get_args(Post))


async def test_it_passes_over_http_and_within_slacks_rate_limits(office):
    office.slack.rate_limits = True
    process = begin(office, *over_http(office))
    await answer(office)
    assert await ended(office, process) == {}


async def test_it_says_what_it_will_do_and_does_nothing_without_a_yes(office):
    code, output = await office.command("doctor", "--live", "ops")
    assert code == 1
    for words in ("#ops", "delete", "claude-sonnet", "at most", "$0.", "Go ahead?"):
        assert words in output
    assert {each.method for each in office.slack.calls} == {"auth.test", "conversations.list"}
    assert office.model.requests == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--live", "#opps"], 'Did you mean "#ops"'),
        (["--live", "#ops", "--report", "sayso.toml"], "name a new file"),
        (["--report", "report.json"], "go with --live"),
    ],
)
async def test_a_mistake_stops_it_before_it_posts(office, flags, words):
    code, output = await office.command("doctor", "--yes", *flags)
    assert (code, words in output, office.slack.messages(OPS)) == (1, True, [])


def holds(block):
    return lambda arguments: f'"type": "{block}"' in json.dumps(arguments.get("blocks"))


@pytest.mark.parametrize(
    ("method", "fault", "when", "expected"),
    [
        ("chat.postMessage", Error("invalid_blocks"), holds("plan"),
         {"warn messages": "post the progress (invalid_blocks)"}),
        ("chat.postMessage", Error("invalid_blocks"), holds("overflow"),
         {"fail messages": "post the approval (invalid_blocks)"}),
        ("chat.update", Error("block_mismatch"), holds("markdown"),
         {"fail messages": "(block_mismatch)"}),
        ("chat.update", Error("edit_window_closed"), None, {"fail messages": "workspace admin"}),
        ("reactions.add", Error("missing_scope"), None, {"fail reaction": "reinstall"}),
        ("agents.sessions.setStatus", Error("feature_disabled"), None, {"warn status": "paid"}),
        ("agents.sessions.setStatus", Error("not_authorized"), None, {"warn status": "agent"}),
        ("agents.sessions.setStatus", Error("invalid_arguments"),
         lambda given: given["status"] == "suspended", {"fail status": "to waiting"}),
        ("upload", HttpStatus(502), None, {"fail upload": "firewall", "skip download": ""}),
        ("download", SignInPage(), None, {"fail download": "the file. Grant the files:read"}),
    ],
)  # fmt: skip
async def test_what_slack_refuses_is_named(office, method, fault, when, expected):
    office.slack.fail(method, fault, times=None, when=when)
    assert_rows(await unattended(office), expected)


async def test_a_channel_without_the_bot_still_leaves_the_model_checked(office):
    office.slack.add_channel(OPS, "ops", bot_is_member=False)
    assert_rows(await unattended(office), {"fail thread": "/invite", "skip slack": ""})
    assert len(office.model.requests) == 4


async def test_a_channel_that_takes_no_replies(office):
    office.slack.restrict(OPS, "non_threadable")
    rows = await unattended(office)
    assert "reply in threads" in rows["fail messages"]
    assert "skip messages" in rows


async def test_metadata_that_slack_drops(office):
    def drop():
        for message in office.slack.channels[OPS].messages.values():
            message.pop("metadata", None)

    office.slack.subscribe(drop)
    assert_rows(await unattended(office), {"fail search": "twice"})


async def test_a_thread_that_cannot_be_read(office):
    office.slack.fail("conversations.replies", Error("missing_scope"), times=None)
    assert_rows(await unattended(office), {"fail search": "history scopes"})


async def test_posts_whose_answers_are_lost_are_deleted_too(office):
    office.slack.fail("chat.postMessage", DropResponse(), times=1)
    office.slack.fail("chat.postMessage", DropResponse(), when=holds("overflow"))
    assert await unattended(office) == {}


async def test_what_cannot_be_deleted_is_reported(office):
    office.slack.fail("chat.delete", Error("cant_delete_message"), times=None)
    assert_rows(await unattended(office, is_clean=False), {"fail clean-up": "by hand"})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_it_cleans_up_when_interrupted_while_it_waits(office, number):
    process = begin(office, steps=())
    await button(office)
    process.signal(number)
    assert_rows(await ended(office, process), {"fail rehearsal": "interrupted"})


@pytest.mark.parametrize(
    "method", ["chat.postMessage", "files.completeUploadExternal", "chat.delete"]
)
async def test_it_cleans_up_when_interrupted_in_the_middle_of_a_call(office, method):
    office.slack.fail(method, hang := Hang(until=asyncio.Event()))
    process = begin(office, "--wait", "0", steps=())
    await hang.reached.wait()
    process.signal(signal.SIGINT)
    await eventually(lambda: "Cleaning up" in process.output)
    hang.until.set()
    assert "fail rehearsal" in await ended(office, process)


async def test_a_click_that_never_comes(office):
    rows = await ended(office, begin(office, "--wait", "2"))
    assert_rows(rows, {"fail click": "Interactivity"})


async def test_socket_mode_that_is_off(office):
    office.slack.socket_mode = False
    process = begin(office)
    assert_rows(await ended(office, process), {"fail click": "transport"})
    assert "Socket Mode is off" in process.output


async def test_a_wrong_signing_secret(office):
    office.variables = {"SLACK_SIGNING_SECRET": "another-made-up-secret"}
    rows = await ended(office, begin(office, "--wait", "2", *over_http(office)))
    assert_rows(rows, {"fail click": "SLACK_SIGNING_SECRET"})


async def test_a_form_that_opens_too_late(office):
    office.slack.fail("views.open", Error("expired_trigger_id"))
    process = begin(office)
    await office.slack.click(ANA, await button(office), "Answer")
    assert_rows(await ended(office, process), {"fail form": "three seconds"})


async def test_no_events_no_response_address_and_no_private_note(office):
    office.slack.subscriptions.remove("message.channels")
    office.slack.fail("response_url", HttpStatus(403))
    office.slack.fail("chat.postEphemeral", Error("user_not_in_channel"))
    process = begin(office)
    await answer(office)
    expected = {"fail events": "manifest", "warn reply": "hooks.slack", "fail note": "user_not_in"}
    assert_rows(await ended(office, process), expected)


@pytest.mark.parametrize("transport", ["socket", "http"])
async def test_beside_a_running_sayso_it_does_not_listen(office, transport):
    office.transport = transport
    await office.start()
    rows = await ended(office, begin(office, "--port", office.url.rpartition(":")[2]))
    assert_rows(rows, {"skip click": "Stop the Sayso"})
    await office.idle()
    assert office.query("SELECT * FROM threads") == []


@pytest.mark.parametrize("transport", ["socket", "http"])
async def test_other_peoples_input_is_left_for_the_real_sayso(office, transport):
    process = begin(office, *(over_http(office) if transport == "http" else ()))
    await button(office)
    thread = await office.ask("are you there?", user=BEN, channel=DEV)
    assert not await office.slack.command(BEN, DEV, "/sayso pause")
    await answer(office)
    assert await ended(office, process) == {}
    await office.start_with("", done("Here I am."))
    await thread.says("Here I am.")


STALE = ApiError(400, "invalid_request_error", "messages.1.content.0: Invalid `thinking` signature")
OVERLOADED = ApiError(529, "overloaded_error", "Overloaded")
FALLBACK = '[agent]\nfallback_model = "claude-opus-5-6"\n'
REVIEWED = '[channels."#ops"]\nreview = "writes"\n'


def unthinking(*blocks):
    return ScriptedReply(*blocks, thinking=False)


@pytest.mark.parametrize(
    ("config", "steps", "expected"),
    [
        ("", [READ, STALE, WRITE, ACCEPT, done()], {"fail thinking": "gateway"}),
        ("", [unthinking(READ), unthinking(*WRITE.blocks), ACCEPT, done()], {"skip thinking": ""}),
        ("", [READ, WRITE, text("Fine by me."), done()], {"warn reviewer": "`review_model`"}),
        (REVIEWED, [READ, WRITE, text("Fine by me."), done()], {"fail reviewer": "every write"}),
        ("", [READ, done()], {"fail loop": "never ran order_crates", "skip reviewer": ""}),
        ("", [ApiError(401, "authentication_error")], {"fail loop": "refused my key"}),
        (FALLBACK, [OVERLOADED, READ, WRITE, ACCEPT, done()], {"warn fallback": "overloaded"}),
        (FALLBACK, [READ, WRITE, ACCEPT, ScriptedReply(stop_reason="refusal"), done()],
         {"fail refusals": "declined", "warn fallback": ""}),
        ('[agent]\nmodel = "claude-haiku-4-5"\n', [READ, WRITE, ACCEPT, done()],
         {"skip thinking": ""}),
    ],
)  # fmt: skip
async def test_what_the_model_gets_wrong_is_named(office, config, steps, expected):
    office.configure(config)
    assert_rows(await unattended(office, steps=steps), expected)


async def test_a_cache_that_is_never_hit(office, monkeypatch):
    monkeypatch.setitem(cache.LIFETIMES, "5m", 0)
    assert_rows(await unattended(office), {"fail cache": "cache_control"})


async def test_a_missing_key(office):
    office.variables = {"ANTHROPIC_API_KEY": ""}
    assert_rows(await unattended(office, steps=()), {"fail model": "Set the key"})


async def test_a_model_that_goes_on_and_on_stays_within_the_bound(office):
    office.model.respond = lambda request: ScriptedReply(think(f"{len(request.text)}"), READ)
    assert "allowance" in (await unattended(office, steps=()))["fail loop"]
    prompts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    assert sum(usage[key] for usage in office.model.usages for key in prompts) <= 80_000
    assert {request.body["max_tokens"] for request in office.model.requests} == {4_000}


async def test_a_local_model_that_writes_its_calls_in_lines(office):
    office.model.platform = "llama.cpp"
    office.configure(
        f'[provider]\nname = "local"\nurl = "{office.model.url}"\n'
        '[agent]\nmodel = "local-model"\nprotocol = "prefix"\n'
    )
    lines = ["count_stock {}", 'order_crates {"crates": 12}', 'done {"summary": "12."}']
    read, write, finish = (text(f"Action: {line}") for line in lines)
    rows = await unattended(office, steps=[read, write, ACCEPT, finish])
    assert_rows(rows, {"skip thinking": "", "skip cache": ""})
    assert "The cost is unknown." in office.log


async def test_a_model_that_finishes_with_text_and_a_table_in_json(office):
    office.configure('[agent]\nfinish = "text"\n')
    process = begin(office, "--wait", "0", "--json", steps=[READ, WRITE, ACCEPT, text("12.")])
    assert await process.ended() == 0
    rows = json.loads(process.output[process.output.index("[\n") :])
    assert [row["check"] for row in rows if row["status"] != "ok"] == ["click"]


async def test_it_can_be_interrupted_while_the_model_thinks(office):
    process = begin(office, "--wait", "0", steps=[Slow(READ)])
    await office.model.until(lambda: office.model.requests, 60)
    process.signal(signal.SIGINT)
    assert "fail rehearsal" in await ended(office, process)
