"""HTTP tools that start a job, against a server on loopback."""

import json
from dataclasses import replace

import pytest
from aiohttp import web

from sayso.settings import ConfigError, load_settings, load_tools
from sayso_tools.contract import NoResult, ReportedError, ToolContext, ToolError
from sayso_tools.waits import LostJob, Pending
from tests.tools.declared.test_http import Api

CALLBACK = "https://sayso.example/callbacks/saysocb-made-up"
CONTEXT = ToolContext(
    requester="U0ANA", channel="C0OPS", idempotency_key="call-1", callback_url=CALLBACK
)
WEB = {"service": "web"}
START = """
[tools.http.it]
description = "It."
risk = "write"
method = "POST"
url = "http://127.0.0.1:${PORT}/jobs"
headers = { X-Start = "${TOKEN}" }
body = { service = "{service}" }
parameters.service = {}
"""
PENDING = "[tools.http.it.pending]\n"
POLLED = f"""{START}{PENDING}timeout = "2h"
poll_every = "10s"

[tools.http.it.pending.status]
from_start = {{ id = "jobs.0.id" }}
url = "http://127.0.0.1:${{PORT}}/{{service}}/jobs/{{id}}/state"
headers = {{ Authorization = "Bearer ${{TOKEN}}" }}
field = "job.state"
succeeded = ["green", true]
failed = ["red", 2]
"""
CALLED_BACK = START.replace("body = {", 'body = { notify = "{callback_url}",') + PENDING


@pytest.fixture
async def api():
    async with Api() as server:
        answer(server, {"jobs": [{"id": 7, "token": "made-up-private"}]}, 202)
        yield server


@pytest.fixture
def declare(tmp_path, api):
    def declare(config=POLLED, token="made-up-token"):
        (tmp_path / "sayso.toml").write_text(config)
        variables = {"TOKEN": token, "PORT": str(api.port)}
        return load_tools(load_settings(tmp_path / "sayso.toml", variables), ())["it"]

    return declare


def answer(api, data, status=200):
    api.respond = lambda _: web.json_response(data, status=status, headers={"Location": "/other"})


async def start(tool):
    with pytest.raises(Pending) as caught:
        await tool.run(WEB, CONTEXT)
    return caught.value


async def test_a_job_is_followed_by_its_id_until_it_succeeds(api, declare):
    job = await start(declare())
    assert (job.state, job.timeout, job.poll_every) == ({"id": 7}, 7200, 10)
    for not_yet in [{"job": {"state": "running"}}, {"job": {"state": None}}, {"job": []}, {}]:
        answer(api, not_yet)
        assert await declare().poll(WEB, job.state, CONTEXT) is None
    for ended in [{"job": {"state": "green"}}, {"job": {"state": True}}]:
        answer(api, ended)
        assert json.loads(await declare().poll(WEB, job.state, CONTEXT)) == ended
    asked, _ = api.seen[-1]
    assert (asked.method, asked.path) == ("GET", "/web/jobs/7/state")
    assert asked.headers["Authorization"] == "Bearer made-up-token"
    assert not {"X-Start", "Idempotency-Key"} & {*asked.headers}
    assert [request.method for request, _ in api.seen].count("POST") == 1


@pytest.mark.parametrize("state", ["red", 2])
async def test_a_failed_job_gives_the_response(api, declare, state):
    answer(api, {"job": {"state": state, "why": "No disk"}})
    with pytest.raises(ReportedError, match="No disk"):
        await declare().poll(WEB, {"id": 7}, CONTEXT)


@pytest.mark.parametrize("status", [302, 401, 404, 429, 503, 410])
async def test_a_status_request_that_fails_is_not_the_jobs_failure(api, declare, status):
    answer(api, {"job": {"state": "red"}}, status)
    with pytest.raises(LostJob if status == 410 else NoResult, match=f"HTTP {status}"):
        await declare().poll(WEB, {"id": 7}, CONTEXT)
    assert len(api.seen) == 1


async def test_nor_is_an_answer_that_is_not_json_or_a_server_that_is_down(api, declare):
    tool, api.respond = declare(), lambda _: web.Response(text="<p>Sign in")
    with pytest.raises(NoResult, match="not JSON"):
        await tool.poll(WEB, {"id": 7}, CONTEXT)
    await api.close()
    with pytest.raises(NoResult, match="Could not connect"):
        await tool.poll(WEB, {"id": 7}, CONTEXT)


async def test_a_refused_start_is_no_job(api, declare):
    answer(api, {"jobs": [{"id": 7}]}, 409)
    with pytest.raises(ToolError, match="HTTP 409"):
        await declare().run(WEB, CONTEXT)


MISSING = [None, "", True, 1.5, ["7"], {"a": 7}]
MOVING = [".", "..", "../admin", "7/logs", "7\\logs", "7?all", "7#", "%2e%2e", "7;x", "7\r\nA: b"]


@pytest.mark.parametrize(
    "job", [*MISSING, *MOVING, "\ud800", "7" * 1001], ids=lambda it: ascii(it)[:20]
)
async def test_without_a_usable_id_the_outcome_is_unknown(api, declare, job):
    answer(api, {"jobs": [{"id": job}]})
    with pytest.raises(NoResult, match=r"(?s)may be running, but cannot be followed.*HTTP 200"):
        await declare().run(WEB, CONTEXT)
    assert len(api.seen) == 1


