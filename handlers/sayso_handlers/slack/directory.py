"""People, groups and history, looked up in Slack."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

from sayso.directory import LookupFailed, Person
from sayso.inputs import Message
from sayso.redaction import Redactor
from sayso_handlers.slack.api import SlackApi, SlackFailure
from sayso_handlers.slack.inbound import from_history
from sayso_handlers.slack.installation import Identity
from sayso_handlers.slack.wire import mentioned_ids, readable

_PATIENCE = 5  # Someone is waiting, perhaps to stop a run.
_HISTORY_PATIENCE = 90
_FRESH_FOR = 300
_ROSTER_FRESH_FOR = 60
_MAX_CACHED = 10_000
_MAX_NAMES = 20  # For one message, so that a roll call does not use up the rate limit.


class SlackDirectory:
    def __init__(self, api: SlackApi, me: Identity, redactor: Redactor) -> None:
        self._api = api
        self._me = me
        self._redactor = redactor
        self._people: dict[str, tuple[float, Person]] = {}
        self._rosters: dict[str, tuple[float, list[str]]] = {}

    async def person(self, user: str, *, fresh: bool = False) -> Person:
        expires, person = self._people.pop(user, (0, None))
        if fresh or person is None or expires < time.monotonic():
            found = await self._look_up("users_info", user=user)
            expires, person = time.monotonic() + _FRESH_FOR, self._as_person(found["user"])
        self._people[user] = expires, person
        if len(self._people) > _MAX_CACHED:
            del self._people[next(iter(self._people))]  # The least recently used.
        return person

    async def people_in(self, group: str, *, fresh: bool = False) -> Collection[str]:
        async def fetch() -> list[str]:
            return list((await self._look_up("usergroups_users_list", usergroup=group))["users"])

        return await self._roster(group, fetch, fresh)

    async def members_of(self, channel: str) -> Collection[str]:
        async def fetch() -> list[Any]:
            pages = self._api.pages("conversations_members", "members", _PATIENCE, channel=channel)
            try:
                return [member async for member in pages]
            except SlackFailure as failure:
                raise LookupFailed(f"conversations_members: {failure.code}") from None

        return await self._roster(channel, fetch, fresh=False)

    async def _roster(
        self, key: str, fetch: Callable[[], Awaitable[list[str]]], fresh: bool
    ) -> list[str]:
        now = time.monotonic()
        self._rosters = {k: entry for k, entry in self._rosters.items() if entry[0] > now}
        if not fresh and key in self._rosters:
            return self._rosters[key][1]
        people = await fetch()
        self._rosters[key] = now + _ROSTER_FRESH_FOR, people
        return people

    async def history(self, channel: str, root: str, after: str | None = None) -> list[Message]:
        return await self._read("conversations_replies", channel, ts=root, oldest=after)

    async def top_level(self, channel: str, after: str) -> list[Message]:
        return await self._read("conversations_history", channel, oldest=after)

    async def readable(self, text: str) -> str:
        names = {self._me.user_id: "you"}

        async def learn(user: str) -> None:
            with suppress(LookupFailed):
                names[user] = (await self.person(user)).name

        await asyncio.gather(*map(learn, sorted(mentioned_ids(text) - set(names))[:_MAX_NAMES]))
        return readable(text, names)

    async def _read(self, method: str, channel: str, **arguments: Any) -> list[Message]:
        pages = self._api.pages(method, "messages", _HISTORY_PATIENCE, channel=channel, **arguments)
        try:
            # By ts, since every page of replies starts with the root again.
            found = {message["ts"]: self._redactor.value(message) async for message in pages}
        except SlackFailure as failure:
            raise LookupFailed(f"{method}: {failure.code}") from None
        messages = (from_history(channel, found[ts], self._me) for ts in sorted(found, key=float))
        return [message for message in messages if message]

    async def _look_up(self, method: str, **arguments: Any) -> Any:
        try:
            async with asyncio.timeout(_PATIENCE):
                return await self._api.look_up(method, _PATIENCE, **arguments)
        except (SlackFailure, TimeoutError) as failure:
            raise LookupFailed(f"{method}: {failure!r}") from None

    def _as_person(self, user: dict[str, Any]) -> Person:
        profile, me = user.get("profile") or {}, self._me
        name = user.get("real_name") or profile.get("real_name") or profile.get("display_name")
        return Person(
            id=user["id"],
            name=self._redactor.text(name or user.get("name") or user["id"]),
            timezone=user.get("tz") or "UTC",
            is_guest=me.is_guest(user),
            is_admin=me.is_ours(user) and bool(user.get("is_admin") or user.get("is_owner")),
            is_active=not user.get("deleted"),
        )
