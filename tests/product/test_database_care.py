"""Backups, the move to PostgreSQL, a full disk, and a database from a newer release."""

import resource
import stat

import pytest
from sqlalchemy import NullPool, create_engine, inspect

from sayso_handlers.standins.model import call
from tests.support.process import eventually
from tests.support.team import ANA, done

DEPLOY = call("deploy", service="api")


@pytest.fixture
def database_kind():
    return "sqlite"


async def refusal(team, *arguments):
    code, output = await team.command(*arguments)
    assert code == 1 and "Traceback" not in output, output
    return output


@pytest.mark.quick
async def test_a_live_backup_is_private_and_its_cards_work(team):
    team.model.script(DEPLOY, done())
    thread = await team.ask()
    card = await thread.card()
    await team.idle()
    assert (await team.command("db", "backup", "copy.db"))[0] == 0
    backup = team.folder / "copy.db"
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    before = backup.read_bytes()
    assert "never overwrites" in await refusal(team, "db", "backup", "copy.db")
    assert "No such file" in await refusal(team, "db", "backup", "nowhere/copy.db")
    assert backup.read_bytes() == before

    team.variables["SAYSO_DATABASE_URL"] = "sqlite:///copy.db"
    await team.restart()
    await thread.click(card, "Approve")
    await thread.says("All done.")


async def test_a_copy_is_whole_or_refused(team, postgres):
    """That its cards work afterwards is shown with the stored releases."""
    url = postgres.new_database()
    team.model.script(done())
    await (await team.ask()).says("All done.")
    assert "Stop it first" in await refusal(team, "db", "copy", url)
    await team.bot.kill()
    assert "postgresql://" in await refusal(team, "db", "copy", "other.db")

    team.execute("UPDATE usage SET input_tokens = 1 << 40")  # Too large for PostgreSQL's column.
    assert "Nothing was copied" in await refusal(team, "db", "copy", url)
    assert inspect(create_engine(url, poolclass=NullPool)).get_table_names() == []
    team.execute("UPDATE usage SET input_tokens = 1")
    assert (await team.command("db", "copy", url))[0] == 0
    assert "not empty" in await refusal(team, "db", "copy", url)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux limits another process")
async def test_a_full_disk_refuses_and_loses_nothing(team):
    def limit_files_to(size):
        resource.prlimit(team.bot.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    team.model.script(call("note", text="kept"))
    team.model.respond = lambda _: done()
    finish = team.hold("note")
    working = await team.ask()
    await team.started("note")

    limit_files_to(100_000)  # Room for the log, but less than the database has written.
    finish()
    await eventually(team.is_unready)
    await eventually(lambda: "Is its disk full?" in team.log)
    refused = await team.dm("are you there?")
    with pytest.raises(TimeoutError):
        await team.slack.acked(timeout=1)
    assert await team.is_unready() and len(team.model.requests) == 1

    limit_files_to(resource.RLIM_INFINITY)
    await eventually(team.is_ready)
    await working.says("All done.")
    await refused.says("All done.")
    assert len(team.effects()) == 1 and not working.saying("unknown")
    assert (await team.command("audit", "verify"))[0] == 0


async def test_every_command_refuses_a_newer_database(office):
    assert (await office.command("migrate"))[0] == 0
    office.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (office.folder / "sayso.db").read_bytes()
    for command in [
        "run --port 0",
        "migrate",
        "doctor",
        "runs list",
        "audit list",
        "audit verify",
        f"purge --person {ANA} --yes",
        "db backup copy.db",
        f"db copy postgresql:///sayso?host={office.folder}",
    ]:
        assert "newer release" in await refusal(office, *command.split())
    assert "newer release" in (await office.command("tools", "--channel", "C0OPS"))[1]
    assert (office.folder / "sayso.db").read_bytes() == before
    assert not (office.folder / "copy.db").exists()
