"""Block Kit pieces that Home and its modals share."""

from typing import Any

from sayso.admin import Pause
from sayso_handlers.slack.api import SlackApi
from sayso_handlers.slack.blocks import Block, actions, mention, plain, section, when

DIVIDER: Block = {"type": "divider"}
NO_DATABASE = "I can't reach my database at the moment. Try again soon."


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text)}


def button(label: str, action: str, value: object = None) -> Block:
    control = {"type": "button", "text": plain(label), "action_id": action}
    return control if value is None else control | {"value": str(value)}


def confirmed(control: Block, consequence: str) -> Block:
    dialog = {"title": plain("Are you sure?"), "text": plain(consequence), "style": "danger"}
    return control | {"confirm": dialog | {"confirm": control["text"], "deny": plain("Keep")}}


def channel_picker(action: str, channel: str) -> Block:
    picker = {
        "type": "conversations_select",
        "action_id": action,
        "placeholder": plain("Choose a channel"),
        "filter": {"include": ["public", "private"]},
    }
    if channel and not channel.startswith("D"):
        picker["initial_conversation"] = channel
    return picker


def row(block_id: str, markup: str, accessory: Block) -> Block:
    return section(markup) | {"block_id": block_id, "accessory": accessory}


def field(block_id: str, label: str, element: Block, hint: str = "") -> Block:
    """An optional input. Whatever is empty in `element` is left out, as Slack demands."""
    control = {key: value for key, value in element.items() if value not in (None, "", [])}
    block = {"type": "input", "block_id": block_id, "label": plain(label), "optional": True}
    block["element"] = control | {"action_id": "value"}
    return block | ({"hint": plain(hint)} if hint else {})


def pager(action: str, page: int, per_page: int, total: int) -> list[Block]:
    turns = [button("Previous", f"{action}:previous", page - 1)] if page else []
    if (page + 1) * per_page < total:
        turns.append(button("Next", f"{action}:next", page + 1))
    return [actions(turns) | {"block_id": action}] if turns else []


def modal(title: str, blocks: list[Block]) -> Block:
    return {"type": "modal", "title": plain(title), "close": plain("Close"), "blocks": blocks}


async def show(api: SlackApi, click: dict[str, Any], view: Block) -> None:
    """In place of the modal that was clicked in, or else as a new one."""
    if (click.get("view") or {}).get("type") == "modal":
        await api.call("views_update", view_id=click["view"]["id"], view=view)
    else:
        await api.call("views_open", trigger_id=click["trigger_id"], view=view)


def warning(markup: str) -> list[Block]:
    return [section(f":warning: {markup}")] if markup else []


def paused(pause: Pause) -> str:
    return (
        f":double_vertical_bar: *Paused* in every channel by {mention(pause.by)}, "
        f"{when(pause.at)}. An admin can end that with `/sayso resume`."
    )
