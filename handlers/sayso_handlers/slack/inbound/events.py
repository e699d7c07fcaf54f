"""From Slack's message objects and events to the agent's messages."""

from collections.abc import Mapping
from typing import Any

from sayso.domain.inputs import Message, Upload
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.text.markup import (
    mentioned_ids,
    opens_with_mention,
    without_code,
    without_mention,
)
from sayso_handlers.slack.text.message_text import (
    attached_lines,
    attached_texts,
    files_in,
    message_text,
    own_text,
)

Payload = Mapping[str, Any]

# The other subtypes are Slack's own remarks, such as who joined.
_WRITTEN = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_APP_IDS = ("app_id", "bot_id", "user")
SLACK_ITSELF = {"USLACKBOT": "Slackbot", "USLACK": "Slack"}
"""These write as people do, with no `bot_id`."""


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
    if after is None:
        return None
    if before is None:
        return after.changed("edited", event["ts"])
    if after.mentions_bot and not (before.mentions_bot or before.in_dm):
        return after.changed(None, event["ts"], files=after.files)
    had, has = attached_texts(old), attached_texts(new)
    files = tuple(file for file in after.files if file.id not in {f.id for f in before.files})
    # Slack adds previews, and people remove them. An app may rewrite its attachments unmarked.
    is_rewritten = had - has if after.app else has - had and after.edited_ts != before.edited_ts
    if is_rewritten or own_text(new) != own_text(old):
        return after.changed("edited", event["ts"], files=files)
    # Nothing is new after a new reply count, for one.
    return after.changed("unfurled", event["ts"], files=files) if has - had else None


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
    return None if is_ours(message, me) or not is_written(message) else read(channel, message, me)


def read(channel: str, message: Payload, me: Identity) -> Message:
    typed, thread_ts = message.get("text") or "", message.get("thread_ts")
    text, app = message_text(message), "you" if is_ours(message, me) else app_name(message)
    if me.user_id in mentioned_ids(text):  # Slack also reports one that is in code, or forwarded.
        mentions_bot = me.user_id in mentioned_ids(without_code(own_text(message)))
    else:
        mentions_bot = message.get("type") == "app_mention"
    return Message(
        channel=channel,
        ts=message["ts"],
        thread_ts=None if thread_ts == message["ts"] else thread_ts,
        user=_author(message, me),
        text=without_mention(text, me.user_id),
        attached_lines=attached_lines(message),
        files=_uploads(message),
        edited_ts=(message.get("edited") or {}).get("ts"),
        app=app,
        app_ids=tuple(filter(None, map(message.get, _APP_IDS))) if app else (),
        mentions_bot=mentions_bot,
        addresses_other=opens_with_mention(typed) not in (None, me.user_id),
    )


def _author(message: Payload, me: Identity) -> str:
    if is_ours(message, me):
        return me.user_id
    user, bot = message.get("user"), message.get("bot_id")
    # A `bot_message` is an app's own, whoever set the app off.
    return str(bot or user if message.get("subtype") == "bot_message" else user or bot)


def is_written(message: Payload) -> bool:
    has_author = bool(message.get("user") or message.get("bot_id"))
    return has_author and message.get("subtype") in _WRITTEN


def is_ours(message: Payload, me: Identity) -> bool:
    return bool(message.get("user") == me.user_id or message.get("bot_id") == me.bot_id)


def app_name(message: Payload) -> str | None:
    """None if a person typed it in Slack."""
    if not message.get("bot_id"):
        return SLACK_ITSELF.get(message.get("user") or "")
    return message.get("username") or (message.get("bot_profile") or {}).get("name") or "an app"


def _uploads(message: Payload) -> tuple[Upload, ...]:
    files = {file["id"]: file for file in files_in(message) if file.get("id")}
    # One from another organisation may come with no name.
    return tuple(
        Upload(id=key, name=file.get("name") or file.get("title") or "file")
        for key, file in files.items()
    )
