"""Sayso behind PgBouncer. The tests themselves look at PostgreSQL directly."""

import asyncio
import signal

import pytest
from sqlalchemy import NullPool, create_engine, text

from sayso_handlers.standins.model import call
from tests.product.test_main_job import do_the_job, script_the_job
from tests.product.test_replicas import SHORT_LEASE, blocked_sessions
from tests.support.pgbouncer import MODES, PASSWORD, PgBouncer
from tests.support.postgres import Postgres
from tests.support.process import eventually
from tests.support.team import ANA, Team, done

pytestmark = pytest.mark.usefixtures("pgbouncer_installed")


@pytest.fixture
def database_kind():
    return "postgres"


@pytest.fixture(params=MODES)
async def pooler(request, postgres, office):
    # Taking its sessions in turn shows up whatever is left on one between transactions.
    async with PgBouncer(postgres, request.param, server_round_robin=1) as pooler:
        office.variables["SAYSO_DATABASE_URL"] = pooler.url_for(office.database_url)
        yield pooler


async def test_the_main_job_and_the_commands(office, pooler):
    pasted = f"sayso:{PASSWORD}@127.0.0.1:{pooler.port}/{office.database_url.rpartition('/')[2]}"
    office.variables["SAYSO_DATABASE_URL"] = f"postgresql+psycopg://{pasted}?pgbouncer=true"
    script_the_job(office)
    await office.start()
    await do_the_job(office, office.idle)
    assert "error" not in office.log and "warning" not in office.log

    assert [run["status"] for run in await office.runs()] == ["finished"]
    assert "PostgreSQL is up to date" in (await office.command("doctor"))[1]
    for command in ("audit verify", f"purge --person {ANA} --yes"):
        code, output = await office.command(*command.split())
        assert code == 0, output
    assert PASSWORD not in office.log


async def test_replicas_may_race_to_migrate(office, pooler):
    racers = [office.spawn("migrate") for _ in range(3)]
    assert [await racer.ended() for racer in racers] == [0, 0, 0]
    assert office.query("SELECT count(*) FROM runs") == [(0,)]


async def test_a_card_outlasts_a_copy_from_sqlite(office, pooler, tmp_path_factory):
    url = office.variables.pop("SAYSO_DATABASE_URL").replace("postgresql:", "postgresql+asyncpg:")
    async with Team(tmp_path_factory.mktemp("sqlite")) as team:
        await team.start_with("", call("deploy", service="api"))
        thread = await team.ask()
        card = await thread.card()
        await team.idle()
        await team.bot.kill()
        code, output = await team.command("db", "copy", url)
        assert code == 0, output

        team.variables["SAYSO_DATABASE_URL"] = url
        await team.start()
        await thread.click(card, "Approve")
        await thread.says("All done.")
        assert office.query("SELECT state FROM waits") == [("approved",)]
        team.assert_well_behaved()


async def test_a_full_replica_wakes_an_idle_one(office, pooler):
    office.transport = "http"
    office.configure('[limits]\nlease = "10m"\nconcurrent_runs = 1\n')  # No beat comes to help.
    office.model.respond = lambda request: done() if request.results else call("note", text="x")
    await office.add_replica()
    await office.add_replica()  # It gets all the events.
    release = office.hold("note")
    threads = []
    for number in (1, 2):
        threads.append(await office.ask())
        await office.started("note", number)
    assert office.query("SELECT count(DISTINCT owner) FROM lanes WHERE kind = 'loop'") == [(2,)]
    release()
    for thread in threads:
        await thread.says("All done.")


async def test_a_replica_that_freezes_in_a_transaction_loses_its_locks(office, pooler):
    office.transport = "http"
    office.slack.ack_timeout = 20
    await office.start_with(SHORT_LEASE, call("deploy", service="api"))
    frozen, thread = office.bot, await office.ask()
    card = await thread.card()
    await office.idle()

    with create_engine(office.database_url, poolclass=NullPool).begin() as blocker:
        blocker.execute(text("LOCK TABLE attempts"))  # Its thread is locked by then.
        lost_click = asyncio.create_task(office.slack.click(ANA, card, "Approve"))
        await blocked_sessions(office, 1)
        frozen.signal(signal.SIGSTOP)
    await office.add_replica()
    await thread.click(card, "Approve")
    await thread.says("All done.")

    frozen.signal(signal.SIGCONT)
    await lost_click
    await office.idle()
    assert len(office.effects()) == 1 and frozen.is_running


