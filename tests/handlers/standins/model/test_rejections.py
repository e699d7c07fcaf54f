"""The model server rejects what the real API rejects."""

import json
from copy import deepcopy

import aiohttp
import anthropic
import pytest

from sayso_handlers.standins.model import ScriptedReply, call, redacted_thinking, text, thinking

MARKER = {"type": "ephemeral"}
PIXEL = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": PIXEL}}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def use(id="a"):
    return {"type": "tool_use", "id": id, "name": "look", "input": {}}


def result(id="a", **extra):
    return {"type": "tool_result", "tool_use_id": id, "content": "ok", **extra}


def tool(name="look", **schema):
    return {"name": name, "input_schema": {"type": "object", **schema}}


def strict(name="look", **schema):
    return tool(name, additionalProperties=False, **schema) | {"strict": True}


def properties(count, schema):
    return {f"p{number}": schema for number in range(count)}


def marked(**extra):
    return text("x") | {"cache_control": MARKER | extra}


HI = user(text("hi"))
NOTE = {"role": "system", "content": "Be brief."}
CALLED = [HI, assistant(use())]
UNIONS = properties(17, {"type": ["string", "null"]})


def request(**changes):
    return {"model": "claude-sonnet-5-6", "max_tokens": 2000, "messages": [HI]} | changes


def send(claude, body, **options):
    """Send the body as it is, past the SDK's own checks of its arguments."""
    return claude.messages.create(**request(), extra_body=body, **options)


BAD_MESSAGES = [
    ("without `tool_result` blocks", [*CALLED, HI]),
    ("without `tool_result` blocks", CALLED),
    ("without `tool_result` blocks", [*CALLED, user(text("x"), result())]),
    ("without `tool_result` blocks", [HI, assistant(use(), use("b")), user(result())]),
    ("unexpected `tool_use_id`", [user(result())]),
    ("unexpected `tool_use_id`", [*CALLED, user(result(), result("b"))]),
    ("single result", [*CALLED, user(result(), result())]),
    ("must be unique", [*CALLED, user(result())] * 2),
    ("non-empty", [user()]),
    ("non-empty", [{"role": "user", "content": ""}]),
    ("non-empty", [user(text(""))]),
    ("non-whitespace", [{"role": "user", "content": " \n"}]),
    ("is_error", [*CALLED, user(result(is_error=True, content=""))]),
    ("is_error", [*CALLED, user(result(is_error=True, content=[text("x"), IMAGE]))]),
    ("final block", [HI, assistant(thinking("") | {"signature": "x"}), HI]),
    ("prefill", [HI, assistant(text("Well,"))]),
    ("citations: must be left out", [user(text("x") | {"citations": None})]),
    ("parsed_output: Extra inputs", [user(text("x") | {"parsed_output": 1})]),
    ("tag 'tool_use'", [user(use())]),
    (
        "input: Input should be a valid dict",
        [HI, assistant(use() | {"input": "x"}), user(result())],
    ),
    ("media_type", [user(IMAGE | {"source": IMAGE["source"] | {"media_type": "image/bmp"}})]),
    ("at least 1 item", []),
    ("must follow a user", [NOTE, HI]),
    ("must be last or precede", [HI, NOTE, HI]),
]

