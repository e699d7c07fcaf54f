"""The rules for the blocks of a message or a view, taken together."""

import json
import secrets
from copy import deepcopy

from pydantic import BaseModel, ValidationError

from sayso_handlers.standins.values import Json

from . import markdown
from .block_schema import BlockList, HomeView, Modal
from .reading import controls, walk
from .wire import Malformed

MAX_BLOCKS = 50
MAX_MARKDOWN = 12_000
MAX_BLOCK_TEXT = 13_200
MAX_TABLE_ROWS = 100
MAX_TABLE_COLUMNS = 20
MAX_TABLE_TEXT = 10_000
MAX_VIEW_BYTES = 250_000


def accept_blocks(sent: list[Json]) -> list[Json]:
    """Check blocks and return them as Slack stores them, with missing ids made up."""
    check_shape(BlockList, {"blocks": sent}, "invalid_blocks")
    blocks = deepcopy(sent)
    _check_size(blocks)
    _check_tables(blocks)
    _settle_controls(blocks, "message", "invalid_blocks")
    return blocks


def accept_view(sent: object, type: str) -> Json:
    """Check a "modal" or "home" view and return it with missing ids made up."""
    if not isinstance(sent, dict):
        raise Malformed("invalid_arguments", "view must be an object")
    check_shape(Modal if type == "modal" else HomeView, sent, "invalid_arguments")
    size = len(json.dumps(sent, ensure_ascii=False, separators=(",", ":")).encode())
    if size > MAX_VIEW_BYTES:
        raise Malformed("view_too_large", f"a view of {size} bytes")
    view = deepcopy(sent)
    _settle_controls(view["blocks"], type, "invalid_arguments")
    return view


def check_shape(shape: type[BaseModel], sent: Json, code: str) -> None:
    try:
        shape.model_validate(sent)
    except ValidationError as error:
        problem = error.errors()[0]
        pointer = "/".join(map(str, problem["loc"]))
        raise Malformed(code, f"/{pointer}: {problem['msg']}") from None


def _check_size(blocks: list[Json]) -> None:
    sources = _markdown_sources(blocks)
    if (size := sum(map(len, sources))) > MAX_MARKDOWN:
        raise Malformed("msg_blocks_too_long", f"{size} characters of markdown in one message")
    texts = (node["text"] for node in walk(blocks) if isinstance(node.get("text"), str))
    if (size := sum(map(len, texts))) > MAX_BLOCK_TEXT:
        raise Malformed("msg_blocks_too_long", f"{size} characters of block text in one message")
    count = len(blocks) - len(sources) + sum(map(markdown.expanded_block_count, sources))
    if count > MAX_BLOCKS:
        raise Malformed("invalid_blocks", f"{count} blocks, counting what markdown expands into")


def _check_tables(blocks: list[Json]) -> None:
    tables = [table for source in _markdown_sources(blocks) for table in markdown.tables(source)]
    tables += [
        [["".join(node.get("text", "") for node in walk([cell])) for cell in row] for row in rows]
        for rows in (block["rows"] for block in blocks if block["type"] == "table")
    ]
    if len(tables) > 1:
        raise Malformed("invalid_blocks", "only one table is allowed in a message")
    for rows in tables:
        if len(rows) > MAX_TABLE_ROWS or len(rows[0]) > MAX_TABLE_COLUMNS:
            raise Malformed("invalid_blocks", f"a table of {len(rows)} by {len(rows[0])} cells")
        if (size := sum(len(cell) for row in rows for cell in row)) > MAX_TABLE_TEXT:
            raise Malformed("invalid_blocks", f"a table of {size} characters")


def _settle_controls(blocks: list[Json], surface: str, code: str) -> None:
    every = [control for block in blocks for control in controls(block)]
    if surface != "modal" and any(control["type"] == "number_input" for control in every):
        raise Malformed(code, "number_input works only in modals")
    if sum(control.get("focus_on_load", False) for control in every) > 1:
        raise Malformed(code, "only one element may have focus_on_load")
    _settle_ids(blocks, "block_id", code)
    for block in blocks:
        _settle_ids(controls(block), "action_id", code)


def _settle_ids(siblings: list[Json], key: str, code: str) -> None:
    ids = [sibling.setdefault(key, secrets.token_urlsafe(6)) for sibling in siblings]
    if len(set(ids)) < len(ids):
        raise Malformed(code, f"each {key} must be unique: {ids}")


def _markdown_sources(blocks: list[Json]) -> list[str]:
    return [block["text"] for block in blocks if block["type"] == "markdown"]
