"""Carrying the outbox to Slack: posts in order and once, and everything else around them."""

import time
from dataclasses import replace

import structlog

from sayso.domain import notices
from sayso.domain.ids import is_person
from sayso.domain.transitions import RunStatus
from sayso.runtime.outbox import Delivery, DeliveryQueue
from sayso_handlers.slack.client.api import (
    RateLimited,
    Rejected,
    SlackApi,
    SlackFailure,
    Unavailable,
)
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.outbound import uploads
from sayso_handlers.slack.outbound.addresses import Addresses
from sayso_handlers.slack.outbound.duplicates import Posted
from sayso_handlers.slack.text.escaping import defuse, shorten
from sayso_handlers.slack.views import cards, nudges, questions, summaries, working_state
from sayso_handlers.slack.views.blocks import SlackMessage, naming

log = structlog.get_logger()

_EVENT_TYPE = "sayso_message"
_MAX_BACKOFF = 60
_BEST_EFFORT_RETRIES = 3
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")
_NO_SESSIONS = ("feature_disabled", "missing_scope", "unknown_method", "not_allowed")
_SESSION_STATUS = {
    RunStatus.WORKING: "processing",
    RunStatus.WAITING: "suspended",
    RunStatus.FINISHED: "active",
}


def render(notice: notices.Post, *, is_copy: bool = False) -> list[SlackMessage]:
    match notice:
        case notices.ApprovalRequest():
            return cards.approval(notice, is_copy=is_copy)
        case notices.CardGroup():
            return cards.group(notice)
        case notices.Nudge():
            return nudges.nudge(notice)
        case notices.MovedOn():
            return nudges.moved_on(notice)
        case notices.Announcement():
            return nudges.announcement(notice)
        case notices.Alert():
            return nudges.alert(notice)
        case notices.Opening():
            return nudges.opening(notice)
        case notices.Question():
            return questions.question(notice)
        case notices.Summary():
            return summaries.summary(notice)
        case notices.Trace():
            return working_state.trace(notice)
        case notices.HandOver():
            return working_state.hand_over(notice)
        case notices.Remark():
            return summaries.markdown(notice.markdown)
        case notices.Progress():
            return summaries.progress(notice)
        case notices.LateResult():
            return summaries.late_result(notice)
        case notices.UnknownOutcome():
            return summaries.unknown_outcome(notice)
        case notices.FileProblem():
            return uploads.problem(notice)
        case notices.SharedFile():
            return []  # Slack draws the message that holds a file.


class ProgressPace:
    """Gives progress edits turns, so that they leave most of the shared edit budget to cards."""

    GAP = 2.5
    HORIZON = 30

    def __init__(self) -> None:
        self._turns: dict[int, float] = {}
        self._free_at = 0.0

    def delay(self, delivery_id: int) -> float:
        """How long this edit must wait. At zero, its turn is used up."""
        now = time.monotonic()
        if delivery_id not in self._turns:
            if self._free_at > now + self.HORIZON:
                return self.HORIZON
            self._turns[delivery_id] = max(now, self._free_at)
            self._free_at = self._turns[delivery_id] + self.GAP
        if self._turns[delivery_id] > now:
            return self._turns[delivery_id] - now
        self.forget(delivery_id)
        return 0

    def forget(self, delivery_id: int) -> None:
        self._turns.pop(delivery_id, None)