BAD_OPTIONS = [
    ("temperature: Extra inputs", {"temperature": 0}),
    ("top_k: Extra inputs", {"top_k": 5}),
    ("max_tokens: 128001 > 128000", {"max_tokens": 128_001}),
    ("max_tokens: 64001 > 64000", {"model": "claude-haiku-4-5", "max_tokens": 64_001}),
    ("effort", {"output_config": {"effort": "extreme"}}),
    ("thinking.type", {"thinking": {"type": "disabled"}}),
    ("thinking.type", {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
    ("budget_tokens", {"model": "claude-haiku-4-5", "thinking": {"type": "enabled"}}),
    ("role 'system'", {"model": "claude-sonnet-5", "messages": [HI, NOTE]}),
    ("tool_choice", {"tools": [tool()], "tool_choice": {"type": "any"}}),
    ("tool_choice", {"tools": [tool()], "tool_choice": {"type": "tool", "name": "look"}}),
    ("not among the tools", {"model": "claude-haiku-5-5", "tool_choice": {"type": "any"}}),
    ("match pattern", {"tools": [tool("git.status")]}),
    ("match pattern", {"tools": [tool("x" * 129)]}),
    ("must be unique", {"tools": [tool(), tool()]}),
    ("top level", {"tools": [tool(anyOf=[{}])]}),
    ("top level", {"tools": [tool(type="array")]}),
    ("Property keys", {"tools": [tool(properties={"a b": {}})]}),
    ("additionalProperties", {"tools": [tool() | {"strict": True}]}),
    (
        "additionalProperties",
        {"output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}}},
    ),
    ("minimum", {"tools": [strict(properties={"n": {"type": "integer", "minimum": 1}})]}),
    ("recursive", {"tools": [strict(properties={"next": {"$ref": "#"}})]}),
    ("20 may be strict", {"tools": [strict(f"t{number}") for number in range(21)]}),
    ("24 optional", {"tools": [strict(properties=properties(25, {"type": "string"}))]}),
    ("16 union", {"tools": [strict(properties=UNIONS, required=list(UNIONS))]}),
    ("maximum of 4", {"system": [marked()] * 4, "cache_control": MARKER}),
    ("'1h' must not come after", {"system": [marked(), marked(ttl="1h")]}),
]


@pytest.mark.parametrize(
    ("fragment", "body"),
    [(fragment, {"messages": messages}) for fragment, messages in BAD_MESSAGES] + BAD_OPTIONS,
)
async def test_a_bad_request_is_rejected(model, claude, fragment, body):
    with pytest.raises(anthropic.BadRequestError):
        await send(claude, body)
    assert fragment in model.rejected[0]
    assert model.requests == []


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [*CALLED, user(result(content=[IMAGE]), text("and this"))]},
        {"messages": [*CALLED, assistant(use("b")), user(result("b")), user(result(content=""))]},
        {"messages": [HI, NOTE, assistant(text("x")), HI, NOTE]},
        {"system": [marked(ttl="1h"), marked(), marked()], "cache_control": MARKER},
        {"tools": [tool("x" * 128, properties={"a.b": {"anyOf": [{"minimum": 1}]}})]},
        {"tools": [strict(properties={"minimum": {"type": "integer"}})]},
        {"tools": [{"type": "web_search_20260318", "name": "web_search"}]},
        {"model": "claude-haiku-5-5", "tools": [tool()], "tool_choice": {"type": "any"}},
        {"max_tokens": 128_000, "thinking": {"type": "adaptive"}},
    ],
)
async def test_a_request_close_to_a_bad_one_is_accepted(model, claude, body):
    model.script(text("fine"))
    assert (await send(claude, body)).content[-1].text == "fine"


async def test_the_key_and_the_model_must_exist(claude):
    with pytest.raises(anthropic.AuthenticationError):
        await send(claude.with_options(api_key="sk-ant-wrong"), {})
    with pytest.raises(anthropic.NotFoundError):
        await send(claude, {"model": "claude-sonnet-9"})
    with pytest.raises(anthropic.NotFoundError):
        await claude.models.retrieve("claude-sonnet-9")


async def test_the_prompt_must_fit_the_window(model, claude):
    model.context_window = 1000
    assert (await claude.models.retrieve("claude-sonnet-5-6")).max_input_tokens == 1000
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        await send(claude, {"system": "x" * 4000})


async def test_the_request_must_fit_32_megabytes(claude):
    with pytest.raises(anthropic.ContentTooLargeError):
        await send(claude, {"system": "x" * 2**25})


@pytest.mark.parametrize("bad", [rb"\ud800", b"\xff"])
async def test_the_body_must_be_valid_unicode(model, bad):
    # The SDK refuses to encode these itself.
    body = json.dumps(request(system="BAD")).encode().replace(b"BAD", bad)
    headers = {"authorization": f"Bearer {model.api_key}", "anthropic-version": "2026-10-21"}
    url = f"{model.url}/v1/messages"
    async with aiohttp.request("POST", url, data=body, headers=headers) as response:
        assert response.status == 400
    assert "not valid JSON" in model.rejected[0]


