"""Starting a new total from the calls on record."""

from contextlib import suppress
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import partial

from sayso.agent.definition.definition import Definition
from sayso.authority.cases import Case, Requester
from sayso.authority.totals import Charge, charge_for, stem_of
from sayso.domain.directory import Person
from sayso.settings.conditions import BrokenCondition
from sayso.settings.schema import RunningTotal
from sayso.store import ledger
from sayso.store.engine.database import Transaction
from sayso.store.tables import Call, Revision, Run, Thread
from sayso_tools.contract import with_defaults


def count_past_calls(tx: Transaction, definition: Definition) -> None:
    """It can be repeated. Then it also finds what a replica with an older config has run."""
    for total in definition.settings.totals.values():
        ledger.hold(tx)
        since, counts = (
            tx.now - timedelta(seconds=total.window),
            partial(fnmatchcase, pat=total.tool),
        )
        entries = [
            (call.id, started_at, charge)
            for call, started_at in ledger.uncounted_calls(tx, since, counts, stem_of(total))
            for charge in _charges(tx, definition, total, call)
        ]
        ledger.add(tx, entries)


def _charges(
    tx: Transaction, definition: Definition, total: RunningTotal, call: Call
) -> set[Charge]:
    """Empty for a call that no longer says enough, such as one whose words were purged."""
    tool = definition.tools.get(call.tool)
    arguments = with_defaults(tool, tx.get_one(Revision, (call.id, call.revision)).arguments)
    case = Case(
        channel=tx.get_one(Thread, call.thread_id).channel,
        arguments=tool.for_rules(arguments) if tool else arguments,
        starter=tx.get_one(Run, call.run_id).starter,
        requesters=[Requester(Person(user, "")) for user in call.requesters],
    )
    with suppress(BrokenCondition):
        return {charge_for(total, case.variables(each)) for each in case.judged_for()}
    return set()
