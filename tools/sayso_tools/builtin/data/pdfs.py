"""A PDF goes to the model as it is if it can, and otherwise as its text."""

import io

from pypdf import PdfReader

from sayso_tools.builtin.data.stored import Clean
from sayso_tools.builtin.data.texts import as_lines
from sayso_tools.contract import MAX_RESULT_BYTES, ToolError
from sayso_tools.host import Dataset, Media
from sayso_tools.support.encodings import mark_damage
from sayso_tools.support.words import counted

_PAGES = 100
_BYTES = 15_000_000


def read_pdf(data: bytes, clean: Clean) -> Dataset | Media:
    pages, encrypted = _texts(data)
    text = _joined(pages)
    cleaned = clean(text)
    if len(pages) > _PAGES or len(data) > _BYTES:
        why = f"is over {_PAGES} pages or {_BYTES // 10**6} MB"
    elif encrypted:  # It opens without a password, but the API refuses it.
        why = "is encrypted"
    elif cleaned != text:
        why = "holds a secret"
    else:
        return Media("application/pdf", data, len(pages))
    if not any(page.strip() for page in pages):
        raise ToolError(f"The PDF {why}, and has no text to extract. Send the pages that matter.")
    about = f"This is only the text extracted from a PDF of {counted(len(pages), 'page')}"
    return as_lines(cleaned, f"{about}, because it {why}.")


def pdf_text(data: bytes) -> str:
    pages, _ = _texts(data)
    if not any(page.strip() for page in pages):
        raise ToolError("The PDF has no text to extract. It may be a scan.")
    return f"[Only the text of a PDF of {counted(len(pages), 'page')}.]\n{_joined(pages)}"


def _joined(pages: list[str]) -> str:
    return "".join(f"[Page {number}]\n{page}\n" for number, page in enumerate(pages, start=1))


def _texts(data: bytes) -> tuple[list[str], bool]:
    """Each page's text, and whether the file is encrypted."""
    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise ToolError("The PDF is encrypted with a password. Send a copy without one.")
        pages = [mark_damage(page.extract_text()).replace("\0", "") for page in reader.pages]
    except (ToolError, MemoryError):
        raise
    except Exception:  # Damage shows as almost any exception.
        raise ToolError("The PDF is damaged or incomplete.") from None
    if not pages:
        raise ToolError("The PDF has no pages.")
    if sum(map(len, pages)) > MAX_RESULT_BYTES:
        raise ToolError(f"The PDF's text is over the limit of {MAX_RESULT_BYTES // 10**6} MB.")
    return pages, reader.is_encrypted
