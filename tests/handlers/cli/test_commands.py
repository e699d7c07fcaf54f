"""`init`, `manifest`, `tools`, `--help` and `--version`."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from sayso_handlers.cli import app
from sayso_handlers.slack.client.manifest import SCOPES
from sayso_handlers.standins.model import call
from tests.support.mcp import ODD, stdio
from tests.support.team import done

POLICY = """
[defaults]
tools = { "read_*" = "auto" }
[dms]
tools = { note = "allow" }
[channels."#ops"]
tools = { deploy = "auto", read_item = "off" }
"""


def sayso(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_help_imports_no_sdk():
    command = [sys.executable, "-X", "importtime", "-m", "sayso_handlers", "--help"]
    result = subprocess.run(command, env={}, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", result.stderr))
    assert "typer" in imported
    assert not imported & {"anthropic", "slack_sdk", "slack_bolt", "aiohttp", "sqlalchemy"}


def test_version_prints_the_installed_version():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    result = sayso("--version")
    assert (result.exit_code, result.output) == (0, f"sayso {project['version']}\n")


async def test_what_init_writes_passes_the_doctor_and_answers(office):
    office.slack.scopes = set(SCOPES)
    (office.folder / "sayso.toml").unlink()
    assert (await office.command("init"))[0] == 0
    (office.folder / ".env.example").rename(office.folder / ".env")
    code, output = await office.command("doctor")
    assert (code, output.splitlines()[-1]) == (0, "Failures: 0. Warnings: 0.")
    tools = json.loads((await office.command("tools", "--json"))[1])
    assert {tool["risk"] for tool in tools if tool["mode"] != "off"} == {"read"}

    office.model.script(call("who_is_on_call", service="payments"), done())
    await office.start()
    await (await office.ask()).says("All done.")
    assert office.model.requests[1].results[0].text.endswith("\nAna is on call for payments.")


def test_the_starters_test_passes(tmp_path):
    sayso("init", "--config", tmp_path / "new" / "sayso.toml")
    command = [sys.executable, "-m", "pytest"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "2 passed" in result.stdout, result.stdout


def test_init_never_overwrites(tmp_path):
    sayso("init", "--config", tmp_path / "sayso.toml")
    (tmp_path / ".env.example").unlink()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    for file in files:
        file.write_text("mine")
    again = sayso("init", "--config", tmp_path / "sayso.toml")
    assert (again.exit_code, again.output.count("Kept "), again.output.count("Wrote ")) == (0, 5, 1)
    assert {file.read_text() for file in files} == {"mine"}


def test_init_says_when_it_opens_a_folder_that_was_there(tmp_path):
    (tmp_path / "workspace").mkdir()
    assert "read what is already in" in sayso("init", "--config", tmp_path / "sayso.toml").output


@pytest.mark.parametrize("config", [".", "file/sayso.toml"])
def test_init_explains_a_place_that_it_cannot_write(tmp_path, config):
    (tmp_path / "file").touch()
    result = sayso("init", "--config", tmp_path / config)
    assert (result.exit_code, result.stderr[:7]) == (1, "sayso: ")


def test_the_link_from_init_holds_the_socket_mode_manifest(tmp_path):
    link = re.search(r"https://\S+", sayso("init", "--config", tmp_path / "sayso.toml").output)[0]
    manifest = json.loads(sayso("manifest").output)
    assert json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) == manifest
    assert manifest["settings"]["socket_mode_enabled"]
    assert set(manifest["oauth_config"]["scopes"]["bot"]) == set(SCOPES)
    assert 'url"' not in json.dumps(manifest)


def test_the_manifest_has_sign_in_with_slack_only_when_asked():
    plain = json.loads(sayso("manifest").output)["oauth_config"]
    asked = json.loads(sayso("manifest", "--sign-in", "a.example/sayso/").output)["oauth_config"]
    assert plain == {"scopes": {"bot": asked["scopes"]["bot"]}}
    assert asked["scopes"]["user"] == ["openid"]
    assert asked["redirect_urls"] == ["https://a.example/sayso/slack/signed-in"]
    assert sayso("manifest", "--sign-in", "http://a.example").exit_code == 1


@pytest.mark.parametrize(
    "url", ["a.example", "https://a.example/", "https://a.example/slack/events"]
)
def test_the_http_manifest_sends_everything_to_one_path(url):
    output = sayso("manifest", "--url", url).output
    assert not json.loads(output)["settings"]["socket_mode_enabled"]
    assert re.findall(r'url": "(.*)"', output) == ["https://a.example/slack/events"] * 3


@pytest.mark.parametrize("url", ["", "http://a.example", "https://", "https://["])
def test_an_address_that_slack_would_refuse_is_refused(url):
    result = sayso("manifest", "--url", url)
    assert (result.exit_code, result.stdout, result.stderr[:12]) == (1, "", "sayso: --url")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["off", "off", "auto"]),
        (["--channel", "#dev"], ["off", "off", "auto"]),
        (["--channel", "OPS"], ["auto", "off", "off"]),
        (["--channel", "dm"], ["off", "allow", "auto"]),
        (["--channel", "D0ANA"], ["off", "allow", "auto"]),
    ],
)
async def test_tools_shows_a_places_modes_offline(office, options, expected):
    office.variables["SLACK_BOT_TOKEN"] = ""
    office.configure(defaults=POLICY)
    _, output = await office.command("tools", "--json", *options)
    modes = {tool["name"]: tool["mode"] for tool in json.loads(output)}
    assert [modes["deploy"], modes["note"], modes["read_item"]] == expected


async def test_tools_asks_slack_to_match_an_id_with_a_name_or_says_that_it_could_not(office):
    office.configure(defaults=POLICY)
    _, output = await office.command("tools", "--channel", "c0ops")
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert 'deploy write auto asks channels."#ops".tools.deploy' in rows
    assert 'read_file read auto runs defaults.tools."read_*"' in rows
    assert "note write off - nothing names it" in rows
    office.variables["SLACK_BOT_TOKEN"] = ""
    assert "These are the defaults" in (await office.command("tools", "--channel", "c0ops"))[1]


@pytest.mark.slow
async def test_tools_lists_those_of_servers_and_says_which_is_broken(office):
    office.configure(stdio("odd", ODD) + '[mcp.gone]\ncommand = "./gone"\n')
    code, output = await office.command("tools")
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert code == 0
    assert 'odd__echo destructive auto asks defaults.tools."*"' in rows
    assert 'fetch_url read auto runs or asks defaults.tools."*"' in rows
    assert re.search("mcp.gone is out of order.*No such file", output)


async def test_tools_says_how_to_turn_one_on(office):
    office.configure(defaults="")
    assert "To turn one on" in (await office.command("tools"))[1]


async def test_tools_shows_rules_and_the_ceiling(office):
    config = """
        [ceiling]
        "del*" = "ask"
        [defaults]
        tools = { "*" = "allow" }
        rules = [
            { tool = "deploy", when = 'args.env == "production"', mode = "ask" },
            { tool = "note", mode = "ask" },
            { tool = "note", when = "true", mode = "allow" },
        ]
    """
    office.configure(defaults=config)
    rows = [" ".join(line.split()) for line in (await office.command("tools"))[1].splitlines()]
    assert 'delete_item destructive ask asks ceiling."del*"' in rows
    assert 'deploy write allow depends on rules defaults.tools."*"' in rows
    assert "note write ask asks defaults.rules (item 2)" in rows
