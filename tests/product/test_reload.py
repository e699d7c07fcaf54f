"""Changing the config of a running bot, by `/sayso reload` and by SIGHUP."""

import asyncio
import json
import shutil
import signal

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import Hang, text_of
from tests.support.mcp import SDK, stdio
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, DEV, OPS, done

NO_DEPLOY = '[channels."#ops"]\ntools = { deploy = "off" }\n'
SECRET = "a-made-up-secret"


async def reload(team, user=ADMIN):
    """The report, whether or not it came in time for the command's own answer."""
    seen = len(team.slack.ephemerals)
    assert await team.slack.command(user, OPS, "/sayso reload")

    def reports():
        said = [text_of(note) for note in team.slack.ephemerals[seen:] if note["user"] == user]
        return [text for text in said if "will tell you" not in text]

    (report,) = await team.slack.until(reports)
    return report


async def hang_up(team, bot=None):
    before = len(reloads(team))
    (bot or team.bot).signal(signal.SIGHUP)
    await eventually(lambda: len(reloads(team)) > before)
    return reloads(team)[-1]


def reloads(team):
    rows = team.query(
        "SELECT kind, actor, CAST(data AS TEXT) FROM events WHERE kind LIKE 'reload%' ORDER BY id"
    )
    return [{"kind": kind, "actor": actor, **json.loads(data)} for kind, actor, data in rows]


async def open_card(team, tool="deploy", **arguments):
    team.model.script(call(tool, **arguments or {"service": "api"}))
    team.model.respond = lambda request: done()
    thread = await team.ask()
    return thread, await thread.card()


@pytest.mark.quick
async def test_an_admin_reloads_and_an_open_card_is_held_to_the_new_terms(team):
    thread, card = await open_card(team)
    team.configure(NO_DEPLOY)
    assert "Only an admin" in await reload(team, ANA)
    assert reloads(team) == []

    report = await reload(team)
    assert f"channels.{OPS}" in report and "Restart" not in report
    await thread.settled(card)
    await thread.says("All done.")
    assert team.effects() == []
    assert "deploy" not in [tool["name"] for tool in team.model.requests[-1].body["tools"]]
    (entry,) = reloads(team)
    assert (entry["kind"], entry["actor"]) == ("reloaded", ADMIN)
    assert entry["before"] != entry["after"] and entry["after"] in team.log


async def test_new_approvers_users_and_admins_count_at_once(team):
    thread, _ = await open_card(team)
    here = f'[channels.{OPS}]\napprovers_from = "ops_tools.py:manager"\n'
    team.configure(f'admins = ["{BEN}"]\n{here}[channels.{DEV}]\nusers = ["{CY}"]\n')
    assert (await hang_up(team))["actor"] is None
    assert DEE in text_of(await thread.says("waiting for your decision"))
    await thread.click(await thread.card(), "Approve", user=DEE)
    await thread.says("All done.")
    assert len(team.effects("deploy")) == 1

    asked = len(team.model.requests)
    await team.ask(channel=DEV)
    await team.idle()
    assert len(team.model.requests) == asked
    assert "The policy is as it was" in await reload(team, BEN)


async def test_a_bad_file_changes_nothing(office):
    office.variables["OWN_KEY"] = SECRET
    await office.start()
    office.slack.scopes.remove("usergroups:read")
    for mistake, words in [
        ("[oops", "not valid TOML"),
        ("aprovers = []", "approvers"),
        ('rules = [{ tool = "deplyo", mode = "ask" }]', "there is no tool deplyo"),
        ('approvers = ["nobody@example.com"]', "nobody in Slack has the email"),
        ('approvers = ["@sre"]', "usergroups:read"),
        ('approvers_from = "ops_tools.py:missing"', "no function named missing"),
        ('workspace = "."', "contains the config"),
        ('[channels."<!channel> & co"]', "no such channel"),
        ('[mcp.new]\ncommand = "${OWN_KEY}"\n[dms]\ninstructions = "${OWN_KEY}"', "new secret"),
        ('model = "mine"\n[provider]\nname = "local"\nurl = "http://127.0.0.1:9"', "provider"),
    ]:
        office.configure(f"{NO_DEPLOY}{mistake}\n")
        report = await reload(office)
        assert "nothing has changed" in report and words in report, report
    (office.folder / "sayso.toml").unlink()
    assert "no such file" in (await hang_up(office))["problem"]

    entries = reloads(office)
    assert {(each["kind"], each["after"]) for each in entries} == {
        ("reload_refused", entries[0]["before"])
    }
    assert office.log.count("the config was not reloaded") == len(entries)
    assert SECRET not in f"{office.log}{entries}{office.slack.ephemerals}"
    await open_card(office)


