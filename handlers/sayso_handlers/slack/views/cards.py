"""How approval cards look.

Only the last message of a notice is ever edited, so all that can change stands at its foot.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

from sayso.domain.notices import ApprovalRequest, CardGroup
from sayso.domain.transitions import WaitState
from sayso_handlers.slack.text.escaping import chunks, clip, mrkdwn, reveal, shorten, width
from sayso_handlers.slack.views import buttons
from sayso_handlers.slack.views.blocks import (
    Block,
    SlackMessage,
    WholeText,
    actions,
    code,
    context,
    counted,
    literal,
    mention,
    paginate,
    paragraph,
    place,
    preformatted,
    preview,
    quoted,
    rich,
    section,
    when,
)
from sayso_handlers.slack.views.outcome_line import outcome_line

_MOST_MESSAGES = 3
_SURELY_TOO_LONG = 40_000
_BEGINNING = 700
_CHUNK = 2_500
_INLINE = 80
_PANELS_SHOWN = 6
_MENTIONS_PER_PANEL = 6
_DIFF = re.compile(r"^(--- .*\n\+\+\+ |@@ -\d+(,\d+)? \+\d+(,\d+)? @@)", re.MULTILINE)
# Text that would pass for another type, or whose edges could not be seen.
_AMBIGUOUS = re.compile(r'|null|true|false|-?\d+(\.\d+)?|\s+|[ \t].*|.*[ \t]|".*"')


def approval(card: ApprovalRequest, *, is_copy: bool = False) -> list[SlackMessage]:
    """A copy is one that is read away from its thread."""
    pages = paginate(_describe(card, is_copy, _in_full))
    return _messages(
        card, pages, f" This card is {len(pages)} messages long. Please read them all."
    )


def is_too_long(card: ApprovalRequest) -> bool:
    """Whether it is posted abridged, after a file that holds all of it."""
    if sum(len(text) for _, text in _texts(card)) > _SURELY_TOO_LONG:
        return True  # Drawing megabytes would hold up every other thread.
    return len(paginate(_describe(card, True, _in_full))) > _MOST_MESSAGES


def abridged(card: ApprovalRequest, *, is_copy: bool = False) -> list[SlackMessage]:
    *earlier, last = paginate(_describe(card, is_copy, _beginning))[: _MOST_MESSAGES - 1]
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
    texts += [(f"Argument {name}", _as_text(value)) for name, value in card.arguments.items()]
    return [(label, text) for label, text in texts if text]


def cut_short(card: ApprovalRequest) -> SlackMessage:
    """Takes the place of the rest of a card that was called off while it was being posted."""
    blocks = [headline(card), context("I didn't post the rest of this card.")]
    return _settled(card, blocks)


def _settled(card: ApprovalRequest, blocks: list[Block]) -> SlackMessage:
    state = "Edited" if card.standing.was_edited else card.standing.state.capitalize()
    blocks = [*blocks, outcome_line(card.standing, card.signers)]
    return SlackMessage(f"{state}: {preview(reveal(card.line))}", blocks)


def _messages(
    card: ApprovalRequest, body: list[list[Block]], if_several: str
) -> list[SlackMessage]:
    *earlier, last = body
    total, action = len(earlier) + 1, preview(reveal(card.line))
    pages = [
        SlackMessage(f"{action} (part {number} of {total})", blocks)
        for number, blocks in enumerate(earlier, start=1)
    ]
    if card.standing.state is not WaitState.OPEN:
        return [*pages, _settled(card, last)]
    approvers = mention(*card.approvers) or "Approvers"
    extent = if_several if earlier else ""
    signed = f":white_check_mark: Signed by {mention(*card.signers)}"
    foot = [
        section(f"{approvers}, do you approve?{extent}{_whom_it_takes(card)}"),
        *([context(signed)] if card.signers else []),
        actions(buttons.card(card.wait_id, card.revision, grantable=card.grantable)),
        context(f"Expires {when(card.due_at)}"),
    ]
    return [*pages, SlackMessage(f"{approvers}, approve this? {action}", last + foot)]


def _whom_it_takes(card: ApprovalRequest) -> str:
    panels = card.panels
    if len(panels) <= 1:
        return "".join(f" It takes {count} of you." for _, count in panels if count > 1)
    lines = [
        f"• {count} of {mention(*members, limit=_MENTIONS_PER_PANEL) or 'an empty list'}"
        for members, count in panels[:_PANELS_SHOWN]
    ]
    if more := panels[_PANELS_SHOWN:]:
        lines.append(f"• {sum(count for _, count in more)} more from other lists")
    return "\n".join([" It takes different people:" if card.are_distinct else " It takes:", *lines])


def headline(card: ApprovalRequest) -> Block:
    return rich(paragraph(literal(shorten(reveal(card.line), 300), bold=True)))


def _describe(
    card: ApprovalRequest, is_copy: bool, show: Callable[..., Iterator[Block]]
) -> Iterator[Block]:
    yield headline(card)
    risk = "*cannot be undone*" if card.risk == "destructive" else f"a {card.risk}"
    yield context(f"{code(card.tool)} · {risk} · {mrkdwn(shorten(card.purpose, 200))}")
    if is_copy:
        yield context(f"Requested in {place(card.channel)}")
    if card.editor:
        yield context(f":pencil2: Edited by {mention(card.editor)}")
    if card.unknown_attempt:
        yield section(
            f":warning: *An earlier attempt may have taken effect.* The outcome of "
            f"{code(card.unknown_attempt)} is unknown, so approving could do it twice."
        )
    if card.undone_edit:
        editor, names = card.undone_edit
        yield section(
            f":warning: *This goes back to what {mention(editor)} had changed:* "
            f"{', '.join(code(name, 60) for name in names[:10])}."
        )
    if card.doubt:
        yield rich(paragraph(literal("This asks because of its review:")), _excerpt(card.doubt))
    yield from _who_asked(card)
    if card.reason:
        yield rich(
            paragraph(literal("The agent's reason, in its own words:")), _excerpt(card.reason)
        )
    for answer in card.answers:
        yield from show("Answer given to the tool", answer)
    if card.confirmation:
        yield from show("The tool asks you to confirm", card.confirmation)
    if _DIFF.search(card.diff):
        yield from show("Changes", card.diff, language="diff")
    elif card.diff:
        yield from show("Preview", card.diff)
    for name, value in card.arguments.items():
        label, text = shorten(reveal(name), 100), _as_text(value)
        shown = reveal(text[: _INLINE + 1])
        lead = literal(f"{label}: ", bold=True)
        if value is None:  # Never in code, so no text can pass for it.
            yield rich(paragraph(lead, literal("no value", italic=True)))
        elif width(shown) <= _INLINE and "\n" not in shown:
            yield rich(paragraph(lead, literal(shown, code=True)))
        else:
            yield from show(label, text)


def _who_asked(card: ApprovalRequest) -> Iterator[Block]:
    if card.origin != "person" or not card.asks or card.asks[0].user != card.requester:
        yield rich(paragraph(*_asker(card)), _excerpt(card.request or "(no text)"))
    for number, ask in enumerate(card.asks):
        verb = " added:" if number or card.origin != "person" else " asked:"
        author = {"type": "user", "user_id": ask.user}
        yield rich(paragraph(author, literal(verb)), _excerpt(ask.text or "(no text)"))
    if card.asks_left_out:
        yield context(f"And {counted(card.asks_left_out, 'more message')} in the thread.")
    if card.requester and any(ask.user != card.requester for ask in card.asks):
        yield section(f"*The tool acts for {mention(card.requester)}*, who started this.")


def _asker(card: ApprovalRequest) -> list[Block]:
    if card.requester:
        asked = " asked:" if card.origin == "person" else " scheduled this:"
        return [{"type": "user", "user_id": card.requester}, literal(asked)]
    cause = "An app's post" if card.origin == "app" else "A schedule"
    return [literal(f"{cause} started this, with the admins' instructions:")]


def _excerpt(text: str) -> Block:
    return quoted(shorten(reveal(text), 600))


def _in_full(label: str, text: str, language: str | None = None) -> Iterator[Block]:
    for number, chunk in enumerate(chunks(reveal(text), _CHUNK)):
        heading = f"{label}, continued" if number else label
        yield rich(paragraph(literal(heading, bold=True)), preformatted(chunk, language))


def _beginning(label: str, text: str, language: str | None = None) -> Iterator[Block]:
    start = reveal(text[: _BEGINNING + 1])
    if width(start) > _BEGINNING:
        label, start = f"{label}, the first of {len(text):,} characters", clip(start, _BEGINNING)
    yield rich(paragraph(literal(label, bold=True)), preformatted(start, language))


def _as_text(value: object) -> str:
    if isinstance(value, str) and not _AMBIGUOUS.fullmatch(value):
        return value
    compact = json.dumps(value, ensure_ascii=False)
    return compact if len(compact) <= _INLINE else json.dumps(value, ensure_ascii=False, indent=2)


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
