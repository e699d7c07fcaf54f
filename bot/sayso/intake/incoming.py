"""What messages and clicks have in common: a person, their standing, and a private reply."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from sayso import telemetry
from sayso.agent.approval.call_terms import signatures
from sayso.agent.approval.requests import revise
from sayso.agent.definition.definition import Definition
from sayso.agent.definition.prompt import quote
from sayso.agent.run import lifecycle
from sayso.agent.run.asks import add_ask
from sayso.agent.run.jobs import is_awaited
from sayso.agent.run.settle import settle
from sayso.agent.run.waits import close_wait
from sayso.authority.people import may_steer, refusal
from sayso.authority.signing import Signature
from sayso.domain.directory import Person
from sayso.domain.events import EventKind
from sayso.domain.inputs import AnyClick, Message, Stop, WaitClick
from sayso.domain.notices import Hint, WorkingState
from sayso.domain.transitions import CallState, WaitState
from sayso.intake.stop import is_meant_for, jobs_meant_by, stop_jobs, stop_run
from sayso.settings import Settings
from sayso.store.tables import Call, InboxItem, InboxState, Run, Wait
from sayso.store.thread import ThreadState

NOT_YOURS = "Only the people who asked for this, its approvers and admins can do that."
UNCHECKED = "I couldn't check whether you may do that, so I did nothing. Please try again."

_STOP_IT_THERE = (
    " To call off a card above, press *Deny*, or send `!stop` in the card's own thread."
)


@dataclass(frozen=True)
class Sender:
    id: str
    person: Person | None
    """None if the lookup failed."""
    rosters: Mapping[str, Collection[str]] | None = field(default_factory=dict)
    """The people in each group that matters here. None if that lookup failed."""
    was_given_up_on: bool = False
    """Slack stayed unwell for as long as input waits."""

    @property
    def groups(self) -> list[str]:
        return [group for group, people in (self.rosters or {}).items() if self.id in people]

    @property
    def signature(self) -> Signature:
        return Signature(self.id, self.groups)

    @property
    def shown(self) -> Person:
        return self.person or Person(self.id, "someone")


@dataclass(frozen=True)
class Incoming:
    """One inbox item being taken in. Unless something passes it on, the model never sees it."""

    thread: ThreadState
    definition: Definition
    item: InboxItem
    input: Message | AnyClick
    sender: Sender

    @property
    def settings(self) -> Settings:
        return self.definition.settings

    def hint(
        self, text: str, *people: str, key: str | None = None, state: WorkingState | None = None
    ) -> None:
        hint = Hint(to=self.sender.id, text=text, people=[*people], state=state)
        given, under = self.input, self.input.thread_ts
        if isinstance(given, Message) and given.in_dm:  # There, every reply starts a thread.
            under = given.root
        self.thread.outbox.send(hint, under, key, channel=given.channel)

    def refuse(self, text: str, *people: str) -> None:
        given = self.input
        wait = self.thread.get(Wait, given.wait_id) if isinstance(given, WaitClick) else None
        call = self.thread.get(Call, wait.call_id) if wait and wait.call_id else None
        why = text.replace("{people}", ", ".join(people))
        self.thread.log_event(
            EventKind.REFUSED, call=call, actor=self.sender.id, input=given.kind, why=why
        )
        self.hint(text, *people)

    def ignore(self, reason: str) -> None:
        ts = self.input.ts if isinstance(self.input, Message) else None
        ids = {"thread": self.thread.id, "ts": ts, "user": self.sender.id}
        self.thread.tx.after_commit.append(lambda: telemetry.ignored(reason, **ids))

    def admit(self, *, as_user: bool = True) -> bool:
        """Whether the bot acts for the sender. If not, they are told why."""
        channel_settings = self.settings.channel(self.thread.channel)
        why = refusal(self.sender.person, allow_guests=channel_settings.allow_guests)
        limited = as_user and channel_settings.users is not None
        if not why and limited and not self.sender.signature.is_among(channel_settings.users or ()):
            why = "You are not among the people who may use me here. An admin can add you."
            if self.sender.rosters is None:
                why = "I couldn't check whether you may use me here. Please try again."
        if why:
            self.refuse(why)
        return why is None

    def is_within_rate(self) -> bool:
        thread, limit = self.thread, self.settings.limits.messages_per_minute
        if (
            thread.inbox.times_heard(self.sender.id, since=thread.now - timedelta(minutes=1))
            < limit
        ):
            self.item.heard_at = thread.now
            return True
        self.ignore("too_many_messages")
        self.hint(
            f"That is more than {limit} messages in a minute, so I am leaving the rest unread. "
            "Wait a little, then send what you need again.",
            key=f"rate:{self.sender.id}:{thread.now:%Y%m%d%H%M}",  # One note for a whole flood.
        )
        return False

    @property
    def oversees(self) -> bool:
        is_named = self.sender.signature.is_among(overseers(self.thread, self.settings))
        return is_named or self.sender.shown.is_admin

    @property
    def is_under_a_copy(self) -> bool:
        """Whether it replies, in a DM, to a post from another thread, such as a card."""
        given = self.input
        is_dm_reply = isinstance(given, Message) and given.in_dm and given.thread_ts
        return bool(is_dm_reply) and self.thread.latest_run() is None

    def may_steer(self, run: Run) -> bool:
        sender = self.sender
        allowed = may_steer(sender.id, run.requesters, oversees=self.oversees)
        if not allowed:
            self.refuse(NOT_YOURS if sender.person and sender.rosters is not None else UNCHECKED)
        return allowed

    def join(self, text: str) -> None:
        """Count what the sender said toward the live run."""
        thread, run, user = self.thread, self.thread.run, self.sender.id
        if run.starter and user not in run.requesters:
            lifecycle.note_newcomer(thread, user)
        lifecycle.take_input(thread, requester=user)
        add_ask(thread, user, text, self.item)

    def pass_on(self, state: InboxState, line: str) -> None:
        self.item.state, self.item.line = state, line

    def answer(self, question: Wait, text: str, shown: str = "") -> None:
        thread, user = self.thread, self.sender.id
        call = thread.get(Call, question.call_id)
        quoted = quote(self.sender.shown, "to you", self.item.sent_at, text)
        close_wait(thread, question, WaitState.ANSWERED, by=user, note=shown)
        self.join(text)
        if not isinstance(self.input, Message):  # A typed answer is on record already.
            thread.log_event(EventKind.HEARD, actor=user, text=text)
            self.item.words = text
        if call.is_action:  # The tool asked. Whoever steers it this way has asked for it too.
            call.answers, call.asks = [*call.answers, text], len(thread.run.asks)
            call.requesters = [*dict.fromkeys([*call.requesters, user])]
            card = thread.card_of(call) or thread.card_for_rows(call)
            signers = {each.user for each in signatures(thread, card)} if card else {user}
            if call.state is CallState.PENDING and signers != {user}:  # They have not seen this.
                revise(thread, call, "", confirmation=thread.revision(call).confirmation)
            self.pass_on(InboxState.OVERHEARD, f"[An answer to {call.tool}'s question:]\n{quoted}")
        else:
            settle(thread, call, CallState.SUCCEEDED, quoted)
            # The words are in the result. Being heard stops calls that were planned without them.
            self.pass_on(InboxState.HEARD, "")

    def stop(self) -> None:
        thread, run = self.thread, self.thread.live_run
        if not (isinstance(self.input, Stop) and self.input.run_id):
            whose = lifecycle.ANYONE if self.oversees else self.sender.id
            lifecycle.note_stop(thread, self.item, whose)
        jobs = jobs_meant_by(thread, self.item)
        is_waited_for = any(is_awaited(thread.get(Call, job.call_id)) for job in jobs)
        is_for_the_run = run is not None and (is_waited_for or is_meant_for(run, self.item))
        if jobs and not is_for_the_run:
            if self.sender.was_given_up_on or self.may_steer(thread.get(Run, jobs[0].run_id)):
                stop_jobs(thread, jobs, self.sender.id)
        elif run is None or not is_for_the_run:
            elsewhere = _STOP_IT_THERE if self.is_under_a_copy else ""
            self.hint(
                "That has already finished." if run else f"Nothing is running here.{elsewhere}"
            )
        # To go on past what may be an admin's stop is worse than to stop for a bystander.
        elif self.sender.was_given_up_on or self.may_steer(run):
            stop_run(thread, self.item)


def overseers(thread: ThreadState, settings: Settings) -> set[str]:
    """The admins, the channel's approvers, and those of any open card."""
    channel_settings = settings.channel(thread.channel, thread.changes)
    lists = [settings.admins, channel_settings.approvers, *channel_settings.require]
    lists += [tuple(wait.awaiting) for wait in thread.open_waits()]
    return {member for members in lists for member in members}
