"""Text with {name} placeholders, which only an admin's own words can hold."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic_core import core_schema

from sayso_tools.contract import Arguments

_PLACEHOLDER = re.compile(r"(\{\{[A-Za-z_]\w*\}\}|\{[A-Za-z_]\w*\})", re.ASCII)


class Expanded(str):
    """Text from the config that remembers which of its pieces came from variables."""

    pieces: Sequence[tuple[str, str]]
    """Each as it was written, and as it is."""

    @classmethod
    def of(cls, pieces: Sequence[tuple[str, str]]) -> Self:
        whole = cls("".join(text for _, text in pieces))
        whole.pieces = pieces
        return whole


@dataclass(frozen=True, repr=False)
class _Fixed:
    text: str
    shown: str
    """With a variable's name in place of its value."""


@dataclass(frozen=True, repr=False)
class Template:
    parts: tuple[_Fixed | str, ...]
    """A plain string is the name of a parameter."""

    @classmethod
    def parse(cls, text: object) -> Self:
        if isinstance(text, bool | int | float):
            text = as_word(text)
        if not isinstance(text, str):
            raise ValueError("expected some text, in quotes")
        pieces = text.pieces if isinstance(text, Expanded) else [(text, text)]
        return cls(tuple(part for piece in pieces for part in _parts_of(*piece)))

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(cls.parse)

    @property
    def names(self) -> list[str]:
        return [part for part in self.parts if isinstance(part, str)]

    @property
    def is_placeholder(self) -> bool:
        return len(self.parts) == len(self.names) == 1

    @property
    def opening(self) -> str:
        """The text before the first placeholder."""
        end = self.parts.index(self.names[0]) if self.names else None
        return Template(self.parts[:end]).fill({})

    def fill(self, values: Arguments, encode: Callable[[str], str] = str) -> str:
        return "".join(
            encode(as_word(values[part])) if isinstance(part, str) else part.text
            for part in self.parts
        )

    def masked(self) -> "Template":
        """With ${NAME} for each variable."""
        return Template(
            tuple(p if isinstance(p, str) else _Fixed(p.shown, p.shown) for p in self.parts)
        )

    def outline(self) -> list[object]:
        """As JSON, for a fingerprint."""
        return [[part] if isinstance(part, str) else part.text for part in self.parts]


def _parts_of(written: str, text: str) -> Iterator[_Fixed | str]:
    if written != text:
        yield _Fixed(text, written)
        return
    for index, piece in enumerate(_PLACEHOLDER.split(text)):
        if index % 2 == 0:
            yield from [_Fixed(piece, piece)] if piece else []
        else:
            inner = piece[1:-1]
            yield _Fixed(inner, inner) if inner.startswith("{") else inner


def as_word(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value)


def fillings(templates: Iterable[Template], arguments: Arguments) -> list[Arguments]:
    """The values for each use of these: none if one was left out, and one per item of an array."""
    values = {name: arguments[name] for template in templates for name in template.names}
    if None in values.values():
        return []
    for name, value in values.items():
        if isinstance(value, list):
            return [values | {name: item} for item in value]
    return [values]


def fill_table(table: Iterable[tuple[str, Template]], values: Arguments) -> list[tuple[str, str]]:
    return [(key, text.fill(each)) for key, text in table for each in fillings([text], values)]


def map_templates(value: Any, change: Callable[[Template], Any]) -> Any:
    """A copy of nested tables and lists, with each template changed."""
    if isinstance(value, dict):
        return {key: map_templates(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_templates(item, change) for item in value]
    return change(value) if isinstance(value, Template) else value
