"""The app's answers to a command or a click, sent in the ack or to a `response_url`."""

import secrets
import time
from copy import deepcopy
from dataclasses import dataclass, field

from aiohttp import web

from sayso_handlers.standins.values import Json

from .content import accept_content
from .events import Events
from .settings import AppSettings
from .web_api import ApiCall, WebApi, act_out, does_its_work
from .wire import Malformed, Refusal, Violation, flag, optional, parse_object
from .workspace import Channel, SlackWorkspace

MAX_USES = 5


@dataclass
class Occasion:
    """What is being answered."""

    user: str
    channel: Channel
    # The message or ephemeral that was clicked. A command has none.
    ts: str | None = None
    time: float = field(default_factory=time.monotonic)
    uses: int = 0


@dataclass
class Responses:
    settings: AppSettings
    workspace: SlackWorkspace
    events: Events
    api: WebApi
    # Known once the server has a port.
    origin: str = ""
    occasions: dict[str, Occasion] = field(default_factory=dict)

    def issue_url(self, occasion: Occasion) -> str:
        key = secrets.token_hex(12)
        self.occasions[key] = occasion
        return f"{self.origin}/respond/{key}"

    async def serve(self, request: web.Request) -> web.Response:
        """On record, and open to faults, as the method "response_url". It has no rate limit."""
        body, call = await request.read(), ApiCall("response_url")
        fault, answer = None, web.Response(text="ok")
        try:
            occasion, call.args = self._use(request.match_info["key"]), parse_object(body)
            sent, call.args = (
                call.args,
                call.args | {"channel": occasion.channel.id, "ts": occasion.ts},
            )
            fault = self.api.outage or self.api.planned_fault(call)
            if not fault or does_its_work(fault):
                self.apply(occasion, sent)
        except Refusal as refusal:
            if is_malformed := isinstance(refusal, Malformed):
                self.api.violations.append(Violation(call.method, refusal.code, refusal.detail))
            call.error = refusal.code
            answer = web.Response(status=400 if is_malformed else 404, text=refusal.code)
        self.api.record(call, fault)
        return await act_out(fault, request) if fault else answer

    def apply(self, occasion: Occasion, answer: Json) -> None:
        if occasion.ts and flag(answer, "delete_original"):
            self._delete(occasion.channel, occasion.ts)
            return
        content, thread_ts = accept_content(answer), optional(answer, "thread_ts")
        # An answer to a click replaces the clicked message unless it says otherwise.
        if occasion.ts and flag({"replace_original": True} | answer, "replace_original"):
            self._replace(occasion.channel, occasion.ts, content)
        elif answer.get("response_type") == "in_channel":
            self._post(occasion.channel, content, thread_ts)
        else:
            self.workspace.add_ephemeral(occasion.channel, occasion.user, content, thread_ts)

    def _use(self, key: str) -> Occasion:
        if not (occasion := self.occasions.get(key)):
            raise Refusal("invalid_token")
        if time.monotonic() - occasion.time >= self.settings.response_url_lifetime:
            raise Refusal("expired_url")
        if occasion.uses >= MAX_USES:
            raise Refusal("used_url")
        occasion.uses += 1
        return occasion

    def _post(self, channel: Channel, content: Json, thread_ts: str) -> None:
        message = {"type": "message", "ts": self.workspace.next_ts(), "text": "", **content}
        message |= self.workspace.authorship(self.workspace.own_bot)
        channel.add(message, thread_ts)
        self.workspace.record_pings(channel, message)
        self.events.posted(channel, message)

    def _replace(self, channel: Channel, ts: str, content: Json) -> None:
        if (index := self._ephemeral_index(ts)) is not None:
            ephemerals = self.workspace.ephemerals
            ephemerals[index] = ephemerals[index] | {"text": "", "blocks": [], **content}
            return
        message = channel.find(ts)
        previous = deepcopy(message)
        message.pop("blocks", None)
        message |= {"text": "", **content}
        self.workspace.record_pings(channel, message)
        self.events.changed(channel, message, previous)

    def _delete(self, channel: Channel, ts: str) -> None:
        if (index := self._ephemeral_index(ts)) is not None:
            del self.workspace.ephemerals[index]
            return
        message = channel.find(ts)
        channel.remove(ts)
        self.events.deleted(channel, message)

    def _ephemeral_index(self, ts: str) -> int | None:
        ephemerals = enumerate(self.workspace.ephemerals)
        return next((index for index, ephemeral in ephemerals if ephemeral["ts"] == ts), None)
