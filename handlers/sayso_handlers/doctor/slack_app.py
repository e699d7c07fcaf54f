"""The Slack app: its tokens, its scopes and the channels it has been invited to."""

from collections.abc import AsyncIterator, Iterator, Sequence

from sayso.agent.definition.definition import Definition
from sayso.settings import ConfigError, Settings
from sayso.settings.errors import key_path
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.people import check_people
from sayso_handlers.doctor.places import Place, id_of
from sayso_handlers.doctor.slack_link import PATIENCE, channel_names, connect
from sayso_handlers.doctor.transport import check_transport
from sayso_handlers.slack.client.api import SlackApi, SlackFailure
from sayso_handlers.slack.client.installation import (
    NO_BOT_TOKEN,
    advice_on_scopes,
    allows_guests,
    authenticate,
    needed_scopes,
)
from sayso_handlers.slack.client.manifest import AGENT_SCOPE, SCOPES

_NO_GUESTS = (
    "The config has `allow_guests`, but Slack keeps guests from an app with its agent feature. "
    "Replace the app's manifest with what `sayso manifest --no-agent` prints, and reinstall it."
)


async def check_slack(definition: Definition, places: Sequence[Place]) -> AsyncIterator[Finding]:
    settings = definition.settings
    async with connect(settings) as api:
        yield await check_transport(api, settings)
        try:
            if not settings.env.slack_bot_token:
                raise ConfigError(NO_BOT_TOKEN)
            me, granted = await authenticate(api)
        except ConfigError as error:
            yield Finding("fail", "bot token", str(error))
            yield Finding("skip", "slack", "Scopes, channels and approvers need the bot token.")
            return
        yield Finding("ok", "bot token", f"The bot is {me.user_id} in {me.team_id}")
        for finding in _check_scopes(settings, granted):
            yield finding
        async for finding in _check_channels(api, settings):
            yield finding
        async for finding in check_people(api, me, definition, places):
            yield finding


def _check_scopes(settings: Settings, granted: set[str] | None) -> Iterator[Finding]:
    if granted is None:
        yield Finding("skip", "scopes", "Slack did not say which are granted.")
        return
    wanted = set(SCOPES)
    if allows_guests(settings):
        wanted.remove(AGENT_SCOPE)
        if AGENT_SCOPE in granted:
            yield Finding("warn", "guests", _NO_GUESTS)
    needed, missing = needed_scopes(settings), wanted - granted
    if missing & needed:
        yield Finding("fail", "scopes", advice_on_scopes(missing & needed))
    if missing - needed:
        advice = advice_on_scopes(missing - needed)
        yield Finding("warn", "scopes", f"{advice} Sayso starts without that.")
    if not missing:
        yield Finding("ok", "scopes", f"All {len(wanted)} are granted")


async def _check_channels(api: SlackApi, settings: Settings) -> AsyncIterator[Finding]:
    try:
        names = await channel_names(api) if settings.needs_channel_list else {}
    except SlackFailure as failure:
        advice = "Check the scopes, or name each channel by its id."
        yield Finding("fail", "channels", f"Slack would not list them ({failure.code}). {advice}")
        return
    keys_by_id: dict[str, str] = {}
    for key in settings.channels:
        try:
            channel = id_of(key, settings, names)
        except ConfigError as error:
            yield Finding("fail", "channels", str(error))
            continue
        if (earlier := keys_by_id.setdefault(channel, key)) != key:
            problem: str | None = f"{earlier} is the same channel. Merge the two entries."
        else:
            problem = await _why_absent(api, channel)
        message = f"{key_path('channels', key)}: {problem or 'the bot is a member'}"
        yield Finding("fail" if problem else "ok", "channels", message)
    for name, client in settings.clients.items():
        try:
            problem = await _why_absent(api, id_of(client.channel, settings, names))
        except ConfigError as error:
            problem = str(error).rpartition(": ")[2]
        message = f"{key_path('clients', name, 'channel')}: {problem or 'the bot is a member'}"
        yield Finding("fail" if problem else "ok", "channels", message)


async def _why_absent(api: SlackApi, channel: str) -> str | None:
    try:
        found = (await api.look_up("conversations_info", PATIENCE, channel=channel))["channel"]
    except SlackFailure as failure:
        return (
            f"Slack would not show it ({failure.code}). Check the id, and if the channel is "
            "private, type `/invite @sayso` in it."
        )
    if found.get("is_archived"):
        return "it is archived. Unarchive it, or remove the entry."
    if not (found.get("is_member") or found.get("is_im")):
        return f"the bot is not a member. Type `/invite @sayso` in #{found.get('name', channel)}."
    return None
