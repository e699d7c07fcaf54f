"""App Home and `/sayso`: what the bot is, and what it may do where."""

from contextlib import suppress
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from sayso.agent.definition import Definition, how_to_turn_tools_on
from sayso.authority.modes import Gate, gate
from sayso_handlers.slack.api import SlackApi, SlackFailure
from sayso_handlers.slack.blocks import Block, actions, code, plain, section
from sayso_handlers.slack.escaping import chunks, mrkdwn

_ANY_DM = "D0"
_MAX_SECTIONS = 4  # As much text as one message holds.
_HELP = (
    "Mention me in a channel or send me a DM. I ask when I lack a fact, and wait for approval "
    "before I change anything.\n"
    "• `/sayso tools` lists what I may do in a channel.\n"
    "• In a thread, `!stop` stops me and `!status` says where I am.\n"
    "• In a DM, `!new` starts afresh."
)


class Home:
    def __init__(self, api: SlackApi, definition: Definition) -> None:
        self._api = api
        self._definition = definition

    def register(self, app: AsyncApp) -> None:
        app.event("app_home_opened")(self._opened)
        app.action("my_tools")(self._show_tools)
        app.command("/sayso")(self._command)

    async def _opened(self, event: dict[str, Any]) -> None:
        if event.get("tab") == "home":
            button = {"type": "button", "text": plain("See my tools"), "action_id": "my_tools"}
            blocks = [{"type": "header", "text": plain("Sayso")}, section(_HELP), actions([button])]
            with suppress(SlackFailure):  # It is drawn again at the next visit.
                view = {"type": "home", "blocks": blocks}
                await self._api.call("views_publish", user_id=event["user"], view=view)

    async def _show_tools(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        view = {"type": "modal", "title": plain("Tools in a DM"), "blocks": self._tools(_ANY_DM)}
        await self._api.call("views_open", trigger_id=body["trigger_id"], view=view)
        await ack()

    async def _command(self, ack: AsyncAck, command: dict[str, Any]) -> None:
        if command.get("text", "").strip().lower() == "tools":
            await ack(text="My tools here", blocks=self._tools(command["channel_id"]))
        else:
            await ack(text=_HELP)

    def _tools(self, channel: str) -> list[Block]:
        lines = []
        for tool in self._definition.actions(channel):
            mode = self._definition.mode(channel, tool.name)
            asks = gate(mode, tool.risk, after_unknown=False) is Gate.ASK
            effect = "asks first" if asks else "runs without asking"
            lines.append(f"{code(tool.name)} · {tool.risk} · {effect}")
        parts = chunks("\n".join(lines) or mrkdwn(how_to_turn_tools_on(channel)), 2_900)
        more = [section("There are more. `sayso tools` lists all.")] * (len(parts) > _MAX_SECTIONS)
        return [section(part) for part in parts[:_MAX_SECTIONS]] + more
