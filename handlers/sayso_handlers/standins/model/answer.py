"""Turns a scripted reply into a message, whole or as stream events."""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sayso_handlers.standins.values import Json

from .binding import Binding
from .prompt import estimate_tokens
from .searches import search_result
from .steps import RawCall, ScriptedBlock, ScriptedReply, thinking
from .wire import THINKING_TYPES

# Long texts are cut into this many deltas; short ones into fewer.
DELTAS_PER_BLOCK = 4


@dataclass
class Answer:
    message: Json
    # The input of each raw call, by block index.
    raw_inputs: dict[int, str]

    def events(self) -> list[Json]:
        ending = {
            key: self.message[key] for key in ("stop_reason", "stop_details", "stop_sequence")
        }
        return [
            *self._opening(len(self.message["content"])),
            {"type": "message_delta", "delta": ending, "usage": self.message["usage"]},
            {"type": "message_stop"},
        ]

    def events_before_break(self) -> list[Json]:
        """The events up to halfway through the last block."""
        if (last := len(self.message["content"]) - 1) < 0:
            return list(self._opening(0))
        start, *deltas, _ = self._block_events(last)
        return [*self._opening(last), start, *deltas[: len(deltas) // 2]]

    def _opening(self, block_count: int) -> Iterator[Json]:
        usage = self.message["usage"] | {"output_tokens": 1}
        usage.pop("server_tool_use", None)  # Known only at the end.
        unfinished = {"content": [], "stop_reason": None, "stop_details": None, "usage": usage}
        yield {"type": "message_start", "message": self.message | unfinished}
        yield {"type": "ping"}
        for index in range(block_count):
            yield from self._block_events(index)

    def _block_events(self, index: int) -> Iterator[Json]:
        block = self.message["content"][index]
        emptied: Json = {}
        deltas: list[Json] = []
        match block["type"]:
            case "text":
                emptied = {"text": ""}
                deltas = _deltas("text_delta", "text", block["text"])
                if citations := block.get("citations"):
                    emptied["citations"] = []
                    deltas[:0] = ({"type": "citations_delta", "citation": c} for c in citations)
            case "thinking":
                emptied = {"thinking": "", "signature": ""}
                deltas = _deltas("thinking_delta", "thinking", block["thinking"])
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            case "tool_use" | "server_tool_use":
                emptied = {"input": {}}
                input = self.raw_inputs.get(index, json.dumps(block["input"]))
                deltas = _deltas("input_json_delta", "partial_json", input)
        yield {"type": "content_block_start", "index": index, "content_block": block | emptied}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}


def compose(
    scripted: ScriptedReply | ScriptedBlock,
    body: Json,
    binding: Binding,
    usage: Json,
    unfinished: list[str],
    *,
    thinks: bool,
) -> Answer:
    """The reply opens with the results of the `unfinished` searches."""
    reply = scripted if isinstance(scripted, ScriptedReply) else ScriptedReply(scripted)
    blocks, stopped_by = _until_stopped(reply.blocks, body.get("stop_sequences", []))
    if thinks and reply.thinking and not (blocks and _is_thinking(blocks[0])):
        blocks.insert(0, thinking(""))
    blocks[:0] = map(search_result, unfinished)
    content = [binding.sign(_as_sent(block)) for block in blocks]
    if searches := sum(block["type"] == "web_search_tool_result" for block in content):
        usage |= {"server_tool_use": {"web_search_requests": searches, "web_fetch_requests": 0}}
    has_call = any(block["type"] == "tool_use" for block in content)
    stop_reason = reply.stop_reason or ("tool_use" if has_call else "end_turn")
    stop_reason = "stop_sequence" if stopped_by else stop_reason
    default_details = {"type": "refusal", "category": None} if stop_reason == "refusal" else None
    message = {
        "id": f"msg_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": stop_reason,
        "stop_details": reply.stop_details or default_details,
        "stop_sequence": stopped_by,
        "usage": usage | {"output_tokens": max(sum(map(estimate_tokens, content)), 1)},
    }
    raw_inputs = {
        i: block.json_text for i, block in enumerate(blocks) if isinstance(block, RawCall)
    }
    return Answer(message, raw_inputs)


def _until_stopped(
    blocks: Sequence[ScriptedBlock], sequences: list[str]
) -> tuple[list[ScriptedBlock], str | None]:
    for index, block in enumerate(blocks):
        if isinstance(block, dict) and block["type"] == "text":
            text = block["text"]
            if first := min((s for s in sequences if s in text), key=text.index, default=None):
                return [*blocks[:index], block | {"text": text.partition(first)[0]}], first
    return [*blocks], None


def _is_thinking(block: ScriptedBlock) -> bool:
    return isinstance(block, dict) and block["type"] in THINKING_TYPES


def _as_sent(block: ScriptedBlock) -> Json:
    if isinstance(block, RawCall):
        try:
            input = json.loads(block.json_text)
        except (ValueError, RecursionError):
            input = {}
        block = {"type": "tool_use", "id": block.id, "name": block.name, "input": input}
    if block["type"] == "tool_use" and not block.get("id"):
        return block | {"id": f"toolu_{secrets.token_hex(12)}"}
    return block


def _deltas(type: str, field: str, text: str) -> list[Json]:
    size = len(text) // DELTAS_PER_BLOCK + 1
    return [{"type": type, field: text[at : at + size]} for at in range(0, len(text), size)]
