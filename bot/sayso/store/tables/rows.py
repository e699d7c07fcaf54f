"""The base of every table's class."""

from collections.abc import Callable
from functools import cache
from typing import Any, Self

from sqlmodel import SQLModel


class Row(SQLModel):
    """Plain values. `Transaction` loads and saves them, at a tenth of what an ORM session costs."""

    def __new__(cls, **_: Any) -> Self:
        return object.__new__(cls)

    def __init__(self, **values: Any) -> None:
        constants, factories = _defaults(type(self))
        vars(self).update(constants, **values)
        for name in factories.keys() - values.keys():
            setattr(self, name, factories[name]())


def make_plain(table: type[Row]) -> None:
    """Take the ORM's bookkeeping off a table's rows. On the class, a name is still its column."""
    type.__setattr__(table, "__init__", Row.__init__)
    for name in ("__setattr__", "__eq__", "__hash__"):
        type.__setattr__(table, name, getattr(object, name))
    for name in table.model_fields:
        type.__setattr__(table, name, staticmethod(getattr(table, name)))


def values_of(row: Row, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


@cache
def _defaults(table: type[Row]) -> tuple[dict[str, Any], dict[str, Callable[..., Any]]]:
    optional = {
        name: field for name, field in table.model_fields.items() if not field.is_required()
    }
    factories = {name: f.default_factory for name, f in optional.items() if f.default_factory}
    return {name: f.default for name, f in optional.items() if name not in factories}, factories