async def test_a_rule_with_a_misspelt_argument_is_applied_with_a_warning(team):
    rule = f'[[channels.{OPS}.rules]]\ntool = "note"\nwhen = "args.txet == \'a\'"\nmode = "ask"\n'
    team.configure(rule)
    report = await reload(team)
    assert "Now in force" in report and "there is no args.txet. Did you mean" in report
    assert "rules look wrong" in team.log and reloads(team)[-1]["warnings"]
    team.configure(rule.replace("txet", "text"))
    assert "Warning" not in await reload(team)


async def test_what_needs_a_restart_is_named_until_there_is_one(team):
    thread, card = await open_card(team)
    fixed = '[limits]\nconcurrent_runs = 3\nmodel_retries = 1\n[mcp.new]\ncommand = "./gone"\n'
    team.configure(fixed + NO_DEPLOY)
    (team.folder / ".env").write_text("ANOTHER=1\n")
    with (team.folder / "ops_tools.py").open("a") as code:
        code.write("# Changed.\n")
    waiting = ["limits.concurrent_runs", "mcp.new", ".env", "ops_tools.py"]
    applied, _, rest = (await reload(team)).partition("Restart me")
    assert "limits.model_retries" in applied and all(key in rest for key in waiting)
    await thread.settled(card)
    assert (await hang_up(team))["needs_restart"] == waiting
    assert "Another config is in force" in (await team.command("doctor"))[1]

    await team.restart()
    assert (await hang_up(team))["needs_restart"] == []
    assert "This config is in force" in (await team.command("doctor"))[1]


async def test_a_new_function_is_loaded_and_a_change_to_it_needs_a_restart(team):
    (people := team.folder / "people.py").write_text(f"def lead():\n    return '{BEN}'\n")
    team.configure(f'[channels.{OPS}]\napprovers_from = "people.py:lead"\n')
    assert (await hang_up(team))["needs_restart"] == []
    people.write_text(f"def lead():\n    return '{CY}'\n")
    assert (await hang_up(team))["needs_restart"] == ["people.py"]
    _, card = await open_card(team)
    assert BEN in text_of(card)


async def test_a_mode_for_a_tool_that_is_not_loaded_yet_asks_for_a_restart(team):
    new = '[tools.command.uptime]\ndescription = "Up."\nrisk = "read"\ncommand = ["uptime"]\n'
    team.configure(defaults=f'{new}[defaults]\ntools = {{ uptime = "auto" }}\n')
    report = await reload(team)
    assert "nothing has changed" in report
    assert "tools.command.uptime" in report.partition("Restart me")[2]


async def test_overrides_come_and_go_for_own_and_served_tools(office):
    server = stdio("trips", SDK, "trust_annotations = true")
    stricter = '[tools.override]\nread_item.risk = "write"\ntrips__fares.risk = "write"\n'
    office.configure(server + stricter)
    await office.start()
    await eventually(lambda: "MCP server connected" in office.log)
    await open_card(office, "read_item", name="x")

    async def risks():
        await office.slack.command(ADMIN, OPS, "/sayso tools")
        listing = text_of(office.slack.ephemerals[-1])
        return [f"`{name}` · read" in listing for name in ("read_item", "trips__fares")]

    assert await risks() == [False, False]
    office.configure(server)
    await hang_up(office)
    assert await risks() == [True, True]
    office.model.script(call("trips__fares"))
    await (await office.ask()).says("All done.")
    assert not office.model.requests[-1].results[0].is_error
    office.configure(server + stricter)
    await hang_up(office)
    assert await risks() == [False, False]


async def test_targets_and_trust_are_checked_and_applied(office):
    guarded = f'[channels.{OPS}]\ntools = {{ note = "guarded" }}\n'
    await office.start_with(guarded)
    office.configure(f'{guarded}[tools.override]\nnote.targets = ["txet"]\n')
    assert "no argument txet" in (await hang_up(office))["problem"]
    for override, asks in [("", True), ("read_item.trusted = true\n", False)]:
        office.configure(f"{guarded}[tools.override]\n{override}")
        await hang_up(office)
        office.model.script(call("read_item", name="x"), call("note", text="y"))
        thread = await office.ask()
        await (thread.card() if asks else thread.says("All done."))
    assert len(office.effects("note")) == 1


async def test_declared_schedules_follow_the_file(team):
    live = "SELECT prompt FROM schedules WHERE ended_at IS NULL"
    team.configure('[channels."#ops".schedules.daily]\nprompt = "Report."\ncron = "0 9 1 1 *"\n')
    await hang_up(team)
    assert team.query(live) == [("Report.",)]
    team.configure()
    await hang_up(team)
    assert team.query(live) == []


