"""Carrying the outbox to Slack: posts in order and once, and everything else around them."""

from collections.abc import Awaitable
from dataclasses import replace

import structlog
from cachetools import TTLCache

from sayso.domain import notices
from sayso.domain.transitions import WaitState
from sayso.runtime.outbox import Delivery, DeliveryQueue
from sayso_handlers.slack.client.api import (
    RateLimited,
    Rejected,
    SlackApi,
    SlackFailure,
    Unavailable,
)
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.outbound.addresses import Addresses
from sayso_handlers.slack.outbound.duplicates import Posted, root_of
from sayso_handlers.slack.outbound.layout import NoticePart, next_part, parts_of
from sayso_handlers.slack.outbound.posting import Poster, is_hopeless
from sayso_handlers.slack.outbound.response_urls import ResponseUrls
from sayso_handlers.slack.outbound.status import NativeStatus
from sayso_handlers.slack.views.blocks import SlackMessage
from sayso_handlers.slack.views.mishaps import CLOSED, KEPT_FAILING, ROOT_DELETED

log = structlog.get_logger()

_MAX_BACKOFF = 60
_RETRIES = {"seen": 3, "hint": 21}  # The pauses between a note's add up to 16 minutes.
_PROGRESS_GIVES_WAY = 5
_NEVER_POSTED = "never posted"


