"""Jobs of declared HTTP tools and of MCP servers."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.mcp_task_server import TaskServer, form
from tests.support.process import eventually
from tests.support.team import data_in

TOKEN = "made-up-ci-token"
SHIP, BUILD = call("ship", service="api"), call("ci__build")
A_WRITE = '[tools.override]\nci__build = { risk = "write" }\n'
START = """
[tools.http.ship]
description = "Ship a service."
risk = "write"
method = "POST"
url = "${CI_URL}/jobs"
parameters.service = {}
body.service = "{service}"
"""
CALLED_BACK = START + 'body.notify = "{callback_url}"\npending = {}\n'
POLLED = f"""{START}
[tools.http.ship.pending]
poll_every = "200ms"

[tools.http.ship.pending.status]
from_start = {{ id = "id" }}
url = "${{CI_URL}}/jobs/{{id}}"
headers = {{ Authorization = "Bearer ${{CI_TOKEN}}" }}
field = "state"
succeeded = ["passed"]
failed = ["broken"]
"""


class Pipelines:
    def __init__(self):
        self.starts, self.polls = [], 0
        self.receipt, self.state, self.status = {"id": 42}, "running", 200

    async def start(self, request):
        self.starts.append(await request.json())
        return web.json_response(self.receipt, status=202)

    async def report(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise web.HTTPUnauthorized
        self.polls += 1
        return web.json_response({"state": self.state}, status=self.status)


@pytest.fixture
async def pipelines(office):
    server, app = Pipelines(), web.Application()
    app.add_routes([web.post("/jobs", server.start), web.get("/jobs/42", server.report)])
    async with TestServer(app, host="127.0.0.1") as site:
        office.variables |= {"CI_URL": f"http://127.0.0.1:{site.port}", "CI_TOKEN": TOKEN}
        yield server


async def approved(office, config, step):
    await office.start_with(config, step)
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve")
    return thread


def result(office):
    return office.model.requests[1].results[0]


@pytest.mark.quick
async def test_a_status_request_outlasts_a_kill_and_an_outage(office, pipelines):
    thread = await approved(office, POLLED, SHIP)
    await eventually(lambda: pipelines.polls)
    await office.restart()
    pipelines.status, polls = 503, pipelines.polls
    await eventually(lambda: pipelines.polls > polls + 1)
    pipelines.status, pipelines.state = 200, "passed"
    assert "Done: " in text_of(await thread.says("All done."))
    assert json.loads(data_in(result(office))) == {"state": "passed"}
    assert (len(pipelines.starts), len(office.model.requests)) == (1, 2)
    assert TOKEN not in json.dumps([office.log, thread.posts])


async def test_a_callback_ends_a_declared_job_after_a_kill(office, pipelines):
    thread = await approved(office, CALLED_BACK, SHIP)
    await thread.says("Started:")
    address = pipelines.starts[0]["notify"].removeprefix(office.url)
    await office.restart()  # On another port.
    async with office.http.post(office.url + address, data="v41 is live") as response:
        assert response.status == 200
    await thread.says("All done.")
    assert (data_in(result(office)), len(pipelines.starts)) == ("v41 is live", 1)
    assert address[-30:] not in json.dumps([office.log, thread.posts])


async def test_a_failed_job_is_reported_as_failed(office, pipelines):
    pipelines.state = "broken"
    thread = await approved(office, POLLED, SHIP)
    assert "Failed" in text_of(await thread.says("All done."))
    assert '{"state": "broken"}' in result(office).text


async def test_a_start_that_names_no_job_is_unknown(office, pipelines):
    pipelines.receipt = {"queued": True}
    thread = await approved(office, POLLED, SHIP)
    assert "Not confirmed" in text_of(await thread.says("All done."))
    assert '{"queued": true}' in result(office).text
    assert (len(pipelines.starts), pipelines.polls) == (1, 0)


async def test_a_task_outlasts_a_kill_while_its_server_is_down_too(office):
    async with TaskServer().up() as ci:
        thread = await approved(office, ci.config + A_WRITE, BUILD)
        await eventually(lambda: "tasks/get" in ci.seen)
    await office.restart()
    next_poll = "SELECT poll_at FROM waits WHERE poll_at IS NOT NULL"
    due = office.query(next_poll)
    await eventually(lambda: office.query(next_poll) != due)
    ci.complete("Built v41.")
    async with ci.up():
        assert "Done: " in text_of(await thread.says("All done."))
    assert data_in(result(office)) == "Built v41."
    assert (len(ci.tasks), len(office.model.requests)) == (1, 2)


async def test_a_task_that_asks_for_input_is_unknown_and_the_model_learns_why(office):
    async with TaskServer().up() as ci:
        thread = await approved(office, ci.config + A_WRITE, BUILD)
        await thread.says("Started:")
        ci.move("input_required", inputRequests={"where": form("Which region?")})
        assert "Not confirmed" in text_of(await thread.says("All done."))
    assert "Which region?" in result(office).text
    assert ci.seen.count("tasks/cancel") == 1
