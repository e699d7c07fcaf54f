"""The Undo buttons under a receipt, and what came of pressing one."""

from collections.abc import Sequence

from sayso.domain.notices import ReceiptItem, UndoNews, UndoOffer
from sayso.domain.transitions import UndoState
from sayso_handlers.slack.text.escaping import reveal
from sayso_handlers.slack.views import buttons
from sayso_handlers.slack.views.blocks import (
    Block,
    SlackMessage,
    action,
    actions,
    addressed,
    inert,
    mention,
    preview,
    section,
    when,
)

_MOST_BUTTONS = 10
_STANDING = {
    UndoState.BEGUN: "It is being undone.",
    UndoState.OVERDUE: "It should have been undone by now.",
    UndoState.DONE: "It has since been undone.",
    UndoState.COVERED: "Another request keeps it in effect.",
}


def standing(offer: UndoOffer) -> str:
    """Follows its call's line in a receipt."""
    ending = f"{when(offer.due_at, 'It ends')}." if offer.due_at else ""
    return _STANDING.get(offer.state, ending)


def offers(receipt: Sequence[ReceiptItem]) -> list[Block]:
    """A lone button is for the only change that the receipt shows. Others say what they undo."""
    open_ones = [
        (item.line, buttons.undo(item.undo.call_id))
        for item in receipt
        if item.undo and item.undo.state is UndoState.POSSIBLE
    ][-_MOST_BUTTONS:]
    if sum(not item.is_read for item in receipt) == 1:
        return [actions([button]) for _, button in open_ones]
    return [section(inert(line, 70)) | {"accessory": button} for line, button in open_ones]


def news(notice: UndoNews) -> list[SlackMessage]:
    what, why, ways = action(notice.line), inert(notice.why, 300), []
    whose = f" for {mention(notice.starter)}" if notice.starter else ""
    match notice.state:
        case UndoState.DONE:
            lead = "Undone"
            how = f", as {mention(notice.by)} asked" if notice.by else f"{whose}. Its time was up"
            how = f". {mention(notice.by or '')} did it by hand" if notice.by_hand else how
            words = f":leftwards_arrow_with_hook: Undone: {what}{how}."
        case UndoState.COVERED:
            lead, until = (
                "Not undone yet",
                f" {when(notice.until, 'until')}" if notice.until else "",
            )
            words = f"{what}{whose} stays in effect{until}, since another request covers it."
        case UndoState.OVERDUE:
            lead = f"{addressed(*notice.people)}I couldn't undo this"
            words = (
                f":rotating_light: {lead}, so it may still be in effect: {what}{whose}. {why}\n"
                "Please have me try again, or undo it by hand. I'll keep asking until then."
            )
            choices = buttons.overdue(notice.call_id, notice.failures)
            ways = [] if notice.is_over else [actions(choices)]
        case _:
            lead = "I didn't undo this"
            words = f":warning: {lead}: {what}. {why}"
    return [SlackMessage(f"{lead}: {preview(reveal(notice.line))}", [section(words), *ways])]
