"""What the settings modal's controls do. It is one view, which each step draws anew."""

import re
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from sayso.domain.ids import is_group
from sayso.facade.admin import Administration, ChannelOverrides, Conflict, Refused, UnfitApprover
from sayso.facade.conversations import StoreError
from sayso.settings import Mode
from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.home import groups, settings_views
from sayso_handlers.slack.home.pieces import (
    NO_DATABASE,
    show,
    why_not,
)
from sayso_handlers.slack.home.settings_views import RESET, SettingsPosition
from sayso_handlers.slack.views.blocks import Block, mention
from sayso_handlers.slack.views.controls import Entries, entries

_LOOKING = "see the settings"
_NO_ADMIN = f"Only an admin can {_LOOKING}."
_UNSURE = "I couldn't check that you are an admin. Try again."
_ERROR_BLOCKS = {"": "search", "mode": "mode", "approvers": "quorum", "instructions": "text"}


class SettingsModal:
    def __init__(self, api: SlackApi, admin: Administration) -> None:
        self._api = api
        self._admin = admin

    def register(self, app: AsyncApp) -> None:
        app.action("admin:open")(self._open)
        app.action(re.compile("^admin:"))(self._step)
        app.view("admin")(self._submit)

    async def _open(self, ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
        view = await self._draw(
            body["user"]["id"], SettingsPosition(channel=action.get("value", ""))
        )
        await show(self._api, body, view)
        await ack()

    async def _step(self, ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
        at = SettingsPosition.model_validate_json(body["view"]["private_metadata"])
        match action["action_id"].split(":")[1]:
            case "channel":
                at = at.but(channel=action.get("selected_conversation") or "", page=0)
            case "page":
                at = at.but(page=int(action["value"]))
            case "tool":
                at = at.but(form="mode", tool=action["value"])
            case "form":
                at = at.but(form=action["value"])
            case "back":
                at = at.but(form="")
        await show(self._api, body, await self._draw(body["user"]["id"], at))
        await ack()

    async def _draw(self, user: str, at: SettingsPosition) -> Block:
        try:
            # Paging would use up the few fresh lookups of a group that Slack allows in a minute.
            if not (is_admin := await self._admin.seems_admin(user)):
                return settings_views.refusal(_UNSURE if is_admin is None else _NO_ADMIN)
            if not at.channel:
                return settings_views.chooser()
            stored = await self._admin.stored(at.channel)
        except StoreError:
            return settings_views.refusal(NO_DATABASE)
        if at.form:
            return settings_views.form(
                self._admin, at, stored, await self._first_values(at, stored)
            )
        return settings_views.settings(self._admin, at, stored)

    async def _first_values(self, at: SettingsPosition, stored: ChannelOverrides) -> Entries:
        changes = stored.changes
        if at.form == "mode":
            return {"mode": changes.tools.get(at.tool, RESET)}
        if at.form == "approvers":
            present = self._admin.definition.settings.channel(at.channel, changes)
            members = present.approvers
            return {
                "people": [member for member in members if not is_group(member)],
                "groups": await groups.as_text(self._api, list(filter(is_group, members))),
                "quorum": str(present.quorum),
            }
        text = changes.instructions
        if text is None:
            text = self._admin.own_instructions(at.channel)
        return {"text": text, RESET: False}

    async def _submit(self, ack: AsyncAck, body: dict[str, Any], view: dict[str, Any]) -> None:
        at = SettingsPosition.model_validate_json(view["private_metadata"])
        values = {
            block: self._admin.redact(value) if isinstance(value, str) else value
            for block, value in entries(view).items()
        }
        try:
            following = await self._take(body["user"]["id"], at, values)
        except groups.UnknownGroup as unknown:
            await ack(response_action="errors", errors={"groups": str(unknown)})
        except UnfitApprover as unfit:
            block = "groups" if is_group(unfit.member) else "people"
            await ack(response_action="errors", errors={block: str(unfit)})
        except (Refused, StoreError) as error:
            await ack(response_action="errors", errors={_ERROR_BLOCKS[at.form]: why_not(error)})
        else:
            await ack(response_action="update", view=following)

    async def _take(self, user: str, at: SettingsPosition, values: Entries) -> Block:
        """Act on a submission, and return the view that follows it."""
        note = ""
        if not at.form:
            await self._admin.require_admin(user, _LOOKING, at.channel)
            at = at.but(query=values["search"].strip(), page=0)
        else:
            try:
                changed = await self._save(user, at, values)
            except Conflict as conflict:
                current = conflict.current
                problem = (
                    f"*Not saved.* {mention(current.changed_by or user)} changed this channel's "
                    "settings while you had this open. See how they stand now, and save again "
                    "if you still want your change."
                )
                return settings_views.form(self._admin, at, current, values, problem)
            note = ":white_check_mark: Saved." if changed else "Nothing changed."
        return settings_views.settings(self._admin, at, await self._admin.stored(at.channel), note)

    async def _save(self, user: str, at: SettingsPosition, values: Entries) -> bool:
        admin, channel, version = self._admin, at.channel, at.version
        if at.form == "mode":
            mode = None if values["mode"] == RESET else Mode(values["mode"])
            return await admin.set_mode(user, channel, at.tool, mode, version)
        if at.form == "approvers":
            members = values["people"] + await groups.from_text(self._api, values["groups"])
            quorum = int(values["quorum"]) if values["quorum"] else None
            return await admin.set_approvers(user, channel, members, quorum, version)
        text = None if values[RESET] else values["text"]
        return await admin.set_instructions(user, channel, text, version)
