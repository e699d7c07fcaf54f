"""The rows of a `for_each`. What one row needs takes the same time, however many there are."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import bindparam, func, insert, update
from sqlmodel import col, select

from sayso.domain.events import EventKind
from sayso.domain.transitions import CallState
from sayso.store.engine.database import Transaction
from sayso.store.tables import Bulk, BulkRow, Call, Event, Revision
from sayso_tools.contract import Arguments

_LONGEST_RESULT = 500


def add_rows(tx: Transaction, bulk: Bulk, rows: Sequence[tuple[Arguments, str]]) -> None:
    """Each is its arguments, and what is wrong with them."""
    blank = {"call_id": bulk.call_id, "refusal": "", "group": None, "repeats": None}
    tx.exec(
        insert(BulkRow),
        [
            blank | {"number": number, "arguments": arguments, "problem": problem}
            for number, (arguments, problem) in enumerate(rows, start=1)
        ],
    )


def arguments_of(tx: Transaction, call_id: str) -> Sequence[tuple[Arguments, str]]:
    rows = select(BulkRow.arguments, BulkRow.problem).filter_by(call_id=call_id)
    return tx.exec(rows.order_by(col(BulkRow.number)))


def mark_rows(tx: Transaction, call_id: str, marks: Sequence[dict[str, Any]]) -> None:
    """Each has the number of its `row`, and that row's new values."""
    its = (col(BulkRow.call_id) == call_id, col(BulkRow.number) == bindparam("row"))
    tx.exec(update(BulkRow).where(*its), marks)


def next_row(tx: Transaction, bulk: Bulk, groups: Collection[int]) -> BulkRow | None:
    rows = select(BulkRow).filter_by(call_id=bulk.call_id)
    rows = rows.where(BulkRow.number > bulk.position, col(BulkRow.group).in_(groups))
    if bulk.leaves_out_exceptions:
        rows = rows.where(col(BulkRow.repeats).is_(None))
    return tx.exec(rows.order_by(col(BulkRow.number)).limit(1)).first()


def outcomes(tx: Transaction, call_id: str) -> Sequence[Any]:
    """Every row, with the `state`, `happened` and `result` of its call if it has one."""
    its_call = (col(Call.parent_id) == BulkRow.call_id) & (col(Call.turn) == BulkRow.number)
    of_row = (col(getattr(BulkRow, name)) for name in BulkRow.model_fields)
    result = func.substr(Call.result, 1, _LONGEST_RESULT).label("result")
    rows = select(*of_row, Call.state, Call.happened, result)  # type: ignore[call-overload]
    rows = rows.outerjoin(Call, its_call).where(BulkRow.call_id == call_id)
    return tx.exec(rows.order_by(col(BulkRow.number)))


def earlier_effects(tx: Transaction, bulk: Bulk) -> list[tuple[Arguments, bool]]:
    """The thread's calls of this tool that may have acted, and whether each met an error."""
    is_latest = (col(Revision.call_id) == Call.id) & (col(Revision.number) == Call.revision)
    calls = select(Revision.arguments, Call.id).join(Call, is_latest)
    calls = calls.where(Call.thread_id == bulk.thread_id, Call.tool == bulk.tool)
    acted = col(Call.state).in_([CallState.SUCCEEDED, CallState.UNDER_WAY, CallState.UNKNOWN])
    endings = select(Event.call_id, Event.data).filter_by(
        thread_id=bulk.thread_id, tool=bulk.tool, kind=EventKind.CALL_SETTLED
    )
    errors = {call_id for call_id, data in tx.exec(endings) if data.get("may_have_acted")}
    failed = tx.exec(calls.where(Call.state == CallState.FAILED))
    ran = tx.exec(calls.where(acted, col(Call.happened).is_not(False)))
    return [
        *((arguments, True) for arguments, call_id in failed if call_id in errors),
        *((arguments, False) for arguments, _ in ran),
    ]
