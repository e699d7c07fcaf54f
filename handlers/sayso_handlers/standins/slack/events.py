"""Turns what happens in the workspace into the payloads that the app receives."""

import re
import secrets
import time
from collections.abc import Sequence
from copy import deepcopy

from sayso_handlers.standins.values import Json

from .delivery import EventSender
from .settings import AppSettings
from .stored_blocks import as_stored
from .workspace import Channel, SlackWorkspace

TWINS = ("app_mention", "message")


class Events:
    def __init__(
        self, settings: AppSettings, workspace: SlackWorkspace, delivery: EventSender
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._delivery = delivery
        self._sent: dict[tuple[str, str], list[Json]] = {}

    def posted(self, channel: Channel, message: Json, types: Sequence[str] = TWINS) -> None:
        senders = {"app_mention": self._send_mention, "message": self._send_message}
        payloads = [senders[type](channel, as_stored(message)) for type in types]
        self._sent[channel.id, message["ts"]] = [payload for payload in payloads if payload]

    def changed(self, channel: Channel, message: Json, previous: Json) -> None:
        self.unfurled(channel, message, previous)
        self._send_mention(channel, as_stored(message))

    def unfurled(self, channel: Channel, message: Json, previous: Json) -> None:
        versions = {"message": as_stored(message), "previous_message": as_stored(previous)}
        self._send_hidden(channel, "message_changed", **versions)

    def deleted(self, channel: Channel, previous: Json) -> None:
        ts = previous["ts"]
        if tombstone := channel.messages.get(ts):
            self.changed(channel, tombstone, previous)
        else:
            previous = as_stored(previous)
            self._send_hidden(channel, "message_deleted", deleted_ts=ts, previous_message=previous)

    def id_changed(self, channel: Channel, old: str) -> None:
        event = {
            "type": "channel_id_changed",
            "old_channel_id": old,
            "new_channel_id": channel.id,
            "event_ts": self._workspace.next_ts(),
        }
        self._send(channel, event, channel.scope("read"))

    def redeliver(self, channel: Channel, ts: str) -> None:
        if not (payloads := self._sent.get((channel.id, ts))):
            raise LookupError(f"No event was sent for {ts} in {channel.id}")
        for payload in payloads:
            self._delivery.send_event(payload, as_retry=True)

    def session_stopped(self, user: str, channel: Channel, thread_ts: str) -> None:
        event = {
            "type": "agent_session_stopped",
            "user": user,
            "thread_ts": thread_ts,
            "streaming_message_ts": [],
            "event_ts": self._workspace.next_ts(),
        }
        self._send(channel, event, "assistant:write")

    def home_opened(self, user: str, tab: str) -> None:
        event: Json = {
            "type": "app_home_opened",
            "user": user,
            "tab": tab,
            "event_ts": self._workspace.next_ts(),
        }
        if view := self._workspace.views.homes.get(user):
            event["view"] = view
        self._send(self._workspace.dm(user), event)

    def _send_mention(self, channel: Channel, message: Json) -> Json | None:
        mention = rf"<@{self._settings.bot_user_id}(\|[^>]*)?>"
        if channel.type == "im" or not re.search(mention, message["text"]):
            return None
        event = message | {"type": "app_mention", "event_ts": message["ts"]}
        return self._send(channel, event, "app_mentions:read")

    def _send_message(self, channel: Channel, message: Json) -> Json | None:
        event = message | {"channel_type": channel.type, "event_ts": message["ts"]}
        return self._send(channel, event, channel.scope("history"))

    def _send_hidden(self, channel: Channel, subtype: str, **fields: object) -> None:
        ts = self._workspace.next_ts()
        self._send_message(
            channel, {"type": "message", "subtype": subtype, "hidden": True, "ts": ts, **fields}
        )

    def _send(self, channel: Channel, event: Json, scope: str | None = None) -> Json | None:
        if not channel.bot_is_member or (scope and scope not in self._settings.scopes):
            return None
        name = f"message.{channel.family}" if event["type"] == "message" else event["type"]
        if name not in self._settings.subscriptions:
            return None
        place = {} if name == "channel_id_changed" else {"channel": channel.id}
        home_team = self._settings.team_id
        sender_team = event.get("user_team", home_team)
        installation = {
            "enterprise_id": None,
            "team_id": home_team,
            "user_id": self._settings.bot_user_id,
            "is_bot": True,
            "is_enterprise_install": False,
        }
        payload = {
            "type": "event_callback",
            "team_id": sender_team,
            "context_team_id": home_team,
            "api_app_id": self._settings.app_id,
            "event_id": f"Ev{secrets.token_hex(6).upper()}",
            "event_time": int(time.time() + self._settings.clock_offset),
            "is_ext_shared_channel": sender_team != home_team,
            "authorizations": [installation],
            "event": deepcopy(event) | place,
        }
        self._delivery.send_event(payload)
        return payload
