"""Schedules, in `/sayso schedules` and in their modal."""

import json
import re
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from sayso.facade.admin import Administration, Refused
from sayso.facade.conversations import StoreError
from sayso.facade.schedules import VERBS, Page, ScheduleLine, Schedules
from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.home.pieces import (
    NO_DATABASE,
    caveat,
    confirmed,
    pager,
    show,
    warning,
)
from sayso_handlers.slack.text.escaping import mrkdwn
from sayso_handlers.slack.views.blocks import (
    Block,
    action,
    actions,
    button,
    code,
    context,
    inert,
    mention,
    paginate,
    place,
    section,
    when,
)
from sayso_handlers.slack.views.controls import modal

_USAGE = "Write `/sayso schedules`, or add `pause`, `resume` or `delete` and a schedule's id."
_NONE = "No schedules. To make one, tell me what to do and when."


class ScheduleList:
    def __init__(self, api: SlackApi, admin: Administration, schedules: Schedules) -> None:
        self._api = api
        self._admin = admin
        self._schedules = schedules

    def register(self, app: AsyncApp) -> None:
        app.action(re.compile("^schedules:"))(self._step)

    async def command(self, user: str, channel: str, words: list[str]) -> list[Block]:
        match [word.lower() for word in words]:
            case []:
                return _message(channel, await self._schedules.of_channel(channel))
            case [verb, name] if verb in VERBS:
                changed = await self._schedules.change(user, verb, name, channel)
                return [section(f"I {verb}d {code(name)}." if changed else "It was so already.")]
        raise Refused(_USAGE)

    async def _step(self, ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
        user, step = body["user"]["id"], action["action_id"].split(":")[1]
        if step == "open":
            channel, page = action.get("value"), 0
        else:
            channel, page = json.loads(body["view"]["private_metadata"])
        try:
            problem = await self._change(user, step, action["value"]) if step in VERBS else ""
            page = int(action["value"]) if step == "page" else page
            view = await self._draw(user, channel, page, problem)
        except StoreError:
            view = modal("Schedules", warning(NO_DATABASE))
        await show(self._api, body, view)
        await ack()

    async def _change(self, user: str, verb: str, schedule_id: str) -> str:
        try:
            await self._schedules.change(user, verb, schedule_id)
        except Refused as refused:
            return mrkdwn(str(refused))
        return ""

    async def _draw(self, user: str, channel: str | None, number: int, problem: str) -> Block:
        is_admin = await self._admin.seems_admin(user)
        if channel:
            title, page = "Schedules here", await self._schedules.of_channel(channel, number)
        else:
            title = "Everyone's schedules" if is_admin else "Your schedules"
            page = await self._schedules.of_person(user, number, is_admin=bool(is_admin))
        blocks = warning(problem) + caveat(is_admin) + ([] if page.lines else [section(_NONE)])
        for line in page.lines:
            blocks.append(section(_describe(line)))
            if is_admin or user in line.creators:
                blocks.append(_controls(line))
        blocks += pager("schedules:page", page.number, page.SIZE, page.total)
        return modal(title, blocks) | {"private_metadata": json.dumps([channel, page.number])}


def _message(channel: str, page: Page[ScheduleLine]) -> list[Block]:
    if not page.lines:
        return [section(_NONE)]
    shown = paginate(section(_describe(line)) for line in page.lines)[0]
    more = page.total - len(shown)
    return [
        section("*Schedules here*"),
        *shown,
        *([context(f"And {more} more.")] if more else []),
        actions([button("Manage schedules", "schedules:open", channel)]),
    ]


def _describe(line: ScheduleLine) -> str:
    state = f"Next: {when(line.next_at)}" if line.next_at else "It will not run again."
    if line.paused:
        state = f":double_vertical_bar: *Paused:* {inert(line.paused, 120)}"
    behind = [
        mention(*line.creators, limit=5),
        "declared in the config" if line.is_declared else "",
    ]
    return (
        f"{action(line.prompt, 300) if line.prompt else '_Private_'}\n"
        f"{inert(line.timing, 120)} · {state}\n"
        + " · ".join(filter(None, [code(line.name), f"in {place(line.channel)}", *behind]))
    )


def _controls(line: ScheduleLine) -> Block:
    switch = "resume" if line.paused else "pause"
    controls = [button(switch.capitalize(), f"schedules:{switch}", line.id)]
    if not line.is_declared:
        delete = button("Delete", "schedules:delete", line.id)
        controls.append(confirmed(delete, "This schedule will never run again."))
    return actions(controls) | {"block_id": f"schedule:{line.id}"}
