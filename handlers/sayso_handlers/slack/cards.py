"""How approval cards and questions look.

Only the last message of a notice is ever edited, so all that can change stands at its foot.
"""

import json
import re
from collections.abc import Iterator, Sequence

from sayso.notices import ApprovalRequest, Question, Standing
from sayso.transitions import WaitState
from sayso_handlers.slack import buttons
from sayso_handlers.slack.blocks import (
    Block,
    Page,
    actions,
    code,
    context,
    literal,
    mention,
    paginate,
    paragraph,
    preformatted,
    preview,
    quoted,
    rich,
    section,
    when,
)
from sayso_handlers.slack.escaping import chunks, defuse, mrkdwn, reveal, shorten, width

_CHUNK = 2_500
_INLINE = 80
_BUTTON_LABEL = 30  # Slack takes 75, but shows about this much.
_RADIO_LABEL = 75
# Text that would pass for another type, or whose edges could not be seen.
_AMBIGUOUS = re.compile(r'|null|true|false|-?\d+(\.\d+)?|\s+|[ \t].*|.*[ \t]|".*"')


def approval(card: ApprovalRequest) -> list[Page]:
    *earlier, last = paginate(_describe(card))
    total, action = len(earlier) + 1, preview(reveal(card.line))
    pages = [
        Page(f"{action} (part {number} of {total})", blocks)
        for number, blocks in enumerate(earlier, start=1)
    ]
    if card.standing.state is not WaitState.OPEN:
        text = f"{card.standing.state.capitalize()}: {action}"
        return [*pages, Page(text, [*last, context(_verdict(card.standing, card.signers))])]
    approvers = mention(*card.approvers)
    extent = f" This card is {total} messages long. Please read them all." if earlier else ""
    if card.quorum > 1:
        extent += f" It takes {card.quorum} of you."
    signed = f":white_check_mark: Signed by {mention(*card.signers)}"
    foot = [
        section(f"{approvers}, do you approve?{extent}"),
        *([context(signed)] if card.signers else []),
        actions(buttons.decision(card.wait_id, card.revision)),
    ]
    return [*pages, Page(f"{approvers}, approve this? {action}", last + foot)]


def _describe(card: ApprovalRequest) -> Iterator[Block]:
    yield rich(paragraph(literal(shorten(reveal(card.line), 300), bold=True)))
    risk = "*cannot be undone*" if card.risk == "destructive" else f"a {card.risk}"
    yield context(f"{code(card.tool)} · {risk} · {mrkdwn(shorten(card.purpose, 200))}")
    if card.unknown_attempt:
        yield section(
            f":warning: *An earlier attempt may have taken effect.* The outcome of "
            f"{code(card.unknown_attempt)} is unknown, so approving could do it twice."
        )
    asker = {"type": "user", "user_id": card.requester}
    yield rich(paragraph(asker, literal(" asked:")), _excerpt(card.request or "(no text)"))
    if card.reason:
        yield rich(
            paragraph(literal("The agent's reason, in its own words:")), _excerpt(card.reason)
        )
    if card.diff:
        yield from _in_full("Changes", reveal(card.diff))
    for name, value in card.arguments.items():
        label, shown = shorten(reveal(name), 100), reveal(_as_text(value))
        if width(shown) <= _INLINE and "\n" not in shown:
            yield rich(paragraph(literal(f"{label}: ", bold=True), literal(shown, code=True)))
        else:
            yield from _in_full(label, shown)


def _excerpt(text: str) -> Block:
    return quoted(shorten(reveal(text), 600))


def _in_full(label: str, text: str) -> Iterator[Block]:
    for number, chunk in enumerate(chunks(text, _CHUNK)):
        heading = f"{label}, continued" if number else label
        yield rich(paragraph(literal(heading, bold=True)), preformatted(chunk))


def _as_text(value: object) -> str:
    if isinstance(value, str) and not _AMBIGUOUS.fullmatch(value):
        return value
    compact = json.dumps(value, ensure_ascii=False)
    return compact if len(compact) <= _INLINE else json.dumps(value, ensure_ascii=False, indent=2)


def question(asked: Question) -> list[Page]:
    people = mention(*asked.people)
    blocks = [rich(paragraph(literal(asked.text)))]
    if asked.standing.state is not WaitState.OPEN:
        return [Page(preview(asked.text), [*blocks, context(_verdict(asked.standing))])]
    labels = [" ".join(option.split()) for option in asked.options]
    longest = max((width(defuse(label)) for label in labels), default=0)
    if longest > _RADIO_LABEL:
        numbered = [f"{number}. {label}" for number, label in enumerate(labels, start=1)]
        blocks.append(rich(paragraph(literal("\n".join(numbered)))))
        labels = [shorten(defuse(label), _RADIO_LABEL - 1) for label in numbered]
    if labels:
        offer = buttons.choices if longest <= _BUTTON_LABEL else buttons.radios
        blocks.append(actions(offer(asked.wait_id, labels)))
    how = "pick one, or reply in this thread" if labels else "please reply in this thread"
    return [Page(f"{people} {preview(asked.text)}", [*blocks, context(f"{people}, {how}.")])]


def _verdict(standing: Standing, signers: Sequence[str] = ()) -> str:
    who = mention(standing.by) if standing.by else ""
    match standing.state:
        case WaitState.APPROVED:
            verdict = f":white_check_mark: *Approved* by {mention(*signers)}"
        case WaitState.DENIED:
            verdict = f":no_entry_sign: *Denied* by {who}"
        case WaitState.ANSWERED:
            verdict = f"Answered by {who}" + (f": {code(standing.note)}" if standing.note else "")
        case state:
            verdict = f"*{state.capitalize()}.* {mrkdwn(shorten(standing.note, 200))}".strip()
            if who:
                verdict += f" {who} had approved it, but it did not run."
    return f"{verdict} · {when(standing.at)}" if standing.at else verdict
