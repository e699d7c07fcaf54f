"""Looking up and deleting files, and the first and last steps of an upload."""

import asyncio

from sayso_handlers.standins.values import Json

from ..files import Slot, new_file_id
from ..wire import Malformed, Refusal, optional, required
from ..workspace import Channel
from .invocation import Invocation

MAX_FILE_BYTES = 10**9
MAX_SNIPPET_BYTES = 10**6


def info(call: Invocation) -> Json:
    file = call.workspace.files.stored.get(required(call.args, "file"))
    if not file or file.channel not in ("", *(c.id for c in call.workspace.visible_channels())):
        raise Refusal("file_not_found")
    if file.info["mode"] == "tombstone":
        raise Refusal("file_deleted")
    return {"file": file.info}


def delete(call: Invocation) -> Json:
    """A message that holds it stays, with a tombstone."""
    file = info(call)["file"]
    if file["user"] != call.settings.bot_user_id:
        raise Refusal("cant_delete_file")
    id = file["id"]
    file.clear()
    file |= {"id": id, "mode": "tombstone"}
    call.changes.announce()
    return {}


def get_upload_url(call: Invocation) -> Json:
    name, length = required(call.args, "filename"), str(call.args.get("length"))
    if not length.isdecimal():
        raise Malformed("invalid_arguments", "length must be a number of bytes")
    if not int(length):
        raise Malformed("missing_argument", "a file cannot be empty")
    if int(length) > MAX_FILE_BYTES:
        raise Refusal("file_upload_size_restricted")
    if optional(call.args, "snippet_type") and int(length) > MAX_SNIPPET_BYTES:
        raise Malformed("snippet_too_large")
    files, id = call.workspace.files, new_file_id()
    files.slots[id] = Slot(name, int(length))
    return {"file_id": id, "upload_url": f"{files.origin}/upload/v1/{id}"}


def complete_upload(call: Invocation) -> Json:
    files, wanted = call.workspace.files, call.args.get("files")
    if not (wanted and isinstance(wanted, list) and all(isinstance(f, dict) for f in wanted)):
        raise Malformed("invalid_arguments", "files must be an array of objects")
    channel, thread_ts = _destination(call)
    stored = []
    for each in wanted:
        # An upload can be completed only once.
        slot = files.slots.pop(id := required(each, "id"), None)
        if not slot or slot.data is None:
            raise Malformed("file_not_found", f"{id} has no upload to complete")
        place = channel.id if channel else ""
        file = files.add(call.settings.bot_user_id, place, slot.name, slot.data, None, id)
        file |= {"title": optional(each, "title") or slot.name, "shares": {}}
        stored.append(file)
    if channel:
        later = asyncio.get_running_loop().call_later
        files.sharing.append(
            later(call.settings.share_delay, _share, call, channel, thread_ts, stored)
        )
    return {"files": [{"id": file["id"], "title": file["title"]} for file in stored]}


def _destination(call: Invocation) -> tuple[Channel | None, str]:
    id, thread_ts = optional(call.args, "channel_id"), optional(call.args, "thread_ts")
    if not id:
        if thread_ts:
            raise Malformed("invalid_arguments", "thread_ts needs channel_id")
        return None, ""
    if id in call.workspace.users:
        raise Malformed("invalid_channel", "a person's id does not stand for their DM here")
    channel = call.workspace.joined_channel(id)
    channel.admit_post(thread_ts)
    if thread_ts not in ("", *channel.deleted) and channel.root_of(thread_ts)["ts"] != thread_ts:
        raise Malformed("invalid_arguments", "thread_ts must be a root's, never a reply's")
    return channel, thread_ts


def _share(call: Invocation, channel: Channel, thread_ts: str, files: list[Json]) -> None:
    workspace, ts = call.workspace, call.workspace.next_ts()
    text = optional(call.args, "initial_comment")
    message = {"type": "message", "subtype": "file_share", "ts": ts, "text": text, "files": files}
    message |= workspace.authorship(workspace.own_bot)
    channel.add(message, thread_ts)
    visibility = "public" if channel.type == "channel" else "private"
    for file in files:
        file["shares"] = {visibility: {channel.id: [{"ts": ts}]}}
    # Whether a name or a title can ping is in doubt, so it counts.
    labels = [file[key] for file in files for key in ("name", "title")]
    workspace.record_pings(channel, message | {"text": " ".join([text, *labels])}, link_names=True)
    call.events.posted(channel, message)
    call.changes.announce()
