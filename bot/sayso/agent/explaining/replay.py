"""Past calls, judged again in their order as though other policy had been in force.

Transactions are short and nothing is judged inside one, since on SQLite each holds the server up.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial, reduce
from typing import Any, TypeVar

from sayso.agent.approval.call_terms import case_of, fact_query, facts_for, terms_given
from sayso.agent.approval.lookups import Facts
from sayso.agent.approval.passages import passages_behind
from sayso.agent.approval.totals import charges_in_hindsight
from sayso.agent.definition.definition import Definition
from sayso.agent.explaining.hindsight import FORBIDDEN, as_recorded, fact_finder
from sayso.agent.run.asks import askers_in
from sayso.authority.cases import Case
from sayso.authority.rules import totals_for
from sayso.authority.terms import Terms
from sayso.authority.totals import EXACT, Charge, stem_of
from sayso.domain.directory import Directory
from sayso.domain.rulings import CallRuling, Comparison, Reversal
from sayso.domain.transitions import CallState
from sayso.store import admin, judged
from sayso.store.engine.database import Database
from sayso.store.judged import JudgedCall
from sayso.store.maintenance.purging import is_purged

T = TypeVar("T")

_PAGE = 200


async def calls_since(database: Database, since: datetime) -> AsyncIterator[JudgedCall]:
    moments: list[judged.Moment] = []
    after: str | None = ""
    while after is not None:
        found, after = await database.transact(judged.moments, after, since)
        moments += found
    moments.sort()
    for start in range(0, len(moments), _PAGE):
        ids = [each.call_id for each in moments[start : start + _PAGE]]
        for past in await database.transact(judged.with_ids, ids):
            yield past


class _Books:
    """A ledger in memory, which is written and read in the order of time."""

    def __init__(self) -> None:
        self._times: dict[str, list[datetime]] = defaultdict(list)
        self._sums: dict[str, list[Decimal]] = defaultdict(lambda: [Decimal(0)])
        self._passing: dict[str, list[tuple[datetime, datetime, Decimal]]] = defaultdict(list)

    def enter(self, charges: Iterable[Charge], at: datetime, until: datetime | None = None) -> None:
        for charge in charges:
            if until:
                self._passing[charge.key].append((at, until, charge.amount))
            else:
                self._times[charge.key].append(at)
                self._sums[charge.key].append(EXACT.add(self._sums[charge.key][-1], charge.amount))

    def counted(self, now: datetime, key: str, window: float) -> Decimal:
        since, sums = now - timedelta(seconds=window), self._sums[key]
        lasting = EXACT.subtract(sums[-1], sums[bisect_right(self._times[key], since)])
        passing = self._passing[key] = [each for each in self._passing[key] if each[1] > now]
        return reduce(EXACT.add, (amount for at, _, amount in passing if at > since), lasting)


class Replay:
    """People are taken to decide as they did, and the model to propose what it did."""

    def __init__(
        self,
        definition: Definition,
        database: Database,
        directory: Directory | None,
        *,
        enforces_shadows: bool = False,
    ) -> None:
        self._definition = definition
        self._database = database
        self._finder = fact_finder(definition, directory)
        self._enforces_shadows = enforces_shadows
        self._overrides = admin.Overrides()
        self._books = _Books()
        self._comparison = Comparison()

    async def since(self, since: datetime) -> Comparison:
        """Earlier calls count toward totals as they really did. Raises CannotTellYet."""
        self._overrides = await self._database.transact(admin.read_all)
        reach = max((each.window for each in self._definition.settings.totals.values()), default=0)
        async for past in calls_since(self._database, since - timedelta(seconds=reach)):
            if past.at < since:
                self._count_as_it_went(past)
            elif obstacle := await self._replay(past):
                self._comparison.left_out[obstacle] += 1
                self._count_as_it_went(past)
        return self._comparison

    async def _replay(self, past: JudgedCall) -> str | None:
        """Returns what is the matter with it, if it cannot be replayed."""
        call, recorded, definition = past.call, as_recorded(past), self._definition
        if is_purged(call):
            return "purged"
        if call.undoes or call.is_bulk:
            return "judged as other calls, being undos or sets of rows"
        if (before := recorded.ruling) is None:
            return "never came before policy"
        if call.tool not in definition.tools and definition.is_out_of_order(call.tool):
            return "of a server that is out of order"
        settings = definition.settings
        if settings.asks_elsewhere(settings.client_of(call.tool), past.channel):
            return "of a client that would ask in another channel"
        case = self._case(past, before)
        if (facts := await self._facts(past, case, before)).requesters is None:
            return "of people whom Slack would not look up"
        changes = self._overrides.changes.get(past.channel)
        terms = terms_given(definition, call.tool, changes, case, facts)
        self._comparison.compared += 1
        self._comparison.inferred += before.is_inferred
        self._comparison.shadowed += bool(terms.shadow)
        terms = (terms.shadow if self._enforces_shadows else None) or terms
        after = self._ruling(past, before, terms)
        if after.differs_from(before):
            self._comparison.reversals.append(Reversal(recorded, before, after))
        if call.attempts and after.decision != "refuse":
            self._count(past, terms.charges)
        elif after.decision == "run" != before.decision and call.state is not CallState.SKIPPED:
            self._books.enter(terms.charges, past.at)
        return None

    def _case(self, past: JudgedCall, before: CallRuling) -> Case:
        call = past.call
        case = case_of(past.channel, past.run, call, past.revision)
        # The record says that it had to ask. That still holds if an earlier attempt was why, and
        # the tool is asked afresh whether it wants approval itself.
        states = [CallState.UNKNOWN, *([CallState.FAILED] if before.must_ask else [])]
        had_to = before.must_ask or (before.is_inferred and before.decision == "ask")
        is_repeat = had_to and call.is_write and self._read(judged.follows, call, states)
        return replace(
            case,
            earlier_requesters=past.earlier_requesters,
            must_ask=case.must_ask or is_repeat,
            ledger=partial(self._books.counted, past.at),
            read_passages=partial(self._read, passages_behind, self._definition, call),
        )

    async def _facts(self, past: JudgedCall, case: Case, before: CallRuling) -> Facts:
        call, changes = past.call, self._overrides.changes.get(past.channel)
        channel_settings = self._definition.settings.channel(past.channel, changes)
        askers = askers_in(past.run, call, partial(self._read, judged.editors, call.thread_id))
        query = fact_query(channel_settings, call.tool, case, askers)
        facts = facts_for(query, {}) or await self._finder.facts(query)
        if facts.requesters is None or before.decision == "refuse":
            return facts
        # Whoever has left since was there at the time.
        there = [replace(r, person=replace(r.person, is_active=True)) for r in facts.requesters]
        return replace(facts, requesters=there)

    def _ruling(self, past: JudgedCall, before: CallRuling, terms: Terms) -> CallRuling:
        call, definition = past.call, self._definition
        if definition.forbids(past.channel, call.tool, past.revision.arguments):
            return FORBIDDEN
        grounds = terms.grounds(definition.settings.digest)
        # If it asked on these same grounds, any grant was passed over for a reason that stands.
        is_as_before = all(
            getattr(grounds, name) == getattr(before, name)
            for name in ("decision", "mode", "source", "rule", "guard", "must_ask", "panels")
        )
        has_grant = terms.grantable and (
            call.granted_by or (not is_as_before and self._read(judged.had_grant, past))
        )
        return CallRuling.on(grounds, call.requesters[0] if has_grant else None, terms.fault)

    def _count_as_it_went(self, past: JudgedCall) -> None:
        """The ledger outlasts a purge. A total that it does not know starts as on a server."""
        call, charges = past.call, {*past.charged}
        if not call.attempts or call.undoes:
            return
        case = case_of(past.channel, past.run, call, past.revision)
        channel_settings = self._definition.settings.channel(past.channel)
        for total in totals_for(channel_settings, call.tool).values():
            if not any(each.key.startswith(stem_of(total)) for each in past.charged):
                charges |= charges_in_hindsight(self._definition, total, call.tool, case)
        self._count(past, charges)

    def _count(self, past: JudgedCall, charges: Collection[Charge]) -> None:
        """One that failed counted until that was known."""
        call = past.call
        if call.may_have_effect:
            self._books.enter(charges, past.at)
        elif charges and call.tries and (until := self._read(judged.found_void_at, call)):
            self._books.enter(charges, past.at, until)

    def _read(self, operation: Callable[..., T], *arguments: Any) -> T:
        with self._database.transaction() as tx:
            return operation(tx, *arguments)
