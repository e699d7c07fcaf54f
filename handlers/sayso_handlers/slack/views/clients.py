"""How another program's request looks, around its card."""

from sayso.domain.notices import ClientOpening, JobNews
from sayso.domain.transitions import CallState
from sayso_handlers.slack.text.escaping import reveal
from sayso_handlers.slack.views.blocks import (
    SlackMessage,
    action,
    context,
    inert,
    preview,
    section,
)
from sayso_handlers.slack.views.working_state import quoted_block

_STANDINGS = {
    CallState.PENDING: "Open the thread to decide.",
    CallState.SUCCEEDED: ":white_check_mark: Done.",
    CallState.FAILED: ":x: Approved, but it failed. The thread has its report.",
    CallState.UNKNOWN: ":warning: Approved, but it did not say in time how it went.",
    CallState.DENIED: ":no_entry_sign: Denied.",
    CallState.EXPIRED: ":hourglass: Expired. It has to ask again.",
    CallState.WITHDRAWN: "Cancelled. There is nothing to decide.",
}
_REPORTS = {
    CallState.UNDER_WAY: (
        ":hourglass_flowing_sand:",
        "has used the approval, and has yet to report.",
    ),
    CallState.SUCCEEDED: (":white_check_mark:", "reports that it succeeded."),
    CallState.FAILED: (":x:", "reports that it failed."),
    CallState.UNKNOWN: (":warning:", "used the approval, and never reported. Check what happened."),
}


def opening(notice: ClientOpening) -> list[SlackMessage]:
    asks, standing = "asked", _STANDINGS.get(notice.outcome, "Refused.")
    if notice.outcome is CallState.PENDING and notice.is_approved:
        standing = ":white_check_mark: Approved."
    elif notice.outcome is CallState.PENDING:
        asks = "asks"
    lead = f":robot_face: *{inert(notice.client, 60)}* {asks} for approval"
    line = notice.line.removeprefix(f"{notice.client}: ")
    blocks = [section(f"{lead}\n{action(line)}"), context(standing)]
    return [SlackMessage(f"Approval wanted: {preview(reveal(notice.line))}", blocks)]


def report(news: JobNews) -> list[SlackMessage]:
    (icon, words), client = _REPORTS[news.outcome], news.client or ""
    blocks = [section(f"{icon} *{inert(client, 60)}* {words}")]
    if news.message.strip():
        blocks.append(quoted_block(news.message))
    return [SlackMessage(f"{preview(client)} {words}", blocks)]
