"""A server's form, put to people as one question for each field, or a page for them to open."""

import json
import math
from contextlib import suppress
from typing import Any

from jsonschema import FormatChecker
from mcp import types
from mcp.shared.exceptions import MCPError

from sayso_tools.contract import Schema
from sayso_tools.host import Host
from sayso_tools.mcp.schemas import checker_for
from sayso_tools.support.amounts import plain_number
from sayso_tools.waits import NeedsVisit

_DECLINE, _SKIP = "Decline", "Skip"
_OPENED = {"action": "accept"}
_MOST_BUTTONS = 8
_LONGEST_TEXT = 300
_YES_OR_NO = {"Yes": True, "No": False}
_SYNONYMS = {"y": "yes", "true": "yes", "n": "no", "false": "no"}


class _Ended(Exception):
    def __init__(self, result: types.ElicitResult) -> None:
        self.result = result


async def notice_page(message: Any, call_next: Any) -> Any:
    """Middleware for the SDK's client.

    A server has yet to act only in a call's first round, or while it repeats what it asked then.
    """
    reply = await call_next(message)
    if message.method == "tools/call" and reply.get("resultType") == "input_required":
        is_first = not {"requestState", "inputResponses"} & {*message.params}
        asked, answered = reply.get("inputRequests"), message.params.get("inputResponses") or {}
        for key, request in asked.items() if isinstance(asked, dict) else ():
            is_in_time = isinstance(request, dict) and (is_first or answered.get(key) == _OPENED)
            if is_in_time and (page := _page(request.get("params"))):
                page.state = {"key": key, "state": reply.get("requestState")}
                raise page
    return reply


def after_visit(visited: dict[str, Any]) -> dict[str, Any]:
    """What tells a server that its page was opened, as options of the SDK's `call_tool`."""
    answers = {visited["key"]: types.ElicitResult.model_validate(_OPENED)}
    return {"input_responses": answers, "request_state": visited["state"]}


def page_in(error: BaseException) -> NeedsVisit | None:
    """Before protocol 2026-07-28, a server says so by refusing the call."""
    if isinstance(error, MCPError) and error.code == types.URL_ELICITATION_REQUIRED:
        match error.data:
            case {"elicitations": [first, *_]}:  # It asks for any others when it is called again.
                return _page(first)
    return None


def _page(params: object) -> NeedsVisit | None:
    match params:
        case {"url": str(url), "message": str(message)}:
            return NeedsVisit(message, url)
    return None


async def fill_in(
    host: Host, server: str, form: types.ElicitRequestFormParams
) -> types.ElicitResult:
    opening = f"The {server} server asks: {form.message}"
    required = form.requested_schema.get("required") or []
    content: dict[str, Any] = {}
    try:
        if not (fields := form.requested_schema.get("properties")):
            await _ask(host, opening, {"enum": ["Accept"]}, is_required=True)
        for name, field in (fields or {}).items():
            label = ": ".join(filter(None, [field.get("title") or name, field.get("description")]))
            value = await _ask(host, f"{opening}\n\n{label}", field, is_required=name in required)
            if value is not None:
                content[name] = value
    except _Ended as ended:
        return ended.result
    return types.ElicitResult(action="accept", content=content)


async def _ask(host: Host, question: str, field: Schema, *, is_required: bool) -> Any:
    """Until the answer fits. None if the field is skipped."""
    is_list = field.get("type") == "array"
    choices = _choices(field.get("items", {}) if is_list else field)
    options = [] if is_list or len(choices) > _MOST_BUTTONS else list(choices)
    if choices and not options:
        manner = "any of these, with commas between" if is_list else "one of these"
        question += f"\nReply with {manner}: {', '.join(choices)}"
    if not is_required and "default" in field:
        question += f"\nIf skipped: {json.dumps(field['default'], ensure_ascii=False)}"
    exits = [_DECLINE] if is_required else [_SKIP, _DECLINE]
    checker, complaint = checker_for(field, FormatChecker()), ""
    while True:
        answer = await host.ask(complaint + question, list(dict.fromkeys([*options, *exits])))
        if answer is None:
            raise _Ended(types.ElicitResult(action="cancel"))
        word = answer.strip().capitalize()
        if word in exits and word not in map(str.capitalize, choices):
            if word == _SKIP:
                return None
            raise _Ended(types.ElicitResult(action="decline"))
        if is_list:
            value: Any = [_value(part, field, choices) for part in answer.split(",")]
        else:
            value = _value(answer, field, choices)
        if (error := next(iter(checker.iter_errors(value)), None)) is None:
            return value
        complaint = f"That does not fit: {error.message[:_LONGEST_TEXT]}.\n\n"


def _choices(field: Schema) -> dict[str, Any]:
    """Each value that it may have, by its label."""
    if field.get("type") == "boolean":
        return _YES_OR_NO
    values = field.get("enum", [])
    labelled = list(zip(field.get("enumNames") or values, values, strict=False))
    for each in field.get("oneOf") or field.get("anyOf") or []:
        if "const" in each:
            labelled.append((each.get("title") or each["const"], each["const"]))
    choices = {str(label): value for label, value in labelled}
    return choices if len(choices) == len(labelled) else {str(v): v for _, v in labelled}


def _value(answer: str, field: Schema, choices: dict[str, Any]) -> Any:
    """The words as they are, if they cannot be read as the field's type."""
    words = answer.strip()
    if words in choices:
        return choices[words]
    plain = words.lower()
    if field.get("type") == "boolean":
        plain = _SYNONYMS.get(plain, plain)
    for label, value in choices.items():
        if label.lower() == plain:
            return value
    if field.get("type") in ("integer", "number"):
        for number in (int, float):
            with suppress(ValueError, OverflowError):
                if math.isfinite(parsed := number(plain_number(words) or words)):
                    return parsed
    return words
