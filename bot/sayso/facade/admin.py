"""Administration. Every change checks the person's rights itself."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from sayso.agent.definition.definition import Definition
from sayso.domain.directory import Directory, LookupFailed, Person, groups_of, is_admin
from sayso.domain.events import EventKind
from sayso.domain.ids import is_group
from sayso.domain.notices import Announcement
from sayso.facade.conversations import FrontDoor
from sayso.settings import Changes, ChannelSettings, Mode
from sayso.settings.errors import did_you_mean
from sayso.store import admin, overview
from sayso.store.admin import ChannelOverrides, Conflict, SettingsEdit
from sayso.store.overview import (
    GRANTS_PER_PAGE,
    Activity,
    GrantLine,
    KillSwitch,
    OpenCard,
    Overview,
    RunLine,
)

__all__ = [
    "GRANTS_PER_PAGE",
    "Activity",
    "Administration",
    "ChannelOverrides",
    "Conflict",
    "GrantLine",
    "KillSwitch",
    "OpenCard",
    "Overview",
    "Refused",
    "RunLine",
    "UnfitApprover",
]

_LOOKUP_SECONDS = 1.5  # Slack waits three seconds for the whole answer.
_VETTING_SECONDS = 1
_INTAKE_SECONDS = 30
_INTAKE_POLL = 0.2


class Refused(Exception):
    """Nothing was changed. The message is plain text, fit to show."""


class UnfitApprover(Refused):
    def __init__(self, member: str, why: str) -> None:
        super().__init__(why)
        self.member = member


class Administration:
    """A change returns False if it was so already.

    One that is given the `version` that the admin saw raises Conflict if there is a newer one.
    """

    def __init__(self, definition: Definition, door: FrontDoor, directory: Directory) -> None:
        self.definition = definition
        self.redact = definition.redactor.text
        self._transact = door.database.transact
        self._directory = directory

    # Rights

    async def seems_admin(self, user: str) -> bool | None:
        """Good enough to choose what to draw, if a little out of date. None if it cannot tell."""
        with suppress(LookupFailed, TimeoutError):
            return await self._is_admin(user, fresh=False)
        return None

    async def require_admin(
        self, user: str, attempt: str, channel: str | None, tool: str | None = None
    ) -> None:
        try:
            if await self._is_admin(user, fresh=True):
                return
            why, answer = "not an admin", f"Only an admin can {attempt}."
        except (LookupFailed, TimeoutError):
            why, answer = "lookup failed", "I couldn't check that you are an admin. Try again."
        await self.refuse(user, attempt, channel, why, answer, tool)

    async def refuse(
        self,
        user: str,
        attempt: str,
        channel: str | None,
        why: str,
        answer: str,
        tool: str | None = None,
    ) -> NoReturn:
        await self._transact(
            admin.log_event, EventKind.REFUSED, channel, user, tool, attempt=attempt, why=why
        )
        raise Refused(answer)

    async def _is_admin(self, user: str, *, fresh: bool) -> bool:
        admins = self.definition.settings.admins
        async with asyncio.timeout(_LOOKUP_SECONDS):
            return await is_admin(self._directory, admins, user, fresh=fresh)

    # Looking

    async def stored(self, channel: str) -> ChannelOverrides:
        return await self._transact(admin.read, channel)

    async def activity(self, channel: str) -> Activity:
        return await self._transact(overview.activity, channel)

    async def overview(
        self, user: str, *, all_grants: bool, grants_page: int
    ) -> tuple[Overview, bool]:
        """And whether it is whole. It lacks the cards of a group that could not be looked up."""
        groups: set[str] = set()
        is_whole = True
        for group in await self._transact(overview.awaited_groups):
            try:
                groups |= await groups_of(self._directory, user, [group])
            except LookupFailed:
                is_whole = False
        found = await self._transact(
            overview.overview, user, groups, all_grants=all_grants, grants_page=grants_page
        )
        return found, is_whole

    async def taken_in(self, user: str) -> None:
        """Wait until this person's clicks have been read, which another replica may be doing."""
        for _ in range(int(_INTAKE_SECONDS / _INTAKE_POLL)):
            if not await self._transact(overview.has_unread_input, user):
                return
            await asyncio.sleep(_INTAKE_POLL)

    def own_instructions(self, channel: str) -> str:
        """The part of the config's instructions that a change in Slack replaces."""
        settings = self.definition.settings
        shared = settings.defaults.instructions.strip()
        return self.redact(settings.channel(channel).instructions.removeprefix(shared).strip())

    # Changing

    async def set_mode(
        self, user: str, channel: str, tool: str, mode: Mode | None, version: int | None = None
    ) -> bool:
        """Here and below, None hands the choice back to the config."""
        tool, tools = self.redact(tool), self.definition.tools
        await self.require_admin(user, "change a tool's mode", channel, tool)
        # A tool that has left the config can still be reset.
        if tool not in tools and (mode or tool not in (await self.stored(channel)).changes.tools):
            advice = did_you_mean(tool, tools, otherwise="`/sayso tools` lists the names.")
            if self.definition.settings.client_of(tool):
                advice += " A program's action has to be named in `sayso.toml` first."
            raise Refused(f'I have no tool called "{tool}". {advice}')

        def apply(changes: Changes) -> Changes:
            modes = {name: each for name, each in {**changes.tools, tool: mode}.items() if each}
            return changes.model_copy(update={"tools": modes})

        text = f"set `{tool}` to {mode} here." if mode else f"reset `{tool}` to the config here."
        held = self.definition.terms(channel, tool, apply(Changes())).setting.mode
        if held is not mode:
            text += f" The config holds it at {held}." if mode else f" Its mode is now {held}."
        announcement = Announcement(by=user, text=text)
        return await self._transact(
            admin.change, SettingsEdit(channel, apply, announcement, version, tool)
        )

    async def set_approvers(
        self, user: str, channel: str, approvers: Sequence[str], quorum: int | None, version: int
    ) -> bool:
        await self.require_admin(user, "change the approvers", channel)
        # The form opens on the config's values. Saved as they are, they stay the config's.
        config = self.definition.settings.channel(channel)
        members = () if set(approvers) == set(config.approvers) else tuple(dict.fromkeys(approvers))
        await self._vet(members, config)
        apply = _setting(
            approvers=members or None, quorum=None if quorum == config.quorum else quorum
        )
        channel_settings = self.definition.settings.channel(channel, apply(Changes()))
        if (most := _most_signers(channel_settings)) and channel_settings.quorum > most:
            raise Refused(
                f"It would take {channel_settings.quorum} people, and only {most} could approve."
            )
        who = "made {people} the approvers here" if members else "left the approvers to the config"
        text = f"{who}, with a quorum of {channel_settings.quorum}."
        announcement = Announcement(by=user, text=text, people=list(members))
        return await self._transact(
            admin.change, SettingsEdit(channel, apply, announcement, version)
        )

    async def _vet(self, members: Sequence[str], config: ChannelSettings) -> None:
        """Refuse an approver who could not decide on a card."""
        vetting = asyncio.gather(*(self._objection_to(member, config) for member in members))
        try:
            async with asyncio.timeout(_VETTING_SECONDS):
                # Shielded, so that a long list is still looked up, and is there for the next try.
                objections = await asyncio.shield(vetting)
        except (LookupFailed, TimeoutError):
            raise UnfitApprover(
                members[0], "I couldn't check that they can all approve. Try again."
            ) from None
        for member, objection in zip(members, objections, strict=True):
            if objection:
                raise UnfitApprover(member, objection)

    async def _objection_to(self, member: str, config: ChannelSettings) -> str | None:
        if not is_group(member):
            person = await self._directory.person(member)
            obstacle = _obstacle(person, config)
            return obstacle and f"{person.name} is {obstacle}, and cannot approve here."
        for user in await self._directory.people_in(member):
            if not _obstacle(await self._directory.person(user), config):
                return None
        return "Each group needs a member who can approve here, and one of these has none."

    async def set_instructions(
        self, user: str, channel: str, instructions: str | None, version: int
    ) -> bool:
        await self.require_admin(user, "change the instructions", channel)
        clean = None if instructions is None else self.redact(instructions).strip()
        if clean is None or clean == self.own_instructions(channel):
            clean, text = None, "reset my instructions here to the config."
        else:
            text = "changed my instructions here."
        edit = SettingsEdit(
            channel, _setting(instructions=clean), Announcement(by=user, text=text), version
        )
        return await self._transact(admin.change, edit)

    async def set_paused(self, user: str, channel: str, paused: bool) -> bool:
        await self.require_admin(user, "pause me" if paused else "resume me", channel)
        text = "resumed me in every channel."
        if paused:
            text = "paused me in every channel. I start nothing until `/sayso resume`."
        announcement = Announcement(by=user, text=text)
        return await self._transact(admin.set_paused, paused, channel, announcement)

    async def revoke(self, user: str, grant_id: str) -> None:
        if (grant := await self._transact(admin.find_grant, grant_id)) is None:
            raise Refused("I have no record of that standing approval.")
        announcement = None
        if grant.holder != user:
            await self.require_admin(
                user, "revoke someone else's standing approval", grant.channel, grant.tool
            )
            text = f"revoked the standing approval of `{grant.tool}` that {{people}} had here."
            announcement = Announcement(by=user, text=text, people=[grant.holder])
        await self._transact(admin.revoke, grant_id, user, announcement)


def _obstacle(person: Person, config: ChannelSettings) -> str | None:
    if not person.is_active:
        return "deactivated"
    if person.is_bot:
        return "a bot"
    if person.is_guest and not config.allow_guests:
        return "a guest, or from another organisation"
    return None


def _setting(**values: object) -> Callable[[Changes], Changes]:
    return lambda changes: Changes.model_validate(changes.model_dump() | values)


def _most_signers(channel_settings: ChannelSettings) -> int | None:
    """None if that depends on a group or on the call."""
    if (
        channel_settings.require
        or channel_settings.approvers_from
        or any(map(is_group, channel_settings.approvers))
    ):
        return None
    has_rules = any(not rule.shadow for _, rule in channel_settings.rules)
    return len(channel_settings.approvers) or (None if has_rules or channel_settings.ceiling else 1)
