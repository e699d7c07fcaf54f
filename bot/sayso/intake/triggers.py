"""What the post of an app that a channel has named as a trigger does.

Each post has a thread of its own, so what people say under it is answered there. A later post about
the same alert starts nothing, and the first post's thread is sent a copy, which it overhears.
"""

from datetime import timedelta

import regex
import structlog

from sayso.agent.definition.prompt import quote, quoted_lines
from sayso.agent.run import lifecycle
from sayso.domain.events import EventKind
from sayso.domain.inputs import Message
from sayso.domain.notices import Alert, Remark, Seen
from sayso.domain.transitions import WaitKind
from sayso.intake.incoming import Incoming
from sayso.settings.conduct import search
from sayso.settings.schema import Trigger
from sayso.store import repeats
from sayso.store.repeats import Holder
from sayso.store.tables import InboxState, Origin
from sayso_tools.support.fingerprints import digest

log = structlog.get_logger()

_HOUR = timedelta(hours=1)
_LINKS_AN_HOUR = 3
_COPIES_FOR_THE_MODEL = 5
_QUOTED_CHARACTERS = 300
_TALLY, _SECOND_TALLY = "repeats", "repeats:2"


def take_trigger(incoming: Incoming, message: Message, text: str) -> bool:
    """False if the post is no more than overheard."""
    thread = incoming.thread
    triggers = incoming.settings.triggers(thread.channel, message.app_ids)
    matching = next((t for t in triggers if t.match is None or _search(t.match, text)), None)
    if repeats.is_copy(incoming.item):
        _overhear_copy(incoming, text, matches=matching is not None)
        return True
    if thread.latest_run():
        return False
    if matching is None:
        for trigger in triggers:
            _take_news(incoming, message, trigger, text)
    elif _take_alert(incoming, message, matching, text):
        return True
    # Nothing runs here, so a lone reply such as "on it" is not meant for the bot.
    thread.row.people = [*thread.row.people, message.user]
    return False


def _take_alert(incoming: Incoming, message: Message, trigger: Trigger, text: str) -> bool:
    """Whether it started a run."""
    thread, alert = incoming.thread, _alert_in(text, trigger)
    holder = repeats.holder_of(thread, alert) if alert else None
    if holder and _takes_repeats(holder, incoming, trigger):
        _send_on(incoming, message, holder, "This alert has a thread, so I did not start again.")
        return False
    if not _is_within_cap(incoming, message, trigger):
        return False
    _start(incoming, message, trigger, text)
    if alert:
        repeats.hold(thread, alert)
    if holder and _came_early(holder, incoming) and isinstance(news := holder.post.input, Message):
        repeats.send_copy(thread, news)
    return True


def _take_news(incoming: Incoming, message: Message, trigger: Trigger, text: str) -> None:
    """A post that does not match, such as one that says that an alert is resolved."""
    if (alert := _alert_in(text, trigger)) is None:
        return
    holder = repeats.holder_of(incoming.thread, alert)
    if holder and _takes_repeats(holder, incoming, trigger):
        _send_on(incoming, message, holder, "I passed this on to the alert's thread.")
    elif not (holder and _came_early(holder, incoming)):
        repeats.hold(incoming.thread, alert)  # It may have overtaken the alert itself.


def _alert_in(text: str, trigger: Trigger) -> str | None:
    """A digest, since it outlives a purge. Each trigger has alerts of its own."""
    found = _search(trigger.key, text) if trigger.key else None
    name = (found[1 if found.re.groups else 0] or "").strip() if found else ""
    return digest(trigger.app, trigger.match, name) if name else None


def _search(pattern: str, text: str) -> "regex.Match[str] | None":
    try:
        return search(pattern, text)
    except TimeoutError:
        log.warning("a trigger's pattern took too long, and counts as not found", pattern=pattern)
        return None


def _takes_repeats(holder: Holder, incoming: Incoming, trigger: Trigger) -> bool:
    """Also past the window while work goes on there, which a second run might do again."""
    if holder.post.heard_at is None:
        return False
    age = (incoming.item.sent_at - holder.post.sent_at).total_seconds()
    waits = [wait for wait in holder.thread.open_waits() if wait.kind is not WaitKind.CONTINUE]
    return age <= trigger.repeat_window or bool(holder.thread.live_run or waits)