class Courier:
    def __init__(self, api: SlackApi, me: Identity, addresses: Addresses) -> None:
        self._api = api
        self._posted = Posted(api, me)
        self._addresses = addresses
        self._pace = ProgressPace()
        self._has_sessions = True

    async def deliver(self, outbox: DeliveryQueue) -> None:
        while delivery := await outbox.next():
            if delay := self._throttle(delivery):
                outbox.postpone(delivery, delay)
            else:
                await self._deliver(outbox, delivery)

    async def _deliver(self, outbox: DeliveryQueue, delivery: Delivery) -> None:
        try:
            last_ts = await self._send(outbox, delivery)
        except RateLimited as limit:
            outbox.postpone(delivery, limit.seconds)
        except SlackFailure as failure:
            log.warning("delivery failed", notice=delivery.notice.kind, error=failure.code)
            if isinstance(failure, Unavailable) and _worth_retrying(delivery):
                backoff = min(2 ** min(delivery.failures, 6), _MAX_BACKOFF)
                outbox.postpone(delivery, backoff, failed=True)
            else:
                outbox.abandon(delivery, failure.code)
        else:
            outbox.delivered(delivery, last_ts)

    def _throttle(self, delivery: Delivery) -> float:
        if delivery.is_new_post or not isinstance(delivery.notice, notices.Progress):
            return 0
        if delivery.notice.stop_reason is None:
            return self._pace.delay(delivery.id)
        self._pace.forget(delivery.id)  # The last edit takes the Stop button away, so it goes now.
        return 0

    async def _send(self, outbox: DeliveryQueue, delivery: Delivery) -> str | None:
        call, is_copy = self._api.call, is_person(delivery.channel)
        channel = await self._addresses.channel(delivery.channel)
        delivery = replace(delivery, channel=channel)
        match notice := delivery.notice:
            case notices.Hint():
                markup = naming(notice.text, notice.people)
                more = [*working_state.state_blocks(notice.state)] if notice.state else []
                await self._addresses.whisper(channel, delivery.thread_ts, notice.to, markup, more)
            case notices.Seen():
                await call("reactions_add", channel=channel, timestamp=notice.ts, name="eyes")
            case notices.Status():
                await self._set_status(delivery, notice)
            case notices.SharedFile():
                await uploads.share(self._api, delivery, notice, await outbox.content(notice))
            case _ if delivery.is_new_post:
                return await self._post(outbox, delivery, _pages(notice, is_copy))
            case _:
                if delivery.recheck:
                    await self._posted.delete_twins(delivery)
                page = _pages(notice, is_copy)[-1]
                where = {"channel": channel, "ts": delivery.parts[-1]}
                await call("chat_update", text=page.text, blocks=page.blocks, parse="none", **where)
        return None

    async def _post(
        self, outbox: DeliveryQueue, delivery: Delivery, pages: list[SlackMessage]
    ) -> str | None:
        first = len(delivery.parts)
        for number, page in enumerate(pages[first:], start=first):
            mark = f"{delivery.mark}-{number}"
            ts = (
                await self._posted.find(delivery, mark)
                if delivery.in_doubt and number == first
                else None
            )
            ts = ts or await self._post_page(delivery, page, mark)
            if number == len(pages) - 1:
                return ts
            await outbox.posted(delivery, ts)
        return None

    async def _post_page(self, delivery: Delivery, page: SlackMessage, mark: str) -> str:
        async def post(form: SlackMessage) -> str:
            posted = await self._api.call(
                "chat_postMessage",
                channel=delivery.channel,
                thread_ts=delivery.thread_ts,
                text=form.text,
                blocks=form.blocks or None,
                metadata={"event_type": _EVENT_TYPE, "event_payload": {"mark": mark}},
                unfurl_links=False,
                unfurl_media=False,
            )
            return str(posted["ts"])

        is_answer = isinstance(delivery.notice, notices.Summary | notices.Remark)
        for plainer in summaries.fallbacks(page) if is_answer else []:
            try:
                return await post(page)
            except Rejected as failure:
                if failure.code not in _BAD_BLOCKS:
                    raise
                page = plainer
        return await post(page)

    async def _set_status(self, delivery: Delivery, notice: notices.Status) -> None:
        if not self._has_sessions:
            return
        try:
            await self._api.call(
                "agents_sessions_setStatus",
                channel_id=delivery.channel,
                thread_ts=delivery.thread_ts,
                status=_SESSION_STATUS[notice.status],
                title=defuse(shorten(notice.title, 100)) or None,
            )
        except Rejected as failure:
            if failure.code not in _NO_SESSIONS:
                raise
            self._has_sessions = False
            log.info("this workspace has no agent status", error=failure.code)


def _pages(notice: notices.Post, is_copy: bool) -> list[SlackMessage]:
    try:
        return render(notice, is_copy=is_copy)
    except Exception as error:  # Tried again, it would fail again, and block the thread for good.
        log.exception("could not draw a notice", notice=notice.kind)
        raise Rejected("cannot_be_drawn") from error


def _worth_retrying(delivery: Delivery) -> bool:
    best_effort = isinstance(delivery.notice, notices.Hint | notices.Seen)
    return not best_effort or delivery.failures < _BEST_EFFORT_RETRIES
