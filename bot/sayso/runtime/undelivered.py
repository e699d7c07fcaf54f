"""What becomes of a notice that cannot be posted.

What people were to read goes to them by DM. What they were to decide or answer is called off.
"""

from collections.abc import Sequence

import structlog

from sayso.agent.run import clients
from sayso.agent.run.alerts import alert_admins
from sayso.agent.run.waits import CARD_GROUP
from sayso.domain.events import EventKind
from sayso.domain.ids import is_group
from sayso.domain.inputs import Firing, Undelivered
from sayso.domain.notices import (
    NOTICE,
    Alert,
    CardGroup,
    ClientOpening,
    Detour,
    FileProblem,
    Forwardable,
    Hint,
    LateResult,
    Notice,
    Opening,
    PrivateResult,
    SharedFile,
    Summary,
    UnknownOutcome,
)
from sayso.domain.transitions import NOT_RUN, StopReason
from sayso.store.tables import OutboxItem, Root, Run, Wait, new_id
from sayso.store.thread import ThreadState
from sayso_tools.support.words import spoken

log = structlog.get_logger()

_ON_RECORD = "`sayso runs` has what I had to say."


def goes_by_dm(notice: Notice, *, is_local: bool) -> bool:
    """A file that Slack refuses for what it is would be refused there too."""
    return isinstance(notice, Forwardable) and (is_local or not isinstance(notice, SharedFile))


def concerned(thread: ThreadState, notice: Notice) -> list[str] | None:
    """Empty if no person is behind its run, and None if it is of no run at all."""
    if isinstance(notice, Hint):
        return [notice.to]
    assert isinstance(notice, Forwardable)
    run = thread.tx.get(Run, notice.run_id) if notice.run_id else thread.latest_run()
    takers = notice.handed_to if isinstance(notice, Summary) else []
    return [user for user in [*run.requesters, *takers] if not is_group(user)] if run else None


def give_up(thread: ThreadState, item: OutboxItem, why: str, people: Sequence[str] | None) -> None:
    """`people` get it by DM, unless that is None."""
    notice = NOTICE.validate_python(item.notice)
    _close(thread, item, why)
    if isinstance(notice, Opening):
        firing = Firing(schedule_id=notice.schedule_id, root=None, why_not=why)
        thread.inbox.receive(f"firing:{thread.id}", firing)
    elif isinstance(notice, ClientOpening):
        clients.do_without_opening(thread, why)
    elif isinstance(notice, PrivateResult):
        _tell_of_lost_result(thread, notice, why)
    elif people is None:
        if isinstance(notice, Summary | UnknownOutcome | LateResult) and notice.detour:
            text = f"I couldn't post in {{channel}} ({notice.detour.why}), nor by DM ({why})."
            _alert(thread, f"{text} {_ON_RECORD}", notice.detour.thread_ts)
        elif isinstance(notice, SharedFile):
            problem = FileProblem(
                name=notice.name,
                why=f"Slack refused to post it ({spoken(why)}).",
                attempt="post",
                run_id=notice.run_id,
                detour=notice.detour,
            )
            thread.outbox.send(problem, item.thread_ts, channel=item.channel)
    elif not _is_no_news(thread, item, notice):
        detour = Detour(channel=item.channel, thread_ts=item.thread_ts, why=why)
        copy = notice.model_copy(update={"detour": detour})
        for user in people:  # Under the same key, each gets it once, and its button is kept true.
            thread.outbox.send(copy, None, item.key, channel=user)
        if not people:
            _alert(thread, f"I couldn't post in {{channel}} ({why}). {_ON_RECORD}", item.thread_ts)


def set_aside_unreadable(thread: ThreadState, item: OutboxItem) -> None:
    log.error("could not read a stored notice, and set it aside", thread=thread.id, item=item.id)
    _close(thread, item, "unreadable")
    text = "I couldn't read a message that I had stored for {channel}, so I set it aside."
    _alert(thread, f"{text} It is row {item.id} of the outbox.", item.thread_ts)


def erase_if_private(item: OutboxItem) -> None:
    if item.notice.get("kind") == "private" or (
        item.error and item.notice.get("kind") == "result_to_share"
    ):
        item.notice = item.notice | {"text": ""}


def _tell_of_lost_result(thread: ThreadState, lost: PrivateResult, why: str) -> None:
    text = (
        f"I couldn't send {{people}} a private result by DM ({spoken(why)}), and have erased it. "
        "Once DMs work, ask again for a new one."
    )
    alert = Alert(text=text, channel=thread.channel, people=[lost.to], quote=lost.line)
    thread.outbox.send(alert, lost.thread_ts)
    thread.inbox.note(f"lost:{new_id()}", "[A private result could not be delivered, and is lost.]")


def _close(thread: ThreadState, item: OutboxItem, why: str) -> None:
    item.lane, item.error = None, why
    erase_if_private(item)
    thread.log_event(EventKind.UNDELIVERED, notice=item.notice.get("kind"), why=why)
    wait = thread.tx.get(Wait, item.key)  # A wait's notices have its id as their key.
    if wait is None or wait.call_id is None:
        return
    if thread.outbox.is_undeliverable(item.key):
        report = Undelivered(wait_id=item.key, why=why)
        thread.inbox.receive(f"undelivered:{thread.id}-{item.id}", report)
    if item.channel == thread.channel:  # Approve all must not cover a card that is not above it.
        for key in thread.outbox.keys(CARD_GROUP):
            group = thread.outbox.notice(key)
            if isinstance(group, CardGroup) and wait.id in dict(group.cards):
                thread.outbox.amend(key, has_changed=True)


def _is_no_news(thread: ThreadState, item: OutboxItem, notice: Notice) -> bool:
    """Whoever deleted their request need not be told that nothing came of it."""
    root = thread.tx.get(Root, (item.channel, item.thread_ts or ""))
    return (
        bool(root and root.is_deleted)
        and isinstance(notice, Summary)
        and notice.stop_reason is StopReason.STOPPED
        and all(line.is_read or line.outcome in NOT_RUN for line in notice.receipt)
    )


def _alert(thread: ThreadState, text: str, thread_ts: str | None) -> None:
    alert_admins(thread.tx, Alert(text=text, channel=thread.channel, thread_ts=thread_ts))
