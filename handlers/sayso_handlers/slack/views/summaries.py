"""How answers, receipts and progress look."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sayso.domain.money import dollars
from sayso.domain.notices import LateResult, Progress, ReceiptItem, Remark, Summary, UnknownOutcome
from sayso.domain.transitions import CallState, StopReason, WaitState
from sayso_handlers.slack.text.escaping import chunks, mrkdwn, reveal, shorten
from sayso_handlers.slack.text.markdown import split_markdown
from sayso_handlers.slack.views import buttons
from sayso_handlers.slack.views.blocks import (
    Block,
    SlackMessage,
    WholeText,
    actions,
    addressed,
    code,
    context,
    counted,
    literal,
    mention,
    paginate,
    paragraph,
    preview,
    rich,
    section,
    when,
)
from sayso_handlers.slack.views.working_state import checklist, handing_over, state_blocks

_RECEIPT_BLOCK = 1_900  # What still fits in a message beside the longest part of an answer.

_OUTCOMES = {
    CallState.SUCCEEDED: ":white_check_mark: Ran",
    CallState.FAILED: ":x: Failed:",
    CallState.UNKNOWN: ":warning: *Outcome unknown:*",
    CallState.REFUSED: ":no_entry_sign: Refused:",
    CallState.DENIED: ":no_entry_sign: Denied:",
    CallState.SKIPPED: ":heavy_minus_sign: Skipped:",
    CallState.WITHDRAWN: ":heavy_minus_sign: Withdrawn:",
    CallState.EXPIRED: ":heavy_minus_sign: Expired:",
    CallState.UNDELIVERED: ":heavy_minus_sign: Card undelivered:",
}


def markdown(text: str) -> list[SlackMessage]:
    return [
        SlackMessage(mrkdwn(shorten(part, 300)), [{"type": "markdown", "text": part}])
        for part in split_markdown(text)
    ]


def fallbacks(page: SlackMessage) -> list[SlackMessage]:
    """Plainer forms of part of an answer, since only Slack knows what it will make of Markdown."""
    literally = [
        rich(paragraph(literal(block["text"]))) if block["type"] == "markdown" else block
        for block in page.blocks
    ]
    apology = ":warning: Slack refused this message. An admin can read it with `sayso runs`."
    return [
        SlackMessage(page.text, literally),
        SlackMessage(f"{apology} It began: {page.text}", []),
    ]


def abridged(answer: Summary | Remark, *, has_file: bool) -> list[SlackMessage]:
    """The beginning of an answer that would take too many messages."""
    first, *more = (
        summary(answer, 1) if isinstance(answer, Summary) else markdown(answer.markdown)[:1]
    )
    rest = (
        ":paperclip: *This is only the beginning.* All of it is in the file above."
        if has_file
        else ":warning: *This is only the beginning.* Slack refused the file that held all of it."
    )
    return [SlackMessage(first.text, [context(rest), *first.blocks]), *more]


def whole_text(answer: Summary | Remark) -> WholeText:
    def write() -> str:
        receipt = answer.receipt if isinstance(answer, Summary) else []
        lines = [f"- {item.outcome}: {' '.join(reveal(item.line).split())}" for item in receipt]
        return "\n".join(
            [answer.markdown, *(["", "## What was done", ""] if lines else []), *lines]
        )

    return WholeText("answer.md", "The whole answer", write)


def summary(ended: Summary, most: int | None = None) -> list[SlackMessage]:
    """With `most`, only so many pieces of its text, and of its receipt."""
    pages = markdown(ended.markdown)[:most]
    cost = (
        [f"Cost: {dollars(ended.state.cost_usd)}"] if ended.state and ended.state.cost_usd else []
    )
    is_bare = not ended.receipt and ended.stop_reason is not StopReason.DONE
    done = ["No actions were taken."] if is_bare else _receipt(ended.receipt, ended.starter)
    lines = "\n".join([*done, *cost])
    receipt = [context(chunk.strip()) for chunk in chunks(lines, _RECEIPT_BLOCK)[:most]]
    if ended.stop_reason is StopReason.DONE:
        if pages and len(receipt) <= 1:
            return [*pages[:-1], SlackMessage(pages[-1].text, pages[-1].blocks + receipt)]
        return pages + [SlackMessage("What was done", blocks) for blocks in paginate(receipt)]

    if pages:
        warning = context(":warning: *Unfinished.* These are working notes, not an answer.")
        pages[0] = SlackMessage(f"Unfinished: {pages[0].text}", [warning, *pages[0].blocks])
    if ended.stop_reason is StopReason.ESCALATED and ended.state:
        headline, blocks = handing_over(ended.handed_to, ended.detail)
        blocks += [*state_blocks(ended.state), *receipt]
        return pages + [SlackMessage(headline, each) for each in paginate(blocks)]
    if ended.stopped_by:
        headline = f":black_square_for_stop: *Stopped* by {mention(ended.stopped_by)}."
    elif ended.stop_reason is StopReason.EXPIRED:
        detail = mrkdwn(shorten(ended.detail, 500))
        headline = f":hourglass: {addressed(ended.starter)}*I didn't finish.* {detail}"
    else:
        headline = f":warning: *I didn't finish.* {mrkdwn(shorten(ended.detail, 500))}"
    *earlier, last = paginate([section(headline), *receipt])
    return pages + [SlackMessage(headline, blocks) for blocks in [*earlier, last + _offer(ended)]]


def _offer(ended: Summary) -> list[Block]:
    standing, expired = ended.standing, ended.stop_reason is StopReason.EXPIRED
    label, taken = ("Ask again", "Asked again") if expired else ("Continue", "Continued")
    if ended.wait_id and standing.state is WaitState.OPEN:
        return [actions(buttons.proceed(ended.wait_id, label))]
    if standing.by and standing.at:
        return [context(f"{taken} by {mention(standing.by)} · {when(standing.at)}")]
    return []


def _receipt(items: Sequence[ReceiptItem], starter: str) -> Iterator[str]:
    """Reads that needed nobody are counted. Everything else gets a line."""
    reads: Counter[str] = Counter()
    lines = []
    for item in items:
        needed_someone = item.decided_by or item.by_grant or item.edited_by
        if item.is_read and item.outcome is CallState.SUCCEEDED and not needed_someone:
            reads[item.tool] += 1
            continue
        line = f"{_OUTCOMES[item.outcome]} {code(item.line, 120)}"
        if set(item.asked_by) - {starter}:
            line += f" for {mention(starter)}" if starter else ""
            line += f", asked by {mention(*item.asked_by)}"
        if item.edited_by:
            line += f", edited by {mention(item.edited_by)}"
        if item.by_grant:
            line += ", under a grant"
            line += f" from {mention(*item.decided_by)}" if item.decided_by else ""
        elif item.decided_by:
            verb = "by" if item.outcome is CallState.DENIED else "approved by"
            line += f", {verb} {mention(*item.decided_by)}"
        lines.append(line)
    if reads:
        tools = (code(tool) + (f" ({n} times)" if n > 1 else "") for tool, n in reads.items())
        yield f":mag: Read with {', '.join(tools)}"
    yield from lines


def progress(going: Progress) -> list[SlackMessage]:
    count = f" · {counted(going.actions, 'action')}" if going.actions else ""
    plan = checklist(going.plan, going.steps_done)
    if going.stop_reason:
        words = {
            StopReason.DONE: "Finished",
            StopReason.STOPPED: "Stopped",
            StopReason.ESCALATED: "Handed over",
        }
        text = words.get(going.stop_reason, "Ended unfinished") + count
        return [SlackMessage(text, [context(text), *plan])]
    text = f"{mrkdwn(shorten(going.activity, 200))}…{count}"
    stop = actions(buttons.stop(going.run_id))
    return [SlackMessage(text, [context(f":hourglass_flowing_sand: {text}"), *plan, stop])]


def unknown_outcome(doubt: UnknownOutcome) -> list[SlackMessage]:
    words = (
        f":warning: *Outcome unknown:* {code(doubt.line)}. {mrkdwn(shorten(doubt.why, 300))} "
        "It may or may not have taken effect. I won't run it again without approval."
    )
    return [SlackMessage(f"Outcome unknown: {preview(doubt.line)}", [section(words)])]


def late_result(late: LateResult) -> list[SlackMessage]:
    ending = "it did take effect" if late.succeeded else "it failed, and changed nothing"
    words = f":information_source: *A late report* on {code(late.line)}: {ending}."
    return [SlackMessage(f"A late report on {preview(late.line)}: {ending}.", [section(words)])]
