"""What the post of an app that a channel has named as a trigger does."""

from datetime import timedelta

from sayso.agent.definition.prompt import quote, quoted_lines
from sayso.agent.run import lifecycle
from sayso.domain.events import EventKind
from sayso.domain.inputs import Message
from sayso.domain.notices import Remark, Seen
from sayso.intake.incoming import Incoming
from sayso.store.tables import InboxState, Origin


def take_trigger(incoming: Incoming, message: Message, text: str) -> bool:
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
