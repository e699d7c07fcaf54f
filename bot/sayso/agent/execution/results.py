"""What a tool returned or a person uploaded, on its way into the record.

It is checked and redacted, and its bulk is saved, before the transaction that names it.
"""

import asyncio
import re
from dataclasses import dataclass, field
from itertools import count

from sayso.domain.messages import ContentBlock
from sayso.domain.notices import SharedFile
from sayso.redaction import Redactor
from sayso.store import blobs
from sayso.store.lanes.leases import Lease
from sayso.store.tables import StoredResult
from sayso.store.thread import ThreadState
from sayso_tools.builtin.data import as_workbook, digest_result, fit_image
from sayso_tools.contract import MAX_RESULT_BYTES, Output, Share, ToolError
from sayso_tools.host import Dataset, Media

_LARGEST_INLINE = 28_000  # Bytes. About 7,000 tokens.
_LARGEST_WHOLE = 2_000_000
_MAX_IMAGES = 10


@dataclass(frozen=True)
class SavedDataset:
    """A dataset that has yet to be named."""

    blob: str
    layout: str
    summary: str
    suffix: str


@dataclass(frozen=True)
class SavedResult:
    text: str = ""
    datasets: list[SavedDataset] = field(default_factory=list)
    media: list[ContentBlock] = field(default_factory=list)
    """Each names its blob. `turn.media` puts the data in its place."""
    share: SharedFile | None = None


class ResultSaver:
    def __init__(self, lease: Lease, redactor: Redactor) -> None:
        self._lease = lease
        self._clean = redactor.text

    async def result(self, output: Output, *, whole: bool = False) -> SavedResult:
        """Raises ToolError if it cannot be kept. `whole` keeps a large text as it is."""
        if len(output.text) > MAX_RESULT_BYTES:
            raise _too_large()
        is_long = len(output.text) > _LARGEST_INLINE
        text = (
            await asyncio.to_thread(self._clean, output.text)
            if is_long
            else self._clean(output.text)
        )
        parts: list[Dataset | Media] = []
        if (size := len(text.encode())) > MAX_RESULT_BYTES:
            raise _too_large()
        if size > (_LARGEST_WHOLE if whole else _LARGEST_INLINE):
            parts, text = [await digest_result(text, self._clean)], ""
        for number, image in enumerate(output.images[:_MAX_IMAGES], start=1):
            try:
                parts.append(await fit_image(image))
            except ToolError as error:
                text += f"\n[Image {number} is left out. {self._clean(str(error))}]"
        if (extra := len(output.images) - _MAX_IMAGES) > 0:
            text += f"\n[{extra} more images are left out.]"
        saved = await self.parts(parts)
        share = await self._share(output.share) if output.share else None
        return SavedResult(text, saved.datasets, saved.media, share)

    async def parts(self, parts: list[Dataset | Media]) -> SavedResult:
        saved = SavedResult()
        for part in parts:
            if isinstance(part, Dataset):
                blob, summary = await self._save(part.body), self._clean(part.summary)
                saved.datasets.append(
                    SavedDataset(blob, part.layout, summary, self._clean(part.suffix))
                )
            else:
                source = {"blob": await self._save(part.data), "size": len(part.data)}
                kind = "document" if part.media_type == "application/pdf" else "image"
                about = {"media_type": part.media_type, "pages": part.pages}
                saved.media.append({"type": kind, "source": source | about})
        return saved

    async def _share(self, share: Share) -> SharedFile:
        content = share.content
        if isinstance(content, str):
            text = await asyncio.to_thread(self._clean, content)
            content = await as_workbook(text) if share.name.endswith(".xlsx") else text.encode()
        name, title = self._clean(share.name), self._clean(share.title)
        return SharedFile(blob=await self._save(content), name=name, title=title)

    async def _save(self, data: bytes) -> str:
        return await blobs.save(self._lease.database, self._lease.thread_id, data)


def _too_large() -> ToolError:
    return ToolError(f"The result is over the limit of {MAX_RESULT_BYTES // 10**6} MB.")


def store_dataset(thread: ThreadState, saved: SavedDataset, file_name: str | None = None) -> str:
    """Give a dataset the thread's next free name, and return that."""
    taken = set(thread.result_names())
    if file_name is None:
        names = (f"result_{number}" for number in count(1))
    else:
        stem = _identifier(f"{file_name.rpartition('.')[0] or file_name}_{saved.suffix}")
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    name = next(name for name in names if name not in taken)
    thread.add(
        StoredResult(
            thread_id=thread.id,
            name=name,
            blob=saved.blob,
            layout=saved.layout,
            summary=saved.summary,
        )
    )
    return name


def _identifier(words: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", words.lower()))[:60] or "file"
    return f"file_{name}" if name[0].isdigit() else name
