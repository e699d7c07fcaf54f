"""Puts the questions of `sayso policy`, with Slack and the database if they are there."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from datetime import datetime

from sayso.agent.definition.definition import Definition
from sayso.domain.directory import Directory
from sayso.domain.ids import is_dm
from sayso.domain.rulings import Comparison, Forecast, PastCall
from sayso.facade import explanations
from sayso.facade.admin import Refused
from sayso.facade.conversations import FrontDoor
from sayso.facade.explanations import ImaginedCall
from sayso.facade.moves import ChannelMoves
from sayso.facade.policy import LOOP_TOOLS
from sayso.redaction import Redactor
from sayso.runtime.mcp_servers import discover_tools
from sayso.settings import ConfigError, Settings, load_tools
from sayso_handlers.cli.common import existing_record, fail, require_database
from sayso_handlers.cli.text import printable
from sayso_handlers.doctor.places import ANY_CHANNEL, find_place, id_of, means_any_dm
from sayso_handlers.doctor.slack_link import PATIENCE, channel_names, connect
from sayso_handlers.slack.client.api import SlackApi, SlackFailure
from sayso_handlers.slack.client.installation import authenticate
from sayso_handlers.slack.client.names import resolve_names
from sayso_handlers.slack.inbound.directory import SlackDirectory

_NO_SLACK = "Without SLACK_BOT_TOKEN, a requester is a full member, no admin, and in every group."
_NO_NAMES = "Without SLACK_BOT_TOKEN, an email or a @handle in the config matches no id."
_NO_DATABASE = "There is no database, so no earlier call, grant or change made in Slack counts."
_NO_ID = "Without the channel's id, its grants and changes made in Slack are left out."
_ANYONE = "The requester may use the tool, is no admin, and has no grant. --as names one."


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        fail(printable(" ".join(str(refused).split())))


async def past(settings: Settings, call_id: str) -> PastCall:
    if explanations.is_call_id(call_id):
        async with existing_record(settings) as door:
            if call := await explanations.past_call(door, call_id):
                return call
    raise Refused(f'No call has the id "{call_id}". To imagine a call of a tool, add --channel.')


async def shadowed(settings: Settings, since: datetime) -> Comparison:
    async with existing_record(settings) as door:
        return await explanations.shadowed_calls(door, since)


def imagined(settings: Settings, call: ImaginedCall) -> Forecast:
    loaded = Definition(settings, load_tools(settings, reserved=LOOP_TOOLS))
    return asyncio.run(_imagined(loaded, call))


async def _imagined(loaded: Definition, call: ImaginedCall) -> Forecast:
    async with _surroundings(loaded) as (definition, door, api, directory):
        settings = definition.settings
        if call.tool not in definition.tools and definition.is_out_of_order(call.tool):
            raise Refused(f"The server of {call.tool} is out of order. `sayso doctor` says why.")
        channel, doubts = await _channel(settings, api, call.channel)
        if (client := settings.client_of(call.tool)) and (call.person or call.origins):
            raise Refused(f"Only {client} asks for {call.tool}, so it has no person or origins.")
        person = None if call.person is None else await _person(api, call.person)
        call = replace(call, channel=channel, person=person)
        found = await explanations.explain_imagined(
            definition, door, directory, call, definition.tools
        )
    assumed = {
        _ANYONE: not (person or client),
        _NO_SLACK: person and not api,
        _NO_NAMES: person and _has_member_names(settings),
        _NO_DATABASE: not door,
    }
    return replace(found, assumed=[*doubts, *filter(assumed.get, assumed), *found.assumed])


def replayed(
    settings: Settings, since: datetime, with_shadow: bool
) -> tuple[Comparison, list[str]]:
    """And what it has assumed."""
    loaded = Definition(settings, load_tools(settings, reserved=LOOP_TOOLS))
    require_database(settings)
    is_offline = not settings.env.slack_bot_token
    if is_offline and (settings.needs_channel_list or _has_member_names(settings)):
        raise Refused(
            "The record has ids where this config has names, and only Slack can match them. "
            "Set SLACK_BOT_TOKEN."
        )

    async def replay() -> Comparison:
        async with _surroundings(loaded) as (definition, door, _, directory):
            assert door
            return await explanations.replay(
                definition, door, directory, since, enforces_shadows=with_shadow
            )

    return asyncio.run(replay()), [_NO_SLACK] if is_offline else []


@asynccontextmanager
async def _surroundings(
    loaded: Definition,
) -> AsyncIterator[tuple[Definition, FrontDoor | None, SlackApi | None, Directory | None]]:
    settings, door, api, directory = loaded.settings, None, None, None
    async with AsyncExitStack() as stack:
        if settings.env.slack_bot_token:
            api = await stack.enter_async_context(connect(settings))
            me, _ = await authenticate(api)
            directory = SlackDirectory(api, me, Redactor(settings.secret_values))
            settings = await resolve_names(api, settings)
        if not settings.env.lacks_database:
            door = await stack.enter_async_context(existing_record(settings))
            await (moves := ChannelMoves(door)).read()
            settings = settings.model_copy(update={"new_ids": moves.new_ids})
        definition = await discover_tools(Definition(settings, loaded.tools), patience=None)
        try:
            yield definition, door, api, directory
        except SlackFailure as failure:
            raise Refused(f"Slack would not answer ({failure.code}). Try again.") from None


async def _channel(settings: Settings, api: SlackApi | None, written: str) -> tuple[str, list[str]]:
    """Its id, or else a place that has its settings, and any doubts."""
    if means_any_dm(written):
        return "D0", [_NO_ID]
    try:
        channel = id_of(written, settings, {})
    except ConfigError:
        if not api:
            place, doubt = await find_place(settings, written)
            return place, [*filter(None, [doubt, _NO_ID])]
        try:
            return id_of(written, settings, await channel_names(api)), []
        except ConfigError as error:
            raise Refused(f"--channel: {str(error).rpartition(': ')[2]}") from None
    channel = settings.new_ids.get(channel, channel)
    if api or is_dm(channel) or not settings.needs_channel_list:
        return channel, []
    place, doubt = await find_place(settings, channel)
    return channel if place == ANY_CHANNEL else place, [*filter(None, [doubt])]


async def _person(api: SlackApi | None, written: str) -> str:
    person = written.strip().strip("<@>")
    if re.fullmatch(r"[UW][A-Z0-9]{2,}|(?i:[UW]0[A-Z0-9]+)", person):
        return person.upper()
    if "@" not in person:
        raise Refused("--as: expected an email, or an id such as U012AB3CD.")
    if not api:
        return person.lower()
    try:
        return str((await api.look_up("users_lookupByEmail", PATIENCE, email=person))["user"]["id"])
    except SlackFailure as failure:
        raise Refused(f"--as: Slack did not find {person} ({failure.code}).") from None


def _has_member_names(settings: Settings) -> bool:
    return any("@" in member for member in settings.members)