async def test_so_it_is_if_the_start_gives_no_json(api, declare):
    api.respond = lambda _: web.Response(status=204)
    with pytest.raises(NoResult, match=r"no text or integer at jobs\.0\.id"):
        await declare().run(WEB, CONTEXT)


async def test_outside_the_url_an_id_may_be_any_line_and_stays_a_value(api, declare):
    keys = 'method = "POST"\nquery.job = "{id}"\nbody.job = "{id}"\n'
    tool, name = declare(POLLED.replace("/{id}", "") + keys), 'gid://a/../b?c&d="{service}"'
    answer(api, {"jobs": [{"id": name}]})
    await tool.poll(WEB, (await start(tool)).state, CONTEXT)
    asked, body = api.seen[-1]
    assert (asked.path, dict(asked.query)) == ("/web/jobs/state", {"job": name})
    assert json.loads(body) == {"job": name}


def test_an_argument_that_would_move_the_status_request_starts_nothing(declare):
    with pytest.raises(ToolError, match="change the path"):
        declare().validate({"service": ".."})


@pytest.mark.parametrize(("arguments", "state"), [(WEB, {"run": 7}), (WEB, None), ({}, {"id": 7})])
async def test_a_job_that_an_older_config_started_may_be_lost(api, declare, arguments, state):
    with pytest.raises(LostJob, match="config has changed"):
        await declare().poll(arguments, state, CONTEXT)
    assert not api.seen


async def test_a_callback_alone_can_end_a_job(api, declare):
    tool = declare(CALLED_BACK)
    api.respond = lambda _: web.Response(status=204)
    job = await start(tool)
    assert (job.state, job.timeout, tool.poll) == (None, 86400, None)
    assert json.loads(api.seen[0][1]) == {"notify": CALLBACK, "service": "web"}
    assert [*tool.schema["properties"]] == ["service"]
    with pytest.raises(ToolError, match="nothing was started"):
        await tool.run(WEB, replace(CONTEXT, callback_url=""))
    assert len(api.seen) == 1


async def test_the_card_shows_both_requests_and_no_secret(declare):
    tool = declare(POLLED.replace(START + PENDING, CALLED_BACK))
    shown = (await tool.preview(WEB, CONTEXT)).diff
    assert '"notify": "${callback_url}"' in shown
    assert "GET http://127.0.0.1:${PORT}/web/jobs/${id}/state\nAuthorization: Bearer ${TO" in shown
    assert "made-up" not in shown


async def test_without_pending_a_parameter_may_be_named_callback_url(api, declare):
    await declare(START.replace("service", "callback_url")).run({"callback_url": "own"}, CONTEXT)
    assert json.loads(api.seen[0][1]) == {"callback_url": "own"}


def test_the_fingerprint_follows_the_status_request_but_not_its_secret_or_pace(declare):
    same = [declare(), declare(token="made-up-2"), declare(POLLED.replace("10s", "9s"))]
    assert len({tool.fingerprint for tool in same}) == 1
    others = [START, POLLED.replace("/state", "/status"), POLLED.replace("green", "blue")]
    assert len({declare(config).fingerprint for config in [POLLED, *others]}) == 4


MISTAKES = [
    (START + PENDING, "pending: nothing would end the job"),
    (CALLED_BACK + "poll_every = 5", "pending: `poll_every` needs a `status` request"),
    (CALLED_BACK.removesuffix(PENDING), "body: {callback_url} is not a parameter. Only the"),
    (CALLED_BACK.replace(".service", ".callback_url"), "parameters.callback_url"),
    (POLLED.replace("2h", "10s"), "pending: `poll_every` must be shorter"),
    (POLLED.replace("2h", "soon"), "pending.timeout: expected a duration"),
    (POLLED.replace(":${PORT}/{service}", "{id}"), "pending.status.url: a parameter cannot choose"),
    (POLLED.replace("Authorization =", 'Host = "{id}", A ='), "pending.status.headers.Host"),
    (POLLED.replace("{id}", "{job}"), "pending.status.url: {job} is not a parameter. Declare it"),
    (POLLED.replace("{id}", "{callback_url}"), "pending.status.url: {callback_url} is not"),
    (POLLED.replace("{id}", "7"), "pending.status.from_start.id: nothing uses it"),
    (POLLED.replace("{ id =", "{ service ="), "pending.status.from_start.service: a parameter has"),
    (POLLED.replace("jobs.0", "jobs[0]"), "pending.status.from_start.id: expected keys with dots"),
    (POLLED.replace("job.state", "$.state"), "pending.status.field: expected keys with dots"),
    (POLLED.replace('["green", true]', '"green"'), "pending.status.succeeded: expected a list"),
    (POLLED.replace('["green", true]', "[]"), "pending.status.succeeded"),
    (POLLED.replace("red", "green"), "pending.status.failed: one of its values"),
    (POLLED.replace("failed", "faild"), 'pending.status.faild: unknown key. Did you mean "failed"'),
    (POLLED + 'method = "DELETE"', "pending.status.method"),
]


@pytest.mark.parametrize(("config", "words"), MISTAKES, ids=[words for _, words in MISTAKES])
def test_a_mistake_names_its_key(declare, config, words):
    with pytest.raises(ConfigError) as caught:
        declare(config)
    assert f"tools.http.it.{words}" in str(caught.value)
