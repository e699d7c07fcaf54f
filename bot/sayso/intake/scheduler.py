"""Firing schedules.

A schedule's lane is due at its next time, so an occurrence is claimed as any work is: once, under a
fence, whatever the number of replicas. Firing posts the root of a new thread, and the run starts
when that is in Slack.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

import structlog

from sayso.agent.definition.definition import Definition
from sayso.agent.definition.prompt import clock, quoted_lines
from sayso.agent.run import alerts, lifecycle
from sayso.authority.people import refusal
from sayso.authority.signing import Signature
from sayso.domain.directory import (
    CannotTellYet,
    ChannelNotFound,
    Directory,
    LookupFailed,
    groups_of,
)
from sayso.domain.events import EventKind
from sayso.domain.ids import is_dm
from sayso.domain.inputs import Firing
from sayso.domain.notices import Alert, Opening
from sayso.domain.transitions import StopReason
from sayso.store import schedules
from sayso.store.lanes.leases import Lease
from sayso.store.tables import InboxItem, InboxState, LaneKind, Origin, Schedule
from sayso.store.thread import ThreadState, open_thread
from sayso_tools.support.words import spoken

log = structlog.get_logger()

_MAX_FAILURES = 3
_RETRY = timedelta(seconds=30)
_LOOK_AGAIN = timedelta(seconds=5)
_NO_FAILURE = (StopReason.DONE, StopReason.STOPPED, StopReason.ESCALATED)


@dataclass(frozen=True)
class Scheduler:
    definition: Definition
    directory: Directory

    async def run(self, lease: Lease, creators: list[str] | None) -> None:
        creators = creators or await lease.transact(creators_of)
        departed: list[str] | LookupFailed
        try:
            departed = [user for user in creators if await self._has_left(lease.channel, user)]
        except LookupFailed as error:
            log.warning("could not look up a schedule's creator", error=str(error))
            departed = error
        grace = timedelta(seconds=self.definition.settings.limits.schedule_grace)
        await lease.transact(tick, grace, departed)

    async def _has_left(self, channel: str, user: str) -> bool:
        channel_settings, directory = self.definition.settings.channel(channel), self.directory
        if refusal(
            await directory.person(user, fresh=True), allow_guests=channel_settings.allow_guests
        ):
            return True
        if channel_settings.users is not None:
            groups = await groups_of(directory, user, channel_settings.users, fresh=True)
            if not Signature(user, groups).is_among(channel_settings.users):
                return True
        if is_dm(channel):
            return False
        try:
            return user not in await directory.members_of(channel, fresh=True)
        except ChannelNotFound:
            return False  # It is the bot that has left. The post will fail, and say so.
        except LookupFailed as error:
            if "missing_scope" in str(error):  # Only a group DM's is optional. It counts as a DM.
                return False
            raise


def creators_of(thread: ThreadState) -> list[str]:
    return thread.get(Schedule, thread.id).creators


def tick(thread: ThreadState, grace: timedelta, departed: Collection[str] | LookupFailed) -> None:
    """If Slack cannot tell yet who has `departed`, the occurrence waits for as long as `grace`."""
    schedule, now = thread.get(Schedule, thread.id), thread.now
    if schedule.next_at is None or schedule.next_at > now:
        thread.release(until=schedule.next_at)
        return
    due = max(schedule.timing.latest(by=now) or schedule.next_at, schedule.next_at)
    is_late = now - due > grace
    if not is_late and (thread.is_paused or isinstance(departed, CannotTellYet)):
        thread.release(until=now + (_RETRY if thread.is_paused else _LOOK_AGAIN))
        return
    if due > schedule.next_at:
        _skip(thread, f"It was missed from {clock(schedule.next_at)} until before {clock(due)}.")
    is_busy = _is_busy(thread, schedule)
    if departed and not isinstance(departed, LookupFailed):
        pause(thread, schedule, "{people} can no longer use me there.", departed)
        return
    if schedule.failures >= _MAX_FAILURES:
        pause(thread, schedule, f"Its last {_MAX_FAILURES} runs did not finish.")
        return
    if isinstance(departed, LookupFailed):
        log.warning("could not check a schedule's creators", error=str(departed))
        why = "I couldn't check with Slack that its creators may still use me there."
        schedule.failures += not isinstance(departed, CannotTellYet)
        _skip(thread, why)
        _alert_creators(
            thread, schedule, f"I did not run a scheduled request in {{channel}}. {why}"
        )
    elif is_late:
        _skip(thread, f"It was missed at {clock(due)}.")
        if schedule.at:
            _alert_creators(
                thread, schedule, "I missed a scheduled request in {channel}, and it has not run."
            )
    elif is_busy:
        _skip(thread, f"The last run had not finished at {clock(due)}.")
    else:
        _fire(thread, schedule)
    schedule.next_at = next(schedule.timing.after(now), None)
    schedule.ended_at = None if schedule.next_at else now
    thread.release(until=schedule.next_at)


def _is_busy(thread: ThreadState, schedule: Schedule) -> bool:
    """If the last firing is over, this counts its outcome."""
    if schedule.last_thread_id is None:
        return False
    run = schedules.last_firing(thread.tx, schedule)
    if run is None or run.stop_reason is None:
        return True
    schedule.failures = 0 if run.stop_reason in _NO_FAILURE else schedule.failures + 1
    schedule.last_thread_id = None
    return False


def _skip(thread: ThreadState, why: str) -> None:
    thread.log_event(EventKind.SCHEDULE_SKIPPED, why=why)


def _fire(thread: ThreadState, schedule: Schedule) -> None:
    opened = open_thread(thread.tx, schedule.channel)
    opening = Opening(
        schedule_id=schedule.id,
        prompt=schedule.prompt,
        timing=schedule.timing.in_words(),
        creators=schedule.creators,
    )
    opened.outbox.send(opening, None)
    schedule.last_thread_id = opened.id
    thread.log_event(EventKind.SCHEDULE_FIRED, opened=opened.id)


def take_firing(firing: Firing, thread: ThreadState, item: InboxItem) -> None:
    own = ThreadState(thread.tx, firing.schedule_id)
    schedule = own.get(Schedule, own.id)
    if firing.root is None or thread.live_run:
        schedule.last_thread_id = None
        _skip(own, firing.why_not or "Someone had asked for something else in its thread.")
        if firing.root is None:
            why = f"Slack would not let me post there ({spoken(firing.why_not)})."
            pause(own, schedule, why, in_channel=False)
        return
    schedule.last_thread_id, starter = thread.id, next(iter(schedule.creators), "")
    lifecycle.start(thread, starter, schedule.prompt, firing.root, item.sent_at, Origin.SCHEDULE)
    thread.run.requesters = schedule.creators
    thread.log_event(EventKind.HEARD, actor=starter or None, text=schedule.prompt)
    behind = ", ".join(schedule.creators) or "the admins"
    when = clock(thread.now, schedule.timezone)
    label = f"Schedule {schedule.name} of {behind}, to you, {when}"
    item.state, item.words = InboxState.HEARD, schedule.prompt
    item.line = f"[{label}]\n{quoted_lines(schedule.prompt)}"
    thread.wake(LaneKind.LOOP)


def pause(
    thread: ThreadState,
    schedule: Schedule,
    why: str,
    departed: Collection[str] = (),
    *,
    in_channel: bool = True,
) -> None:
    is_paused = schedules.pause(
        thread.tx, schedule.id, why.replace("{people}", ", ".join(departed))
    )
    lead = "I paused a schedule" if is_paused else "I could not run a scheduled request"
    _alert_creators(
        thread, schedule, f"{lead} in {{channel}}. {why}", departed, in_channel=in_channel
    )


def _alert_creators(
    thread: ThreadState,
    schedule: Schedule,
    text: str,
    departed: Collection[str] = (),
    *,
    in_channel: bool = False,
) -> None:
    alert = Alert(text=text, channel=schedule.channel, people=[*departed], quote=schedule.prompt)
    creators = [user for user in schedule.creators if user not in departed]
    is_private = is_dm(schedule.channel)
    places = [*creators, schedule.channel] if in_channel and not is_private else creators
    alerts.send_alert(thread.tx, alert, places)
    if not creators:  # What was asked in a DM is not theirs to read.
        quote = "" if is_private else alert.quote
        alerts.alert_admins(thread.tx, alert.model_copy(update={"quote": quote}))
