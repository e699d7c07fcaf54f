"""The CEL conditions of rules."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

_VARIABLES = {"args", "user", "channel"}
_TYPE_NAMES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint"}
_BOUND_BY_A_MACRO = re.compile(r"\.(?:all|exists|exists_one|filter|map)\(\s*(\w+)")


class BrokenCondition(Exception):
    pass


@cache
def _compile(source: str) -> Any:
    import cel  # Only configs with rules pay for it.

    return cel.compile(source)


def check_condition(source: str) -> str:
    try:
        used = set(_compile(source).variables())
    except ValueError as error:
        detail = str(error).partition("ERROR: ")[2].partition("\n")[0]
        raise ValueError(f"this is not valid CEL. {detail[:120]}") from None
    if unknown := used - _VARIABLES - _TYPE_NAMES - set(_BOUND_BY_A_MACRO.findall(source)):
        raise ValueError(f"there is no variable {min(unknown)}. Use args, user or channel")
    return source


def holds(source: str, variables: Mapping[str, Any]) -> bool:
    try:
        result = _compile(source).execute(dict(variables))
    except KeyError as error:
        raise BrokenCondition(f"it reads {error}, which is not there") from None
    except Exception as error:
        raise BrokenCondition(str(error).partition(". ")[0][:200]) from None
    if not isinstance(result, bool):
        raise BrokenCondition("it is neither true nor false")
    return result
