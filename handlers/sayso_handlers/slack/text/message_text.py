"""All that a person would read in a message, in wire markup: its text, blocks and attachments."""

import re
from collections.abc import Iterable, Iterator

from sayso_handlers.slack.text.block_text import (
    Fields,
    beyond_typing,
    block_text,
    child,
    children,
    fields_text,
    lines,
    string,
)
from sayso_handlers.slack.text.markup import escape, escape_once, readable

_PROSE = ("pretext", "title", "title_link", "text", "footer")
_NESTED = ("blocks", "message_blocks", "attachments", "fields", "files")
_ORIGIN = ("from_url", "original_url", "app_unfurl_url")
_BYLINE = ("author_name", "author_subname", "author_link", "channel_name")
_LINK = re.compile(r"^https?://\S+$", re.MULTILINE)


def message_text(message: Fields) -> str:
    """Of a message or its event."""
    if message.get("subtype") == "message_changed":
        message = child(message, "message")
    shown = [*_blocks(message), *map(_attachment_text, children(message, "attachments"))]
    return lines(_beside(string(message, "text"), shown), *_file_names(message))


def own_text(message: Fields) -> str:
    """What its author wrote, without what is attached."""
    return _beside(string(message, "text"), _blocks(message))


def attached_texts(message: Fields) -> set[str]:
    texts = {*map(_attachment_text, children(message, "attachments")), *_file_names(message)}
    return texts - {""}


def attached_lines(message: Fields) -> int:
    """How many of the last lines of `message_text` may be someone else's."""
    attached = lines(
        *map(_attachment_text, children(message, "attachments")), *_file_names(message)
    )
    return len(attached.splitlines())  # As they are quoted: more than "\n" ends a line.


def files_in(message: Fields) -> Iterator[Fields]:
    """Its own, and those of the messages that it forwards or links to."""
    yield from _files(message)
    for attachment in children(message, "attachments"):
        for each in (attachment, *_shared(attachment)):
            yield from files_in(each)


def _blocks(message: Fields) -> list[str]:
    blocks = children(message, "blocks")
    if string(message, "text") and not message.get("bot_id"):
        # A person's rich text is a twin of `text`.
        blocks = [part for block in blocks for part in beyond_typing(block)]
    return [*map(block_text, blocks)]


def _beside(text: str, shown: list[str]) -> str:
    """An app's `text` is often a fallback, which repeats its blocks or is repeated by them."""
    if not shown or not (said := _gist(text)).strip():
        return lines(text, *shown)
    news = [passage for passage in shown if _gist(passage) not in said]
    if any(_gist(passage).startswith(said) for passage in news):
        return lines(*shown)
    return lines(text, *news)


def _gist(wire: str) -> str:
    """The words without their styling, padded so that `in` compares whole words."""
    words = re.sub(r"[*_~`>•]", " ", readable(wire, {})).split()
    return f" {' '.join(words)} "


def _attachment_text(attachment: Fields) -> str:
    is_shared = attachment.get("is_share") or attachment.get("is_msg_unfurl")
    origin = escape_once(_first(string(attachment, key) for key in _ORIGIN))
    content = _content(attachment, *(_BYLINE if is_shared else ()))
    if not _LINK.sub("", content).strip():  # The fallback says what a bare picture shows.
        content = lines(string(attachment, "fallback"), content)
    if is_shared:
        author = escape_once(string(attachment, "author_name"))
        label = f"shared message from {author}" if author else "shared message"
        return lines(f"[{label}, {origin}]" if origin else f"[{label}]", content)
    label = f"[preview of {origin}]" if origin else ""
    return lines(label, content, string(attachment, "footer"))


def _content(attachment: Fields, *but: str) -> str:
    title, url = string(attachment, "title"), string(attachment, "title_link")
    fields = (
        ": ".join(filter(None, [string(field, "title"), string(field, "value")]))
        for field in children(attachment, "fields")
    )
    shown = [
        *map(block_text, children(attachment, "blocks")),
        *map(message_text, _shared(attachment)),
        *map(_attachment_text, children(attachment, "attachments")),
    ]
    return lines(
        string(attachment, "pretext"),
        f"<{url}|{title}>" if title and url else title or url,
        _beside(string(attachment, "text"), shown),
        *fields,
        fields_text(attachment, *_PROSE, *_NESTED, *_ORIGIN, *but),
        *_file_names(attachment),
    )


def _shared(attachment: Fields) -> list[Fields]:
    return [child(each, "message") for each in children(attachment, "message_blocks")]


def _files(message: Fields) -> list[Fields]:
    """A deleted file leaves a tombstone."""
    return [file for file in children(message, "files") if file.get("mode") != "tombstone"]


def _file_names(message: Fields) -> list[str]:
    names = (string(file, "name") or string(file, "title") for file in _files(message))
    return [f"[file: {escape(name)}]" if name else "[file]" for name in names]


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")
