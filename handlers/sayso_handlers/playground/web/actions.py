"""What a person can do on the page. A refusal's text is shown to them."""

from abc import abstractmethod
from typing import Literal

from aiohttp import web
from pydantic import Base64Bytes, BaseModel

from sayso_handlers.standins.slack.forms import Plain
from sayso_handlers.standins.slack.wire import Refusal
from sayso_handlers.standins.values import Json

from ..stage import Stage
from ..suggestions import POST_AS


class PageAction(BaseModel):
    user: str

    @abstractmethod
    async def perform(self, stage: Stage) -> Json | None: ...


class InChannel(PageAction):
    channel: str
    thread: str = ""


class OnControl(PageAction):
    surface: Json
    block_id: str
    action_id: str


class Say(InChannel):
    text: str

    async def perform(self, stage: Stage) -> Json:
        ts = await stage.slack.say(self.user, self.channel, self.text, thread_ts=self.thread)
        return {"ts": ts}


class UploadFile(InChannel):
    text: str
    name: str
    data: Base64Bytes

    async def perform(self, stage: Stage) -> Json:
        ts = await stage.slack.upload(
            self.user, self.channel, self.name, self.data, text=self.text, thread_ts=self.thread
        )
        return {"ts": ts}


class SlashCommand(InChannel):
    text: str

    async def perform(self, stage: Stage) -> Json | None:
        name, app, post, *_ = *self.text.split(maxsplit=2), "", "", ""
        if name == POST_AS:
            return {"ts": await stage.post_as(app, self.channel, post)}
        if name not in stage.slack.commands:
            raise web.HTTPBadRequest(text=f"{name} is not a valid command.")
        if not await stage.slack.command(self.user, self.channel, self.text):
            raise web.HTTPGatewayTimeout(text=f"{name} failed because the app did not respond.")
        return None


class PressStop(InChannel):
    async def perform(self, stage: Stage) -> None:
        await stage.slack.press_native_stop(self.user, self.channel, self.thread)


class Act(OnControl):
    value: Plain = None
    state: dict[str, Plain]

    async def perform(self, stage: Stage) -> None:
        if not await stage.slack.act(
            self.user, self.surface, self.block_id, self.action_id, self.value, self.state
        ):
            raise web.HTTPGatewayTimeout(text="The app did not respond in time. Please try again.")


class Suggest(OnControl):
    query: str

    async def perform(self, stage: Stage) -> Json:
        options = await stage.slack.suggest(
            self.user, self.surface, self.block_id, self.action_id, self.query
        )
        return {"options": options}


class Submit(PageAction):
    values: dict[str, Plain]

    async def perform(self, stage: Stage) -> Json:
        return {"errors": await stage.slack.submit(self.user, self.values)}


class CloseModal(PageAction):
    async def perform(self, stage: Stage) -> None:
        if stage.slack.modal(self.user):
            await stage.slack.close_modal(self.user)


class OpenHome(PageAction):
    tab: Literal["home", "messages"] = "home"

    async def perform(self, stage: Stage) -> None:
        await stage.slack.open_home(self.user, self.tab)


class Restart(PageAction):
    async def perform(self, stage: Stage) -> None:
        await stage.restart_bot()


_ACTIONS: dict[str, type[PageAction]] = {
    "say": Say,
    "upload": UploadFile,
    "command": SlashCommand,
    "stop": PressStop,
    "act": Act,
    "suggest": Suggest,
    "submit": Submit,
    "close_modal": CloseModal,
    "open_home": OpenHome,
    "restart": Restart,
}


async def perform(stage: Stage, request: web.Request) -> web.Response:
    if not (kind := _ACTIONS.get(request.match_info["action"])):
        raise web.HTTPNotFound
    try:
        action = kind.model_validate_json(await request.read())
        if action.user not in stage.slack.users:
            raise LookupError(f"There is no person {action.user!r}")
        return web.json_response(await action.perform(stage) or {})
    except Refusal as refusal:
        raise web.HTTPBadRequest(text=f"Slack refused that: {refusal.code}") from None
    except (LookupError, ValueError) as error:
        raise web.HTTPBadRequest(text=f"That did not work: {error}") from None
