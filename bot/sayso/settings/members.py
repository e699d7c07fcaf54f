"""Finding the people and groups in the config, wherever they are named."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from sayso.settings.errors import key_path
from sayso_tools.support.config import Table

T = TypeVar("T", bound=Table)

_MEMBER_KEYS = ("admins", "approvers", "require", "users", "escalate_to", "on_behalf_of")


def map_members(config: T, change: Callable[[str, str], str]) -> T:
    """A copy with `change(member, key)` in place of each member."""

    def visit(value: Any, path: tuple[str, ...], holds_members: bool) -> Any:
        if isinstance(value, Table):
            written = [(key, item) for key, item in value if key in value.model_fields_set]
            fields = {key: visit(item, (*path, key), key in _MEMBER_KEYS) for key, item in written}
            return value.model_copy(update=fields)
        if isinstance(value, Mapping):
            return {key: visit(item, (*path, key), False) for key, item in value.items()}
        if isinstance(value, tuple):
            return tuple(visit(item, path, holds_members) for item in value)
        return change(value, key_path(*path)) if holds_members and value else value

    changed: T = visit(config, (), False)
    return changed
