"""Keeping text from becoming a formula when a spreadsheet opens it."""

import re

# A formula, or an id that would be rounded or lose its leading zeros as a number.
_NOT_READ_AS_TEXT = re.compile(r"\s*[-=+@\uff0b\uff0d\uff1d\uff20]|(0\d+|\d{16,}|\d+e\d+)$")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?([eE][-+]?\d+)?")
# In many countries a spreadsheet starts a new cell at a semicolon, quoted or not.
_SPLIT_BEFORE_FORMULA = re.compile(r';(?=[\s"\\]*[-=+@])')


def as_cell(text: str) -> str:
    """For a CSV or TSV cell. Plain numbers stay numbers, and a second pass changes nothing."""
    if _NEGATIVE_NUMBER.fullmatch(text):
        return text
    text = _SPLIT_BEFORE_FORMULA.sub(r"\\u003b", text)
    return f"'{text}" if _NOT_READ_AS_TEXT.match(text) else text
