"""Whatever the model API does, the next request is valid and the thread hears the truth."""

import asyncio
import io
import json
import time
from textwrap import dedent

import pytest
from PIL import Image

from sayso_handlers.standins.model import (
    ApiError,
    BrokenStream,
    ScriptedReply,
    call,
    raw_call,
    redacted_thinking,
    text,
    thinking,
)
from sayso_handlers.standins.slack import text_of
from tests.support.process import eventually
from tests.support.team import ANA, BEN, OPS, Thread, data_in, done

WRITE = call("note", text="half of this is sent")


@pytest.mark.quick
async def test_thinking_goes_back_unchanged_after_a_restart(team):
    blocks = [thinking("Let me see."), redacted_thinking(), text("Deploying.")]
    team.model.script(ScriptedReply(*blocks, call("deploy", service="api")), done())
    thread = await team.ask()
    card = await thread.card()
    await team.restart()
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert team.model.requests[1].messages[1]["content"] == team.model.replies[0]


async def test_new_instructions_reach_a_paused_run(team):
    team.model.script(call("deploy", service="api"), call("read_item", name="a"), done())
    thread = await team.ask()
    card = await thread.card()
    team.configure('[channels.C0OPS]\ninstructions = "Answer in French."\n')
    await team.restart()
    await thread.click(card, "Approve")
    await thread.says("All done.")
    last = team.model.requests[2]
    assert "Answer in French." in last.system
    firsts = [m["content"][0]["type"] for m in last.messages if m["role"] == "assistant"]
    assert firsts == ["tool_use", "thinking"]


async def test_thinking_that_the_api_rejects_is_left_out_from_then_on(team):
    unbound = ApiError(400, "invalid_request_error", "It is bound to a different conversation.")
    team.model.script(call("read_item", name="a"), unbound, done())
    await (await team.ask()).says("All done.")
    assert "thinking" not in str(team.model.requests[2].messages)


@pytest.mark.parametrize(
    "odd",
    [
        ScriptedReply(thinking=False),
        ScriptedReply(),
        ScriptedReply(text(" \n")),
        ScriptedReply(text("Hm"), thinking("trailing")),
        ScriptedReply(text("Hm"), stop_reason="stop_sequence"),
        ScriptedReply(text("Hm"), stop_reason="pause_turn"),
        ScriptedReply(text("Hm"), stop_reason="tool_use"),
        ScriptedReply(WRITE, stop_reason="end_turn"),
        ScriptedReply(WRITE, stop_reason="max_tokens"),
        ScriptedReply(WRITE, stop_reason="schema_enforcement_failed"),
        ScriptedReply(WRITE, stop_reason="something_new"),
        BrokenStream(ScriptedReply(WRITE), how="drop"),
        BrokenStream(ScriptedReply(WRITE), how="clean_end"),
        ApiError(529, "overloaded_error"),
    ],
)
async def test_nothing_runs_or_shows_from_an_incomplete_reply(team, odd):
    team.model.script(odd, done())
    thread = await team.ask()
    await thread.says("All done.")
    assert team.effects() == []
    assert len(thread.posts) == 1
    assert "half of this" not in str(team.model.requests[1].messages)


async def test_a_reply_that_was_cut_off_gets_more_room(team):
    team.model.script(ScriptedReply(WRITE, stop_reason="max_tokens"), done())
    await (await team.ask()).says("All done.")
    first, second = team.model.requests
    assert second.body["max_tokens"] > first.body["max_tokens"]


async def test_repeated_call_ids_do_not_wedge_the_thread(team):
    same = raw_call("read_item", '{"name": "a"}', id="toolu_same")
    team.model.script(ScriptedReply(same, same), same, done())
    await (await team.ask()).says("All done.")
    assert len(team.effects()) == 3


async def test_overload_in_mid_stream_is_retried_a_bounded_number_of_times(office):
    office.configure("[limits]\nmodel_retries = 2\n")
    office.model.script(*[BrokenStream(ScriptedReply(WRITE), how="overloaded")] * 3, done())
    await office.start()
    thread = await office.ask()
    await eventually(lambda: office.query("SELECT 1 FROM runs WHERE failures = 2"))
    await office.restart()  # The count is on record.

    ending = await thread.offers("Continue")
    assert "The model is overloaded. I tried 3 times." in text_of(ending)
    assert office.effects() == []
    assert office.query(
        "SELECT count(*) FROM usage WHERE input_tokens + cache_read_tokens + cache_write_tokens > 0"
    ) == [(3,)]
    await thread.click(ending, "Continue")
    await thread.says("All done.")
    assert [run["stop_reason"] for run in await office.runs()] == ["failed", "done"]


