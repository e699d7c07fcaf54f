"""Scripted replies, faults and usage, as the real SDK receives them."""

import asyncio

import anthropic
import pytest

from sayso_handlers.standins.model import (
    ApiError,
    BrokenStream,
    ModelServer,
    ScriptedReply,
    ToolResult,
    call,
    raw_call,
    redacted_thinking,
    text,
    thinking,
)

HI = {"role": "user", "content": "hi"}
REQUEST = {"model": "claude-sonnet-5-6", "max_tokens": 2000, "messages": [HI]}
MARKER = {"type": "ephemeral"}
CACHED = {
    "system": [text("Be kind. " * 400) | {"cache_control": MARKER}],
    "cache_control": MARKER,
}
DEPLOY = call("deploy", service="billing-and-invoices", version="1.2.3")


async def create(claude, **changes):
    return await claude.messages.create(**REQUEST | changes)


async def stream(claude, **changes):
    async with claude.messages.stream(**REQUEST | changes) as events:
        return await events.get_final_message()


async def input_deltas(claude, into):
    async for event in await create(claude, stream=True):
        if event.type == "content_block_delta" and event.delta.type == "input_json_delta":
            into.append(event.delta.partial_json)


def types(message):
    return [block.type for block in message.content]


@pytest.mark.parametrize("ask", [create, stream])
async def test_a_reply_arrives_as_scripted(model, claude, ask):
    model.script(
        ScriptedReply(
            thinking("hm"), redacted_thinking(), text("Voilà 🚀"), call("greet", name="A")
        )
    )
    message = await ask(claude)
    assert [block.to_dict(mode="json") for block in message.content] == model.replies[0]
    thought, _, words, use = message.content
    assert (thought.thinking, words.text, use.input) == ("hm", "Voilà 🚀", {"name": "A"})
    assert message.stop_reason == "tool_use"
    assert message.usage.output_tokens > 1


async def test_replies_open_with_hidden_thinking_by_default(model, claude):
    model.script(
        text("a"),
        ScriptedReply(text("b"), thinking=False),
        ScriptedReply(thinking=False),
        text("c"),
    )
    first = await stream(claude)
    assert (first.content[0].thinking, first.stop_reason) == ("", "end_turn")
    assert first.content[0].signature
    assert types(await stream(claude)) == ["text"]
    assert types(await stream(claude)) == []
    assert types(await stream(claude, model="claude-haiku-4-5")) == ["text"]


async def test_a_stop_reason_can_be_chosen(model, claude):
    model.script(
        ScriptedReply(stop_reason="refusal", stop_details={"type": "refusal", "category": "cyber"})
    )
    message = await stream(claude)
    assert (message.stop_reason, message.stop_details.category) == ("refusal", "cyber")


async def test_a_call_gets_a_fresh_id_unless_it_has_one(model, claude):
    model.script(DEPLOY, DEPLOY, raw_call("deploy", "{}", id="toolu_fixed"))
    ids = [(await stream(claude)).content[-1].id for _ in range(3)]
    assert ids[0] != ids[1]
    assert ids[2] == "toolu_fixed"


async def test_raw_input_is_streamed_in_pieces_as_given(model, claude):
    model.script(raw_call("deploy", '{"service": "bil'))
    await input_deltas(claude, pieces := [])
    assert len(pieces) > 2
    assert "".join(pieces) == '{"service": "bil'


async def test_the_queue_comes_first_then_the_responder(model, claude):
    with pytest.raises(anthropic.InternalServerError):
        await create(claude)
    model.respond = lambda request: text(request.new_text.upper())
    model.script(text("queued"))
    assert [(await create(claude)).content[-1].text for _ in range(2)] == ["queued", "HI"]
    assert model.unscripted == model.requests[:1]


async def test_a_reply_can_be_held(model, claude):
    release = asyncio.Event()

    async def held(request):
        await release.wait()
        return text("late")

    model.script(held, text("early"))
    waiting = asyncio.create_task(stream(claude))
    await model.until(lambda: model.requests)
    await stream(claude)
    assert (waiting.done(), model.max_concurrent) == (False, 2)
    release.set()
    assert (await waiting).content[-1].text == "late"
    with pytest.raises(TimeoutError, match="accepted 2 requests"):
        await model.until(lambda: model.rejected, timeout=0.01)