class Courier:
    def __init__(
        self, api: SlackApi, me: Identity, addresses: Addresses, urls: ResponseUrls
    ) -> None:
        self._api = api
        self._posted = Posted(api, me)
        self._poster = Poster(api, self._posted)
        self._addresses = addresses
        self._urls = urls
        self._status = NativeStatus(api)
        self._drawn = TTLCache[object, list[NoticePart]](maxsize=16, ttl=600)

    async def deliver(self, outbox: DeliveryQueue) -> None:
        while delivery := await outbox.next():
            if self._must_give_way(delivery):
                outbox.postpone(delivery, _PROGRESS_GIVES_WAY)
            else:
                await self._deliver(outbox, delivery)

    async def _deliver(self, outbox: DeliveryQueue, delivery: Delivery) -> None:
        try:
            delivery = replace(delivery, channel=await self._addresses.channel(delivery.channel))
            await self._send_unless_orphaned(outbox, delivery)
        except RateLimited as limit:
            outbox.postpone(delivery, limit.seconds)
        except SlackFailure as failure:
            why = failure.code
            log.warning("delivery failed", notice=delivery.notice.kind, error=why)
            if isinstance(failure, Unavailable) and _worth_retrying(delivery):
                backoff = min(2 ** min(delivery.failures, 6), _MAX_BACKOFF)
                outbox.postpone(delivery, backoff, failed=True)
            elif isinstance(failure, Unavailable):
                outbox.drop(delivery)
            else:
                await outbox.abandon(delivery, why, is_local=why in (*CLOSED, KEPT_FAILING))

    def _must_give_way(self, delivery: Delivery) -> bool:
        """Progress is shown only out of what is spare. Posting it means deleting it later."""
        if not isinstance(delivery.notice, notices.Progress) or delivery.notice.is_over:
            return False
        method = "chat_delete" if delivery.is_new_post else "chat_update"
        return not self._api.limits.has_spare(method)

    async def _send_unless_orphaned(self, outbox: DeliveryQueue, delivery: Delivery) -> None:
        try:
            if delivery.is_orphaned:
                raise Rejected(ROOT_DELETED)
            await (self._post if delivery.is_new_post else self._send_extra)(outbox, delivery)
        except Rejected as failure:
            if failure.code == ROOT_DELETED:
                outbox.root_is_deleted(delivery)
                if delivery.in_doubt and delivery.is_new_post:
                    await self._tidy(delivery, self._posted.delete_strays(delivery))
            raise

    async def _post(self, outbox: DeliveryQueue, delivery: Delivery) -> None:
        if _is_retracted(delivery):
            found = await self._posted.find(delivery) if delivery.in_doubt else None
            return outbox.delivered(delivery, found or _NEVER_POSTED)
        key = (delivery.mark, delivery.version, delivery.parts[:1])
        parts = self._drawn.pop(key, None) or parts_of(delivery)
        if len(delivery.parts) >= len(parts) and not _is_settled_card(delivery):
            return outbox.delivered(delivery)
        part, is_last = next_part(delivery, parts)
        ts = await self._poster.post(outbox, delivery, part)
        if is_last:
            return outbox.delivered(delivery, ts)
        if delivery.parts:
            self._drawn[key] = parts
        return outbox.posted(delivery, ts)

    async def _send_extra(self, outbox: DeliveryQueue, delivery: Delivery) -> None:
        try:
            match notice := delivery.notice:
                case notices.Seen():
                    where = {"channel": delivery.channel, "timestamp": notice.ts}
                    await self._api.call("reactions_add", name="eyes", **where)
                case notices.Status():
                    return outbox.drop(delivery, is_shown=await self._status.show(delivery, notice))
                case notices.Hint() if not delivery.parts:
                    await self._whisper(delivery, notice)
                case _:
                    await self._edit(delivery)
        except Rejected as failure:
            if failure.code in CLOSED:
                raise
            await self._replace(outbox, delivery, failure.code)
        except Unavailable:
            if not await is_hopeless(self._api, delivery):
                raise
            await self._replace(outbox, delivery, KEPT_FAILING)
        else:
            outbox.delivered(delivery)

    async def _edit(self, delivery: Delivery) -> None:
        """Twins come second, so that a look which fails leaves no old buttons on the message."""
        try:
            await self._show_afresh(delivery)
        except Rejected:
            await self._delete_any_twins(delivery)
            raise
        await self._delete_any_twins(delivery)

    async def _delete_any_twins(self, delivery: Delivery) -> None:
        if delivery.recheck:
            await self._tidy(delivery, self._posted.delete_twins(delivery))

    async def _show_afresh(self, delivery: Delivery) -> None:
        if _is_retracted(delivery) and await self._is_deleted(delivery):
            return
        if isinstance(delivery.notice, notices.PrivateResult):  # Slack has the only copy by now.
            return
        page, _ = next_part(delivery, parts_of(delivery))
        channel, ts = delivery.channel, delivery.parts[-1]
        if isinstance(page, SlackMessage) and not await self._urls.replace(channel, ts, page):
            content = {"text": page.text, "blocks": page.blocks or None, "parse": "none"}
            await self._api.call("chat_update", channel=channel, ts=ts, **content)
        if _is_settled_card(delivery):  # It has shrunk to its last message.
            await self._tidy(delivery, self._posted.delete(delivery, delivery.messages[:-1]))

    async def _is_deleted(self, retracted: Delivery) -> bool:
        """If Slack will not delete it, an edit has to take its buttons away."""
        try:
            for ts in retracted.messages:
                await self._api.call("chat_delete", channel=retracted.channel, ts=ts)
        except Rejected as failure:
            return failure.code == "message_not_found"
        return True

    async def _replace(self, outbox: DeliveryQueue, delivery: Delivery, why: str) -> None:
        """A message that cannot be edited must neither keep dead buttons nor lose live ones."""
        match notice := delivery.notice:
            case notices.ApprovalRequest() | notices.Question() | notices.Summary(wait_id=str()):
                is_open = notice.standing.state is WaitState.OPEN
                if is_open or why != "message_not_found":
                    # Live buttons come straight after all that they decide.
                    old = delivery.messages if is_open else delivery.messages[-1:]
                    await self._tidy(delivery, self._posted.delete(delivery, old))
                    return outbox.post_again(delivery, kept=0 if is_open else -1)
            case notices.CardGroup():
                await self._tidy(delivery, self._posted.delete(delivery, delivery.messages))
        raise Rejected(why)

    async def _tidy(self, delivery: Delivery, deleting: Awaitable[None]) -> None:
        try:
            await deleting
        except Unavailable:
            if not await is_hopeless(self._api, delivery):
                raise

    async def _whisper(self, delivery: Delivery, hint: notices.Hint) -> None:
        # Slack hides a note under a root that has no replies, so that one goes in the channel.
        root = await root_of(self._api, delivery)
        thread_ts = delivery.thread_ts if root and root.get("reply_count") else None
        where = {"channel": delivery.channel, "thread_ts": thread_ts, "user": hint.to}
        [page] = parts_of(delivery)
        assert isinstance(page, SlackMessage)
        await self._api.call(
            "chat_postEphemeral", text=page.text, blocks=page.blocks or None, **where
        )


def _is_retracted(delivery: Delivery) -> bool:
    notice = delivery.notice
    return isinstance(notice, notices.Progress | notices.UndoNews) and notice.is_over


def _is_settled_card(delivery: Delivery) -> bool:
    card = delivery.notice
    return isinstance(card, notices.ApprovalRequest) and card.standing.state is not WaitState.OPEN


def _worth_retrying(delivery: Delivery) -> bool:
    limit = None if delivery.is_new_post else _RETRIES.get(delivery.notice.kind)
    return limit is None or delivery.failures < limit
