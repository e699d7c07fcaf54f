"""The CEL expressions of rules and totals."""

import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

_OF_A_CALL = ("args", "user", "channel")
_OF_A_RULE = (*_OF_A_CALL, "totals", "thread", "origin")
_TYPE_NAMES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint"}
_BOUND_BY_A_MACRO = re.compile(r"\.(?:all|exists|exists_one|filter|map)\(\s*(\w+)")
_TEXT = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_TOTAL = re.compile(rf"{_TEXT}|(?<![\w.])(totals)\b(?:\s*\.\s*(\w+))?")
# A text, a list's index and a number that has a point or an exponent are passed over.
_WHOLE_NUMBER = re.compile(
    rf"{_TEXT}|(?<=[\w\])])\[\d+\]|[eE][-+]\d+|(?<![\w.])(\d+)(?![\w.])|\b(size|int)(?=\()"
)
_AS_DOUBLES = {"size_": lambda of: float(len(of)), "int_": lambda of: float(int(of))}


class BrokenCondition(Exception):
    pass


@cache
def _compile(source: str) -> Any:
    import cel  # Only configs with rules pay for it.

    return cel.compile(source)


@cache
def variables_of(source: str) -> frozenset[str]:
    used = frozenset(_compile(source).variables())
    return used - _TYPE_NAMES - (set(_BOUND_BY_A_MACRO.findall(source)) - set(_OF_A_RULE))


@cache
def totals_in(source: str) -> tuple[str, ...]:
    """The names that it reads, with an empty one wherever `totals` stands without a name."""
    return tuple(dict.fromkeys(name for found, name in _TOTAL.findall(source) if found))


def check_condition(source: str) -> str:
    if "" in totals_in(_checked(source, _OF_A_RULE)):
        raise ValueError("name the total, as in totals.refunded")
    return source


def check_expression(source: str) -> str:
    return _checked(source, _OF_A_CALL)


def _checked(source: str, known: Collection[str]) -> str:
    try:
        used = variables_of(source)
    except ValueError as error:
        detail = str(error).partition("ERROR: ")[2].partition("\n")[0]
        raise ValueError(f"this is not valid CEL. {detail[:120]}") from None
    if unknown := used.difference(known):
        *most, last = known
        raise ValueError(f"there is no variable {min(unknown)}. Use {', '.join(most)} or {last}")
    return source


def holds(source: str, variables: Mapping[str, Any]) -> bool:
    if not isinstance(result := evaluate(source, variables), bool):
        raise BrokenCondition("it is neither true nor false")
    return result


def evaluate(source: str, variables: Mapping[str, Any]) -> object:
    try:
        try:
            return _compile(source).execute(dict(variables))
        except TypeError:  # CEL has no arithmetic between whole numbers and fractions.
            return _in_doubles(source, variables)
    except KeyError as error:
        raise BrokenCondition(f"it reads {error}, which is not there") from None
    except Exception as error:
        raise BrokenCondition(str(error).partition(". ")[0][:200]) from None


def _in_doubles(source: str, variables: Mapping[str, Any]) -> object:
    def widen(found: re.Match[str]) -> str:
        return found[0] + (".0" if found[1] else "_" if found[2] else "")

    return _compile(_WHOLE_NUMBER.sub(widen, source)).execute(_widened(variables) | _AS_DOUBLES)


def _widened(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _widened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_widened, value)]
    return float(value) if type(value) is int else value
