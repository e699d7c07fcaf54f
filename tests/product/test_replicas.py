"""Several processes on one PostgreSQL."""

import asyncio
import signal

import pytest
from sqlalchemy import NullPool, create_engine, make_url, text

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import Hang
from tests.support.postgres import Postgres
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, DEV, OPS, Team, data_in, done

pytestmark = pytest.mark.databases("postgres")

SHORT_LEASE = '[limits]\nlease = "2s"\n'


@pytest.fixture
async def pair(office):
    """Two replicas behind signed HTTP. A write is running on the first, and is held there."""
    office.transport = "http"
    office.configure(SHORT_LEASE)
    first = await office.add_replica()
    release = office.hold("note")
    office.model.script(call("note", text="x"))
    thread = await office.ask()
    await office.started("note")
    return first, await office.add_replica(), thread, release


async def test_a_card_is_raised_approved_and_finished_by_three_replicas(office):
    office.transport = "http"
    office.configure(SHORT_LEASE)
    office.model.script(call("deploy", service="api"), done())
    first = await office.add_replica()
    thread = await office.ask()
    card = await thread.card()
    await office.idle()
    await first.kill()

    second = await office.add_replica()
    await office.slack.command(ADMIN, OPS, "/sayso pause")
    await thread.click(card, "Approve")
    assert "Approved" in await thread.settled(card)
    await second.kill()
    assert office.effects() == []

    await office.add_replica()
    await office.slack.command(ADMIN, OPS, "/sayso resume")
    await thread.says("All done.")
    assert len(office.effects()) == 1


async def test_replicas_may_race_to_migrate(office):
    racers = [office.spawn("migrate") for _ in range(3)]
    assert [await racer.ended() for racer in racers] == [0, 0, 0]


async def test_a_long_tool_keeps_its_lease_and_a_stop_reaches_it(office, pair):
    _, _, thread, _ = pair
    lease = "SELECT due_at, fence FROM lanes WHERE kind = 'loop'"
    ((first_end, fence),) = office.query(lease)
    await eventually(lambda: (office.query(lease)[0][0] - first_end).total_seconds() > 2.5)
    assert office.query(lease)[0][1] == fence
    await thread.reply("!stop")
    await thread.says("Stopped")
    await office.idle()
    assert len(office.effects()) == 1


async def test_a_frozen_replica_is_fenced_off_and_reports_what_it_did(office, pair):
    first, _, thread, release = pair
    office.model.script(done("Checked."), done("Noted."))
    first.signal(signal.SIGSTOP)
    await thread.says("Checked.")
    assert "Outcome unknown" in office.model.requests[1].results[0].text

    release()
    first.signal(signal.SIGCONT)
    await thread.says("it did take effect")
    await thread.mention("so?")
    await thread.says("Noted.")
    assert "late report" in office.model.requests[2].new_text
    assert office.query("SELECT state FROM calls WHERE tool = 'note'") == [("unknown",)]
    assert len(office.effects()) == 1 and len(office.model.requests) == 3


async def test_a_twin_that_a_frozen_replica_leaves_is_deleted(office):
    office.configure(SHORT_LEASE)
    office.transport = "http"
    first = await office.add_replica()
    office.slack.fail("chat.postMessage", hang := Hang(until=asyncio.Event()))
    office.model.script(done())
    thread = await office.ask()
    await hang.reached.wait()
    first.signal(signal.SIGSTOP)
    await office.add_replica()
    await thread.says("All done.")
    hang.until.set()
    await office.slack.until(lambda: len(thread.posts) == 2)
    first.signal(signal.SIGCONT)
    await office.slack.until(lambda: len(thread.posts) == 1)


async def test_a_rolling_restart_causes_no_unknown_outcome(office, pair):
    first, _, thread, release = pair
    office.model.script(done())
    first.signal(signal.SIGTERM)
    await eventually(lambda: "shutting down" in first.output)
    release()
    assert await first.ended() == 0
    await thread.says("All done.")
    assert data_in(office.model.requests[1].results[0]) == "noted x"


async def test_a_result_in_hand_is_saved_when_the_database_returns(tmp_path, postgres_installed):
    with Postgres() as server:
        async with Team(tmp_path, server.new_database()) as team:
            team.configure(SHORT_LEASE)
            await team.add_replica()
            await team.add_replica()
            release = team.hold("note")
            team.model.script(call("note", text="x"))
            team.model.respond = lambda _: done()
            thread = await team.ask()
            await team.started("note")

            await asyncio.to_thread(server.stop)
            await eventually(team.is_unready)
            release()
            later = await team.ask(channel=DEV)
            with pytest.raises(TimeoutError):  # Longer than the lease, too.
                await team.slack.acked(timeout=2.5)

            await asyncio.to_thread(server.start)
            await thread.says("All done.")
            await later.says("All done.")
            await eventually(team.is_ready)
            assert team.query("SELECT state FROM calls WHERE tool = 'note'") == [("succeeded",)]
            team.assert_well_behaved()


