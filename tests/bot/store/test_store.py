import asyncio
import threading
import time
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlmodel import SQLModel

from sayso.domain.inputs import Message
from sayso.domain.transitions import UNSETTLED
from sayso.store import queries
from sayso.store.engine.database import Database
from sayso.store.engine.query import Query
from sayso.store.lanes.capacity import Capacity
from sayso.store.lanes.claims import Leases
from sayso.store.lanes.leases import LeaseLost, StepReport
from sayso.store.maintenance.migrate import migrate
from sayso.store.routing import file_message
from sayso.store.tables import InboxState, LaneKind, Root, Thread

pytestmark = pytest.mark.databases


def room():
    return Capacity({LaneKind.INTAKE: 10})


@pytest.fixture
async def database(database_url):
    database = Database(database_url, lease=15)
    await migrate(database)
    yield database
    database.close()


async def dm(database):
    message = Message(channel="D1", ts=f"{time.time():.6f}", user="U1", text="hi")
    await database.transact(file_message, message)
    return await database.transact(lambda tx: tx.get_one(Root, ("D1", message.ts)).thread_id)


async def test_migrations_make_the_declared_tables(database):
    def differences(tx):
        return compare_metadata(MigrationContext.configure(tx.connection()), SQLModel.metadata)

    assert await database.transact(differences) == []


async def test_a_lease_keeps_others_out(database):
    await dm(database)
    first, second = (Leases(database, name, timedelta(hours=1)) for name in "ab")
    [lease], _ = await database.transact(first.claim, room())
    await dm(database)
    assert (await database.transact(second.claim, room()))[0] == []
    assert await database.transact(first.renew, {lease}) == set()


async def test_a_process_that_stalled_does_not_take_over_from_itself(database):
    await dm(database)
    stalled = Leases(database, "a", timedelta(0))
    [lease], _ = await database.transact(stalled.claim, room())
    assert (await database.transact(stalled.claim, room(), {lease}))[0] == []


async def test_the_holder_of_a_lapsed_lease_is_fenced_off(database):
    thread_id = await dm(database)
    frozen, successor = Leases(database, "a", timedelta(0)), Leases(database, "b", timedelta(1))
    [old], _ = await database.transact(frozen.claim, room())
    [new], _ = await database.transact(successor.claim, room())

    def bump(thread):
        thread.row.epoch += 1

    with pytest.raises(LeaseLost):
        await old.transact(bump)
    await new.transact(bump)
    assert await database.transact(lambda tx: tx.get_one(Thread, thread_id).epoch) == 1
    assert await database.transact(frozen.renew, {old}) == set()  # It may report what it did.
    await new.transact(lambda thread: thread.revoke(LaneKind.INTAKE))
    assert await database.transact(frozen.renew, {old}) == {old}


@pytest.mark.parametrize(("minutes", "continues"), [(59, True), (61, False)])
async def test_a_dm_conversation_stays_open_for_an_hour(database, minutes, continues):
    thread_id = await dm(database)

    def age(tx):
        tx.get_one(Thread, thread_id).active_at -= timedelta(minutes=minutes)

    await database.transact(age)
    assert (await dm(database) == thread_id) is continues


async def test_a_result_is_kept_even_if_the_next_pass_fails(database):
    thread_id = await dm(database)
    [lease], _ = await database.transact(Leases(database, "a", timedelta(1)).claim, room())

    def bump(thread):
        thread.row.epoch += 1

    def fail(thread):
        thread.row.epoch += 10
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await lease.commit_once(StepReport(bump), then=fail)
    assert await database.transact(lambda tx: tx.get_one(Thread, thread_id).epoch) == 1


async def test_a_claim_that_is_undone_gives_its_place_back(database):
    await dm(database)
    leases, places = Leases(database, "a", timedelta(1)), Capacity({LaneKind.INTAKE: 1})

    def claim_and_fail(tx):
        assert leases.claim(tx, places)[0]
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await database.transact(claim_and_fail)
    assert (await database.transact(leases.claim, places))[0]


@pytest.mark.databases("sqlite")
async def test_what_slack_waits_for_goes_past_the_queue(database):
    order, gate = [], threading.Event()
    queued = [database.transact(lambda _: gate.wait())]
    queued += [database.transact(lambda _: order.append("work")) for _ in range(3)]
    queued += [database.transact_ahead(lambda _: order.append("input"))]
    everything = asyncio.gather(*queued)
    asyncio.get_running_loop().call_soon(gate.set)
    await everything
    assert order == ["input", "work", "work", "work"]


@pytest.mark.databases("sqlite")
async def test_no_query_of_a_pass_reads_a_whole_table(database):
    prebuilt = [each for each in vars(queries).values() if isinstance(each, Query)]
    prebuilt += [queries.inbox((InboxState.UNREAD,), 1), queries.calls(frozenset(UNSETTLED))]

    def first_steps(tx):
        for query in prebuilt:
            sql = query.compiled(database.engine.dialect).sql
            explain = f"EXPLAIN QUERY PLAN {sql}"
            plan = tx.connection().exec_driver_sql(explain, (None,) * sql.count("?"))
            yield query, " ".join(step.detail for step in plan)

    for query, plan in await database.transact(lambda tx: [*first_steps(tx)]):
        by = "run_id" if query is queries.PAST_EVENTS else query.by[0]  # That is in a subquery.
        assert f"({by}=?" in plan and "SCAN" not in plan, plan
