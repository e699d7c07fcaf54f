"""What a CEL expression can come to, whichever way each of its comparisons goes.

One evaluation proves little, since `a && b` hides a fault in either when the other is false. So
each operand goes to the real evaluator alone, and the results are joined as CEL joins them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sayso.settings.conditions import BrokenCondition, evaluate
from sayso.settings.errors import did_you_mean
from sayso_handlers.doctor.samples import ANYTHING, Keys

_TEXT = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_STEP = re.compile(r"""\.\s*(\w+)\b(?!\s*\()|\[\s*["']([\w.-]+)["']\s*\]|\[(\d+)\]""")
_PATH = re.compile(rf"{_TEXT}|(?<![\w.])([A-Za-z_]\w*)((?:\s*(?:{_STEP.pattern}))*)")
_MACRO = re.compile(r"([\w.]+)\.(?:all|exists|exists_one)\((\s*)\)")
_TESTS_PRESENCE = re.compile(r"\b(?:has\s*\(|type\s*\(|null\b|in\s+args\b)")
_COMPARISON = (
    rf"([A-Za-z_][\w.]*)\s*(?:==|!=|\bin\s*\[)\s*({_TEXT}|-?\d+(?:\.\d+)?|true|false)(?![\w.])"
)
# Any other error, such as a date that does not parse, may be the sample's fault.
_WRONG_TYPES = ("No such overload", "Unsupported operation", "Undefined variable or function")
_EITHER: frozenset[object] = frozenset({True, False})
_ORIGINS = ("person", "result", "model")


@dataclass(frozen=True)
class Flaw:
    message: str


def paths_in(source: str) -> Iterator[Keys]:
    """Such as ("args", "lines", 0, "price")."""
    for found in _PATH.finditer(_without_comments(source)):
        if found[1]:
            steps = _STEP.findall(found[2])
            yield found[1], *(name or key or int(index) for name, key, index in steps)


def written(path: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)[1:]


def follow(path: Keys, variables: Mapping[str, Any]) -> tuple[Any, Keys]:
    """The last value on the way that is there, and the rest of the way."""
    value: Any = variables
    for number, key in enumerate(path):
        if isinstance(value, list) and value and isinstance(key, int):
            value = value[0]
        elif isinstance(value, Mapping) and key in value:
            value = value[key]
        else:
            return value, path[number:]
    return value, ()


def missing(path: Keys, variables: Mapping[str, Any]) -> str | None:
    """That it names something which is not there, with the likely name."""
    holder, rest = follow(path, variables)
    if not rest or rest == path or not isinstance(holder, Mapping) or ANYTHING in holder:
        return None
    advice = did_you_mean(str(rest[0]), holder, f"There is only {', '.join(holder) or 'nothing'}.")
    return f"there is no {written(path[: len(path) - len(rest) + 1])}. {advice}"


def is_open(source: str, variables: Mapping[str, Any]) -> bool:
    """Whether it reads a value whose type the schema does not give."""

    def holds_anything(value: object) -> bool:
        if isinstance(value, Mapping):
            return ANYTHING in value or any(map(holds_anything, value.values()))
        return isinstance(value, list) and any(map(holds_anything, value))

    ends = (
        follow(path, variables)
        for path in paths_in(source)
        if path[0] in variables and path != ("args",)
    )
    return any(
        isinstance(value, Mapping) and ANYTHING in value if rest else holds_anything(value)
        for value, rest in ends
    )


def branches_of(source: str, variables: Mapping[str, Any], gap: Keys) -> list[str | Flaw]:
    """The sides of `test ? a : b` that can be taken, and the test's flaws. Or else all of it."""
    source = _without_comments(source).strip()
    if not (choice := re.fullmatch(r"([^?]*)\?([^:]*):(.*)", _top_level(source))):
        return [source]
    test, then, otherwise = (source[slice(*choice.span(n))] for n in (1, 2, 3))
    found: list[str | Flaw] = []
    for way in results_of(test, variables, gap):
        if isinstance(way, Flaw):
            found.append(way)
        else:
            found += branches_of(then if way else otherwise, variables, gap)
    return found


def results_of(source: str, variables: Mapping[str, Any], gap: Keys = ()) -> frozenset[object]:
    """True, False and each Flaw that can surface. `gap` is a value that is null or left out."""

    def of(part: str) -> frozenset[object]:
        return results_of(part, variables, gap)

    branches = branches_of(source, variables, gap)
    if len(branches) > 1 or isinstance(branches[0], Flaw):
        return frozenset(
            r for each in branches for r in (of(each) if isinstance(each, str) else [each])
        )
    source = branches[0]
    top = _top_level(source)
    for operator, decisive in [("||", True), ("&&", False)]:
        if (at := top.find(operator)) >= 0:
            left, right = of(source[:at]), of(source[at + 2 :])
            return frozenset(_joined(a, b, decisive) for a in left for b in right)
    if re.fullmatch(r"\(\s*\)", top):
        return of(source[1:-1])
    if re.fullmatch(r"![\w.\s]*\(\s*\)", top):
        return frozenset(not each if each in _EITHER else each for each in of(source[1:]))
    if macro := _MACRO.fullmatch(top):
        items, rest = follow(next(paths_in(macro[1])), variables)
        if isinstance(items, list) and not rest:
            name, _, body = source[slice(*macro.span(2))].partition(",")
            return _EITHER | results_of(body, {**variables, name.strip(): items[0]}, gap)
    return _results_of_operand(source, variables, gap)


def _joined(left: object, right: object, decisive: bool) -> object:
    if left is decisive or right is decisive:
        return decisive
    return left if isinstance(left, Flaw) else right


def _results_of_operand(source: str, variables: Mapping[str, Any], gap: Keys) -> frozenset[object]:
    if is_open(source, variables):
        return _EITHER
    paths = [path for path in paths_in(source) if path[0] in variables]
    try:
        result = evaluate(source, variables)
    except BrokenCondition as error:
        flaw = flaw_in(source, variables, error)
        return frozenset([flaw]) if flaw else _EITHER
    if not isinstance(result, bool):
        return frozenset([Flaw(f"`{source}` is neither true nor false.")])
    is_certain = _TESTS_PRESENCE.search(source) or all(path == gap for path in paths)
    return frozenset([result]) if is_certain else _EITHER


def flaw_in(source: str, variables: Mapping[str, Any], error: BrokenCondition) -> Flaw | None:
    """None if other values of the same types might do."""
    paths = [path for path in paths_in(source) if path[0] in variables]
    if absent := next(filter(None, (missing(path, variables) for path in paths)), None):
        return Flaw(absent)
    if str(error).startswith(_WRONG_TYPES):
        kinds = {_what_is(path, variables): None for path in paths if path[1:]}
        detail = ", and ".join(kinds)
        if unknown := re.search(r"function: '(\w+)'", str(error)):
            detail = f"{unknown[1]}() is unknown for these types. {detail}"
        return Flaw(f"`{source}` has a type error: {detail or error}.")
    if "not a valid regex" in str(error):
        return Flaw(f"`{source}` has a pattern that is not a regular expression.")
    return None


def idle_comparisons(source: str, variables: Mapping[str, Any]) -> Iterator[str]:
    """Values of different types are unequal, which is no error, and so goes unnoticed."""
    for found in re.finditer(rf"{_TEXT}|(?<![\w.]){_COMPARISON}", _without_comments(source)):
        if not found[1] or is_open(found[1], variables):
            continue
        path = next(paths_in(found[1]))
        value, rest = follow(path, variables)
        literal = evaluate(found[2], {})
        if rest or value is None:
            continue
        if kind_of(value) != kind_of(literal):
            yield f"{_what_is(path, variables)}, so it never equals {found[2]}."
        elif path[0] == "origin" and literal not in _ORIGINS:
            yield f'an origin is "person", "result" or "model", and never {found[2]}.'


def kind_of(value: object) -> str:
    kinds = {str: "text", bool: "true or false", list: "a list", dict: "an object"}
    return "null" if value is None else kinds.get(type(value), "a number")


def _what_is(path: Keys, variables: Mapping[str, Any]) -> str:
    value, rest = follow(path, variables)
    return f"{written(path[: len(path) - len(rest)])} is {kind_of(value)}"


def _without_comments(source: str) -> str:
    return re.sub(rf"({_TEXT})|//.*", r"\1", source)


def _top_level(source: str) -> str:
    """The same length, with whatever is in quotes or between brackets blanked out."""
    depth, kept = 0, []
    for character in re.sub(_TEXT, lambda found: "'" * len(found[0]), source):
        depth -= character in ")]}"
        kept.append(" " if depth or character == "\n" else character)
        depth += character in "([{"
    return "".join(kept)
