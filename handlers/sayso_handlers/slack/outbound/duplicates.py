"""Finding the bot's own posts by their marks, since Slack has no idempotency key."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from sayso.runtime.outbox import Delivery
from sayso_handlers.slack.client.api import Rejected, SlackApi, Unavailable
from sayso_handlers.slack.client.installation import Identity

_HISTORY_SEARCHED = 1_000  # A channel's history may be endless, and a post in doubt is recent.
_RETRIES = 3


class Posted:
    def __init__(self, api: SlackApi, me: Identity) -> None:
        self._api = api
        self._me = me

    async def find(self, delivery: Delivery, mark: str) -> str | None:
        """The message that an earlier attempt left, if it left one. Any twins are deleted."""
        try:
            marked = await self._by_mark(delivery, delivery.parts[-1] if delivery.parts else None)
        except Rejected as failure:
            if delivery.failures < _RETRIES:
                raise Unavailable(failure.code) from None
            return None  # There is no way to know, and a repeat is better than a loss.
        found = sorted(marked[mark])
        await self._delete(delivery, found[1:])
        return found[0] if found else None

    async def delete_twins(self, delivery: Delivery) -> None:
        """Of a notice that has been posted. The messages that are on record stay."""
        with suppress(Rejected):
            marked = await self._by_mark(delivery, None)
            for number, kept in enumerate(delivery.parts):
                twins = [ts for ts in marked[f"{delivery.mark}-{number}"] if ts != kept]
                await self._delete(delivery, twins)

    async def _delete(self, delivery: Delivery, twins: list[str]) -> None:
        for twin in twins:
            with suppress(Rejected):
                await self._api.call("chat_delete", channel=delivery.channel, ts=twin)

    async def _by_mark(self, delivery: Delivery, after: str | None) -> dict[str, list[str]]:
        where: dict[str, Any] = {
            "channel": delivery.channel,
            "oldest": after,
            "include_all_metadata": True,
        }
        if delivery.thread_ts:
            where["ts"] = delivery.thread_ts
        method = "conversations_replies" if delivery.thread_ts else "conversations_history"
        marked, count = defaultdict(list), 0
        async for message in self._api.pages(method, "messages", patience=90, **where):
            if message.get("bot_id") == self._me.bot_id:
                mark = (message.get("metadata") or {}).get("event_payload", {}).get("mark", "")
                marked[mark].append(message["ts"])
            count += 1
            if count == _HISTORY_SEARCHED and not delivery.thread_ts:
                break
        return marked
