"""Everything that one person sees in one place."""

from collections.abc import Iterable
from dataclasses import asdict

from pydantic import BaseModel

from sayso_handlers.standins.slack import SlackServer
from sayso_handlers.standins.values import Json

from ..stage import Stage
from .markdown import render_markdown


class Viewpoint(BaseModel):
    """It comes from the page's address, so any part of it may not exist."""

    user: str = ""
    channel: str = ""
    thread: str = ""


async def take_snapshot(stage: Stage, place: Viewpoint) -> Json:
    run = await stage.run_in(place.channel, place.thread) if place.thread else None
    tables = await stage.data()
    return {
        "place": place.model_dump(),
        "bot": _bot(stage),
        "run": run,
        "tables": [asdict(table) for table in tables],
        "suggestions": [asdict(one) for one in stage.suggestions if one.channel == place.channel],
        "shell_lines": [
            {"advice": line.advice, "text": line.text}
            for line in stage.shell_lines
            if line.channel == place.channel
        ],
        **_directory(stage),
        **_conversation(stage.slack, place),
    }


def _bot(stage: Stage) -> Json:
    return {
        "id": stage.slack.bot_user_id,
        "name": stage.slack.bot_name,
        "state": stage.bot_state,
        "error": stage.bot_error or "",
        "scripted": stage.scripted,
        "model": stage.model_name,
    }


def _directory(stage: Stage) -> Json:
    slack = stage.slack
    return {
        "people": [asdict(person) | {"dm": slack.dm(person.id)} for person in stage.people],
        "users": [{"id": id, "name": user["real_name"]} for id, user in slack.users.items()],
        "groups": list(slack.groups.values()),
        "channels": [
            {"id": id, "name": one.name, "private": one.type == "group", "members": one.members}
            for id, one in slack.channels.items()
            if one.type != "im"
        ],
        "latest": {id: next(reversed(one.messages), None) for id, one in slack.channels.items()},
    }


def _conversation(slack: SlackServer, place: Viewpoint) -> Json:
    visible = _visible_messages(slack, place)
    top_level = [one for one in visible if _root(one) == one["ts"] or _is_broadcast(one)]
    replies = [one for one in visible if _root(one) == place.thread]
    return {
        "messages": top_level,
        "replies": replies,
        "status": slack.statuses.get((place.channel, place.thread)),
        "prompts": slack.suggested_prompts.get(place.channel, []),
        "home": slack.homes.get(place.user),
        "modal": slack.modal(place.user),
        "markdown": _rendered_markdown([*top_level, *replies]),
    }


def _visible_messages(slack: SlackServer, place: Viewpoint) -> list[Json]:
    if place.channel not in slack.channels:
        return []
    ephemerals = [
        ephemeral | {"ephemeral": True}
        for ephemeral in slack.ephemerals
        if (ephemeral["channel"], ephemeral["user"]) == (place.channel, place.user)
    ]
    return sorted([*slack.messages(place.channel), *ephemerals], key=lambda one: one["ts"])


def _root(message: Json) -> str:
    return str(message.get("thread_ts") or message["ts"])


def _is_broadcast(message: Json) -> bool:
    return message.get("subtype") == "thread_broadcast"


def _rendered_markdown(messages: Iterable[Json]) -> Json:
    """By source, and beside the messages, which a click must send back unchanged."""
    return {
        block["text"]: render_markdown(block["text"])
        for message in messages
        for block in message.get("blocks", [])
        if block["type"] == "markdown"
    }