async def test_only_a_paused_reply_may_be_sent_back_last(model, claude):
    model.script(ScriptedReply(text("Searching"), stop_reason="pause_turn"), text("Found"))
    await send(claude, {})
    await send(claude, {"messages": [HI, assistant(*model.replies[0])]})
    with pytest.raises(anthropic.BadRequestError, match="prefill"):
        await send(claude, {"messages": [HI, *(assistant(*reply) for reply in model.replies)]})


async def go_on(claude, body):
    """Append the model's next reply and an answer to it."""
    content = [block.to_dict(mode="json") for block in (await send(claude, body)).content]
    answer = result(content[-1]["id"]) if content[-1]["type"] == "tool_use" else text("more")
    body["messages"] += [assistant(*content), user(answer)]


@pytest.fixture
async def talk(model, claude):
    """A request whose messages 1, 3 and 5 are replies that hold thinking."""
    model.script(
        ScriptedReply(thinking("hm"), redacted_thinking(), call("look", a=1, b=2)), call("look")
    )
    model.respond = lambda request: text("fine")
    body = request(system="Be kind.", tools=[tool()], messages=[deepcopy(HI)])
    for _ in range(3):
        await go_on(claude, body)
    return body


def blocks(body, index):
    return body["messages"][index]["content"]


def strip_thinking(body):
    for message in body["messages"]:
        message["content"] = [b for b in message["content"] if "thinking" not in b["type"]]


BREAKING = {
    "system": lambda body: body.update(system="Be kind. It is Monday."),
    "tools": lambda body: body["tools"].append(tool("other")),
    "edited message": lambda body: blocks(body, 0)[0].update(text="hello"),
    "trimmed result": lambda body: blocks(body, 2)[0].update(content="o"),
    "edited input": lambda body: blocks(body, 1)[2]["input"].update(a=3),
    "summary ahead": lambda body: body["messages"].insert(0, user(text("So far: nothing"))),
    "reordered": lambda body: blocks(body, 1).insert(0, blocks(body, 1).pop(1)),
    "middle dropped": lambda body: blocks(body, 3).pop(0),
}

SAFE = {
    "appending": lambda body: body["messages"].append(user(text("also"))),
    "tool choice": lambda body: body.update(tool_choice={"type": "none"}),
    "effort": lambda body: body.update(output_config={"effort": "low"}),
    "marked system": lambda body: body.update(system=[marked() | text("Be kind.")]),
    "marked result": lambda body: blocks(body, 2)[0].update(content=[marked() | text("ok")]),
    "key order": lambda body: blocks(body, 1)[2].update(input={"b": 2, "a": 1}),
    "deferred tool": lambda body: body["tools"].append(tool("other") | {"defer_loading": True}),
    "no thinking": strip_thinking,
    "another model": lambda body: body.update(model="claude-opus-5-6", system="Be new."),
}


@pytest.mark.parametrize("change", BREAKING.values(), ids=BREAKING)
async def test_thinking_is_bound_to_what_came_before(claude, talk, change):
    change(talk)
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        await send(claude, talk)


@pytest.mark.parametrize("change", SAFE.values(), ids=SAFE)
async def test_a_safe_change_lets_the_conversation_go_on(model, claude, talk, change):
    change(talk)
    for _ in range(2):
        await go_on(claude, talk)
    assert len(model.replies) == 5


@pytest.mark.parametrize(("index", "field"), [(0, "thinking"), (0, "signature"), (1, "data")])
async def test_tampered_thinking_is_rejected(claude, talk, index, field):
    blocks(talk, 1)[index][field] += "x"
    with pytest.raises(anthropic.BadRequestError, match="Invalid `"):
        await send(claude, talk)


async def test_removed_thinking_must_stay_removed(claude, talk):
    original = deepcopy(talk["messages"])
    strip_thinking(talk)
    await go_on(claude, talk)
    talk["messages"][: len(original)] = original
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        await send(claude, talk)


async def test_a_beta_drops_unbound_thinking_instead(claude, talk):
    binding = {"prefix_mismatch_behavior": "drop_block"}
    talk.update(system="Be new.", thinking={"type": "adaptive", "block_binding": binding})
    await send(
        claude, talk, extra_headers={"anthropic-beta": "thinking-binding-controls-2026-08-01"}
    )
    with pytest.raises(anthropic.BadRequestError, match="needs the beta"):
        await send(claude, talk)
