"""The parts that a notice takes in Slack: a few messages, after a file if it is too long.

What has been posted of a notice decides the rest, so it is finished in the way that it was begun.
"""

import structlog

from sayso.domain import notices
from sayso.domain.transitions import WaitState
from sayso.runtime.outbox import Delivery
from sayso_handlers.slack.client.api import Rejected
from sayso_handlers.slack.views import (
    accounts,
    cards,
    clients,
    jobs,
    mishaps,
    nudges,
    progress,
    questions,
    receipts,
    rows,
    summaries,
    undos,
    working_state,
)
from sayso_handlers.slack.views.blocks import SlackMessage, WholeText

log = structlog.get_logger()

ATTACHED, NOT_ATTACHED = "attached", "not attached"
"""Go on record in place of a ts, which Slack does not give for a file."""

_MOST_MESSAGES_OF_AN_ANSWER = 8


NoticePart = SlackMessage | WholeText | notices.SharedFile


def render(notice: notices.Post | notices.Hint, *, is_copy: bool = False) -> list[SlackMessage]:
    match notice:
        case notices.ApprovalRequest():
            return cards.approval(notice, is_copy=is_copy)
        case notices.CardGroup():
            return cards.group(notice)
        case notices.Nudge():
            return nudges.nudge(notice)
        case notices.MovedOn():
            return nudges.moved_on(notice)
        case notices.Hint():
            return nudges.hint(notice)
        case notices.Announcement():
            return nudges.announcement(notice)
        case notices.Alert():
            return nudges.alert(notice)
        case notices.Opening():
            return nudges.opening(notice)
        case notices.ClientOpening():
            return clients.opening(notice)
        case notices.Question():
            return questions.question(notice)
        case notices.Summary():
            return summaries.summary(notice)
        case notices.Trace():
            return working_state.trace(notice)
        case notices.HandOver():
            return working_state.hand_over(notice)
        case notices.Remark():
            return summaries.markdown(notice.markdown)
        case notices.Progress():
            return progress.progress(notice)
        case notices.JobNews():
            return clients.report(notice) if notice.client else jobs.job(notice)
        case notices.UndoNews():
            return undos.news(notice)
        case notices.SignInOffer():
            return accounts.sign_in(notice, is_copy=is_copy)
        case notices.ResultToShare():
            return accounts.result_to_share(notice, is_copy=is_copy)
        case notices.PrivateResult():
            return accounts.private_result(notice)
        case notices.LateResult():
            return receipts.late_result(notice)
        case notices.UnknownOutcome():
            return receipts.unknown_outcome(notice)
        case notices.FileProblem():
            return mishaps.file_problem(notice)
        case notices.SharedFile():
            return []  # Slack draws the message that holds a file.


def parts_of(delivery: Delivery) -> list[NoticePart]:
    try:
        parts = _parts(delivery)
    except Exception as error:  # Tried again, it would fail again, and block the thread for good.
        log.exception("could not draw a notice", notice=delivery.notice.kind)
        raise Rejected("cannot_be_drawn") from error
    if delivery.detour:
        for number, part in enumerate(parts):
            if isinstance(part, SlackMessage):
                parts[number] = mishaps.forwarded(part, delivery.detour)
                break
    return parts


def next_part(delivery: Delivery, parts: list[NoticePart]) -> tuple[NoticePart, bool]:
    """The part to post, or for an edit the one to show, and whether it is the last."""
    number = len(delivery.parts) - (not delivery.is_new_post)
    if number >= len(parts) - 1:
        return parts[-1], True
    return (parts[number], False) if delivery.is_new_post else (parts[-1], True)


def _parts(delivery: Delivery) -> list[NoticePart]:
    notice, is_copy = delivery.notice, delivery.is_copy
    assert isinstance(notice, notices.Post | notices.Hint)
    first = next(iter(delivery.parts), None)
    has_begun_with_file = first in (ATTACHED, NOT_ATTACHED)
    if isinstance(notice, notices.SharedFile):
        return [notice]
    if isinstance(notice, notices.ApprovalRequest) and notice.standing.state is not WaitState.OPEN:
        return [cards.settled(notice)]
    if isinstance(notice, notices.ResultToShare):
        return [*notice.files, *render(notice, is_copy=is_copy)]
    if isinstance(notice, notices.ApprovalRequest) and notice.rows:
        return [rows.file_of(notice.rows), *cards.approval(notice, is_copy=is_copy)]
    if isinstance(notice, notices.ApprovalRequest) and (
        has_begun_with_file or (not first and cards.is_too_long(notice))
    ):
        return [cards.whole_text(notice), *cards.abridged(notice, is_copy=is_copy)]
    pages = render(notice, is_copy=is_copy)
    if isinstance(notice, notices.Summary | notices.Remark) and (
        has_begun_with_file or (not first and len(pages) > _MOST_MESSAGES_OF_AN_ANSWER)
    ):
        beginning = summaries.abridged(notice, has_file=first != NOT_ATTACHED)
        return [summaries.whole_text(notice), *beginning]
    return [*pages]
