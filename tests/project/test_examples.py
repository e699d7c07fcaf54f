"""The three examples pass their evals and the doctor, and their evals guard their policy."""

import asyncio
import json
import sys

import pytest
from typer.testing import CliRunner

from sayso.settings import load_settings
from sayso_handlers.cli import app
from sayso_handlers.playground.cast import Cast
from sayso_handlers.slack.client.manifest import build_manifest
from sayso_handlers.standins.model import ModelServer
from sayso_handlers.standins.slack import SlackServer
from tests.handlers.playground.visitor import EXAMPLES, changed_example, clear_variables

pytestmark = pytest.mark.slow
each_example = pytest.mark.parametrize("name", ["on_call", "finance_desk", "it_desk"])


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    clear_variables(monkeypatch)
    monkeypatch.setattr(sys, "path", [*sys.path])


def sayso(config, *words):
    arguments = [*map(str, words), "--config", str(config)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@each_example
def test_its_evals_pass(name):
    result = sayso(EXAMPLES / name / "sayso.toml", "eval", EXAMPLES / name / "evals")
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("name", "loosening", "scenario", "complaint"),
    [
        ("on_call", ('["@oncall"]', '["@oncall", "U0ANA"]'), "1_alert", "but it was taken"),
        ("finance_desk", ("> 500", "> 5000"), "2_daily_limit", "expected refund, but got none"),
        (
            "it_desk",
            ('tool = "grant_access"', 'tool = "grant_access"\nshadow = true'),
            "1_timed_access",
            "but it was taken",
        ),
    ],
)
def test_an_eval_fails_once_the_policy_is_loosened(tmp_path, name, loosening, scenario, complaint):
    config = changed_example(name, tmp_path, "sayso.toml", loosening)
    result = sayso(config, "eval", config.parent / f"evals/{scenario}.toml")
    assert result.exit_code == 1
    assert complaint in result.stdout


@each_example
async def test_the_doctor_has_nothing_to_say(name, tmp_path, monkeypatch):
    config = EXAMPLES / name / "sayso.toml"
    async with SlackServer() as slack, ModelServer() as model:
        slack.install(build_manifest())
        Cast(slack).add_those_named_in(load_settings(config, {}))
        for variable, value in {
            "SLACK_API_URL": slack.api_url,
            "SLACK_BOT_TOKEN": slack.bot_token,
            "SLACK_APP_TOKEN": slack.app_token,
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": model.api_key,
            "SAYSO_DATABASE_URL": f"sqlite:///{tmp_path}/sayso.db",
        }.items():
            monkeypatch.setenv(variable, value)
        result = await asyncio.to_thread(sayso, config, "doctor", "--json")
    findings = json.loads(result.stdout)
    assert findings and [each for each in findings if each["status"] != "ok"] == []
