"""The rows and answers that one connection has had from the database.

On PostgreSQL a cache lasts for one transaction. SQLite can tell whether anyone else has written
since, so there it lasts until then, or until a rollback, or until it is full.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from operator import length_hint
from typing import Any, NamedTuple

from sayso.store.engine.statements import Query, Values
from sayso.store.tables.rows import Row

_CAPACITY = 2_000_000  # Roughly, in bytes.
_OVERHEAD = 1_000  # For each statement.


class Loaded(NamedTuple):
    row: Any
    saved: dict[str, Any]
    """Its values as the database has them."""


class CachedAnswer(NamedTuple):
    results: list[Any]
    known: dict[Any, Loaded]
    """The rows among them, by key."""


class Shelf:
    """One table's part of a cache."""

    def __init__(self) -> None:
        self.rows: dict[Any, Loaded | None] = {}
        """By key. None if there is no such row."""
        self.answers: dict[Query[Any], dict[Any, dict[Any, CachedAnswer]]] = defaultdict(dict)
        """By query, by its subject, and by all its parameters."""

    def outdate(self, row: Values, changed: Collection[str] | None = None) -> None:
        """Drop the answers that this row's arrival, or a change to these columns, could alter."""
        for query, answers in self.answers.items():
            if changed is None or not query.columns.isdisjoint(changed):
                answers.pop(query.subject(row), None)


class Cache:
    def __init__(self) -> None:
        self.shelves: dict[type[Row], Shelf] = defaultdict(Shelf)
        self._size = 0
        self._version: int | None = None

    def weigh(self, values: Iterable[object]) -> None:
        self._size += sum(map(length_hint, values), _OVERHEAD)

    def check(self, version: int) -> None:
        """At the start of a transaction. The version counts other connections' commits."""
        if version != self._version or self._size > _CAPACITY:
            self.clear()
        self._version = version

    def clear(self) -> None:
        self.shelves.clear()
        self._size = 0
