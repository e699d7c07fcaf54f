"""How a job or a timer looks, while it is under way and once it has ended."""

from sayso.domain.notices import JobNews
from sayso.domain.transitions import CallState
from sayso_handlers.slack.text.escaping import reveal
from sayso_handlers.slack.views import buttons
from sayso_handlers.slack.views.blocks import (
    SlackMessage,
    action,
    actions,
    context,
    inert,
    preview,
    section,
    when,
)

_ENDINGS = {
    CallState.SUCCEEDED: (":white_check_mark:", "Finished"),
    CallState.FAILED: (":x:", "Failed"),
    CallState.UNKNOWN: (":warning:", "No word from"),
}


def job(news: JobNews) -> list[SlackMessage]:
    if news.is_timer:
        return [_timer(news)]
    what, brief = action(news.line), preview(reveal(news.line))
    if news.outcome is not CallState.UNDER_WAY:
        icon, words = _ENDINGS[news.outcome]
        return [SlackMessage(f"{words}: {brief}", [section(f"{icon} {words}: {what}")])]
    started = section(
        f":hourglass_flowing_sand: Started: {what}\n{inert(news.message, 450)}".strip()
    )
    if news.is_undo:
        rest = [context("I'll say how it ends.")]
    elif news.is_unwanted:
        rest = [
            context("I was stopped, but the job itself may still be running. I'll say how it ends.")
        ]
    else:
        words = (
            f"I'll go on when it ends, {when(news.ends_at, 'or')} at the latest. "
            "We can talk meanwhile. *Stop* stops me, but not the job."
        )
        rest = [context(words), actions(buttons.stop(news.run_id or ""))]
    return [SlackMessage(f"Started: {brief}", [started, *rest])]


def _timer(news: JobNews) -> SlackMessage:
    if news.outcome is not CallState.UNDER_WAY:
        words = "I stopped waiting." if news.is_unwanted else "I waited, and went on."
        return SlackMessage(words, [context(words)])
    words = (
        f":hourglass_flowing_sand: I'll {when(news.ends_at, 'continue')}. We can talk meanwhile."
    )
    return SlackMessage("Waiting", [context(words), actions(buttons.stop(news.run_id or ""))])
