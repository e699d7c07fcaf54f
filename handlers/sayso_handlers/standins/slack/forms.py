"""Turns the plain values that a person enters into the state that Slack reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sayso_handlers.standins.values import Json

from .element_schema import real_day
from .input_state import FIELDS, LIST_FIELDS, state_of
from .reading import controls, options_of
from .workspace import SlackWorkspace

Plain = str | list[str] | None
FormValues = Mapping[str, Plain]

CONVERSATION_KINDS = {"channel": "public", "group": "private", "im": "im", "mpim": "mpim"}


@dataclass
class FormFiller:
    """One person's way of filling in controls. What no client could enter raises an error."""

    workspace: SlackWorkspace
    # What the app has offered this person in external selects, by action id and value.
    suggested: dict[str, dict[str, Json]] = field(default_factory=dict)

    def state(self, surface: Json, values: FormValues) -> Json:
        """Slack's `state.values`. In a block with several inputs, a value goes to the first."""
        state = state_of(surface, self.workspace.views.held.get(surface.get("id", ""), {}))
        unused = dict(values)
        for block in surface.get("blocks") or []:
            for control in (control for control in controls(block) if control["type"] in FIELDS):
                if (id := block["block_id"]) in unused:
                    state[id][control["action_id"]] = self.entered(control, unused.pop(id))
        if unused:
            raise LookupError(f"There are inputs in the blocks {[*state]}, not in {[*unused]}")
        return state

    def entered(self, control: Json, value: Plain) -> Json:
        """What the control reports once it holds this value."""
        type = control["type"]
        if type == "button":
            return {
                key: control[key] for key in ("type", "text", "value", "style") if key in control
            }
        if type == "overflow":
            return {"type": type, "selected_option": self._option(control, value)}
        name, _ = FIELDS[type]
        if value and isinstance(value, list) != (name in LIST_FIELDS):
            raise ValueError(f"A {type} cannot hold {value!r}")
        if name in LIST_FIELDS:
            return {"type": type, name: [self._one(control, v) for v in dict.fromkeys(value or [])]}
        return {"type": type, name: self._one(control, str(value)) if value else None}

    def _one(self, control: Json, value: str) -> object:
        match control["type"]:
            case "plain_text_input" | "number_input":
                return value
            case "datepicker":
                return real_day(value)
            case "users_select" | "multi_users_select":
                if value not in self.workspace.users:
                    raise LookupError(f"There is no person {value!r}")
                return value
            case "conversations_select":
                return self._conversation(control, value)
        return self._option(control, value)

    def _option(self, control: Json, value: Plain) -> Json:
        options = options_of(control)
        if control["type"] == "external_select":
            options += self.suggested.get(control["action_id"], {}).values()
            options += filter(None, [control.get("initial_option")])
        for option in options:
            if option["value"] == value:
                return option
        raise LookupError(f"The options are {[o['value'] for o in options]}, not {value!r}")

    def _conversation(self, control: Json, id: str) -> str:
        kinds = dict.fromkeys(self.workspace.users, "im")
        kinds |= {c.id: CONVERSATION_KINDS[c.type] for c in self.workspace.channels.values()}
        if kinds.get(id) not in control.get("filter", {}).get("include", kinds.values()):
            raise LookupError(f"The select does not offer {id!r}")
        return id
