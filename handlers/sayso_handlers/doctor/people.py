"""Whether the admins and approvers exist, and whether enough of them can approve."""

from collections.abc import AsyncIterator
from typing import Any

from sayso.settings import Settings
from sayso.settings.errors import did_you_mean
from sayso_handlers.doctor.connection import PATIENCE
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.places import scopes_of
from sayso_handlers.slack.api import SlackApi, SlackFailure
from sayso_handlers.slack.installation import Identity

_UNKNOWN = ("user_not_found", "users_not_found", "no_such_subteam")
_REPLACE = "Correct it in the config, or remove it."


class _Unusable(Exception):
    """A member stands for no one who can act. The message finishes a sentence about them."""


async def check_people(api: SlackApi, me: Identity, settings: Settings) -> AsyncIterator[Finding]:
    roster, able = _Roster(api, me), {}
    for member in sorted(settings.members):
        try:
            able[member] = await roster.people(member)
        except _Unusable as error:
            able[member] = set()
            check = "admins" if member in settings.admins else "approvers"
            yield Finding("fail", check, f"{member} {error}")
    seen = set()
    for place, (key, _) in scopes_of(settings).items():
        here = settings.channel(place)
        terms = (frozenset(here.approvers), here.quorum, here.self_approval)
        if here.approvers and terms not in seen:  # Inherited terms are reported once.
            seen.add(terms)
            people = {user for member in here.approvers for user in able[member]}
            yield _check_quorum(key, len(people), here.quorum, self_approval=here.self_approval)


def _check_quorum(key: str, people: int, quorum: int, *, self_approval: bool) -> Finding:
    count = f"{key}: {people} can approve, and the quorum is {quorum}"
    advice = "Name more approvers, or lower `quorum`."
    if people < quorum:
        return Finding("fail", "approvers", f"{count}. {advice}")
    if people == quorum and not self_approval:
        stuck = "so an approver's own request can never be approved"
        return Finding("warn", "approvers", f"{count}, {stuck}. {advice}")
    return Finding("ok", "approvers", count)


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
        elif member.startswith("S"):
            return await self._group(member)
        else:
            user = await self._look_up("users_info", "user", user=member)
        if obstacle := self._obstacle(user):
            raise _Unusable(f"is {obstacle}. Name an active, full member instead.")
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
            raise _Unusable("has no active, full member. Add one, or name another group.")
        return able

    def _obstacle(self, user: dict[str, Any]) -> str | None:
        if user.get("deleted"):
            return "deactivated"
        if user.get("is_bot"):
            return "a bot"
        return "a guest, or from another organisation" if self._me.is_guest(user) else None

    async def _look_up(self, method: str, field: str, **arguments: Any) -> Any:
        question = f"{method} {arguments}"
        if question not in self._answers:
            try:
                answer = await self._api.look_up(method, PATIENCE, **arguments)
            except SlackFailure as failure:
                if failure.code in _UNKNOWN:
                    raise _Unusable(f"is unknown to Slack. {_REPLACE}") from None
                advice = "Check the scopes, and try again."
                raise _Unusable(f"could not be looked up ({failure.code}). {advice}") from None
            self._answers[question] = answer[field]
        return self._answers[question]
