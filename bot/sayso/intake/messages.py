"""Who is heard, and what a message does to the run."""

from sayso.agent.definition.prompt import quote
from sayso.agent.run import lifecycle
from sayso.agent.run.asks import asks_in, said_at
from sayso.agent.run.questions import may_answer
from sayso.agent.run.waits import WORDING, waiting_for
from sayso.domain.endings import ENDINGS
from sayso.domain.events import EventKind
from sayso.domain.inputs import BARE_YES, Message
from sayso.domain.notices import Seen
from sayso.domain.transitions import CallState, RunStatus, WaitKind
from sayso.intake.changes import CHANGES, ask_behind, take_change
from sayso.intake.incoming import Incoming
from sayso.intake.triggers import take_trigger
from sayso.store.tables import InboxState, Origin
from sayso.store.working_state import working_state

_NOT_BY_TYPING = (
    "Typed words don't approve anything. An approver has to press *Approve* on the card."
)
_STILL_OPEN = (
    "The card is still open. With others in this thread, I act only on messages that mention me. "
    "`!stop` calls it off."
)
_HELP = (
    "Mention me or send me a DM to ask for something. In a thread, `!stop` stops me and "
    "`!status` says where I am. `!debug on` shows each step. In a DM, `!new` starts afresh."
)


def take_message(incoming: Incoming, text: str) -> None:
    """`text` is the message as people read it, without any command."""
    thread, message = incoming.thread, incoming.input
    assert isinstance(message, Message)
    if message.app is None and message.change is None and message.user not in thread.row.people:
        thread.row.people = [*thread.row.people, message.user]

    if message.is_speech and message.changed_ts and ask_behind(thread, message):
        message = message.model_copy(update={"change": "edited"})  # Its mention is no news.

    if thread.row.client:
        _take_word_on_request(incoming, message.command)
    elif message.command == "stop":
        incoming.stop()
    elif (message.is_trigger and take_trigger(incoming, message, text)) or (
        message.change and take_change(incoming, message, text)
    ):
        return
    elif not _is_heard(incoming, message):
        incoming.ignore("overheard")
        manner = "overheard from an app" if message.app else "overheard"
        manner += f", {CHANGES[message.change]}" if message.change else ""
        incoming.pass_on(
            InboxState.OVERHEARD, quote(incoming.sender.shown, manner, incoming.item.sent_at, text)
        )
        if message.is_speech and not _points_to_button(incoming, text):
            _point_to_open_card(incoming, message)
    elif not message.command and lifecycle.is_stopped(thread, incoming.item):
        incoming.ignore("stopped")
        incoming.hint("That was stopped before I read it, so I did nothing. Ask again if need be.")
        manner, at = "overheard, and stopped before you read it", incoming.item.sent_at
        incoming.pass_on(InboxState.OVERHEARD, quote(incoming.sender.shown, manner, at, text))
    elif incoming.is_within_rate() and incoming.admit():
        opens_dm = message.command == "new" and message.in_dm and not message.thread_ts
        if message.command and not (opens_dm and text):
            _obey(incoming, message.command, opens_dm)
        elif not _points_to_button(incoming, text):
            _hear(incoming, message, text)


def _take_word_on_request(incoming: Incoming, command: str | None) -> None:
    """A client's request has no model, and whoever speaks under its card does not join it."""
    thread, (call,) = incoming.thread, incoming.thread.latest_calls(1)
    if call.attempts:
        incoming.hint("The program has used its approval, so it is out of my hands.")
    elif call.state is not CallState.PENDING:
        incoming.hint("That has already finished.")
    elif command == "stop":
        if (sender := incoming.sender).was_given_up_on or incoming.may_steer(thread.run):
            lifecycle.call_off(thread, call, f"{sender.shown.name} stopped it.", sender.id)
    elif thread.open_wait(WaitKind.CONSUMPTION):
        incoming.hint("*Approved.* The program has yet to act. Until then, `!stop` calls it off.")
    elif command:
        incoming.hint("*Waiting for approval.* A program asked for this.")
    else:
        incoming.ignore("typed_approval")
        incoming.hint(_NOT_BY_TYPING)


