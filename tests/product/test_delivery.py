"""What reaches Slack: all of it, in order, once, and as text."""

import json
from copy import deepcopy
from itertools import pairwise

import pytest
from slack_sdk.web.async_client import AsyncWebClient

from sayso_handlers.standins.model import ScriptedReply, call, raw_call, text, thinking
from sayso_handlers.standins.slack import (
    DropRequest,
    DropResponse,
    Error,
    Hang,
    HttpStatus,
    TooManyRequests,
    text_of,
)
from tests.support.team import ANA, BEN, DEV, Slow, data_in, done


def markdown_of(thread):
    blocks = (block for post in thread.posts for block in post["blocks"])
    return [block["text"] for block in blocks if block["type"] == "markdown"]


def calls_to(team, method):
    return [made for made in team.slack.calls if made.method == method]


async def test_markdown_arrives_as_markdown(team):
    answer = (
        "```python\ndef f(**kwargs): return a < b & c\n```\n\n"
        "- one\n  - nested\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n这是**重要**的"
    )
    team.model.script(done(answer))
    thread = await team.ask()
    await thread.says("nested")
    assert markdown_of(thread) == [answer]
    [post] = calls_to(team, "chat.postMessage")
    assert post.args["unfurl_links"] is post.args["unfurl_media"] is False


@pytest.mark.quick
async def test_a_long_answer_arrives_whole_with_balanced_fences(team):
    lines = [f"print('this is line {number:04}')" for number in range(540)]
    code = "\n".join(lines)
    team.model.script(done(f"Start.\n\n```python\n{code}\n```\n\nEnd."))
    thread = await team.ask()
    await thread.says("End.")
    parts = markdown_of(thread)
    assert len(code) > 14_000
    assert all(part.count("```") in (0, 2) for part in parts)
    arrived = [line for part in parts for line in part.splitlines() if line and "```" not in line]
    assert arrived == ["Start.", *lines, "End."]


async def test_markdown_that_slack_refuses_arrives_as_plain_text(team):
    team.slack.fail("chat.postMessage", Error("invalid_blocks"))
    team.model.script(done("The **answer**."))
    assert "The **answer**." in text_of(await (await team.ask()).says("answer"))


async def test_nothing_that_the_model_repeats_pings_anyone(team):
    pings = f"<!channel> <!here|here> <!subteam^S0SRE> @everyone <@{BEN}>"
    team.model.script(
        call("read_item", name=pings),
        ScriptedReply(
            call("tell", text=pings), call("ask_user", question=pings, options=["<!here>"])
        ),
        ScriptedReply(text(pings), call("deploy", service=pings, env=f"{pings}\n```")),
        done(f"{pings}\n```\n{pings}\n```\nThe end."),
    )
    thread = await team.ask("tell &lt;!channel&gt; and <!here>")
    await thread.says("pick one")
    await thread.reply("go on")
    await thread.click(await thread.card(), "Approve")
    await thread.says("The end.")
    await team.idle()
    assert {ping.target for ping in team.slack.pings} == {ANA}
    assert "<!channel>" not in json.dumps(thread.posts)
    assert team.effects("deploy")[0]["service"] == pings


async def test_text_that_databases_and_apis_dislike_gets_through(team):
    team.model.script(
        call("read_garbage", size=100_000),
        raw_call("deploy", '{"service": "a\\u0000\\ud800"}'),
        raw_call("deploy", '{"service": NaN, "\\u0000": 1e999}'),
        raw_call("done", '{"summary": "end \\u0000 \\udfff"}'),
    )
    thread = await team.ask("nul \x00 surrogate \ud800")
    await thread.click(await thread.card(), "Deny")
    await thread.says("end \ufffd \ufffd")
    assert "Stored as result_1" in team.model.requests[1].results[0].text


