"""Telling someone before they fill in a form that it would be refused.

This is a courtesy, and allows nothing: intake judges the form when it is submitted.
"""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from sayso.authority.people import refusal
from sayso.authority.rules import rules_for
from sayso.authority.signing import Approvers, Panel, Signature
from sayso.domain.directory import Directory, LookupFailed
from sayso.domain.notices import ApprovalRequest
from sayso.intake.decisions import EDIT_IS_A_DEAD_END, NOT_AN_APPROVER, NOT_AN_EDITOR, TOOK_PART
from sayso.settings import ChannelSettings

_PATIENCE = 1  # Slack opens a form only within three seconds of the click.


class Objection(NamedTuple):
    text: str
    """`{people}` in it stands for `people`."""
    people: tuple[str, ...] = ()


async def objection(
    directory: Directory,
    channel_settings: ChannelSettings,
    user: str,
    card: ApprovalRequest | None,
    *,
    is_edit: bool,
) -> Objection | None:
    """None also if that cannot be told in time. Without a card, the form answers a question."""
    with suppress(LookupFailed, TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            person = await directory.person(user)
            if why := refusal(person, allow_guests=channel_settings.allow_guests):
                return Objection(why)
            if card and card.requesters is not None:
                return await _to_card(directory, channel_settings, user, card, is_edit)
    return None


async def _to_card(
    directory: Directory,
    channel_settings: ChannelSettings,
    user: str,
    card: ApprovalRequest,
    is_edit: bool,
) -> Objection | None:
    if is_edit and user in (card.requesters or ()):
        return None
    panels = tuple(Panel(tuple(members), quorum) for members, quorum in card.panels)
    demands = (panels,) if card.are_distinct else tuple((panel,) for panel in panels)
    approvers = Approvers(demands, frozenset({*card.barred, user}))
    rosters = {each: await directory.people_in(each, fresh=True) for each in approvers.groups}
    signature = Signature(user, [group for group in rosters if user in rosters[group]])
    if user in card.barred:  # The card does not say whether they would be an approver otherwise.
        return None if is_edit else Objection(TOOK_PART)
    if not approvers.include(signature):
        return (
            Objection(NOT_AN_EDITOR) if is_edit else Objection(NOT_AN_APPROVER, (*card.approvers,))
        )
    others_may_come = channel_settings.escalate_after or rules_for(channel_settings, card.tool)
    is_needed = user in approvers.held_up_by(approvers.everyone(rosters))
    if is_edit and card.barred and is_needed and not others_may_come:
        return Objection(EDIT_IS_A_DEAD_END)
    return None
