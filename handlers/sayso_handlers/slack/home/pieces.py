"""Block Kit pieces that Home and its modals share."""

from typing import Any, Self

from pydantic import BaseModel

from sayso.domain.ids import is_dm
from sayso.facade.admin import KillSwitch, Refused
from sayso.facade.conversations import StoreError
from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.home.double_clicks import stamped
from sayso_handlers.slack.views.blocks import Block, actions, button, mention, plain, section, when
from sayso_handlers.slack.views.controls import about, labelled, modal, text_box

DIVIDER: Block = {"type": "divider"}
NO_DATABASE = "I can't reach my database at the moment. Try again soon."
UNSURE_OF_ADMIN = "I couldn't check whether you are an admin, so this may not be all. Try again."
MAX_QUERY = 100


class Position(BaseModel, frozen=True):
    """Where someone is. It travels in the view, so any replica can take the next step."""

    channel: str = ""
    query: str = ""
    page: int = 0

    @property
    def subject(self) -> str:
        """What the inputs that are drawn here are about, with its version."""
        return ":".join(map(str, self.model_dump(exclude={"query", "page"}).values()))

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text)}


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
    if channel and not is_dm(channel):
        picker["initial_conversation"] = channel
    return picker


def row(block_id: str, markup: str, accessory: Block) -> Block:
    return section(markup) | {"block_id": block_id, "accessory": accessory}


def search_box(label: str, at: Position) -> Block:
    return labelled("search", label, text_box(at.query, limit=MAX_QUERY), optional=True)


def pager(action: str, page: int, per_page: int, total: int) -> list[Block]:
    turns = [button("Previous", f"{action}:previous", page - 1)] if page else []
    if (page + 1) * per_page < total:
        turns.append(button("Next", f"{action}:next", page + 1))
    return [actions(turns) | {"block_id": action}] if turns else []


def step(
    callback_id: str, title: str, at: Position, blocks: list[Block], submit: str = ""
) -> Block:
    """One step of a modal that keeps its position."""
    state = {"callback_id": callback_id, "private_metadata": at.model_dump_json()}
    return modal(title, about(at.subject, blocks), submit) | state


async def show(api: SlackApi, click: dict[str, Any], view: Block) -> None:
    """In place of the modal that was clicked in, or else as a new one."""
    if (click.get("view") or {}).get("type") == "modal":
        await api.call("views_update", view_id=click["view"]["id"], view=stamped(view))
    else:
        await api.call("views_open", trigger_id=click["trigger_id"], view=view)


def why_not(error: Refused | StoreError) -> str:
    return str(error) if isinstance(error, Refused) else NO_DATABASE


def warning(markup: str) -> list[Block]:
    return [section(f":warning: {markup}")] if markup else []


def caveat(is_admin: bool | None) -> list[Block]:
    """For what shows an admin more."""
    return warning(UNSURE_OF_ADMIN if is_admin is None else "")


def paused(pause: KillSwitch) -> str:
    return (
        f":double_vertical_bar: *Paused* in every channel by {mention(pause.by)}, "
        f"{when(pause.at)}. An admin can end that with `/sayso resume`."
    )
