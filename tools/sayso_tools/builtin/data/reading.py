"""Tell what a file or a result really is, and hand it to its reader."""

import re
from pathlib import PurePath

from sayso_tools.builtin.data.archives import GZIP, ZIP, gunzip, kind_of_zip
from sayso_tools.builtin.data.canvases import is_canvas, read_canvas
from sayso_tools.builtin.data.delimited import read_delimited
from sayso_tools.builtin.data.documents import read_json
from sayso_tools.builtin.data.stored import Clean
from sayso_tools.builtin.data.texts import as_lines
from sayso_tools.contract import LEGACY_ENCODING, ToolError
from sayso_tools.host import Dataset, Media
from sayso_tools.support.encodings import decode_text, mark_damage

_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|BM.{4}\0{4}|II\*\0|MM\0\*|.{4}ftypavif", re.S
)
_PDF = re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_HTML = re.compile(
    r"\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(!doctype html|html|head|body)\b", re.I | re.S
)
_FENCED = re.compile(r"\s*```\w*\r?\n(.*\n)```\s*", re.S)
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
_TABLES = {".csv", ".tsv", ".tab", ".xlsx", ".xls"}
_MEDIA = {
    ".docx",
    ".pptx",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".webp",
    ".heic",
    ".bmp",
    ".tif",
    ".tiff",
    ".pdf",
}
_NEVER_HTML = _TABLES | _MEDIA | {".json", ".jsonl", ".ndjson", ".log"}


def read_file(
    name: str, data: bytes, legacy: str = LEGACY_ENCODING, *, clean: Clean
) -> tuple[list[Dataset | Media], str]:
    """What it holds, and what was assumed of its encoding."""
    if data.startswith(GZIP):
        name, data = name.lower().removesuffix(".gz"), gunzip(data)
    if parts := _read_format(data, clean):
        return parts, ""
    extension = PurePath(name).suffix.lower()
    text, assumption = _decode(data, extension, legacy)
    return [read_text(clean(text), extension, clean=clean)], assumption


def _read_format(data: bytes, clean: Clean) -> list[Dataset | Media]:
    """Nothing, unless its first bytes name a format."""
    # Each library is imported only for its kind of file, since every job starts afresh.
    if _IMAGE.match(data):
        from sayso_tools.builtin.data.images import read_image

        return [read_image(data)]
    if _PDF.match(data):
        from sayso_tools.builtin.data.pdfs import read_pdf

        return [read_pdf(data, clean)]
    kind = kind_of_zip(data) if data.startswith(ZIP) else None
    if kind in ("word", "ppt"):
        from sayso_tools.builtin.data.office import read_deck, read_word

        return [(read_word if kind == "word" else read_deck)(data, clean)]
    if kind or data.startswith(_OLD_OFFICE):
        from sayso_tools.builtin.data.workbooks import read_workbook

        return [*read_workbook(data, clean)]
    return [read_canvas(data, clean)] if is_canvas(data) else []


def read_text(text: str, extension: str = "", *, clean: Clean) -> Dataset:
    """`text` is redacted. `clean` is for what its escapes and quotes were hiding."""
    inner = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    dataset = read_json(inner, clean)
    if dataset is None and extension != ".log":
        dataset = read_delimited(inner, clean, expected=extension in _TABLES)
    if dataset is None and extension in (".json", ".jsonl", ".ndjson"):
        return as_lines(text, "It is not valid JSON.")
    return dataset or as_lines(text)


def _decode(data: bytes, extension: str, legacy: str) -> tuple[str, str]:
    decoded = decode_text(data, legacy)
    if decoded is None and data.count(0) < len(data) / 50:  # Exports and logs have stray ones.
        decoded = decode_text(data.replace(b"\0", b""), legacy)
    if decoded is None or len(_CONTROL.findall(start := decoded[0][:4000])) > len(start) / 50:
        raise ToolError(
            "This type of file is not supported. I read PNG, JPEG, GIF and WebP images, PDF, "
            "text, CSV, TSV, JSON, JSON Lines, xlsx, docx and pptx, also gzipped."
        )
    text = decoded[0].lstrip("\ufeff")
    if not text or text.isspace():
        raise ToolError("The file is empty.")
    if extension in _NEVER_HTML and _HTML.match(start):
        raise ToolError(f"It is a web page (HTML), perhaps a sign-in page, not a {extension} file.")
    if extension in _MEDIA:
        raise ToolError(f"It holds text, not what a {extension} file should.")
    return mark_damage(text).replace("\0", ""), decoded[1].assumption
