"""A database behaves alike whether or not a pooler stands in front of it."""

import asyncio
import time
from contextlib import ExitStack, closing

import pytest

from sayso.store.engine.database import Database, Signal
from tests.support.pgbouncer import MODES, PgBouncer
from tests.support.process import eventually

pytestmark = pytest.mark.usefixtures("pgbouncer_installed")

SESSIONS = 4


@pytest.fixture(params=["direct", *MODES])
async def connect(request, postgres):
    """Gives a new replica's `Database`. The pooler has fewer sessions than one replica can use."""
    url, mode = postgres.new_database(), request.param.replace("direct", "session")
    async with PgBouncer(postgres, mode, default_pool_size=SESSIONS) as pooler:
        url = url if request.param == "direct" else pooler.url_for(url)
        with ExitStack() as stack:
            yield lambda lease=60: stack.enter_context(closing(Database(url, lease)))


def sql(tx, statement):
    result = tx.connection().exec_driver_sql(statement)
    return result.scalar() if result.returns_rows else None


async def test_busy_replicas_all_get_through(connect):
    def count(tx):
        tx.lock("count")
        sql(tx, f"UPDATE counter SET n = {sql(tx, 'SELECT n FROM counter') + 1}")

    replicas = [connect() for _ in range(3)]
    await replicas[0].transact(sql, "CREATE TABLE counter AS SELECT 0 AS n")
    async with asyncio.timeout(60):
        await asyncio.gather(*(each.transact(count) for _ in range(100) for each in replicas))
    assert await replicas[0].transact(sql, "SELECT n FROM counter") == 300


@pytest.mark.parametrize("signal", Signal)
async def test_a_signal_reaches_another_replica(connect, signal):
    speaker, listener, heard = connect(), connect(), set()
    listener.on_signal = heard.add
    await listener.transact(sql, "SELECT 1")
    listening = asyncio.create_task(listener.listen())
    await eventually(lambda: heard)
    heard.clear()
    await speaker.transact(lambda tx: tx.signals.add(signal))
    await eventually(lambda: signal in heard)
    listening.cancel()
    await asyncio.wait([listening])


async def test_a_transaction_that_stalls_loses_its_locks_and_its_changes(connect):
    stalled, other = connect(lease=1), connect()
    await other.transact(sql, "CREATE TABLE counter AS SELECT 0 AS n")
    with pytest.raises(stalled.errors), stalled.transaction() as tx:
        sql(tx, "UPDATE counter SET n = n + 10")
        async with asyncio.timeout(30):
            await other.transact(sql, "UPDATE counter SET n = n + 1")
    assert await stalled.transact(sql, "SELECT n FROM counter") == 1


async def test_nothing_is_left_on_a_session_that_others_borrow(postgres):
    async with PgBouncer(postgres, "transaction", default_pool_size=1) as pooler:
        url = pooler.url_for(postgres.new_database())
        with closing(Database(url, 60)) as database:
            for _ in range(20):  # The driver would prepare a statement at its fifth use.
                await database.transact(lambda tx: tx.lock("any"))
            with database.engine.connect() as borrower:
                ask = borrower.exec_driver_sql
                assert ask("SHOW idle_in_transaction_session_timeout").scalar() == "0"
                assert ask("SELECT count(*) FROM pg_prepared_statements").scalar() == 0


async def test_a_pooler_that_stalls_counts_as_an_outage(postgres):
    """Nobody could renew a lease meanwhile, so nobody may take one over straight afterwards."""
    async with PgBouncer(postgres, "transaction") as pooler:
        with closing(Database(pooler.url_for(postgres.new_database()), lease=1)) as database:
            await pooler.command("PAUSE")
            waiting = asyncio.create_task(database.transact(lambda _: database.failed_at))
            await eventually(lambda: not database.is_up)
            resumed_at = time.monotonic()
            await pooler.command("RESUME")
            assert await waiting >= resumed_at
