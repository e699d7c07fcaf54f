"""Reading channels and their messages."""

import re
from collections.abc import Iterable
from decimal import Decimal

from sayso_handlers.standins.values import Json

from ..stored_blocks import as_stored
from ..wire import Malformed, Refusal, flag, optional, required
from ..workspace import Channel
from .invocation import Invocation
from .paging import paginate

LISTABLE_TYPES = {
    "public_channel": ("channel", "channels:read"),
    "private_channel": ("group", "groups:read"),
    "im": ("im", "im:read"),
    "mpim": ("mpim", "mpim:read"),
}


def history(call: Invocation) -> Json:
    top_level = (
        message
        for ts, message in _readable_channel(call).messages.items()
        if message.get("thread_ts", ts) == ts or message.get("subtype") == "thread_broadcast"
    )
    page, paging = paginate(call, _in_range(call, top_level), descending=True)
    return {"messages": _as_returned(call, page), **paging}


def replies(call: Invocation) -> Json:
    channel = _readable_channel(call)
    root = channel.root_of(required(call.args, "ts"))
    page, paging = paginate(call, _in_range(call, channel.replies_to(root)))
    # The root leads every page, whatever range was asked for.
    return {"messages": _as_returned(call, [root, *page]), **paging}


def info(call: Invocation) -> Json:
    return {"channel": _describe(_known_channel(call))}


def members(call: Invocation) -> Json:
    page, paging = paginate(call, {id: id for id in call.workspace.members(_known_channel(call))})
    return {"members": page, "response_metadata": paging["response_metadata"]}


def list_all(call: Invocation) -> Json:
    wanted = set()
    for name in (optional(call.args, "types") or "public_channel").split(","):
        if name.strip() not in LISTABLE_TYPES:
            raise Malformed("invalid_types", f"{name!r} is not a type of conversation")
        type, scope = LISTABLE_TYPES[name.strip()]
        call.require_scope(scope)
        wanted.add(type)
    channels = {c.id: _describe(c) for c in call.workspace.visible_channels() if c.type in wanted}
    if flag(call.args, "exclude_archived"):
        channels = {id: channel for id, channel in channels.items() if not channel["is_archived"]}
    page, paging = paginate(call, channels)
    return {"channels": page, "response_metadata": paging["response_metadata"]}


def open_dm(call: Invocation) -> Json:
    user = call.workspace.user(required(call.args, "users"))
    if user["deleted"]:
        raise Refusal("user_disabled")
    if user["is_bot"]:
        raise Refusal("cannot_dm_bot")
    return {"channel": {"id": call.workspace.dm(user["id"]).id}}


def _known_channel(call: Invocation) -> Channel:
    channel = call.workspace.visible_channel(required(call.args, "channel"))
    call.require_scope(channel.scope("read"))
    return channel


def _readable_channel(call: Invocation) -> Channel:
    channel = call.workspace.joined_channel(required(call.args, "channel"))
    call.require_scope(channel.scope("history"))
    return channel


def _describe(channel: Channel) -> Json:
    if channel.type == "im":
        return {"id": channel.id, "is_im": True, "is_archived": False, "user": channel.user}
    return {
        "id": channel.id,
        "name": channel.name,
        "is_channel": channel.type != "mpim",
        "is_im": False,
        "is_mpim": channel.type == "mpim",
        "is_private": channel.type != "channel",
        "is_archived": channel.restriction == "archived",
        "is_member": channel.bot_is_member,
        "is_ext_shared": channel.is_shared,
    }


def _in_range(call: Invocation, messages: Iterable[Json]) -> dict[str, Json]:
    oldest = _bound(call, "oldest") or Decimal(0)
    latest = _bound(call, "latest") or Decimal("Infinity")
    edges = (oldest, latest) if flag(call.args, "inclusive") else ()
    return {
        message["ts"]: message
        for message in messages
        if oldest < (ts := Decimal(message["ts"])) < latest or ts in edges
    }


def _bound(call: Invocation, name: str) -> Decimal:
    ts = optional(call.args, name) or "0"
    if not re.fullmatch(r"\d+(\.\d+)?", ts):
        raise Malformed(f"invalid_ts_{name}")
    return Decimal(ts)


def _as_returned(call: Invocation, messages: list[Json]) -> list[Json]:
    messages = [*map(as_stored, messages)]
    if flag(call.args, "include_all_metadata"):
        return messages
    return [{key: value for key, value in m.items() if key != "metadata"} for m in messages]
