"""What Slack remembers: people, groups, channels, messages, views and files."""

import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from sayso_handlers.standins.values import Json

from .files import Files
from .pings import Ping, ping_targets
from .settings import AppSettings
from .views import Views
from .wire import Refusal

ChannelType = Literal["channel", "group", "im"]

SCOPE_FAMILIES = {"channel": "channels", "group": "groups", "im": "im"}
THREAD_SUMMARY = ("thread_ts", "reply_count", "reply_users", "latest_reply")


@dataclass
class Channel:
    id: str
    name: str
    type: ChannelType
    bot_is_member: bool = True
    # The person at the other end of a DM.
    user: str | None = None
    # None is everyone.
    members: tuple[str, ...] | None = None
    # By timestamp, oldest first, replies included.
    messages: dict[str, Json] = field(default_factory=dict)

    def scope(self, access: Literal["read", "history"]) -> str:
        return f"{SCOPE_FAMILIES[self.type]}:{access}"

    def find(self, ts: str) -> Json:
        if ts not in self.messages:
            raise Refusal("message_not_found")
        return self.messages[ts]

    def root_of(self, ts: str) -> Json:
        if ts not in self.messages:
            raise Refusal("thread_not_found")
        return self.messages[self.messages[ts].get("thread_ts", ts)]

    def replies_to(self, root: Json) -> list[Json]:
        return [
            message
            for message in self.messages.values()
            if message.get("thread_ts") == root["ts"] and message is not root
        ]

    def add(self, message: Json, thread_ts: str | None) -> None:
        root = self.root_of(thread_ts) if thread_ts else None
        self.messages[message["ts"]] = message
        if root:
            message["thread_ts"] = root["ts"]
            if "user" in root:
                message["parent_user_id"] = root["user"]
            self._summarise_thread(root)

    def remove(self, ts: str) -> None:
        """Delete a message. A root that has replies leaves a tombstone to hold them."""
        message = self.find(ts)
        if message.get("reply_count"):
            self.messages[ts] = {
                "type": "message",
                "subtype": "tombstone",
                "user": "USLACKBOT",
                "text": "This message was deleted.",
                "ts": ts,
            } | {key: message[key] for key in THREAD_SUMMARY}
            return
        del self.messages[ts]
        if "thread_ts" in message:
            self._summarise_thread(self.messages[message["thread_ts"]])

    def _summarise_thread(self, root: Json) -> None:
        for key in THREAD_SUMMARY:
            root.pop(key, None)
        if replies := self.replies_to(root):
            authors = (reply.get("user") or reply["bot_id"] for reply in replies)
            root["thread_ts"] = root["ts"]
            root["reply_count"] = len(replies)
            root["reply_users"] = list(dict.fromkeys(authors))
            root["latest_reply"] = replies[-1]["ts"]


class SlackWorkspace:
    def __init__(self, settings: AppSettings) -> None:
        self._settings = settings
        self._last_microsecond = 0
        self.users: dict[str, Json] = {}
        self.bots: dict[str, Json] = {}
        self.groups: dict[str, Json] = {}
        self.channels: dict[str, Channel] = {}
        self.ephemerals: list[Json] = []
        self.statuses: dict[tuple[str, str], str] = {}
        self.pings: list[Ping] = []
        self.views = Views(settings)
        self.files = Files(settings)
        self.own_bot = self._add_bot(
            settings.bot_id, settings.bot_name, settings.bot_user_id, settings.app_id
        )

    def next_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        seconds, microseconds = divmod(self._last_microsecond, 1_000_000)
        return f"{seconds}.{microseconds:06}"

    def add_user(self, id: str, name: str, tz: str = "UTC", **traits: object) -> None:
        offset = datetime.now(ZoneInfo(tz)).utcoffset()
        self.users[id] = {
            "id": id,
            "team_id": self._settings.team_id,
            "name": name.lower().replace(" ", "."),
            "real_name": name,
            "profile": {"display_name": name, "real_name": name},
            "tz": tz,
            "tz_offset": int(offset.total_seconds()) if offset else 0,
            "deleted": False,
            "is_admin": False,
            "is_owner": False,
            "is_bot": False,
            "is_restricted": False,
            "is_ultra_restricted": False,
            **traits,
        }

    def bot_named(self, name: str) -> Json:
        """Another app's bot, installed the first time it is named."""
        for bot in self.bots.values():
            if bot["name"] == name:
                return bot
        suffix = f"0APP{len(self.bots)}"
        return self._add_bot(f"B{suffix}", name, f"U{suffix}", f"A{suffix}")

    def add_app(self, id: str, name: str) -> None:
        """`id` may be the app's, its bot's or its bot user's."""
        bot, user, app = (id if id[0] in kinds else kinds[0] + id for kinds in ("B", "UW", "A"))
        self._add_bot(bot, name, user, app)

    def authorship(self, bot: Json) -> Json:
        """The fields that mark a message as an app's."""
        return {
            "user": bot["user_id"],
            "team": self._settings.team_id,
            "bot_id": bot["id"],
            "app_id": bot["app_id"],
            "bot_profile": dict(bot),
        }

    def user(self, id: str) -> Json:
        if id not in self.users:
            raise Refusal("user_not_found")
        return self.users[id]

    def dm(self, user: str) -> Channel:
        id = f"D{self.user(user)['id'][1:]}"
        return self.channels.setdefault(id, Channel(id, "directmessage", "im", user=user))

    def visible_channels(self) -> list[Channel]:
        """A private channel does not exist for a bot that is not in it."""
        return [c for c in self.channels.values() if c.bot_is_member or c.type == "channel"]

    def visible_channel(self, id: str) -> Channel:
        for channel in self.visible_channels():
            if channel.id == id:
                return channel
        raise Refusal("channel_not_found")

    def joined_channel(self, id: str) -> Channel:
        channel = self.visible_channel(id)
        if not channel.bot_is_member:
            raise Refusal("not_in_channel")
        return channel

    def members(self, channel: Channel) -> list[str]:
        if channel.user:
            people = [channel.user]
        elif channel.members is not None:
            people = [id for id in channel.members if id != self._settings.bot_user_id]
        else:
            people = [id for id, u in self.users.items() if not (u["deleted"] or u["is_bot"])]
        return [*people, self._settings.bot_user_id] if channel.bot_is_member else people

    def add_ephemeral(self, channel: Channel, user: str, content: Json, thread_ts: str) -> str:
        ts = self.next_ts()
        place = {"channel": channel.id, "user": user, "ts": ts, "thread_ts": thread_ts or None}
        self.ephemerals.append({"text": "", "blocks": [], **content, **place})
        return ts

    def record_pings(self, channel: Channel, message: Json, *, link_names: bool = False) -> None:
        targets = ping_targets(message, self.groups.values(), link_names=link_names)
        self.pings += (Ping(target, channel.id, message["ts"]) for target in targets)

    def _add_bot(self, id: str, name: str, user_id: str, app_id: str) -> Json:
        self.add_user(user_id, name, is_bot=True)
        self.users[user_id]["profile"] |= {"bot_id": id, "api_app_id": app_id}
        self.bots[id] = {"id": id, "name": name, "user_id": user_id, "app_id": app_id}
        return self.bots[id]
