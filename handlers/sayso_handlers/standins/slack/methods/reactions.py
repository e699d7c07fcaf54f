"""The bot's emoji reactions."""

import re

from sayso_handlers.standins.values import Json

from ..wire import Malformed, Refusal, required
from .invocation import Invocation


def add(call: Invocation) -> Json:
    message, name = _target(call)
    reactions = _users_by_emoji(message)
    if call.settings.bot_user_id in reactions.setdefault(name, []):
        raise Refusal("already_reacted")
    reactions[name].append(call.settings.bot_user_id)
    _show(message, reactions)
    return {}


def remove(call: Invocation) -> Json:
    message, name = _target(call)
    reactions = _users_by_emoji(message)
    if call.settings.bot_user_id not in reactions.get(name, []):
        raise Refusal("no_reaction")
    reactions[name].remove(call.settings.bot_user_id)
    _show(message, reactions)
    return {}


def _target(call: Invocation) -> tuple[Json, str]:
    channel = call.workspace.joined_channel(required(call.args, "channel"))
    if channel.restriction == "archived":
        raise Refusal("is_archived")
    name = required(call.args, "name")
    if not re.fullmatch(r"[a-z0-9_+'-]+(::skin-tone-[2-6])?", name):
        raise Malformed("invalid_name", f"{name!r} is not an emoji name")
    return channel.find(required(call.args, "timestamp")), name


def _users_by_emoji(message: Json) -> dict[str, list[str]]:
    return {reaction["name"]: reaction["users"] for reaction in message.get("reactions", [])}


def _show(message: Json, reactions: dict[str, list[str]]) -> None:
    message["reactions"] = [
        {"name": name, "users": users, "count": len(users)}
        for name, users in reactions.items()
        if users
    ]
    if not message["reactions"]:
        del message["reactions"]
