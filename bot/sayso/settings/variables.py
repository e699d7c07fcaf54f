"""${NAME} in a value reads a variable, and $${NAME} stays as the text ${NAME}."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from sayso.settings.errors import did_you_mean, key_path
from sayso_tools.declared.templates import Expanded

_REFERENCE = re.compile(r"\$(?P<escaped>\$)?\{(?P<name>[A-Za-z_][A-Za-z0-9_]*)\}")


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Raises ValueError if a variable is not set."""

    def substitute(reference: re.Match[str]) -> str:
        name = reference["name"]
        if reference["escaped"]:
            return reference[0][1:]
        if name not in variables:
            advice = (
                f"Set it in the environment or .env, or write $${{{name}}} for the text itself."
            )
            raise ValueError(f"{name} is not set. {did_you_mean(name, variables, advice)}")
        return variables[name]

    return _REFERENCE.sub(substitute, text)


def expand_all(value: Any, variables: Mapping[str, str], *location: str | int) -> Any:
    """Expand every text in a TOML value. The ValueError names the key."""
    if isinstance(value, dict):
        return {key: expand_all(item, variables, *location, key) for key, item in value.items()}
    if isinstance(value, list):
        return [expand_all(item, variables, *location, index) for index, item in enumerate(value)]
    try:
        return _traced(value, variables) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"{key_path(*location)}: {error}") from None


def _traced(text: str, variables: Mapping[str, str]) -> str:
    """A declared tool must tell an admin's braces from those in a secret."""
    cuts = [0, *(cut for match in _REFERENCE.finditer(text) for cut in match.span()), len(text)]
    pieces = [text[start:end] for start, end in pairwise(cuts)]
    if len(pieces) == 1:
        return text
    return Expanded.of([(piece, expand(piece, variables)) for piece in pieces])


def names_read_by(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from (match["name"] for match in _REFERENCE.finditer(value) if not match["escaped"])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from names_read_by(item)
