"""`/sayso why`. It speaks only of the channel or DM that it is typed in."""

import asyncio
import re

from sayso.domain.directory import Directory
from sayso.domain.rulings import CallRuling, PastCall
from sayso.facade.admin import Administration, Refused
from sayso.facade.conversations import FrontDoor
from sayso.facade.explanations import (
    ImaginedCall,
    explain_imagined,
    is_call_id,
    latest_calls,
    past_call,
    read_arguments,
)
from sayso_handlers.slack.home.pieces import caveat
from sayso_handlers.slack.text.escaping import shorten
from sayso_handlers.slack.text.markup import as_typed
from sayso_handlers.slack.views.blocks import (
    Block,
    action,
    code,
    context,
    inert,
    mention,
    section,
    when,
)

_LATEST = 5
_MAX_PANELS = 4
_MAX_REASONS = 8
_PATIENCE = 2.5  # Slack waits three seconds for the whole answer.
_QUESTION = re.compile(r"`?([^\s`{]+)`?\s*(exposed)?\s*`*(.*?)`*\s*(exposed)?", re.DOTALL)
_STRAIGHT_QUOTES = str.maketrans("“”", '""')
_USAGE = (
    '`/sayso why ID` explains one call, and `/sayso why TOOL {"name": "value"}` one that you '
    "have in mind. Add `exposed` for a thread in which I have read outside text."
)
_WOULD = {"run": "would run at once", "ask": "would need approval", "refuse": "would be refused"}
_DID = {"run": "It needed no card.", "ask": "It needed approval.", "refuse": "I refused it."}


class Why:
    def __init__(self, admin: Administration, door: FrontDoor, directory: Directory) -> None:
        self._admin = admin
        self._door = door
        self._directory = directory

    async def command(self, user: str, channel: str, text: str) -> list[Block]:
        """`text` is all that follows `/sayso`, as Slack sends it."""
        question = "".join(self._admin.redact(as_typed(text)).split(maxsplit=1)[1:]).strip()
        try:
            async with asyncio.timeout(_PATIENCE):
                is_admin = await self._admin.seems_admin(user)
                blocks = await self._answer(user, channel, question, bool(is_admin))
        except TimeoutError:
            raise Refused("That took me too long to work out. Try again.") from None
        return [*blocks, *caveat(is_admin)]

    async def _answer(self, user: str, channel: str, question: str, is_admin: bool) -> list[Block]:
        if not question:
            calls = await latest_calls(self._door, channel, _LATEST)
            lead = "*My latest calls here*" if calls else "I have made no calls here lately."
            past = (block for call in calls for block in _past(call, is_admin))
            return [section(lead), *past, context(_USAGE)]
        if not (parts := _QUESTION.fullmatch(question)):
            raise Refused(_USAGE)
        name, given, definition = (
            shorten(parts[1], 200),
            parts[3],
            self._admin.definition.snapshot(),
        )
        changes = (await self._admin.stored(channel)).changes
        known = definition.tools if is_admin else definition.turned_on(channel, changes)
        if name not in known and is_call_id(name):
            if call := await past_call(self._door, name, channel):
                return [section("*That call*"), *_past(call, is_admin)]
            raise Refused("I made no call with that id here. Ask in the channel where it was made.")
        # A phone curls every quote.
        given = given if '"' in given else given.translate(_STRAIGHT_QUOTES)
        imagined = ImaginedCall(
            channel=channel,
            tool=name,
            arguments=read_arguments(given or "{}"),
            person=user,
            is_exposed=bool(parts[2] or parts[4]),
            totals_from="ledger" if is_admin else "nothing",
        )
        try:
            found = await explain_imagined(definition, self._door, self._directory, imagined, known)
        except Refused as refused:
            raise Refused(shorten(str(refused), 500)) from None
        ruling = found.ruling
        ruling = ruling.model_copy(update={"totals": found.running_totals | ruling.totals})
        who = inert(definition.tools[name].client or "you", 60)
        lead = f"If {who} asked for it now, that call of {code(name)} *{_WOULD[ruling.decision]}*."
        assumed = [context(f"I assumed: {inert(' '.join(found.assumed), 600)}")]
        return [section(lead), *_account(ruling, is_admin), *(assumed if found.assumed else [])]


def _past(call: PastCall, is_admin: bool) -> list[Block]:
    ruling = call.ruling
    did = _DID[ruling.decision] if ruling else "I have no decision on record for it."
    facts = [code(call.call_id), when(call.at), mention(*call.requesters), call.outcome]
    return [
        section(f"{action(call.line)}\n{did}"),
        *(_account(ruling, is_admin) if ruling else []),
        context(" · ".join(filter(None, facts))),
    ]


def _account(ruling: CallRuling, is_admin: bool) -> list[Block]:
    panels = ruling.panels[:_MAX_PANELS] or [(ruling.approvers, 1)]
    signers = [
        f"{quorum} of {mention(*able)}" if len(able) > 1 or quorum > 1 else mention(*able)
        for members, quorum in panels
        if (able := [m for m in members if m in ruling.approvers])
    ]
    reasons = " ".join(ruling.reasons(in_full=is_admin)[:_MAX_REASONS])
    lines = [inert(reasons, 550), f"To sign: {', and '.join(signers)}." if signers else ""]
    return [context(line) for line in lines if line]
