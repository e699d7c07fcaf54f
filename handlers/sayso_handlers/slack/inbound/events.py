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
    if event.get("subtype") in ("message_changed", "message_deleted"):
        return _change(event, me)
    # An edited mention fires again, beside the `message_changed` that reports it.
    return None if event.get("edited") else from_history(event["channel"], event, me)


def _change(event: Payload, me: Identity) -> Message | None:
    old, new = event.get("previous_message") or {}, event.get("message") or {}
    before, after = (from_history(event["channel"], each, me) for each in (old, new))
    if not new or new.get("subtype") == "tombstone":
        return before and before.changed("deleted", event["ts"], leaves_stub=bool(new))
    # Its text is the same after a new reply count, for one.
    if after is None or message_text(new) == message_text(old):
        return None
    if not new.get("bot_id") and new.get("text") == old.get("text"):  # An unfurl.
        return None
    return after.changed("edited", event["ts"])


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
        edited_ts=(message.get("edited") or {}).get("ts"),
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
