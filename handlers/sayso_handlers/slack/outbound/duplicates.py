"""Finding the bot's own posts by their marks, since Slack has no idempotency key."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sayso.runtime.outbox import Delivery
from sayso_handlers.slack.client.api import Rejected, SlackApi, SlackFailure, Unavailable
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.views.mishaps import CLOSED, ROOT_DELETED

_HISTORY_SEARCHED = 1_000  # A channel's history may be endless, and a post in doubt is recent.
_RETRIES = 3
_RETRIES_OF_A_FAILING_LOOK = 8  # About three minutes.


def part_mark(delivery: Delivery) -> str:
    return f"{delivery.mark}-{len(delivery.parts)}"


def aside_mark(delivery: Delivery) -> str:
    """Of the plain notice that a post was set aside."""
    return f"{delivery.mark}-aside"


async def is_slack_up(api: SlackApi) -> bool:
    try:
        await api.call("auth_test")
    except SlackFailure:
        return False
    return True


async def root_of(api: SlackApi, delivery: Delivery) -> dict[str, Any] | None:
    """None if it has no root, or Slack will not show it. A deleted one is a refusal."""
    if not delivery.thread_ts:
        return None
    where = {"channel": delivery.channel, "ts": delivery.thread_ts}
    try:
        return dict((await api.call("conversations_replies", limit=1, **where))["messages"][0])
    except SlackFailure as failure:
        if failure.code == "thread_not_found":
            raise Rejected(ROOT_DELETED) from None
        return None


class Posted:
    def __init__(self, api: SlackApi, me: Identity) -> None:
        self._api = api
        self._me = me

    async def find(self, delivery: Delivery, *, spare: str | None = None) -> str | None:
        """The next part, if an earlier attempt left it. All else that those left is deleted."""
        found: list[str] = []
        try:
            marked = await self._by_mark(delivery, next(reversed(delivery.messages), None))
            found = sorted(marked[part_mark(delivery)])
            await self.delete(delivery, {*found[1:], *marked[aside_mark(delivery)]} - {spare or ""})
        # At some point there is no way to know, and a repeat is better than a loss.
        except Rejected as failure:
            if failure.code == "thread_not_found":
                raise Rejected(ROOT_DELETED) from None
            if delivery.failures < _RETRIES and failure.code not in CLOSED:
                raise Unavailable(failure.code) from None
        except Unavailable:
            if delivery.failures < _RETRIES_OF_A_FAILING_LOOK or not await is_slack_up(self._api):
                raise
        return next(iter(found), None)

    async def delete_twins(self, delivery: Delivery) -> None:
        """Of a notice that has been posted. The messages that are on record stay."""
        with suppress(Rejected):
            marked = await self._by_mark(delivery, None, patience=3)  # Edits wait behind it.
            for number, kept in enumerate(delivery.parts):
                twins = [ts for ts in marked[f"{delivery.mark}-{number}"] if ts != kept]
                await self.delete(delivery, twins)

    async def delete_strays(self, delivery: Delivery) -> None:
        """What was meant for a thread whose root is deleted, and landed in the channel."""
        with suppress(Rejected):
            marked = await self._by_mark(replace(delivery, thread_ts=None), delivery.thread_ts)
            await self.delete(delivery, marked[part_mark(delivery)] + marked[aside_mark(delivery)])

    async def delete(self, delivery: Delivery, messages: Iterable[str]) -> None:
        for ts in messages:
            with suppress(Rejected):
                await self._api.call("chat_delete", channel=delivery.channel, ts=ts)

    async def _by_mark(
        self, delivery: Delivery, after: str | None, patience: float = 90
    ) -> dict[str, list[str]]:
        where: dict[str, Any] = {
            "channel": delivery.channel,
            "oldest": after,
            "include_all_metadata": True,
        }
        if delivery.thread_ts:
            where["ts"] = delivery.thread_ts
        method = "conversations_replies" if delivery.thread_ts else "conversations_history"
        marked, count = defaultdict(list), 0
        async for message in self._api.pages(method, "messages", patience, **where):
            if message.get("bot_id") == self._me.bot_id:
                mark = (message.get("metadata") or {}).get("event_payload", {}).get("mark", "")
                marked[mark].append(message["ts"])
            count += 1
            if count == _HISTORY_SEARCHED and not delivery.thread_ts:
                break
        return marked
