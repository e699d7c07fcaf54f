"""Opening modals and publishing the Home tab."""

from sayso_handlers.standins.values import Json

from ..wire import Malformed, optional, required
from .invocation import Invocation


def open_modal(call: Invocation) -> Json:
    views = call.workspace.views
    with views.triggers.exchange(required(call.args, "trigger_id")) as user:
        return {"view": views.open(user, call.args.get("view"))}


def push(call: Invocation) -> Json:
    views = call.workspace.views
    with views.triggers.exchange(required(call.args, "trigger_id")) as user:
        return {"view": views.push(user, call.args.get("view"))}


def update(call: Invocation) -> Json:
    views = call.workspace.views
    if id := optional(call.args, "view_id"):
        current = views.find("id", id)
    elif id := optional(call.args, "external_id"):
        current = views.find("external_id", id)
    else:
        raise Malformed("invalid_arguments", "view_id or external_id is missing")
    return {"view": views.update(current, call.args.get("view"), optional(call.args, "hash"))}


def publish(call: Invocation) -> Json:
    user = call.workspace.user(required(call.args, "user_id"))["id"]
    hash = optional(call.args, "hash")
    return {"view": call.workspace.views.publish(user, call.args.get("view"), hash)}
