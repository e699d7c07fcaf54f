"""From Slack's message objects and events to the agent's messages."""

from collections.abc import Mapping
from typing import Any

from sayso.domain.inputs import Message, Upload
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.text.message_text import (
    mentioned_ids,
    message_text,
    opens_with_mention,
    without_mention,
)

Payload = Mapping[str, Any]

# The other subtypes are Slack's own remarks, such as who joined.
_WRITTEN = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_APP_IDS = ("app_id", "bot_id", "user")


def from_event(event: Payload, me: Identity) -> Message | None:
    channel, before = event["channel"], event.get("previous_message") or {}
    match event.get("subtype"):
        case "message_changed":
            after = event["message"]
            # Its text is the same after a new reply count, for one.
            if is_ours(after, me) or message_text(after) == message_text(before):
                return None
            if not after.get("bot_id") and after.get("text") == before.get("text"):  # An unfurl.
                return None
            changed, change = from_history(channel, after, me), {"change": "edited"}
        case "message_deleted":
            changed, change = from_history(channel, before, me), {"change": "deleted", "text": ""}
        case _:
            # An edited mention fires again, beside the `message_changed` that reports it.
            return None if event.get("edited") else from_history(channel, event, me)
    if changed is None:
        return None
    report = {"ts": event["ts"], "thread_ts": changed.root, "files": ()}
    return changed.model_copy(update=report | change)


def why_ignored(event: Payload, me: Identity) -> str:
    """For an event that `from_event` made nothing of."""
    message = event.get("message") or event.get("previous_message") or event
    if is_ours(message, me):
        return "own_message"
    if not is_written(message):
        return "slack_notice"
    return "text_unchanged" if event.get("subtype") == "message_changed" else "duplicate"


def from_history(channel: str, message: Payload, me: Identity) -> Message | None:
    """None for the bot's own posts, and for what nobody wrote."""
    if is_ours(message, me) or not is_written(message):
        return None
    typed, thread_ts = message.get("text") or "", message.get("thread_ts")
    return Message(
        channel=channel,
        ts=message["ts"],
        thread_ts=None if thread_ts == message["ts"] else thread_ts,
        user=message.get("user") or message["bot_id"],
        text=without_mention(message_text(message), me.user_id),
        files=_uploads(message),
        app=app_name(message),
        app_ids=tuple(filter(None, map(message.get, _APP_IDS))) if app_name(message) else (),
        mentions_bot=message.get("type") == "app_mention" or me.user_id in mentioned_ids(typed),
        addresses_other=opens_with_mention(typed) not in (None, me.user_id),
    )


def is_written(message: Payload) -> bool:
    has_author = bool(message.get("user") or message.get("bot_id"))
    return has_author and message.get("subtype") in _WRITTEN


def is_ours(message: Payload, me: Identity) -> bool:
    return bool(message.get("user") == me.user_id or message.get("bot_id") == me.bot_id)


def app_name(message: Payload) -> str | None:
    """None if a person wrote it."""
    if not message.get("bot_id") and message.get("user") != "USLACKBOT":
        return None
    return message.get("username") or (message.get("bot_profile") or {}).get("name") or "an app"


def _uploads(message: Payload) -> tuple[Upload, ...]:
    # A deleted file leaves a tombstone, and one from another organisation may come with no name.
    return tuple(
        Upload(id=file["id"], name=file.get("name") or file.get("title") or "file")
        for file in message.get("files") or ()
        if file.get("id") and file.get("mode") != "tombstone"
    )
