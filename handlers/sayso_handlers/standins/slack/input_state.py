"""What a surface's inputs hold. An input keeps that for as long as it keeps its ids."""

from sayso_handlers.standins.values import Json

from .reading import controls

# For each control that holds a value: where it is reported, and where its first one is given.
FIELDS = {
    "plain_text_input": ("value", "initial_value"),
    "number_input": ("value", "initial_value"),
    "datepicker": ("selected_date", "initial_date"),
    "radio_buttons": ("selected_option", "initial_option"),
    "static_select": ("selected_option", "initial_option"),
    "external_select": ("selected_option", "initial_option"),
    "checkboxes": ("selected_options", "initial_options"),
    "multi_static_select": ("selected_options", "initial_options"),
    "users_select": ("selected_user", "initial_user"),
    "multi_users_select": ("selected_users", "initial_users"),
    "conversations_select": ("selected_conversation", "initial_conversation"),
}
LIST_FIELDS = ("selected_options", "selected_users")


def state_of(surface: Json, earlier: Json) -> Json:
    """Slack's `state.values`. A first value counts only for an input that `earlier` lacks."""
    state: Json = {}
    for block in surface.get("blocks") or []:
        for control in (control for control in controls(block) if control["type"] in FIELDS):
            held = earlier.get(block["block_id"], {}).get(control["action_id"])
            if not held or held["type"] != control["type"]:
                held = _initial(control)
            state.setdefault(block["block_id"], {})[control["action_id"]] = held
    return state


def _initial(control: Json) -> Json:
    name, source = FIELDS[control["type"]]
    return {"type": control["type"], name: control.get(source, [] if name in LIST_FIELDS else None)}
