"""`/sayso`. Each answer is the ack itself, which only the person who typed it sees."""

from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from sayso.facade.admin import Administration, Refused
from sayso.facade.conversations import StoreError
from sayso.facade.replicas import Replicas
from sayso.settings import Mode
from sayso.settings.errors import did_you_mean
from sayso_handlers.slack.home import wording
from sayso_handlers.slack.home.pieces import (
    caveat,
    paused,
    why_not,
)
from sayso_handlers.slack.home.schedules import ScheduleList
from sayso_handlers.slack.home.usage import UsageReport
from sayso_handlers.slack.home.why import Why
from sayso_handlers.slack.text.escaping import chunks, mrkdwn, shorten
from sayso_handlers.slack.views.blocks import Block, actions, button, section

_COMMANDS = (
    "tool",
    "tools",
    "config",
    "status",
    "schedules",
    "usage",
    "help",
    "pause",
    "resume",
    "reload",
    "why",
)
_MODES: dict[str, Mode | None] = {**{mode.value: mode for mode in Mode}, "reset": None}
_USAGE = "Write `/sayso tool NAME MODE`, where MODE is off, ask, auto, guarded, allow or reset."
_RELOADING = "I am reading the config again, and will tell you here how it went."
_HELP = f"{wording.HELP}\n\n*For admins*\n{wording.ADMIN_HELP}"


class Commands:
    def __init__(
        self,
        admin: Administration,
        schedules: ScheduleList,
        usage: UsageReport,
        replicas: Replicas,
        why: Why,
    ) -> None:
        self._replicas = replicas
        self._why = why
        self._schedules = schedules
        self._usage = usage
        self._admin = admin
        self._definition = admin.definition

    def register(self, app: AsyncApp) -> None:
        app.command("/sayso")(self._command)

    async def _command(self, ack: AsyncAck, command: dict[str, Any]) -> None:
        # People copy names from our own messages, backticks and all.
        typed = self._admin.redact(command.get("text", "")).replace("`", " ")
        verb, *words = [shorten(word, 200) for word in typed.split()] or ["help"]
        user, channel = command["user_id"], command["channel_id"]
        try:
            if verb.lower() == "why":  # Its JSON has to stay as it was typed.
                blocks = await self._why.command(user, channel, command["text"])
            else:
                blocks = await self._answer(user, channel, verb, words)
        except (Refused, StoreError) as error:
            blocks = [section(mrkdwn(why_not(error)))]
        await ack(text=blocks[0]["text"]["text"].partition("\n")[0], blocks=blocks)

    async def _answer(self, user: str, channel: str, verb: str, words: list[str]) -> list[Block]:
        match verb.lower(), words:
            case "tool", [name, mode]:
                return await self._set_mode(user, channel, name, mode)
            case "tool", _:
                raise Refused(_USAGE)
            case "tools", [] | [_]:
                return await self._tools(user, channel, "".join(words))
            case "tools", _:
                raise Refused("Give one word to search for. `/sayso tool NAME MODE` sets a mode.")
            case "config", _:
                return await self._config(user, channel)
            case "status", _:
                return await self._status(channel)
            case "schedules", _:
                return await self._schedules.command(user, channel, words)
            case "usage", _:
                return await self._usage.blocks(user, channel)
            case "pause" | "resume" as switch, []:
                changed = await self._admin.set_paused(user, channel, switch == "pause")
                state = "paused" if switch == "pause" else "running"
                return [section(f"I am {'now' if changed else 'already'} {state} everywhere.")]
            case "pause" | "resume" as switch, _:
                raise Refused(f"`/sayso {switch}` is for every channel, and takes nothing more.")
            case "reload", []:
                report = await self._replicas.reload(self._admin, user, channel) or _RELOADING
                return [section(part) for part in chunks(mrkdwn(report), 3000)]
            case "reload", _:
                raise Refused("`/sayso reload` reads the whole config, and takes nothing more.")
            case "help", _:
                return [section(_HELP)]
        advice = did_you_mean(verb, _COMMANDS, otherwise="`/sayso help` lists what I know.")
        raise Refused(f'I don\'t know the command "{verb}". {advice}')

    async def _set_mode(self, user: str, channel: str, name: str, mode: str) -> list[Block]:
        if mode.lower() not in _MODES:
            raise Refused(f'"{mode}" is not a mode. {did_you_mean(mode, _MODES, otherwise=_USAGE)}')
        changed = await self._admin.set_mode(user, channel, name, _MODES[mode.lower()])
        changes = (await self._admin.stored(channel)).changes
        now = wording.tool_in_full(self._definition, channel, changes, name)
        return [section(f"{'Done.' if changed else 'It was so already.'}\n{now}")]

    async def _tools(self, user: str, channel: str, query: str) -> list[Block]:
        changes = (await self._admin.stored(channel)).changes
        is_admin = await self._admin.seems_admin(user)
        tools = wording.tool_list(
            self._definition, channel, changes, query, is_admin=bool(is_admin)
        )
        return [section("*My tools here*"), *caveat(is_admin), *tools]

    async def _config(self, user: str, channel: str) -> list[Block]:
        await self._admin.require_admin(user, "see the settings", channel)
        stored, definition = await self._admin.stored(channel), self._definition
        on = len(definition.turned_on(channel, stored.changes))
        tools = f"{on} of {len(definition.tools)} are on · {len(stored.changes.tools)} set in Slack"
        return [
            section(f"*My settings here*\n*Tools:* {tools}"),
            section(wording.approvers(definition, channel, stored.changes)),
            section(wording.instructions(stored.changes, self._admin.own_instructions(channel))),
            *wording.last_change(stored),
            actions([button("Change settings", "admin:open", channel)]),
        ]

    async def _status(self, channel: str) -> list[Block]:
        now = await self._admin.activity(channel)
        state = paused(now.pause) if now.pause else ":large_green_circle: *Running.*"
        counts = f"{now.working} working, {now.waiting} waiting. Open cards: {now.open_cards}."
        return [section(f"{state}\nRuns here: {counts}")]
