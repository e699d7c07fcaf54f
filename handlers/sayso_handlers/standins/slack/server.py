"""The server as tests and the playground use it: set up, act, look, break."""

import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass
from itertools import cycle
from types import MappingProxyType
from typing import Self, TypeVar

from aiohttp import web

from sayso_handlers.standins.values import Json

from . import attachments
from .changes import ChangeFeed
from .delivery import EventSender
from .events import TWINS, Events
from .faults import Fault, HttpStatus, PlannedFault
from .forms import FormValues, Plain
from .input_state import FIELDS, state_of
from .interactions import Interactions
from .methods import METHODS
from .openid import TOKEN_METHOD, OpenId
from .reading import buttons, clickables
from .responses import Responses
from .settings import AppSettings
from .sockets import Sockets
from .transfers import TRANSFERS, Transfers
from .web_api import WebApi
from .workspace import SLACK_ITSELF, Channel, Restriction, SlackWorkspace

T = TypeVar("T")

CHANNEL_LABEL = re.compile(r"(<#\w+)\|[^<>]*>")


@dataclass(kw_only=True, eq=False)
class SlackServer(AppSettings):
    """One workspace with the app installed, served on a free loopback port."""

    def __post_init__(self) -> None:
        self._changes = ChangeFeed()
        self._workspace = SlackWorkspace(self)
        self._sockets = Sockets(self, self._changes)
        self._delivery = EventSender(self, self._sockets, self._changes)
        self._events = Events(self, self._workspace, self._delivery)
        self._api = WebApi(self, self._workspace, self._events, self._sockets, self._changes)
        self._responses = Responses(self, self._workspace, self._events, self._api)
        self._interactions = Interactions(
            self, self._workspace, self._delivery, self._responses, self._api.violations
        )

        self.users: Mapping[str, Json] = MappingProxyType(self._workspace.users)
        self.groups: Mapping[str, Json] = MappingProxyType(self._workspace.groups)
        self.channels: Mapping[str, Channel] = MappingProxyType(self._workspace.channels)
        self.homes: Mapping[str, Json] = MappingProxyType(self._workspace.views.homes)
        self.calls = self._api.calls
        self.violations = self._api.violations
        self.ephemerals = self._workspace.ephemerals
        # Those that Slack took and never showed, since their thread had no replies.
        self.unseen_ephemerals = self._workspace.unseen_ephemerals
        self.statuses = self._workspace.statuses
        self.suggested_prompts = self._workspace.suggested_prompts
        self.pings = self._workspace.pings

    async def __aenter__(self) -> Self:
        app, transfers = web.Application(), Transfers(self, self._workspace.files, self._api)
        openid = OpenId(self, self._workspace, self.violations)
        app.router.add_route("*", "/openid/connect/authorize", openid.authorize)
        app.router.add_post(f"/api/{TOKEN_METHOD}", openid.token)
        app.router.add_route("*", "/api/{method}", self._api.serve)
        app.router.add_get("/link", self._sockets.serve)
        app.router.add_post("/respond/{key}", self._responses.serve)
        app.router.add_get("/files-pri/{team}-{id}/{name:.+}", transfers.download)
        app.router.add_post("/upload/v1/{id}", transfers.upload)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._responses.origin = self._workspace.files.origin = origin
        self.api_url = f"{origin}/api/"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._sockets.drop_all()
        await self._runner.cleanup()
        for share in self._workspace.files.sharing:
            share.cancel()
        await self._delivery.close()

    # Setting up

    def install(self, manifest: Json, *, without: Iterable[str] = ()) -> None:
        """Grant what an app's manifest asks for, but for the scopes and events in `without`."""
        features, withheld = manifest["features"], set(without)
        events = manifest["settings"]["event_subscriptions"]["bot_events"]
        self.scopes = set(manifest["oauth_config"]["scopes"]["bot"]) - withheld
        self.user_scopes = set(manifest["oauth_config"]["scopes"].get("user", ())) - withheld
        self.redirect_urls = manifest["oauth_config"].get("redirect_urls", ())
        self.subscriptions = set(events) - withheld
        self.commands = {each["command"] for each in features.get("slash_commands", [])}
        self.is_agent = "agent_view" in features
        self.socket_mode = manifest["settings"]["socket_mode_enabled"]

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
        email: str | None = None,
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
        if email:
            self._workspace.users[id]["profile"]["email"] = email
        self._changes.announce()

    def add_channel(
        self,
        id: str,
        name: str,
        *,
        private: bool = False,
        shared: bool = False,
        bot_is_member: bool = True,
        members: Iterable[str] | None = None,
    ) -> None:
        """Add a channel, or change one and keep its messages. By default everyone is in it."""
        channel = Channel(id, name, "group" if private else "channel", bot_is_member)
        channel.is_shared = shared
        channel.members = None if members is None else tuple(members)
        if existing := self._workspace.channels.get(id):
            channel.messages, channel.deleted = existing.messages, existing.deleted
        self._workspace.channels[id] = channel
        self._changes.announce()

    def add_group_dm(self, id: str, members: Iterable[str]) -> None:
        """A DM of several people and the bot. Its id starts with C or G, as a channel's does."""
        self._workspace.channels[id] = Channel(id, f"mpdm-{id}", "mpim", members=tuple(members))
        self._changes.announce()

    def add_app(self, id: str, name: str) -> None:
        self._workspace.add_app(id, name)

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

    def seed_thread(self, channel: str, users: Sequence[str], texts: Iterable[str]) -> str:
        """Store a root and its replies at once, by `users` in turn, with no events."""
        place, root = self._workspace.channels[channel], ""
        for user, text in zip(cycle(users), texts):
            ts, team = self._workspace.next_ts(), self.users[user]["team_id"]
            place.add({"type": "message", "text": text, "user": user, "team": team, "ts": ts}, root)
            root = root or ts
        self._changes.announce()
        return root

    # Administering

    def deactivate(self, user: str) -> None:
        """They stay in their user groups, so only `users.info` tells."""
        self._workspace.users[user]["deleted"] = True
        self._changes.announce()

    def set_group_members(self, group: str, members: Iterable[str]) -> None:
        self.add_group(group, self.groups[group]["handle"], members)

    def restrict(self, channel: str, restriction: Restriction | None) -> None:
        """Make a channel refuse the bot's posts, or its replies. People can still be made to say
        things there, as admins can. None lifts it."""
        self._workspace.channels[channel].restriction = restriction
        self._changes.announce()

    def lock_thread(self, channel: str, ts: str) -> None:
        """Make one thread refuse the bot's replies."""
        self._workspace.channels[channel].locked.add(ts)

    async def share_channel(self, channel: str) -> str:
        """Share a private G… channel with another organisation, and return its new C… id.

        The app is sent `channel_id_changed`, and the old id is not found any more.
        """
        if not channel.startswith("G") or self.channels[channel].type != "group":
            raise ValueError("Only a private channel whose id starts with G gets a new one")
        shared = self._workspace.change_id(channel, f"C{channel[1:]}")
        shared.is_shared = True
        self._events.id_changed(shared, channel)
        self._changes.announce()
        return shared.id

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
        """Post wire markup as a person, and send those of `events` that apply, in order.

        A channel's mention loses its label, as in Slack.
        """
        if self.channels[channel].type == "im":
            self._admit(user)
        text = CHANNEL_LABEL.sub(r"\1>", text)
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

    async def say_through_app(
        self, user: str, channel: str, text: str, *, thread_ts: str | None = None, app: str = "Zap"
    ) -> str:
        """Post as a person, with the token that they gave another app. It carries a `bot_id`."""
        author = self._workspace.authorship(self._workspace.bot_named(app)) | {"user": user}
        return self._post(channel, {"text": text, **author}, thread_ts, TWINS)

    async def system_notice(self, text: str) -> tuple[str, str]:
        """A DM to the bot from USLACK, with no `bot_id` or subtype. Returns its channel and ts."""
        self._workspace.add_user(SLACK_ITSELF, "Slack")
        dm, notice = self.dm(SLACK_ITSELF), {"text": text, "user": SLACK_ITSELF}
        return dm, self._post(dm, notice | {"team": self.team_id}, None, TWINS)

    async def paste_table(
        self,
        user: str,
        channel: str,
        rows: Sequence[Sequence[attachments.Cell]],
        *,
        text: str = "",
        thread_ts: str | None = None,
    ) -> str:
        """The table is in an attachment, where an empty cell is null."""
        table = attachments.pasted_table(rows)
        return await self.say(user, channel, text, thread_ts=thread_ts, attachments=[table])

    async def forward(
        self,
        user: str,
        channel: str,
        source: tuple[str, str],
        *,
        text: str = "",
        thread_ts: str | None = None,
    ) -> str:
        """Forward the message at `source`, a channel and a ts. Its files are in the attachment."""
        shared = self._quote(*source) | {"is_share": True}
        return await self.say(user, channel, text, thread_ts=thread_ts, attachments=[shared])

    def permalink(self, channel: str, ts: str) -> str:
        return attachments.permalink(channel, ts)

    async def unfurl(self, channel: str, ts: str, preview: tuple[str, str] | Json) -> None:
        """Add a link's preview to a message, as a `message_changed` that is no edit.

        `preview` is the channel and ts of a linked message, or else the attachment itself.
        """
        place = self._workspace.channels[channel]
        message = place.find(ts)
        previous = deepcopy(message)
        attachment = self._quote(*preview) if isinstance(preview, tuple) else preview
        message.setdefault("attachments", []).append(deepcopy(attachment))
        self._events.unfurled(place, message, previous)
        self._changes.announce()

    async def share_canvas(
        self,
        user: str,
        channel: str,
        title: str,
        html: str,
        *,
        text: str = "",
        thread_ts: str | None = None,
    ) -> str:
        """It downloads as text/html, of another size than Slack says."""
        data = f'<div class="quip-canvas-content">{html}</div>'.encode()
        info: Json = attachments.CANVAS | {"size": len(html)}
        return await self.upload(user, channel, title, data, text=text, thread_ts=thread_ts, **info)

    async def edit(self, channel: str, ts: str, text: str) -> None:
        place = self._workspace.channels[channel]
        message = place.find(ts)
        previous = deepcopy(message)
        message["text"] = CHANNEL_LABEL.sub(r"\1>", text)
        message["edited"] = {"user": message.get("user"), "ts": self._workspace.next_ts()}
        self._events.changed(place, message, previous)
        self._changes.announce()

    async def delete(self, channel: str, ts: str) -> None:
        """Delete anyone's message, the bot's included. A root with replies leaves a tombstone.

        A later reply to any other lands in the channel, with no error.
        """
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

    async def upload(
        self,
        user: str,
        channel: str,
        name: str,
        data: bytes,
        *,
        text: str = "",
        thread_ts: str | None = None,
        mimetype: str | None = None,
        stub: bool = False,
        **info: object,
    ) -> str:
        """Share a file as a person. `info` overrides what Slack says of it."""
        file = self._workspace.files.add(user, channel, name, data, mimetype)
        file |= info
        if stub:  # As in Slack Connect.
            file = {"id": file["id"], "mode": "file_access", "file_access": "check_file_info"}
        share: Json = {"subtype": "file_share", "files": [file], "upload": False}
        return await self.say(user, channel, text, thread_ts=thread_ts, **share)

    async def click(self, user: str, message: Json, label: str) -> bool:
        """Click in a message, ephemeral or view, however stale. Return whether the app acked."""
        action = next((action for shown, action in clickables(message) if shown == label), None)
        if not action:
            raise LookupError(f"The message offers {buttons(message)}, not {label!r}")
        value = action.get("selected_option", {}).get("value")
        return await self.act(user, message, action["block_id"], action["action_id"], value)

    async def act(
        self,
        user: str,
        surface: Json,
        block_id: str,
        action_id: str,
        value: Plain = None,
        state: FormValues | None = None,
    ) -> bool:
        """Use any control. `state` holds the surface's other inputs, by block id."""
        return await self._interactions.act(user, surface, block_id, action_id, value, state or {})

    async def suggest(
        self, user: str, surface: Json, block_id: str, action_id: str, query: str
    ) -> list[Json]:
        """Type in an external select. The person can then choose among the options returned."""
        return await self._interactions.suggest(user, surface, block_id, action_id, query)

    async def submit(self, user: str, values: FormValues) -> dict[str, str]:
        """Submit the person's modal. Return errors by block id, with "" for the modal itself."""
        errors = await self._interactions.submit(user, values)
        self._changes.announce()
        return errors

    async def close_modal(self, user: str) -> None:
        """Press the modal's close button, which uncovers the one below it."""
        notice = self._interactions.close_modal(user)
        self._changes.announce()
        if notice:
            await self._delivery.send_interaction(notice)

    async def command(self, user: str, channel: str, text: str) -> bool:
        """Type a slash command. Return whether it is the app's and was acked."""
        self._admit(user)
        acked = await self._interactions.command(user, self._workspace.channels[channel], text)
        self._changes.announce()
        return acked

    async def open_home(self, user: str, tab: str = "home") -> None:
        """The other tab is "messages", their DM with the app."""
        self._admit(user)
        self._events.home_opened(user, tab)
        self._changes.announce()

    async def press_native_stop(self, user: str, channel: str, thread_ts: str) -> None:
        self._events.session_stopped(user, self._workspace.channels[channel], thread_ts)

    # Looking

    @property
    def connections(self) -> int:
        return self._sockets.count

    @property
    def pongs(self) -> int:
        """How many pings have been answered."""
        return self._sockets.pongs

    def messages(self, channel: str) -> list[Json]:
        """Snapshots of everything in a channel, replies included, oldest first."""
        stored = self._workspace.channels[channel].messages.values()
        return [_snapshot(message, channel) for message in stored]

    def thread(self, channel: str, ts: str) -> list[Json]:
        """Snapshots of the root at `ts` and its replies."""
        stored = self._workspace.channels[channel].messages.values()
        in_thread = (message for message in stored if message.get("thread_ts", message["ts"]) == ts)
        return [_snapshot(message, channel) for message in in_thread]

    def modal(self, user: str) -> Json | None:
        """A snapshot of the modal that this person sees."""
        return deepcopy(self._workspace.views.top(user))

    def form_values(self, user: str) -> Json:
        """What the inputs of this person's modal hold, by block id, whatever their first values."""
        views = self._workspace.views
        view = views.top(user) or {"id": ""}
        state = state_of(view, views.held.get(view["id"], {}))
        firsts = {id: next(iter(inputs.values())) for id, inputs in state.items()}
        return {id: held[FIELDS[held["type"]][0]] for id, held in firsts.items()}

    def file_data(self, file_id: str) -> tuple[str, str, bytes]:
        """A file's name, media type and content."""
        file = self._workspace.files.stored[file_id]
        return file.info["name"], file.info["mimetype"], file.data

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
        if method not in (*METHODS, *TRANSFERS, "response_url"):
            raise LookupError(f"This server has no method {method!r}")
        self._api.faults.append(PlannedFault(method, fault, times, when))

    def clear_faults(self) -> None:
        self._api.faults.clear()

    def begin_outage(self, fault: Fault | None = None) -> None:
        """Fail every call with the bot token, by default with a 503. Events and clicks still flow.

        For a 429, give `TooManyRequests(seconds)`.
        """
        self._api.outage = fault or HttpStatus(503)

    def end_outage(self) -> None:
        self._api.outage = None

    def holding_events(self) -> AbstractContextManager[Callable[[], None]]:
        """Hold back the events of what is done inside, so that later ones overtake them.

        with slack.holding_events() as release:
            await slack.say(...)
        await slack.say(...)
        release()  # They come as retries. If this is never called, they are lost.
        """
        return self._delivery.holding()

    async def drop_sockets(self) -> None:
        """Cut every socket without a closing handshake."""
        self._sockets.drop_all()

    async def request_reconnect(self, reason: str = "refresh_requested") -> None:
        await self._sockets.request_reconnect(reason)

    def _admit(self, user: str) -> None:
        if self.is_agent and self.users[user]["is_restricted"]:
            raise LookupError("Slack keeps guests from an app that declares the agent feature")

    def _quote(self, channel: str, ts: str) -> Json:
        place = self._workspace.channels[channel]
        message = place.find(ts)
        author = message.get("username") or self.users[message["user"]]["real_name"]
        return attachments.quoted_message(place, ts, author)

    def _post(
        self, channel: str, fields: Json, thread_ts: str | None, events: Sequence[str]
    ) -> str:
        place, ts = self._workspace.channels[channel], self._workspace.next_ts()
        message = {"type": "message", **deepcopy(fields), "ts": ts}
        place.add(message, thread_ts)
        self._events.posted(place, message, events)
        self._changes.announce()
        return ts


def _snapshot(message: Json, channel: str) -> Json:
    """Faster than one `deepcopy`, which tells in a thread of thousands."""
    nested = {key: value for key, value in message.items() if not isinstance(value, str)}
    return message | (deepcopy(nested) if nested else {}) | {"channel": channel}
