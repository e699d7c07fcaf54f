"""Methods about the app itself: who it is, its socket, its agent status and its suggestions."""

from typing import Annotated

from pydantic import Field

from sayso_handlers.standins.values import Json

from ..blocks import check_shape
from ..text_schema import Shape
from ..wire import Malformed, Refusal, optional, required
from .invocation import Invocation

STATUSES = ("processing", "active", "suspended", "closed")
MAX_TITLE = 200


class _Prompt(Shape):
    title: Annotated[str, Field(min_length=1)]
    message: Annotated[str, Field(min_length=1)]


class _Prompts(Shape):
    prompts: Annotated[list[_Prompt], Field(min_length=1, max_length=4)]


def identify(call: Invocation) -> Json:
    return {
        "url": f"http://{call.host}/",
        "team": "Local",
        "team_id": call.settings.team_id,
        "user": call.settings.bot_name,
        "user_id": call.settings.bot_user_id,
        "bot_id": call.settings.bot_id,
        "is_enterprise_install": False,
    }


def open_connection(call: Invocation) -> Json:
    answer: Json = {"url": f"ws://{call.host}/link?ticket={call.sockets.issue_ticket()}"}
    if not call.settings.socket_mode:
        answer["response_metadata"] = {"messages": ["[WARN] Socket Mode is not turned on."]}
    return answer


def set_status(call: Invocation) -> Json:
    if not call.settings.agent_sessions:
        raise Refusal("feature_disabled")
    channel = call.workspace.visible_channel(required(call.args, "channel_id"))
    if not (call.settings.is_agent and channel.bot_is_member):
        raise Refusal("not_authorized")
    root = channel.root_of(required(call.args, "thread_ts"))
    if (status := required(call.args, "status")) not in STATUSES:
        raise Malformed("invalid_arguments", f"status must be one of {STATUSES}")
    if len(optional(call.args, "title")) > MAX_TITLE:
        raise Malformed("invalid_arguments", f"title is over {MAX_TITLE} characters")
    call.workspace.statuses[channel.id, root["ts"]] = status
    return {}


def suggest(call: Invocation) -> Json:
    if not call.settings.is_agent:
        raise Refusal("not_agent_app")
    channel = call.workspace.visible_channel(required(call.args, "channel_id"))
    check_shape(_Prompts, {"prompts": call.args.get("prompts")}, "invalid_arguments")
    call.workspace.suggested_prompts[channel.id] = call.args["prompts"]
    return {}
