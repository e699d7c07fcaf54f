"""The places that a config tells apart, each as something `Settings.channel` takes."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from sayso.domain.ids import is_dm
from sayso.settings import Changes, ConfigError, Settings
from sayso.settings.errors import did_you_mean, key_path
from sayso.settings.schema import Scope
from sayso_tools.contract import Tool

ANY_CHANNEL = "C*"
"""A channel with no table of its own, such as one that someone has just made."""
ANY_DM = "D*"


@dataclass(frozen=True)
class Place:
    channel: str
    label: str
    changes: Changes | None = None
    """What admins have set there in Slack."""
    clients: tuple[str, ...] = ()
    """Those that ask there."""

    def has(self, tool: Tool) -> bool:
        return tool.client is None or tool.client in self.clients


def scopes_of(settings: Settings) -> dict[str, tuple[str, Scope]]:
    """Each place, with the key and the contents of its own table."""
    return {
        ANY_CHANNEL: ("defaults", settings.defaults),
        ANY_DM: ("dms", settings.dms),
        **{key: (key_path("channels", key), scope) for key, scope in settings.channels.items()},
    }


def id_of(key: str, settings: Settings, names_by_id: dict[str, str]) -> str:
    """The id of a channel as the config would write it. Raises ConfigError if there is none."""
    alone = settings.model_copy(update={"channels": {key: Scope()}, "clients": {}})
    return next(iter(alone.with_channel_ids(names_by_id).channels))


def means_any_dm(written: str) -> bool:
    return written.strip().lower() in ("dm", "dms")


async def channel_id(settings: Settings, channel: str) -> str | None:
    """None if it takes Slack to tell, and Slack does not."""
    names = {} if _is_id(channel) else await _channel_names(settings)
    with suppress(ConfigError):
        return id_of(channel, settings, names or {})
    return None


async def all_places(settings: Settings, changes: Mapping[str, Changes]) -> list[Place]:
    """Those with a table, and those that admins have changed only in Slack."""
    names = await _channel_names(settings) if changes and settings.needs_channel_list else None
    unclaimed, places = dict(changes), []
    for place, (label, _) in scopes_of(settings).items():
        own = None
        if place in settings.channels:
            with suppress(ConfigError):
                own = unclaimed.pop(id_of(place, settings, names or {}), None)
        places.append(Place(place, label, own))
    places += [Place(channel, channel, own) for channel, own in unclaimed.items()]
    homes = await homes_of_clients(settings, unclaimed)
    return [replace(place, clients=homes.get(place.channel, ())) for place in places]


async def homes_of_clients(
    settings: Settings, without_table: Collection[str] = ()
) -> dict[str, tuple[str, ...]]:
    """By place, the clients that ask there. `without_table` are ids that count as places too."""
    homes: dict[str, tuple[str, ...]] = {}
    for name, client in settings.clients.items():
        its = await channel_id(settings, client.channel) if without_table else None
        place, _ = await find_place(settings, client.channel)
        place = its if its and its in without_table else place
        homes[place] = (*homes.get(place, ()), name)
    return homes


async def find_place(settings: Settings, channel: str | None) -> tuple[str, str | None]:
    """The place that someone means, and any doubt about it. Slack is asked only if it must be."""
    if channel is None:
        return ANY_CHANNEL, None
    if means_any_dm(channel):
        return ANY_DM, None
    for key in settings.channels:
        if _plain(key) == _plain(channel):
            return key, None
    if _is_id(channel) and is_dm(channel.strip().upper()):
        return ANY_DM, None
    if all(_is_id(key) == _is_id(channel) for key in settings.channels):
        return ANY_CHANNEL, _without_table(channel, settings)
    # Only Slack knows which name goes with which id.
    names = await _channel_names(settings)
    if names is None:
        return ANY_CHANNEL, (
            f"These are the defaults. Without Slack there is no telling whether {channel} is "
            f"one of {', '.join(settings.channels)}."
        )
    for key in settings.channels:
        with suppress(ConfigError):
            if id_of(key, settings, names) == id_of(channel, settings, names):
                return key, None
    return ANY_CHANNEL, _without_table(channel, settings)


def _without_table(channel: str, settings: Settings) -> str | None:
    """A note only if it looks like a slip, since most channels rightly have no table."""
    guess = did_you_mean(channel, settings.channels)
    return (
        f"{channel} has no table of its own, so these are the defaults. {guess}" if guess else None
    )


def _plain(channel: str) -> str:
    return channel.strip().removeprefix("#").lower()


def _is_id(channel: str) -> bool:
    return re.fullmatch(r"[CGD][A-Z0-9]{2,}|(?i:[CGD]0[A-Z0-9]+)", channel.strip()) is not None


async def _channel_names(settings: Settings) -> dict[str, str] | None:
    if not settings.env.slack_bot_token:
        return None
    from sayso_handlers.doctor.slack_link import channel_names, connect
    from sayso_handlers.slack.client.api import SlackFailure

    async with connect(settings) as api:
        try:
            return await channel_names(api)
        except SlackFailure:
            return None
