"""MCP tools as the agent gets them, from real server processes."""

import asyncio
import json
import re
from contextlib import AsyncExitStack

import pytest
from jsonschema import Draft202012Validator
from mcp.shared.exceptions import ConnectionClosedError

from sayso.settings import ConfigError, load_settings
from sayso_tools.contract import ReportedError, StaleApproval, ToolError
from tests.support.mcp import ODD, SDK, filesystem_server, http, http_server, run, stdio
from tests.support.process import eventually

DECLINED = "[The server asked a question, and it was declined.]"
UNANSWERED = "[The server asked a question, and it went unanswered.]"


class Person:
    """Answers once all who share `together` have been asked."""

    def __init__(self, *answers, together=None):
        self.answers, self.together, self.questions = list(answers), together, []

    async def ask(self, question, options=()):
        self.questions.append((question, list(options)))
        if self.together and len(self.questions) == 1:
            await self.together.wait()
        return self.answers.pop(0)


async def test_any_name_or_schema_is_made_fit_and_still_checks_arguments(serving):
    visits = []
    site = await asyncio.start_server(lambda *streams: visits.append(streams), "127.0.0.1", 0)
    remote = f'env = {{ REMOTE = "http://127.0.0.1:{site.sockets[0].getsockname()[1]}/s.json" }}'
    async with site, serving(stdio("odd", ODD, remote)) as agent:
        assert (len(agent.tools), agent.troubles) == (15, {})
        for name, tool in agent.tools.items():
            assert re.fullmatch(r"odd__[\w-]{1,59}", name)
            assert tool.schema["type"] == "object"
            assert not {"oneOf", "$schema"} & tool.schema.keys()
            Draft202012Validator.check_schema(tool.schema)

        tool = next(t for name, t in agent.tools.items() if name.startswith("odd__files_read_all_"))
        (name,), (top,) = tool.schema["required"], tool.schema["properties"]["page"]["properties"]
        sent = json.loads(await run(tool, {name: "a", "page": {top: 5}}))
        assert sent == {"tool": "files.read/all", "got": {"filter[name]": "a", "page": {"$top": 5}}}
        either = agent.tools["odd__either"]
        assert list(either.schema["properties"]) == ["id", "name"]
        mistakes = [{}, {name: "a", "pair": [1]}, {"filter[name]": "a"}]
        for strict, wrong in [*((tool, mistake) for mistake in mistakes), (either, {})]:
            with pytest.raises(ToolError, match="not valid"):
                strict.validate(wrong)
        assert json.loads(await run(agent.tools["odd__echo"]))["got"] == {}
        assert agent.tools["odd__remote"].validate({"a": 1}) == {"a": 1}
        with pytest.raises(ReportedError, match="No such order"):
            await run(agent.tools["odd__fail"])

        before = agent.tools["odd__echo"]
        await run(agent.tools["odd__change"])
        await eventually(lambda: "odd__either" not in agent.tools)
        with pytest.raises(StaleApproval):
            await run(before)
    assert not visits


async def test_risk_comes_from_config_and_fingerprints_outlast_a_new_token(serving):
    key = 'env = { KEY = "${KEY}" }'
    config = stdio("plain", ODD, key) + stdio("trusted", ODD, key, "trust_annotations = true")
    config += '[tools.override."*__echo"]\nrisk = "write"\nidempotent = true\ntimeout = "5m"\n'
    prints = []
    for token in ("first-made-up-key", "second-made-up-key"):
        async with serving(config, KEY=token) as agent:
            prints.append({name: tool.fingerprint for name, tool in agent.tools.items()})
    assert prints[0] == prints[1]
    risks = [agent.tools[name].risk for name in ("plain__peek", "trusted__peek", "trusted__env")]
    assert risks == ["destructive", "read", "destructive"]
    echo = agent.tools["plain__echo"]
    assert (echo.risk, echo.idempotent, echo.timeout) == ("write", True, 300)


async def test_a_server_that_is_down_keeps_its_tools_and_comes_back(serving, tmp_path):
    silent = '[mcp.silent]\ncommand = "sh"\nargs = ["-c", "cat >heard"]\nconnect_timeout = "0.3s"\n'
    config = stdio("odd", ODD, 'env = { KEY = "${KEY}" }') + '[mcp.gone]\ncommand = "./gone"\n'
    async with serving(config + silent, KEY="a-made-up-key") as agent:
        assert "No such file" in agent.troubles["gone"]
        assert "did not answer within 0.3 seconds" in agent.troubles["silent"]
        (tmp_path / "broken").touch()
        with pytest.raises(ConnectionClosedError):
            await run(agent.tools["odd__exit"])
        await eventually(lambda: "odd" in agent.troubles)
        with pytest.raises(ToolError, match=r"The key \[redacted\] has expired"):
            await run(agent.tools["odd__echo"])
        (tmp_path / "broken").unlink()
        await run(agent.tools["odd__echo"])
        assert "odd" not in agent.troubles
    assert (tmp_path / "calls.log").read_text().split() == ["exit", "echo"]


