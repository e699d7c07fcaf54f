"""The Web API methods that exist here, with the budget and scope of each.

chat, reactions, views, files   what the app posts
conversations, directory, app   what it looks up
invocation, paging              what the methods share
"""

from collections.abc import Callable
from typing import NamedTuple

from sayso_handlers.standins.values import Json

from ..rate_limits import POSTING, TIER_2, TIER_3, TIER_4, Rate
from . import app, chat, conversations, directory, files, reactions, views
from .invocation import Invocation

__all__ = ["METHODS", "Invocation", "Method"]


class Method(NamedTuple):
    run: Callable[[Invocation], Json]
    rate: Rate
    # A scope that depends on the kind of channel is checked by the method itself.
    scope: str | None = None
    app_level: bool = False


METHODS = {
    "auth.test": Method(app.identify, TIER_4),
    "apps.connections.open": Method(app.open_connection, TIER_3, app_level=True),
    "agents.sessions.setStatus": Method(app.set_status, TIER_3, "chat:write"),
    "assistant.threads.setSuggestedPrompts": Method(app.suggest, TIER_4, "assistant:write"),
    "chat.postMessage": Method(chat.post_message, POSTING, "chat:write"),
    "chat.postEphemeral": Method(chat.post_ephemeral, TIER_4, "chat:write"),
    "chat.update": Method(chat.update, TIER_3, "chat:write"),
    "chat.delete": Method(chat.delete, TIER_3, "chat:write"),
    "reactions.add": Method(reactions.add, TIER_3, "reactions:write"),
    "reactions.remove": Method(reactions.remove, TIER_2, "reactions:write"),
    "conversations.history": Method(conversations.history, TIER_3),
    "conversations.replies": Method(conversations.replies, TIER_3),
    "conversations.info": Method(conversations.info, TIER_3),
    "conversations.list": Method(conversations.list_all, TIER_2),
    "conversations.members": Method(conversations.members, TIER_4),
    "conversations.open": Method(conversations.open_dm, TIER_3, "im:write"),
    "users.info": Method(directory.user_info, TIER_4, "users:read"),
    "users.list": Method(directory.list_users, TIER_2, "users:read"),
    "users.lookupByEmail": Method(directory.user_by_email, TIER_3, "users:read.email"),
    "bots.info": Method(directory.bot_info, TIER_3, "users:read"),
    "usergroups.list": Method(directory.list_groups, TIER_2, "usergroups:read"),
    "usergroups.users.list": Method(directory.group_members, TIER_2, "usergroups:read"),
    "views.open": Method(views.open_modal, TIER_4),
    "views.push": Method(views.push, TIER_4),
    "views.update": Method(views.update, TIER_4),
    "views.publish": Method(views.publish, TIER_4),
    "files.info": Method(files.info, TIER_4, "files:read"),
    "files.delete": Method(files.delete, TIER_3, "files:write"),
    "files.getUploadURLExternal": Method(files.get_upload_url, TIER_4, "files:write"),
    "files.completeUploadExternal": Method(files.complete_upload, TIER_4, "files:write"),
}
