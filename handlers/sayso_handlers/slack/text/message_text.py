"""Turns the messages that Slack sends into text that people and the model can read.

In wire markup, `<…>` is a mention or a link, and literal `&`, `<` and `>` are entities.
"""

import html
import re
from collections.abc import Mapping
from typing import Any

_Fields = Mapping[str, Any]

_USER_MENTION = re.compile(r"<@([UW]\w+)(?:\|[^<>]*)?>")
_OPENING_MENTION = re.compile(r"\s*<(?:@|!subteam\^)(\w+)(?:\|[^<>]*)?>")
_TOKEN = re.compile(r"<((?:[@#!]|[a-zA-Z][\w+.-]*:)[^<>|]*)(?:\|([^<>]*))?>")
_ENTITY = re.compile(r"&(?:amp|lt|gt);")


def mentioned_ids(wire: str) -> set[str]:
    """The ids of the users that the text mentions."""
    return set(_USER_MENTION.findall(wire))


def opens_with_mention(wire: str) -> str | None:
    """The id of the user or group that the text starts with."""
    mention = _OPENING_MENTION.match(wire)
    return mention[1] if mention else None


def without_mention(wire: str, user_id: str) -> str:
    """Drop the user's mention at either end. In mid-sentence it carries meaning, and stays."""
    mention = rf"<@{re.escape(user_id)}(?:\|[^<>]*)?>"
    # The colon that starts `:wave:` belongs to the emoji.
    return re.sub(
        rf"\A{mention}(?: *(?!:[\w+-]+:)[,:])?|{mention}[,:]?\Z", "", wire.strip()
    ).strip()


def readable(wire: str, names: Mapping[str, str]) -> str:
    """Plain text, with the names of users, groups and channels in place of their ids."""

    def spell_out(token: re.Match[str]) -> str:
        # Escaped again, so that one pass can decode everything, and names survive it.
        return _escape(_token_text(_decode(token[1]), _decode(token[2] or ""), names))

    return _decode(_TOKEN.sub(spell_out, wire))


def _token_text(target: str, label: str, names: Mapping[str, str]) -> str:
    sigil, name = target[0], target[1:]
    if target.startswith("!subteam^"):
        sigil, name = "@", target.removeprefix("!subteam^")
    if sigil in "@#":
        return sigil + (names.get(name) or label or name).removeprefix(sigil)
    if sigil == "!":
        if name in ("here", "channel", "everyone", "group"):
            return f"@{name}"
        return label or name
    address = re.sub(r"\A(?:mailto|tel):", "", target)
    if not label or label.rstrip("/") in (target.rstrip("/"), address):
        return address
    if label.rstrip("/") == target.partition("://")[2].rstrip("/"):
        return label  # Slack linked a bare name such as `setup.py`: this is what was typed.
    return f"{label} ({address})"


def message_text(message: _Fields) -> str:
    """Everything that a person would see in a message or its event, in wire markup."""
    if message.get("subtype") == "message_changed":
        message = _child(message, "message")
    attachments = map(_attachment_text, _children(message, "attachments"))
    return _lines(_body(message, *attachments), *_files(message))


def _body(message: _Fields, *attachments: str) -> str:
    text = _string(message, "text")
    blocks = _children(message, "blocks")
    if text and not message.get("bot_id"):  # A person's rich text is a twin of `text`.
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    shown = [*map(_element_text, blocks), *attachments]
    said = _gist(text)
    # An app's `text` is often a fallback, which either repeats its blocks or is repeated by them.
    news = [passage for passage in shown if not (said.strip() and _gist(passage) in said)]
    if said.strip() and any(_gist(passage).startswith(said) for passage in news):
        return _lines(*shown)
    return _lines(text, *news)


def _gist(wire: str) -> str:
    """The words without their styling, padded so that `in` compares whole words."""
    words = re.sub(r"[*_~`>•]", " ", readable(wire, {})).split()
    return f" {' '.join(words)} "


