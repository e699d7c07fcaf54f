"""Flawed listings, flawed results and refusals, through the real client in both protocols."""

import pytest
from aiohttp import web
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from sayso_tools.contract import ReportedError, ToolError
from tests.support.mcp import run
from tests.support.mcp_scripted_server import NEW, OLD, offer, said, scripted_server


@pytest.fixture(params=[OLD, NEW])
async def wiki(request):
    async with scripted_server(offer("save"), protocol=request.param) as server:
        yield server


def page(*tools, **more):
    return {"result": {"tools": [*tools], **more}}


def error(code, message):
    return {"error": {"code": code, "message": message}}


def with_status(status, reply):
    return web.json_response({"jsonrpc": "2.0", "id": None, **reply}, status=status)


async def test_a_malformed_tool_is_lost_alone_and_with_its_reason(serving, wiki):
    malformed = {
        "annotations.readOnlyHint": offer("hint", annotations={"readOnlyHint": "mostly"}),
        "annotations:": offer("hints", annotations=["read"]),
        "description:": offer("words", description={"en": "Saves"}),
        "execution.taskSupport": offer("task", execution={"taskSupport": "maybe"}),
        "inputSchema:": {"name": "text", "inputSchema": "{}"},
        "name: Field required": "not even an object",
        "Out of range": offer("endless", {"a": {"maximum": float("inf")}}),
    }
    if wiki.protocol == OLD:
        malformed["inputSchema.properties.a"] = offer("short", {"a": "string"})
    else:
        malformed["x-mcp-header"] = offer("header", {"a": {"x-mcp-header": "a b"}})
    unused = {"icons": "none", "_meta": 1, "outputSchema": []}
    wiki.info = {"name": None}
    wiki.pages[None] = page(offer("first", **unused), *malformed.values(), offer("z"), ttlMs="1m")
    async with serving(wiki.config) as agent:
        assert ([*agent.tools], agent.troubles) == (["wiki__first", "wiki__z"], {})
        assert len(agent.flaws) == len(malformed)
        for why, tool in malformed.items():
            name = tool["name"] if isinstance(tool, dict) else "(no name)"
            assert any(f'"{name}"' in flaw and why in flaw for flaw in agent.flaws), agent.flaws
        assert await run(agent.tools["wiki__z"]) == "Saved."


@pytest.mark.parametrize(
    ("after_empty_cursor", "names"),
    [
        (page(offer("c")), "abc"),
        (page(offer("a"), nextCursor=2), "ab"),
        (error(-32602, "Invalid cursor"), "ab"),
    ],
    ids=["goes on", "starts over", "refuses it"],
)
async def test_an_empty_cursor_is_followed(serving, wiki, after_empty_cursor, names):
    wiki.pages = {
        None: page(offer("a"), nextCursor=2),
        "2": page(nextCursor="3"),
        "3": page(offer("b"), nextCursor=""),
        "": after_empty_cursor,
    }
    async with serving(wiki.config) as agent:
        assert [*agent.tools] == [f"wiki__{name}" for name in names]


async def test_a_flaw_in_a_result_costs_only_its_own_part(serving, wiki):
    content = [
        {"type": "text", "text": "Saved.", "annotations": {"priority": 9}, "_meta": 1},
        {"type": "video", "data": "AAAA"},
        {"type": "image"},
        {"type": "text", "text": {"id": 7}},
        {"type": "resource", "resource": {"text": "The page."}},
        "Bare words.",
    ]
    wiki.replies += [
        {"result": {"content": content, "isError": None, "_meta": []}},
        {"result": {"structuredContent": [1, 2]}},
        {"result": {"content": "It is locked.", "isError": "locked"}},
        {"result": {"status": "queued"}},
    ]
    async with serving(wiki.config) as agent:
        save = agent.tools["wiki__save"]
        assert (await run(save)).splitlines() == [
            "Saved.",
            "[Content of the type video, which cannot be read.]",
            "[Content of the type image, which cannot be read.]",
            '{"id": 7}',
            "The page.",
            "Bare words.",
        ]
        assert await run(save) == "[1, 2]"
        with pytest.raises(ReportedError, match="It is locked"):
            await run(save)
        with pytest.raises(ValidationError):  # It must not pass for a success.
            await run(save)


async def test_a_refusal_is_a_plain_failure_in_the_servers_words(serving, wiki):
    refusals = {
        "Sign in first": error(-32042, "Sign in first"),
        "Needs sampling": error(-32021, "Needs sampling"),
        "Too old": error(-32022, "Too old"),
        "Needs roots": with_status(400, error(-32021, "Needs roots")),
        "400 Bad Request. No such space": with_status(400, error(-32000, "No such space")),
        "400 Bad Request. The title is taken": web.Response(status=400, text="The title is taken"),
        "413 .*At most 1 MB": web.json_response({"error": "At most 1 MB"}, status=413),
        r"413 [\w ]+\.$": web.Response(status=413, text="<html>", content_type="text/html"),
        r"422 .*Not for Bearer \[redacted\]": web.Response(
            status=422, text="Not for Bearer made-up-token"
        ),
    }
    async with serving(
        wiki.config.replace("made-up-token", "${KEY}"), KEY="made-up-token"
    ) as agent:
        for words, reply in refusals.items():
            wiki.replies.append(reply)
            with pytest.raises(ToolError, match=words):
                await run(agent.tools["wiki__save"])
        assert (len(wiki.calls), agent.troubles) == (len(refusals), {})


async def test_any_other_error_leaves_the_outcome_open(serving, wiki):
    statuses = [web.Response(status=status, text="Timed out") for status in (202, 408, 500, 504)]
    async with serving(wiki.config) as agent:
        for reply in [error(-32603, "It broke"), *statuses]:
            wiki.replies.append(reply)
            with pytest.raises(MCPError):
                await run(agent.tools["wiki__save"])
    assert len(wiki.calls) == 5


async def test_the_client_still_mends_its_own_stale_headers(serving):
    async with scripted_server(offer("save")) as wiki, serving(wiki.config) as agent:
        wiki.replies += [with_status(400, error(-32020, "Header mismatch")), said("Now it is.")]
        assert await run(agent.tools["wiki__save"]) == "Now it is."


async def test_a_default_that_does_not_fit_hides_no_other(serving):
    properties = {"public": {"default": True}, "rank": {"type": "integer", "default": "top"}}
    async with scripted_server(offer("save", properties)) as wiki, serving(wiki.config) as agent:
        save = agent.tools["wiki__save"]
        assert (save.defaults({}), save.defaults({"public": None})) == ({"public": True}, {})
