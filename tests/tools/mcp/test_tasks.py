"""Calls that a server answers with a task, through the real client."""

from contextlib import AsyncExitStack

import pytest
from pydantic import ValidationError

from sayso_tools.contract import ReportedError, ToolContext
from sayso_tools.waits import LostJob, Pending
from tests.support.mcp import run
from tests.support.mcp_scripted_server import NEW, OLD, offer, scripted_server
from tests.support.mcp_task_server import TaskServer, form
from tests.support.process import eventually

CONTEXT = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="k")
DAY = 86400


@pytest.fixture
async def ci():
    async with TaskServer().up() as server:
        yield server


async def start(agent):
    with pytest.raises(Pending) as caught:
        await run(agent.tools["ci__build"])
    return caught.value


async def poll(agent, job):
    return await agent.tools["ci__build"].poll({}, job.state, CONTEXT)


async def test_a_task_is_started_once_and_any_connection_can_follow_it(serving, ci):
    async with serving(ci.config) as agent:
        job = await start(agent)
        assert await poll(agent, job) is None
    ci.complete("Built.", structuredContent={"size": 3})
    async with serving(ci.config) as agent:
        assert (await poll(agent, job)).text == 'Built.\n{"size": 3}'
    assert ci.seen.count("tools/call") == 1


@pytest.mark.parametrize(
    ("hints", "every", "timeout"),
    [
        ({"ttlMs": None}, 5, DAY),
        ({"ttlMs": 3 * DAY * 1000, "pollIntervalMs": 90_000}, 90, 3 * DAY),
        ({"ttlMs": 60_000, "pollIntervalMs": 60_000}, 15, DAY),
        ({"ttlMs": 1, "pollIntervalMs": 1}, 1, DAY),
        ({"ttlMs": 10**30, "pollIntervalMs": 10**30}, 3600, 7 * DAY),
        ({"ttlMs": "long", "pollIntervalMs": -1, "createdAt": None}, 5, DAY),
    ],
)
async def test_the_servers_hints_are_followed_within_limits(serving, ci, hints, every, timeout):
    ci.hints = hints
    async with serving(ci.config) as agent:
        job = await start(agent)
    assert (job.poll_every, job.timeout) == (every, timeout)


@pytest.mark.parametrize(
    ("status", "fields", "ending", "words"),
    [
        ("completed", {"result": {"content": ["Red."], "isError": True}}, ReportedError, "^Red.$"),
        ("failed", {"error": {"code": -32602, "message": "No disk"}}, ReportedError, "\nNo disk"),
        ("cancelled", {"statusMessage": "By Ben"}, ReportedError, "cancelled.\nBy Ben"),
        ("completed", {"result": {}}, LostJob, "cannot be read"),
        ("completed", {}, LostJob, "cannot be read"),
    ],
)
async def test_each_bad_ending_is_told_apart(serving, ci, status, fields, ending, words):
    async with serving(ci.config) as agent:
        job = await start(agent)
        ci.move(status, **fields)
        with pytest.raises(ending, match=words):
            await poll(agent, job)


async def test_a_task_that_the_server_has_forgotten_is_lost(serving, ci):
    async with serving(ci.config) as agent:
        job = await start(agent)
        ci.tasks.clear()
        with pytest.raises(LostJob, match="Task has expired"):
            await poll(agent, job)


async def test_a_task_with_no_id_is_not_known_to_have_failed(serving, ci):
    ci.hints = {"taskId": None}
    async with serving(ci.config) as agent:
        with pytest.raises(ValidationError):
            await run(agent.tools["ci__build"])


async def test_a_task_that_asks_for_input_is_given_up_with_its_question(serving, ci):
    async with serving(ci.config) as agent:
        job = await start(agent)
        ci.move("input_required", inputRequests={"where": form("Which region?")})
        with pytest.raises(LostJob, match=r"tried to cancel it.*\nWhich region\?"):
            await poll(agent, job)
    assert ci.seen.count("tasks/cancel") == 1


async def test_the_result_tells_of_a_question_that_went_unanswered_before_the_task(serving, ci):
    ci.question = form("Which region?")
    async with serving(ci.config) as agent:
        job = await start(agent)
        ci.complete("Built.")
        assert (await poll(agent, job)).text.endswith("it went unanswered.]\nBuilt.")


async def test_a_server_that_is_down_has_not_ended_its_task(serving):
    async with AsyncExitStack() as stack:
        async with TaskServer().up() as ci:
            agent = await stack.enter_async_context(serving(ci.config))
            job = await start(agent)
        ci.complete("Built.")
        assert await poll(agent, job) is None
        await eventually(lambda: agent.troubles)
        assert await poll(agent, job) is None
        async with ci.up():
            await eventually(lambda: not agent.troubles)
            assert (await poll(agent, job)).text == "Built."


@pytest.mark.parametrize("protocol", [OLD, NEW])
async def test_a_tool_that_needs_a_task_is_hidden_without_the_extension(serving, protocol):
    tools = [offer(need, execution={"taskSupport": need}) for need in ("required", "optional")]
    async with scripted_server(*tools, protocol=protocol) as wiki, serving(wiki.config) as agent:
        assert [*agent.tools] == ["wiki__optional"]


async def test_with_tasks_off_none_is_invited_and_open_cards_still_hold(serving, ci):
    async with serving(ci.config) as agent:
        fingerprint = agent.tools["ci__build"].fingerprint
    async with serving(ci.config + "tasks = false") as agent:
        assert not agent.tools
    ci.needs_a_task = False
    async with serving(ci.config + "tasks = false") as agent:
        assert await run(agent.tools["ci__build"]) == "Built at once."
        assert agent.tools["ci__build"].fingerprint == fingerprint
