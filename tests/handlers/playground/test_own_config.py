"""The stage with a team's own config, tools and .env."""

import asyncio
import os

import pytest

from sayso_handlers.playground.stage import Persona, Stage, Suggestion
from sayso_handlers.playground.stories import read_stories
from sayso_handlers.standins.model import ModelServer, call
from tests.handlers.playground.visitor import BEN, GENERAL, Visitor, press
from tests.support.process import eventually
from tests.support.team import Thread

TOOLS = '''
import os
from typing import Literal

from sayso import tool

REGION = os.environ["REGION"]


@tool(risk="write")
def deploy(service: Literal["api", "web"], copies: int = 1) -> str:
    """Roll a service out."""
    if service == "web":
        raise RuntimeError("the line went dead")
    return f"{service} is live in {REGION}"
'''
ANOTHER_TOOL = '''

@tool(risk="read")
def ping() -> str:
    """Check the line."""
    return "pong"
'''
CONFIG = """
admins = ["u0boss"]

[agent]
model = "a-model-of-the-future"

[tools]
python = ["team_tools.py"]

[defaults]
tools = { "*" = "auto" }

[channels.C0123OPS]
approvers = ["Dana@example.com", "@release-team"]
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "team_tools.py").write_text(TOOLS)
    (tmp_path / ".env").write_text("REGION=north\n")
    (tmp_path / "sayso.toml").write_text(CONFIG)
    return tmp_path / "sayso.toml"


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture
async def production():
    """An address that stands for the real services, and the connections made to it."""
    hits = []

    def record(_, writer):
        hits.append(writer.get_extra_info("peername"))
        writer.close()

    async with await asyncio.start_server(record, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", hits


async def test_the_teams_policy_applies_and_its_production_is_untouched(
    config, production, monkeypatch
):
    address, hits = production
    monkeypatch.setenv("SLACK_APP_TOKEN", "xapp-made-up-production")
    append(
        config.with_name(".env"),
        f"SLACK_API_URL=http://{address}/api/\n"
        "SLACK_BOT_TOKEN=xoxb-made-up-production\n"
        f"ANTHROPIC_BASE_URL=http://{address}\n"
        f"SAYSO_DATABASE_URL=postgresql://sayso:made-up-password@{address}/sayso\n",
    )
    async with Stage(config) as stage:
        assert (stage.bot_error, stage.scripted, await stage.data()) == (None, True, [])
        assert Persona("U0BOSS", "U0BOSS", "admin") in stage.people
        dana = next(person for person in stage.people if person.name == "dana@example.com")
        assert dana.role == "approver"
        line = 'call deploy {"service": "api"}'
        await eventually(lambda: stage.suggestions)
        assert Suggestion("C0123OPS", line, "Roll a service out.") in stage.suggestions

        visitor = Visitor(stage)
        thread = await visitor.ask("C0123OPS", line)
        await press(thread, "Approve", dana.id)
        await thread.says("api is live in north")

        thread = await visitor.ask("C0123OPS", line.replace("api", "web"))
        await press(thread, "Approve", BEN)  # He is in every group.
        await thread.says("until someone has checked")

    assert hits == []
    assert not list(config.parent.glob("*.db*"))


@pytest.mark.slow
async def test_a_card_outlives_mistakes_and_a_restart_with_new_tools(config):
    async with Stage(config) as stage:
        visitor, states = Visitor(stage), set()
        stage.subscribe(lambda: states.add(stage.bot_state))
        thread = await visitor.ask(GENERAL, 'call deploy {"service": "api"}')
        card = await thread.card()

        config.write_text(CONFIG + "qourum = 2\n")
        await stage.restart_bot()
        assert stage.bot_state == "stopped"
        assert 'Did you mean "quorum"?' in stage.bot_error

        config.write_text(CONFIG + '[channels."#new-ideas"]\ntools = { ping = "auto" }\n')
        await stage.restart_bot()
        assert stage.bot_state == "stopped"
        assert "ping: there is no such tool" in stage.bot_error
        new = next(id for id, c in stage.slack.channels.items() if c.name == "new-ideas")
        sent_while_down = await visitor.ask(new, "call ping")

        append(config.with_name("team_tools.py"), ANOTHER_TOOL)
        await stage.restart_bot()
        assert (stage.bot_state, stage.bot_error) == ("ready", None)
        assert states == {"starting", "ready", "stopped"}

        await thread.click(card, "Approve")
        await thread.says("api is live in north")
        await sent_while_down.says("pong")


def test_a_broken_scenario_is_left_out_and_a_repeated_request_is_suggested_once(config, capsys):
    (evals := config.with_name("evals")).mkdir()
    (evals / "a.toml").write_text('request.txt = "Go."')
    (evals / "b.toml").write_text('about = "First"\nrequest.text = "Go (now)?"\n[script]')
    (evals / "c.toml").write_text('about = "Second"\nrequest.text = "Go (now)?"')

    suggestions, [guide] = read_stories(config)

    assert suggestions == [Suggestion(GENERAL, "Go (now)?", "First")]
    assert guide.fits("go now") and not guide.fits("Don't go now")
    assert 'a.toml: request.txt: unknown key. Did you mean "text"?' in capsys.readouterr().err


@pytest.mark.slow
async def test_a_key_switches_to_the_real_model(config):
    config.write_text('[agent]\nmodel = "claude-opus-5-6"\n')
    async with ModelServer() as model:
        model.api_key = "sk-ant-made-up-team-key"
        model.script(call("done", summary="Not from the script."))
        variables = f"ANTHROPIC_API_KEY={model.api_key}\nANTHROPIC_BASE_URL={model.url}\n"
        append(config.with_name(".env"), variables)

        async with Stage(config) as stage:
            assert (stage.scripted, stage.model_name) == (False, "claude-opus-5-6")
            await (await Visitor(stage).ask(GENERAL, "hello")).says("Not from the script.")


@pytest.mark.slow
async def test_a_client_gets_its_channel_and_a_line_without_its_token(config):
    token = "made-up-token-of-production"
    config.write_text(
        f'[clients.ci]\ntoken = "{token}"\nchannel = "#releases"\n'
        f'[defaults]\napprovers = ["{BEN}"]\ntools = {{ ci__ship = "ask" }}\n'
    )
    async with Stage(config) as stage:
        line, _ = stage.shell_lines
        assert stage.bot_error is None
        assert token not in line.text + line.advice
        variables = {"PATH": os.environ["PATH"], "SAYSO_TOKEN": token}
        terminal = await asyncio.create_subprocess_shell(
            f"{line.text} --timeout 30s", env=variables
        )
        [root] = await stage.slack.until(lambda: stage.slack.messages("C0RELEASES"))
        await press(Thread(Visitor(stage), "C0RELEASES", root["ts"]), "Approve", BEN)
        assert await terminal.wait() == 0
