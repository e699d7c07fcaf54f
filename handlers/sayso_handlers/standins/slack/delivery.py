"""Gets events and clicks to the app, over either transport, with Slack's retries."""

import asyncio
import hmac
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlencode

import aiohttp

from sayso_handlers.standins.values import Json

from .changes import ChangeFeed
from .settings import AppSettings
from .sockets import Sockets


class SendFailure(NamedTuple):
    reason: str
    final: bool = False


class EventSender:
    def __init__(self, settings: AppSettings, sockets: Sockets, changes: ChangeFeed) -> None:
        self._settings = settings
        self._sockets = sockets
        self._changes = changes
        self.unacked: set[asyncio.Task[None]] = set()
        self._held: list[Json] | None = None

    @contextmanager
    def holding(self) -> Iterator[Callable[[], None]]:
        held: list[Json] = []

        def release() -> None:
            while held:
                self.send_event(held.pop(0), as_retry=True)

        self._held = held
        try:
            yield release
        finally:
            self._held = None

    def send_event(self, payload: Json, *, as_retry: bool = False) -> None:
        if self._held is not None and not as_retry:
            self._held.append(payload)
            return
        task = asyncio.create_task(self._send_until_acked(payload, as_retry))
        self.unacked.add(task)
        task.add_done_callback(self._settled)

    async def send_interaction(self, payload: Json) -> Json | None:
        """Interactions get one attempt. Return the ack's payload, or None without an ack."""
        return await self._send_once("interactive", payload, {"payload": json.dumps(payload)})

    async def send_command(self, payload: Json) -> Json | None:
        return await self._send_once("slash_commands", payload, payload)

    async def close(self) -> None:
        for task in self.unacked:
            task.cancel()
        await asyncio.gather(*self.unacked, return_exceptions=True)

    def _settled(self, task: asyncio.Task[None]) -> None:
        self.unacked.remove(task)
        self._changes.announce()

    async def _send_once(self, type: str, payload: Json, form: Json) -> Json | None:
        if url := self._settings.request_url:
            headers = {"content-type": "application/x-www-form-urlencoded"}
            outcome = await self._post(url, urlencode(form), headers)
        else:
            answerable = payload.get("type") not in ("block_actions", "view_closed")
            envelope = {"type": type, "payload": payload, "accepts_response_payload": answerable}
            outcome = await self._push(envelope)
        return None if isinstance(outcome, SendFailure) else outcome

    async def _send_until_acked(self, payload: Json, as_retry: bool) -> None:
        retry = int(as_retry)
        timeout = "http_timeout" if self._settings.request_url else "timeout"
        reason = timeout if as_retry else ""
        while isinstance(failure := await self._attempt(payload, retry, reason), SendFailure):
            if failure.final or retry >= len(self._settings.retry_delays):
                return
            await asyncio.sleep(self._settings.retry_delays[retry])
            retry, reason = retry + 1, failure.reason

    async def _attempt(self, payload: Json, retry: int, reason: str) -> SendFailure | Json:
        if url := self._settings.request_url:
            headers = {"content-type": "application/json"}
            if retry:
                headers |= {"x-slack-retry-num": str(retry), "x-slack-retry-reason": reason}
            return await self._post(url, json.dumps(payload), headers)
        envelope = {"type": "events_api", "payload": payload}
        return await self._push(envelope | {"retry_attempt": retry, "retry_reason": reason})

    async def _push(self, envelope: Json) -> SendFailure | Json:
        try:
            async with asyncio.timeout(self._settings.ack_timeout):
                return _as_payload(await self._sockets.deliver(envelope))
        except (TimeoutError, ConnectionError):
            return SendFailure("timeout")

    async def _post(self, url: str, body: str, headers: dict[str, str]) -> SendFailure | Json:
        headers = headers | self._signature(body)
        try:
            # With a connection each, no event overtakes another by finding an open one.
            async with (
                asyncio.timeout(self._settings.ack_timeout),
                aiohttp.request("POST", url, data=body, headers=headers) as response,
            ):
                if 200 <= response.status < 300:
                    return await _read_ack(response)
                return SendFailure(
                    "http_error", final=response.headers.get("x-slack-no-retry") == "1"
                )
        except TimeoutError:
            return SendFailure("http_timeout")
        except aiohttp.ClientError:
            return SendFailure("connection_failed")

    def _signature(self, body: str) -> dict[str, str]:
        now = str(int(time.time()))
        secret = self._settings.signing_secret.encode()
        digest = hmac.new(secret, f"v0:{now}:{body}".encode(), "sha256").hexdigest()
        return {"x-slack-request-timestamp": now, "x-slack-signature": f"v0={digest}"}


async def _read_ack(response: aiohttp.ClientResponse) -> Json:
    body = await response.text(errors="replace")
    if response.content_type == "application/json":
        with suppress(ValueError):
            return _as_payload(json.loads(body))
    return _as_payload(body)


def _as_payload(answer: object) -> Json:
    if isinstance(answer, dict):
        return answer
    return {"text": str(answer)} if answer else {}
