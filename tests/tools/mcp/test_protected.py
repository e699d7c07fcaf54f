"""A server that needs a sign-in, given tokens by hand, and pages that a server wants opened."""

from dataclasses import replace

import pytest
from aiohttp import web
from mcp.shared.exceptions import MCPError

from sayso_tools.contract import NoResult, StaleApproval, ToolContext, ToolError
from sayso_tools.waits import NeedsSignIn, NeedsVisit, Pending
from tests.support.mcp import run
from tests.support.mcp_scripted_server import NEW, OLD, offer, scripted_server
from tests.support.mcp_task_server import TaskServer

ANA = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="k", access_token="anas")
BEN = replace(ANA, requester="U0BEN", access_token="bens")
PAGE = {"mode": "url", "url": "https://wiki.example/link", "message": "Link your drive."}
ASKS_FOR_A_PAGE = {
    "resultType": "input_required",
    "inputRequests": {"drive": {"method": "elicitation/create", "params": PAGE}},
}


@pytest.fixture(params=[OLD, NEW])
async def wiki(request):
    async with scripted_server(offer("save"), protocol=request.param) as server:
        yield server


def with_auth(server):
    return server.config.partition("headers")[0] + 'auth = "person"\n'


def lists(server, *offers):
    server.pages[None] = {"result": {"tools": [*offers]}}


async def test_what_one_person_lacks_stays_for_whoever_has_it(serving, wiki):
    async with serving(with_auth(wiki)) as agent:
        assert [*agent.tools] == ["wiki__connect", "wiki__save"]
        lists(wiki, offer("save"), offer("audit"))
        await agent.tools["wiki__connect"].run({}, ANA)
        lists(wiki, offer("save"))
        with pytest.raises(ToolError, match="does not offer this tool to this account"):
            await agent.tools["wiki__audit"].run({}, BEN)
        assert "wiki__audit" in agent.tools and wiki.calls == []

        await agent.tools["wiki__save"].run({}, ANA)
        assert "wiki__audit" not in agent.tools


async def test_a_tool_that_has_changed_since_it_was_listed_is_not_called(serving, wiki):
    async with serving(with_auth(wiki)) as agent:
        lists(wiki, offer("save", {"publish": {"type": "boolean"}}))
        with pytest.raises(StaleApproval):
            await agent.tools["wiki__save"].run({}, ANA)
        assert wiki.calls == []
        assert (await agent.tools["wiki__save"].run({}, ANA)).text == "Saved."


async def test_only_a_challenge_asks_for_a_sign_in(serving, wiki):
    demand = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write"'}
    wiki.replies = [web.Response(status=403, headers=demand), web.Response(status=403)]
    wiki.replies.append({"error": {"code": -32603, "message": "It broke halfway."}})
    async with serving(with_auth(wiki)) as agent:
        save = agent.tools["wiki__save"]
        with pytest.raises(NeedsSignIn) as caught:
            await save.run({}, ANA)
        assert caught.value.challenge == {"error": "insufficient_scope", "scope": "write"}
        with pytest.raises(ToolError, match="It answered 403"):
            await save.run({}, ANA)
        with pytest.raises(MCPError, match="halfway"):
            await save.run({}, ANA)
        for nobody in (replace(ANA, requester=""), replace(ANA, access_token="")):
            with pytest.raises(ToolError):
                await save.run({}, nobody)
        assert len(wiki.calls) == 3


async def test_a_task_is_followed_and_an_outage_does_not_fail_it(serving):
    async with TaskServer().up() as ci, serving(with_auth(ci)) as agent:
        build = agent.tools["ci__build"]
        with pytest.raises(Pending) as job:
            await build.run({}, ANA)
        assert await build.poll({}, job.value.state, ANA) is None
        ci.complete("Built.")
        assert (await build.poll({}, job.value.state, ANA)).text == "Built."
    with pytest.raises(NoResult):
        await build.poll({}, job.value.state, ANA)
    with pytest.raises(ToolError, match="did not take the call"):
        await build.run({}, ANA)


@pytest.mark.parametrize("config", [with_auth, lambda server: server.config])
async def test_a_page_that_is_asked_for_at_once_pauses_the_call(serving, wiki, config):
    data = {"elicitations": [PAGE | {"elicitationId": "1"}]}
    refusal = {"error": {"code": -32042, "message": "Open a page.", "data": data}}
    wiki.replies = [refusal if wiki.protocol == OLD else {"result": ASKS_FOR_A_PAGE}]
    async with serving(config(wiki)) as agent:
        with pytest.raises(NeedsVisit, match="Link your drive") as caught:
            await agent.tools["wiki__save"].run({}, ANA)
        assert caught.value.url == PAGE["url"]
        assert (await agent.tools["wiki__save"].run({}, ANA)).text == "Saved."


async def test_a_page_that_is_asked_for_halfway_does_not_repeat_the_call(serving):
    async with scripted_server(offer("save")) as wiki, serving(wiki.config) as agent:
        begun = {"resultType": "input_required", "requestState": "half saved"}
        wiki.replies = [{"result": begun}, {"result": ASKS_FOR_A_PAGE}]
        with pytest.raises(MCPError, match="only before a call has begun"):
            await run(agent.tools["wiki__save"])
