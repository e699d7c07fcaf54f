"""A row for each call of `sayso audit calls`, with names where Slack gives them."""

from collections.abc import AsyncIterator
from typing import Any

import typer

from sayso.domain.call_rows import ReportedCall
from sayso.domain.ids import is_dm, is_group, is_person
from sayso.settings import Settings
from sayso_handlers.doctor.slack_link import PATIENCE, connect
from sayso_handlers.slack.client.api import Rejected, SlackApi, SlackFailure
from sayso_handlers.slack.inbound.directory import name_of


async def named_rows(
    settings: Settings, calls: AsyncIterator[ReportedCall]
) -> AsyncIterator[dict[str, Any]]:
    names: dict[str, str] = {}
    can_ask = bool(settings.env.slack_bot_token)
    async with connect(settings) as api:
        async for call in calls:
            for key in (call.channel, *call.people, *call.approvers):
                if can_ask and key not in names:
                    names[key] = ""
                    try:
                        names |= await _look_up(api, key)
                    except Rejected:  # Such as a deleted channel, or a scope that the app lacks.
                        pass
                    except SlackFailure as failure:
                        can_ask = False
                        why = f"Slack gave no names ({failure.code}), so ids stand in for them."
                        typer.echo(f"sayso: {why}", err=True)
            yield call.row(names)


async def _look_up(api: SlackApi, key: str) -> dict[str, str]:
    if is_person(key):
        return {key: name_of((await api.look_up("users_info", PATIENCE, user=key))["user"])}
    if is_group(key):
        groups = (await api.look_up("usergroups_list", PATIENCE))["usergroups"]
        return {group["id"]: f"@{group['handle']}" for group in groups}
    if is_dm(key):
        return {key: "DM"}
    channel = (await api.look_up("conversations_info", PATIENCE, channel=key))["channel"]
    return {key: f"#{channel['name']}"} if channel.get("name") else {}
