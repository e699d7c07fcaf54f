"""What a card says of its rule and totals, and of where its values came from."""

from collections.abc import Iterator

from sayso.domain.grounds import OriginMark
from sayso.domain.notices import ApprovalRequest
from sayso_handlers.slack.text.escaping import reveal, shorten
from sayso_handlers.slack.views import values
from sayso_handlers.slack.views.blocks import Block, bullets, context, literal, paragraph, rich
from sayso_tools.support.words import counted

_SOURCES = {
    "message": "from the requester's message",
    "edit": "typed in an edit of a card",
    "schedule": "from the schedule's request",
    "earlier": "from an earlier message that is not part of this request",
    "others": "from a message or preview that the requester did not write",
    "file": "from a file, not typed by the requester",
    "default": "the tool's default, which nobody typed",
    "model": "written by the model",
}


def origins(card: ApprovalRequest) -> Iterator[Block]:
    if card.origins:
        marks = bullets(_mark(card, mark) for mark in card.origins)
        yield rich(paragraph(literal("Where these came from:")), marks)
    if card.origins_left_out:
        yield context(
            f"And {counted(card.origins_left_out, 'more link or value')}, not traced here."
        )


def _mark(card: ApprovalRequest, mark: OriginMark) -> Block:
    """The value is set as code, so that it cannot pass for the words that follow it."""
    lead = [] if mark.is_vouched else [{"type": "emoji", "name": "warning"}, literal(" ")]
    lead += [literal(f"{values.label(card, mark.argument)}: ", bold=True)]
    lead += [literal(shorten(reveal(mark.value), 120), code=True)]
    if mark.source == "tool":
        tool = literal(mark.tool, code=True)
        return paragraph(*lead, literal(" from "), tool, literal(", not from anyone here"))
    is_unread = mark.source == "schedule" and not mark.is_vouched
    unapproved = ", which the model wrote and nobody approved" if is_unread else ""
    return paragraph(*lead, literal(f" {_SOURCES[mark.source]}{unapproved}"))


def rule(card: ApprovalRequest) -> Iterator[Block]:
    lines = [paragraph(literal(reveal(card.rule)))] if card.rule else []
    lines += [paragraph(literal(f"{total}.", bold=True)) for total in card.totals]
    if lines:
        yield rich(*lines)
