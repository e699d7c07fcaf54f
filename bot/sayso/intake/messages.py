"""Who is heard, and what a message does to the run."""

import re
from datetime import timedelta

from sayso.agent.definition.prompt import quote, quoted_lines
from sayso.agent.run import lifecycle
from sayso.agent.run.asks import add_ask, asks_in
from sayso.agent.run.questions import may_answer
from sayso.agent.run.waits import WORDING, waiting_for
from sayso.domain.events import EventKind
from sayso.domain.inputs import Message
from sayso.domain.notices import Remark, Seen
from sayso.domain.transitions import RunStatus, WaitKind
from sayso.intake.incoming import Incoming
from sayso.intake.stop import stop_for_deletion
from sayso.store.tables import InboxState, Origin
from sayso.store.working_state import working_state

_ASSENT = (
    r"y|ya|yes|yep|yeah|yup|ok|okay|k|sure|approved?|confirm(?:ed)?|lgtm|go|go ahead|go for it"
    r"|do it|proceed|ship it|sounds good|:\+1:|:thumbsup:|:white_check_mark:|👍|✅"
)
_BARE_YES = re.compile(
    rf"(?:{_ASSENT})(?:[\s,.!]+(?:{_ASSENT}|please|thanks)){{0,3}}(?::skin-tone-\d:)?[\s.!]*",
    re.IGNORECASE,
)
_CHANGES = {
    "edited": "edited an earlier message",
    "deleted": "deleted an earlier message",
    "unfurled": "an earlier message, now with its previews",
}
_LATE_PREVIEW = "I had finished before Slack showed the preview. Ask again and I will read it."
_HELP = (
    "Mention me or send me a DM to ask for something. In a thread, `!stop` stops the run and "
    "`!status` says where it stands. `!debug on` shows each step. In a DM, `!new` starts afresh."
)


def take_message(incoming: Incoming, text: str) -> None:
    """`text` is the message as people read it, without any command."""
    thread, message = incoming.thread, incoming.input
    assert isinstance(message, Message)
    if message.app is None and message.change is None and message.user not in thread.row.people:
        thread.row.people = [*thread.row.people, message.user]

    if message.command == "stop":
        incoming.stop()
    elif (message.is_trigger and _trigger(incoming, message, text)) or (
        message.change and _take_change(incoming, message, text)
    ):
        return
    elif not _is_heard(incoming, message):
        incoming.ignore("overheard")
        manner = "overheard from an app" if message.app else "overheard"
        manner += f", {_CHANGES[message.change]}" if message.change else ""
        incoming.pass_on(
            InboxState.OVERHEARD, quote(incoming.sender.shown, manner, incoming.item.sent_at, text)
        )
        if message.is_speech:
            _points_to_button(incoming, text)
    elif not message.command and lifecycle.is_stopped(thread, incoming.item):
        incoming.ignore("stopped")
        incoming.hint("That was stopped before I read it, so I did nothing. Ask again if need be.")
        manner, at = "overheard, and stopped before you read it", incoming.item.sent_at
        incoming.pass_on(InboxState.OVERHEARD, quote(incoming.sender.shown, manner, at, text))
    elif _within_rate(incoming) and incoming.admit():
        opens_dm = message.command == "new" and message.in_dm and not message.thread_ts
        if message.command and not (opens_dm and text):
            _obey(incoming, message.command, opens_dm)
        elif not _points_to_button(incoming, text):
            _hear(incoming, message, text)


def _take_change(incoming: Incoming, change: Message, text: str) -> bool:
    """A change to what a run was asked is heard like a new message. False for any other."""
    thread, run = incoming.thread, incoming.thread.latest_run()
    asks = asks_in(run) if run else []
    ask = next((ask for ask in asks if ask.ts == change.changed_ts), None)
    if run is None or run is not thread.live_run:
        if ask and change.change == "edited":
            incoming.hint("I had finished by the time of your edit. Send it anew to ask again.")
        elif ask and change.change == "unfurled":
            incoming.hint(_LATE_PREVIEW, key=f"unfurled:{ask.ts}")
        return False
    is_request = ask is not None and ask is asks[0] and run.origin is Origin.PERSON
    is_thread = change.changed_ts == run.thread_ts and not change.leaves_stub
    if change.change == "deleted" and (is_request or is_thread):
        stop_for_deletion(thread, incoming.item)
        return True
    if ask is None or float(change.ts) < float(ask.version or 0):
        return False
    if change.change == "deleted" or _within_rate(incoming):
        lifecycle.take_input(thread, requester=ask.user)
        add_ask(thread, ask.user, text, change)
        thread.log_event(EventKind.HEARD, actor=ask.user, text=text, change=change.change)
        incoming.item.words = text
        manner, shown = "to you, edited an earlier message, which now reads", text
        if change.change == "deleted":  # Not "to you", which the model is told to act on.
            manner, shown = "deleted an earlier message, which no longer stands", ask.text
        elif change.change == "unfurled":
            manner = f"to you, {_CHANGES['unfurled']}"
        line = quote(incoming.sender.shown, manner, incoming.item.sent_at, shown)
        incoming.pass_on(InboxState.HEARD, line)
    return True


