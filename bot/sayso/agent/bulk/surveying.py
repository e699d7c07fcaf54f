"""Judging each row as the call that it would be, with totals adding up along the rows.

It takes a few rows in each transaction, so that thousands hold up no other thread.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import cache, partial
from typing import Any

from sayso.agent.approval.call_terms import case_of, fact_query, facts_for, survey_of, terms_given
from sayso.agent.approval.lookups import FactQuery, Facts
from sayso.agent.approval.passages import passages_behind, row_as_passage
from sayso.agent.approval.requests import revise
from sayso.agent.bulk.summing_up import JudgedRow, SummedUp, sum_up
from sayso.agent.checks.evaluators import FORBIDDEN
from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import CallClock, Executor, Launch, Lifetime
from sayso.agent.run.asks import askers
from sayso.agent.run.launches import launch_of
from sayso.agent.run.settle import settle
from sayso.agent.services import Services
from sayso.authority.cases import Case
from sayso.authority.modes import Gate
from sayso.authority.origins import Passage
from sayso.authority.totals import EXACT
from sayso.domain.surveys import Survey
from sayso.domain.transitions import CallState
from sayso.store import blobs, bulks, ledger
from sayso.store.lanes.leases import Lease, StepReport
from sayso.store.tables import Bulk, Call
from sayso.store.thread import ThreadState
from sayso_tools.contract import Arguments, Tool
from sayso_tools.support.fingerprints import digest

_AT_ONCE = 100
_REDEFINED = "The tool that it calls has changed or gone. Make a new call if this is still wanted."


@dataclass(frozen=True)
class SurveyRows:
    """The rows of this call have yet to be judged by the policy that is now in force."""

    call_id: str


@dataclass(frozen=True)
class _Common:
    """What all rows have in common."""

    tool: Tool
    under: str
    case: Case
    query: FactQuery
    launch: Launch
    rows: list[JudgedRow]
    warnings: list[str]


def needs_survey(thread: ThreadState, definition: Definition, call: Call) -> bool:
    """Once rows have run there is no new card. Each is still judged when its turn comes."""
    bulk = thread.get(Bulk, call.id)
    return not bulk.position and bulk.surveyed_under != _circumstances(thread, definition, call)


async def survey_rows(lease: Lease, services: Services, step: SurveyRows) -> StepReport:
    definition = services.definition.snapshot()
    common = await lease.transact(_read, definition, step.call_id)
    if common is None:
        return StepReport(partial(_refuse, step.call_id, _REDEFINED))
    rows, added = [], defaultdict[str, Decimal](Decimal)
    for start in range(0, len(common.rows), _AT_ONCE):
        some = [await _timed(services, common, row) for row in common.rows[start:][:_AT_ONCE]]
        facts = await _facts(services, common.query, some)
        judge = partial(_judge, definition, step.call_id, common, some, facts, added)
        judged, added = await lease.transact(judge)
        rows += judged
    if not any(row.terms for row in rows):
        first = next(row for row in rows if not row.problem)
        why = f"No row may run. Row {first.number}: {first.refusal}"
        return StepReport(partial(_refuse, step.call_id, why))
    summed_up = await asyncio.to_thread(sum_up, definition, common.tool, rows, common.warnings)
    file = await blobs.save(lease.database, lease.thread_id, summed_up.file)
    return StepReport(partial(_record, step.call_id, common.under, summed_up, file))


def _circumstances(thread: ThreadState, definition: Definition, call: Call) -> str:
    changes = thread.changes.model_dump(mode="json") if thread.changes else None
    tool = definition.tools.get(thread.get(Bulk, call.id).tool)
    people = call.requesters, call.escalated, call.doubt
    return digest(definition.settings.digest, changes, tool and tool.fingerprint, people)


def _read(thread: ThreadState, definition: Definition, call_id: str) -> _Common | None:
    call, bulk = thread.get(Call, call_id), thread.get(Bulk, call_id)
    if (tool := definition.tools.get(bulk.tool)) is None or tool.fingerprint != bulk.fingerprint:
        return None
    case = case_of(thread.channel, thread.run, call, thread.revision(call))
    earlier_people, steerers = frozenset(thread.earlier_requesters()), thread.steerers()
    case = replace(case, earlier_requesters=earlier_people, read_steerers=steerers.copy)
    warnings, is_write = bulk.warnings.splitlines(), tool.risk != "read"
    unknown = thread.calls([CallState.UNKNOWN]) if is_write else []
    if any(each.tool == tool.name and each.happened is not False for each in unknown):
        case = replace(case, must_ask=True)
        warnings.append("An earlier attempt in this thread may have taken effect.")
    if any(_was_for(thread, each, tool) for each in thread.calls([CallState.DENIED])):
        case = replace(case, must_ask=True)  # Or other SQL would get round the denial.
    effects, rows = bulks.earlier_effects(thread.tx, bulk), []
    earlier = {_spelled_alike(tool, arguments): met_error for arguments, met_error in effects}
    first_seen = dict.fromkeys(earlier, 0)
    for number, (arguments, problem) in enumerate(bulks.arguments_of(thread.tx, call_id), start=1):
        first = first_seen.setdefault(same := _spelled_alike(tool, arguments), number)
        repeats = first if is_write and first != number else None
        rows.append(JudgedRow(number, arguments, problem, repeats, earlier.get(same, False)))
    channel_settings = definition.settings.channel(thread.channel, thread.changes)
    return _Common(
        tool,
        _circumstances(thread, definition, call),
        case,
        fact_query(channel_settings, tool.name, case, askers(thread, call)),
        replace(launch_of(thread, definition, call), tool=tool),
        rows,
        warnings,
    )


def _was_for(thread: ThreadState, denied: Call, tool: Tool) -> bool:
    name = thread.get(Bulk, denied.id).tool if denied.is_bulk else denied.tool
    return denied.run_id == thread.run.id and name == tool.name


def _spelled_alike(tool: Tool, arguments: Arguments) -> str:
    """10 and 10.00 are one amount."""

    def plain(value: object) -> object:
        is_number = isinstance(value, float | Decimal) or type(value) is int
        return [str(Decimal(str(value)).normalize(EXACT))] if is_number else value

    values = {name: plain(value) for name, value in tool.for_rules(arguments).items()}
    return json.dumps(values, sort_keys=True, default=plain)


async def _timed(services: Services, common: _Common, row: JudgedRow) -> JudgedRow:
    if row.problem or not (common.tool.undo and common.tool.undo.after):
        return row
    launch = replace(common.launch, arguments=row.arguments)
    lifetime = await Executor(services.redactor).lifetime(launch, CallClock(launch.timeout))
    if isinstance(lifetime, Lifetime):
        return replace(row, lasts=lifetime.seconds)
    return replace(row, refusal=lifetime.text)


async def _facts(services: Services, query: FactQuery, rows: Sequence[JudgedRow]) -> list[Facts]:
    """Only a function that names approvers can give one row other facts than the next."""
    if not query.functions:
        return [facts_for(query, {}) or await services.fact_finder.facts(query)] * len(rows)
    return [
        Facts(None)
        if row.problem
        else await services.fact_finder.facts(replace(query, arguments=row.arguments))
        for row in rows
    ]


def _judge(
    definition: Definition,
    call_id: str,
    common: _Common,
    rows: Sequence[JudgedRow],
    facts: Sequence[Facts],
    added_before: defaultdict[str, Decimal],
    thread: ThreadState,
) -> tuple[list[JudgedRow], defaultdict[str, Decimal]]:
    """Also gives what all rows so far add under each key of the ledger."""
    added, judged, name = added_before.copy(), [], common.tool.name

    @cache
    def on_record(key: str, window: float) -> Decimal:
        return ledger.sum_since(thread.tx, key, thread.now - timedelta(seconds=window))

    read = cache(partial(passages_behind, thread.tx, definition, thread.get(Call, call_id)))

    def passages_with(row: JudgedRow) -> list[Passage]:
        return [*read(), row_as_passage(row.arguments)]

    case = replace(
        common.case,
        ledger=lambda key, window: EXACT.add(on_record(key, window), added[key]),
    )
    for row, its_facts in zip(rows, facts, strict=True):
        if row.problem or row.refusal:
            judged.append(row)
        elif definition.forbids(thread.channel, name, row.arguments):
            judged.append(replace(row, refusal=FORBIDDEN))
        else:
            its_case = replace(
                case,
                read_passages=partial(passages_with, row),
                arguments=row.arguments,
                must_ask=case.must_ask or row.must_ask,
            )
            terms = terms_given(definition, name, thread.changes, its_case, its_facts)
            is_refused = terms.gate is Gate.REFUSE
            judged.append(replace(row, refusal=terms.refusal, terms=None if is_refused else terms))
            for charge in terms.charges:
                added[charge.key] = EXACT.add(added[charge.key], charge.amount)
    return judged, added


def _record(call_id: str, under: str, summed_up: SummedUp, file: str, thread: ThreadState) -> None:
    call, bulk = thread.get(Call, call_id), thread.get(Bulk, call_id)
    if call.state is not CallState.PENDING:
        return
    bulk.surveyed_under = under
    before, card = survey_of(thread, call), thread.card_of(call)
    # What people have been asked about is theirs to decide, even if it would now just run.
    needs_card = summed_up.survey.needs_card or bool(card)
    survey = summed_up.survey.model_copy(update={"file": file, "needs_card": needs_card})
    bulk.survey = survey.model_dump(mode="json")
    bulks.mark_rows(thread.tx, call_id, summed_up.marks)
    if card and before and _as_shown(survey) != _as_shown(before):
        revise(thread, call, "The terms of its rows have changed.")
    elif card:  # Who has to sign may have changed, as it can for any card.
        thread.outbox.amend(card.id, rows=survey)


def _as_shown(survey: Survey) -> dict[str, Any]:
    unseen: Any = {"groups": {"__all__": {"demands", "barred", "rule"}}}
    return survey.model_dump(
        exclude=unseen | dict.fromkeys(("file", "needs_card", "timeout"), True)
    )


def _refuse(call_id: str, why: str, thread: ThreadState) -> None:
    if (call := thread.get(Call, call_id)).state is CallState.PENDING:
        settle(thread, call, CallState.REFUSED, why)
