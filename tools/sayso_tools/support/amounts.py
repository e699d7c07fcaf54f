"""A number as a person types it into a form."""

import re

_TYPED = re.compile(
    r"(?P<sign>[-+]?)\s*[$€£¥]?\s*"
    r"(?P<whole>[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]*)(?P<fraction>\.[0-9]+)?\s*[$€£¥]?"
)
_LONGEST = 100


def plain_number(typed: str) -> str | None:
    """As JSON would have it: "$1,200.50" is "1200.50". None for "12,5", which may be a list."""
    text = typed.strip().replace("\N{MINUS SIGN}", "-")
    found = _TYPED.fullmatch(text) if len(text) <= _LONGEST else None
    if found is None or not (found["whole"] or found["fraction"]):
        return None
    whole = int(found["whole"].replace(",", "") or 0)
    return f"{found['sign'].strip('+')}{whole}{found['fraction'] or ''}"
