"""Whatever is done to the record, a kept answer is the one that the database would give."""

import random
from contextlib import suppress

import pytest
from sqlalchemy import NullPool, create_engine, delete, text, update
from sqlmodel import col, select

from sayso.store import queries
from sayso.store.engine.database import Database
from sayso.store.maintenance.migrate import migrate
from sayso.store.tables import LaneKind, OutboxItem, Thread

pytestmark = pytest.mark.databases

THREADS, KEYS, LANES = ["t1", "t2"], ["a", "b", "c"], [LaneKind.POSTS, LaneKind.EXTRAS]


class Undone(Exception):
    pass


def add(tx, pick):
    where = {"thread_id": pick(THREADS), "key": pick(KEYS), "lane": pick(LANES)}
    tx.add(OutboxItem(**where, channel="C1", thread_ts=None, notice={}, not_before=tx.now))


def change(tx, pick):
    for item in tx.fetch(queries.UNSENT, thread_id=pick(THREADS), lane=pick(LANES))[:1]:
        options = {"lane": [*LANES, None], "key": KEYS, "thread_id": THREADS, "version": range(9)}
        name = pick([*options])
        setattr(item, name, pick(options[name]))


def bypass(pick):
    some = col(OutboxItem.key) == pick(KEYS)
    values = {"lane": pick(LANES), "version": pick(range(9))}
    return pick([delete(OutboxItem).where(some), update(OutboxItem).where(some).values(values)])


def compare(tx, pick):
    thread, key, lane = pick(THREADS), pick(KEYS), pick(LANES)
    unsent = tx.fetch(queries.UNSENT, thread_id=thread, lane=lane)
    copies = tx.fetch(queries.COPIES, thread_id=thread, key=key)
    keys = tx.fetch(queries.KEYS, thread_id=thread, pattern="a%")
    first = tx.get(OutboxItem, number := pick(range(1, 12)))
    columns = (OutboxItem.id, OutboxItem.key, OutboxItem.lane, OutboxItem.version)
    rows = tx.exec(select(*columns, OutboxItem.thread_id).order_by(OutboxItem.id))
    mine = [tuple(row[:4]) for row in rows if row.thread_id == thread]

    def seen(items):
        return sorted((item.id, item.key, item.lane, item.version) for item in items if item)

    assert seen(unsent) == [row for row in mine if row[2] is lane]
    assert seen(copies) == [row for row in mine if row[1] == key]
    assert keys == [row[1] for row in mine if row[1] == "a"]
    assert seen([first]) == [tuple(row[:4]) for row in rows if row.id == number]


async def test_kept_answers_are_never_stale(database_url):
    database, pick = Database(database_url, lease=15), random.Random(1).choice
    elsewhere = create_engine(database_url, poolclass=NullPool)
    await migrate(database)

    def open_threads(tx):
        for name in THREADS:
            tx.add(Thread(id=name, channel="C1", active_at=tx.now))

    def work(tx):
        for _ in range(4):
            pick([add, change, change, compare, compare])(tx, pick)
        if (ending := pick(range(12))) == 0:
            raise Undone
        if ending == 1:
            tx.exec(bypass(pick))
        if ending == 2:
            tx.connection().execute(text("UPDATE outbox SET version = version + 1"))

    await database.transact(open_threads)
    for _ in range(400):
        with suppress(Undone):
            await database.transact(work)
        if pick(range(15)) == 0:
            with elsewhere.begin() as connection:
                connection.execute(bypass(pick))
    database.close()
