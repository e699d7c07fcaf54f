"""People and the model wrote some of what is printed. It may steer no terminal or spreadsheet."""

import json
import re

# A formula, or an id that would be rounded as a number.
_NOT_READ_AS_TEXT = re.compile(r"\s*[-=+@\uff0b\uff0d\uff1d\uff20]|\d+(e\d+)?$")


def words(value: object) -> str:
    """On one line, for reading."""
    if isinstance(value, dict):
        shown = {name: item for name, item in value.items() if item not in (None, "", [], {})}
        return " ".join(f"{words(name)}={words(item)}" for name, item in shown.items())
    if isinstance(value, list):
        return ", ".join(map(words, value))
    return printable("-" if value is None else " ".join(str(value).split()))


def printable(text: str) -> str:
    """With JSON's escapes, so that JSON keeps its meaning."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def cell(value: object) -> str:
    """For CSV."""
    if value is None or isinstance(value, int):
        return "" if value is None else str(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # In many countries a spreadsheet starts a new cell at a semicolon, quoted or not.
    text = re.sub(r';(?=[\s"\\]*[-=+@])', r"\\u003b", printable(text))
    return f"'{text}" if _NOT_READ_AS_TEXT.match(text) else text
