"""The messages that a request for approval takes, open and settled.

Only the last message of a notice is ever edited, so all that can change stands at its foot.
"""

from functools import partial

from sayso.domain.ids import is_person
from sayso.domain.notices import ApprovalRequest, CardGroup
from sayso.domain.transitions import WaitState
from sayso_handlers.slack.text.escaping import reveal, shorten
from sayso_handlers.slack.views import buttons, rows
from sayso_handlers.slack.views.blocks import (
    Block,
    SlackMessage,
    WholeText,
    actions,
    code,
    context,
    literal,
    mention,
    paginate,
    paragraph,
    preview,
    rich,
    section,
    when,
)
from sayso_handlers.slack.views.card_body import beginning, body, in_full
from sayso_handlers.slack.views.controls import modal
from sayso_handlers.slack.views.outcome_line import outcome, outcome_line
from sayso_handlers.slack.views.values import as_text

_MOST_MESSAGES = 3
_SURELY_TOO_LONG = 40_000
_PANELS_SHOWN = 6
_MENTIONS_PER_PANEL = 6
_MODAL_BLOCKS = 95
_GRANTS = {
    "thread": "This also allowed later ones in this thread.",
    "hour": "This also allowed later ones in this channel, for an hour.",
    "earlier": "A standing approval covered it.",
}
_WAITS = {
    "card": "It runs once the request above is decided.",
    "resume": "It runs once an admin resumes me.",
}


def approval(card: ApprovalRequest, *, is_copy: bool = False) -> list[SlackMessage]:
    """A copy is one that is read away from its thread."""
    if card.standing.state is not WaitState.OPEN:
        return [settled(card)]
    pages = paginate(body(card, in_full, is_copy=is_copy))
    return _messages(
        card, pages, f" This card is {len(pages)} messages long. Please read them all."
    )


def is_too_long(card: ApprovalRequest) -> bool:
    """Whether it is posted abridged, after a file that holds all of it."""
    if sum(len(text) for _, text in _texts(card)) > _SURELY_TOO_LONG:
        return True  # Drawing megabytes would hold up every other thread.
    return len(paginate(body(card, in_full, is_copy=True))) > _MOST_MESSAGES


def abridged(card: ApprovalRequest, *, is_copy: bool = False) -> list[SlackMessage]:
    *earlier, last = paginate(body(card, beginning, is_copy=is_copy))[: _MOST_MESSAGES - 1]
    rest = section(":paperclip: *This is only part of it.* All of it is in the file above.")
    return _messages(card, [*earlier, [*last, rest]], "")


def whole_text(card: ApprovalRequest) -> WholeText:
    title = f"In full: {shorten(reveal(card.line), 150)}"
    return WholeText(f"request-{card.wait_id}.txt", title, partial(_written_out, card))


def _written_out(card: ApprovalRequest) -> str:
    """`reveal` spells out the bracket that begins a heading, so no text can forge one."""
    return "".join(
        f"⟦ {' '.join(reveal(label).split())} ⟧\n{reveal(text)}\n\n" for label, text in _texts(card)
    )


def _texts(card: ApprovalRequest) -> list[tuple[str, str]]:
    """All that an approver must be able to read in full, under its labels."""
    texts = [("Action", card.line), ("Tool", card.tool)]
    texts += [("Answer given to the tool", answer) for answer in card.answers]
    texts += [("The tool asks you to confirm", card.confirmation), ("Preview", card.diff)]
    texts += [(f"Argument {name}", as_text(value)) for name, value in card.arguments.items()]
    texts += [(f"Default of {name}, not sent", as_text(v)) for name, v in card.defaults.items()]
    return [(label, text) for label, text in texts if text]


