"""Measuring and comparing a call's arguments, whether the model or a person wrote them."""

import json
from collections.abc import Iterator

from pydantic_core import PydanticSerializationError, to_json

from sayso_tools.contract import Arguments


class OverLimit(ValueError):
    """The message follows "The arguments are"."""


class TooLarge(OverLimit):
    pass


def check_limits(arguments: Arguments, most_levels: int, most_bytes: int) -> None:
    """The depth comes first, since measuring the size recurses."""
    if depth(arguments) > most_levels:
        raise OverLimit(f"nested more than {most_levels} levels deep")
    if len(canonical(arguments).encode(errors="replace")) > most_bytes:
        raise TooLarge(f"over the limit of {most_bytes:,} bytes")


def canonical(arguments: Arguments) -> str:
    """For comparing as text, since in Python 1 == 1.0 == True."""
    return json.dumps(arguments, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def depth(arguments: Arguments) -> int:
    levels, level = 0, list[object]([arguments])
    while nests := [item for item in level if isinstance(item, dict | list)]:
        level = [v for nest in nests for v in (nest.values() if isinstance(nest, dict) else nest)]
        levels += 1
    return levels


def texts_in(value: object) -> Iterator[str]:
    """Every text in a JSON value. A list of words also counts as the line that they make."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        if isinstance(value, list):
            yield " ".join(map(str, items))
        for item in items:
            yield from texts_in(item)


def as_json(value: object) -> str:
    try:
        return to_json(value).decode()
    except PydanticSerializationError:  # Slower, but it takes any depth and a lone surrogate.
        return json.dumps(value)
