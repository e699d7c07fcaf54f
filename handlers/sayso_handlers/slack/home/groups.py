"""User groups as admins type them. Slack has no picker for them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from sayso.settings.errors import did_you_mean
from sayso_handlers.slack.client.api import NOT_IN_PLAN, SlackApi, SlackFailure
from sayso_handlers.slack.client.installation import NO_GROUPS
from sayso_handlers.slack.text.escaping import shorten

_SECONDS = 0.8  # A part of the three that Slack waits for an ack.


class UnknownGroup(Exception):
    """The message is plain text, fit to show."""


async def as_text(api: SlackApi, ids: Sequence[str]) -> str:
    handles: dict[str, str] = {}
    if ids:
        with suppress(UnknownGroup):  # Ids can be saved again just as well.
            handles = await _handles(api)
    return " ".join(handles.get(group, group) for group in ids)


async def from_text(api: SlackApi, text: str) -> list[str]:
    words = text.replace(",", " ").split()
    handles = await _handles(api) if words else {}
    ids = {handle.lower(): group for group, handle in handles.items()}
    found = []
    for word in words:
        handle = "@" + word.removeprefix("@").lower()
        if word not in handles and handle not in ids:
            advice = did_you_mean(handle, ids)
            raise UnknownGroup(f'There is no group "{shorten(word, 60)}". {advice}'.strip())
        found.append(word if word in handles else ids[handle])
    return found


async def _handles(api: SlackApi) -> dict[str, str]:
    try:
        async with asyncio.timeout(_SECONDS):
            listed = await api.call("usergroups_list")
    except (SlackFailure, TimeoutError) as failure:
        if isinstance(failure, SlackFailure) and failure.code in NOT_IN_PLAN:
            raise UnknownGroup(NO_GROUPS) from None
        raise UnknownGroup("I couldn't look the groups up. Try again.") from None
    return {group["id"]: f"@{group['handle']}" for group in listed["usergroups"]}
