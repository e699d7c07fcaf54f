"""App Home: when it is drawn, and what its own buttons do."""

import asyncio
import re
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

import structlog
from slack_bolt.async_app import AsyncAck, AsyncApp

from sayso.facade.admin import Administration, Refused
from sayso.facade.conversations import StoreError
from sayso_handlers.slack.client.api import SlackApi, SlackFailure
from sayso_handlers.slack.home import tab_view, wording
from sayso_handlers.slack.home.connections import DISCONNECT, SHARED, not_revoked
from sayso_handlers.slack.home.double_clicks import stamped
from sayso_handlers.slack.home.pieces import (
    UNSURE_OF_ADMIN,
    show,
    why_not,
)
from sayso_handlers.slack.home.prompts import Prompts
from sayso_handlers.slack.text.escaping import mrkdwn
from sayso_handlers.slack.views.controls import modal

if TYPE_CHECKING:
    from sayso.facade.connections import ConnectionDesk

log = structlog.get_logger()

_ANY_DM = "D0"
_PATIENCE = 10


class Tab:
    def __init__(
        self, api: SlackApi, admin: Administration, connections: "ConnectionDesk | None"
    ) -> None:
        self._connections = connections
        self._api = api
        self._admin = admin
        self._drawing: dict[str, asyncio.Task[None]] = {}
        self._prompts = Prompts(api)
        self._dms: dict[str, str] = {}

    def register(self, app: AsyncApp) -> None:
        app.event("app_home_opened")(self._opened)
        app.action("my_tools")(self._show_tools)
        app.action("home:revoke")(self._revoke)
        app.action(re.compile(f"^{DISCONNECT}"))(self._disconnect)
        app.action(re.compile("^home:grants:"))(self._turn_page)

    def redraw(
        self,
        user: str,
        *,
        page: int = 0,
        problem: str = "",
        after_intake: bool = False,
        change: Awaitable[str] | None = None,
    ) -> None:
        """In the background, and in order, so that an older drawing never covers a newer one.

        `change` is made first, and returns its problem.
        """
        earlier = self._drawing.get(user)

        async def draw() -> None:
            try:
                if earlier:
                    await asyncio.wait([earlier])
                if after_intake:
                    await self._admin.taken_in(user)
                await self._publish(user, page, await change if change else problem)
            except (SlackFailure, StoreError) as error:  # It is drawn again at the next visit.
                log.warning("home not drawn", user=user, error=str(error))
            finally:
                if self._drawing[user] is asyncio.current_task():
                    del self._drawing[user]

        self._drawing[user] = asyncio.create_task(draw())

    async def _publish(self, user: str, page: int, problem: str) -> None:
        is_admin = await self._admin.seems_admin(user)
        if is_admin is None:
            problem, is_admin = f"{problem} {UNSURE_OF_ADMIN}".strip(), False
        overview, is_whole = await self._admin.overview(user, all_grants=is_admin, grants_page=page)
        lines = (
            await self._connections.lines(user, with_shared=is_admin) if self._connections else []
        )
        view = tab_view.home(overview, lines, is_admin=is_admin, is_whole=is_whole, problem=problem)
        await self._api.look_up("views_publish", _PATIENCE, user_id=user, view=stamped(view))

    async def _opened(self, event: dict[str, Any]) -> None:
        if event.get("tab") == "home":
            self._dms[event["user"]] = event.get("channel") or _ANY_DM
            self.redraw(event["user"])
        elif event.get("tab") == "messages":
            self._prompts.offer(
                self._admin.definition.settings.dms.suggested_prompts, event["channel"]
            )

    async def _turn_page(self, ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
        self.redraw(body["user"]["id"], page=int(action["value"]))
        await ack()

    async def _revoke(self, ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
        user, problem = body["user"]["id"], ""
        try:
            await self._admin.revoke(user, action["value"])
        except (Refused, StoreError) as error:
            problem = mrkdwn(why_not(error))
        self.redraw(user, page=int(body["view"]["private_metadata"]), problem=problem)
        await ack()

    async def _disconnect(
        self, ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]
    ) -> None:
        """Revoking may take longer than Slack waits for an ack."""
        user, name, is_shared = body["user"]["id"], action["value"], action["action_id"] == SHARED

        async def disconnect() -> str:
            if not self._connections:
                return ""
            try:
                is_clean = await self._connections.disconnect(user, name, is_shared=is_shared)
            except (Refused, StoreError) as error:
                return mrkdwn(why_not(error))
            return "" if is_clean else not_revoked(name)

        self.redraw(user, page=int(body["view"]["private_metadata"]), change=disconnect())
        await ack()

    async def _show_tools(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        dm = self._dms.get(body["user"]["id"], _ANY_DM)
        changes = (await self._admin.stored(dm)).changes
        tools = wording.tool_list(self._admin.definition, dm, changes, is_admin=False)
        await show(self._api, body, modal("Tools in a DM", tools))
        await ack()
