"""`protocol = "prefix"`: tools for a model that has no tool calling.

Tools are described in the prompt, and calls are lines of text. The loop and the transcript see
only ordinary blocks.
"""

import json
import re
import secrets
from dataclasses import replace
from typing import Any

from sayso.domain.messages import ContentBlock, Request, text_block

STOP_SEQUENCES = ["\nObservation:", "\nObservation from "]
"""A model that has begun to make a result up is cut short there."""

_FORM = """\
You call tools by writing lines, in exactly this form:

Thought: a short note for the team. It counts as a call of `think`.
Action: TOOL {"argument": "value"}

A reply may hold several Action lines. Then stop: each result comes back as an Observation."""
_ANSWER = "To give your answer, write `Answer:` and then the text, with no Action."
_CORRECTION = (
    "[That reply could not be read: {}. Nothing in it ran. Write `Thought: NOTE`, then "
    '`Action: TOOL {{"argument": "value"}}` on a new line.{}]'
)
_LABEL = re.compile(r"^[ \t>*`-]*(thought|action|answer|observation)\**:\**[ \t]*", re.I | re.M)
_NAME = re.compile(r"\s*`?([\w-]+)`?\s*(?:```(?:json)?\s*)?")


class Misshapen(Exception):
    """Its message is the correction for the model."""


def as_text(request: Request) -> Request:
    """The same request, with no tools and no blocks that need them."""
    sections = [request.system]
    if tools := [tool for tool in request.tools if "input_schema" in tool]:
        sections += [_FORM, "" if _has_done(request) else _ANSWER, "Tools:"]
        sections += [
            f"{tool['name']}: {tool['description']}\nArguments: {json.dumps(tool['input_schema'])}"
            for tool in tools
        ]
    names: dict[str, str] = {}
    messages = []
    for message in request.messages:
        if message["role"] == "assistant":
            content = [text_block(_written(message["content"], names))]
        else:
            content = [part for block in message["content"] for part in _observed(block, names)]
        messages.append({"role": message["role"], "content": content or [text_block("[Go on.]")]})
    system = "\n\n".join(filter(None, sections))
    return replace(request, system=system, tools=[], messages=messages)


def _has_done(request: Request) -> bool:
    return any(tool["name"] == "done" for tool in request.tools)


def _written(blocks: list[ContentBlock], names: dict[str, str]) -> str:
    """Notes the tool of each call in `names`."""
    lines = []
    for block in blocks:
        if block["type"] == "text":
            lines.append(block["text"])
        elif block["type"] == "tool_use":
            names[block["id"]] = block["name"]
            if block["name"] == "think":
                lines.append(f"Thought: {block['input'].get('thought', '')}")
            else:
                arguments = json.dumps(block["input"], ensure_ascii=False)
                lines.append(f"Action: {block['name']} {arguments}")
    return "\n".join(lines) or "(nothing)"


def _observed(block: ContentBlock, names: dict[str, str]) -> list[ContentBlock]:
    if block["type"] != "tool_result":
        return [block]
    tool, content = names[block["tool_use_id"]], block["content"]
    first, *rest = [text_block(content)] if isinstance(content, str) else content
    # Every line is marked, so that none can pass for a label or an Action.
    quoted = "".join(f"\n> {line}" for line in first["text"].splitlines())
    return [] if tool == "think" else [text_block(f"Observation from {tool}:{quoted}"), *rest]


def read_blocks(text: str, request: Request, *, was_stopped: bool = False) -> list[ContentBlock]:
    """A reply's lines as blocks, each call's input unparsed. Raises Misshapen."""

    def misshapen(problem: str) -> Misshapen:
        return Misshapen(_CORRECTION.format(problem, "" if _has_done(request) else f" {_ANSWER}"))

    calls: list[ContentBlock] = []
    at = 0
    while label := _LABEL.search(text, at):
        kind, at = label[1].lower(), label.end()
        acts = any(call["name"] != "think" for call in calls)
        if kind == "observation" or (kind == "answer" and acts):
            break  # The model has begun to make its results up.
        if kind == "answer" and not _has_done(request):
            if was_stopped:
                raise misshapen("a line of the answer starts with Observation, which ends a reply")
            return [text_block(text[at:])]
        if kind == "thought":
            following = _LABEL.search(text, at)
            if thought := text[at : following.start() if following else None].strip():
                calls.append(_call("think", json.dumps({"thought": thought})))
        elif kind == "action":
            if not (name := _NAME.match(text, at)):
                raise misshapen("an Action names no tool")
            start = at = name.end()
            if text.startswith("{", start):
                try:
                    _, at = json.JSONDecoder(strict=False).raw_decode(text, start)
                except (ValueError, RecursionError):
                    raise misshapen(f"the arguments of {name[1]} are not valid JSON") from None
            elif text[start:].strip("`\n ") and not _LABEL.match(text, start):
                raise misshapen(f"{name[1]} is not followed by a JSON object")
            arguments = json.loads(text[start:at] or "{}", strict=False)
            calls.append(_call(name[1], json.dumps(arguments, ensure_ascii=False)))
    if all(call["name"] == "think" for call in calls):
        raise misshapen("it has no Action")
    return calls


def _call(name: str, arguments: str) -> dict[str, Any]:
    use = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}", "name": name}
    return {**use, "input": {}, "partial_json": arguments}
