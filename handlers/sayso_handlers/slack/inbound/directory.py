"""People, groups and history, looked up in Slack."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Collection, Iterable, MutableMapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

from cachetools import TTLCache

from sayso.domain.directory import (
    CannotTellYet,
    ChannelNotFound,
    ChatPlace,
    LookupFailed,
    Person,
    ThreadHistory,
)
from sayso.domain.ids import is_dm, is_group, is_person
from sayso.domain.inputs import Message
from sayso.redaction import Redactor
from sayso_handlers.slack.client.api import Rejected, SlackApi, SlackFailure
from sayso_handlers.slack.client.downloads import download
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.inbound.events import SLACK_ITSELF, app_name, is_ours, is_written, read
from sayso_handlers.slack.text.markup import named_ids, readable
from sayso_handlers.slack.text.message_text import message_text
from sayso_tools.host import ChannelMessage

T = TypeVar("T")

_PATIENCE = 5  # Someone is waiting, perhaps to stop a run.
_GLANCE = 2  # The model can do without knowing where it is.
_HISTORY_PATIENCE = 90
_FRESH_FOR = 300
_ROSTER_FRESH_FOR = 60
_MAX_CACHED = 10_000
_MAX_NAMES = 20  # For one message, so that a roll call does not use up the rate limit.
_MAX_AUTHORS = 50  # For one reading of a channel. The rest are shown by id.


class SlackDirectory:
    def __init__(self, api: SlackApi, me: Identity, redactor: Redactor) -> None:
        self._api = api
        self._me = me
        self._redactor = redactor
        self._people: MutableMapping[str, Person] = TTLCache(_MAX_CACHED, _FRESH_FOR)
        self._places: MutableMapping[str, ChatPlace] = TTLCache(_MAX_CACHED, _FRESH_FOR)
        self._lock = threading.Lock()  # Transactions' threads read those two caches too.
        self._rosters: MutableMapping[str, list[str]] = TTLCache(_MAX_CACHED, _ROSTER_FRESH_FOR)
        self._handles: MutableMapping[None, dict[str, str]] = TTLCache(1, _ROSTER_FRESH_FOR)

    async def person(self, user: str, *, fresh: bool = False) -> Person:
        with self._lock:
            if fresh:  # If the look-up fails, the old answer must not pass for a new one.
                self._people.pop(user, None)
            person = self._people.get(user)
        if person is None:
            person = self._as_person((await self._look_up("users_info", user=user))["user"])
            with self._lock:
                self._people[user] = person
        return person

    def person_to_hand(self, user: str) -> Person | None:
        with self._lock:
            return self._people.get(user)

    async def look_around(self, channel: str) -> None:
        with suppress(LookupFailed, TimeoutError):
            async with asyncio.timeout(_GLANCE):
                await self._place(channel)
        with self._lock:
            self._places.setdefault(channel, ChatPlace("unknown"))

    def place_to_hand(self, channel: str) -> ChatPlace | None:
        with self._lock:
            return ChatPlace("dm") if is_dm(channel) else self._places.get(channel)

    async def people_in(self, group: str, *, fresh: bool = False) -> Collection[str]:
        async def fetch() -> list[str]:
            return list((await self._look_up("usergroups_users_list", usergroup=group))["users"])

        return await self._roster(group, fetch, fresh)

    async def members_of(self, channel: str, *, fresh: bool = False) -> Collection[str]:
        async def fetch() -> list[Any]:
            pages = self._api.pages("conversations_members", "members", _PATIENCE, channel=channel)
            try:
                return [member async for member in pages]
            except SlackFailure as failure:
                raise _failed("conversations_members", failure) from None

        return await self._roster(channel, fetch, fresh)

    async def workspace_admins(self) -> Collection[str]:
        users = self._api.pages("users_list", "members", _HISTORY_PATIENCE)
        try:
            people = [self._as_person(user) async for user in users]
        except SlackFailure as failure:
            raise _failed("users_list", failure) from None
        return [person.id for person in people if person.is_admin and person.is_active]

    async def _roster(
        self, key: str, fetch: Callable[[], Awaitable[list[str]]], fresh: bool
    ) -> list[str]:
        people = None if fresh else self._rosters.get(key)
        if people is None:
            people = self._rosters[key] = await fetch()
        return people

    async def true_author(self, message: Message) -> Message:
        """What an app posts with a person's token is theirs, if it is meant for the bot.

        Only `users.info` tells it from the app's own post. Raises CannotTellYet.
        """
        theirs = message.model_copy(update={"app": None}) if message.app else message
        is_meant = message.mentions_bot or message.in_dm or theirs.command
        if not (message.app and is_meant and is_person(message.user)) or message.is_trigger:
            return message
        if message.user in (self._me.user_id, *SLACK_ITSELF):
            return message
        try:
            return message if (await self.person(message.user)).is_bot else theirs
        except CannotTellYet:
            if theirs.command == "stop":  # Stored, it holds the run. Intake checks who sent it.
                return theirs
            raise
        except LookupFailed:
            return message

    async def history(self, channel: str, root: str) -> ThreadHistory:
        messages = await self._read("conversations_replies", channel, ts=root)
        return ThreadHistory(messages, self._me.user_id)

    async def said_since(self, channel: str, roots: Collection[str], ts: str) -> list[Message]:
        said = []
        for root in roots:
            said += await self._read(
                "conversations_replies", channel, ts=root, oldest=ts, may_be_gone=True
            )
        if is_dm(channel):
            said += await self._read("conversations_history", channel, oldest=ts)
        # Slack adds the root, however old.
        others = (message for message in said if message.user != self._me.user_id)
        later = {message.ts: message for message in others if float(message.ts) > float(ts)}
        return [later[each] for each in sorted(later, key=float)]

    async def recent(self, channel: str, limit: int, root: str | None) -> list[ChannelMessage]:
        def with_text(message: dict[str, Any]) -> tuple[dict[str, Any], str]:
            return message, message_text(message)

        if root:
            found = await self._fetch("conversations_replies", channel, with_text, ts=root)
        else:
            found = await self._fetch("conversations_history", channel, with_text, most=limit)
        found = found[-limit:]
        authors = [each["user"] for each, _ in reversed(found) if not app_name(each)]
        mentioned = [each for _, text in reversed(found) for each in named_ids(text)]
        names = await self._names([*authors, *mentioned], _MAX_AUTHORS)
        return [
            ChannelMessage(
                ts=message["ts"],
                at=datetime.fromtimestamp(float(message["ts"]), UTC),
                author=self._author(message, names),
                text=self._spell_out(text, names),
                replies=message.get("reply_count", 0),
            )
            for message, text in found
        ]

    async def download(self, file_id: str) -> bytes:
        return await download(self._api, file_id)

    async def readable(self, text: str) -> str:
        return self._spell_out(text, await self._names(named_ids(text), _MAX_NAMES))

    async def readable_all(self, texts: Sequence[str]) -> list[str]:
        names = await self._names(named_ids(" ".join(reversed(texts))), _MAX_NAMES)
        return await asyncio.to_thread(lambda: [self._spell_out(text, names) for text in texts])

    def _spell_out(self, text: str, names: dict[str, str]) -> str:
        # Redacted again, since markup can hide a secret that the readable text spells out.
        return self._redactor.text(readable(text, names, self._me.user_id))

    async def _names(self, ids: Iterable[str], most: int) -> dict[str, str]:
        """Of people, groups and channels. Any that cannot be found out is left out."""
        others = [key for key in dict.fromkeys(ids) if key != self._me.user_id]
        names = {key: person.name for key in others if (person := self.person_to_hand(key))}

        async def learn(key: str) -> None:
            with suppress(LookupFailed):
                if is_group(key):
                    names.update(await self._group_handles())
                elif is_person(key):
                    names[key] = (await self.person(key)).name
                else:
                    names[key] = await self._channel_name(key)

        wanted = [key for key in others if key not in names]
        a_group = [*filter(is_group, wanted)][:1]  # One look-up names them all.
        await asyncio.gather(*map(learn, a_group + [k for k in wanted if not is_group(k)][:most]))
        return names

    async def _group_handles(self) -> dict[str, str]:
        if (handles := self._handles.get(None)) is None:
            groups = (await self._look_up("usergroups_list"))["usergroups"]
            handles = self._handles[None] = {group["id"]: group["handle"] for group in groups}
        return handles

    async def _channel_name(self, channel: str) -> str:
        place = await self._place(channel)
        # Slack hides a private one's name from outsiders, who may read the card or the answer.
        return place.name if place.kind == "public" else "private channel"

    async def _place(self, channel: str) -> ChatPlace:
        if (place := self.place_to_hand(channel)) is None or place.kind == "unknown":
            found = (await self._look_up("conversations_info", channel=channel))["channel"]
            place = ChatPlace(
                "group"
                if found.get("is_mpim")
                else "private"
                if found.get("is_private")
                else "public",
                self._redactor.text(found.get("name", "")),
                is_shared=bool(found.get("is_ext_shared")),
            )
            with self._lock:
                self._places[channel] = place
        return place

    def _author(self, message: dict[str, Any], names: dict[str, str]) -> str:
        if is_ours(message, self._me):
            return "you"
        if app := app_name(message):
            return f"{app} (app)"
        user = message["user"]
        return f"{names[user]} ({user})" if user in names else str(user)

    async def _read(self, method: str, channel: str, **arguments: Any) -> list[Message]:
        found = await self._fetch(
            method, channel, lambda message: read(channel, message, self._me), **arguments
        )
        return [await self.true_author(message) if message.app else message for message in found]

    async def _fetch(
        self,
        method: str,
        channel: str,
        convert: Callable[[dict[str, Any]], T],
        most: int | None = None,
        may_be_gone: bool = False,
        **arguments: Any,
    ) -> list[T]:
        """What was written, redacted and oldest first. Others get their turn between pages."""
        pages = self._api.pages(method, "messages", _HISTORY_PATIENCE, channel=channel, **arguments)
        found = {}  # By ts, since every page of replies starts with the root again.
        try:
            async for message in pages:
                if is_written(message):
                    found[message["ts"]] = convert(self._redactor.value(message))
                if len(found) == most:
                    break
        except SlackFailure as failure:
            if not (may_be_gone and failure.code == "thread_not_found"):
                raise _failed(method, failure) from None
        return [found[ts] for ts in sorted(found, key=float)]

    async def _look_up(self, method: str, **arguments: Any) -> Any:
        try:
            async with asyncio.timeout(_PATIENCE):
                return await self._api.look_up(method, _PATIENCE, **arguments)
        except SlackFailure as failure:
            raise _failed(method, failure) from None
        except TimeoutError:
            raise CannotTellYet(f"{method}: timeout") from None

    def _as_person(self, user: dict[str, Any]) -> Person:
        me = self._me
        return Person(
            id=user["id"],
            name=self._redactor.text(name_of(user)),
            timezone=user.get("tz") or "UTC",
            is_guest=me.is_guest(user),
            is_admin=me.is_ours(user) and bool(user.get("is_admin") or user.get("is_owner")),
            is_active=not user.get("deleted"),
            is_bot=bool(user.get("is_bot")) or user["id"] in SLACK_ITSELF,
        )


def name_of(user: dict[str, Any]) -> str:
    profile = user.get("profile") or {}
    name = user.get("real_name") or profile.get("real_name") or profile.get("display_name")
    return str(name or user.get("name") or user["id"])


def _failed(method: str, failure: SlackFailure) -> LookupFailed:
    why = f"{method}: {failure.code}"
    if not isinstance(failure, Rejected):
        return CannotTellYet(why)
    return ChannelNotFound(why) if failure.code == "channel_not_found" else LookupFailed(why)
