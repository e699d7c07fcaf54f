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

ChannelType = Literal["channel", "group", "im", "mpim"]
Restriction = Literal["archived", "read_only", "non_threadable"]

SLACK_ITSELF = "USLACK"
SCOPE_FAMILIES = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
NOT_REPLIABLE = ("channel_join", "channel_leave")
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
    restriction: Restriction | None = None
    # With another organisation.
    is_shared: bool = False
    # Timestamps of messages.
    locked: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)

    @property
    def family(self) -> str:
        return SCOPE_FAMILIES[self.type]

    def scope(self, access: Literal["read", "history"]) -> str:
        return f"{self.family}:{access}"

    def admit_post(self, thread_ts: str) -> None:
        """Refuse what the bot may not post here."""
        if self.restriction == "archived":
            raise Refusal("is_archived")
        if self.restriction == "read_only":
            raise Refusal("restricted_action_read_only_channel")
        if thread_ts and self.restriction == "non_threadable":
            raise Refusal("restricted_action_non_threadable_channel")
        if thread_ts in self.locked:
            raise Refusal("restricted_action_thread_locked")
        if self.messages.get(thread_ts, {}).get("subtype") in NOT_REPLIABLE:
            raise Refusal("cannot_reply_to_message")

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
        """A reply to a message that was deleted lands in the channel."""
        root = self.root_of(thread_ts) if thread_ts and thread_ts not in self.deleted else None
        self.messages[message["ts"]] = message
        if root:
            message["thread_ts"] = root["ts"]
            if "user" in root:
                message["parent_user_id"] = root["user"]
            _count_reply(root, message)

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
        self.deleted.add(ts)
        if "thread_ts" in message:
            self._recount(self.messages[message["thread_ts"]])

    def _recount(self, root: Json) -> None:
        for key in THREAD_SUMMARY:
            root.pop(key, None)
        for reply in self.replies_to(root):
            _count_reply(root, reply)
        if root.get("subtype") == "tombstone" and "reply_count" not in root:
            self.remove(root["ts"])


def _count_reply(root: Json, reply: Json) -> None:
    authors = [*root.get("reply_users", []), reply.get("user") or reply["bot_id"]]
    root["thread_ts"] = root["ts"]
    root["reply_count"] = root.get("reply_count", 0) + 1
    root["reply_users"] = list(dict.fromkeys(authors))
    root["latest_reply"] = reply["ts"]


class SlackWorkspace:
    def __init__(self, settings: AppSettings) -> None:
        self._settings = settings
        self._last_microsecond = 0
        self.users: dict[str, Json] = {}
        self.bots: dict[str, Json] = {}
        self.groups: dict[str, Json] = {}
        self.channels: dict[str, Channel] = {}
        self.ephemerals: list[Json] = []
        self.unseen_ephemerals: list[Json] = []
        self.statuses: dict[tuple[str, str], str] = {}
        self.suggested_prompts: dict[str, list[Json]] = {}
        self.pings: list[Ping] = []
        self.views = Views(settings)
        self.files = Files(settings)
        self.own_bot = self._add_bot(
            settings.bot_id, settings.bot_name, settings.bot_user_id, settings.app_id
        )

    def next_ts(self) -> str:
        now = time.time_ns() // 1000 + int(self._settings.clock_offset * 1_000_000)
        self._last_microsecond = max(self._last_microsecond + 1, now)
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

    def change_id(self, old: str, new: str) -> Channel:
        channel = self.channels[new] = self.channels.pop(old)
        channel.id = new
        for id, file in self.files.stored.items():
            if file.channel == old:
                self.files.stored[id] = file._replace(channel=new)
        for ts in [ts for place, ts in self.statuses if place == old]:
            self.statuses[new, ts] = self.statuses.pop((old, ts))
        return channel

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
            active = (id for id, u in self.users.items() if not (u["deleted"] or u["is_bot"]))
            people = [id for id in active if id != SLACK_ITSELF]
        return [*people, self._settings.bot_user_id] if channel.bot_is_member else people

    def add_ephemeral(self, channel: Channel, user: str, content: Json, thread_ts: str) -> str:
        ts = self.next_ts()
        place = {"channel": channel.id, "user": user, "ts": ts, "thread_ts": thread_ts or None}
        # Slack says yes either way, but shows one in a thread only if the thread has begun.
        is_shown = not thread_ts or "reply_count" in channel.messages.get(thread_ts, {})
        notes = self.ephemerals if is_shown else self.unseen_ephemerals
        notes.append({"text": "", "blocks": [], **content, **place})
        return ts

    def record_pings(self, channel: Channel, message: Json, *, link_names: bool = False) -> None:
        targets = ping_targets(message, self.groups.values(), link_names=link_names)
        self.pings += (Ping(target, channel.id, message["ts"]) for target in targets)

    def _add_bot(self, id: str, name: str, user_id: str, app_id: str) -> Json:
        self.add_user(user_id, name, is_bot=True)
        self.users[user_id]["profile"] |= {"bot_id": id, "api_app_id": app_id}
        self.bots[id] = {"id": id, "name": name, "user_id": user_id, "app_id": app_id}
        return self.bots[id]
