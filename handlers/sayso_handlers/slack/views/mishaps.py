"""What people are told when a post could not be made, or a file could not be read."""

from sayso.domain.ids import is_dm
from sayso.domain.notices import Detour, FileProblem
from sayso_handlers.slack.text.escaping import shorten
from sayso_handlers.slack.views.blocks import (
    SlackMessage,
    code,
    context,
    inert,
    link,
    literal,
    paragraph,
    place,
    preview,
    rich,
    section,
)
from sayso_tools.support.words import spoken

ROOT_DELETED = "root_deleted"
KEPT_FAILING = "kept_failing"

CLOSED = {
    ROOT_DELETED: "the message that began the thread was deleted",
    "is_archived": "the channel is archived",
    "is_inactive": "the channel is archived",
    "not_in_channel": "I am not in the channel",
    "channel_not_found": "the channel is gone, or I am no longer in it",
    "restricted_action": "I am not allowed to post there",
    "posting_to_channel_denied": "I am not allowed to post there",
    "ekm_access_denied": "an admin has suspended posting there",
    "restricted_action_read_only_channel": "the channel is read-only",
    "restricted_action_non_threadable_channel": "the channel takes no replies in threads",
    "restricted_action_thread_locked": "the thread is locked",
    "cannot_reply_to_message": "that message takes no replies",
}
"""The codes which say that nothing can be posted in a place, and what they mean."""

_REASONS = CLOSED | {
    KEPT_FAILING: "Slack kept failing on it",
    "user_not_in_channel": "you are not in the channel",
}


def set_aside(detour: Detour | None) -> SlackMessage:
    """It holds nothing of the post that it stands for, since any of that may be the trouble."""
    about = f" about {place(detour.channel)}" if detour else ""
    words = (
        f"I couldn't post one of my messages{about}: Slack kept failing on it, so I set it aside."
    )
    return SlackMessage(
        words, [section(f":warning: {words} If something is missing, ask me again.")]
    )


def why_by_dm(detour: Detour) -> str:
    reason = _REASONS.get(detour.why) or f"Slack refused it ({inert(spoken(detour.why), 40)})"
    where = "its thread" if is_dm(detour.channel) else place(detour.channel)
    words = f"I couldn't post this in {where}, because {reason}."
    if detour.thread_ts and detour.why != ROOT_DELETED:
        words += f" {link(detour.channel, detour.thread_ts, 'Open the thread')}"
    return words


def forwarded(page: SlackMessage, detour: Detour) -> SlackMessage:
    blocks = page.blocks or [section(page.text)]
    return SlackMessage(page.text, [context(why_by_dm(detour)), *blocks])


def file_problem(notice: FileProblem) -> list[SlackMessage]:
    lead, why = f"I couldn't {notice.attempt}", shorten(notice.why, 1_000)
    blocks = [section(f":warning: {lead} {code(notice.name)}."), rich(paragraph(literal(why)))]
    return [SlackMessage(f"{lead} {preview(f'{notice.name}. {why}')}", blocks)]
