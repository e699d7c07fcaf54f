"""`sayso eval`."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sayso.domain.transitions import StopReason
from sayso_handlers.cli import app
from sayso_handlers.standins.model import ModelServer, call
from tests.support.mcp import ODD, stdio

EXAMPLES = Path(__file__).parents[3] / "examples" / "evals"
CONFIG = """
[tools]
python = ["eval_tools.py"]
[ceiling]
ship = "ask"
[defaults]
tools = { look = "auto", ship = "allow", release = "auto" }
[channels."#ops"]
approvers = ["@leads"]
quorum = 2
"""
TOOLS = '''
from pathlib import Path
from sayso import SkillContext, judgment, skill, tool

@tool(risk="read")
def look() -> list[str]:
    """Look."""
    Path(__file__).with_name("ran").touch()

@tool(risk="write")
def ship(version: str) -> str:
    """Ship."""
    Path(__file__).with_name("ran").touch()

@judgment
def best(versions: list[str]) -> str:
    """Which is best?"""

@skill
async def release(ctx: SkillContext) -> str:
    """Release."""
    version = await ctx.judge("best", best, await ctx.call("look", look))
    return await ctx.call("ship", ship, version=version)
'''
ASK = 'request.text = "Go."\n'
DONE = '{ calls = [{ tool = "done", arguments = { summary = "Finished." } }] }'
SHIP = '{ tool = "ship", arguments = { version = "1" } }'
SHIPPED = '{ tool = "ship", result = "Shipped." }'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "SLACK_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    Path("sayso.toml").write_text(CONFIG)
    Path("eval_tools.py").write_text(TOOLS)
    yield
    assert not [*tmp_path.glob("ran"), *tmp_path.glob("sayso.db*")]


def sayso_eval(*arguments):
    return CliRunner().invoke(app, ["eval", *map(str, arguments)], catch_exceptions=False)


def play(scenario, *flags):
    Path("case.toml").write_text(scenario)
    return sayso_eval(".", *flags)


@pytest.mark.slow
def test_the_examples_pass_and_cover_every_stop_reason():
    result = sayso_eval(EXAMPLES / "scenarios", "--config", EXAMPLES / "sayso.toml", "--json")
    assert result.exit_code == 0, result.output
    results = json.loads(result.stdout)
    assert sorted(each["trials"][0]["stop_reason"] for each in results) == sorted(StopReason)
    assert all(each["scripted"] and each["cost_usd"] == 0 for each in results)


def test_wrong_expectations_fail_and_say_what_differed():
    result = play(f"""{ASK}
        agent.review = "writes"
        then = [{{ click = "approve" }}, {{ click = "deny" }}]
        script.turns = [{{ calls = [{SHIP}] }}, {DONE}]
        [expect]
        stop_reason = "stopped"
        calls = [{{ tool = "ship", arguments = {{ version = "2" }} }}]
        never = ["ship"]
        cards = []
        transitions = ["ACCEPT", "CONFIRM"]
        answer = "shipped"
        verdicts = ["accept", "replan"]
    """)
    assert result.exit_code == 1
    for line in [
        "FAIL  case.toml  (trajectory 0/1, judgments 1/2, scripted)",
        "then (item 2): no card was open: the run ended as done.",
        'results: nothing is canned for ship(version="1").',
        "expect.stop_reason: expected stopped, but the run ended as done.",
        'expect.calls: expected ship(version="2"), but got ship(version="1").',
        'expect.never: ship(version="1") ran.',
        "expect.cards: expected none, but got ship.",
        "expect.transitions: expected CONFIRM after ACCEPT, but got CONFIRM, CONTINUE, ACCEPT.",
        'expect.answer: "shipped" is not in "Finished.".',
        "expect.verdicts (item 2): expected replan, but got no verdict.",
        "nothing was spent on that. A scripted run tests the loop, not the model.",
    ]:
        assert line in result.stdout


def test_a_click_that_policy_refuses_fails_with_the_reason():
    result = play(f"""{ASK}
        request.channel = "#ops"
        groups."@leads" = ["ben@example.com", "U0CY"]
        then = [{{ click = "approve", person = "U0CY" }}, {{ click = "approve" }}]
        script.turns = [{{ calls = [{SHIP}] }}]
    """)
    assert result.exit_code == 1
    assert "then (item 2): it was refused: Only @leads can decide on this." in result.stdout
    assert 'the run was waiting for approval of ship(version="1")' in result.stdout


def test_every_kind_of_move():
    question = '{ tool = "ask_user", arguments = { question = "Which?", options = ["a", "b"] } }'
    second = SHIP.replace("1", "2")
    result = play(f"""{ASK}
        results = [{SHIPPED}]
        then = [
            {{ choose = "B" }}, {{ say = "!status" }}, {{ say = "The first." }},
            {{ say = "yes", refused = true }}, {{ click = "deny" }},
            {{ edit = {{ version = "3" }} }}, {{ click = "continue" }},
        ]
        script.turns = [
            {{ calls = [{question}] }}, {{ calls = [{question}] }},
            {{ calls = [{SHIP}, {second}] }}, {{ error = 400 }}, {{ calls = [{question}] }},
        ]
        expect.stop_reason = "waiting"
        expect.calls = [{SHIP.replace("1", "3")}]
        expect.never = [{SHIP}, {second}]
    """)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("protocol", ["tools", "prefix"])
def test_a_skill_runs_over_canned_tools(protocol):
    result = play(f"""{ASK}
        agent = {{ protocol = "{protocol}", model = "a-model-of-our-own" }}
        results = [{{ tool = "look", result = ["1", "2"] }}, {SHIPPED}]
        then = [{{ click = "approve" }}]
        script.turns = [{{ calls = ["release"] }}, {DONE}]
        script.judgments = [{{ answer = "1" }}]
        expect.calls = ["release", "look", {SHIP}]
    """)
    assert result.exit_code == 0, result.output


def test_an_mcp_tool_is_listed_and_never_called():
    Path("sayso.toml").write_text('defaults.tools.odd__echo = "allow"\n' + stdio("odd", ODD))
    result = play(f"""{ASK}
        results = [{{ tool = "odd__echo", error = "Busy." }}]
        script.turns = [{{ calls = ["odd__echo"] }}, {DONE}]
        agent.think.before_destructive = false
        expect.calls = "odd__echo"
    """)
    assert result.exit_code == 0, result.output
    assert not Path("calls.log").exists()


def test_a_play_that_goes_on_too_long_is_cut_short():
    result = play(f'timeout = "0.2s"\n{ASK}script.turns = [{{ error = 529 }}]')
    assert result.exit_code == 1
    assert "timeout: it did not end within 0.2 seconds." in result.stdout


async def test_with_a_key_the_model_answers_and_is_paid(monkeypatch):
    scenario = f'{ASK}script.turns = [{DONE}]\nexpect.answer = "finished"'
    async with ModelServer() as model:
        monkeypatch.setenv("ANTHROPIC_API_KEY", model.api_key)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        model.script(call("done", summary="Finished."), call("done", summary="No."))
        result = await asyncio.to_thread(play, scenario, "--repeat", 2, "--json")
        forced = await asyncio.to_thread(play, scenario, "--scripted")
        only = await asyncio.to_thread(play, f"{scenario}\nscript.only = true")
    [report] = json.loads(result.stdout)
    assert (result.exit_code, report["scripted"], report["pass_rate"]) == (1, False, 0.5)
    assert report["cost_usd"] > 0
    assert (forced.exit_code, only.exit_code, len(model.requests)) == (0, 0, 2)


def test_a_file_as_notepad_saves_it():
    Path("Case.TOML").write_text(f"{ASK}script.turns = [{DONE}]", "utf-16", newline="\r\n")
    assert sayso_eval(".").exit_code == 0


@pytest.mark.parametrize(
    ("scenario", "problem"),
    [
        (ASK, "there is no model to run it on. Set ANTHROPIC_API_KEY, or add a [script]."),
        ("", "request: this is missing."),
        ('request.txt = "Go."', 'request.txt: unknown key. Did you mean "text"?'),
        (ASK + "script.turns = [{ cals = [] }]", "script.turns (item 1).cals: unknown key. Did"),
        (ASK + "agent.think.evry = 1", 'agent.think.evry: unknown key. Did you mean "every"?'),
        (ASK + 'request.person = "Ana"', "request.person: expected an id"),
        (ASK + 'request.file = "absent.csv"', "request.file: there is no file"),
        (ASK + 'request.app = "A0NONE"\n[script]', "request.app: no trigger of that channel"),
        (ASK + "then = [{}]", "then (item 1): give one of"),
        (ASK + 'expect.stop_reason = "over"', "expect.stop_reason: expected one of done,"),
        (ASK + 'expect.never = "shp"\n[script]', "expect.never (item 1): there is no tool shp."),
        (ASK + 'request.channel = "#opps"\n[script]', "request.channel: the config has no such"),
    ],
)
def test_a_mistake_gets_one_line(scenario, problem):
    result = play(scenario)
    assert result.exit_code == 1
    assert result.stderr.startswith(f"sayso: case.toml: {problem}")
    assert result.stderr.count("\n") == 1
