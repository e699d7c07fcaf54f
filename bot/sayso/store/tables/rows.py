"""The base of every table's class."""

from functools import cache
from typing import Any, Self

from pydantic.fields import FieldInfo
from sqlmodel import SQLModel

from sayso.store.tables.frozen import frozen


class Row(SQLModel):
    """Plain values, which `Transaction` loads and saves without an ORM session.

    Whatever could not be saved is refused at once: a name that is no column, a missing value, or
    a change inside a JSON value.
    """

    def __new__(cls, **_: Any) -> Self:
        return object.__new__(cls)

    def __init__(self, **values: Any) -> None:
        table = type(self)
        if unknown := values.keys() - _columns(table):
            raise TypeError(f"{table.__name__} has no column {min(unknown)!r}.")
        for name, column in _columns(table).items():
            if name in values:
                vars(self)[name] = frozen(values[name])
            elif column.is_required():
                raise TypeError(f"{table.__name__} needs a value for {name!r}.")
            else:
                make: Any = column.default_factory
                vars(self)[name] = frozen(make() if make else column.default)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no column {name!r}.")
        vars(self)[name] = frozen(value)


def make_plain(table: type[Row]) -> None:
    """Take the ORM's bookkeeping off a table's rows. On the class, a name is still its column."""
    type.__setattr__(table, "__init__", Row.__init__)
    for name in ("__eq__", "__hash__"):
        type.__setattr__(table, name, getattr(object, name))
    for name in _columns(table):
        type.__setattr__(table, name, staticmethod(getattr(table, name)))


def values_of(row: Row, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def assign(row: Row, **values: Any) -> None:
    for name, value in values.items():
        setattr(row, name, value)


@cache
def _columns(table: type[Row]) -> dict[str, FieldInfo]:
    return table.model_fields
