"""Config takes effect, or start-up stops with one clear message."""

import pytest

from sayso_handlers.standins.model import call
from tests.support.team import DEV, data_in, done

OWN_TOOLS = ["done", "ask_user", "tell", "think", "write_plan", "escalate", "read_result", "query"]


async def refusal(team):
    code, output = await team.command("run", "--port", "0")
    assert code == 1
    assert "Traceback" not in output
    return output.splitlines()[-1]


@pytest.mark.parametrize("key", ["C0OPS", "c0ops", '"#ops"', "ops"])
async def test_a_channel_has_only_its_own_tools_and_instructions(office, key):
    channel = f'[channels.{key}]\ninstructions = "Be terse."\ntools = {{ read_item = "auto" }}\n'
    office.configure(channel, defaults="")
    office.model.script(call("delete_item", name="x"), done(), done())
    await office.start()
    thread = await office.ask()
    await thread.says("All done.")
    await (await office.ask(channel=DEV)).says("All done.")

    ops, after_call, dev = office.model.requests
    assert (ops.tools, dev.tools) == ([*OWN_TOOLS, "read_item"], OWN_TOOLS)
    assert ("Be terse." in ops.system, "Be terse." in dev.system) == (True, False)
    assert after_call.results[0].is_error
    assert (office.effects(), thread.every_card) == ([], [])


@pytest.mark.quick
async def test_a_channel_can_have_its_own_workspace(office):
    (office.folder / "dev").mkdir()
    (office.folder / "dev" / "only-here.txt").touch()
    office.configure('[channels.C0DEV]\nworkspace = "dev"\n')
    office.model.script(call("list_files"), done(), call("list_files"), done())
    await office.start()
    await (await office.ask(channel=DEV)).says("All done.")
    await (await office.ask()).says("All done.")
    listed = [data_in(office.model.requests[turn].results[0]) for turn in (1, 3)]
    assert ["only-here.txt" in listing for listing in listed] == [True, False]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("[agent]\nmax_turn = 5\n", ["sayso.toml", "agent.max_turn", "max_turns"]),
        ('[channels."#opps"]\n', ["sayso.toml", "#opps", "#ops"]),
        ('[channels.C0OPS]\ntools = { deplyo = "ask" }\n', ["deplyo", "deploy"]),
        ('[channels.C0OPS]\nworkspace = "."\n', ["channels.C0OPS.workspace", "contains"]),
    ],
)
@pytest.mark.quick
async def test_a_wrong_config_is_named(office, config, words):
    office.configure(config)
    message = await refusal(office)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("variable", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "ANTHROPIC_API_KEY"])
@pytest.mark.parametrize("value", ["", "wrong-value-0001"])
async def test_a_missing_or_rejected_token_is_one_line(office, variable, value):
    office.variables[variable] = value
    assert variable in await refusal(office)
    assert len(office.log.splitlines()) == 1


async def test_a_missing_scope_is_named(office):
    office.slack.scopes.discard("app_mentions:read")
    message = await refusal(office)
    assert "app_mentions:read" in message
    assert "reinstall" in message


async def test_a_second_server_is_kept_off_the_database_but_other_commands_work(office):
    office.variables["SAYSO_DATABASE_URL"] = "sqlite:///sayso.db"
    await office.start()
    assert "Another `sayso run`" in await refusal(office)
    assert await office.runs() == []
    assert await office.command("migrate") == (0, "The database is up to date.\n")
    code, output = await office.command("runs", "show", "nothing")
    assert (code, output) == (1, "sayso: No run has an id that starts with 'nothing'.\n")


async def test_a_file_that_is_no_database_is_named(office):
    office.variables["SAYSO_DATABASE_URL"] = "sqlite:///sayso.db"
    (office.folder / "sayso.db").write_text("These are my notes. " * 100)
    assert "sayso.db: file is not a database" in await refusal(office)


async def test_a_database_from_a_newer_release_is_left_alone(office):
    await office.command("migrate")
    office.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer release" in await refusal(office)


async def test_a_tool_whose_default_is_a_secret_is_refused(office):
    tools = office.folder / "ops_tools.py"
    tools.write_text(tools.read_text().replace('"production"', 'os.environ["SLACK_BOT_TOKEN"]'))
    assert "a default of deploy holds a secret" in await refusal(office)


async def test_swapped_tokens_and_a_mistyped_channel_are_pointed_out(office):
    office.configure('[channels."#ops"]\n')
    assert 'Did you mean "#ops"?' in (await office.command("tools", "--channel", "#opz"))[1]
    office.variables["SLACK_BOT_TOKEN"] = office.slack.app_token
    assert "Swap the two" in await refusal(office)


@pytest.mark.databases("sqlite")
async def test_a_new_database_is_private(office):
    await office.start(from_nothing=True)
    files = [office.folder / f"sayso.db{ending}" for ending in ("", "-wal", "-shm")]
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
