import asyncio
import time
from datetime import timedelta

from sayso.runtime.worker import LaneHandler, Worker
from sayso.store.engine.database import Database
from sayso.store.maintenance.migrate import migrate
from sayso.store.tables import LaneKind
from sayso.store.thread import ThreadState, open_thread
from tests.support.process import eventually


async def test_a_timer_that_has_fallen_due_is_not_put_off_by_a_later_one(database_url):
    database, worked = Database(database_url, lease=15), asyncio.Event()
    await migrate(database)

    async def work(lease, _):
        await lease.transact(ThreadState.release)
        worked.set()

    def wake_in(tx, seconds):
        open_thread(tx, "C1").wake(LaneKind.INTAKE, tx.now + timedelta(seconds=seconds))

    worker = Worker(database, 3_600, {LaneKind.INTAKE: LaneHandler(lambda _: True, work, 5)})
    running = asyncio.create_task(worker.run())
    await eventually(lambda: worker.has_started)
    await database.transact(wake_in, 0.1)
    later = asyncio.create_task(database.transact(wake_in, 600))
    await asyncio.sleep(0)
    time.sleep(0.2)  # A busy event loop, which then finds both the commit and the timer.
    await later
    async with asyncio.timeout(20):
        await worked.wait()
    running.cancel()
    await asyncio.wait([running])
    database.close()
