"""One thread's notices. Each is stored with the change that caused it, and posted afterwards."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from sayso.domain.ids import is_dm, is_person
from sayso.domain.notices import NOTICE, ClientOpening, Forwardable, Hint, Notice, Post, SecondLook
from sayso.store import queries
from sayso.store.engine.database import Transaction
from sayso.store.tables import LaneKind, OutboxItem, Thread, new_id

SECOND_LOOK = "second-look:"  # How the key of one begins.
_PROGRESS_SETTLES = timedelta(seconds=1)  # Changes within this time become one edit.


def messages_in(parts: Sequence[str]) -> list[str]:
    """A part is a message's ts, or else a word for what became of an attached file."""
    return [part for part in parts if part[0].isdecimal()]


class Outbox:
    def __init__(self, tx: Transaction, thread: Thread, wake: Callable[..., None]) -> None:
        self._tx = tx
        self._thread = thread
        self._wake = wake

    def send(
        self,
        notice: Notice,
        thread_ts: str | None,
        key: str | None = None,
        *,
        channel: str | None = None,
        after: timedelta = timedelta(0),
    ) -> None:
        """Queue a notice. One that was sent there under the same key is replaced where it stands.

        It goes to the thread's channel, or to `channel`, where a person's id stands for their DM.
        """
        if self._thread.client and not (thread_ts or channel or isinstance(notice, ClientOpening)):
            return  # A client's request that needs no card makes no post.
        channel = channel or self._thread.channel
        if isinstance(notice, Forwardable) and not (notice.run_id or isinstance(notice, Hint)):
            for run in self._tx.fetch(queries.LIVE_RUN, thread_id=self._thread.id):
                notice = notice.model_copy(update={"run_id": run.id})
        copies = [copy for copy in self._copies(key) if copy.channel == channel] if key else []
        for copy in copies:
            self._replace(copy, notice.model_dump(mode="json"))
        if not copies:
            is_dm_note = isinstance(notice, Hint) and (is_dm(channel) or is_person(channel))
            lane = LaneKind.POSTS if isinstance(notice, Post) or is_dm_note else LaneKind.EXTRAS
            item = OutboxItem(
                thread_id=self._thread.id,
                key=key or new_id(),
                channel=channel,
                thread_ts=thread_ts,
                notice=notice.model_dump(mode="json"),
                lane=lane,
                not_before=self._tx.now + after,
            )
            self._tx.add(item)
            self._wake(lane, item.not_before)

    def notice(self, key: str) -> Notice | None:
        # A copy that could not be posted is no longer kept up to date.
        for copy in sorted(self._copies(key), key=lambda copy: copy.error is not None):
            with suppress(ValidationError):
                return NOTICE.validate_python(copy.notice)
        return None

    def places(self, key: str) -> list[tuple[str, str | None]]:
        """The channel and thread of each copy of a notice."""
        return [(copy.channel, copy.thread_ts) for copy in self._copies(key) if not copy.error]

    def keys(self, prefix: str) -> Sequence[str]:
        return self._tx.fetch(queries.KEYS, thread_id=self._thread.id, pattern=f"{prefix}%")

    def is_undeliverable(self, key: str) -> bool:
        return all(copy.error for copy in self._copies(key))

    def is_behind(self, key: str) -> bool:
        """Whether a change to a notice has yet to reach Slack."""
        return any(copy.lane is LaneKind.EXTRAS and not copy.error for copy in self._copies(key))

    def amend(self, key: str, **changes: Any) -> None:
        """Change part of a notice, if it was sent."""
        for copy in self._copies(key):
            self._replace(copy, copy.notice | to_jsonable_python(changes))

    def retract(self, key: str) -> None:
        """Take away a notice with `is_over`, or see that it is never posted. Its key is freed."""
        for copy in self._copies(key):
            copy.key = new_id()
            if copy.lane is LaneKind.POSTS and not copy.in_doubt:
                copy.lane = None
            else:
                self._replace(copy, copy.notice | {"is_over": True})

    def refresh(self, key: str) -> None:
        """Show a notice afresh. That finds out if someone has deleted it."""
        for copy in self._copies(key):
            if copy.lane is None and copy.error is None:
                self.queue_edit(copy)

    def look_again(self, item_id: int, after: timedelta) -> None:
        look, key = SecondLook(item_id=item_id), f"{SECOND_LOOK}{new_id()}"
        self.send(look, None, key, channel=self._thread.channel, after=after)

    def posted_at(self, key: str) -> str | None:
        """The ts of the first message of a notice, once that is known."""
        return next((ts for copy in self._copies(key) for ts in messages_in(copy.parts)), None)

    def unsent(self, lane: LaneKind) -> Sequence[OutboxItem]:
        return self._tx.fetch(queries.UNSENT, thread_id=self._thread.id, lane=lane)

    def _copies(self, key: str) -> Sequence[OutboxItem]:
        return self._tx.fetch(queries.COPIES, thread_id=self._thread.id, key=key)

    def queue_edit(self, item: OutboxItem) -> None:
        """What Slack shows of a notice is out of date."""
        if item.notice.get("kind") != "progress" or item.notice.get("is_over"):
            item.not_before = self._tx.now
        elif item.lane is not LaneKind.EXTRAS:
            item.not_before = self._tx.now + _PROGRESS_SETTLES
        item.lane = LaneKind.EXTRAS
        self._wake(LaneKind.EXTRAS, item.not_before)

    def _replace(self, item: OutboxItem, payload: dict[str, Any]) -> None:
        if payload != item.notice and item.error is None:
            item.notice, item.version = payload, item.version + 1
            if item.lane is not LaneKind.POSTS:
                self.queue_edit(item)