def _is_heard(incoming: Incoming, message: Message) -> bool:
    thread = incoming.thread
    if message.is_addressed or message.command:
        return True
    if not message.is_speech or message.addresses_other:
        return False
    if thread.row.people == [message.user]:
        return True
    return bool(thread.open_wait(WaitKind.QUESTION)) and message.user in thread.run.requesters


def _points_to_button(incoming: Incoming, text: str) -> bool:
    thread = incoming.thread
    if not BARE_YES.fullmatch(text) or thread.open_wait(WaitKind.QUESTION):
        return False
    if not (thread.open_wait(WaitKind.APPROVAL) or incoming.is_under_a_copy):
        return False
    incoming.ignore("typed_approval")
    incoming.hint(_NOT_BY_TYPING)
    return True


def _point_to_open_card(incoming: Incoming, message: Message) -> None:
    """Once others have joined in, a requester cannot tell that their "never mind" went unheard."""
    thread, card = incoming.thread, incoming.thread.open_wait(WaitKind.APPROVAL)
    if card and message.user in thread.run.requesters and not message.addresses_other:
        incoming.hint(_STILL_OPEN, key=f"open:{card.id}:{message.user}")


def _hear(incoming: Incoming, message: Message, text: str) -> None:
    thread = incoming.thread
    thread.outbox.send(Seen(ts=message.shown_ts), message.root, f"seen:{message.shown_ts}")
    if thread.live_run is None:
        lifecycle.start(thread, message.user, text, message.root, incoming.item.sent_at)
    lifecycle.reply_under(thread, message.root)
    thread.log_event(EventKind.HEARD, actor=message.user, text=text)
    incoming.item.words = text
    if thread.is_paused:
        incoming.hint("An admin has paused me. I will get to this when they resume me.")
    question = thread.open_wait(WaitKind.QUESTION)
    posted = thread.outbox.posted_at(question.id) if question else None
    # What was typed before the question appeared is no answer to it, however late it arrives.
    is_early = posted and float(message.ts) < float(posted)
    if question and not is_early and may_answer(thread, question, message.user):
        incoming.answer(question, text)
    else:
        is_overtaken = any(said_at(ask) > float(message.ts) for ask in asks_in(thread.run))
        manner = "to you, sent before the latest message" if is_overtaken else "to you"
        line = quote(incoming.sender.shown, manner, incoming.item.sent_at, text)
        incoming.join(text)
        incoming.pass_on(InboxState.HEARD, line)


def _obey(incoming: Incoming, command: str, opens_dm: bool) -> None:
    if opens_dm:
        incoming.hint("We are starting afresh. What do you need?")
    elif command == "new":
        incoming.hint(
            "To start afresh, mention me in a new thread, or send `!new` at the top of a DM."
        )
    elif command == "help":
        incoming.hint(_HELP)
    elif command.startswith("debug"):
        _set_debug(incoming, command)
    elif (run := incoming.thread.latest_run()) is None:
        incoming.hint("Nothing has run here yet.")
    elif incoming.may_steer(run):
        if run.stop_reason:
            state = ENDINGS[run.stop_reason]
        elif run.status is RunStatus.WORKING:
            state = "Working"
        else:
            wait = waiting_for(incoming.thread)  # None: it has just been approved.
            state = f"Waiting for {WORDING[wait.kind if wait else WaitKind.APPROVAL].awaited}"
        cause = "An app's post" if run.origin is Origin.APP else "A schedule"
        starter = "{people}" if run.starter else cause
        actions = "1 action" if run.actions == 1 else f"{run.actions or 'no'} actions"
        words = f"*{state}.* {starter} started this, and I have taken {actions}."
        incoming.hint(words, run.starter, state=working_state(run))


def _set_debug(incoming: Incoming, command: str) -> None:
    thread = incoming.thread
    if command == "debug":
        incoming.hint(
            f"Showing my steps is {'on' if thread.row.debug else 'off'}. Use `!debug on` or `off`."
        )
    elif (run := thread.latest_run()) is None or incoming.may_steer(run):
        thread.row.debug = command == "debug on"
        thread.log_event(EventKind.DEBUG, actor=incoming.sender.id, on=thread.row.debug)
        incoming.hint(
            "I will show each step in this thread, where everyone in it can see them."
            if thread.row.debug
            else "I will no longer show my steps."
        )
