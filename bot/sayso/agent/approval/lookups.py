"""What the terms of a call depend on, looked up before the transaction that applies them."""

import asyncio
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace

import structlog

from sayso.agent.definition.definition import Definition
from sayso.authority.cases import Requester
from sayso.authority.people import refusal
from sayso.authority.signing import Approvers, Panel, Signature
from sayso.domain.directory import CannotTellYet, Directory, LookupFailed, Person, groups_of
from sayso.domain.ids import is_dm, is_group
from sayso.settings import Settings
from sayso.settings.toolbox import load_approver_functions
from sayso_tools.contract import Arguments, with_defaults
from sayso_tools.support.calling import call_with_any_of

log = structlog.get_logger()

_MEMBER_ID = re.compile(r"[UWS][A-Z0-9]{2,}")
_MAX_COPIES = 25


@dataclass(frozen=True)
class FactQuery:
    """Facts answer one query. When the call or the settings change, so does the query."""

    call_id: str
    revision: int
    channel: str
    tool: str
    askers: tuple[str, ...] = ()
    """Whom each `approvers_from` is called for."""
    requesters: tuple[str, ...] = ()
    signers: tuple[str, ...] = ()
    user_groups: frozenset[str] = frozenset()
    approver_groups: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    has_conditions: bool = False
    may_have_left: frozenset[str] = frozenset()
    """Those of its requesters and signers who are to be looked up afresh."""
    arguments: Arguments = field(default_factory=dict, compare=False)

    @property
    def needs_look_up(self) -> bool:
        named = self.user_groups | self.approver_groups | self.functions
        return bool(named | self.may_have_left) or self.has_conditions


@dataclass(frozen=True)
class Facts:
    requesters: list[Requester] | None
    """None if one of them could not be looked up."""
    named: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    signers: dict[str, Signature | None] = field(default_factory=dict)
    """Those who were looked up afresh. None for anyone who may no longer decide anything."""

    @property
    def named_groups(self) -> set[str]:
        return {m for lists in self.named.values() for each in lists for m in each if is_group(m)}


@dataclass(frozen=True)
class Audience:
    can_approve: bool
    """False only if it is certain that nobody could."""
    by_dm: list[str]
    held_up_by: list[str]
    """If nobody could: those who could have, had they not taken part in asking."""


@contextmanager
def unless_refused() -> Iterator[None]:
    """Go on without what Slack will never tell."""
    try:
        yield
    except CannotTellYet:
        raise
    except LookupFailed as error:
        log.warning("a look-up was refused", error=str(error))


class FactFinder:
    """Each look-up raises CannotTellYet if it fails for a passing reason."""

    def __init__(self, definition: Definition, directory: Directory) -> None:
        self._definition = definition
        self._directory = directory
        self._functions = load_approver_functions(definition.settings)

    def prepare_for(self, settings: Settings) -> None:
        """The functions of earlier settings stay, for a look-up that is under way."""
        self._functions = load_approver_functions(settings) | self._functions

    async def facts(self, query: FactQuery) -> Facts:
        facts = Facts(None)
        for function in query.functions:
            try:
                lists = [await self._name_approvers(function, query, u) for u in query.askers]
            except (TimeoutError, ConnectionError) as error:
                raise CannotTellYet(f"{function}: {type(error).__name__}") from None
            except Exception:  # Left out, it refuses any call whose terms need it.
                log.exception("could not name the approvers", function=function)
            else:
                facts.named[function] = lists
        for user in query.may_have_left.intersection(query.signers):
            facts.signers[user] = None
            with unless_refused():
                groups = query.approver_groups | facts.named_groups
                facts.signers[user] = await self._signer(user, groups, query.channel)
        with unless_refused():
            return replace(
                facts, requesters=[await self._requester(u, query) for u in query.requesters]
            )
        return facts

    async def audience(self, approvers: Approvers, channel: str, starter: str) -> Audience:
        """Whether a card could ever be approved, and who needs a copy of it."""
        can_approve, held_up_by = True, []
        people = [member for member in approvers.members if not is_group(member)]
        with unless_refused():
            able = await self._able(approvers, channel)
            can_approve, held_up_by = approvers.are_satisfied_by(able), approvers.held_up_by(able)
            people = [signature.user for signature in able if approvers.admit(signature)]
        return Audience(can_approve, await self._out_of_sight(people, channel, starter), held_up_by)

    async def admins(self) -> list[str]:
        """Those of the config, or if it names none, the workspace's."""
        people = await self._people_among(self._definition.settings.admins, "")
        with unless_refused():
            people = people or [*await self._directory.workspace_admins()]
        return people[:_MAX_COPIES]

    async def overseers(self, approvers: tuple[str, ...], channel: str) -> list[str]:
        """Who hears of a run that no person is behind: the approvers, or else the admins."""
        return await self._people_among(approvers, channel) or await self.admins()

    async def _people_among(self, members: tuple[str, ...], channel: str) -> list[str]:
        people = [member for member in members if not is_group(member)]
        with unless_refused():
            able = await self._able(Approvers(((Panel(members),),)), channel)
            people = [each.user for each in able]
        return people[:_MAX_COPIES]

    async def _able(self, approvers: Approvers, channel: str) -> list[Signature]:
        rosters = {group: await self._directory.people_in(group) for group in approvers.groups}
        return [
            each
            for each in approvers.everyone(rosters)
            if each.groups or self._may_decide(await self._directory.person(each.user), channel)
        ]

    def _may_decide(self, person: Person, channel: str) -> bool:
        channel_settings = self._definition.settings.channel(channel)
        return not refusal(person, allow_guests=channel_settings.allow_guests)

    async def _signer(self, user: str, groups: Collection[str], channel: str) -> Signature | None:
        if not self._may_decide(await self._directory.person(user, fresh=True), channel):
            return None
        return Signature(user, await groups_of(self._directory, user, groups, fresh=True))

    async def _out_of_sight(self, people: list[str], channel: str, starter: str) -> list[str]:
        present: Collection[str] = [starter]
        if not is_dm(channel):
            if self._definition.settings.channel(channel).notify == "dm":
                present = []
            elif people != [starter]:
                with suppress(LookupFailed):  # A needless copy is better than a missed card.
                    present = await self._directory.members_of(channel)
        return [user for user in people if user not in present][:_MAX_COPIES]

    async def _requester(self, user: str, query: FactQuery) -> Requester:
        person = await self._directory.person(user, fresh=user in query.may_have_left)
        groups = await groups_of(self._directory, user, query.user_groups)
        with suppress(LookupFailed):  # These only decide whether a grant can apply.
            groups |= await groups_of(self._directory, user, query.approver_groups)
        return Requester(person, groups)

    async def _name_approvers(self, function: str, query: FactQuery, asker: str) -> tuple[str, ...]:
        tool = self._definition.tools.get(query.tool)
        offered = {
            "requester": asker,
            "channel": query.channel,
            "tool": query.tool,
            "arguments": deepcopy(with_defaults(tool, query.arguments)),
        }
        async with asyncio.timeout(self._definition.settings.agent.tool_timeout):
            answer = await call_with_any_of(self._functions[function], offered)
        members = (answer,) if isinstance(answer, str) else tuple(answer or ())
        if not all(map(_MEMBER_ID.fullmatch, members)):
            raise ValueError("It must return the ids of people or user groups.")
        return members