async def test_a_question_of_unknown_origin_reaches_nobody(serving, tmp_path):
    async with serving(stdio("odd", ODD)) as agent:
        ask, ana, ben = agent.tools["odd__ask"], Person("accept", None), Person()
        assert await run(ask, person=ana) == '"accept"'
        other = asyncio.create_task(run(agent.tools["odd__hang"], person=ben))
        await eventually(lambda: "hang" in (tmp_path / "calls.log").read_text())
        assert await run(ask, person=ana) == '"refused"'
        other.cancel()  # The server may still be at work on it.
        await asyncio.wait([other])
        assert await run(ask, person=ana) == '"refused"'
        assert await run(ask, person=ana) == f'{UNANSWERED}\n"cancel"'  # On a new connection.
    assert (len(ana.questions), ben.questions) == (2, [])


async def two_people_book_at_once(book):
    together = asyncio.Barrier(2)
    ana = Person("Business", "none", "0", "2", "yes", together=together)
    ben = Person("economy", "Decline", together=together)
    results = await asyncio.gather(
        run(book, {"city": "Rome"}, ana), run(book, {"city": "Oslo"}, ben)
    )
    assert results == ["Rome: cabin='business' seats=2 insured=True", f"{DECLINED}\nOslo: decline"]
    assert all("Rome" in question for question, _ in ana.questions)
    assert ana.questions[0][1] == ["economy", "business", "Decline"]
    assert "less than the minimum" in ana.questions[3][0]
    assert ana.questions[4][1] == ["Yes", "No", "Skip", "Decline"]


@pytest.mark.slow
async def test_both_protocols_over_http_through_a_restart(serving):
    async with AsyncExitStack() as stack:
        async with http_server() as port:
            config = http("new", port) + http("old", port, old=True) + http("bad", port, "wrong")
            agent = await stack.enter_async_context(serving(config))
            assert list(agent.troubles) == ["bad"]
            assert "401" in agent.troubles["bad"]
            for server in ("new", "old"):
                await two_people_book_at_once(agent.tools[f"{server}__book"])
            await run(agent.tools["new__grow"])
            await eventually(lambda: "new__grown" in agent.tools)
        with pytest.raises(ToolError, match="did not take the call"):
            await run(agent.tools["new__book"], {"city": "Rome"})
        async with http_server(port):
            for server in ("old", "new"):
                assert await run(agent.tools[f"{server}__fares"]) == '[{"fare": 10}, {"fare": 20}]'


async def test_questions_find_their_calls_over_stdio(serving):
    async with serving(stdio("trips", SDK)) as agent:
        await two_people_book_at_once(agent.tools["trips__book"])


@pytest.mark.slow  # It needs Node.
async def test_the_reference_filesystem_server(serving, tmp_path):
    config = f'[mcp.fs]\ncommand = "{filesystem_server()}"\nargs = ["."]\ntrust_annotations = true'
    async with serving(config) as agent:
        write, read = agent.tools["fs__write_file"], agent.tools["fs__read_text_file"]
        assert (write.risk, write.idempotent, read.risk) == ("destructive", False, "read")
        await run(write, {"path": f"{tmp_path}/a.txt", "content": "Hello"})
        assert await run(read, {"path": f"{tmp_path}/a.txt"}) == "Hello"
        with pytest.raises(ReportedError, match="ENOENT"):
            await run(read, {"path": f"{tmp_path}/b.txt"})


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('[mcp.a__b]\ncommand = "x"', "cannot name a server"),
        ('[mcp.a_]\ncommand = "x"', "cannot name a server"),
        ("[mcp.a]", "either `command` or `url`"),
        ('[mcp.a]\ncomand = "x"', "command"),
        ('[mcp.a]\nurl = "127.0.0.1:1"', "starts with http"),
        ('[mcp.a]\ncommand = "x"\nheaders = { A = "b" }', "go with `url`"),
        ('[mcp.a]\nurl = "http://127.0.0.1:1"\nheaders = { A = "b\\nc" }', "one line"),
    ],
)
def test_a_mistake_in_the_config_is_explained(tmp_path, config, words):
    (tmp_path / "sayso.toml").write_text(config)
    with pytest.raises(ConfigError, match=words):
        load_settings(tmp_path / "sayso.toml", {})
