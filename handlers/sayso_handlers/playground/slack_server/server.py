"""The server as tests and the playground use it: set up, act, look, break."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Self, TypeVar

from aiohttp import web

from .changes import Changes
from .delivery import Delivery
from .events import TWINS, Events
from .faults import Fault, PlannedFault
from .methods import METHODS
from .reading import buttons, clickables
from .settings import Settings
from .sockets import Sockets
from .web_api import WebApi
from .wire import Json
from .workspace import Channel, Workspace

T = TypeVar("T")


@dataclass(kw_only=True, eq=False)
class SlackServer(Settings):
    """One workspace with the app installed, served on a free loopback port."""

    def __post_init__(self) -> None:
        self._changes = Changes()
        self._workspace = Workspace(self)
        self._sockets = Sockets(self, self._changes)
        self._delivery = Delivery(self, self._sockets, self._changes)
        self._events = Events(self, self._workspace, self._delivery)
        self._api = WebApi(self, self._workspace, self._events, self._sockets, self._changes)

        self.calls = self._api.calls
        self.violations = self._api.violations
        self.ephemerals = self._workspace.ephemerals
        self.statuses = self._workspace.statuses
        self.pings = self._workspace.pings

    async def __aenter__(self) -> Self:
        app = web.Application()
        app.router.add_route("*", "/api/{method}", self._api.serve)
        app.router.add_get("/link", self._sockets.serve)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.api_url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/api/"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._sockets.drop_all()
        await self._runner.cleanup()
        await self._delivery.close()

    # Setting up

    def add_user(
        self,
        id: str,
        name: str,
        *,
        tz: str = "UTC",
        guest: bool = False,
        admin: bool = False,
        team: str | None = None,
        deleted: bool = False,
    ) -> None:
        """Add or replace a person. With `team`, they belong to another organisation."""
        self._workspace.add_user(
            id,
            name,
            tz,
            team_id=team or self.team_id,
            is_restricted=guest,
            is_admin=admin,
            deleted=deleted,
        )
        self._changes.announce()

    def add_channel(
        self, id: str, name: str, *, private: bool = False, bot_is_member: bool = True
    ) -> None:
        """Add a channel, or change one and keep its messages."""
        channel = Channel(id, name, "group" if private else "channel", bot_is_member)
        if existing := self._workspace.channels.get(id):
            channel.messages = existing.messages
        self._workspace.channels[id] = channel
        self._changes.announce()

    def add_group(self, id: str, handle: str, members: Iterable[str]) -> None:
        self._workspace.groups[id] = {
            "id": id,
            "name": handle,
            "handle": handle,
            "users": [*members],
        }
        self._changes.announce()

    def dm(self, user: str) -> str:
        """The id of this person's DM with the bot."""
        return self._workspace.dm(user).id

    # Acting

    async def say(
        self,
        user: str,
        channel: str,
        text: str,
        *,
        thread_ts: str | None = None,
        events: Sequence[str] = TWINS,
        **extra: object,
    ) -> str:
        """Post wire markup as a person, and send those of `events` that apply, in order."""
        team = self._workspace.users[user]["team_id"]
        author = {"user": user, "team": team, "client_msg_id": str(uuid.uuid4())}
        if team != self.team_id:
            author |= {"user_team": team, "source_team": team}
        return self._post(channel, {"text": text, **author, **extra}, thread_ts, events)

    async def app_say(
        self, name: str, channel: str, text: str, *, thread_ts: str | None = None, **extra: object
    ) -> str:
        """Post as another app."""
        author = self._workspace.authorship(self._workspace.bot_named(name))
        if extra.get("subtype") == "bot_message":
            # Webhooks and older apps have a name but no user.
            author = {"bot_id": author["bot_id"], "username": name}
        return self._post(channel, {"text": text, **author, **extra}, thread_ts, TWINS)

    async def edit(self, channel: str, ts: str, text: str) -> None:
        place = self._workspace.channels[channel]
        message = place.find(ts)
        previous = deepcopy(message)
        message["text"] = text
        message["edited"] = {"user": message.get("user"), "ts": self._workspace.next_ts()}
        self._events.changed(place, message, previous)
        self._changes.announce()

    async def delete(self, channel: str, ts: str) -> None:
        place = self._workspace.channels[channel]
        message = place.find(ts)
        place.remove(ts)
        self._events.deleted(place, message)
        self._changes.announce()

    async def redeliver(self, channel: str, ts: str) -> None:
        """Send the events of this message's posting again, as retries."""
        self._events.redeliver(self._workspace.channels[channel], ts)

    async def deliver_late(self, channel: str, ts: str) -> None:
        """Send the events of a message that was stored without any."""
        place = self._workspace.channels[channel]
        self._events.posted(place, place.find(ts))

    async def click(self, user: str, message: Json, label: str) -> bool:
        """Click in a snapshot, however stale. Return whether the app acked in time."""
        action = next((action for shown, action in clickables(message) if shown == label), None)
        if not action:
            raise LookupError(f"The message offers {buttons(message)}, not {label!r}")
        channel = self._workspace.channels[message["channel"]]
        return await self._events.clicked(self._workspace.users[user], channel, message, action)

    async def press_native_stop(self, user: str, channel: str, thread_ts: str) -> None:
        self._events.session_stopped(user, self._workspace.channels[channel], thread_ts)

    # Looking

    @property
    def connections(self) -> int:
        return self._sockets.count

    def messages(self, channel: str) -> list[Json]:
        """Snapshots of everything in a channel, replies included, oldest first."""
        stored = self._workspace.channels[channel].messages.values()
        return [deepcopy(message) | {"channel": channel} for message in stored]

    def thread(self, channel: str, ts: str) -> list[Json]:
        """Snapshots of the root at `ts` and its replies."""
        stored = self._workspace.channels[channel].messages.values()
        in_thread = (message for message in stored if message.get("thread_ts", message["ts"]) == ts)
        return [deepcopy(message) | {"channel": channel} for message in in_thread]

    def subscribe(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` after every change. Call the result to unsubscribe."""
        return self._changes.subscribe(listener)

    async def until(self, predicate: Callable[[], T | None], timeout: float = 20) -> T:
        """Return the predicate's first truthy value, or raise `TimeoutError`."""
        return await self._changes.until(predicate, timeout)

    async def acked(self, timeout: float = 20) -> None:
        """Wait until every event is acked or has run out of retries."""
        await self.until(lambda: not self._delivery.unacked, timeout)

    # Breaking

    def fail(
        self,
        method: str,
        fault: Fault,
        *,
        times: int | None = 1,
        when: Callable[[Json], object] | None = None,
    ) -> None:
        """Fail the next `times` calls whose arguments satisfy `when`; None means all of them."""
        if method not in METHODS:
            raise LookupError(f"This server has no method {method!r}")
        self._api.faults.append(PlannedFault(method, fault, times, when))

    def clear_faults(self) -> None:
        self._api.faults.clear()

    async def drop_sockets(self) -> None:
        """Cut every socket without a closing handshake."""
        self._sockets.drop_all()

    async def request_reconnect(self) -> None:
        await self._sockets.request_reconnect()

    def _post(
        self, channel: str, fields: Json, thread_ts: str | None, events: Sequence[str]
    ) -> str:
        place, ts = self._workspace.channels[channel], self._workspace.next_ts()
        message = {"type": "message", **deepcopy(fields), "ts": ts}
        place.add(message, thread_ts)
        self._events.posted(place, message, events)
        self._changes.announce()
        return ts
