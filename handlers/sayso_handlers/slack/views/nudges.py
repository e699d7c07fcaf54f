"""How reminders and announcements look."""

from sayso.domain.ids import is_dm
from sayso.domain.notices import Alert, Announcement, Hint, MovedOn, Nudge, Opening
from sayso_handlers.slack.text.escaping import mrkdwn, reveal, shorten
from sayso_handlers.slack.views.blocks import (
    SlackMessage,
    action,
    context,
    link,
    mention,
    naming,
    place,
    preview,
    section,
)
from sayso_handlers.slack.views.working_state import quoted_block, state_blocks

_NUDGES = {
    "reminder": (":bell:", "this is still waiting for your decision"),
    "escalation": (":bell:", "this has waited too long, so you may now decide it"),
    "nobody_can_approve": (":warning:", "nobody can approve this, so I won't run it"),
    "stuck": (":warning:", "nobody can approve this now"),
}


def nudge(notice: Nudge) -> list[SlackMessage]:
    if notice.why == "still_open":
        return _still_open(notice)
    icon, words = _NUDGES[notice.why]
    lead = f"{mention(*notice.people)}, {words}" if notice.people else words[0].upper() + words[1:]
    markup = f"{icon} {lead}: {action(notice.line)}"
    if notice.barred:
        markup += (
            f". It needs approval from {mention(*notice.barred)}, who took part in asking and so "
            "can't give it. Someone else can ask in a new thread, or an admin can name more "
            "approvers."
        )
    elif notice.why in ("nobody_can_approve", "stuck"):
        markup += ". An admin has to name more approvers."
    return [SlackMessage(f"{lead}: {preview(reveal(notice.line))}", [section(markup)])]


def _still_open(notice: Nudge) -> list[SlackMessage]:
    card = link(*notice.card_in, "The card") if notice.card_in else "The card"
    ways = "An approver can press *Approve* or *Deny* on it, and `!stop` calls it off."
    markup = f"{card} for {action(notice.line)} is still open. {ways}"
    return [SlackMessage(f"The card is still open. {ways}", [section(markup)])]


def moved_on(notice: MovedOn) -> list[SlackMessage]:
    newer = link(notice.channel, notice.thread_ts, "your latest message")
    markup = f":arrow_right: This goes on under {newer}."
    return [SlackMessage("This goes on under your latest message.", [context(markup)])]


def hint(notice: Hint) -> list[SlackMessage]:
    markup = naming(notice.text, notice.people)
    blocks = [section(markup), *state_blocks(notice.state)] if notice.state else []
    return [SlackMessage(markup, blocks)]


def announcement(notice: Announcement) -> list[SlackMessage]:
    markup = f"{mention(notice.by)} {naming(shorten(notice.text, 450), notice.people)}"
    return [SlackMessage(markup, [section(f":gear: {markup}")])]


def alert(notice: Alert) -> list[SlackMessage]:
    markup = naming(notice.text, notice.people).replace("{channel}", place(notice.channel))
    if notice.thread_ts and not is_dm(notice.channel):
        markup += f" {link(notice.channel, notice.thread_ts, 'Open the thread')}"
    quote = [quoted_block(notice.quote)] if notice.quote else []
    return [SlackMessage(markup, [section(f":warning: {markup}"), *quote])]


def opening(notice: Opening) -> list[SlackMessage]:
    lead = f"Scheduled by {mention(*notice.creators) or 'the admins'}"
    blocks = [context(f":alarm_clock: {lead} · {mrkdwn(shorten(notice.timing, 300))}")]
    return [
        SlackMessage(f"{lead}: {preview(notice.prompt)}", [*blocks, quoted_block(notice.prompt)])
    ]
