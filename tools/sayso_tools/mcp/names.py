"""Names that the model API accepts."""

import re

from sayso_tools.support.fingerprints import digest

_LONGEST = 64


def tool_name(server: str, name: str) -> str:
    return _fitted(f"{server}__", name, "A-Za-z0-9_-")


def property_name(name: str) -> str:
    return _fitted("", name, "A-Za-z0-9_.-")


def _fitted(prefix: str, name: str, alphabet: str) -> str:
    """A name that must change gets a digest of itself, so it depends on no other name."""
    room = _LONGEST - len(prefix)
    plain = re.sub(f"[^{alphabet}]", "_", name)
    if plain == name and 0 < len(name) <= room:
        return prefix + name
    return f"{prefix}{plain[: room - 9]}_{digest(name)[:8]}"
