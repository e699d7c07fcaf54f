"""Block Kit pieces, and how they are shared out among messages.

Text that we did not write goes in through `literal`, `plain`, `code` or `mrkdwn`, never raw.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sayso.domain.ids import is_dm, is_group
from sayso_handlers.slack.text.block_text import PRIVATE_BLOCK
from sayso_handlers.slack.text.escaping import WORD_JOINER, defuse, mrkdwn, reveal, shorten, width
from sayso_tools.support.words import some_of

Block = dict[str, Any]

# Under Slack's 13,200 characters and 50 blocks, with room for a footer that changes.
_PAGE_CHARACTERS = 10_500
_PAGE_BLOCKS = 40
_MAX_MENTIONS = 20
_LOOKALIKES = str.maketrans("*~`", "\u2217\u223c\u02cb")


@dataclass(frozen=True)
class SlackMessage:
    """One Slack message."""

    text: str
    """What a notification shows."""
    blocks: list[Block]


@dataclass(frozen=True)
class WholeText:
    """All of a notice that is too long for messages. It is posted before them, as a file."""

    name: str
    title: str
    write: Callable[[], str]


def plain(text: str) -> Block:
    return {"type": "plain_text", "text": defuse(text), "emoji": False}


def section(markup: str) -> Block:
    return {"type": "section", "text": _markup(markup)}


def context(markup: str) -> Block:
    return {"type": "context", "elements": [_markup(markup)]}


def actions(elements: list[Block]) -> Block:
    return {"type": "actions", "elements": elements}


def button(label: str, action: str, value: object = None, style: str | None = None) -> Block:
    control = {"type": "button", "text": plain(label), "action_id": action}
    if value is not None:
        control["value"] = str(value)
    return control | ({"style": style} if style else {})


def _markup(markup: str) -> Block:
    return {"type": "mrkdwn", "text": markup, "verbatim": True}


def rich(*parts: Block) -> Block:
    return {"type": "rich_text", "elements": list(parts)}


def paragraph(*runs: Block) -> Block:
    return {"type": "rich_text_section", "elements": list(runs)}


def bullets(items: Iterable[Block]) -> Block:
    return {"type": "rich_text_list", "style": "bullet", "elements": list(items)}


def quoted(text: str) -> Block:
    return {"type": "rich_text_quote", "elements": [literal(text)]}


def preformatted(text: str, language: str | None = None) -> Block:
    block = {"type": "rich_text_preformatted", "elements": [literal(text)]}
    return block | ({"language": language} if language else {})


def literal(text: str, **style: bool) -> Block:
    return {"type": "text", "text": defuse(text)} | ({"style": style} if style else {})


def code(text: str, limit: int = 200) -> str:
    """Markup for one line of someone else's text, which cannot break out of its code span."""
    return f"`{mrkdwn(shorten(reveal(text), limit)).replace('`', chr(0x2CB))}`"


def inert(text: str, limit: int = 200) -> str:
    """Markup for one line of someone else's text, which can neither end nor begin emphasis."""
    return mrkdwn(shorten(reveal(text), limit)).translate(_LOOKALIKES)


def action(line: str, limit: int = 200) -> str:
    """The description of a call, in bold so that its edges show."""
    return f"*{inert(line, limit)}*"


def preview(text: str, limit: int = 200) -> str:
    """Someone else's text for a notification. An edit cannot turn off unfurling, so no links."""
    return mrkdwn(shorten(text, limit)).replace("://", f":{WORD_JOINER}//")


def mention(*members: str, limit: int = _MAX_MENTIONS) -> str:
    """People and groups, by id. Only the record and the config can name them, never a text."""
    return some_of([f"<!subteam^{m}>" if is_group(m) else f"<@{m}>" for m in members if m], limit)


def addressed(*members: str) -> str:
    """The start of a sentence for them, if there are any."""
    return f"{mention(*members)}, " if any(members) else ""


def naming(text: str, people: Iterable[str]) -> str:
    """Markup for a text in which `{people}` stands for mentions of them."""
    return mrkdwn(text).replace("{people}", " and ".join(mention(*people).rsplit(", ", 1)))


def place(channel: str) -> str:
    return "a DM" if is_dm(channel) else f"<#{channel}>"


def link(channel: str, thread_ts: str | None, label: str) -> str:
    message = f"/p{thread_ts.replace('.', '')}" if thread_ts else ""
    return f"<https://slack.com/archives/{channel}{message}|{label}>"


def when(at: datetime, lead: str = "") -> str:
    """A time in each reader's own zone. After a `lead`, "today" does not begin with a capital."""
    pattern = f"{lead} {{date_short_pretty}} at {{time}}".lstrip()
    fallback = f"{lead} {at.astimezone(UTC):%Y-%m-%d %H:%M} UTC".lstrip()
    return f"<!date^{int(at.timestamp())}^{pattern}|{fallback}>"


def unread(blocks: Iterable[Block]) -> list[Block]:
    """Marks blocks that are for one person, so that Sayso never reads them back from Slack."""
    return [each | {"block_id": f"{PRIVATE_BLOCK}{n}"} for n, each in enumerate(blocks)]


def paginate(blocks: Iterable[Block]) -> list[list[Block]]:
    pages: list[list[Block]] = [[]]
    used = 0
    for block in blocks:
        size = _size(block)
        if pages[-1] and (used + size > _PAGE_CHARACTERS or len(pages[-1]) == _PAGE_BLOCKS):
            pages.append([])
            used = 0
        pages[-1].append(block)
        used += size
    return pages


def _size(block: Block) -> int:
    text = block.get("text", "")
    own = width(text) if isinstance(text, str) else _size(text)
    cells = [cell for row in block.get("rows", []) for cell in row]
    return own + sum(map(_size, block.get("elements", cells)))
