"""Looking up people, bots and user groups."""

from ..wire import Json, Refusal, flag, required
from .invocation import Invocation


def user_info(call: Invocation) -> Json:
    return {"user": call.workspace.user(required(call.args, "user"))}


def bot_info(call: Invocation) -> Json:
    if not (bot := call.workspace.bots.get(required(call.args, "bot"))):
        raise Refusal("bot_not_found")
    return {"bot": bot}


def list_groups(call: Invocation) -> Json:
    hidden = () if flag(call.args, "include_users") else ("users",)
    return {
        "usergroups": [
            {key: value for key, value in group.items() if key not in hidden}
            for group in call.workspace.groups.values()
        ]
    }


def group_members(call: Invocation) -> Json:
    if not (group := call.workspace.groups.get(required(call.args, "usergroup"))):
        raise Refusal("no_such_subteam")
    return {"users": group["users"]}
