"""Starting a new total from the calls on record."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import partial

from sayso.agent.approval.call_terms import case_of
from sayso.agent.definition.definition import Definition
from sayso.authority.cases import Case
from sayso.authority.totals import Charge, charge_for, stem_of
from sayso.settings.conditions import BrokenCondition
from sayso.settings.schema import RunningTotal
from sayso.store import ledger
from sayso.store.engine.database import Transaction
from sayso.store.tables import Revision, Run, Thread
from sayso_tools.contract import with_defaults


def count_past_calls(tx: Transaction, definition: Definition) -> None:
    """It can be repeated. Then it also finds what a replica with an older config has run."""
    for total in definition.settings.totals.values():
        ledger.hold(tx)
        ledger.add(tx, missing_entries(tx, definition, total))


def missing_entries(
    tx: Transaction, definition: Definition, total: RunningTotal
) -> list[tuple[str, datetime, Charge]]:
    """What the calls in a total's window add to it, if the ledger lacks them."""
    since, counts = tx.now - timedelta(seconds=total.window), partial(fnmatchcase, pat=total.tool)
    entries = []
    for call, started_at in ledger.uncounted_calls(tx, since, counts, stem_of(total)):
        channel, run = tx.get_one(Thread, call.thread_id).channel, tx.get_one(Run, call.run_id)
        case = case_of(channel, run, call, tx.get_one(Revision, (call.id, call.revision)))
        charges = charges_in_hindsight(definition, total, call.tool, case)
        entries += [(call.id, started_at, charge) for charge in charges]
    return entries


def charges_in_hindsight(
    definition: Definition, total: RunningTotal, name: str, case: Case
) -> set[Charge]:
    """Empty for a call that no longer says enough, such as one whose words were purged."""
    if tool := definition.tools.get(name):
        case = replace(case, arguments=tool.for_rules(with_defaults(tool, {**case.arguments})))
    with suppress(BrokenCondition):
        return {charge_for(total, case.variables(each)) for each in case.judged_for()}
    return set()
