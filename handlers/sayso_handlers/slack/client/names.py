"""Turning the config's channel names, emails and group handles into ids, once at start."""

from sayso.settings import ConfigError, Settings
from sayso.settings.errors import did_you_mean
from sayso_handlers.slack.client.api import SlackApi, SlackFailure

_PATIENCE = 120


async def resolve_names(api: SlackApi, settings: Settings) -> Settings:
    try:
        settings = settings.with_member_ids(await _member_ids(api, settings))
        if not settings.needs_channel_list:
            return settings
        kinds = {"types": "public_channel,private_channel", "exclude_archived": True}
        channels = api.pages("conversations_list", "channels", _PATIENCE, **kinds)
        return settings.with_channel_ids({each["id"]: each["name"] async for each in channels})
    except SlackFailure as failure:
        raise ConfigError(
            f"{settings.path}: Slack would not look up the names in it ({failure.code}). "
            "Try again, or give ids in their place."
        ) from None


async def _member_ids(api: SlackApi, settings: Settings) -> dict[str, str]:
    ids: dict[str, str] = {}
    if any(member.startswith("@") for member in settings.members):
        listed = await api.look_up("usergroups_list", _PATIENCE)
        ids = {f"@{group['handle'].lower()}": group["id"] for group in listed["usergroups"]}
    handles = list(ids)
    for member, key in settings.member_keys().items():
        if member.startswith("@"):
            if member not in ids:
                advice = did_you_mean(member, handles, "Name a person by their email or id.")
                raise settings.error(key, f"Slack has no user group {member}. {advice}")
        elif "@" in member:
            try:
                found = await api.look_up("users_lookupByEmail", _PATIENCE, email=member)
            except SlackFailure as failure:
                if failure.code != "users_not_found":
                    raise
                problem = f"nobody in Slack has the email {member}. Check it, or give their id."
                raise settings.error(key, problem) from None
            ids[member] = found["user"]["id"]
    return ids
