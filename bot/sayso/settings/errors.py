"""How a mistake in the config is reported."""

import json
import re
from collections.abc import Iterable
from difflib import get_close_matches


class ConfigError(Exception):
    """Start-up cannot go on. The message names the file, the key and what to do."""


def key_path(*parts: str | int) -> str:
    """A key as it is written in TOML, such as `channels."#ops".tools`."""
    written = ""
    for part in parts:
        if isinstance(part, int):
            written += f" (item {part + 1})"
        elif re.fullmatch(r"[A-Za-z0-9_-]+", part):
            written += f".{part}"
        else:
            written += f".{json.dumps(part, ensure_ascii=False)}"
    return written.removeprefix(".")


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    return f'Did you mean "{by_lower_case[nearest[0]]}"?' if nearest else otherwise
