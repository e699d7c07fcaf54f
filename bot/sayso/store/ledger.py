"""What calls have added to each total.

Each entry also holds the sum of those before it under its key. So the sum over any window is the
difference between two entries, however many lie between them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal

from sqlalchemy import bindparam, delete, exists, insert, update
from sqlmodel import col, select

from sayso.authority.totals import EXACT, Charge
from sayso.store.engine.database import Transaction
from sayso.store.engine.query import Query
from sayso.store.tables import Attempt, Call, LedgerEntry

_IN_ORDER = (col(LedgerEntry.at), col(LedgerEntry.id))
_LATEST_FIRST = [column.desc() for column in _IN_ORDER]
_FIRST_AFTER = Query(
    select(LedgerEntry.before)
    .where(LedgerEntry.at > bindparam("at"))
    .order_by(*_IN_ORDER)
    .limit(1),
    "key",
)
_LAST = Query(select(LedgerEntry.after).order_by(*_LATEST_FIRST).limit(1), "key")
_OF_CALL = Query(select(LedgerEntry.key).limit(1), "call_id")


def hold(tx: Transaction) -> None:
    """Until the transaction ends, nobody else reads or adds. It is one lock for all totals."""
    tx.lock("ledger")


def sum_since(tx: Transaction, key: str, since: datetime, *, but: str | None = None) -> Decimal:
    """`but` is a call whose own entry, from an earlier attempt, is left out."""
    hold(tx)
    if not (first := tx.fetch(_FIRST_AFTER, key=key, at=since)):
        return Decimal(0)
    total = EXACT.subtract(Decimal(tx.fetch(_LAST, key=key)[0]), Decimal(first[0]))
    its = select(LedgerEntry.amount).filter_by(key=key, call_id=but, counts=True)
    for amount in tx.exec(its.where(LedgerEntry.at > since)) if but else ():
        total = EXACT.subtract(total, Decimal(amount))
    return total


def enter(tx: Transaction, call: Call, charges: Sequence[Charge]) -> None:
    """The call is starting. Its charges take the place of any from an earlier attempt."""
    hold(tx)
    if call.attempts > 1 and (earlier := _places_of(tx, call)):
        tx.exec(delete(LedgerEntry).filter_by(call_id=call.id))
        _rechain(tx, earlier)
    add(tx, [(call.id, tx.now, charge) for charge in charges])


def add(tx: Transaction, entries: Sequence[tuple[str, datetime, Charge]]) -> None:
    """Each is a call's id, when it started, and what it adds. They need not be the latest."""
    rows = [
        {"call_id": call_id, "at": at, "key": charge.key, "amount": str(charge.amount)}
        | {"counts": True, "before": "", "after": ""}
        for call_id, at, charge in entries
    ]
    if rows:
        tx.exec(insert(LedgerEntry), rows)
        _rechain(tx, [(charge.key, at) for _, at, charge in entries])


def recount(tx: Transaction, call: Call) -> None:
    """After it has turned out whether a call that started had its effect."""
    if call.attempts and tx.fetch(_OF_CALL, call_id=call.id):
        hold(tx)
        tx.exec(update(LedgerEntry).filter_by(call_id=call.id).values(counts=call.may_have_effect))
        _rechain(tx, _places_of(tx, call))


def uncounted_calls(
    tx: Transaction, since: datetime, is_counted: Callable[[str], bool], total: str
) -> Iterator[tuple[Call, datetime]]:
    """Calls that should count toward a total and have no entry in it, and when each started."""
    is_last = (col(Attempt.call_id) == Call.id) & (col(Attempt.number) == Call.attempts)
    tools = select(Call.tool).join(Attempt, is_last).where(Attempt.started_at > since)
    its = exists().where(
        col(LedgerEntry.call_id) == Call.id, col(LedgerEntry.key).startswith(total)
    )
    missing = select(Call, Attempt.started_at).join(Attempt, is_last)
    missing = missing.where(Attempt.started_at > since, ~its, col(Call.undoes).is_(None))
    counted = col(Call.tool).in_([*filter(is_counted, tx.exec(tools.distinct()))])
    return (row for row in tx.exec(missing.where(counted)) if row[0].may_have_effect)


def _places_of(tx: Transaction, call: Call) -> list[tuple[str, datetime]]:
    return [*tx.exec(select(LedgerEntry.key, LedgerEntry.at).filter_by(call_id=call.id))]


def _rechain(tx: Transaction, changed: Iterable[tuple[str, datetime]]) -> None:
    """Work the sums out again, from the earliest change under each key."""
    for key, since in dict(sorted(changed, reverse=True)).items():
        its = col(LedgerEntry.key) == key
        earlier = select(LedgerEntry.after).where(its, LedgerEntry.at < since)
        running = Decimal(tx.exec(earlier.order_by(*_LATEST_FIRST).limit(1)).first() or 0)
        later = select(LedgerEntry.id, LedgerEntry.amount, LedgerEntry.counts)
        sums = []
        for id, amount, counts in tx.exec(
            later.where(its, LedgerEntry.at >= since).order_by(*_IN_ORDER)
        ):
            before, running = running, EXACT.add(running, Decimal(amount if counts else 0))
            sums.append({"entry": id, "before": str(before), "after": str(running)})
        if sums:
            tx.exec(update(LedgerEntry).where(col(LedgerEntry.id) == bindparam("entry")), sums)
