"""The text of Word documents and PowerPoint decks."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sayso_tools.builtin.data.stored import Clean
from sayso_tools.builtin.data.texts import as_lines
from sayso_tools.contract import MAX_RESULT_BYTES, ToolError
from sayso_tools.host import Dataset

# What changes the sense of a text, and does not show in its characters.
_UNSEEN = {
    rb"<w:(ins|del|moveTo) ": "Its tracked changes are shown as if accepted.",
    rb'<w:d?strike(?! w:val="(0|false|off)")': "Some text is struck through, which does not show.",
    rb'w:val="superscript"': "Raised text is run in, so 10² reads as 102.",
}


def read_word(data: bytes, clean: Clean) -> Dataset:
    return _as_text(_word_lines(data), "Word document", clean)


def read_deck(data: bytes, clean: Clean) -> Dataset:
    return _as_text(_deck_lines(data), "PowerPoint deck", clean)


def _as_text(lines: Iterator[str], what: str, clean: Clean) -> Dataset:
    try:
        text = "\n".join(filter(str.strip, lines))
    except MemoryError:
        raise
    except Exception:  # Damage shows as almost any exception.
        raise ToolError(f"The {what} is damaged. Save it again, or as a PDF.") from None
    if not text:
        raise ToolError(f"The {what} has no text. Send it as a PDF to show its pictures.")
    if len(text) > MAX_RESULT_BYTES:
        raise ToolError(f"Its text is over the limit of {MAX_RESULT_BYTES // 10**6} MB.")
    return as_lines(clean(text), f"It is the text of a {what}, without pictures or layout.")


def _row(cells: Iterable[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells)


def _word_lines(data: bytes) -> Iterator[str]:
    from docx2python import docx2python

    # Repeating a merged cell would repeat its amount.
    with docx2python(io.BytesIO(data), duplicate_merged_cells=False) as document:
        reader = document.docx_reader
        body = reader.zipf.read(reader.file_of_type("officeDocument").path)
        yield from (f"[{note}]" for mark, note in _UNSEEN.items() if re.search(mark, body))
        for table in document.document:
            for row in table:
                yield from row[0] if len(row) == 1 else [_row(map(" ".join, row))]
        for passage, author, _, words in document.comments:
            yield f"[Comment by {author} on “{passage}”] {words}"


def _deck_lines(data: bytes) -> Iterator[str]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(io.BytesIO(data)).slides, start=1):
        lines = [*filter(str.strip, _shape_lines(slide.shapes))]
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text:
            lines.append(f"[Speaker's notes] {notes.text}")
        if lines:
            yield f"[Slide {number}{', hidden' if slide.element.get('show') == '0' else ''}]"
            yield from lines


def _shape_lines(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_lines(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text.replace("\v", "\n")
        elif getattr(shape, "has_table", False):
            yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield "[A chart, which is not shown.]"
