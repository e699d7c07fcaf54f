"""Waiting for Slack to answer again, and reading what was said while nobody listened."""

from datetime import datetime, timedelta

from sayso.agent.approval.lookups import unless_refused
from sayso.agent.run import lifecycle
from sayso.agent.run.asks import asks_in
from sayso.agent.run.waits import waiting_for
from sayso.agent.services import Services
from sayso.domain.inputs import Message
from sayso.domain.notices import Ask
from sayso.domain.transitions import CallState, RunStatus, StopReason
from sayso.store import routing
from sayso.store.lanes.leases import Lease, StepReport
from sayso.store.thread import ThreadState

_SOONEST, _LATEST = timedelta(seconds=1), timedelta(seconds=30)
_WORTH_SAYING = timedelta(seconds=5)


def next_try(thread: ThreadState, failing_since: datetime) -> datetime:
    return thread.now + min(max((thread.now - failing_since) / 4, _SOONEST), _LATEST)


def wait_for_answer(thread: ThreadState, limit: float) -> None:
    """The run's next step needs a look-up that cannot be made yet. Releases the lane."""
    run = thread.run
    since = run.unsure_since = run.unsure_since or thread.now
    if thread.now - since < timedelta(seconds=limit):
        if thread.now - since > _WORTH_SAYING and run.status is RunStatus.WORKING:
            lifecycle.show_progress(thread, "I can't check who may do this just now. Trying again")
        thread.release(until=next_try(thread, since))
        return
    run.unsure_since = None
    # A card that people can see stands. The next click on it tries again.
    if not all(waiting_for(thread, call) for call in thread.calls([CallState.PENDING])[:1]):
        detail = "I kept trying to check who may do this, and got no answer. Continue to try again."
        lifecycle.finish(thread, StopReason.FAILED, detail=detail)
    thread.release()


async def catch_up(lease: Lease, services: Services) -> StepReport:
    """Put in the inbox whatever was said, edited or deleted without our hearing of it."""
    gap, run = services.gaps.latest, await lease.transact(lambda thread: thread.run)
    asks = {ask.ts: ask for ask in asks_in(run) if ask.ts}
    roots = {*filter(None, [run.thread_ts, *(ask.root for ask in asks.values())])}
    asked_at = run.asked_at.timestamp()
    said: dict[str, Message] | None = None
    with unless_refused():
        since = f"{min([asked_at, *map(float, asks)]) - 1:.6f}"
        said = {m.ts: m for m in await services.directory.said_since(lease.channel, roots, since)}

    def record(thread: ThreadState) -> None:
        if said is not None:
            for message in said.values():
                if float(message.ts) > asked_at:  # What is on record already is recognised.
                    routing.file_message(thread.tx, message)
            for ts, ask in asks.items():
                _note_any_change(thread, ts, ask, said.get(ts))
        thread.row.has_gap = False
        gap.caught_up.add(run.id)

    return StepReport(record)


def _note_any_change(thread: ThreadState, ts: str, ask: Ask, now: Message | None) -> None:
    version = ask.version or ts
    if now is None:
        was = Message(channel=thread.channel, ts=ts, thread_ts=ask.root, user=ask.user, text="")
        thread.inbox.receive(
            f"deleted:{was.key}", was.changed("deleted", version, leaves_stub=True)
        )
    # Slack may give an edit's time in whole seconds, which can be before that of its message.
    elif now.edited_ts and (version == ts or float(now.edited_ts) > float(version)):
        edit = now.changed("edited", max(now.edited_ts, version, key=float))
        thread.inbox.receive(f"edited:{now.key}:{now.edited_ts}", edit)
