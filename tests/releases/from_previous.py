"""The previous release is really started, and today's code takes over from it: `make upgrade`.

That installs it in .previous from git's history, which is why no suite collects this file.
"""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sayso_handlers.standins.model import call
from tests.project import test_docs as docs
from tests.releases.pausing import SOON, configure, furnish, pause_in_every_way
from tests.releases.resuming import press, resume_every_case
from tests.support.mcp import SDK, stdio
from tests.support.postgres import find_programs
from tests.support.process import eventually
from tests.support.team import OPS, Team, done

PREVIOUS = Path(__file__).parents[2] / ".previous"
SAYSO, SOURCE = PREVIOUS / "bin/sayso", PREVIOUS / "source"
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]

_OTHER_SOURCES = f"""
[agent]
think.before_destructive = false

{stdio("trips", SDK)}
[tools.command.announce]
description = "Announce something."
risk = "write"
command = ["echo", "announced {{what}}"]
parameters.what = {{}}

[tools.http.ping]
description = "Ask Slack whether it is there."
risk = "write"
method = "POST"
url = "${{SLACK_API_URL}}auth.test"
"""
# It runs under either release.
_PRINT_NAMES = """
from typer.main import get_command
from sayso_handlers.cli import app
import sayso

def walk(command, path):
    for parameter in command.params:
        for name in (*parameter.opts, *parameter.secondary_opts):
            print(path, name if name.startswith("-") else "ARGUMENT")
    for name, child in getattr(command, "commands", {}).items():
        print(path, name)
        walk(child, f"{path} {name}")

walk(get_command(app), "sayso")
print(*sayso.__all__, sep="\\n")
"""


@pytest.fixture
async def team(tmp_path, database_url):
    """Its app is made from the previous release's manifest."""
    async with Team(tmp_path, database_url) as team:
        team.slack.install(json.loads(await succeeds(team, "manifest", installed=SAYSO)))
        yield team
        team.assert_well_behaved()


async def succeeds(team, *arguments, installed=False):
    process = team.spawn(*arguments, installed=installed)
    assert await process.ended() == 0, process.output
    return process.output


async def stop(team, how=signal.SIGTERM):
    team.bot.signal(how)
    assert await team.bot.ended() == (0 if how == signal.SIGTERM else -how)


def postgres_program(name, *arguments):
    subprocess.run([find_programs() / name, *arguments], check=True)


@pytest.mark.databases
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
async def test_every_pause_resumes(team, how):
    furnish(team)
    configure(team)
    await team.start(installed=SAYSO)
    cases = await pause_in_every_way(team)
    await stop(team, how)
    team.slack.clear_faults()
    for file in ("hold-note", "effects.jsonl"):
        (team.folder / file).unlink()
    await asyncio.sleep(SOON.seconds)  # The downtime, in which its timers fall due.
    await resume_every_case(cases)


async def test_what_other_sources_and_people_left_still_holds(team):
    """Cards that hold a path or a port, which a recording cannot keep. Also a grant and a fact."""
    team.configure(_OTHER_SOURCES, defaults='[defaults]\ntools = { "*" = "auto" }\n')
    await team.start(installed=SAYSO)
    await eventually(lambda: "MCP server connected" in team.bot.output)

    async def begin(step):
        await team.idle()
        team.model.script(step)
        return await team.ask()

    team.model.respond = lambda request: done(f"Finished. {request.results[-1].text}")
    fact = await begin(call("remember", fact="The mascot is a heron."))
    await press(fact, "Approve")
    await fact.says("Finished.")
    granted = await begin(call("deploy", service="first"))
    card = await granted.card()
    await granted.click(card, "Approve for this thread")
    await granted.says("Finished.")
    threads = []
    booking = call("trips__book", city="Oslo")
    (motd := team.workspace / "motd.txt").write_text("Hello")
    edit = call("edit_file", path="motd.txt", old="Hello", new="Goodbye")
    for step in (call("announce", what="lunch"), call("ping"), edit, booking):
        threads.append(await begin(step))
        await threads[-1].card()
    await team.idle()
    await stop(team)

    await team.start()
    results = ["announced lunch", '"ok"', "Finished.", "go to Oslo"]
    for thread, words in zip(threads, results, strict=True):
        await press(thread, "Approve")
        await thread.says(words)
    assert motd.read_text() == "Goodbye"
    team.model.script(call("deploy", service="second"))
    await granted.mention("and the next")
    await granted.says("deployed second")
    team.model.script(done())
    await (await team.ask()).says("All done.")
    assert "heron" in json.dumps(team.model.requests[-1].body)