def _attachment_text(attachment: _Fields) -> str:
    title = _string(attachment, "title")
    if title and (url := _string(attachment, "title_link")):
        title = f"<{url}|{title}>"
    fields = (
        ": ".join(filter(None, [_string(field, "title"), _string(field, "value")]))
        for field in _children(attachment, "fields")
    )
    is_shared = attachment.get("is_share") or attachment.get("is_msg_unfurl")
    body = _body(attachment) or _lines(
        *(_body(_child(shared, "message")) for shared in _children(attachment, "message_blocks"))
    )
    content = _lines(_string(attachment, "pretext"), title, body, *fields, *_files(attachment))
    content = content or _string(attachment, "fallback")
    if not is_shared:
        return _lines(content, _string(attachment, "footer"))
    author = _literal(_string(attachment, "author_name"))
    return _lines(f"[shared message from {author}]" if author else "[shared message]", content)


def _files(message: _Fields) -> list[str]:
    names = (
        _string(file, "name") or _string(file, "title") for file in _children(message, "files")
    )
    return [f"[file: {_escape(name)}]" if name else "[file]" for name in names]


def _element_text(element: _Fields) -> str:
    """The text of a block, or of anything inside one."""
    text = _string(element, "text")
    inner = [_element_text(child) for child in _children(element, "elements")]
    match element.get("type"):
        case "mrkdwn" | "markdown":
            return text
        case "plain_text":
            return _literal(text)
        case "text" | "raw_text":
            return _styled(_escape(text), _child(element, "style"))
        case "link":
            url = _escape(_string(element, "url"))
            return f"<{url}|{_escape(text)}>" if text else f"<{url}>"
        case "user":
            return f"<@{_string(element, 'user_id')}>"
        case "usergroup":
            return f"<!subteam^{_string(element, 'usergroup_id')}>"
        case "channel":
            return f"<#{_string(element, 'channel_id')}>"
        case "broadcast":
            return f"<!{_string(element, 'range')}>"
        case "emoji":
            return f":{_string(element, 'name')}:"
        case "date":
            return _escape(_string(element, "fallback") or _string(element, "timestamp"))
        case "rich_text_section":
            return "".join(inner)
        case "rich_text_preformatted":
            return f"```{''.join(inner)}```"
        case "rich_text_quote":
            return "&gt; " + "".join(inner).replace("\n", "\n&gt; ")
        case "rich_text_list":
            ordered = element.get("style") == "ordered"
            items = enumerate(inner, start=1)
            return _lines(
                *(f"{number}. {item}" if ordered else f"• {item}" for number, item in items)
            )
        case "context":
            return " ".join(filter(None, inner))
        case "table":
            rows = map(_mappings, _list(element.get("rows")))
            return _lines(*(" | ".join(map(_element_text, row)) for row in rows))
        case "actions":
            return ""
    # Sections, headers and rich text, and a fair guess at blocks that Slack adds later.
    labels = _mappings([element.get("title"), element.get("text")]) + _children(element, "fields")
    return _lines(*map(_element_text, labels), _literal(text), *inner)


def _styled(text: str, style: _Fields) -> str:
    """Only the styles that change what the words mean."""
    if style.get("code"):
        return f"`{text}`"
    return f"~{text}~" if style.get("strike") else text


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _decode(wire: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), wire)


def _literal(text: str) -> str:
    """Wire markup for plain text that Slack may or may not have escaped already."""
    return _escape(_decode(text))


def _lines(*passages: str) -> str:
    return "\n".join(passage for passage in passages if passage.strip())


# Other apps fill these fields, so nothing is assumed about their types.


def _string(fields: _Fields, key: str) -> str:
    value = fields.get(key)
    return str(value) if isinstance(value, str | int | float) else ""


def _child(fields: _Fields, key: str) -> _Fields:
    value = fields.get(key)
    return value if isinstance(value, Mapping) else {}


def _children(fields: _Fields, key: str) -> list[_Fields]:
    return _mappings(fields.get(key))


def _mappings(value: object) -> list[_Fields]:
    return [item for item in _list(value) if isinstance(item, Mapping)]


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
