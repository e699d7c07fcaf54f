"""Posting, editing and deleting the bot's messages."""

import json
import re
from copy import deepcopy

from sayso_handlers.standins.values import Json

from ..content import accept_content
from ..stored_blocks import as_stored
from ..wire import Malformed, Refusal, flag, optional, required
from ..workspace import Channel
from .invocation import Invocation

MAX_POSTED_TEXT = 40_000
MAX_UPDATED_TEXT = 4_000
MAX_METADATA_BYTES = 4_000


def post_message(call: Invocation) -> Json:
    workspace = call.workspace
    # Posting alone accepts a person's id in place of their DM.
    target = required(call.args, "channel")
    channel = (
        workspace.dm(target) if target in workspace.users else workspace.joined_channel(target)
    )
    content = accept_content(call.args)
    if len(content.get("text", "")) > MAX_POSTED_TEXT:
        content["text"] = content["text"][:MAX_POSTED_TEXT]
        call.warnings["message_truncated"] = f"text is over {MAX_POSTED_TEXT} characters"
    message = {"type": "message", "ts": workspace.next_ts(), "text": "", **content}
    message |= workspace.authorship(workspace.own_bot)
    if metadata := _metadata(call):
        message["metadata"] = metadata
    thread_ts = optional(call.args, "thread_ts")
    channel.admit_post(thread_ts)
    if thread_ts and flag(call.args, "reply_broadcast"):
        message["subtype"] = "thread_broadcast"
    channel.add(message, thread_ts)
    _record_pings(call, channel, message)
    call.events.posted(channel, message)
    return {"channel": channel.id, "ts": message["ts"], "message": as_stored(message)}


def post_ephemeral(call: Invocation) -> Json:
    channel = call.workspace.joined_channel(required(call.args, "channel"))
    user = required(call.args, "user")
    if user not in call.workspace.members(channel):
        raise Refusal("user_not_in_channel")
    content = accept_content(call.args)
    if len(content.get("text", "")) > MAX_POSTED_TEXT:
        raise Malformed("msg_too_long", f"text is over {MAX_POSTED_TEXT} characters")
    thread_ts = optional(call.args, "thread_ts")
    channel.admit_post(thread_ts)
    return {"message_ts": call.workspace.add_ephemeral(channel, user, content, thread_ts)}


def update(call: Invocation) -> Json:
    channel, message = _own_message(call, "cant_update_message")
    if channel.restriction == "archived":
        raise Refusal("is_inactive")
    content = accept_content(call.args)
    if len(content.get("text", "")) > MAX_UPDATED_TEXT:
        raise Malformed("msg_too_long", f"text is over {MAX_UPDATED_TEXT} characters")
    if "blocks" in content and _has_rich_text(message) and not _has_rich_text(content):
        raise Malformed("block_mismatch", "rich text cannot be replaced by other blocks")
    metadata = _metadata(call)

    previous = deepcopy(message)
    message |= content
    if "blocks" not in content:
        message.pop("blocks", None)
        message["edited"] = {"user": call.settings.bot_id, "ts": call.workspace.next_ts()}
    if metadata:
        message["metadata"] = metadata
    elif call.args.get("metadata") == {}:
        message.pop("metadata", None)
    _record_pings(call, channel, message)
    call.events.changed(channel, message, previous)
    stored = as_stored(message)
    return {"channel": channel.id, "ts": stored["ts"], "text": stored["text"], "message": stored}


def delete(call: Invocation) -> Json:
    channel, message = _own_message(call, "cant_delete_message")
    channel.remove(message["ts"])
    call.events.deleted(channel, message)
    return {"channel": channel.id, "ts": message["ts"]}


def _own_message(call: Invocation, refusal: str) -> tuple[Channel, Json]:
    channel = call.workspace.visible_channel(required(call.args, "channel"))
    message = channel.find(required(call.args, "ts"))
    if message.get("bot_id") != call.settings.bot_id:
        raise Refusal(refusal)
    return channel, message


def _metadata(call: Invocation) -> Json | None:
    if not (metadata := call.args.get("metadata")):
        return None
    if not isinstance(metadata, dict):
        raise Malformed("invalid_metadata_format", "metadata must be an object")
    if len(json.dumps(metadata, separators=(",", ":"))) > MAX_METADATA_BYTES:
        raise Malformed("metadata_too_large", f"metadata is over {MAX_METADATA_BYTES} bytes")
    match metadata:
        case {"event_type": str(name), "event_payload": dict()} if re.fullmatch(
            r"[A-Za-z0-9_-]+", name
        ):
            return metadata
    call.warnings["invalid_metadata_schema"] = (
        "metadata needs an event_payload and an event_type of letters, digits, _ and -"
    )
    return None


def _has_rich_text(message: Json) -> bool:
    return any(block["type"] == "rich_text" for block in as_stored(message).get("blocks", []))


def _record_pings(call: Invocation, channel: Channel, message: Json) -> None:
    link_names = flag(call.args, "link_names") or call.args.get("parse") == "full"
    call.workspace.record_pings(channel, message, link_names=link_names)
