"""Posting one part of a notice: once, inside its thread, and not for ever."""

import asyncio

from sayso.domain import notices
from sayso.runtime.outbox import Delivery, DeliveryQueue
from sayso_handlers.slack.client.api import Rejected, SlackApi, SlackFailure, Unavailable
from sayso_handlers.slack.outbound import uploads
from sayso_handlers.slack.outbound.duplicates import Posted, aside_mark, is_slack_up, part_mark
from sayso_handlers.slack.outbound.layout import ATTACHED, NOT_ATTACHED, NoticePart
from sayso_handlers.slack.views import mishaps, progress, summaries
from sayso_handlers.slack.views.blocks import SlackMessage, WholeText

_PATIENCE = 5
"""After so many failures, which take half a minute, the fault may lie with this one delivery."""

_EVENT_TYPE = "sayso_message"
_POST_GAP = 1  # Slack takes about one post a second in a channel.
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")


async def is_hopeless(api: SlackApi, delivery: Delivery) -> bool:
    """Whether it keeps failing although there is no outage."""
    return delivery.failures >= _PATIENCE and await is_slack_up(api)


class Poster:
    def __init__(self, api: SlackApi, posted: Posted) -> None:
        self._api = api
        self._posted = posted

    async def post(self, outbox: DeliveryQueue, delivery: Delivery, part: NoticePart) -> str:
        """Returns what goes on record for the part."""
        if delivery.in_doubt and (ts := await self._posted.find(delivery)):
            return ts
        try:
            return await self._part(outbox, delivery, part)
        except Unavailable:
            if delivery.failures < _PATIENCE:
                raise
        return await self._last_try(outbox, delivery, part)

    async def _last_try(self, outbox: DeliveryQueue, delivery: Delivery, part: NoticePart) -> str:
        """In an outage the plain notice fails too. If only the post does, it is the trouble.

        The post is tried again after the notice, since an outage may have ended just before.
        """
        await asyncio.sleep(_POST_GAP)
        plain = mishaps.set_aside(delivery.detour)
        notice = await self._message(outbox, delivery, plain, aside_mark(delivery))
        await asyncio.sleep(_POST_GAP)
        ts = await self._posted.find(delivery, spare=notice)
        try:
            ts = ts or await self._part(outbox, delivery, part)
        except Unavailable:
            raise Rejected(mishaps.KEPT_FAILING) from None
        await self._posted.delete(delivery, [notice])
        return ts

    async def _part(self, outbox: DeliveryQueue, delivery: Delivery, part: NoticePart) -> str:
        is_answer = isinstance(delivery.notice, notices.Summary | notices.Remark)
        if isinstance(part, notices.SharedFile):
            await uploads.share(self._api, delivery, part, await outbox.content(part))
            return ATTACHED
        if isinstance(part, WholeText):
            try:
                text = await asyncio.to_thread(part.write)
                await uploads.share(self._api, delivery, part, text.encode(errors="replace"))
            except Rejected as failure:
                if not is_answer or failure.code in mishaps.CLOSED:
                    raise  # Nobody is offered a decision on part of a card.
                return NOT_ATTACHED
            except Unavailable:
                if not (is_answer and await is_hopeless(self._api, delivery)):
                    raise
                return NOT_ATTACHED
            return ATTACHED
        for plainer in (summaries if is_answer else progress).fallbacks(part):
            try:
                return await self._message(outbox, delivery, part, part_mark(delivery))
            except Rejected as failure:
                if failure.code not in _BAD_BLOCKS:
                    raise
                part = plainer
        return await self._message(outbox, delivery, part, part_mark(delivery))

    async def _message(
        self, outbox: DeliveryQueue, delivery: Delivery, page: SlackMessage, mark: str
    ) -> str:
        posted = await self._api.call(
            "chat_postMessage",
            channel=delivery.channel,
            thread_ts=delivery.thread_ts,
            text=page.text,
            blocks=page.blocks or None,
            metadata={"event_type": _EVENT_TYPE, "event_payload": {"mark": mark}},
            unfurl_links=False,
            unfurl_media=False,
        )
        ts, shown = str(posted["ts"]), posted.get("message")
        # Slack puts a reply to a deleted root in the channel, and reports no error.
        if delivery.thread_ts and shown and not shown.get("thread_ts"):
            outbox.root_is_deleted(delivery)
            try:
                await self._posted.delete(delivery, [ts])
            except SlackFailure as failure:  # This keeps it in doubt, so it is looked for again.
                raise Unavailable(failure.code) from None
            raise Rejected(mishaps.ROOT_DELETED)
        return ts
