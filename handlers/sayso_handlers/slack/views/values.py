"""A call's arguments under their labels, each in full and exact."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from sayso.domain.notices import ApprovalRequest
from sayso_handlers.slack.text.escaping import reveal, shorten, width
from sayso_handlers.slack.views.blocks import Block, bullets, literal, paragraph, rich
from sayso_tools.support.words import in_words

LongText = Callable[..., Iterator[Block]]
"""Draws a text that does not fit on a line, under a label."""

_INLINE = 80
_MOST_ITEMS = 25
_MOST_COLUMNS = 3
_ROWS_IN_A_BLOCK = 10
_UNSEEN_EDGES = re.compile(r'|\s+|[ \t].*|.*[ \t]|".*"')
_ANOTHER_TYPE = re.compile(r"null|true|false|yes|no|-?\d+(\.\d+)?")
_WORDS = {"true": "yes", "false": "no", "null": "no value", "[]": "an empty list", "{}": "nothing"}


def labelled(
    card: ApprovalRequest, names: Iterable[str], long_text: LongText, *, may_have_table: bool
) -> Iterator[Block]:
    """Short values share a block, so that they stand close together. Slack allows one table."""
    rows = ((name, _row(card, name)) for name in names)
    for is_short, group in groupby(rows, key=lambda row: bool(row[1])):
        if is_short:
            short = [row for _, row in group]
            for start in range(0, len(short), _ROWS_IN_A_BLOCK):
                yield rich(*(part for row in short[start:][:_ROWS_IN_A_BLOCK] for part in row))
            continue
        for name, _ in group:
            if may_have_table and (table := _table(card, name)):
                may_have_table = False
                yield from (rich(paragraph(literal(f"{label(card, name)}:", bold=True))), table)
            else:
                yield from long_text(label(card, name), as_text(card.arguments.get(name)))
            if name in card.before_edit:
                old = shorten(reveal(as_text(card.before_edit[name])[:1_000]), 300)
                yield rich(paragraph(literal("It was: ", italic=True), literal(old, strike=True)))


def label(card: ApprovalRequest, name: str) -> str:
    return shorten(reveal(card.labels.get(name, name)), 100) or "(no name)"


def as_text(value: object, *, is_always_text: bool = False) -> str:
    """Text is quoted only if its edges could not be seen, or it would pass for another type."""
    if (
        isinstance(value, str)
        and not _UNSEEN_EDGES.fullmatch(value)
        and (is_always_text or not _ANOTHER_TYPE.fullmatch(value))
    ):
        return value
    compact = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return compact.removesuffix(".0")
    return compact if len(compact) <= _INLINE else json.dumps(value, ensure_ascii=False, indent=2)


def _row(card: ApprovalRequest, name: str) -> list[Block]:
    """Empty if the value is too long or too deep for lines of its own."""
    value, lead = card.arguments.get(name), literal(f"{label(card, name)}: ", bold=True)
    was = []
    if name in card.before_edit:
        old = card.before_edit[name]
        text = shorten(reveal(as_text(old, is_always_text=name in card.always_text)[:500]), _INLINE)
        was = [literal(" (was "), literal(_WORDS.get(text, text), strike=True), literal(")")]
    if own := _inline(card, name, value):
        return [paragraph(lead, own, *was)]
    if not isinstance(value, list | dict) or len(value) > _MOST_ITEMS:
        return []
    items = []
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        runs = [_inline(card, name, item)]
        if isinstance(key, str):
            runs = [_inline(card, name, key), literal(": ", bold=True), *runs]
        if not all(runs):
            return []
        items.append(paragraph(*filter(None, runs)))
    return [paragraph(lead, *was), bullets(items)]


def _table(card: ApprovalRequest, name: str) -> Block | None:
    """For a short list of records with the same few fields, which a phone has room for."""
    records = card.arguments.get(name)
    if not isinstance(records, list) or not 0 < len(records) <= _MOST_ITEMS:
        return None
    fields = [*records[0]] if isinstance(records[0], dict) else []
    are_alike = all(isinstance(each, dict) and each.keys() == {*fields} for each in records)
    if not (are_alike and 0 < len(fields) <= _MOST_COLUMNS):
        return None
    headings = [in_words(field) for field in fields]
    rows = [
        headings if len({*headings}) == len(fields) else fields,
        *([each[field] for field in fields] for each in records),
    ]
    cells = [[_inline(card, name, value) for value in row] for row in rows]
    if not all(map(all, cells)):
        return None
    return {
        "type": "table",
        "column_settings": [{"is_wrapped": True} for _ in fields],
        "rows": [[rich(paragraph(cell)) for cell in row if cell] for row in cells],
    }


def _inline(card: ApprovalRequest, name: str, value: object) -> Block | None:
    if value and isinstance(value, list | dict):
        return None
    is_always_text = name in card.always_text and value is card.arguments.get(name)
    text = as_text(value, is_always_text=is_always_text)
    if not isinstance(value, str) and text in _WORDS:
        return literal(_WORDS[text], italic=True)  # Never a text's style, so none can pass for it.
    shown = reveal(text[: _INLINE + 1])
    if width(shown) > _INLINE or "\n" in shown:
        return None
    if person := card.names.get(text):  # A mention would let the model ping anyone.
        return literal(f"{shorten(reveal(person), _INLINE)} ({shown})")
    return literal(shown)
