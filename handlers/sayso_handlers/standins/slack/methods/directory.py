"""Looking up people, bots and user groups."""

from sayso_handlers.standins.values import Json

from ..wire import Refusal, flag, required
from .invocation import Invocation
from .paging import paginate


def user_info(call: Invocation) -> Json:
    return {"user": _shown(call, call.workspace.user(required(call.args, "user")))}


def list_users(call: Invocation) -> Json:
    team = call.settings.team_id
    ours = {id: user for id, user in call.workspace.users.items() if user["team_id"] == team}
    users, paging = paginate(call, ours)
    return {"members": [_shown(call, user) for user in users], **paging}


def _shown(call: Invocation, user: Json) -> Json:
    hidden = () if "users:read.email" in call.settings.scopes else ("email",)
    profile = {key: value for key, value in user["profile"].items() if key not in hidden}
    return user | {"profile": profile}


def user_by_email(call: Invocation) -> Json:
    email = required(call.args, "email").lower()
    for user in call.workspace.users.values():
        is_colleague = user["team_id"] == call.settings.team_id and not user["deleted"]
        if is_colleague and user["profile"].get("email", "").lower() == email:
            return {"user": user}
    raise Refusal("users_not_found")


def bot_info(call: Invocation) -> Json:
    if not (bot := call.workspace.bots.get(required(call.args, "bot"))):
        raise Refusal("bot_not_found")
    return {"bot": bot}


def list_groups(call: Invocation) -> Json:
    _require_groups(call)
    hidden = () if flag(call.args, "include_users") else ("users",)
    return {
        "usergroups": [
            {key: value for key, value in group.items() if key not in hidden}
            for group in call.workspace.groups.values()
        ]
    }


def group_members(call: Invocation) -> Json:
    _require_groups(call)
    if not (group := call.workspace.groups.get(required(call.args, "usergroup"))):
        raise Refusal("no_such_subteam")
    return {"users": group["users"]}


def _require_groups(call: Invocation) -> None:
    if not call.settings.user_groups:
        raise Refusal("plan_upgrade_required")
