"""The calls that were made in a thread's own channel, as `past_actions` gives them."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sayso.domain.call_rows import ReportedCall, as_columns
from sayso.domain.directory import Directory, LookupFailed
from sayso.domain.ids import is_person
from sayso.store.audit import Filter
from sayso.store.call_report import Bookmark, CallSearch, calls_after
from sayso.store.lanes.leases import Lease
from sayso.store.thread import ThreadState
from sayso_tools.host import ActionQuery

_MAX_NAMES = 50  # So that one call does not use up Slack's rate limit. The rest are shown by id.
_LONGEST_VALUE = 1_000


async def past_actions(
    lease: Lease, directory: Directory, asking_call: str, query: ActionQuery
) -> list[dict[str, Any]]:
    def search_for(thread: ThreadState) -> CallSearch:
        since = None if query.seconds is None else thread.now - timedelta(seconds=query.seconds)
        wanted = Filter(since, actor=query.person, channel=thread.channel, tool=query.tool)
        return CallSearch(wanted, query.outcome, latest_first=True)

    search = await lease.transact(search_for)
    calls: list[ReportedCall] = []
    bookmark: Bookmark | None = None
    while len(calls) < query.limit:
        page, bookmark = await lease.database.transact(calls_after, bookmark, search)
        calls += [
            replace(call, arguments=_clipped(call)) for call in page if call.id != asking_call
        ]
        if bookmark is None:
            break
    del calls[query.limit :]
    names = await _names(directory, calls)
    rows = (as_columns(call.row(names)) for call in calls)
    return [{key: value for key, value in row.items() if value not in (None, "")} for row in rows]


def _clipped(call: ReportedCall) -> dict[str, Any]:
    def clip(value: object) -> object:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return value if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}… (cut short)"

    return {name: clip(value) for name, value in call.arguments.items()}


async def _names(directory: Directory, calls: list[ReportedCall]) -> dict[str, str]:
    names = {}
    if calls and (place := directory.place_to_hand(calls[0].channel)) and place.name:
        names[calls[0].channel] = f"#{place.name}"

    async def learn(user: str) -> None:
        with suppress(LookupFailed):
            names[user] = (await directory.person(user)).name

    people = dict.fromkeys(each for call in calls for each in (*call.people, *call.approvers))
    await asyncio.gather(*map(learn, [*filter(is_person, people)][:_MAX_NAMES]))
    return names
