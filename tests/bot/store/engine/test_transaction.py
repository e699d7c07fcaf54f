"""Whatever is done to the record, a transaction shows what the database holds."""

import asyncio
import copy
import operator
import random
from contextlib import suppress
from datetime import UTC, datetime

import psycopg
import pytest
from sqlalchemy import NullPool, create_engine, delete, text, update
from sqlalchemy.exc import DBAPIError
from sqlmodel import col, select

from sayso.store import queries
from sayso.store.engine.database import Database, StoreError
from sayso.store.maintenance.migrate import migrate
from sayso.store.tables import LaneKind, OutboxItem, Thread
from sayso.store.tables.rows import assign, values_of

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


async def test_rows_and_answers_are_never_stale(database_url):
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


@pytest.fixture
async def database(database_url):
    database = Database(database_url, lease=15)
    await migrate(database)
    summary = {"notes": [{"by": ["U1"]}]}
    await database.transact(
        lambda tx: tx.add(
            Thread(id="t1", channel="C1", active_at=tx.now, people=["U1"], summary=summary)
        )
    )
    yield database
    database.close()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda row: row.people.append("U2"),
        lambda row: row.people.sort(),
        lambda row: operator.iadd(row.people, ["U2"]),
        lambda row: operator.setitem(row.summary, "until", 1),
        lambda row: row.summary["notes"][0]["by"].clear(),
        lambda row: row.dropped_media.append("blob"),
    ],
)
async def test_a_change_inside_a_json_value_fails_at_once(database, mistake):
    def attempt(tx):
        loaded = tx.get_one(Thread, "t1")
        values = copy.deepcopy(values_of(loaded, "people", "summary"))
        new = Thread(channel="C1", active_at=tx.now, **values)
        assigned = Thread(channel="C1", active_at=tx.now)
        assign(assigned, **values)
        for row in (loaded, new, assigned):
            with pytest.raises(TypeError, match="Assign a new one"):
                mistake(row)

    await database.transact(attempt)


async def test_a_copy_of_a_json_value_is_its_owners_to_change(database):
    def change_a_copy(tx):
        row = tx.get_one(Thread, "t1")
        mine = copy.deepcopy(row.summary)
        mine["notes"][0]["by"].append("U2")
        row.summary = mine
        mine["notes"].clear()

    await database.transact(change_a_copy)
    stored = await database.transact(lambda tx: tx.get_one(Thread, "t1").summary)
    assert stored == {"notes": [{"by": ["U1", "U2"]}]}


def test_a_row_is_made_of_its_columns_and_no_others():
    now = datetime.now(UTC)
    with pytest.raises(TypeError, match="Thread has no column 'chanel'"):
        Thread(chanel="C1", active_at=now)
    with pytest.raises(TypeError, match="Thread needs a value for 'channel'"):
        Thread(active_at=now)


async def test_a_misspelt_attribute_is_no_outage(database):
    def misspell(tx):
        tx.get_one(Thread, "t1").chanel = "C2"

    with pytest.raises(AttributeError, match="Thread has no column 'chanel'"):
        async with asyncio.timeout(20):
            await database.transact_until_up(misspell)
    assert database.is_up


async def test_bad_sql_is_no_outage(database):
    def misspell(tx):
        tx.connection().execute(text("SELECT chanel FROM threads"))

    with pytest.raises(DBAPIError, match="chanel"):
        async with asyncio.timeout(20):
            await database.transact_until_up(misspell)
    assert database.is_up


@pytest.mark.databases("postgres")
async def test_an_answer_that_the_driver_cannot_place_is_an_outage(database):
    def garbled(_):  # As psycopg raised it when PostgreSQL crashed behind PgBouncer.
        raise psycopg.InternalError("received 2 results from command 'COMMIT'")

    with pytest.raises(StoreError):
        await database.transact(garbled)
