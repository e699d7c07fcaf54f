"""Whether the people who are named exist, and whether enough of them can approve."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from sayso.agent.definition.definition import Definition
from sayso.domain.ids import is_group
from sayso.settings import Settings
from sayso.settings.errors import did_you_mean
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.places import Place
from sayso_handlers.doctor.quorums import check_quorums
from sayso_handlers.doctor.roles import roles_of
from sayso_handlers.doctor.slack_link import PATIENCE
from sayso_handlers.slack.client.api import NOT_IN_PLAN, SlackApi, SlackFailure
from sayso_handlers.slack.client.installation import NO_GROUPS, Identity

_UNKNOWN = ("user_not_found", "users_not_found", "no_such_subteam")
_REPLACE = "Correct it in the config, or remove it."
_GUEST = "a guest, or from another organisation"


class _Unusable(Exception):
    """A member stands for no one who can act. The message finishes a sentence about them."""


class _Unfit(_Unusable):
    """They exist, but could not decide on a card."""


class _Guest(_Unfit):
    """They could still ask for something, where guests are allowed."""


async def check_people(
    api: SlackApi, me: Identity, definition: Definition, places: Sequence[Place]
) -> AsyncIterator[Finding]:
    roles, roster, able = roles_of(definition.settings), _Roster(api, me), {}
    for place in places:
        for member in (place.changes and place.changes.approvers) or ():
            roles.setdefault(member, set()).add("approvers")
    for member, keys in sorted(roles.items()):
        try:
            able[member] = await roster.people(member)
        except _Unusable as error:
            able[member] = set()
            check = _check_for(keys)
            if not _is_excused(error, check, member, definition.settings):
                yield Finding("fail", check, f"{member} {error}")
    for finding in check_quorums(definition, places, able):
        yield finding


def _check_for(keys: set[str]) -> str:
    if keys <= {"users", "on_behalf_of"}:
        return "schedules" if "on_behalf_of" in keys else "users"
    return "admins" if "admins" in keys else "approvers"


def _is_excused(error: _Unusable, check: str, member: str, settings: Settings) -> bool:
    if check == "schedules" and isinstance(error, _Guest):
        return all(
            settings.channel(key).allow_guests
            for key, channel in settings.channels.items()
            if any(member in schedule.on_behalf_of for schedule in channel.schedules.values())
        )
    return check == "users" and isinstance(error, _Unfit)  # A guest may be a user.


class _Roster:
    def __init__(self, api: SlackApi, me: Identity) -> None:
        self._api = api
        self._me = me
        self._answers: dict[str, Any] = {}

    async def people(self, member: str) -> set[str]:
        """The ids of those who can act, of all that an id, email or handle stands for."""
        if member.startswith("@"):
            return await self._group(await self._group_id(member))
        if "@" in member:
            user = await self._look_up("users_lookupByEmail", "user", email=member)
        elif is_group(member):
            return await self._group(member)
        else:
            user = await self._look_up("users_info", "user", user=member)
        if obstacle := self._obstacle(user):
            kind = _Guest if obstacle == _GUEST else _Unfit
            raise kind(f"is {obstacle}. Name an active, full member instead.")
        return {user["id"]}

    async def _group_id(self, handle: str) -> str:
        groups = await self._look_up("usergroups_list", "usergroups")
        ids: dict[str, str] = {f"@{group['handle']}".lower(): group["id"] for group in groups}
        if handle.lower() not in ids:
            raise _Unusable(f"is not a user group. {did_you_mean(handle, ids, _REPLACE)}")
        return ids[handle.lower()]

    async def _group(self, group: str) -> set[str]:
        ids = await self._look_up("usergroups_users_list", "users", usergroup=group)
        users = [await self._look_up("users_info", "user", user=user) for user in ids]
        if not (able := {user["id"] for user in users if not self._obstacle(user)}):
            raise _Unfit("has no active, full member. Add one, or name another group.")
        return able

    def _obstacle(self, user: dict[str, Any]) -> str | None:
        if user.get("deleted"):
            return "deactivated"
        if user.get("is_bot"):
            return "a bot"
        return _GUEST if self._me.is_guest(user) else None

    async def _look_up(self, method: str, field: str, **arguments: Any) -> Any:
        question = f"{method} {arguments}"
        if question not in self._answers:
            try:
                answer = await self._api.look_up(method, PATIENCE, **arguments)
            except SlackFailure as failure:
                if failure.code in _UNKNOWN:
                    raise _Unusable(f"is unknown to Slack. {_REPLACE}") from None
                if failure.code in NOT_IN_PLAN:
                    raise _Unusable(f"is a group. {NO_GROUPS}") from None
                advice = "Check the scopes, and try again."
                raise _Unusable(f"could not be looked up ({failure.code}). {advice}") from None
            self._answers[question] = answer[field]
        return self._answers[question]
