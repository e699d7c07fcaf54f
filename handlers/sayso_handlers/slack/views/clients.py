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
    CallState.PENDING: "The card is in the thread.",
    CallState.SUCCEEDED: ":white_check_mark: Done.",
    CallState.FAILED: ":x: It went ahead, and failed.",
    CallState.UNKNOWN: ":warning: It went ahead, and did not report back in time.",
    CallState.DENIED: ":no_entry_sign: Denied.",
    CallState.EXPIRED: ":hourglass: Expired.",
    CallState.WITHDRAWN: "Cancelled.",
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
    lead = f":robot_face: *{inert(notice.client, 60)}* asks for approval"
    standing = _STANDINGS.get(notice.outcome, "Refused.")
    if notice.is_approved and notice.outcome is CallState.PENDING:
        standing = ":white_check_mark: Approved."
    blocks = [section(f"{lead}\n{action(notice.line)}"), context(standing)]
    return [SlackMessage(f"Approval wanted: {preview(reveal(notice.line))}", blocks)]


def report(news: JobNews) -> list[SlackMessage]:
    (icon, words), client = _REPORTS[news.outcome], news.client or ""
    blocks = [section(f"{icon} *{inert(client, 60)}* {words}")]
    if news.message.strip():
        blocks.append(quoted_block(news.message))
    return [SlackMessage(f"{preview(client)} {words}", blocks)]
