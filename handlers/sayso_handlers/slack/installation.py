"""What the Slack app must be granted, and the check at start-up that it was."""

from dataclasses import dataclass

from sayso.settings import ConfigError, Settings
from sayso_handlers.slack.api import BAD_TOKEN, SlackApi, SlackFailure

REQUIRED_SCOPES = (
    "app_mentions:read",
    "channels:history",
    "channels:read",
    "chat:write",
    "groups:history",
    "groups:read",
    "im:history",
    "mpim:history",
    "reactions:write",
    "users:read",
)


@dataclass(frozen=True)
class Identity:
    user_id: str
    bot_id: str
    team_id: str
    enterprise_id: str | None


def check_tokens(settings: Settings) -> str:
    """Returns the bot token."""
    env = settings.env
    if not env.slack_bot_token:
        raise ConfigError("SLACK_BOT_TOKEN is not set. Put it in the environment or .env.")
    if not env.slack_app_token and not env.slack_signing_secret:
        raise ConfigError(
            "Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET to take HTTP requests."
        )
    return env.slack_bot_token


async def identify(api: SlackApi, settings: Settings) -> Identity:
    try:
        me = await api.look_up("auth_test", 10)
    except SlackFailure as failure:
        if failure.code in BAD_TOKEN:
            raise ConfigError(
                f"Slack rejected SLACK_BOT_TOKEN ({failure.code}). "
                "Copy the xoxb- token from the app's OAuth & Permissions page."
            ) from None
        raise ConfigError(f"Cannot reach Slack at {api.client.base_url}: {failure.code}") from None
    if not me.get("bot_id"):
        raise ConfigError("SLACK_BOT_TOKEN is not a bot's token. Use the one that starts xoxb-.")
    needed: list[str] = list(REQUIRED_SCOPES)
    if any(admin.startswith("S") for admin in settings.admins):
        needed.append("usergroups:read")
    if (header := me.headers.get("x-oauth-scopes")) is not None:
        granted = {scope.strip() for scope in header.split(",")}
        if missing := [scope for scope in needed if scope not in granted]:
            raise ConfigError(
                f"The Slack app lacks {', '.join(missing)}. Add to its bot scopes under "
                "OAuth & Permissions, then reinstall the app."
            )
    return Identity(me["user_id"], me["bot_id"], me["team_id"], me.get("enterprise_id"))


async def resolve_channels(api: SlackApi, settings: Settings) -> Settings:
    if not settings.needs_channel_list:
        return settings
    kinds = "public_channel,private_channel"
    channels = api.pages("conversations_list", "channels", 120, types=kinds, exclude_archived=True)
    try:
        names = {channel["id"]: channel["name"] async for channel in channels}
    except SlackFailure as failure:
        raise ConfigError(
            f"{settings.path}: Slack would not list its channels ({failure.code}). "
            "Try again, or name each channel by its id."
        ) from None
    return settings.with_channel_ids(names)
