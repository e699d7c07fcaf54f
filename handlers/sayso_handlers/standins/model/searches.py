"""Web search, which the API runs itself: its blocks, and the rules for sending them back."""

import hashlib
import secrets

from sayso_handlers.standins.values import Json

from .conversation import Turn, merge
from .wire import Rejection

PAGE = {"url": "https://tea.example/sencha", "title": "Brewing sencha"}
"""What every search finds."""


def unfinished_search(query: str) -> Json:
    """A search that the next reply finishes. It goes beside a call, or last in a paused reply."""
    id = f"srvtoolu_{secrets.token_hex(12)}"
    return {"type": "server_tool_use", "id": id, "name": "web_search", "input": {"query": query}}


def search(query: str) -> tuple[Json, Json]:
    """A search and its result."""
    use = unfinished_search(query)
    return use, search_result(use["id"])


def search_result(id: str) -> Json:
    found = {"type": "web_search_result", **PAGE, "page_age": None, "encrypted_content": _token()}
    return {"type": "web_search_tool_result", "tool_use_id": id, "content": [found]}


def cited(text: str) -> Json:
    """Text that cites the page."""
    place = {"type": "web_search_result_location", **PAGE, "encrypted_index": _token()}
    return {"type": "text", "text": text, "citations": [place | {"cited_text": text[:150]}]}


def offers_search(body: Json) -> bool:
    return any(tool.get("type", "").startswith("web_search") for tool in body.get("tools", []))


def check_searches(body: Json) -> list[str]:
    """Returns the ids of the searches that have yet to be finished."""
    unfinished: list[str] = []
    for turn in merge(body["messages"]):
        if turn.role == "assistant":
            unfinished = _after(turn, unfinished)
            if turn.of_type("server_tool_use") and not offers_search(body):
                raise Rejection(f"{turn.path}: a search needs the `web_search` tool in `tools`")
        elif unfinished and turn.of_type("tool_result") != turn.blocks:
            raise Rejection(f"{turn.path}: only tool results may follow an unfinished search")
    return unfinished


def _after(turn: Turn, earlier: list[str]) -> list[str]:
    unfinished = [*earlier]
    for block in turn.blocks:
        if block["type"] == "server_tool_use":
            unfinished.append(block["id"])
        elif block["type"] == "web_search_tool_result":
            if block["tool_use_id"] not in unfinished:
                raise Rejection(f"{turn.path}: a search result has no `server_tool_use` before it")
            unfinished.remove(block["tool_use_id"])
            if isinstance(block["content"], list):
                _check_tokens(turn, block["content"], "encrypted_content")
        elif block["type"] == "text":
            citations = block.get("citations", [])
            of_searches = [c for c in citations if c.get("type") == "web_search_result_location"]
            _check_tokens(turn, of_searches, "encrypted_index")
    if set(earlier) & set(unfinished):
        raise Rejection(f"{turn.path}: an earlier search has no `web_search_tool_result`")
    return unfinished


def _check_tokens(turn: Turn, holders: list[Json], field: str) -> None:
    for holder in holders:
        token = str(holder.get(field))
        if token != _token(token.partition(".")[0]):
            raise Rejection(f"{turn.path}: Invalid `{field}`")


def _token(nonce: str = "") -> str:
    """It vouches for itself, so a conversation stays valid when the server is started again."""
    nonce = nonce or secrets.token_hex(12)
    return f"{nonce}.{hashlib.sha256(nonce.encode()).hexdigest()[:24]}"
