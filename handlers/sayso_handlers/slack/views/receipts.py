"""What really ran, from the record: the small print under an answer, and unknown outcomes."""

from collections.abc import Iterator, Sequence

from sayso.domain.notices import LateResult, ReceiptItem, UnknownOutcome
from sayso.domain.transitions import CallState
from sayso_handlers.slack.text.escaping import mrkdwn, reveal, shorten
from sayso_handlers.slack.views import buttons, undos
from sayso_handlers.slack.views.blocks import (
    SlackMessage,
    action,
    actions,
    inert,
    mention,
    preview,
    section,
)

_READS_NAMED = 3
_OUTCOMES = {
    CallState.SUCCEEDED: ":white_check_mark: Done",
    CallState.FAILED: ":x: Failed",
    CallState.UNKNOWN: ":warning: Not confirmed",
    CallState.UNDER_WAY: ":hourglass_flowing_sand: Started, and may still be running",
    CallState.PARTIAL: ":warning: Partly done",
    CallState.REFUSED: ":no_entry_sign: Refused",
    CallState.DENIED: ":no_entry_sign: Not done",
    CallState.SKIPPED: ":heavy_minus_sign: Skipped",
    CallState.WITHDRAWN: ":heavy_minus_sign: Withdrawn",
    CallState.EXPIRED: ":heavy_minus_sign: Expired",
    CallState.UNDELIVERED: ":heavy_minus_sign: Card not delivered",
}
_REPORTED_ERROR = ":warning: The server reported an error"
_JOB_FAILED = ":x: Failed, perhaps halfway"
_FOUND = {True: ":white_check_mark: It happened", False: ":x: It didn't happen"}


def lines(items: Sequence[ReceiptItem], starter: str) -> Iterator[str]:
    """Reads that needed nobody share a line. Everything else gets its own."""
    reads = [item for item in items if _is_quiet_read(item)]
    if named := [*dict.fromkeys(item.line for item in reads)][:_READS_NAMED]:
        more = sum(item.line not in named for item in reads)
        listed = "; ".join(inert(line, 80) for line in named)
        yield f":mag: {listed}" + (f"; and {more:,} more" if more else "")
    yield from (_line(item, starter) for item in items if not _is_quiet_read(item))


def _is_quiet_read(item: ReceiptItem) -> bool:
    needed_someone = item.decided_by or item.by_grant or item.edited_by or item.reason
    return item.is_read and item.outcome is CallState.SUCCEEDED and not needed_someone


def _line(item: ReceiptItem, starter: str) -> str:
    lead = _OUTCOMES[item.outcome] if item.happened is None else _FOUND[item.happened]
    if item.is_read and item.outcome is CallState.PARTIAL:
        lead = ":heavy_minus_sign: Cut short"
    if item.may_have_acted:
        lead = _JOB_FAILED if item.is_job else _REPORTED_ERROR
    line = f"{lead}: {action(item.line, 160)}"
    line += f", {item.count:,} times" if item.count > 1 else ""
    if set(item.asked_by) - {starter}:
        line += f" for {mention(starter)}" if starter else ""
        line += f", asked by {mention(*item.asked_by)}"
    if item.edited_by:
        line += f", edited by {mention(item.edited_by)}"
    if item.by_grant:
        line += ", under a standing approval"
        line += f" from {mention(*item.decided_by)}" if item.decided_by else ""
    elif item.decided_by:
        verb = "denied" if item.outcome is CallState.DENIED else "approved"
        line += f", {verb} by {mention(*item.decided_by)}"
    notes = [inert(item.reason, 450), undos.standing(item.undo) if item.undo else ""]
    return f"{line}. {' '.join(filter(None, notes))}" if any(notes) else line


def unknown_outcome(doubt: UnknownOutcome) -> list[SlackMessage]:
    what, brief = action(doubt.line), preview(reveal(doubt.line))
    if doubt.happened is not None:
        source = f"{mention(doubt.checked_by)} checked" if doubt.checked_by else "The tool said so"
        found = _FOUND[doubt.happened]
        return [SlackMessage(f"{found}: {brief}", [section(f"{found}: {what}. {source}.")])]
    words = (
        f":warning: I can't tell whether this happened: {what}. "
        f"{mrkdwn(shorten(doubt.why, 300))} Please check"
        f"{', then press a button' if doubt.call_id else ''}. "
        "Until then, I won't try it again without approval."
    )
    ways = [actions(buttons.outcome_check(doubt.call_id))] if doubt.call_id else []
    return [SlackMessage(f"I can't tell whether this happened: {brief}", [section(words), *ways])]


def late_result(late: LateResult) -> list[SlackMessage]:
    ending = "it did take effect" if late.succeeded else "it failed, and changed nothing"
    if late.is_job:
        ending = "the job succeeded" if late.succeeded else "the job failed"
    words = f":information_source: A late report on {action(late.line)}: {ending}."
    return [SlackMessage(f"A late report on {preview(late.line)}: {ending}.", [section(words)])]
