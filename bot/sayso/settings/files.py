"""Read sayso.toml and .env as people's editors save them."""

import io
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from sayso.settings.errors import ConfigError
from sayso.settings.variables import expand
from sayso_tools.contract import LEGACY_ENCODING
from sayso_tools.support.encodings import decode_text, mark_damage

_CURLY_QUOTE = "[\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb]"
_CURLY_ADVICE = "This line has curly (smart) quotes. Retype them as straight ones."
_ADVICE_FOR_LINES_WITH = {
    _CURLY_QUOTE: _CURLY_ADVICE,
    "[\u00a0\u2000-\u200f\u202f\u3000\ufeff]": (
        "This line has a non-breaking or invisible space. Retype it with plain spaces."
    ),
    "^```": "Remove the Markdown code fence.",
    r"^\s*\[channels\.#": 'Put the name in quotes, as in [channels."#ops"].',
    r'"[^"]*\\': "For a path with backslashes, use single quotes or forward slashes.",
    r"^[^=\"']*\*": 'Put a pattern in quotes, as in "read_*" = "auto".',
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\[?\s*(?!true\b|false\b)(\d+[A-Za-z]|[A-Za-z$])": "Put text values in quotes.",
    r"^\s*[\w-]+\s*:": "Write key = value, with an equals sign.",
}


def read_toml(path: Path) -> dict[str, Any]:
    text = _read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        lines = text.rstrip("\n").split("\n")
        position = re.search(r"\(at line (\d+)", str(error))
        number = min(int(position[1]), len(lines)) if position else len(lines)
        reason = str(error).rpartition(" (at ")[0]
        advice = _advice_on(lines[number - 1])
        raise ConfigError(f"{path}, line {number}: not valid TOML: {reason}.{advice}") from None


def read_dotenv(path: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables in a .env file, which need not exist. Its lines are never quoted back."""
    if not path.exists() or path.is_dir():  # Some people call their virtualenv .env.
        return {}
    values: dict[str, str] = {}
    for name, value, (source, first_line), failed in parse_stream(io.StringIO(_read_text(path))):
        line = first_line + source.removesuffix(source.lstrip()).count("\n")
        where = f"{path}, line {line}"
        if failed or "\0" in source:
            raise ConfigError(f"{where}: expected NAME=value, with any quotes closed.")
        if name is None or value is None:
            continue
        written = source.partition("=")[2].lstrip()
        if re.match(_CURLY_QUOTE, written):
            raise ConfigError(f"{where}: {name}: {_CURLY_ADVICE}")
        try:
            literal = written.startswith("'")
            values[name] = value if literal else expand(value, {**values, **environ})
        except ValueError as error:
            raise ConfigError(f"{where}: {name}: {error}") from None
    return values


def _advice_on(line: str) -> str:
    for pattern, advice in _ADVICE_FOR_LINES_WITH.items():
        if re.search(pattern, line):
            return f" {advice}"
    return ""


def _read_text(path: Path) -> str:
    try:
        text = _decode(path.read_bytes())
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file. Create it, or pass --config.") from None
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}.") from None
    if text is None:
        raise ConfigError(f"{path}: not a text file. Save it as plain text, in UTF-8.")
    return io.StringIO(text, newline=None).read()


def _decode(data: bytes) -> str | None:
    """UTF-8 needs no detector, whose models would take 25 MB for as long as the process runs."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    decoded = decode_text(data, LEGACY_ENCODING)
    return mark_damage(decoded[0]) if decoded else None