@pytest.mark.quick
async def test_secrets_reach_neither_slack_nor_the_model_nor_the_record(office):
    secret, token = "hunter2&hunter2", office.slack.bot_token
    (office.folder / ".env").write_text(f"DB_PASSWORD={secret}\n")
    office.configure('secrets = ["DB_PASSWORD"]\n')
    office.model.script(
        call("read_variable", name="DB_PASSWORD"),
        ScriptedReply(thinking(f"It is {secret}"), call("read_variable", name=token)),
        done(f"The password is {secret}."),
    )
    await office.start()
    thread = await office.post(f"the token is {token}", user=BEN)
    await thread.mention("is it hunter2&amp;hunter2?")
    await thread.says("The password is [redacted].")
    await office.idle()
    assert data_in(office.model.requests[1].results[0]) == "it is [redacted]"
    stored = b"".join(path.read_bytes() for path in office.folder.glob("sayso.db*"))
    sent = [request.body for request in office.model.requests]
    for place in (str(stored), str(sent), str(thread.posts), office.log):
        assert "hunter2" not in place
        assert token not in place


@pytest.mark.parametrize(
    "fault", [DropResponse(), DropRequest(), HttpStatus(503), Error("fatal_error")], ids=str
)
async def test_a_post_of_unknown_fate_appears_once(team, fault):
    team.slack.fail("chat.postMessage", fault)
    team.model.script(ScriptedReply(call("tell", text="First."), done("Second.")))
    thread = await team.ask()
    await thread.says("Second.")
    await team.idle()
    assert [post["text"] for post in thread.posts] == ["First.", "Second."]
    assert calls_to(team, "conversations.replies")


async def test_a_rate_limit_holds_up_only_its_own_channel(team):
    parts = [f"Part {number}. " + "word " * 2000 for number in (1, 2, 3)]
    team.model.script(done("\n\n".join(parts)), done("Meanwhile."))
    team.slack.fail("chat.postMessage", TooManyRequests(2), when=lambda a: "Part 2" in a["text"])
    thread = await team.ask()
    await team.slack.until(lambda: any(made.error for made in team.slack.calls))
    other = await team.ask(channel=DEV)
    await other.says("Meanwhile.")
    await thread.says("Part 3")
    assert [part[:6] for part in markdown_of(thread)] == ["Part 1", "Part 2", "Part 3"]
    refused, retried = (c for c in calls_to(team, "chat.postMessage") if "Part 2" in c.args["text"])
    assert retried.time - refused.time >= 2


async def test_a_rate_limit_on_one_channel_does_not_stop_another(team):
    team.model.respond = lambda request: done()
    team.slack.fail("chat.postMessage", TooManyRequests(600))
    stuck = await team.ask()
    await team.slack.until(lambda: calls_to(team, "chat.postMessage"))
    await (await team.ask(channel=DEV)).says("All done.")
    assert stuck.posts == []


@pytest.mark.parametrize("fault", [Hang(), TooManyRequests(600)], ids=str)
async def test_a_stuck_progress_edit_delays_no_card_and_no_answer(team, fault):
    team.slack.fail("chat.update", fault, times=None)
    second, proposal = Slow(call("read_item", name="b")), Slow(call("deploy", service="api"))
    team.model.script(call("read_item", name="a"), second, proposal, done())
    thread = await team.ask()
    await thread.offers("Stop")
    second.go()
    await team.slack.until(lambda: calls_to(team, "chat.update"))
    proposal.go()
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    assert len(calls_to(team, "chat.update")) == 1


async def test_progress_is_one_message_edited_sparingly(office):
    office.configure("[agent]\nmax_turns = 30\n")
    first, *reads = [call("read_item", name=str(n)) for n in range(20)]
    second, answer = Slow(reads[0]), Slow(done())
    office.model.script(first, second, *reads[1:], answer)
    await office.start()
    thread = await office.ask()
    await thread.offers("Stop")
    second.go()
    await thread.says("name: 19")
    assert len(thread.posts) == 1
    answer.go()
    summary = await thread.says("All done.")
    await office.idle()
    assert thread.posts == [summary]
    edits = [made.time for made in calls_to(office, "chat.update")]
    assert all(later - earlier > 1 for earlier, later in pairwise(edits))


async def test_an_approval_takes_four_calls_however_slow_the_approver_is(team):
    team.model.script(call("read_item", name="a"), call("deploy", service="api"), done())
    thread = await team.ask()
    card = await thread.card()
    await team.idle()
    await thread.click(card, "Approve")
    await thread.says("All done.")
    await team.idle()
    methods = ["reactions.add", "chat.postMessage", "response_url", "chat.update", "chat.delete"]
    assert [len(calls_to(team, method)) for method in methods] == [1, 2, 1, 0, 0]