@pytest.mark.databases
async def test_the_steps_of_the_guide_there_and_back(team, database_kind, request):
    backup = team.folder / "before-upgrade"
    team.model.script(call("deploy", service="api"))
    team.model.respond = lambda request: done()
    await team.start(installed=SAYSO)
    thread = await team.ask()
    card = await thread.card()
    await team.idle()
    await stop(team)
    if database_kind == "sqlite":
        await succeeds(team, "db", "backup", str(backup), installed=SAYSO)
    else:
        postgres_program("pg_dump", "--format=custom", f"--file={backup}", team.database_url)

    assert "mpim:read" in await succeeds(team, "doctor")
    team.slack.install(json.loads(await succeeds(team, "manifest")))
    assert "mpim:read" not in await succeeds(team, "doctor")
    await team.start()
    await (await team.ask(channel=OPS)).says("All done.")
    await succeeds(team, "audit", "verify")
    await stop(team)

    refused = team.spawn("run", "--port", "0", installed=SAYSO)
    assert await refused.ended() == 1 and "newer release" in refused.output
    if database_kind == "sqlite":
        for file in team.folder.glob("sayso.db-*"):
            file.unlink()
        shutil.copy(backup, team.folder / "sayso.db")
    else:
        url = request.getfixturevalue("postgres").new_database()
        postgres_program("pg_restore", f"--dbname={url}", backup)
        team.variables["SAYSO_DATABASE_URL"] = url
    await team.start(installed=SAYSO)
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert len(team.effects("deploy")) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_its_manual_shows_still_works(page, tmp_path, monkeypatch):
    docs.test_every_config_loads(page, tmp_path, monkeypatch)
    docs.test_every_scenario_loads(page)
    docs.test_every_python_example_runs(page, tmp_path, monkeypatch)
    docs.test_every_command_line_exists(page)


def test_every_command_flag_and_public_name_is_still_there(tmp_path):
    before, now = (
        {*subprocess.check_output([python, "-c", _PRINT_NAMES], cwd=tmp_path).splitlines()}
        for python in (PREVIOUS / "bin/python", sys.executable)
    )
    assert b"sayso run --port" in before and before - now == set()


@pytest.mark.parametrize("example", ["evals", "meal_planner", "starter"])
async def test_its_examples_and_its_starter_have_the_same_tools(team, example):
    (team.folder / "sayso.toml").unlink()
    if example == "starter":
        (team.folder / "ops_tools.py").unlink()
        await succeeds(team, "init", installed=SAYSO)
    else:
        shutil.copytree(SOURCE / "examples" / example, team.folder, dirs_exist_ok=True)

    async def turned_on(installed):
        tools = json.loads(await succeeds(team, "tools", "--json", installed=installed))
        return {
            tool["name"]: (tool["risk"], tool["mode"]) for tool in tools if tool["mode"] != "off"
        }

    assert await turned_on(False) == await turned_on(SAYSO)


async def test_its_scenarios_still_pass(team):
    shutil.copytree(SOURCE / "examples/evals", team.folder, dirs_exist_ok=True)
    failed = team.folder / "scenarios/failed.toml"  # It quotes a message that has been reworded.
    failed.write_text(failed.read_text().replace('["ANTHROPIC_API_KEY"]', '["refused my key"]'))
    await succeeds(team, "eval", "--scripted", *map(str, team.folder.glob("scenarios/*.toml")))