def _came_early(holder: Holder, incoming: Incoming) -> bool:
    """Its post started nothing, and was read before this one although it was sent after."""
    return holder.post.heard_at is None and holder.post.sent_at > incoming.item.sent_at


def _is_within_cap(incoming: Incoming, message: Message, trigger: Trigger) -> bool:
    thread = incoming.thread
    started = thread.inbox.times_heard(message.user, thread.now - _HOUR, in_channel=True)
    if started < trigger.max_per_hour:
        return True
    thread.log_event(EventKind.TRIGGER_SKIPPED, app=trigger.app)
    words = f"This app is past its cap of {trigger.max_per_hour} an hour, so I did not start."
    if thread.inbox.note(f"cap:{thread.channel}:{trigger.app}:{thread.now:%Y%m%d%H}", ""):
        thread.outbox.send(Remark(markdown=f"{words} Mention me if I should."), message.root)
    return False


def _start(incoming: Incoming, message: Message, trigger: Trigger, text: str) -> None:
    """The admins' instructions are the request. The app's own words are only data."""
    thread = incoming.thread
    incoming.item.heard_at = thread.now
    thread.outbox.send(Seen(ts=message.ts), message.root, f"seen:{message.ts}")
    lifecycle.start(
        thread, "", trigger.instructions, message.root, incoming.item.sent_at, Origin.APP
    )
    thread.log_event(EventKind.HEARD, text=trigger.instructions)
    post = quote(incoming.sender.shown, "overheard from an app", incoming.item.sent_at, text)
    task = f"[The admins, to you, about that post]\n{quoted_lines(trigger.instructions)}"
    incoming.pass_on(InboxState.HEARD, f"{post}\n\n{task}")


def _send_on(incoming: Incoming, message: Message, holder: Holder, words: str) -> None:
    thread = incoming.thread
    repeats.send_copy(holder.thread, message)
    thread.inbox.note(
        f"sent_on:{message.key}",
        "[That alert was posted before, and you took it up in another thread. "
        "Actions may have been taken there, or be waiting for approval.]",
    )
    hour = (incoming.item.sent_at - holder.post.sent_at) // _HOUR
    links = (f"link:{holder.thread.id}:{hour}:{number}" for number in range(_LINKS_AN_HOUR))
    if any(thread.inbox.note(link, "") for link in links):
        pointer = Alert(text=words, channel=thread.channel, thread_ts=holder.root.ts)
        thread.outbox.send(pointer, message.root)


def _overhear_copy(incoming: Incoming, text: str, *, matches: bool) -> None:
    """What is only overheard wakes no model, and overtakes no call."""
    thread, item = incoming.thread, incoming.item
    count, latest = repeats.copies_read(thread)
    manner = f"overheard from an app, post {count + 1} about this alert"
    incoming.pass_on(InboxState.OVERHEARD, quote(incoming.sender.shown, manner, item.sent_at, text))
    unseen = [*filter(repeats.is_copy, thread.inbox.items(InboxState.OVERHEARD))]
    for stale in unseen[:-_COPIES_FOR_THE_MODEL]:
        stale.state, stale.line = InboxState.CLOSED, ""

    # An edit notifies nobody, so the first post that does not match gets a message of its own.
    key = _SECOND_TALLY if not matches or thread.outbox.notice(_SECOND_TALLY) else _TALLY
    posts = "is one more post" if count == 1 else f"are {count:,} more posts"
    words = f"There {posts} about this alert. Mention me if that changes what I should do."
    root = repeats.root_of(thread)
    if root is None or item.sent_at < latest or item.sent_at.timestamp() < float(root.ts):
        thread.outbox.amend(key, text=words)  # It came late, so what is quoted stays.
    else:
        shown = text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}…"
        thread.outbox.send(Alert(text=words, channel=thread.channel, quote=shown), root.ts, key)