async def test_retry_after_is_honoured_across_a_restart(team):
    times = []

    def timed(step):
        return lambda request: times.append(time.monotonic()) or step

    team.model.script(timed(ApiError(429, "rate_limit_error", retry_after=8)), timed(done()))
    thread = await team.ask()
    await thread.says("too many requests")
    await team.restart()
    await thread.says("All done.")
    assert times[1] - times[0] >= 8


@pytest.mark.parametrize(
    ("step", "words", "reason"),
    [
        (ApiError(401, "authentication_error"), "refused my key", "failed"),
        (ScriptedReply(text("Sure, "), WRITE, stop_reason="refusal"), "declined", "refused"),
    ],
)
async def test_a_final_failure_is_told_in_plain_words(team, step, words, reason):
    team.model.script(step, done())
    thread = await team.ask()
    assert "didn't finish" in text_of(await thread.says(words))
    assert (team.effects(), len(team.model.requests)) == ([], 1)
    await thread.reply("try this instead")
    await thread.says("All done.")
    await team.idle()
    assert thread.offering("Continue") == []
    assert [run["stop_reason"] for run in await team.runs()] == [reason, "done"]


async def test_a_prompt_that_is_too_long_even_when_compacted_fails_in_plain_words(team):
    too_long = ApiError(400, "invalid_request_error", "prompt is too long")
    cut_off = ScriptedReply(WRITE, stop_reason="model_context_window_exceeded")
    team.model.script(too_long, text("Notes."), cut_off, done())
    thread = await team.ask()
    assert "didn't finish" in text_of(await thread.says("too long"))
    assert (team.effects(), len(team.model.requests)) == ([], 3)
    await thread.reply("try this instead")
    await thread.says("All done.")


async def test_a_message_sent_during_a_doomed_turn_gets_a_run_of_its_own(team):
    seen = asyncio.Event()

    async def refuse(request):
        await seen.wait()
        return ScriptedReply(stop_reason="refusal")

    team.model.script(refuse, done())
    thread = await team.ask()
    await team.asked_model(1)
    await thread.mention("something harmless", user=BEN)
    await eventually(lambda: team.query("SELECT 1 FROM inbox WHERE state = 'heard'"))
    seen.set()
    await thread.says("All done.")
    assert team.model.requests[1].text.count("something harmless") == 1
    assert (await team.runs())[1]["starter"] == BEN


@pytest.mark.parametrize(
    ("said", "is_kept"),
    [
        ("tools.3.input_schema: the schema document is invalid", True),
        ("messages.0.content.1.image.source.base64: could not process it", False),
    ],
)
async def test_media_are_dropped_only_when_they_are_at_fault(office, said, is_kept):
    await office.start_with("", ApiError(400, "invalid_request_error", said))
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    ts = await office.slack.upload(ANA, OPS, "a.png", picture.getvalue(), text=office.at_bot)
    thread = Thread(office, OPS, ts)
    if is_kept:
        await thread.click(await thread.offers("Continue"), "Continue")
    await thread.says("All done.")
    assert ("'type': 'image'" in str(office.model.requests[-1].messages)) == is_kept


async def test_a_judgment_may_have_an_open_shape(office):
    (office.folder / "ops_tools.py").write_text(
        dedent("""
        from typing import Any
        from sayso import ToolContext, judgment, tool

        @judgment
        def counts(text: str) -> dict[str, int]:
            "How often is each animal named?"

        @judgment
        def anything(text: str) -> Any:
            "What is this?"

        @tool(risk="read")
        async def survey(ctx: ToolContext) -> list:
            "Count."
            return [await counts(ctx, "cat cat"), await anything(ctx, "cat")]
    """)
    )
    answers = text('{"answer": {"cat": 2}}'), text('{"answer": ["a", 1]}')
    office.configure(defaults='[defaults]\ntools = { survey = "auto" }')
    office.model.script(call("survey"), *answers, done())
    await office.start()
    await (await office.ask()).says("All done.")
    _, *judgments, last = office.model.requests
    assert [request.body.get("output_config") for request in judgments] == [None, None]
    assert json.loads(data_in(last.results[0])) == [{"cat": 2}, ["a", 1]]
