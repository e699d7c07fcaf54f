"""Rules for the order and pairing of messages."""

from dataclasses import dataclass
from itertools import pairwise, takewhile

from sayso_handlers.standins.values import Json

from .catalog import ModelLimits
from .wire import THINKING_TYPES, Rejection, as_blocks


@dataclass
class Turn:
    """Consecutive messages of one role, which the API reads as one."""

    path: str
    role: str
    blocks: list[Json]

    def of_type(self, type: str) -> list[Json]:
        return [block for block in self.blocks if block["type"] == type]


def check_conversation(messages: list[Json], model: ModelLimits, paused: list[list[Json]]) -> None:
    """`paused` holds the replies that ended in `pause_turn`, which may be sent back last."""
    turns = merge(messages)
    _check_unique_calls(turns)
    edge = Turn(f"messages.{len(messages)}", "edge", [])
    for before, turn in pairwise([edge, *turns, edge]):
        _check_results(before, turn)
        _check_system_placement(before, turn, model)
        if turn.role == "assistant" and turn.blocks[-1]["type"] in THINKING_TYPES:
            raise Rejection(f"{turn.path}: thinking cannot be the final block of a message")
    if turns[-1].role == "assistant" and messages[-1]["content"] not in paused:
        raise Rejection("Assistant prefill is not supported: end with a user message")


def merge(messages: list[Json]) -> list[Turn]:
    turns: list[Turn] = []
    for index, message in enumerate(messages):
        if not (blocks := as_blocks(message["content"])):
            raise Rejection(f"messages.{index}: content must be non-empty")
        if not turns or turns[-1].role != message["role"]:
            turns.append(Turn(f"messages.{index}", message["role"], []))
        turns[-1].blocks += blocks
    return turns


def _check_unique_calls(turns: list[Turn]) -> None:
    ids = [call["id"] for turn in turns for call in turn.of_type("tool_use")]
    if len(set(ids)) < len(ids):
        raise Rejection("messages: `tool_use` ids must be unique")


def _check_results(before: Turn, turn: Turn) -> None:
    calls = {call["id"] for call in before.of_type("tool_use")}
    answered = set()
    for result in turn.of_type("tool_result"):
        id = result["tool_use_id"]
        if id not in calls:
            raise Rejection(f"{turn.path}: unexpected `tool_use_id` {id}, with no call before it")
        if id in answered:
            raise Rejection(f"{turn.path}: the call {id} must have a single result")
        answered.add(id)
        types = {block["type"] for block in as_blocks(result.get("content", []))}
        if result.get("is_error") and types != {"text"}:
            raise Rejection(f"{turn.path}: with `is_error`, content must be non-empty and all text")
    leading = takewhile(lambda block: block["type"] == "tool_result", turn.blocks)
    if missing := calls - {result["tool_use_id"] for result in leading}:
        raise Rejection(
            f"{before.path}: calls without `tool_result` blocks at the start of the next message: "
            + ", ".join(sorted(missing))
        )


def _check_system_placement(before: Turn, turn: Turn, model: ModelLimits) -> None:
    if turn.role == "system" and not model.allows_system_messages:
        raise Rejection(f"{turn.path}: role 'system' is not supported for this model")
    if turn.role == "system" and before.role != "user":
        raise Rejection(f"{turn.path}: a system message must follow a user message")
    if before.role == "system" and turn.role == "user":
        raise Rejection(f"{before.path}: a system message must be last or precede an assistant's")
