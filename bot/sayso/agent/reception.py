"""What messages and clicks have in common: a person, their standing, and a private reply."""

from collections.abc import Collection
from dataclasses import dataclass

from sayso.agent import runs, stopping
from sayso.agent.outcomes import settle
from sayso.agent.waits import close_wait
from sayso.authority.people import may_steer, refusal
from sayso.authority.signing import Signature
from sayso.directory import Person
from sayso.notices import Hint
from sayso.settings import Settings
from sayso.store.tables import Call, InboxItem, InboxState, Run, Wait
from sayso.store.thread import ThreadState
from sayso.transitions import CallState, WaitState

NOT_YOURS = "Only the people who asked for this, its approvers and admins can do that."


@dataclass(frozen=True)
class Sender:
    id: str
    person: Person | None
    """None if the lookup failed."""
    groups: Collection[str] | None = ()
    """Those of the groups that matter here that they are in. None if that lookup failed."""

    @property
    def signature(self) -> Signature:
        return Signature(self.id, self.groups or ())

    @property
    def shown(self) -> Person:
        return self.person or Person(self.id, "someone")


@dataclass(frozen=True)
class Reception:
    """One inbox item being taken in. Unless something passes it on, the model never sees it."""

    thread: ThreadState
    settings: Settings
    item: InboxItem
    sender: Sender
    thread_ts: str | None

    def hint(self, text: str, *people: str, key: str | None = None) -> None:
        self.thread.send(Hint(to=self.sender.id, text=text, people=[*people]), self.thread_ts, key)

    def refuse(self, text: str, *people: str) -> None:
        self.thread.record("refused", actor=self.sender.id, input=self.item.payload["kind"])
        self.hint(text, *people)

    def admit(self) -> bool:
        """Whether the bot acts for the sender. If not, they are told why."""
        allow_guests = self.settings.channel(self.thread.channel).allow_guests
        if why := refusal(self.sender.person, allow_guests=allow_guests):
            self.refuse(why)
        return why is None

    def may_steer(self, run: Run) -> bool:
        sender = self.sender
        overseers = {*self.settings.admins, *self.settings.channel(self.thread.channel).approvers}
        oversees = sender.shown.is_admin or bool(overseers & {sender.id, *(sender.groups or ())})
        allowed = may_steer(sender.id, run.requesters, oversees=oversees)
        if not allowed:
            self.refuse(NOT_YOURS)
        return allowed

    def pass_on(self, state: InboxState, line: str) -> None:
        self.item.state, self.item.line = state, line

    def answer(self, question: Wait, quoted: str, shown: str = "") -> None:
        thread = self.thread
        close_wait(thread, question, WaitState.ANSWERED, by=self.sender.id, note=shown)
        settle(thread, thread.get(Call, question.call_id), CallState.SUCCEEDED, quoted)
        runs.take_input(thread, requester=self.sender.id)
        # The words are in the result. Being heard stops calls that were planned without them.
        self.pass_on(InboxState.HEARD, "")

    def stop(self) -> None:
        run = self.thread.live_run
        if run is None or not stopping.is_meant_for(run, self.item):
            self.hint("That has already finished." if run else "Nothing is running here.")
        elif self.may_steer(run):
            stopping.stop(self.thread, self.item)
