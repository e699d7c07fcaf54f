"""One thread's records cannot be read. Everything else goes on."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, DEV, OPS, done

DEPLOY = call("deploy", service="api")
SILENT = "I may not answer in this thread"


async def waiting_thread(team, **where):
    team.model.script(DEPLOY)
    thread = await team.ask(**where)
    await thread.card()
    await team.idle()
    return thread


def spoil(team, change):
    team.has_damaged_rows = True
    team.execute(f"UPDATE {change}")


def alerts(team):
    posts = team.slack.messages(team.slack.dm(ADMIN))
    return [post for post in posts if "keeps failing" in text_of(post)]


@pytest.mark.parametrize(
    ("table", "column", "damage"),
    [
        ("threads", "people", "{cut"),
        ("runs", "status", "levitating"),
        ("waits", "awaiting", '["U0ANA", "S0'),
    ],
)
@pytest.mark.databases("sqlite")
async def test_a_thread_that_cannot_be_read_is_set_aside(team, table, column, damage):
    damaged = await waiting_thread(team)
    [(thread_id,)] = team.query("SELECT id FROM threads")
    sound = await waiting_thread(team, channel=DEV)
    await team.bot.kill()
    its = f"{'id' if table == 'threads' else 'thread_id'} = '{thread_id}'"
    [(intact,)] = team.query(f"SELECT {column} FROM {table} WHERE {its}")
    spoil(team, f"{table} SET {column} = '{damage}' WHERE {its}")
    lane = f"thread_id = '{thread_id}' AND kind = 'intake'"
    team.execute(f"UPDATE lanes SET due_at = '2020-01-01 00:00:00.000000' WHERE {lane}")
    await team.start()

    await team.slack.open_home(ANA)
    assert "deploy" in text_of(await team.slack.until(lambda: team.slack.homes.get(ANA))).lower()
    async with team.http.get(f"{team.url}/metrics") as response:
        assert response.status == 200
    for words in ("status", "pause", "resume"):
        assert await team.slack.command(ADMIN, OPS, f"/sayso {words}")
    team.model.script(done())
    await sound.click(await sound.card(), "Approve")
    await sound.says("All done.")
    code, listed = await team.command("runs", "list", "--json")
    assert code == 0 and DEV in listed

    [alert] = await team.slack.until(lambda: alerts(team))
    assert thread_id in text_of(alert)
    await eventually(lambda: team.query(f"SELECT 1 FROM setbacks WHERE {lane} AND failures > 3"))
    reports = [line for line in team.bot.output.splitlines() if "is set aside" in line]
    assert len([line for line in reports if "intake" in line]) == len(alerts(team)) == 1
    await damaged.says(SILENT)
    assert (len(damaged.saying(SILENT)), sound.saying(SILENT)) == (1, [])

    team.execute(f"UPDATE {table} SET {column} = '{intact}' WHERE {its}")
    team.model.script(done("Mended."))
    await damaged.click(await damaged.card(), "Approve")
    await damaged.says("Mended.")


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        pytest.param("revisions SET arguments = '{'", SILENT, marks=pytest.mark.quick),
        ("transcript SET content = '[{'", "Something went wrong inside Sayso"),
        ("calls SET state = 'levitating'", "Something went wrong inside Sayso"),
    ],
    ids=["revision", "transcript", "call"],
)
@pytest.mark.databases("sqlite")
async def test_a_click_in_a_damaged_thread_is_not_met_with_silence(team, damage, told):
    damaged = await waiting_thread(team)
    spoil(team, damage)
    await damaged.click(await damaged.card(), "Approve")
    await damaged.says(told)
    team.model.script(done())
    await (await team.ask()).says("All done.")


@pytest.mark.databases("postgres")
async def test_replicas_report_a_failing_thread_once_between_them(team):
    await waiting_thread(team)
    await team.add_replica()
    team.execute(
        "INSERT INTO setbacks (thread_id, kind, channel, failures, at)"
        " SELECT id, 'jobs', channel, 9, '2020-01-01' FROM threads"
    )
    spoil(team, "runs SET status = 'levitating'")
    team.execute("UPDATE lanes SET due_at = now() WHERE kind = 'intake'")
    await eventually(lambda: team.query("SELECT 1 FROM setbacks WHERE failures BETWEEN 4 AND 8"))
    await team.slack.until(lambda: alerts(team))
    assert team.log.count("is set aside") == len(alerts(team)) == 1
    assert team.query("SELECT kind FROM setbacks") == [("intake",)]  # The old one has gone.


@pytest.mark.parametrize("damage", ["due_at = '1999-13-45'", "fence = 'x', due_at = '1999-01-01'"])
@pytest.mark.databases("sqlite")
async def test_a_lane_that_cannot_be_read_is_mended(team, damage):
    thread = await waiting_thread(team)
    await team.bot.kill()
    team.execute(f"UPDATE lanes SET {damage} WHERE kind = 'intake'")
    await team.start()
    team.model.script(done())
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")


@pytest.mark.databases("sqlite")
async def test_start_up_and_retention_pass_over_what_cannot_be_read(office):
    schedules = "".join(
        f'schedules.{name} = {{ prompt = "The {name} one", cron = "0 0 1 1 *" }}\n'
        for name in ("damaged", "sound")
    )
    office.configure(f"[channels.C0OPS]\n{schedules}")
    office.model.respond = lambda _: done()
    await office.start()
    for channel in (OPS, DEV):
        await (await office.ask(channel=channel)).says("All done.")
    await office.idle()
    await office.bot.kill()
    office.execute("UPDATE schedules SET creators = '[' WHERE prompt LIKE '%damaged%'")
    office.execute(f"UPDATE threads SET people = '[' WHERE channel = '{DEV}'")
    office.configure(f'[retention]\ntranscripts = "1s"\n[channels.C0OPS]\n{schedules}')
    await office.start()
    await eventually(lambda: len(office.query("SELECT DISTINCT thread_id FROM transcript")) == 1)
    assert await office.slack.command(ADMIN, OPS, "/sayso schedules")
    assert "The sound one" in text_of(office.slack.ephemerals[-1])
