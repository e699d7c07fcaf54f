"""Slack's own status of a thread: working, waiting, or neither. It is the first thing shed."""

import structlog
from cachetools import TTLCache

from sayso.domain.notices import Status
from sayso.domain.transitions import RunStatus
from sayso.runtime.outbox import Delivery
from sayso_handlers.slack.client.api import Rejected, SlackApi
from sayso_handlers.slack.text.escaping import defuse, shorten

log = structlog.get_logger()

_METHOD = "agents_sessions_setStatus"
_NO_SESSIONS = ("feature_disabled", "missing_scope", "unknown_method", "not_allowed")
_SESSION_STATUS = {
    RunStatus.WORKING: "processing",
    RunStatus.WAITING: "suspended",
    RunStatus.FINISHED: "active",
}


class NativeStatus:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._has_sessions = True
        self._without_status = TTLCache[str, bool](maxsize=1_000, ttl=600)

    async def show(self, delivery: Delivery, notice: Status) -> bool:
        """Returns whether Slack may now be showing a status that will have to be cleared."""
        if not self._has_sessions or delivery.channel in self._without_status:
            return delivery.is_shown
        ends_a_status = delivery.is_shown and notice.status is not RunStatus.WORKING
        if not (ends_a_status or self._api.limits.has_spare(_METHOD)):
            return delivery.is_shown
        try:
            await self._api.call(
                _METHOD,
                channel_id=delivery.channel,
                thread_ts=delivery.thread_ts,
                status=_SESSION_STATUS[notice.status],
                title=defuse(shorten(notice.title, 100)) or None,
            )
        except Rejected as failure:
            if failure.code == "not_authorized":  # No agent app, or only not in this channel.
                self._without_status[delivery.channel] = True
                log.debug("no agent status here", channel=delivery.channel)
            elif failure.code in _NO_SESSIONS:
                self._has_sessions = False
                log.info("this workspace has no agent status", error=failure.code)
            else:
                raise
        return notice.status is not RunStatus.FINISHED
