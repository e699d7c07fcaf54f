"""People and the model wrote some of what is printed. It may steer no terminal."""

import json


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
