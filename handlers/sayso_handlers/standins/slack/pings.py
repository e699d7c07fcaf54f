"""Whom a message would notify. Where Slack's behaviour is in doubt, it counts as a ping."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sayso_handlers.standins.values import Json

from .reading import mention_markup, walk

BROADCASTS = ("channel", "here", "everyone")
MENTION = re.compile(r"<(?:!(channel|here|everyone)|!subteam\^(\w+)|@([UW]\w+))(?:\|[^>]*)?>")
BARE_NAME = re.compile(r"(?<![\w<])@([\w-]+)")


class Ping(NamedTuple):
    # "channel", "here", "everyone", or the id of a user or group.
    target: str
    channel: str
    ts: str


def ping_targets(message: Json, groups: Iterable[Json], *, link_names: bool) -> list[str]:
    names = {name: name for name in BROADCASTS} | {group["handle"]: group["id"] for group in groups}
    targets: list[str] = []
    for text, parses_names in _live_texts(message, link_names):
        targets += ("".join(alternatives) for alternatives in MENTION.findall(text))
        if parses_names:
            targets += (names[name] for name in BARE_NAME.findall(text) if name in names)
    return list(dict.fromkeys(targets))


def _live_texts(message: Json, link_names: bool) -> Iterator[tuple[str, bool]]:
    """Each text that Slack searches for mentions, and whether a bare @name counts there."""
    yield message["text"], link_names
    for node in walk(message.get("blocks")):
        match node.get("type"):
            case "mrkdwn":
                yield node["text"], not node.get("verbatim")
            case "markdown":
                yield node["text"], False
            case _:
                yield mention_markup(node), False
