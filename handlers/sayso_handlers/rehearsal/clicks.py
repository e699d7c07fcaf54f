"""A real click and a real form, through the real listeners.

Whatever else Slack sends is left unacknowledged, just as if no Sayso were running.
"""

import asyncio
import errno
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from aiohttp import web
from slack_bolt.async_app import AsyncApp
from slack_bolt.response import BoltResponse

from sayso.agent.definition.definition import Definition
from sayso.domain.inputs import AnyClick, Click
from sayso.domain.notices import FormField, Hint, Notice, Question, Standing
from sayso.domain.transitions import WaitState
from sayso.facade.conversations import FrontDoor, open_front_door
from sayso.facade.moves import ChannelMoves
from sayso.redaction import Redactor
from sayso.settings import ConfigError, Settings
from sayso_handlers.doctor.slack_link import PATIENCE
from sayso_handlers.doctor.transport import other_links
from sayso_handlers.http import server
from sayso_handlers.rehearsal.observations import REPORT_IT, Observation
from sayso_handlers.rehearsal.thread import OneNotice, RehearsalThread
from sayso_handlers.slack.client.api import SlackFailure
from sayso_handlers.slack.client.installation import SocketModeOff, socket_address
from sayso_handlers.slack.home import Home
from sayso_handlers.slack.inbound.directory import SlackDirectory
from sayso_handlers.slack.inbound.listeners import Listeners
from sayso_handlers.slack.inbound.socket_mode import SocketSupervisor
from sayso_tools.support.events import is_set_within

_ASKING = "Whoever started this rehearsal: please click Answer, and send the form."
_STOP_SAYSO = "Stop the Sayso that runs on this app for two minutes, and run this again."
_BY_SOCKET = "Click Answer in time, and check that Interactivity is on in the app's settings."
_BY_HTTP = (
    "Click Answer in time. The app's Request URLs must lead to /slack/events at `--host` and "
    "`--port` on this machine, and to no running Sayso."
)
_BAD_SECRET = "Copy SLACK_SIGNING_SECRET from Basic Information, and check this machine's clock."
_SLOW = "Slack allows three seconds from the click. Run Sayso on a quicker line to Slack."
_NO_EVENTS = "Paste `sayso manifest` into the app's App Manifest page, and reinstall the app."


class AlreadyListening(Exception):
    """Listening would take input away from a Sayso that is running."""


class OneQuestion(FrontDoor):
    """A front door that knows of one question, and keeps the answer in memory."""

    def __init__(self, door: FrontDoor, redactor: Redactor) -> None:
        super().__init__(door.database, redactor)
        field = FormField(name="any_word")
        self.question = Question(
            wait_id=secrets.token_hex(8), text=_ASKING, options=[], people=[], fields=[field]
        )
        self.answer: AnyClick | None = None
        self.is_over = asyncio.Event()

    async def notice_of(self, wait_id: str) -> Notice | None:
        return self.question

    async def click(self, channel: str, key: str, click: AnyClick) -> bool:
        self.answer = click
        self.is_over.set()
        return True

    async def note_refusal(self, wait_id: str, user: str, why: str) -> None:
        pass

    async def hint(self, wait_id: str, click: Click, text: str) -> None:
        """The form would not open."""
        self.is_over.set()


class InputFilter:
    """It lets in what belongs to the rehearsal, and notes what came."""

    def __init__(self, thread: RehearsalThread, wait_id: str) -> None:
        self._thread, self._wait_id = thread, wait_id
        self.has_event = self.has_click = self.has_bad_signature = False

    async def admit(
        self, body: dict[str, Any], next_: Callable[[], Awaitable[None]]
    ) -> BoltResponse | None:
        event, thread = body.get("event") or {}, self._thread
        if (event.get("bot_id"), event.get("thread_ts")) == (thread.me.bot_id, thread.root):
            self.has_event |= event["type"] == "message"
            return BoltResponse(status=200)
        if any(action.get("value") == self._wait_id for action in body.get("actions") or ()):
            self.has_click = True
        elif self._wait_id not in (body.get("view") or {}).get("private_metadata", ""):
            return BoltResponse(status=503)
        await next_()
        return None

    def watching(self, route: web.RouteDef) -> web.RouteDef:
        async def receive(request: web.Request) -> web.StreamResponse:
            response: web.StreamResponse = await route.handler(request)
            self.has_bad_signature |= response.status == 401
            return response

        return web.post(route.path, receive)


