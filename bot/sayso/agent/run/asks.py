"""Who asked for a call, and in what words."""

from collections.abc import Callable, Collection

from sayso.domain.events import EventKind
from sayso.domain.inputs import Message
from sayso.domain.notices import Ask
from sayso.store.tables import Call, InboxItem, Run
from sayso.store.thread import ThreadState

_KEPT = 700  # A little more than a card quotes, so that it shows where it has cut.
_QUOTED = 5
_EDITS_READ = 200


def add_ask(thread: ThreadState, user: str, text: str, item: InboxItem) -> None:
    """Every call that the live run proposes from now on follows from this too."""
    ask = Ask(user=user, text=text[:_KEPT], version=f"{item.sent_at.timestamp():.6f}")
    if isinstance(message := item.input, Message):
        if not text and message.change != "deleted":
            text = ", ".join(file.name for file in message.files) or "(no text)"
        version = message.ts if message.changed_ts else message.edited_ts or message.ts
        ask = Ask(
            user=user, text=text[:_KEPT], ts=message.shown_ts, root=message.root, version=version
        )
    thread.run.asks = [*thread.run.asks, ask.model_dump()]


def asks_in(run: Run, count: int | None = None) -> list[Ask]:
    """The first `count` that it heard, or all. In Slack's order, and each as last edited."""
    asks = map(Ask.model_validate, run.asks[:count])
    latest = {ask.ts or number: ask for number, ask in enumerate(asks)}
    return sorted((ask for ask in latest.values() if ask.text), key=said_at)


def said_at(ask: Ask) -> float:
    return float(ask.ts or ask.version or 0)


def first_asked_at(run: Run) -> float:
    """A run that was continued, or that heard a message late, is older than its row."""
    heard = (float(ask["version"]) for ask in run.asks if ask["version"])
    return min([run.asked_at.timestamp(), *heard])


def asks_behind(thread: ThreadState, call: Call) -> list[Ask]:
    return asks_in(thread.get(Run, call.run_id), call.asks)


def has_changed_asks(thread: ThreadState, call: Call) -> bool:
    """Whether a message that led to it has been edited or deleted since."""
    run = thread.get(Run, call.run_id)
    now = {ask.ts: ask.text for ask in asks_in(run)}
    return any(ask.ts and now.get(ask.ts) != ask.text for ask in asks_in(run, call.asks))


def worth_quoting(asks: list[Ask]) -> list[Ask]:
    """The first, the latest few, and each person's latest."""
    last_words = {ask.user: number for number, ask in enumerate(asks)}
    kept = {0, *last_words.values(), *range(len(asks))[-_QUOTED:]}
    return [ask for number, ask in enumerate(asks) if number in kept]


def askers(thread: ThreadState, call: Call) -> list[str]:
    """Its requesters, but for any who did no more than edit a card."""

    def editors() -> set[str | None]:
        return {event.actor for event in thread.past_events(EventKind.EDITED, _EDITS_READ)}

    return askers_in(thread.get(Run, call.run_id), call, editors)


def askers_in(
    run: Run, call: Call, read_editors: Callable[[], Collection[str | None]]
) -> list[str]:
    authors = {run.starter, *(ask["user"] for ask in run.asks[: call.asks])}
    if authors.issuperset(call.requesters):
        return [*call.requesters]
    editors = read_editors()
    return [user for user in call.requesters if user in authors or user not in editors]
