"""From Slack's message objects and events to the agent's messages."""

from collections.abc import Mapping
from typing import Any

from sayso.inputs import Message
from sayso_handlers.slack.installation import Identity
from sayso_handlers.slack.wire import (
    mentioned_ids,
    message_text,
    opens_with_mention,
    without_mention,
)

Payload = Mapping[str, Any]

# The other subtypes are Slack's own remarks, such as who joined.
_WRITTEN = (None, "file_share", "thread_broadcast", "me_message", "bot_message")


def from_event(event: Payload, me: Identity) -> Message | None:
    channel, before = event["channel"], event.get("previous_message") or {}
    match event.get("subtype"):
        case "message_changed":
            after = event["message"]
            if message_text(after) == message_text(before):  # Such as a new reply count.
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
    return changed.model_copy(update={**change, "ts": event["ts"], "thread_ts": changed.root})


def from_history(channel: str, message: Payload, me: Identity) -> Message | None:
    """None for the bot's own posts, and for what nobody wrote."""
    user, bot = message.get("user"), message.get("bot_id")
    if user == me.user_id or bot == me.bot_id or message.get("subtype") not in _WRITTEN:
        return None
    if not (author := user or bot):
        return None
    app = None
    if bot or user == "USLACKBOT":
        app = message.get("username") or (message.get("bot_profile") or {}).get("name") or "an app"
    typed, thread_ts = message.get("text") or "", message.get("thread_ts")
    return Message(
        channel=channel,
        ts=message["ts"],
        thread_ts=None if thread_ts == message["ts"] else thread_ts,
        user=author,
        text=without_mention(message_text(message), me.user_id),
        app=app,
        mentions_bot=message.get("type") == "app_mention" or me.user_id in mentioned_ids(typed),
        addresses_other=opens_with_mention(typed) not in (None, me.user_id),
    )
