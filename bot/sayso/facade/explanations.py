"""Questions about policy: why a call ran, whether one would, and what other policy would change.

Nothing here changes the record.
"""

import json
import re
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from sayso.agent.definition.definition import Definition
from sayso.agent.explaining.hindsight import as_recorded
from sayso.agent.explaining.imagined import ImaginedCall, forecast
from sayso.agent.explaining.replay import Replay, calls_since
from sayso.agent.run.proposals import validated
from sayso.domain.arguments import depth
from sayso.domain.directory import Directory, LookupFailed
from sayso.domain.rulings import CallRuling, Comparison, Forecast, PastCall, Reversal
from sayso.facade.admin import Refused
from sayso.facade.conversations import FrontDoor
from sayso.settings.errors import did_you_mean
from sayso.store import judged
from sayso_tools.contract import Arguments

__all__ = [
    "ImaginedCall",
    "explain_imagined",
    "is_call_id",
    "latest_calls",
    "past_call",
    "read_arguments",
    "replay",
    "shadowed_calls",
]

_ORIGINS = ("person", "result", "model")


def is_call_id(written: str) -> bool:
    """Or the start of one."""
    return re.fullmatch(r"[0-9a-f]{4,16}", written) is not None


def read_arguments(written: str) -> Arguments:
    example = 'Give a JSON object, such as {"amount": 120}.'
    try:
        arguments = json.loads(written, parse_constant=int)  # JSON has no NaN.
    except (ValueError, RecursionError):
        raise Refused(f"The arguments are not valid JSON. {example}") from None
    if not isinstance(arguments, dict):
        raise Refused(f"The arguments have no names. {example}")
    return arguments


async def explain_imagined(
    definition: Definition,
    door: FrontDoor | None,
    directory: Directory | None,
    call: ImaginedCall,
    known: Collection[str],
) -> Forecast:
    """`known` are the tools that whoever asks may know of."""
    if call.tool not in known:
        advice = did_you_mean(call.tool, known)
        raise Refused(f'There is no tool called "{call.tool}" here. {advice}'.strip())
    if depth(call.arguments) > (most := definition.settings.limits.argument_depth):
        raise Refused(f"The arguments are nested more than {most} deep.")
    if not definition.tools[call.tool].client:  # An action takes any arguments.
        call = _validated(definition, call)
    try:
        return await forecast(definition, door.database if door else None, directory, call)
    except LookupFailed as error:
        raise Refused(f"A look-up that this depends on failed: {error}") from None


def _validated(definition: Definition, call: ImaginedCall) -> ImaginedCall:
    proposal = validated(definition, call.tool, call.arguments)
    if proposal.problem:
        raise Refused(f"The arguments do not fit {call.tool}. {proposal.problem}")
    names = {*definition.tools[call.tool].schema.get("properties", {}), *proposal.arguments}
    for name, origin in call.origins.items():
        if name not in names:
            raise Refused(f'{call.tool} has no argument "{name}". {did_you_mean(name, names)}')
        if origin not in _ORIGINS:
            raise Refused(f'The origin of {name} has to be "person", "result" or "model".')
    return replace(call, arguments=proposal.arguments)


async def past_call(door: FrontDoor, start: str, channel: str | None = None) -> PastCall | None:
    """By its id, or the start of it. With `channel`, only among that channel's."""
    found = (
        await door.database.transact(judged.named, start, channel, 2) if is_call_id(start) else []
    )
    if len(found) > 1:
        raise Refused(f"More than one call's id starts with {start}. Give more of it.")
    return as_recorded(found[0]) if found else None


async def latest_calls(door: FrontDoor, channel: str, limit: int) -> list[PastCall]:
    return [*map(as_recorded, await door.database.transact(judged.latest, channel, limit))]


async def replay(
    definition: Definition,
    door: FrontDoor,
    directory: Directory | None,
    since: datetime,
    *,
    enforces_shadows: bool = False,
) -> Comparison:
    """What is on record, against what this definition would have decided."""
    again = Replay(definition, door.database, directory, enforces_shadows=enforces_shadows)
    try:
        return _gravest_first(await again.since(since))
    except LookupFailed as error:
        raise Refused(f"A look-up that this depends on failed: {error}") from None


async def shadowed_calls(door: FrontDoor, since: datetime) -> Comparison:
    """What is on record, against what the shadow rules of the time would have decided."""
    comparison = Comparison()
    async for past in calls_since(door.database, since):
        call = as_recorded(past)
        if (before := call.ruling) and not before.is_inferred:
            comparison.compared += 1
            if before.shadow and (after := CallRuling.on(before.shadow)).differs_from(before):
                comparison.reversals.append(Reversal(call, before, after))
    return _gravest_first(comparison)


def _gravest_first(comparison: Comparison) -> Comparison:
    comparison.reversals.sort(key=lambda each: each.rank)
    return comparison
