"""Slack's Web API, with every failure sorted by what the caller can do about it."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp
import structlog
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from sayso.facade import monitoring
from sayso.facade.rate_limits import RateLimits

log = structlog.get_logger()

BAD_TOKEN = frozenset(
    {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
    | {"not_allowed_token_type"}
)
NOT_IN_PLAN = frozenset({"plan_upgrade_required", "paid_teams_only"})
_PASSING = frozenset(
    {"fatal_error", "internal_error", "service_unavailable", "request_timeout"}
    | {"team_added_to_org", "org_login_required", "update_failed", "external_channel_migrating"}
)
_LOOKUP_RETRY_DELAYS = (0.2, 1)
_TOKEN_CHECK = 60
_PAGE = 200
_PAGES = {"conversations_list": 999}  # Slack allows few of these calls in a minute.


class SlackFailure(Exception):
    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class Rejected(SlackFailure):
    """Slack did nothing, and asking again will not help."""


class Unavailable(SlackFailure):
    """Slack may or may not have done it. Asking again may help."""


class RateLimited(SlackFailure):
    def __init__(self, seconds: float) -> None:
        super().__init__("ratelimited")
        self.seconds = seconds


class SlackApi:
    def __init__(self, session: aiohttp.ClientSession, token: str, url: str | None) -> None:
        self.session = session
        # No retry handlers: the default one posts twice when a response is dropped.
        self.client = AsyncWebClient(
            token, url or AsyncWebClient.BASE_URL, session=session, retry_handlers=[]
        )
        if proxy_bypass(urlsplit(self.client.base_url).netloc):
            self.client.proxy = None  # The SDK reads HTTPS_PROXY, but not NO_PROXY.
        self.limits = RateLimits()
        self._posting = (
            RateLimits()
        )  # By channel. It is not shared, since it would grow without end.
        self.is_authorised = False
        """Whether Slack took the bot token when it last said either."""

    async def watch_token(self) -> None:
        """Until cancelled. An app that was removed gets no events, and so makes no other calls."""
        while True:
            await asyncio.sleep(_TOKEN_CHECK)
            with suppress(SlackFailure):
                await self.call("auth_test")

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        """One attempt. `method` is the SDK's name for it, such as `chat_update`."""
        # Posting is limited for each channel, and everything else for the whole workspace.
        is_post = method == "chat_postMessage"
        limits, name = (self._posting, arguments["channel"]) if is_post else (self.limits, method)
        if wait := limits.blocked_for(name):
            raise RateLimited(wait)
        limits.count(name)
        try:
            response: AsyncSlackResponse = await getattr(self.client, method)(**arguments)
        except SlackApiError as error:
            failure = _classify(error)
            if isinstance(failure, RateLimited):
                limits.block(name, failure.seconds)
            if failure.code in BAD_TOKEN and "app_token" not in arguments:
                if self.is_authorised:
                    log.error("not ready", error=advice_on_token(failure.code))
                self.is_authorised = False
            raise failure from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(type(error).__name__) from None
        self.is_authorised |= "app_token" not in arguments
        return response

    async def look_up(self, method: str, patience: float, **arguments: Any) -> AsyncSlackResponse:
        """A call that is safe to repeat, tried again if that takes at most `patience` seconds."""
        deadline, delays = time.monotonic() + patience, iter(_LOOKUP_RETRY_DELAYS)
        while True:
            try:
                return await self.call(method, **arguments)
            except (RateLimited, Unavailable) as failure:
                delay = failure.seconds if isinstance(failure, RateLimited) else next(delays, None)
                if delay is None or time.monotonic() + delay > deadline:
                    raise
                await asyncio.sleep(delay)

    async def pages(
        self, method: str, field: str, patience: float, **arguments: Any
    ) -> AsyncIterator[dict[str, Any]]:
        cursor, limit = None, _PAGES.get(method, _PAGE)
        while True:
            page = await self.look_up(method, patience, cursor=cursor, limit=limit, **arguments)
            for item in page[field]:
                yield item
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return


def advice_on_token(code: str) -> str:
    return (
        f"Slack rejected SLACK_BOT_TOKEN ({code}). Copy the xoxb- token from the app's "
        "OAuth & Permissions page, after reinstalling the app if it was removed."
    )


def rate_limited(headers: Mapping[str, str]) -> RateLimited:
    monitoring.rate_limited("slack")
    seconds = headers.get("Retry-After", "")
    return RateLimited(max(int(seconds), 1) if seconds.isdecimal() else 5)


def _classify(error: SlackApiError) -> SlackFailure:
    response = error.response
    if not isinstance(response, AsyncSlackResponse):
        return Unavailable("unreadable_response")
    body = response.data if isinstance(response.data, dict) else {}
    code = body.get("error")
    if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
        return rate_limited(response.headers)
    # What cannot be sent with a revoked token can be once an admin has replaced it.
    if code is None or response.status_code >= 500 or code in _PASSING | BAD_TOKEN:
        return Unavailable(code or f"http_{response.status_code}")
    return Rejected(code)