@pytest.mark.parametrize("native", [True, False])
async def test_people_see_a_sign_of_life_before_the_model_answers(office, native):
    office.slack.agent_sessions = native
    await office.start()
    slack = office.slack

    async def once_seen(request):
        await slack.until(lambda: slack.messages("C0OPS")[0].get("reactions"))
        await slack.until(lambda: not native or "processing" in slack.statuses.values())
        return call("ask_user", question="Which?")

    office.model.script(once_seen, done())
    thread = await office.ask()
    await thread.says("Which?")
    await office.idle()
    assert list(slack.statuses.values()) == ["suspended"] * native
    await thread.reply("that")
    await thread.says("All done.")
    await office.idle()
    assert list(slack.statuses.values()) == ["active"] * native
    assert native or len(calls_to(office, "agents.sessions.setStatus")) == 1


async def test_an_answer_is_posted_even_if_its_fate_cannot_be_checked(team):
    team.slack.fail("chat.postMessage", HttpStatus(503))
    team.slack.fail("conversations.replies", Error("access_denied"), times=None)
    team.model.script(done())
    await (await team.ask()).says("All done.")


async def test_people_are_told_of_an_answer_that_slack_refuses_in_every_form(team):
    team.slack.fail("chat.postMessage", Error("invalid_blocks"), times=2)
    team.model.script(done())
    await (await team.ask()).says("Slack refused this message")


async def test_a_secret_is_kept_out_of_the_prompt_and_is_not_overwritten(office):
    office.variables["API_TOKEN"] = "hunter2hunter2"
    office.configure('secrets = ["API_TOKEN"]\n[channels.C0OPS]\ninstructions = "Use ${API_TOKEN}"')
    (office.workspace / "app.cfg").write_text("token=hunter2hunter2\n")
    office.model.script(call("write_file", path="app.cfg", content="token=[redacted]\n"), done())
    await office.start()
    await (await office.ask()).says("All done.")
    assert "Use [redacted]" in office.model.requests[0].system
    assert "stands for a secret" in office.model.requests[1].results[0].text


async def test_a_post_that_lands_after_its_retry_is_deleted(office):
    office.slack.fail("chat.postMessage", DropRequest())
    await office.start_with("[limits]\nlease = 1\n", done("Said once."))
    thread = await office.ask()
    post = await thread.says("Said once.")

    late = AsyncWebClient(office.slack.bot_token, office.slack.api_url)
    same = {name: post[name] for name in ("text", "metadata", "thread_ts")}
    twin = await late.chat_postMessage(channel=thread.channel, **same)
    assert twin["ts"] != post["ts"]
    await office.slack.until(lambda: [each["ts"] for each in thread.posts] == [post["ts"]])


async def test_an_edit_that_lands_after_a_later_one_is_put_right(office):
    office.slack.fail("response_url", DropRequest())
    office.slack.fail("chat.update", DropRequest())
    await office.start_with("[limits]\nlease = 1\n", call("deploy", service="api"))
    thread = await office.ask()
    card = await thread.card()
    stale = {"ts": card["ts"], "text": card["text"], "blocks": deepcopy(card["blocks"])}
    await thread.click(card, "Deny")
    await thread.settled(card)

    late = AsyncWebClient(office.slack.bot_token, office.slack.api_url)
    assert (await late.chat_update(channel=thread.channel, **stale))["ok"]
    assert "Denied" in await thread.settled(card)


@pytest.mark.parametrize("fault", [TooManyRequests(60), HttpStatus(503)], ids=["429", "503"])
async def test_a_second_look_that_fails_does_not_keep_a_card_open(office, fault):
    office.slack.fail("chat.postMessage", DropResponse())
    await office.start_with("[limits]\nlease = 1\n", call("deploy", service="api"))
    thread = await office.ask()
    card = await thread.card()
    await office.idle()
    office.slack.fail("conversations.replies", fault, times=None)
    await office.slack.until(lambda: calls_to(office, "conversations.replies")[-1].error)
    await thread.click(card, "Approve")
    assert "Approved" in await thread.settled(card)
