"""The check that the Slack app is installed, and was granted what the config needs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import structlog

from sayso.settings import ConfigError, Mode, Settings
from sayso_handlers.slack.client.api import BAD_TOKEN, SlackApi, SlackFailure, advice_on_token
from sayso_handlers.slack.client.manifest import AGENT_SCOPE, CORE_SCOPES, SCOPES

log = structlog.get_logger()

NO_BOT_TOKEN = "SLACK_BOT_TOKEN is not set. Put it in the environment or .env."
NO_TRANSPORT = "Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET to take HTTP requests."
NO_GROUPS = "This workspace's Slack plan has no user groups. Name the people one by one."
_ROTATING = (
    "SLACK_BOT_TOKEN is a rotating xoxe. token, which lasts 12 hours, and Sayso does not renew it. "
    "Create the app from `sayso manifest`, leave token rotation off, and use its xoxb- token."
)
_SOCKET_MODE_OFF = (
    "Socket Mode is off for the app, so Slack would send it nothing. "
    "Turn it on under Socket Mode in the app's settings."
)
_NO_ID_CHANGES = (
    "An app made for Sayso 0.1.0 also lacks the bot event channel_id_changed (for following a "
    "channel to its new id), which you add under Event Subscriptions."
)


class SocketModeOff(Exception):
    """Slack still answers `ok`, and only warns of it. The message is fit to show."""


@dataclass(frozen=True)
class Identity:
    user_id: str
    bot_id: str
    team_id: str
    enterprise_id: str | None

    def is_ours(self, user: Mapping[str, Any]) -> bool:
        """Whether a Slack user object belongs to the bot's workspace or its organisation."""
        team = user.get("team_id")
        organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
        return team == self.team_id or (
            self.enterprise_id is not None and self.enterprise_id in (organisation, team)
        )

    def is_guest(self, user: Mapping[str, Any]) -> bool:
        limited = ("is_restricted", "is_ultra_restricted", "is_stranger")
        return not self.is_ours(user) or any(map(user.get, limited))


def check_tokens(settings: Settings) -> str:
    """Returns the bot token."""
    env = settings.env
    if not env.slack_bot_token:
        raise ConfigError(NO_BOT_TOKEN)
    if not env.slack_app_token and not env.slack_signing_secret:
        raise ConfigError(NO_TRANSPORT)
    return env.slack_bot_token


async def identify(api: SlackApi, settings: Settings) -> Identity:
    me, granted = await authenticate(api)
    if granted is None:
        return me
    if missing := needed_scopes(settings) - granted:
        raise ConfigError(advice_on_scopes(missing))
    if missing := SCOPES.keys() - granted - {AGENT_SCOPE}:
        log.warning("starting without some scopes", why=advice_on_scopes(missing))
    return me


async def authenticate(api: SlackApi) -> tuple[Identity, set[str] | None]:
    """Who the bot is, and its scopes if Slack tells them."""
    if (api.client.token or "").startswith("xoxe."):
        raise ConfigError(_ROTATING)
    try:
        me = await api.look_up("auth_test", 10)
    except SlackFailure as failure:
        if failure.code in BAD_TOKEN:
            raise ConfigError(advice_on_token(failure.code)) from None
        raise ConfigError(
            f"Cannot reach Slack at {api.client.base_url}: {failure.code}. "
            "Check the network, and SLACK_API_URL if set."
        ) from None
    if not me.get("bot_id"):
        raise ConfigError("SLACK_BOT_TOKEN is not a bot's token. Use the one that starts xoxb-.")
    header = me.headers.get("x-oauth-scopes")
    granted = None if header is None else {scope.strip() for scope in header.split(",")}
    return Identity(me["user_id"], me["bot_id"], me["team_id"], me.get("enterprise_id")), granted


async def socket_address(api: SlackApi, app_token: str, patience: float) -> str:
    """Where to open one link. Raises ConfigError if Slack rejects the token, or SocketModeOff."""
    try:
        ticket = await api.look_up("apps_connections_open", patience, app_token=app_token)
    except SlackFailure as failure:
        if failure.code in BAD_TOKEN | {"missing_scope"}:
            raise ConfigError(
                f"Slack rejected SLACK_APP_TOKEN ({failure.code}). Make an xapp- token with "
                "connections:write on the app's Basic Information page."
            ) from None
        raise
    warnings = (ticket.get("response_metadata") or {}).get("messages") or ()
    if any("socket mode is not turned on" in warning.lower() for warning in warnings):
        raise SocketModeOff(_SOCKET_MODE_OFF)
    return str(ticket["url"])


def advice_on_sharing(others: int) -> str:
    return (
        f"The Slack app has other Socket Mode links open ({others}), and each event goes to only "
        "one. Unless they are replicas on this database, or were cut off just now, stop the other "
        "Sayso or give it an app of its own."
    )


def allows_guests(settings: Settings) -> bool:
    scopes = (settings.defaults, settings.dms, *settings.channels.values())
    return any(scope.allow_guests for scope in scopes)


def needed_scopes(settings: Settings) -> set[str]:
    """The part of the manifest's scopes that this config cannot work without."""
    scopes = (settings.defaults, settings.dms, *settings.channels.values())
    rules = (rule for scope in scopes for rule in scope.rules)
    tables = (*scopes, *rules, *settings.ceiling.values())
    names_approvers = any(each.approvers or each.approvers_from or each.require for each in tables)
    named = {name for scope in scopes for name, mode in scope.tools.items() if mode is not Mode.OFF}
    depending_on_config = {
        "files:write": bool(named & {"chart", "post_file"}),
        "usergroups:read": any(member.startswith(("S", "@")) for member in settings.members),
        "users:read.email": any("@" in member[1:] for member in settings.members),
        "im:write": names_approvers or any(s.escalate_to or s.notify == "dm" for s in scopes),
    }
    return {*CORE_SCOPES, *(scope for scope, needed in depending_on_config.items() if needed)}


def advice_on_scopes(missing: Collection[str]) -> str:
    listed = ", ".join(f"{scope} (for {SCOPES[scope]})" for scope in sorted(missing))
    advice = (
        f"The Slack app lacks {listed}. Add to its bot scopes under OAuth & Permissions, "
        "then reinstall the app."
    )
    # Slack does not tell an app its events, but this one came along with that scope.
    return f"{advice} {_NO_ID_CHANGES}" if "mpim:read" in missing else advice
