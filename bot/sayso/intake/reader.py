"""Reading a thread's inbox, in order, beside the loop and never behind it.

What an item needs is looked up outside a transaction, and then it is applied in one.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import structlog

from sayso.agent.approval.call_terms import FactsByQuery, fact_query_for
from sayso.agent.approval.lookups import FactQuery
from sayso.agent.run.alerts import send_alert
from sayso.agent.run.settle import abandon_wait
from sayso.agent.services import Services
from sayso.domain.directory import LookupFailed, Person, groups_of
from sayso.domain.ids import is_group
from sayso.domain.inputs import (
    AnyClick,
    Backfill,
    Continue,
    Decision,
    Edit,
    Firing,
    ForAdmins,
    Input,
    Message,
    Stop,
    Undelivered,
)
from sayso.domain.transitions import WaitState
from sayso.intake.clicks import take_click
from sayso.intake.deadlines import expire, fire_timers
from sayso.intake.history import read_history, without_history
from sayso.intake.incoming import Incoming, Sender, overseers
from sayso.intake.messages import take_message
from sayso.intake.scheduler import take_firing
from sayso.store.engine.database import StoreError
from sayso.store.lanes.leases import Lease, LeaseLost
from sayso.store.tables import Call, InboxItem, InboxState, LaneKind, Wait
from sayso.store.thread import ThreadState

log = structlog.get_logger()

Apply = Callable[[ThreadState, InboxItem], None]


@dataclass(frozen=True)
class Unread:
    """An item, and what the record says must be looked up for it."""

    id: int | None
    input: Input
    channel: str
    members: Collection[str] = ()
    """The sender's groups matter only among these."""
    query: FactQuery | None = None

    @property
    def needs_look_up(self) -> bool:
        """Of anything but its sender."""
        return any(map(is_group, self.members)) or bool(self.query and self.query.needs_look_up)


class Intake:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._definition = services.definition
        self._settings = services.definition.settings
        self._directory = services.directory
        self._fact_finder = services.fact_finder

    def first_step(self, thread: ThreadState) -> Unread | None:
        """A decision that needs no look-up is taken in the transaction that stores it."""
        unread = self._next_unread(thread)
        if unread and isinstance(click := unread.input, Decision) and not unread.needs_look_up:
            person = self._directory.person_to_hand(click.user)
            if person:
                return self._take(
                    thread, unread.id, self._clicked(click, Sender(click.user, person))
                )
        return unread

    async def run(self, lease: Lease, unread: Unread | None) -> None:
        unread = unread or await lease.transact(self._next_unread)
        while unread:
            item_id = unread.id
            try:
                unread = await lease.transact(self._take, item_id, await self._look_up(unread))
            except (LeaseLost, StoreError):
                raise
            except Exception:  # One bad item must not block those behind it.
                log.exception("could not take in an input", item=item_id)
                unread = await lease.transact(self._take, item_id, self._apologise)

    def _next_unread(self, thread: ThreadState) -> Unread | None:
        # What came in time is read before any timer that has fallen due since.
        next_timer = None if thread.inbox.has(InboxState.UNREAD) else fire_timers(thread)
        for row in thread.inbox.items(InboxState.UNREAD, limit=1):
            return self._prepare(thread, row)
        if thread.live_run:
            thread.wake(LaneKind.LOOP)
        thread.release(until=next_timer)
        return None

    def _prepare(self, thread: ThreadState, row: InboxItem) -> Unread:
        item = row.input
        assert item is not None  # Only an input is ever unread.
        members = set(self._settings.channel(thread.channel).users or ())
        query = None
        if isinstance(item, Decision | Edit):
            card = thread.get(Wait, item.wait_id)
            if card.state is WaitState.OPEN and card.call_id:
                query = fact_query_for(thread, self._settings, thread.get(Call, card.call_id))
            members = set(query.approver_groups) if query else set()
        elif isinstance(item, Stop | Continue) or (isinstance(item, Message) and item.command):
            members |= overseers(thread, self._settings)
        return Unread(row.id, item, thread.channel, members, query)

    def _take(self, thread: ThreadState, item_id: int | None, apply: Apply) -> Unread | None:
        row = thread.get(InboxItem, item_id)
        row.state = InboxState.CLOSED
        expire(thread, by=row.sent_at)
        apply(thread, row)
        return self._next_unread(thread)

    async def _look_up(self, unread: Unread) -> Apply:
        item, channel = unread.input, unread.channel
        if isinstance(item, Undelivered):
            return partial(_undelivered, item)
        if isinstance(item, Firing):
            return partial(take_firing, item)
        if isinstance(item, ForAdmins):
            admins = await self._fact_finder.admins()
            return lambda thread, _: send_alert(thread.tx, item.alert, admins)
        if isinstance(item, Backfill):
            try:
                return await read_history(self._services, channel, item)
            except LookupFailed as error:
                log.warning("could not read the thread", error=str(error))
                return without_history
        known, members = {}, set(unread.members)
        if unread.query and unread.query.needs_look_up:
            facts = known[unread.query] = await self._fact_finder.facts(unread.query)
            members.update(*facts.named.values())
        sender = await self._sender(item, members)
        if not isinstance(item, Message):
            return self._clicked(item, sender, known)
        text = await self._directory.readable(item.after_command if item.command else item.text)
        clean = self._definition.redactor.text(text)
        return lambda thread, row: take_message(self._incoming(thread, row, sender), clean)

    def _clicked(self, click: AnyClick, sender: Sender, known: FactsByQuery | None = None) -> Apply:
        return lambda thread, row: take_click(
            self._incoming(thread, row, sender), click, known or {}
        )

    def _incoming(self, thread: ThreadState, row: InboxItem, sender: Sender) -> Incoming:
        item = row.input  # Read again, since a stop may have overtaken it during the look-up.
        assert isinstance(item, Message | AnyClick)
        return Incoming(thread, self._definition.snapshot(), row, item, sender)

    async def _sender(self, item: Message | AnyClick, members: Collection[str]) -> Sender:
        if isinstance(item, Message) and item.app is not None:
            return Sender(item.user, Person(item.user, item.app))
        try:
            person = await self._directory.person(item.user)
        except LookupFailed as error:
            log.warning("could not look up a person", user=item.user, error=str(error))
            return Sender(item.user, None)
        try:
            fresh = not isinstance(item, Message)
            return Sender(
                item.user, person, await groups_of(self._directory, item.user, members, fresh=fresh)
            )
        except LookupFailed as error:
            log.warning("could not look up a group", error=str(error))
            return Sender(item.user, person, groups=None)

    def _apologise(self, thread: ThreadState, row: InboxItem) -> None:
        item = row.input
        if isinstance(item, Message) and (item.app or item.is_past):
            return
        if isinstance(item, Message | AnyClick):
            self._incoming(thread, row, Sender(item.user, None)).hint(
                "Something went wrong inside Sayso, and I couldn't take that in. Please try again."
            )


def _undelivered(report: Undelivered, thread: ThreadState, _: InboxItem) -> None:
    wait = thread.get(Wait, report.wait_id)
    if wait.state is WaitState.OPEN:
        why = f"Slack refused the message that asks for it ({report.why})."
        abandon_wait(thread, wait, WaitState.UNDELIVERED, why)
