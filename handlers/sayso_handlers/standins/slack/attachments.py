"""What Slack hangs on a person's message: a table, another message, or a canvas."""

from collections.abc import Sequence

from sayso_handlers.standins.values import Json

from .stored_blocks import as_stored
from .workspace import Channel

Cell = str | float | None

CANVAS = {
    "mimetype": "application/vnd.slack-docs",
    "filetype": "quip",
    "pretty_type": "Canvas",
    "mode": "quip",
}


def permalink(channel: str, ts: str) -> str:
    return f"https://local.slack.example/archives/{channel}/p{ts.replace('.', '')}"


def pasted_table(rows: Sequence[Sequence[Cell]]) -> Json:
    table = {"type": "table", "rows": [[_cell(value) for value in row] for row in rows]}
    return {"id": 1, "fallback": "[no preview available]", "blocks": [table]}


def quoted_message(channel: Channel, ts: str, author: str) -> Json:
    """What a permalink unfurls into. Its files are here, and not among the message's own."""
    message = as_stored(channel.find(ts))
    quote = {
        "id": 1,
        "is_msg_unfurl": True,
        "from_url": permalink(channel.id, ts),
        "channel_id": channel.id,
        "ts": ts,
        "author_id": message.get("user"),
        "author_name": author,
        "text": message["text"],
        "fallback": f"{author}: {message['text']}",
        "footer": "Slack Conversation",
    }
    if blocks := message.get("blocks"):
        quote["message_blocks"] = [{"channel": channel.id, "ts": ts, "message": {"blocks": blocks}}]
    return quote | ({"files": message["files"]} if "files" in message else {})


def _cell(value: Cell) -> Json | None:
    if value is None or value == "":
        return None
    if isinstance(value, str):
        return {"type": "raw_text", "text": value}
    return {"type": "raw_number", "value": value, "text": str(value)}