async def check_clicks(
    thread: RehearsalThread,
    settings: Settings,
    address: server.Address,
    wait: int,
    say: Callable[[str], None],
) -> list[Observation]:
    """`settings` must name a throwaway database."""
    async with open_front_door(settings) as door:
        asking = OneQuestion(door, Redactor(settings.secret_values))
        incoming, app = InputFilter(thread, asking.question.wait_id), _app(thread, settings, asking)
        app.use(incoming.admit)
        try:
            async with _listening(thread, settings, app, incoming, address):
                asked = await thread.send(asking.question)
                if asked.problem and (trouble := asked.trouble("click", "post a button")):
                    return [trouble]
                say(f"In Slack, open the new thread and click Answer, within {wait} seconds.")
                await is_set_within(asking.is_over, wait)
                # The link stays open meanwhile, which lets the form's ack out.
                afterwards = [each async for each in _after_the_form(thread, asking, asked)]
        except AlreadyListening as why:
            return [Observation("skip", "click", str(why), _STOP_SAYSO)]
        except (ConfigError, SocketModeOff, SlackFailure, TimeoutError) as error:
            remedy = "`sayso doctor` checks the transport. For HTTP, try another `--host`."
            return [Observation("fail", "click", "Could not listen to Slack", remedy, str(error))]
    way = _BY_SOCKET if settings.env.slack_app_token else _BY_HTTP
    return [*_arrivals(thread, incoming, asking, way), *afterwards]


def _app(thread: RehearsalThread, settings: Settings, asking: OneQuestion) -> AsyncApp:
    api, me, definition = thread.api, thread.me, Definition(settings, {})
    directory = SlackDirectory(api, me, definition.redactor)
    listeners = Listeners(
        asking, api, me, thread.addresses, thread.urls, definition, directory, ChannelMoves(asking)
    )
    return listeners.app(Home(api, definition, asking, directory))


@asynccontextmanager
async def _listening(
    thread: RehearsalThread,
    settings: Settings,
    app: AsyncApp,
    incoming: InputFilter,
    address: server.Address,
) -> AsyncIterator[None]:
    api, env = thread.api, settings.env
    if not env.slack_app_token:
        route = incoming.watching(server.slack_route(app, env.slack_signing_secret or ""))
        try:
            async with server.listening([route], address, "--host or --port"):
                yield
        except ConfigError as error:
            if getattr(error.__context__, "errno", None) != errno.EADDRINUSE:
                raise
            raise AlreadyListening("The port is in use, perhaps by Sayso") from None
        return
    if await other_links(api, await socket_address(api, env.slack_app_token, PATIENCE)):
        raise AlreadyListening(
            "The app has another link open, and this one would take a share of its input"
        )
    is_open = asyncio.Event()
    supervisor = SocketSupervisor(app, api, api.session, env.slack_app_token, is_open.set)
    link = asyncio.create_task(supervisor.run())
    try:
        async with asyncio.timeout(PATIENCE):
            await is_open.wait()
        yield
    finally:
        link.cancel()
        await asyncio.gather(link, return_exceptions=True)


def _arrivals(
    thread: RehearsalThread, incoming: InputFilter, asking: OneQuestion, way: str
) -> list[Observation]:
    if incoming.has_bad_signature and not (incoming.has_click or incoming.has_event):
        return [Observation("fail", "click", "Requests came with a wrong signature", _BAD_SECRET)]
    events = Observation("ok", "events", "Slack reported a message in the thread")
    if not incoming.has_event:
        events = Observation("fail", "events", "Slack reported no message", _NO_EVENTS)
    if not incoming.has_click:
        return [events, Observation("fail", "click", "None arrived", way)]
    if asking.answer:
        form = Observation("ok", "form", "It opened, and its answer arrived")
    elif code := thread.api.failure(SlackFailure, method="views_open"):
        remedy = _SLOW if code == "expired_trigger_id" else REPORT_IT
        form = Observation("fail", "form", f"Slack would not open it ({code})", remedy)
    else:
        remedy = "Click as a full member of the workspace, and send the form in time."
        form = Observation("fail", "form", "No answer arrived", remedy)
    return [events, Observation("ok", "click", "It arrived"), form]


async def _after_the_form(
    thread: RehearsalThread, asking: OneQuestion, asked: OneNotice
) -> AsyncIterator[Observation]:
    if not asking.answer:
        return
    user, since = asking.answer.user, len(thread.api.exchanges)
    answered = Standing(state=WaitState.ANSWERED, by=user, at=datetime.now(UTC))
    edited = await thread.edit(asked, asking.question.model_copy(update={"standing": answered}))
    if trouble := edited.trouble("reply", "edit the clicked message"):
        yield trouble
    elif thread.api.answers("chat_update", since):
        message = "The click's response address failed, so edits use up Slack's allowance"
        yield Observation("warn", "reply", message, "Let this machine reach hooks.slack.com.")
    else:
        yield Observation("ok", "reply", "Edited the message through the click's response address")
    note = await thread.send(Hint(to=user, text="Thank you. Your click arrived.", people=[]))
    yield note.trouble("note", "send a private note") or Observation(
        "ok", "note", "Sent in private"
    )
