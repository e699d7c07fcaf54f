"""What would become of a call, if someone asked for it now in a new thread."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from functools import cache, partial, reduce
from typing import Literal

from sayso.agent.approval.call_terms import fact_query, terms_given, users_named
from sayso.agent.approval.lookups import Facts
from sayso.agent.approval.totals import missing_entries
from sayso.agent.definition.definition import Definition
from sayso.agent.explaining.hindsight import FORBIDDEN, fact_finder
from sayso.authority.cases import Case, Requester
from sayso.authority.origins import Passage, Trust, values_in
from sayso.authority.people import refusal
from sayso.authority.rules import totals_for
from sayso.authority.terms import STARTER
from sayso.authority.totals import EXACT, Ledger, stem_of
from sayso.domain.directory import Directory, Person
from sayso.domain.rulings import CallRuling, Forecast
from sayso.settings import Changes
from sayso.store import admin, ledger, queries
from sayso.store.engine.database import Database, Transaction
from sayso_tools.contract import Arguments, with_defaults

_UNCOUNTED = (
    "No earlier call counts toward its totals. They span channels, so only admins can ask for them."
)
_FROM_A_CLIENT = "Every value that a program sends counts as outside text."


@dataclass(frozen=True)
class ImaginedCall:
    channel: str
    tool: str
    arguments: Arguments
    person: str | None = None
    """None for anyone who may use the tool."""
    is_exposed: bool = False
    origins: Mapping[str, str] = field(default_factory=dict)
    """By argument. The others are a person's, or in an exposed thread a result's."""
    totals_from: Literal["record", "ledger", "nothing"] = "record"
    """The ledger is enough for a config that is being served. Totals span channels, so someone
    who may not learn of other channels' calls gets none."""


async def forecast(
    definition: Definition,
    database: Database | None,
    directory: Directory | None,
    call: ImaginedCall,
) -> Forecast:
    """Its arguments have been validated. Raises LookupFailed."""
    if client := definition.tools[call.tool].client:
        call = replace(call, person=None, is_exposed=True, origins={})
    overrides = await database.transact(admin.read_all) if database else admin.Overrides()
    changes = overrides.changes.get(call.channel)
    channel_settings = definition.settings.channel(call.channel, changes)
    user = call.person or STARTER
    person = await directory.person(user) if directory and call.person else Person(user, user)
    given = with_defaults(definition.tools[call.tool], call.arguments)
    assumed = (
        ["Sayso is paused, and starts nothing until it is resumed."] if overrides.paused else []
    )
    if why := refusal(person, allow_guests=channel_settings.allow_guests):
        ruling = CallRuling(decision="refuse", mode="off", source="allow_guests", refusal=why)
        return Forecast(ruling, {}, assumed)
    if definition.forbids(call.channel, call.tool, call.arguments):
        return Forecast(FORBIDDEN, {}, assumed)

    def read_passages() -> list[Passage]:
        assumed.append(_FROM_A_CLIENT if client else _about_origins(call))
        return [*_passages(call, definition.tools[call.tool].for_rules(given))]

    def no_totals(key: str, window: float) -> Decimal:
        assumed.extend([_UNCOUNTED] if call.totals_from == "nothing" else [])
        return Decimal(0)

    starter, requesters = ("", []) if client else (user, [Requester(person)])
    case = Case(call.channel, call.arguments, starter, requesters)
    case = replace(case, ledger=no_totals, read_passages=read_passages)
    query = fact_query(channel_settings, call.tool, case, [starter])
    facts = await fact_finder(definition, directory if call.person else None).facts(query)
    if not (call.person or client):
        anyone = Requester(person, frozenset(users_named(channel_settings, call.tool)))
        facts = replace(facts, requesters=[anyone])
    judge = partial(_judge, definition, call, changes, case, facts)
    ruling, totals = await database.transact(judge) if database else judge(None)
    return Forecast(ruling, totals, [*dict.fromkeys(assumed)])


def _judge(
    definition: Definition,
    call: ImaginedCall,
    changes: Changes | None,
    case: Case,
    facts: Facts,
    tx: Transaction | None,
) -> tuple[CallRuling, dict[str, str]]:
    has_totals = call.totals_from != "nothing"
    if tx and has_totals:
        case = replace(case, ledger=_ledger(tx, definition, call))
    terms, settings = terms_given(definition, call.tool, changes, case, facts), definition.settings
    scope = {
        "holder": call.person,
        "channel": call.channel,
        "tool": call.tool,
        "fingerprint": definition.tools[call.tool].fingerprint,
    }
    has_grant = tx and terms.grantable and tx.fetch(queries.GRANTS, **scope, thread="", now=tx.now)
    totals = {
        name: f"{EXACT.add(case.ledger(charge.key, total.window), charge.amount):f}"
        for name, total in totals_for(settings.channel(call.channel, changes), call.tool).items()
        for charge in terms.charges
        if has_totals and charge.key.startswith(stem_of(total))
    }
    grounds = terms.grounds(settings.digest)
    return CallRuling.on(grounds, call.person if has_grant else None, terms.fault), totals


def _ledger(tx: Transaction, definition: Definition, call: ImaginedCall) -> Ledger:
    """With what a server will add to it from the record, for a total that none has yet seen."""
    totals = definition.settings.totals.values()

    @cache
    def counted(key: str, window: float) -> Decimal:
        total = next(t for t in totals if t.window == window and key.startswith(stem_of(t)))
        missing = missing_entries(tx, definition, total) if call.totals_from == "record" else []
        entered = ledger.sum_since(tx, key, tx.now - timedelta(seconds=window))
        return reduce(EXACT.add, (each.amount for *_, each in missing if each.key == key), entered)

    return counted


def _passages(call: ImaginedCall, arguments: Arguments) -> Iterator[Passage]:
    read = Trust.UNTRUSTED if call.is_exposed else Trust.TRUSTED
    yield Passage("", read, "tool")
    for name, argument in arguments.items():
        origin = call.origins.get(name, "result" if call.is_exposed else "person")
        text = "\n".join(values_in(argument))
        if origin == "person":
            yield Passage(text, Trust.VOUCHES, "message")
        elif origin == "result":
            yield Passage(text, read, "tool")


def _about_origins(call: ImaginedCall) -> str:
    values = "every other value" if call.origins else "every value"
    if call.is_exposed:
        return f"The thread has outside text in it, and {values} came from there."
    return f"The thread has no outside text in it, and the requester typed {values}."
