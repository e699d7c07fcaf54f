"""Reading a thread's inbox, in order, beside the loop and never behind it.

Each item is looked up outside a transaction and then applied in one.
"""

from collections.abc import Callable, Sequence
from functools import partial

import structlog

from sayso.agent.clicks import take_click
from sayso.agent.hearing import take_message
from sayso.agent.outcomes import settle
from sayso.agent.reception import Reception, Sender
from sayso.agent.waits import close_wait
from sayso.directory import Directory, LookupFailed, Person
from sayso.inputs import INPUT, Backfill, Click, Decision, Input, Message, Undelivered
from sayso.redaction import Redactor
from sayso.settings import Settings
from sayso.store.database import StoreError
from sayso.store.leases import Lease, LeaseLost
from sayso.store.tables import Call, InboxItem, InboxState, LaneKind, Wait
from sayso.store.thread import ThreadState
from sayso.transitions import CallState, WaitState

log = structlog.get_logger()

Apply = Callable[[ThreadState, InboxItem], None]
Unread = tuple[InboxItem, str]

_MAX_HISTORY_CHARACTERS = 400_000


class Intake:
    def __init__(self, settings: Settings, directory: Directory, redactor: Redactor) -> None:
        self._settings = settings
        self._directory = directory
        self._redactor = redactor

    async def run(self, lease: Lease) -> None:
        unread = await lease.change(_next_unread)
        while unread:
            item, channel = unread
            try:
                apply = await self._look_up(INPUT.validate_python(item.payload), channel)
                unread = await lease.change(_take, item.id, apply)
            except (LeaseLost, StoreError):
                raise
            except Exception:  # One bad item must not block those behind it.
                log.exception("could not take in an input", item=item.id)
                unread = await lease.change(_take, item.id, self._apologise)

    async def _look_up(self, item: Input, channel: str) -> Apply:
        if isinstance(item, Undelivered):
            return partial(_undelivered, item)
        if isinstance(item, Backfill):
            try:
                return partial(_backfill, item, await self._directory.history(channel, item.root))
            except LookupFailed as error:
                log.warning("could not read the thread", error=str(error))
                return _without_history
        reception = partial(
            Reception,
            settings=self._settings,
            sender=await self._sender(item, channel),
            thread_ts=item.thread_ts,
        )
        if isinstance(item, Click):
            return lambda thread, row: take_click(reception(thread, item=row), item)
        text = await self._directory.readable(item.after_command if item.command else item.text)
        text = self._redactor.text(text)
        return lambda thread, row: take_message(reception(thread, item=row), text)

    async def _sender(self, item: Message | Click, channel: str) -> Sender:
        if isinstance(item, Message) and item.app is not None:
            return Sender(item.user, Person(item.user, item.app))
        try:
            person = await self._directory.person(item.user)
        except LookupFailed as error:
            log.warning("could not look up a person", user=item.user, error=str(error))
            return Sender(item.user, None)
        if isinstance(item, Message) and not item.command:
            return Sender(item.user, person)
        named = [*self._settings.channel(channel).approvers]
        named += [] if isinstance(item, Decision) else self._settings.admins
        try:
            return Sender(item.user, person, await self._directory.groups_of(item.user, named))
        except LookupFailed as error:
            log.warning("could not look up a group", error=str(error))
            return Sender(item.user, person, groups=None)

    def _apologise(self, thread: ThreadState, row: InboxItem) -> None:
        if row.user and not (row.payload.get("app") or row.payload.get("is_past")):
            sender, thread_ts = Sender(row.user, None), row.payload.get("thread_ts")
            Reception(thread, self._settings, row, sender, thread_ts).hint(
                "Something went wrong inside Sayso, and I couldn't take that in. Please try again."
            )


def _next_unread(thread: ThreadState) -> Unread | None:
    if unread := thread.inbox(InboxState.UNREAD, limit=1):
        return unread[0], thread.channel
    if thread.live_run:
        thread.wake(LaneKind.LOOP)
    thread.release()
    return None


def _take(thread: ThreadState, item_id: int | None, apply: Apply) -> Unread | None:
    row = thread.get(InboxItem, item_id)
    row.state = InboxState.CLOSED
    apply(thread, row)
    return _next_unread(thread)


def _backfill(
    joined: Backfill, history: Sequence[Message], thread: ThreadState, row: InboxItem
) -> None:
    earlier = [message for message in history if float(message.ts) < float(joined.joined_ts)]
    # Replies that are already in the inbox come next, and must find everyone counted.
    speakers = [message.user for message in earlier if message.app is None]
    thread.row.people = list(dict.fromkeys([*thread.row.people, *speakers]))
    room, kept = _MAX_HISTORY_CHARACTERS, []
    for message in [*earlier[:1], *reversed(earlier[1:])]:  # The root, then the latest.
        if (room := room - len(message.text)) >= 0:
            kept.append(message.model_copy(update={"is_past": True}))
    for message in [*kept, *history[len(earlier) :]]:
        thread.receive(message.key, message)
    if left_out := len(earlier) - len(kept):
        row.state, row.line = InboxState.OVERHEARD, f"[{left_out} older messages are left out.]"


def _without_history(thread: ThreadState, row: InboxItem) -> None:
    thread.row.people = [*thread.row.people, "unknown"]  # So nobody counts as alone with the bot.
    row.state = InboxState.OVERHEARD
    row.line = "[The earlier messages of this thread could not be read.]"


def _undelivered(report: Undelivered, thread: ThreadState, _: InboxItem) -> None:
    wait = thread.get(Wait, report.wait_id)
    if wait.state is WaitState.OPEN:
        close_wait(thread, wait, WaitState.UNDELIVERED)
        if wait.call_id:
            why = f"Slack refused the message that asks for it ({report.why})."
            settle(thread, thread.get(Call, wait.call_id), CallState.UNDELIVERED, why)
