"""The user's settings, as one scenario runs under them."""

from pathlib import Path
from typing import Any

from sayso.settings import Conduct, Settings
from sayso.settings.conduct import merged
from sayso.settings.provider import Provider
from sayso.settings.schema import ChannelTable
from sayso_handlers.evals.directory import id_of
from sayso_handlers.evals.made_up_ids import channel_id
from sayso_handlers.evals.scenario import Scenario
from sayso_handlers.standins.model import ModelServer
from sayso_handlers.standins.model.catalog import MODELS


def channel_of(scenario: Scenario) -> str:
    written = scenario.request.channel
    if written is None:
        return "C0UNNAMED"
    return "D0DM" if written.lower() in ("dm", "dms") else channel_id(written)


def has_model(settings: Settings) -> bool:
    provider = settings.provider
    return provider.name != "anthropic" or bool(provider.key or settings.env.anthropic_api_key)


def staged(settings: Settings, scenario: Scenario, folder: Path) -> Settings:
    """With made-up ids for names, the scenario's overrides, and a database in `folder`."""
    file = folder / "eval.db"
    database = {"database_url": f"sqlite:///{file}", "database_file": file}
    channels = {
        channel_id(key): scope.model_copy(update={"schedules": {}})  # None may fire in a play.
        for key, scope in settings.channels.items()
    }
    settings = settings.model_copy(
        update={"env": settings.env.model_copy(update=database), "channels": channels}
    ).with_member_ids({member: id_of(member) for member in settings.members})

    channel = channel_of(scenario)
    conduct = merged([settings.channels.get(channel, ChannelTable()), scenario.agent])
    changes = {key: getattr(conduct, key) for key in conduct.model_fields_set}
    if timeout := scenario.agent.approval_timeout:
        changes["approval_timeout"] = timeout
    # The API runs a search itself, so it cannot be canned.
    return _changed(settings, channel, changes | {"web_search": False})


def on_stand_in(settings: Settings, channel: str, server: ModelServer) -> Settings:
    """The stand-in knows only Anthropic's own names for models."""
    conduct, usual = settings.channel(channel).conduct, Conduct()
    keys = ("model", "fallback_model", "review_model")
    renamed = {key: getattr(usual, key) for key in keys if getattr(conduct, key) not in MODELS}
    provider = Provider(url=server.url, key=server.api_key)
    return _changed(settings, channel, renamed).model_copy(update={"provider": provider})


def _changed(settings: Settings, channel: str, changes: dict[str, Any]) -> Settings:
    scope = settings.channels.get(channel, ChannelTable()).model_copy(update=changes)
    return settings.model_copy(update={"channels": {**settings.channels, channel: scope}})
