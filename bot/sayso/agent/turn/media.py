"""Images and PDFs. The transcript holds only their blobs' names, and a request holds their data."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sayso.domain.messages import (
    MEDIA,
    ContentBlock,
    Request,
    blocks_in,
    text_block,
    with_media_changed,
)
from sayso.store import blobs
from sayso.store.engine.database import Database
from sayso.store.thread import ThreadState

# The API takes 32 MB a request, base64 included, and its smaller models 100 images or pages.
_MAX_BYTES = 21_000_000
_MAX_PAGES = 100
_DROPPED = "[An image or PDF is no longer shown here. Ask for it again if you need it.]"

Messages = Sequence[dict[str, Any]]


def drop_media(thread: ThreadState, messages: Messages, *, everything: bool = False) -> bool:
    """Give up the oldest, for good, until the rest fit in a request. False if all did."""
    shown = [each for each in _sources(messages) if each["blob"] not in thread.row.dropped_media]
    dropped = []
    while shown and (
        everything
        or sum(each["size"] for each in shown) > _MAX_BYTES
        or sum(each["pages"] for each in shown) > _MAX_PAGES
    ):
        dropped.append(shown.pop(0)["blob"])
    if dropped:
        thread.row.dropped_media = [*thread.row.dropped_media, *dropped]
    return bool(dropped)


def without_dropped(thread: ThreadState, messages: Messages) -> list[dict[str, Any]]:
    def hide(block: ContentBlock) -> ContentBlock:
        return text_block(_DROPPED) if block["source"]["blob"] in dropped else block

    dropped = thread.row.dropped_media
    return with_media_changed(messages, hide) if dropped else [*messages]


async def with_data(database: Database, request: Request) -> Request:
    data = {
        source["blob"]: base64.b64encode(await blobs.load(database, source["blob"])).decode()
        for source in _sources(request.messages)
    }

    def fill(block: ContentBlock) -> ContentBlock:
        source = block["source"]
        inline = {"media_type": source["media_type"], "data": data[source["blob"]]}
        return {"type": block["type"], "source": {"type": "base64", **inline}}

    return (
        replace(request, messages=with_media_changed(request.messages, fill)) if data else request
    )


def _sources(messages: Messages) -> list[dict[str, Any]]:
    return [block["source"] for block in blocks_in(messages) if block["type"] in MEDIA]