# In session mode a pause reaches one replica before the other, which then rightly takes over.
@pytest.mark.parametrize(
    ("pooler", "outage"),
    [("session", "crash"), ("transaction", "crash"), ("transaction", "pause")],
    indirect=["pooler"],
)
async def test_a_result_in_hand_outlasts_an_outage_of_the_pooler(office, pooler, outage):
    office.transport = "http"
    await office.start_with(SHORT_LEASE, call("note", text="x"))
    release, thread = office.hold("note"), await office.ask()
    await office.started("note")
    await office.add_replica()

    pooler.stop() if outage == "crash" else await pooler.command("PAUSE")
    await eventually(office.is_unready)
    release()
    await eventually(lambda: not office.query("SELECT 1 FROM lanes WHERE due_at > now()"))
    await (pooler.start() if outage == "crash" else pooler.command("RESUME"))

    await thread.says("All done.")
    await eventually(office.is_ready)
    assert office.query("SELECT state FROM calls WHERE tool = 'note'") == [("succeeded",)]


@pytest.mark.parametrize("mode", MODES)
async def test_a_result_in_hand_outlasts_a_crash_behind_the_pooler(tmp_path, mode):
    with Postgres() as server:
        bouncer = PgBouncer(server, mode, server_login_retry=1)
        async with bouncer as pooler, Team(tmp_path, server.new_database()) as team:
            team.variables["SAYSO_DATABASE_URL"] = pooler.url_for(team.database_url)
            await team.start_with(SHORT_LEASE, call("note", text="x"))
            release, thread = team.hold("note"), await team.ask()
            await team.started("note")

            await asyncio.to_thread(server.stop)
            await eventually(team.is_unready)
            release()
            await asyncio.to_thread(server.start)
            await thread.says("All done.")
            assert team.query("SELECT state FROM calls WHERE tool = 'note'") == [("succeeded",)]
            team.assert_well_behaved()


async def test_tls_is_used_and_checked_as_the_url_says(office, postgres):
    async with PgBouncer(postgres, "transaction", client_tls_sslmode="require") as pooler:

        async def migrate(options):
            url = f"{pooler.url_for(office.database_url)}?{options}"
            office.variables["SAYSO_DATABASE_URL"] = url
            return await office.command("migrate")

        assert (await migrate("sslmode=require"))[0] == 0
        assert (await migrate(f"sslmode=verify-full&sslrootcert={pooler.certificate}"))[0] == 0
        assert (
            "certificate verify failed" in (await migrate("ssl=verify-full&sslrootcert=system"))[1]
        )
        assert "SSL required" in (await migrate("sslmode=disable"))[1]


@pytest.mark.parametrize(
    ("mode", "options", "advice"),
    [
        ("statement", "", "Set pool_mode to transaction or session"),
        ("transaction", "?options=-csearch_path%3Dours", "ALTER ROLE"),
        ("transaction", "?sslmode=require", "does not support SSL"),
        ("transaction", "?ssl=true", "does not support SSL"),
        ("transaction", "?sslmode=yes", 'invalid sslmode value: "yes"'),
        ("transaction", "?pool_size=5", '"pool_size". PostgreSQL has no such option'),
        ("transaction", "?password=not-the-password", "password authentication failed"),
    ],
)
async def test_what_cannot_work_is_refused_with_the_reason(office, postgres, mode, options, advice):
    async with PgBouncer(postgres, mode) as pooler:
        office.variables["SAYSO_DATABASE_URL"] = pooler.url_for(office.database_url) + options
        code, output = await office.command("run", "--port", "0")
    assert code == 1 and advice in output, output
    assert not any(word in output for word in ("Traceback", "not-the-password", "p%40ss", "p@ss"))