@pytest.mark.databases
@pytest.mark.quick
async def test_a_busy_channel_does_not_starve_another(office):
    office.configure("[limits]\nconcurrent_runs = 2\nmessages_per_minute = 200\n")
    await office.start()
    gate = asyncio.Semaphore(0)

    async def respond(request):
        await gate.acquire()
        return done()

    office.model.respond = respond
    for number in range(70):
        await office.ask("busy")
        await office.asked_model(min(number + 1, 2))
    await office.ask("quiet", channel=DEV)
    await eventually(lambda: office.query("SELECT count(*) FROM runs") == [(71,)])
    await eventually(
        lambda: not office.query("SELECT 1 FROM lanes WHERE kind = 'intake' AND due_at IS NOT NULL")
    )
    gate.release()
    assert "quiet" in (await office.asked_model(3)).text


async def test_a_run_that_starts_during_a_resume_is_not_left_behind(team):
    await team.slack.command(ADMIN, OPS, "/sayso pause")
    team.model.script(done())
    with create_engine(team.database_url, poolclass=NullPool).begin() as resume:
        # As a resume does it, once it has listed the runs that it will wake.
        resume.execute(text("SELECT pg_advisory_xact_lock(hashtext('changes:*'))"))
        resume.execute(text("UPDATE channel_changes SET paused = false"))
        thread = await team.ask()
        await eventually(
            lambda: team.query("SELECT 1 FROM lanes WHERE kind = 'loop' AND fence > 1")
        )
    await thread.says("All done.")


async def test_a_database_that_turns_read_only_is_waited_for(team):
    release = team.hold("note")
    team.model.script(call("note", text="x"), done())
    thread = await team.ask()
    await team.started("note")
    name = make_url(team.database_url).database
    admin = create_engine(team.database_url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
    with admin.connect() as server:
        server.execute(text(f"ALTER DATABASE {name} SET default_transaction_read_only = on"))
        others = f"datname = '{name}' AND pid != pg_backend_pid()"
        server.execute(
            text(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        )
        release()
        await eventually(team.is_unready)
        server.execute(text(f"ALTER DATABASE {name} RESET default_transaction_read_only"))
    await thread.says("All done.")
    assert data_in(team.model.requests[1].results[0]) == "noted x"


async def test_a_database_that_answers_nothing_is_not_ready(office):
    office.configure(SHORT_LEASE)
    await office.start()
    with create_engine(office.database_url, poolclass=NullPool).begin() as blocker:
        blocker.execute(text("LOCK TABLE lanes, events"))
        await eventually(office.is_unready)
    await eventually(office.is_ready)


async def test_the_urls_own_options_hold(office):
    office.execute("CREATE SCHEMA ours")
    office.variables["SAYSO_DATABASE_URL"] = f"{office.database_url}?options=-csearch_path%3Dours"
    assert (await office.command("migrate"))[0] == 0
    assert office.query("SELECT count(*) FROM ours.runs") == [(0,)]


async def blocked_sessions(team, number):
    here = "datname = current_database() AND wait_event_type = 'Lock'"
    await eventually(
        lambda: len(team.query(f"SELECT 1 FROM pg_stat_activity WHERE {here}")) >= number
    )


@pytest.mark.parametrize("first", ["Approve", "Deny"])
async def test_an_approval_that_waited_for_the_lock_finds_the_card_as_it_is_by_then(team, first):
    team.slack.ack_timeout = 20
    team.model.script(call("deploy", service="api"), done())
    thread = await team.ask()
    card = await thread.card()
    await team.idle()

    with create_engine(team.database_url, poolclass=NullPool).begin() as blocker:
        blocker.execute(text("SELECT 1 FROM threads FOR UPDATE"))
        clicks = [asyncio.create_task(thread.click(card, first))]
        await blocked_sessions(team, 1)
        clicks += [asyncio.create_task(thread.click(card, "Approve"))]
        await blocked_sessions(team, 2)
    await asyncio.gather(*clicks)

    await thread.says("All done.")
    outcome = {"Approve": "approved", "Deny": "denied"}[first]
    await team.hint(ANA, f"You have already {outcome}")
    assert team.query("SELECT state FROM waits") == [(outcome,)]
    assert len(team.effects()) == (first == "Approve")


async def test_a_call_that_is_being_marked_as_started_at_shutdown_runs(team):
    team.slack.ack_timeout = 20
    team.model.script(call("deploy", service="api"))
    thread = await team.ask()
    card = await thread.card()
    await team.idle()

    with create_engine(team.database_url, poolclass=NullPool).begin() as blocker:
        blocker.execute(text("LOCK TABLE attempts"))
        click = asyncio.create_task(team.slack.click(ANA, card, "Approve"))
        await blocked_sessions(team, 1)
        team.bot.signal(signal.SIGTERM)
        await eventually(lambda: "shutting down" in team.log)
    assert await team.bot.ended() == 0
    click.cancel()
    assert team.query("SELECT state FROM calls") == [("succeeded",)]
