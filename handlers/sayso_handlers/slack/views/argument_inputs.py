"""One argument of a call as one input: the control that suits it, and the way back to a value."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sayso_handlers.slack.text.escaping import reveal, shorten, width
from sayso_handlers.slack.views import controls
from sayso_handlers.slack.views.blocks import Block
from sayso_tools.contract import Arguments, Schema
from sayso_tools.support.amounts import plain_number

_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
_DECIMAL = "decimal"
_ONE_LINE = 80
_MAX_INDIRECTIONS = 10  # A schema can refer to itself.


@dataclass(frozen=True)
class _Editor:
    control: Block
    shown: str
    """What the control reports if nobody touches it."""
    parse: Callable[[str], Any]
    note: str = ""


class ArgumentInput:
    def __init__(self, name: str, label: str, schema: Schema, arguments: Arguments) -> None:
        self.name = name
        self._label = label
        self._schema, self._takes_null = _resolve(schema.get("properties", {}).get(name), schema)
        self._is_required = name in schema.get("required", [])
        self._is_left_to_default = name not in arguments and self._schema.get("default") is not None
        self._editor = _editor(self._schema, arguments.get(name))

    def block(self) -> Block:
        editor = self._editor
        hints = [shorten(self._schema.get("description", ""), 300), editor.note]
        if editor.shown and self._takes_null:
            hints.append("Leave it empty for no value.")
        elif "default" in self._schema and (editor.shown or self._is_left_to_default):
            hints.append(f"Empty means {shorten(_option(self._schema['default']), 60)}.")
        return controls.labelled(
            self.name,
            reveal(self._label),
            editor.control,
            hint=" ".join(filter(None, hints)),
            optional=self._takes_null or not self._is_required or not editor.shown,
        )

    def is_changed_by(self, entry: str) -> bool:
        # A client may trim what it sends back, or change its line ends.
        return entry.replace("\r\n", "\n").strip() != self._editor.shown.strip()

    def apply(self, entry: str, arguments: Arguments) -> None:
        """Raises ValueError, in words for the person who typed it."""
        if entry:
            arguments[self.name] = self._editor.parse(entry.replace("\r\n", "\n"))
        elif self._takes_null:
            arguments[self.name] = None
        else:
            arguments.pop(self.name, None)


def _resolve(part: object, root: Schema) -> tuple[Schema, bool]:
    """What an argument takes, past references and "or null", and whether it takes null."""
    schema, takes_null = dict(part) if isinstance(part, dict) else {}, False
    for _ in range(_MAX_INDIRECTIONS):
        if reference := schema.pop("$ref", None):
            schema = root.get("$defs", {}).get(reference.removeprefix("#/$defs/"), {}) | schema
        elif branches := schema.pop("anyOf", None):
            others = [branch for branch in branches if branch != {"type": "null"}]
            takes_null |= len(others) < len(branches)
            if len(others) == 1 and isinstance(others[0], dict):
                schema = others[0] | schema
            elif _is_decimal(others):
                schema["type"] = _DECIMAL
    return schema, takes_null


def _is_decimal(branches: list[Any]) -> bool:
    """Pydantic describes one as a number or a text, and stores the text, which is exact."""
    match branches:
        case [{"type": "number"}, {"type": "string"}]:
            return True
    return False


def _editor(schema: Schema, value: Any) -> _Editor:
    kind = schema.get("type")
    choices = [True, False] if kind == "boolean" else schema.get("enum", [])
    if 0 < len(choices) <= controls.MAX_OPTIONS and (value is None or value in choices):
        shown = "" if value is None else str(choices.index(value))
        labels = [*map(_option, choices)]
        return _Editor(controls.select(labels, shown), shown, lambda entry: choices[int(entry)])
    shown = "" if value is None else _json(value)
    if kind in ("integer", "number") and (not shown or _PLAIN_NUMBER.fullmatch(shown)):
        return _Editor(controls.text_box(shown), shown, lambda entry: json.loads(_number(entry)))
    if kind == _DECIMAL and (not shown or _PLAIN_NUMBER.fullmatch(shown.strip('"'))):
        return _typed(shown.strip('"'), _number)
    if _is_list_of_lines(schema, value):
        editor = _typed("\n".join(value or ()), _lines, multiline=True)
        return replace(editor, note=f"One on each line. {editor.note}")
    if kind == "string" and (not value or _is_plain_text(value)):
        return _typed(value or "", str)
    if len(shown) > _ONE_LINE and width(spread := _json(value, indent=2)) <= controls.MAX_TYPED:
        shown = spread
    editor = _typed(shown, _from_json)
    return replace(editor, note=f"In JSON. {editor.note}")


def _typed(text: str, parse: Callable[[str], Any], *, multiline: bool = False) -> _Editor:
    if width(text) > controls.MAX_TYPED:
        note = (
            f"At {len(text):,} characters, this is too long for Slack to edit. "
            "Leave it empty to keep it as it is, or enter a whole new value."
        )
        return _Editor(controls.text_box(multiline=True), "", parse, note)
    multiline = multiline or "\n" in text or len(text) > _ONE_LINE
    return _Editor(controls.text_box(text, multiline=multiline), text, parse)


def _is_list_of_lines(schema: Schema, value: Any) -> bool:
    if (schema.get("type"), schema.get("items")) != ("array", {"type": "string"}):
        return False
    return (
        isinstance(value, list) and value != [] and _lines("\n".join(map(_option, value))) == value
    )


def _lines(entry: str) -> list[str]:
    return [line.strip() for line in entry.split("\n") if line.strip()]


def _option(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return str(value) if _is_plain_text(value) else _json(value)


def _is_plain_text(value: object) -> bool:
    """Whether a text box would show all there is to it."""
    if not isinstance(value, str) or not value.strip():
        return False
    return reveal(value) == value and ("\n" in value or value == value.strip())


def _json(value: object, indent: int | None = None) -> str:
    """With escapes for the characters that could not be seen."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    hidden = {ord(char): json.dumps(char)[1:-1] for char in set(text) if reveal(char) != char}
    return text.translate(hidden)


def _number(entry: str) -> str:
    if (number := plain_number(entry)) is None:
        raise ValueError(controls.NOT_A_NUMBER)
    return number


def _from_json(entry: str) -> Any:
    try:
        return json.loads(entry)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, character {error.colno}"
        raise ValueError(f"This is not valid JSON. Look at {place}.") from None
    except RecursionError:
        raise ValueError("This is nested too deeply.") from None
