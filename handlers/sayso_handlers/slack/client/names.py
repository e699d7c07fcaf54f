"""Turning the config's channel names, emails and group handles into ids, at start and reload."""

from sayso.domain.ids import is_group
from sayso.settings import ConfigError, Settings
from sayso.settings.errors import did_you_mean
from sayso_handlers.slack.client.api import NOT_IN_PLAN, SlackApi, SlackFailure
from sayso_handlers.slack.client.installation import NO_GROUPS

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
    ids = await _group_ids(api, settings)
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


async def _group_ids(api: SlackApi, settings: Settings) -> dict[str, str]:
    """By handle. Groups that are named by id need this only to show that the plan has groups."""
    keys = settings.member_keys()
    has_handles = any(member.startswith("@") for member in keys)
    if not (groups := [member for member in keys if member.startswith("@") or is_group(member)]):
        return {}
    try:
        listed = await api.look_up("usergroups_list", _PATIENCE if has_handles else 0)
    except SlackFailure as failure:
        if failure.code in NOT_IN_PLAN:
            raise settings.error(keys[groups[0]], f"{groups[0]} is a group. {NO_GROUPS}") from None
        if has_handles:
            raise
        return {}
    return {f"@{group['handle'].lower()}": group["id"] for group in listed["usergroups"]}
