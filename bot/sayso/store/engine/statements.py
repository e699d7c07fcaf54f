"""Statements that are compiled once, and then go straight to the driver.

Building and running each through SQLAlchemy would add two thirds to the CPU of a round trip. The
price is that this file uses its compiler's internals, so pyproject.toml caps its version.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ClauseElement, Dialect
from sqlalchemy.sql.compiler import SQLCompiler

Values = Mapping[str, Any]

KEY_PREFIX = "of_"
"""In an UPDATE, a parameter that is named as a column would be taken as its new value."""


class Statement:
    def __init__(self, clause: ClauseElement) -> None:
        self._clause: Any = clause
        self._compiled: dict[str, Compiled] = {}

    def compiled(self, dialect: Dialect) -> "Compiled":
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = Compiled(self._clause, dialect)
        return self._compiled[dialect.name]


class Compiled:
    """A statement's SQL, and the conversion of its values to and from what the driver takes."""

    def __init__(self, clause: Any, dialect: Dialect) -> None:
        compiled: SQLCompiler = clause.compile(dialect=dialect)
        self.sql = str(compiled)
        self.gives_values = bool(len(clause.exported_columns))
        self._is_positional = compiled.positional
        self._places = [*(compiled.positiontup or compiled.bind_names.values())]
        self._names = [name.removeprefix(KEY_PREFIX) for name in self._places]
        binds = [compiled.binds[name] for name in self._places]
        self._constants = {
            name: bind.value
            for name, bind in zip(self._names, binds, strict=True)
            if not bind.required
        }
        writers = (bind.type.dialect_impl(dialect).bind_processor(dialect) for bind in binds)
        self._writers = [(place, write) for place, write in enumerate(writers) if write]
        readers = (
            column.type.dialect_impl(dialect).result_processor(dialect, None)
            for column in getattr(clause, "selected_columns", ())
        )
        self._readers = [(place, read) for place, read in enumerate(readers) if read]

    def parameters(self, given: Values) -> list[Any] | dict[str, Any]:
        given = {**given, **self._constants} if self._constants else given
        values = [given[name] for name in self._names]
        for place, write in self._writers:
            values[place] = write(values[place])
        return values if self._is_positional else dict(zip(self._places, values, strict=True))

    def read(self, raw: Sequence[Any]) -> list[Any]:
        values = list(raw)
        for place, read in self._readers:
            values[place] = read(values[place])
        return values
