"""From a gathered stream to a reply that is safe to store, act on and send back."""

import json
import secrets
from dataclasses import replace
from itertools import groupby
from typing import Any

from sayso.domain.arguments import depth
from sayso.domain.messages import (
    THINKING,
    ContentBlock,
    Ending,
    Failure,
    Reply,
    Request,
    Tokens,
    text_block,
)
from sayso.model.answers import unfenced
from sayso.model.prefix import Misshapen, read_blocks
from sayso.model.stream import Gathered
from sayso.redaction import Redactor
from sayso.settings import Settings

TOO_LONG = (
    "This conversation has grown too long for the model. "
    "Start a new thread or, in a DM, send `!new`."
)


class ReplyReader:
    def __init__(self, settings: Settings, redactor: Redactor) -> None:
        self._limits = settings.limits
        self._redactor = redactor

    def read(self, stream: Gathered, request: Request) -> Reply | Failure:
        tokens = stream.tokens
        match stream.stop_reason if stream.complete else None:
            case "end_turn" | "stop_sequence" if request.protocol == "prefix" and request.tools:
                return self._from_lines(stream, request)
            case "tool_use":
                return self._reply(Ending.CALLS, stream.blocks(), tokens, request)
            case "end_turn" | "stop_sequence":
                return self._reply(Ending.TEXT, stream.blocks(), tokens, request)
            case "pause_turn" | "compaction":
                return self._reply(Ending.PAUSED, stream.blocks(), tokens, request)
            case "max_tokens":
                return Reply(Ending.CUT_OFF, tokens)
            case "refusal":
                return Reply(Ending.REFUSED, tokens, detail=stream.refusal_category or "")
            case "model_context_window_exceeded":
                return Failure(TOO_LONG, retry=True, tokens=tokens, too_long=True)
            case "schema_enforcement_failed":
                return Failure("The model's reply was garbled.", retry=True, tokens=tokens)
            case "server_timeout" | None:
                return Failure("The model's reply broke off.", retry=True, tokens=tokens)
            case _:
                problem = "The model stopped for a reason that I don't know."
                return Failure(problem, retry=True, tokens=tokens)

    def _from_lines(self, stream: Gathered, request: Request) -> Reply:
        text = "\n".join(block["text"] for block in stream.blocks() if block["type"] == "text")
        try:
            blocks = read_blocks(text, request, was_stopped=stream.stop_reason == "stop_sequence")
            return self._reply(Ending.CALLS, blocks, stream.tokens, request)
        except Misshapen as correction:
            reply = self._reply(Ending.MISSHAPEN, [text_block(text)], stream.tokens, request)
            return replace(reply, detail=self._redactor.text(str(correction)))

    def _reply(
        self, ending: Ending, given: list[ContentBlock], tokens: Tokens, request: Request
    ) -> Reply:
        ids = {b.get("id") for message in request.messages for b in message["content"]}
        blocks: list[ContentBlock] = []
        bad_inputs: dict[str, str] = {}
        thinking_altered = False
        for block in given:
            if block["type"] == "tool_use" and ending is not Ending.CALLS:
                continue
            if block["type"] == "text" and not block["text"].strip():
                continue
            if "input" in block:
                if (
                    block["id"] in ids and block["type"] == "tool_use"
                ):  # The API would refuse every later request.
                    block["id"] = f"toolu_{secrets.token_hex(12)}"
                ids.add(block["id"])
                try:
                    block["input"] = self._parse(block.pop("partial_json", ""), block["input"])
                except ValueError as problem:
                    block["input"], bad_inputs[block["id"]] = {}, str(problem)
            clean = self._redactor.value(block)
            thinking_altered |= block["type"] in THINKING and clean != block
            blocks.append(clean)
        while blocks and blocks[-1]["type"] in THINKING:  # No message may end in thinking.
            blocks.pop()
        if ending is Ending.CALLS and not any(block["type"] == "tool_use" for block in blocks):
            ending = Ending.TEXT
        text = self._redactor.text(_text_of(given))
        text = unfenced(text) if request.answer_schema else text
        return Reply(ending, tokens, blocks, bad_inputs, thinking_altered, text=text)

    def _parse(self, streamed: str, initial: object) -> dict[str, Any]:
        source = streamed or json.dumps(initial)
        max_bytes, max_depth = self._limits.argument_bytes, self._limits.argument_depth
        too_deep = ValueError(f"The arguments are nested more than {max_depth} levels deep.")
        if len(source.encode(errors="replace")) > max_bytes:
            raise ValueError(f"The arguments are over the limit of {max_bytes:,} bytes.")
        try:
            arguments = json.loads(source)
        except RecursionError:
            raise too_deep from None
        except ValueError:
            raise ValueError("The arguments are not valid JSON.") from None
        if not isinstance(arguments, dict):
            raise ValueError("The arguments must be a JSON object.")
        if depth(arguments) > max_depth:
            raise too_deep
        return arguments


def _text_of(blocks: list[ContentBlock]) -> str:
    """Citations cut a paragraph into blocks, some of them blank, which no request may hold."""
    joint = "" if any(block.get("citations") for block in blocks) else "\n\n"
    stretches = groupby(blocks, key=lambda block: block["type"] == "text")
    texts = (joint.join(b["text"] for b in stretch) for is_text, stretch in stretches if is_text)
    return "\n\n".join(text for text in texts if text.strip())
