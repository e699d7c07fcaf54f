"""Knowledge. Only a channel's members get through, admins or not."""

import asyncio
from dataclasses import replace

from sayso.authority.cases import Case, Requester
from sayso.authority.people import refusal
from sayso.authority.rules import rules_for
from sayso.authority.signing import Signature
from sayso.authority.terms import STARTER
from sayso.domain.directory import Directory, LookupFailed, groups_of, is_admin
from sayso.facade.admin import Administration, Refused
from sayso.facade.conversations import FrontDoor
from sayso.store import knowledge
from sayso.store.knowledge import FactChanged, FactLine
from sayso.store.paging import Page
from sayso_tools.host import MAX_FACT_CHARACTERS

__all__ = ["MAX_FACT_CHARACTERS", "FactChanged", "FactLine", "Memory", "Page"]

_TOOL = "remember"
_LOOKUP_SECONDS = 2  # Slack waits three seconds for the whole answer.
_REMOVED = "That fact has been removed."
_NOT_A_MEMBER = "Only a channel's members can see or change what I remember there."


class Memory:
    """A change raises FactChanged if `revision` is no longer the fact's latest."""

    def __init__(self, admin: Administration, door: FrontDoor, directory: Directory) -> None:
        self._admin = admin
        self._definition = admin.definition
        self._transact = door.database.transact
        self._directory = directory

    async def facts(self, user: str, channel: str, words: str, page: int) -> Page[FactLine]:
        await self._require_member(user, channel)
        return await self._transact(knowledge.page, channel, words, page)

    async def fact(self, user: str, channel: str, fact_id: str) -> FactLine:
        await self._require_member(user, channel)
        return await self._find(channel, fact_id)

    async def edit(self, user: str, channel: str, fact_id: str, revision: int, text: str) -> None:
        text = self._admin.redact(" ".join(self._admin.redact(text).split()))
        if not 0 < len(text) <= MAX_FACT_CHARACTERS:
            raise Refused(f"A fact has from 1 to {MAX_FACT_CHARACTERS:,} characters.")
        await self._change(user, channel, fact_id, revision, text)

    async def remove(self, user: str, channel: str, fact_id: str, revision: int) -> None:
        await self._change(user, channel, fact_id, revision, "")

    async def _change(
        self, user: str, channel: str, fact_id: str, revision: int, text: str
    ) -> None:
        old = await self._find(channel, fact_id)
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                objection = await self._objection(user, channel, old.text, text)
        except (LookupFailed, TimeoutError):
            objection = "lookup failed", "I couldn't check that you may do that. Try again."
        if objection:
            attempt = "edit a fact" if text else "remove a fact"
            await self._admin.refuse(user, attempt, channel, *objection)
        if not await self._transact(knowledge.revise, channel, fact_id, revision, text, user):
            raise Refused(_REMOVED)

    async def _find(self, channel: str, fact_id: str) -> FactLine:
        if (fact := await self._transact(knowledge.find, channel, fact_id)) is None:
            raise Refused(_REMOVED)
        return fact

    async def _require_member(self, user: str, channel: str) -> None:
        # Shielded, so that a long roster is still fetched, and is there for the next try.
        members = asyncio.shield(self._directory.members_of(channel))
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                if user not in await members:
                    raise Refused(_NOT_A_MEMBER)
        except (LookupFailed, TimeoutError):
            raise Refused("I couldn't check that you and I are both there. Try again.") from None

    async def _objection(
        self, user: str, channel: str, old: str, new: str
    ) -> tuple[str, str] | None:
        """Why not, for the record and for the person."""
        directory, settings = self._directory, self._definition.settings
        if user not in await directory.members_of(channel, fresh=True):
            return "not a member", _NOT_A_MEMBER
        if new and settings.channel(channel).conduct.forbids(new):
            return "forbidden", "That text is against this channel's safety rules."
        if await is_admin(directory, settings.admins, user):
            return None
        changes = (await self._admin.stored(channel)).changes
        channel_settings, person = settings.channel(channel, changes), await directory.person(user)
        if answer := refusal(person, allow_guests=channel_settings.allow_guests):
            return "may not use the bot", answer
        lists = [
            channel_settings.users,
            *(rule.users for _, rule in rules_for(channel_settings, _TOOL)),
        ]
        users = [member for members in lists for member in members or ()]
        requester = Requester(person, await groups_of(directory, user, users, fresh=True))
        # A rule that guards the old text must not be escaped by writing over it.
        cases = [Case(channel, {"fact": text}, user, [requester]) for text in (old, new or old)]
        cases.append(replace(cases[0], starter=STARTER))  # Leaves the approvers who are named.
        *own, named = [
            self._definition.terms(channel, _TOOL, changes, case).approvers for case in cases
        ]
        members = [m for each in (*own, named) for panel in each.panels for m in panel.members]
        signature = Signature(user, await groups_of(directory, user, members, fresh=True))
        if all(approvers.are_satisfied_by([signature]) for approvers in own):
            return None
        if new:
            return "cannot endorse alone", (
                "Only an admin, or someone whose approval is enough by itself, can edit a fact "
                "here. Ask me in the channel, and I will put it to the approvers."
            )
        if named.include(signature):
            return None
        return "not an approver", "Only an admin or an approver can remove a fact here."