def _trigger(incoming: Incoming, message: Message, text: str) -> bool:
    """An app's post starts a run with the admins' instructions. Its own words are only data."""
    thread = incoming.thread
    trigger = incoming.settings.trigger(thread.channel, message.app_ids)
    if trigger is None or thread.latest_run():
        return False
    if (
        thread.inbox.times_heard(message.user, thread.now - timedelta(hours=1), in_channel=True)
        >= trigger.max_per_hour
    ):
        thread.log_event(EventKind.TRIGGER_SKIPPED, app=trigger.app)
        words = f"This app is past its cap of {trigger.max_per_hour} an hour, so I did not start."
        if thread.inbox.note(f"cap:{thread.channel}:{trigger.app}:{thread.now:%Y%m%d%H}", ""):
            thread.outbox.send(Remark(markdown=f"{words} Mention me if I should."), message.root)
        return False
    incoming.item.heard_at = thread.now
    thread.outbox.send(Seen(ts=message.ts), message.root, f"seen:{message.ts}")
    lifecycle.start(
        thread, "", trigger.instructions, message.root, incoming.item.sent_at, Origin.APP
    )
    thread.log_event(EventKind.HEARD, text=trigger.instructions)
    post = quote(incoming.sender.shown, "overheard from an app", incoming.item.sent_at, text)
    task = f"[The admins, to you, about that post]\n{quoted_lines(trigger.instructions)}"
    incoming.pass_on(InboxState.HEARD, f"{post}\n\n{task}")
    return True


def _is_heard(incoming: Incoming, message: Message) -> bool:
    thread = incoming.thread
    if message.is_addressed or message.command:
        return True
    if not message.is_speech or message.addresses_other:
        return False
    if thread.row.people == [message.user]:
        return True
    return bool(thread.open_wait(WaitKind.QUESTION)) and message.user in thread.run.requesters


def _within_rate(incoming: Incoming) -> bool:
    thread, limit = incoming.thread, incoming.settings.limits.messages_per_minute
    if (
        thread.inbox.times_heard(incoming.sender.id, since=thread.now - timedelta(minutes=1))
        < limit
    ):
        incoming.item.heard_at = thread.now
        return True
    incoming.ignore("too_many_messages")
    incoming.hint(
        f"That is more than {limit} messages in a minute, so I am leaving the rest unread. "
        "Wait a little, then send what you need again.",
        key=f"rate:{incoming.sender.id}:{thread.now:%Y%m%d%H%M}",  # One note for a whole flood.
    )
    return False


def _points_to_button(incoming: Incoming, text: str) -> bool:
    thread = incoming.thread
    if not _BARE_YES.fullmatch(text) or thread.open_wait(WaitKind.QUESTION):
        return False
    if not thread.open_wait(WaitKind.APPROVAL):
        return False
    incoming.ignore("typed_approval")
    incoming.hint(
        "Typed words don't approve anything. An approver has to press *Approve* on the card."
    )
    return True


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
        line = quote(incoming.sender.shown, "to you", incoming.item.sent_at, text)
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
        if run.status is RunStatus.FINISHED:
            state = f"ended as `{run.stop_reason}`"
        elif run.status is RunStatus.WORKING:
            state = "is working"
        else:
            wait = waiting_for(incoming.thread)  # None: it has just been approved.
            state = f"is waiting for {WORDING[wait.kind if wait else WaitKind.APPROVAL].awaited}"
        starter = "{people}" if run.starter else f"its {run.origin}"
        words = f"Run `{run.id}`, started by {starter}, {state}. Actions: {run.actions}."
        incoming.hint(words, run.starter, state=working_state(run))


def _set_debug(incoming: Incoming, command: str) -> None:
    thread = incoming.thread
    if command == "debug":
        incoming.hint(
            f"The trace is {'on' if thread.row.debug else 'off'}. Use `!debug on` or `off`."
        )
    elif (run := thread.latest_run()) is None or incoming.may_steer(run):
        thread.row.debug = command == "debug on"
        thread.log_event(EventKind.DEBUG, actor=incoming.sender.id, on=thread.row.debug)
        incoming.hint(
            "I will show each step in this thread, where everyone in it can see them."
            if thread.row.debug
            else "I will no longer show my steps."
        )
