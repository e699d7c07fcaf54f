"""What the memory modal's controls do. It is one view, which each step draws anew."""

import re
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from sayso.facade.admin import Administration, Refused
from sayso.facade.conversations import StoreError
from sayso.facade.memory import FactChanged, Memory
from sayso_handlers.slack.client.api import SlackApi, SlackFailure
from sayso_handlers.slack.home import memory_views
from sayso_handlers.slack.home.memory_views import MemoryPosition
from sayso_handlers.slack.home.pieces import (
    MAX_QUERY,
    show,
    why_not,
)
from sayso_handlers.slack.text.escaping import mrkdwn
from sayso_handlers.slack.views.blocks import Block, mention
from sayso_handlers.slack.views.controls import entries


class MemoryModal:
    def __init__(self, api: SlackApi, admin: Administration, memory: Memory) -> None:
        self._api = api
        self._redact = admin.redact
        self._memory = memory

    def register(self, app: AsyncApp) -> None:
        app.action(re.compile("^memory:"))(self._step)
        app.view("memory")(self._submit)

    async def _step(self, ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
        user, at = body["user"]["id"], MemoryPosition()
        if action["action_id"] != "memory:open":
            at = MemoryPosition.model_validate_json(body["view"]["private_metadata"])
        try:
            view = await self._follow(user, at, action)
        except FactChanged as changed:
            view = await self._list(user, at, f"*Not removed.* {_news(changed)}")
        except (Refused, StoreError) as error:
            view = await self._list(user, at, mrkdwn(why_not(error)))
        await show(self._api, body, view)
        await ack()

    async def _follow(self, user: str, at: MemoryPosition, action: dict[str, Any]) -> Block:
        match action["action_id"].split(":")[1]:
            case "channel":
                at = at.but(channel=action.get("selected_conversation") or "", page=0)
            case "dm":
                at = at.but(channel=await self._dm_of(user), page=0)
            case "page":
                at = at.but(page=int(action["value"]))
            case "edit":
                fact = await self._memory.fact(user, at.channel, action["value"])
                return memory_views.form(at, fact, fact.text)
            case "remove":
                fact_id, _, revision = action["value"].rpartition(":")
                await self._memory.remove(user, at.channel, fact_id, int(revision))
        return await self._list(user, at)

    async def _dm_of(self, user: str) -> str:
        try:
            return str((await self._api.call("conversations_open", users=user))["channel"]["id"])
        except SlackFailure:
            raise Refused("I couldn't find our DM. Try again.") from None

    async def _list(self, user: str, at: MemoryPosition, problem: str = "") -> Block:
        if not at.channel:
            return memory_views.listing(at, None, problem)
        try:
            page = await self._memory.facts(user, at.channel, at.query, at.page)
        except (Refused, StoreError) as error:
            return memory_views.listing(at, None, mrkdwn(why_not(error)))
        return memory_views.listing(at, page, problem)

    async def _submit(self, ack: AsyncAck, body: dict[str, Any], view: dict[str, Any]) -> None:
        user, at = body["user"]["id"], MemoryPosition.model_validate_json(view["private_metadata"])
        text = self._redact(entries(view)["text" if at.fact else "search"])
        try:
            if at.fact:
                await self._memory.edit(user, at.channel, at.fact, at.revision, text)
            else:
                at = at.but(query=text.strip()[:MAX_QUERY])
            following = await self._list(user, at.but(page=0))  # Where an edited fact now is.
        except FactChanged as changed:
            problem = f"*Not saved.* {_news(changed)} Save again if you still want your text."
            following = memory_views.form(at, changed.current, text, problem)
        except (Refused, StoreError) as error:
            await ack(response_action="errors", errors={"text": why_not(error)})
            return
        await ack(response_action="update", view=following)


def _news(changed: FactChanged) -> str:
    return f"{mention(*changed.current.endorsed_by)} changed this fact while you had it open."
