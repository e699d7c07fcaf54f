"""Slack's wire markup: whom it mentions, and how it reads.

In it, `<…>` is a mention or a link, and literal `&`, `<` and `>` are entities.
"""

import html
import re
from collections.abc import Mapping

_USER_MENTION = re.compile(r"<@([UW]\w+)(?:\|[^<>]*)?>")
_ANY_MENTION = re.compile(r"<(?:@|#|!subteam\^)(\w+)(?:\|[^<>]*)?>")
_OPENING_MENTION = re.compile(r"\s*<(?:@|!subteam\^)(\w+)(?:\|[^<>]*)?>")
_TOKEN = re.compile(r"<((?:[@#!]|[a-zA-Z][\w+.-]*:)[^<>|]*)(?:\|([^<>]*))?>")
_ENTITY = re.compile(r"&(?:amp|lt|gt);")
_CODE = re.compile(r"```.*?```|(?<!\w)`[^`\n]+`(?!\w)", re.DOTALL)


def mentioned_ids(wire: str) -> set[str]:
    """The ids of the users that the text mentions."""
    return set(_USER_MENTION.findall(wire))


def named_ids(wire: str) -> list[str]:
    """The ids of the users, groups and channels that it mentions, in order."""
    return _ANY_MENTION.findall(wire)


def without_code(wire: str) -> str:
    return _CODE.sub(" ", wire)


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


def readable(wire: str, names: Mapping[str, str], reader: str = "") -> str:
    """Plain text. A user, group or channel has its name and its id, and `reader` is "you"."""

    def spell_out(token: re.Match[str]) -> str:
        if reader and token[1] == f"@{reader}":
            return "@you"
        # Escaped again, so that one pass can decode everything, and names survive it.
        return escape(_token_text(_decode(token[1]), _decode(token[2] or ""), names))

    return _decode(_TOKEN.sub(spell_out, wire))


def as_typed(wire: str) -> str:
    """For a value: a link is what was typed, and a mention is its id."""

    def value(token: re.Match[str]) -> str:
        mention = _ANY_MENTION.fullmatch(token[0])
        return mention[1] if mention else token[2] or token[1].removeprefix("mailto:")

    return _decode(_TOKEN.sub(value, wire))


def _token_text(target: str, label: str, names: Mapping[str, str]) -> str:
    sigil, name = target[0], target[1:]
    if target.startswith("!subteam^"):
        sigil, name = "@", target.removeprefix("!subteam^")
    if sigil in "@#":
        known = " ".join((names.get(name) or label).removeprefix(sigil).split())
        return f"{sigil}{known} ({name})" if known else sigil + name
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


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def escape_once(text: str) -> str:
    """For plain text that Slack may or may not have escaped already."""
    return escape(_decode(text))


def _decode(wire: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), wire)
