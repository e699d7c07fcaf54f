"""People and the model wrote some of what is printed. It may steer no terminal or spreadsheet."""

import json

from sayso_tools.support.spreadsheets import as_cell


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
    # What came as text is an id, however much it looks like a number.
    return f"'{text}" if text.removeprefix("-").isdecimal() else as_cell(printable(text))
