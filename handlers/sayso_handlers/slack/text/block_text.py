"""What a person would read in a block, in wire markup.

Slack keeps adding kinds of block. So only the fields that are known to be unseen are left out, and
whatever is unknown gives its text and links. Other apps fill them, so no type is assumed.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sayso_handlers.slack.text.markup import escape, escape_once

Fields = Mapping[str, Any]

PRIVATE_BLOCK = "sayso-private:"
"""Starts the id of a block that the model must never be shown."""

_UNSEEN = re.compile(
    r"(.+_)?(type|ids?|ts|team|style|color|icon|icon_url|width|align|alignment|html|config)"
    r"|(thumb|thumbnail)_url|mrkdwn_in|column_settings|grid_lines|language|format"
    r"|confirm|workflow|filter|agent_prompt|accessibility_label|fallback"
)
_MENTIONS = {
    "user": ("@", "user_id"),
    "canvas_user_mention": ("@", "user_id"),
    "usergroup": ("!subteam^", "usergroup_id"),
    "channel": ("#", "channel_id"),
    "broadcast": ("!", "range"),
}
_CONTAINERS = {"rich_text"} | {
    f"rich_text_{kind}" for kind in ("section", "list", "quote", "preformatted")
}
_TYPED = {"text", "link", "emoji", "date", "color", *_MENTIONS}
_MAY_BE_EMPTY = {"", "divider", "rich_text", "text", "raw_text", "plain_text", "mrkdwn"}
_BAR_OR_TOKEN = re.compile(r"\||<[^<>]*>")


def block_text(element: Fields) -> str:
    """Of a block, or of anything inside one."""
    kind, text = string(element, "type"), string(element, "text")
    if string(element, "block_id").startswith(PRIVATE_BLOCK):
        return "[private]"
    if kind in _MENTIONS:
        sigil, key = _MENTIONS[kind]
        return f"<{sigil}{escape(string(element, key))}>"
    match kind:
        case "mrkdwn" | "markdown" if text:
            return text
        case "text" | "raw_text" | "raw_number" if text:
            return _styled(escape(text), child(element, "style"))
        case "emoji":
            return f":{escape(string(element, 'name'))}:"
        case "date":
            return escape(string(element, "fallback") or string(element, "timestamp"))
        case "rich_text_section":
            return "".join(_parts(element))
        case "rich_text_preformatted":
            return f"```{''.join(_parts(element))}```"
        case "rich_text_quote":
            return "&gt; " + "".join(_parts(element)).replace("\n", "\n&gt; ")
        case "rich_text_list":
            return _listed(element)
        case "context" | "actions":
            return " ".join(filter(None, _parts(element)))
        case "button" | "image" | "video":
            shown = " ".join(fields_text(element).split())
            return shown and f"[{kind}: {shown}]"
    if text and (url := string(element, "url")):
        link = f"<{escape(url).replace('|', '%7C')}|{escape(text)}>"
        return lines(link, fields_text(element, "text", "url"))
    mark = f"[{escape(kind)}]" if kind not in _MAY_BE_EMPTY else ""
    return fields_text(element) or escape_once(string(element, "fallback")) or mark


def fields_text(element: Fields, *but: str) -> str:
    """All that it shows, but for the fields that the caller has dealt with."""
    return lines(*_parts(element, *but))


def beyond_typing(element: Fields) -> Iterator[Fields]:
    """The parts of a person's rich text that the message's `text` may not repeat."""
    kind = string(element, "type")
    if kind in _CONTAINERS:
        for inner in children(element, "elements"):
            yield from beyond_typing(inner)
    elif kind not in _TYPED:
        yield element


def _parts(element: Fields, *but: str) -> Iterator[str]:
    # The value of a button or an option is for its app.
    hides_value = "action_id" in element or "text" in element
    for key, value in element.items():
        if key in but or _UNSEEN.fullmatch(key) or (key, value) == ("source", "remote"):
            continue
        if key in ("initial_option", "initial_options"):
            yield f"[chosen: {', '.join(_any_text(value).splitlines())}]"
        elif key == "rows":
            yield from map(_row, value if isinstance(value, list) else [value])
        elif key == "value" and not isinstance(value, Mapping | list):
            yield "" if hides_value else escape_once(string(element, key))
        elif not isinstance(value, int | float):  # Sizes and switches.
            yield from map(_any_text, value if isinstance(value, list) else [value])


def _any_text(value: object) -> str:
    if isinstance(value, Mapping):
        return block_text(value)
    if isinstance(value, list):
        return lines(*map(_any_text, value))
    return "" if value is None else escape_once(str(value))


def _row(row: object) -> str:
    """An empty cell is null. It keeps its place, and no cell can pass for two."""
    if not isinstance(row, list):
        return _any_text(row)
    cells = (" ".join(_any_text(cell).split()) for cell in row)
    safe = (_BAR_OR_TOKEN.sub(lambda it: r"\|" if it[0] == "|" else it[0], each) for each in cells)
    return f"| {' | '.join(safe)} |"


def _listed(element: Fields) -> str:
    skipped, depth = (
        int(value) if (value := string(element, key)).isdecimal() else 0
        for key in ("offset", "indent")
    )
    is_ordered, margin = element.get("style") == "ordered", "  " * min(depth, 8)
    items = enumerate(_parts(element), start=skipped + 1)
    return lines(*(f"{margin}{f'{n}.' if is_ordered else '•'} {item}" for n, item in items))


def _styled(text: str, style: Fields) -> str:
    """Only the styles that change what the words mean."""
    if style.get("code"):
        return f"`{text}`"
    return f"~{text}~" if style.get("strike") else text


def lines(*passages: str) -> str:
    return "\n".join(passage for passage in passages if passage.strip())


def string(fields: Fields, key: str) -> str:
    value = fields.get(key)
    return str(value) if isinstance(value, str | int | float) else ""


def child(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    return value if isinstance(value, Mapping) else {}


def children(fields: Fields, key: str) -> list[Fields]:
    value = fields.get(key)
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list) else []
