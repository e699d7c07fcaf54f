"""What the terms of a call depend on, looked up before the transaction that applies them."""

import asyncio
import re
from collections.abc import Collection
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field

import structlog

from sayso.authority.signing import Approvers, Signature
from sayso.authority.terms import Requester
from sayso.domain.directory import Directory, LookupFailed, groups_of
from sayso.domain.ids import is_dm, is_group
from sayso.settings import Settings
from sayso.settings.toolbox import load_approver_functions
from sayso_tools.contract import Arguments
from sayso_tools.support.calling import call_with_any_of

log = structlog.get_logger()

_MEMBER_ID = re.compile(r"[UWS][A-Z0-9]{2,}")
_MAX_COPIES = 25


@dataclass(frozen=True)
class FactQuery:
    """Facts answer one inquiry. When the call or the settings change, so does the inquiry."""

    call_id: str
    revision: int
    channel: str
    tool: str
    starter: str
    requesters: tuple[str, ...]
    user_groups: frozenset[str]
    approver_groups: frozenset[str]
    functions: frozenset[str]
    has_conditions: bool
    is_scheduled: bool
    """Its requesters were not there to ask, so they may have left since."""
    arguments: Arguments = field(compare=False)

    @property
    def needs_look_up(self) -> bool:
        named = self.user_groups | self.approver_groups | self.functions
        return bool(named) or self.has_conditions or self.is_scheduled


@dataclass(frozen=True)
class Facts:
    requesters: list[Requester] | None
    """None if one of them could not be looked up."""
    named: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Audience:
    can_approve: bool
    """False only if it is certain that nobody could."""
    by_dm: list[str]


class FactFinder:
    def __init__(self, settings: Settings, directory: Directory) -> None:
        self._settings = settings
        self._directory = directory
        self._functions = load_approver_functions(settings)

    async def facts(self, query: FactQuery) -> Facts:
        named = {}
        for function in query.functions:
            try:
                named[function] = await self._name_approvers(function, query)
            except Exception:  # Left out, it refuses any call whose terms need it.
                log.exception("could not name the approvers", function=function)
        try:
            return Facts([await self._requester(u, query) for u in query.requesters], named)
        except LookupFailed as error:
            log.warning("could not look up a requester", error=str(error))
            return Facts(None, named)

    async def audience(self, approvers: Approvers, channel: str, starter: str) -> Audience:
        """Whether a card could ever be approved, and who needs a copy of it."""
        can_approve = True
        people = [member for member in approvers.members if not is_group(member)]
        with suppress(LookupFailed):
            able = await self._able(approvers.members, channel)
            can_approve = approvers.are_satisfied_by(able)
            people = [signature.user for signature in able if approvers.admit(signature)]
        return Audience(can_approve, await self._out_of_sight(people, channel, starter))

    async def admins(self) -> list[str]:
        """Those of the config, or if it names none, the workspace's."""
        named = self._settings.admins
        people = [member for member in named if not is_group(member)]
        try:
            if named:
                people = [signature.user for signature in await self._able(named, "")]
            return (people or [*await self._directory.workspace_admins()])[:_MAX_COPIES]
        except LookupFailed as error:
            log.warning("could not look up the admins", error=str(error))
            return people

    async def _able(self, members: Collection[str], channel: str) -> list[Signature]:
        groups: dict[str, list[str]] = {}
        allow_guests = self._settings.channel(channel).allow_guests
        for member in members:
            if is_group(member):
                for user in await self._directory.people_in(member):
                    groups.setdefault(user, []).append(member)
            else:
                person = await self._directory.person(member)
                if person.is_active and (allow_guests or not person.is_guest):
                    groups.setdefault(member, [])
        return [Signature(user, theirs) for user, theirs in groups.items()]

    async def _out_of_sight(self, people: list[str], channel: str, starter: str) -> list[str]:
        present: Collection[str] = [starter]
        if not is_dm(channel):
            if self._settings.channel(channel).notify == "dm":
                present = []
            elif people != [starter]:
                with suppress(LookupFailed):  # A needless copy is better than a missed card.
                    present = await self._directory.members_of(channel)
        return [user for user in people if user not in present][:_MAX_COPIES]

    async def _requester(self, user: str, query: FactQuery) -> Requester:
        person = await self._directory.person(user, fresh=query.is_scheduled)
        groups = await groups_of(self._directory, user, query.user_groups)
        with suppress(LookupFailed):  # These only decide whether a grant can apply.
            groups |= await groups_of(self._directory, user, query.approver_groups)
        return Requester(person, groups)

    async def _name_approvers(self, function: str, query: FactQuery) -> tuple[str, ...]:
        offered = {
            "requester": query.starter,
            "channel": query.channel,
            "tool": query.tool,
            "arguments": deepcopy(query.arguments),
        }
        async with asyncio.timeout(self._settings.agent.tool_timeout):
            answer = await call_with_any_of(self._functions[function], offered)
        members = (answer,) if isinstance(answer, str) else tuple(answer or ())
        if not all(map(_MEMBER_ID.fullmatch, members)):
            raise ValueError("It must return the ids of people or user groups.")
        return members