async def test_a_held_reply_does_not_keep_the_server_open(claude):
    async with ModelServer() as model:
        model.script(lambda request: asyncio.Event().wait())
        waiting = asyncio.create_task(create(claude.with_options(base_url=model.url)))
        await model.until(lambda: model.requests)
    with pytest.raises(anthropic.APIConnectionError):
        await waiting


async def test_an_exception_in_a_script_is_raised_on_exit(claude):
    with pytest.raises(IndexError):
        async with ModelServer() as model:
            model.script(lambda request: request.results[0])
            with pytest.raises(anthropic.InternalServerError):
                await create(claude.with_options(base_url=model.url))


async def test_a_request_is_easy_to_inspect(model, claude):
    model.script(ScriptedReply(text("On it"), DEPLOY, thinking=False), text("Sorry"))
    await create(claude)
    id = model.replies[0][-1]["id"]
    failure = {"type": "tool_result", "tool_use_id": id, "content": "no disk", "is_error": True}
    messages = [
        HI,
        {"role": "assistant", "content": model.replies[0]},
        {"role": "user", "content": [failure, text("any news?")]},
        {"role": "user", "content": "hello?"},
    ]
    tools = [{"name": "deploy", "input_schema": {"type": "object"}}]
    await create(claude, system="Be kind.", tools=tools, messages=messages)
    request = model.requests[1]
    assert (request.system, request.tools, request.messages) == ("Be kind.", ["deploy"], messages)
    assert request.results == [ToolResult(id, "no disk", is_error=True)]
    assert request.new_text == "any news?\nhello?"
    assert request.text == "hi\nOn it\nno disk\nany news?\nhello?"


async def test_api_errors(model, claude):
    model.script(
        ApiError(429, "rate_limit_error", retry_after=7), ApiError(529, "overloaded_error")
    )
    with pytest.raises(anthropic.RateLimitError) as caught:
        await stream(claude)
    assert caught.value.response.headers["retry-after"] == "7"
    with pytest.raises(anthropic.OverloadedError):
        await stream(claude)
    assert model.rejected == model.replies == []


async def test_a_stream_can_be_overloaded_after_status_200(model, claude):
    model.script(BrokenStream(ScriptedReply(DEPLOY), "overloaded"))
    with pytest.raises(anthropic.APIStatusError) as caught:
        await input_deltas(claude, pieces := [])
    assert (caught.value.status_code, caught.value.type) == (200, "overloaded_error")
    assert "".join(pieces).startswith('{"service"')
    assert "version" not in "".join(pieces)


@pytest.mark.parametrize("ask", [create, stream])
async def test_a_connection_can_drop_in_mid_reply(model, claude, ask):
    model.script(BrokenStream(ScriptedReply(DEPLOY), "drop"))
    with pytest.raises(anthropic.APIConnectionError):
        await ask(claude)


async def test_a_stream_can_end_early_without_an_error(model, claude):
    model.script(BrokenStream(ScriptedReply(DEPLOY), "clean_end"))
    message = await stream(claude)
    assert (message.stop_reason, types(message)) == (None, ["thinking", "tool_use"])
    assert "version" not in message.content[-1].input


@pytest.fixture
def cache_use(model, claude):
    """Send a request and return how many tokens it read from the cache and wrote to it."""
    model.respond = lambda request: text("ok")

    async def measure(**changes):
        usage = (await stream(claude, **changes)).usage
        return usage.cache_read_input_tokens, usage.cache_creation_input_tokens

    return measure


async def test_only_a_marked_and_long_enough_prefix_is_cached(cache_use):
    assert await cache_use(system="Be kind. " * 400) == (0, 0)
    assert await cache_use(cache_control=MARKER) == (0, 0)


async def test_a_growing_conversation_reads_what_it_wrote(cache_use):
    read, written = await cache_use(**CACHED)
    assert (read, written > 900) == (0, True)
    read, added = await cache_use(**CACHED, messages=[HI, HI])
    assert (read, 0 < added < 20) == (written, True)


@pytest.mark.parametrize("change", [{"tool_choice": {"type": "none"}}, {"messages": [HI] * 22}])
async def test_some_changes_keep_only_the_system_prompt_cached(cache_use, change):
    _, written = await cache_use(**CACHED)
    read, _ = await cache_use(**CACHED | change)
    assert 900 < read < written


async def test_new_tools_lose_the_whole_cache(cache_use):
    await cache_use(**CACHED)
    read, _ = await cache_use(**CACHED, tools=[{"name": "a", "input_schema": {"type": "object"}}])
    assert read == 0