def settled(card: ApprovalRequest) -> SlackMessage:
    """Two lines. Only what was approved stands out."""
    standing, is_approved = card.standing, card.standing.state is WaitState.APPROVED
    if standing.was_edited:
        text, line = "Edited", literal("An earlier version of a request", italic=True)
    else:
        text = f"{standing.state.capitalize()}: {preview(reveal(card.line))}"
        style = {"bold": True} if is_approved else {"strike": True}
        line = literal(shorten(reveal(card.line), 300), **style)
    notes = [_GRANTS.get(card.grant or ""), _WAITS.get(card.waits_for or "")] if is_approved else []
    if card.leaves_out_exceptions and is_approved:
        notes.append("The exceptions are left out.")
    if card.editor and not standing.was_edited:
        notes.insert(0, f"Edited by {mention(card.editor)}.")
    words = f"{outcome(standing, card.signers)}\n{' '.join(filter(None, notes))}".strip()
    details = {"accessory": buttons.details(card.wait_id, card.revision)}
    return SlackMessage(text, [rich(paragraph(line)), section(words) | details])


def details(card: ApprovalRequest) -> Block:
    """All that the card showed or shows, and the names that the tool knows things by."""
    is_whole = not is_too_long(card)
    blocks = [*body(card, in_full if is_whole else beginning, is_details=True)]
    if not is_whole or len(blocks) > _MODAL_BLOCKS:
        rest = "The rest is in the thread's file, if it has one, and in the audit log."
        blocks = [*blocks[:_MODAL_BLOCKS], context(f"This is only part of it. {rest}")]
    blocks.append(context(f"Tool: {code(card.tool)}"))
    if card.standing.state is not WaitState.OPEN:
        blocks.append(outcome_line(card.standing, card.signers))
    return modal("Details", blocks)


def _messages(
    card: ApprovalRequest, drawn: list[list[Block]], if_several: str
) -> list[SlackMessage]:
    *earlier, last = drawn
    total, action = len(earlier) + 1, preview(reveal(card.line))
    pages = [
        SlackMessage(f"{action} (part {number} of {total})", blocks)
        for number, blocks in enumerate(earlier, start=1)
    ]
    approvers = mention(*card.approvers) or "Approvers"
    extent = if_several if earlier else ""
    awaited = mention(*(each for each in card.approvers if each not in card.signers)) or approvers
    is_choosy = card.leaves_out_exceptions
    choice = rows.choice(card.rows, leaves_out_exceptions=is_choosy) if card.rows else ""
    why = f"{card.why_it_asks} " if card.why_it_asks else ""
    signed = f":white_check_mark: So far approved by {mention(*card.signers)}"
    foot = [
        section(f"{why}{awaited}, do you approve?{extent}{_whom_it_takes(card)}{choice}"),
        *([context(signed)] if card.signers else []),
        actions(buttons.card(card)),
        context(f"Expires {when(card.due_at)}"),
    ]
    return [*pages, SlackMessage(f"{approvers}, approve this? {action}", last + foot)]


def _whom_it_takes(card: ApprovalRequest) -> str:
    panels = [  # An account's owner is often an approver too, and one click counts for both.
        (members, count)
        for number, (members, count) in enumerate(card.panels)
        if card.are_distinct or len(members) != 1 or (members, count) not in card.panels[:number]
    ]
    if len(panels) <= 1:
        return "".join(f" It takes {count} of you." for _, count in panels if count > 1)
    lines = [
        f"• {mention(*members)}"
        if count == len(members) == 1 and is_person(members[0])
        else f"• {count} of {mention(*members, limit=_MENTIONS_PER_PANEL) or 'an empty list'}"
        for members, count in panels[:_PANELS_SHOWN]
    ]
    if more := panels[_PANELS_SHOWN:]:
        lines.append(f"• {sum(count for _, count in more)} more from other lists")
    return "\n".join([" It takes different people:" if card.are_distinct else " It takes:", *lines])


def group(notice: CardGroup) -> list[SlackMessage]:
    cards, step = notice.cards, buttons.CARDS_PER_BUTTON
    if not notice.is_open:
        text = f"None of the {len(cards)} requests above is waiting any longer."
        return [SlackMessage(text, [context(text)])]
    if notice.has_changed:
        text = "One of these requests has changed, so please decide them one by one."
        return [SlackMessage(text, [context(text)])]
    text = f"Decide the {len(cards)} requests above one by one, or together."
    rows = []
    for start in range(0, len(cards), step):
        some = cards[start : start + step]
        which = "all" if some == cards else f"{start + 1} to {start + len(some)}"
        rows.append(actions(buttons.bulk(some, which)))
    return [SlackMessage(text, [section(text), *rows])]
