"""The modal in which a card's arguments are changed."""

import json
import re

from sayso.domain.arguments import OverLimit, canonical, check_limits
from sayso.domain.descriptions import labels_of
from sayso.domain.notices import ApprovalRequest
from sayso.redaction import Redactor
from sayso.settings import Settings
from sayso_handlers.slack.text.escaping import shorten
from sayso_handlers.slack.views.argument_inputs import ArgumentInput
from sayso_handlers.slack.views.blocks import Block, context
from sayso_handlers.slack.views.card_body import headline
from sayso_handlers.slack.views.controls import Entries, Mistakes, modal
from sayso_tools.contract import (
    ArgumentProblem,
    Arguments,
    InvalidArguments,
    Schema,
    Tool,
    ToolError,
)

# Under a modal's 100 blocks and 250 kB, and a block id's 255 characters.
_MAX_INPUTS = 95
_MAX_BYTES = 200_000
_MAX_NAME = 120

_CONSEQUENCE = (
    "Saving replaces the card, and earlier approvals no longer count. If you may approve the new "
    "one, saving counts as your approval, so it may run at once."
)
_LIBRARY_WORDS = [
    (r"^(Value error|Assertion failed), ", ""),
    (r"^(Input|String|List|Decimal input|Value) should", "This should"),
    (r"^Field required|.* is a required property$", "This is needed"),
    (r"a valid integer.*", "a whole number"),
    (r" after validation", ""),
]
_UNCHANGED = "Nothing has changed. To accept it as it is, use Approve on the card."


class EditModal:
    def __init__(self, card: ApprovalRequest, tool: Tool, settings: Settings) -> None:
        self._card = card
        self._tool = tool
        self._settings = settings
        self._names = list(dict.fromkeys([*tool.schema.get("properties", {}), *card.arguments]))
        self.inputs: list[ArgumentInput] = []
        room, labels = _MAX_BYTES, labels_of(tool, self._names)
        schema = _as_sent(card.arguments) if tool.client else tool.schema
        for name in self._names[:_MAX_INPUTS]:
            each = ArgumentInput(name, labels[name], schema, card.arguments)
            if 0 < len(name) <= _MAX_NAME and (size := len(json.dumps(each.block()))) <= room:
                self.inputs.append(each)
                room -= size

    def view(self) -> Block:
        blocks = [headline(self._card), *(each.block() for each in self.inputs)]
        if left_out := len(self._names) - len(self.inputs):
            blocks.append(context(f"Slack has no room for {left_out} more, which stay unchanged."))
        return modal("Edit the request", [*blocks, context(_CONSEQUENCE)], "Save")

    def read(self, entries: Entries) -> Arguments:
        """The edited arguments, which the tool accepts. Raises Mistakes."""
        arguments, mistakes = dict(self._card.arguments), {}
        changed = [each for each in self.inputs if each.is_changed_by(entries.get(each.name, ""))]
        for each in changed:
            try:
                each.apply(entries.get(each.name, ""), arguments)
            except ValueError as mistake:
                mistakes[each.name] = str(mistake)
        if mistakes:
            raise Mistakes(mistakes)
        try:
            self._check(arguments)
        except ToolError as error:
            raise Mistakes(self._placed(error, (changed or self.inputs)[0].name)) from None
        return arguments

    def _check(self, arguments: Arguments) -> None:
        limits = self._settings.limits
        try:
            check_limits(arguments, limits.argument_depth, limits.argument_bytes)
            json.dumps(arguments, allow_nan=False)
        except OverLimit as over:
            raise ToolError(f"This is {over}.") from None
        except ValueError:
            raise ToolError("Every number must be finite.") from None
        if canonical(self._tool.validate(arguments)) == canonical(self._card.arguments):
            raise ToolError(_UNCHANGED)

    def _placed(self, error: ToolError, place: str) -> dict[str, str]:
        """Each problem under the argument that it names, and otherwise under `place`."""
        redact, names = Redactor(self._settings.secret_values).text, {i.name for i in self.inputs}
        whole = [ArgumentProblem((), str(error))]
        problems: dict[str, list[str]] = {}
        for path, message in error.problems if isinstance(error, InvalidArguments) else whole:
            if path and path[0] in names:
                place, path = path[0], path[1:]
            problems.setdefault(place, []).append(
                redact(str(ArgumentProblem(path, _plainly(message))))
            )
        return {
            name: shorten("; ".join(found), 300) or "The tool does not accept this."
            for name, found in problems.items()
        }


def _as_sent(arguments: Arguments) -> Schema:
    """A client's action has no schema, so each value keeps the type that it came with."""
    types = {str: "string", bool: "boolean", int: "number", float: "number"}
    properties = {name: {"type": types.get(type(value))} for name, value in arguments.items()}
    return {"properties": properties, "required": [*arguments]}


def _plainly(message: str) -> str:
    for pattern, words in _LIBRARY_WORDS:
        message = re.sub(pattern, words, message)
    return message if message.endswith((".", "?", "!")) else f"{message}."
