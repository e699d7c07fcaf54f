"""The base of every table's class."""

from collections.abc import Callable
from functools import cache
from typing import Any

from sqlmodel import SQLModel


class Row(SQLModel):
    """Plain values. `Transaction` loads and saves them, at a tenth of what an ORM session costs."""

    def __init__(self, **values: Any) -> None:
        constants, factories = _defaults(type(self))
        made = {name: make() for name, make in factories.items() if name not in values}
        self.__dict__.update(constants, **made, **values)

    def __setattr__(self, name: str, value: Any) -> None:
        self.__dict__[name] = value


@cache
def _defaults(table: type[Row]) -> tuple[dict[str, Any], dict[str, Callable[..., Any]]]:
    optional = {
        name: field for name, field in table.model_fields.items() if not field.is_required()
    }
    factories = {name: f.default_factory for name, f in optional.items() if f.default_factory}
    return {name: f.default for name, f in optional.items() if name not in factories}, factories
