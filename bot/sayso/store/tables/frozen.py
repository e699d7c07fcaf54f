"""The lists and dicts of JSON columns. A change inside one would not be saved, so it is refused."""

from typing import Any, NoReturn


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("A row's JSON value cannot be changed in place. Assign a new one to the row.")


class FrozenList(list[Any]):
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain list, for its owner to change."""
        return list, ([*self],)


class FrozenDict(dict[str, Any]):
    update = setdefault = pop = popitem = clear = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ({**self},)


def frozen(value: Any) -> Any:
    if not isinstance(value, (dict, list, tuple)) or isinstance(value, (FrozenDict, FrozenList)):
        return value
    if isinstance(value, dict):
        return FrozenDict(zip(value, map(frozen, value.values()), strict=True))
    return FrozenList(map(frozen, value))