async def test_a_new_total_starts_from_the_calls_on_record(office):
    await office.start_with("", call("note", text="one"))
    await (await office.ask()).says("All done.")
    rule = '[[channels.C0OPS.rules]]\ntool = "note"\nwhen = "totals.notes > 1"\nmode = "ask"\n'
    office.configure(f'[totals.notes]\ntool = "note"\nwindow = "24h"\n{rule}')
    assert "totals.notes" in (await hang_up(office))["changed"]
    await open_card(office, "note", text="two")
    assert len(office.effects()) == 1


async def test_signals_during_start_up_or_a_reload_are_kept(office):
    office.slack.fail("auth.test", hang := Hang(until=asyncio.Event()))
    starting = asyncio.create_task(office.start())
    await hang.reached.wait()
    office.configure(NO_DEPLOY)
    office.bot.signal(signal.SIGHUP)
    hang.until.set()
    await starting
    (first,) = await eventually(lambda: reloads(office))
    assert first["changed"] == [f"channels.{OPS}"]

    office.slack.fail("auth.test", hang := Hang(until=asyncio.Event()))
    office.bot.signal(signal.SIGHUP)
    await hang.reached.wait()
    office.configure()
    for _ in range(3):
        office.bot.signal(signal.SIGHUP)
    hang.until.set()
    await eventually(lambda: reloads(office)[-1]["after"] == first["before"])
    office.bot.signal(signal.SIGTERM)
    assert await office.bot.ended() == 0
    assert "Traceback" not in office.log and office.query("SELECT * FROM replicas") == []


@pytest.mark.parametrize("is_member", [True, False])
async def test_the_report_of_a_slow_reload_follows_later(team, is_member):
    team.slack.channels[OPS].bot_is_member = is_member
    team.slack.fail("auth.test", hang := Hang(until=asyncio.Event()))
    assert await team.slack.command(ADMIN, OPS, "/sayso reload")
    assert "will tell you" in text_of(team.slack.ephemerals[-1])
    hang.until.set()
    await team.hint(ADMIN, "I reloaded the config")
    assert team.query("SELECT * FROM reload_requests") == []


@pytest.fixture
async def pair(office):
    """Two replicas, and the config of the first, which has a folder of its own."""
    office.transport = "http"
    (other := office.folder / "other").mkdir()
    (other / "workspace").mkdir()
    for name in ("sayso.toml", "ops_tools.py"):
        shutil.copy(office.folder / name, other)
    first = office.spawn("run", "--port", "0", "--config", str(other / "sayso.toml"))
    await eventually(lambda: "listening" in first.output)
    return first, await office.add_replica(), other / "sayso.toml"


@pytest.mark.databases("postgres")
async def test_each_replica_reads_its_own_file_and_the_admin_hears_of_each(office, pair):
    first, second, other = pair
    assert "differ" not in office.log
    office.configure(NO_DEPLOY)
    other.write_text("[oops")
    report = await reload(office)
    for bot, words in [(first, "not valid TOML"), (second, "Now in force")]:
        (its,) = [part for part in report.split("\n\n") if f":{bot.pid}`" in part]
        assert words in its
        await eventually(lambda bot=bot: "configs differ" in bot.output)
    assert "configs differ" in report
    assert "The replicas' configs differ" in (await office.command("doctor"))[1]

    shutil.copy(office.folder / "sayso.toml", other)
    assert "differ" not in await reload(office)
    await eventually(lambda: office.log.count("agree again") == 2)
    assert len(reloads(office)) == 4

    await first.kill()
    assert await office.slack.command(ADMIN, OPS, "/sayso reload")
    office.execute(f"UPDATE replicas SET alive_until = now() WHERE name LIKE '%\\:{first.pid}'")
    await office.hint(ADMIN, "No answer")


@pytest.mark.databases("postgres")
async def test_admins_hear_once_of_a_difference_that_lasts(office, pair):
    office.configure(NO_DEPLOY)
    await hang_up(office)
    await eventually(lambda: not office.query("SELECT 1 FROM replicas WHERE differs_since IS NULL"))
    await office.idle()
    assert office.slack.messages(office.slack.dm(ADMIN)) == []

    office.execute("UPDATE replicas SET differs_since = now() - interval '11 minutes'")
    await office.hint(ADMIN, "different configs")
    await eventually(lambda: not office.query("SELECT 1 FROM replicas WHERE NOT is_reported"))
    await office.idle()
    (alert,) = office.slack.messages(office.slack.dm(ADMIN))
    assert all(f":{bot.pid}" in text_of(alert) for bot in pair[:2])
