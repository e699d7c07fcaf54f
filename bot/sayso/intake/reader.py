"""Reading a thread's inbox, in order, beside the loop and never behind it.

What an item needs is looked up outside a transaction, and then it is applied in one. While
Slack cannot tell, the item stays unread, and so does all that was said after it.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import structlog

from sayso.agent import undoing
from sayso.agent.approval.call_terms import FactsByQuery, fact_query_for
from sayso.agent.approval.lookups import FactQuery, Facts
from sayso.agent.definition.definition import Definition
from sayso.agent.outages import next_try
from sayso.agent.run.alerts import alert_admins, send_alert
from sayso.agent.run.job_endings import end_job
from sayso.agent.run.releases import released
from sayso.agent.run.settle import abandon_wait
from sayso.agent.services import Services
from sayso.domain.directory import CannotTellYet, LookupFailed, Person
from sayso.domain.events import EventKind
from sayso.domain.ids import is_group
from sayso.domain.inputs import (
    AnyClick,
    Backfill,
    Choice,
    Continue,
    Decision,
    Edit,
    Firing,
    ForAdmins,
    Form,
    Input,
    Message,
    OutcomeCheck,
    Stop,
    Undelivered,
    UndoClick,
)
from sayso.domain.notices import Alert, Hint
from sayso.domain.transitions import WaitKind, WaitState
from sayso.intake.clicks import take_click
from sayso.intake.dead_ends import approvers_after_answer
from sayso.intake.deadlines import expire, fire_timers
from sayso.intake.history import read_history, without_history
from sayso.intake.incoming import Incoming, Sender, overseers
from sayso.intake.messages import take_message
from sayso.intake.outcome_checks import who_may_check, who_may_go_on
from sayso.intake.scheduler import take_firing
from sayso.intake.undo_clicks import who_sees_to_undos
from sayso.store.engine.database import StoreError
from sayso.store.lanes.leases import Lease, LeaseLost
from sayso.store.tables import Call, InboxItem, InboxState, LaneKind, Wait
from sayso.store.thread import ThreadState
from sayso_tools.support.words import spoken

log = structlog.get_logger()

_SORRY = "Something went wrong inside Sayso, and I couldn't take that in. Please try again."

Apply = Callable[[ThreadState, InboxItem], None]


@dataclass(frozen=True)
class Unread:
    """An item, and what the record says must be looked up for it."""

    id: int | None
    input: Input
    channel: str
    may_wait: bool
    """False once it has waited as long as it may, and for what is only context."""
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
            except CannotTellYet as error:
                log.warning("waiting to look something up", error=str(error))
                await lease.transact(_wait, self._definition.snapshot(), item_id)
                return
            except Exception:  # One bad item must not block those behind it.
                log.exception("could not take in an input", item=item_id)
                unread = await lease.transact(self._take, item_id, self._apologise)

    def _next_unread(self, thread: ThreadState) -> Unread | None:
        while rows := thread.inbox.items(InboxState.UNREAD, limit=1):
            try:
                return self._prepare(thread, rows[0])
            except (ValueError, LookupError):
                log.exception(
                    "set aside an input that could not be prepared",
                    item=rows[0].id,
                )
                _set_aside(thread, rows[0])
        # What came in time has been read before any timer that has fallen due since.
        next_timer = fire_timers(thread, self._definition.snapshot())
        if thread.live_run:
            thread.wake(LaneKind.LOOP)
        thread.release(until=next_timer)
        return None

    def _prepare(self, thread: ThreadState, row: InboxItem) -> Unread:
        if (item := row.input) is None:
            raise ValueError("It is empty.")
        members = set(self._definition.settings.channel(thread.channel).users or ())
        query = None
        if isinstance(item, Decision | Edit):
            card = thread.get(Wait, item.wait_id)
            if card.state is WaitState.OPEN and card.call_id:
                call = thread.get(Call, card.call_id)
                query = fact_query_for(thread, self._definition.settings, call, item.user)
            members = set(query.approver_groups) if query else set()
        elif isinstance(item, Choice | Form):
            if (wait := thread.get(Wait, item.wait_id)).kind is WaitKind.CHECKPOINT:
                able = who_may_go_on(thread, self._definition, thread.get(Call, wait.call_id))
                members = overseers(thread, self._definition.settings) | (
                    able.groups if able else set()
                )
            elif wait.state is WaitState.OPEN and wait.kind is WaitKind.QUESTION:
                after = approvers_after_answer(thread, self._definition, wait, item.user)
                members.update(*(approvers.groups for approvers in after.values()))
        elif isinstance(item, OutcomeCheck):
            members = who_may_check(thread, self._definition, thread.get(Call, item.call_id)).groups
        elif isinstance(item, UndoClick):
            members = who_sees_to_undos(thread, self._definition.settings)
        elif isinstance(item, Stop | Continue) or (isinstance(item, Message) and item.command):
            members |= overseers(thread, self._definition.settings)
        waited = (thread.now - _stored_at(row)).total_seconds()
        is_context = isinstance(item, Message) and not item.is_speech
        may_wait = waited < self._definition.settings.limits.slack_outage and not is_context
        return Unread(row.id, item, thread.channel, may_wait, members, query)

    def _take(self, thread: ThreadState, item_id: int | None, apply: Apply) -> Unread | None:
        row = thread.get(InboxItem, item_id)
        row.state = InboxState.CLOSED
        expire(thread, by=min(row.sent_at, _stored_at(row)))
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
            with _unless_given_up(unread):
                return await read_history(self._services, channel, item)
            return without_history
        known, members = {}, set(unread.members)
        if unread.query and unread.query.needs_look_up:
            known[unread.query] = Facts(None)
            with _unless_given_up(unread):
                known[unread.query] = await self._fact_finder.facts(unread.query)
            members |= known[unread.query].named_groups
        sender = await self._sender(unread, item, members)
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
        item = row.input
        assert isinstance(item, Message | AnyClick)
        return Incoming(thread, self._definition.snapshot(), row, item, sender)

    async def _sender(
        self, unread: Unread, item: Message | AnyClick, members: Collection[str]
    ) -> Sender:
        if isinstance(item, Message) and (item.app is not None or not item.user):
            return Sender(item.user, Person(item.user, item.app or "someone"))
        person, fresh = None, not isinstance(item, Message)
        with _unless_given_up(unread):
            person = await self._directory.person(item.user)
            groups = filter(is_group, members)
            rosters = {each: await self._directory.people_in(each, fresh=fresh) for each in groups}
            return Sender(item.user, person, rosters)
        return Sender(item.user, person, None, was_given_up_on=not unread.may_wait)

    def _apologise(self, thread: ThreadState, row: InboxItem) -> None:
        item = row.input
        if isinstance(item, Message) and (item.app or item.is_past):
            return
        if isinstance(item, Message | AnyClick):
            self._incoming(thread, row, Sender(item.user, None)).hint(_SORRY)


@contextmanager
def _unless_given_up(unread: Unread) -> Iterator[None]:
    """Go on without an answer, unless one may yet come and the item can wait for it."""
    try:
        yield
    except LookupFailed as error:
        if isinstance(error, CannotTellYet) and unread.may_wait:
            raise
        log.warning("could not look something up", error=str(error))


def _stored_at(row: InboxItem) -> datetime:
    return row.stored_at or row.sent_at


def _wait(thread: ThreadState, definition: Definition, item_id: int | None) -> None:
    until = next_try(thread, _stored_at(thread.get(InboxItem, item_id)))
    if thread.row.undoes:  # A click that cannot be checked must not put off the end of an effect.
        until = min(until, undoing.tend(thread, definition) or until)
        thread.wake(LaneKind.LOOP)
    thread.release(until=until)


def _set_aside(thread: ThreadState, row: InboxItem) -> None:
    row.state = InboxState.CLOSED
    thread.log_event(EventKind.SET_ASIDE, actor=row.user, input=row.key)
    under = run.thread_ts if (run := thread.latest_run()) else None
    if row.user:
        thread.outbox.send(Hint(to=row.user, text=_SORRY, people=[]), under)
    text = "I set aside a message or click in {channel} that I couldn't read. It is logged."
    alert_admins(thread.tx, Alert(text=text, channel=thread.channel, thread_ts=under))


def _undelivered(report: Undelivered, thread: ThreadState, _: InboxItem) -> None:
    wait = thread.get(Wait, report.wait_id)
    if wait.state is WaitState.OPEN and wait.kind is WaitKind.RELEASE:
        outcome = released(thread, wait, "its owner could not be sent a DM")
        end_job(thread, thread.get(Call, wait.call_id), wait, WaitState.UNDELIVERED, outcome)
    elif wait.state is WaitState.OPEN:
        why = f"Slack refused the message that asks for it ({spoken(report.why)})."
        abandon_wait(thread, wait, WaitState.UNDELIVERED, why)
