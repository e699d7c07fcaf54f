"""A large database, made of copies of the threads that a real run has left in it."""

from sqlalchemy import (
    JSON,
    NullPool,
    String,
    Text,
    cast,
    column,
    create_engine,
    func,
    select,
    table,
)
from sqlmodel import SQLModel

import sayso.store.tables  # noqa: F401 - fills the metadata

_COPIES = table("copies", column("id"), column("channel"), column("person"), column("ts"))
_KEPT = 4  # A copy's ids are its own twelve random digits, and the end of the original's.
_SHARED = ("prefixes", "rate_limits", "replicas", "seals")  # These belong to no thread.


def multiply(url, copies):
    """Across 1,000 channels and 50,000 people. Returns the number of rows."""
    engine = create_engine(url, poolclass=NullPool)
    is_postgres = engine.dialect.name == "postgresql"
    digits = "substr(md5(n::text), 1, 12)" if is_postgres else "lower(hex(randomblob(6)))"
    with engine.begin() as database:
        run = database.exec_driver_sql
        run(
            "CREATE TEMPORARY TABLE copies AS WITH RECURSIVE numbers (n) AS"
            f" (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies})"
            f" SELECT {digits} AS id, 'C1R' || (n - n / 1000 * 1000) AS channel,"
            " 'U1P' || (n - n / 50000 * 50000) AS person, (1700000000 + n) || '.' AS ts"
            " FROM numbers ORDER BY 1"
        )
        ((channel, ts),) = run("SELECT channel, ts FROM roots")
        ((person,),) = run("SELECT starter FROM runs")
        swaps = {channel: _COPIES.c.channel, person: _COPIES.c.person, ts[:-6]: _COPIES.c.ts}
        for name in ("threads", "runs", "calls", "waits"):
            for (id,) in run(f"SELECT id FROM {name}"):
                swaps[id] = _COPIES.c.id.concat(id[-_KEPT:])
        for rows in SQLModel.metadata.sorted_tables:
            if rows.name not in _SHARED:
                copied = [each for each in rows.c if each is not rows.autoincrement_column]
                values = [_swapped(each, swaps, is_postgres) for each in copied]
                source = select(*values).select_from(rows.join(_COPIES, _COPIES.c.id.is_not(None)))
                database.execute(rows.insert().from_select(copied, source))
        run("UPDATE events SET sealed = true")
        run("DELETE FROM seals")  # These only have to be as many and as large as real ones.
        run(
            f"INSERT INTO seals SELECT id, id, '{'0' * 32}', '{'0' * 64}', '{'0' * 64}' FROM events"
        )
        if is_postgres:
            run("ANALYZE")
        return sum(
            run(f"SELECT count(*) FROM {name}").scalar() for name in SQLModel.metadata.tables
        )


def _swapped(source, swaps, is_postgres):
    if not isinstance(getattr(source.type, "impl", source.type), String | JSON):
        return source
    value = cast(source, Text)
    for old, new in swaps.items():
        value = func.replace(value, old, new)
    return cast(value, JSON) if is_postgres and isinstance(source.type, JSON) else value
