"""Which processes are serving, under which config, and what admins have asked them to reload."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete
from sqlmodel import col, select

from sayso.domain.events import EventKind
from sayso.domain.notices import Hint
from sayso.domain.reloads import ReloadResult, report_on
from sayso.store.admin import log_event
from sayso.store.engine.database import Transaction
from sayso.store.tables import ReloadRequest, Replica
from sayso.store.thread import open_thread

_LOCK = "replicas"
_TERM = timedelta(seconds=30)
_ROLLING_DEPLOY = timedelta(minutes=10)
_ACK = timedelta(seconds=3)  # Until then, the command's own answer may carry the report.
_LONGEST_RELOAD = timedelta(minutes=5)


@dataclass(frozen=True)
class ReplicaLine:
    id: str
    name: str
    digest: str


@dataclass(frozen=True)
class Asked:
    """One admin's request, which a replica has yet to answer."""

    id: str
    by: str
    channel: str


@dataclass(frozen=True)
class RollCall:
    replicas: list[ReplicaLine]
    asked: list[Asked]
    has_open_requests: bool
    is_for_admins: bool
    """The configs have differed for too long, and this replica is the one to say so."""


def running(tx: Transaction) -> list[ReplicaLine]:
    return [ReplicaLine(row.id, row.name, row.digest) for row in _alive(tx)]


def answer_roll(tx: Transaction, me: ReplicaLine) -> RollCall:
    """Count as running for a term. Most times, this writes nothing."""
    tx.lock(_LOCK)
    if (mine := tx.get(Replica, me.id)) is None:
        others = delete(Replica)  # On SQLite this is the only server, so any other has died.
        tx.exec(others.where(col(Replica.alive_until) < tx.now) if tx.is_postgres else others)
        mine = tx.add(Replica(**vars(me), alive_until=tx.now))
    mine.digest = me.digest
    if mine.alive_until - tx.now < _TERM * 2 / 3:
        mine.alive_until = tx.now + _TERM
    alive = _alive(tx)
    requests = []
    for request in tx.exec(select(ReloadRequest).order_by(col(ReloadRequest.at))):
        if tx.now - request.at > _ACK and (report := _close(tx, request, alive)):
            hint = Hint(to=request.asker, text=report, people=[])
            open_thread(tx, request.channel).outbox.send(hint, None)
        else:
            requests.append(request)
    asked = [
        Asked(each.id, each.asker, each.channel)
        for each in requests
        if me.id in each.names and me.id not in each.results
    ]
    return RollCall(running(tx), asked, bool(requests), _note_difference(tx, mine, alive))


def leave(tx: Transaction, replica_id: str) -> None:
    tx.lock(_LOCK)
    tx.exec(delete(Replica).where(col(Replica.id) == replica_id))


def ask_to_reload(tx: Transaction, asker: str, channel: str) -> str:
    """Returns the request's id."""
    names = {row.id: row.name for row in _alive(tx)}
    return tx.add(ReloadRequest(asker=asker, channel=channel, at=tx.now, names=names)).id


def record_reload(
    tx: Transaction, me: ReplicaLine, result: ReloadResult, asked: Collection[Asked]
) -> None:
    """One that nobody asked for in Slack came by a signal."""
    tx.lock(_LOCK)
    if mine := tx.get(Replica, me.id):
        mine.digest = me.digest
    kind = EventKind.RELOAD_REFUSED if result.problem else EventKind.RELOADED
    data = result.model_dump(exclude_none=True)
    if not asked:
        log_event(tx, kind, None, None, replica=me.name, **data)
    for each in asked:
        log_event(tx, kind, each.channel, each.by, replica=me.name, **data)
        if request := tx.get(ReloadRequest, each.id):
            request.results = {**request.results, me.id: data}


def take_report(tx: Transaction, request_id: str) -> str | None:
    """None while a replica has yet to answer."""
    tx.lock(_LOCK)
    request = tx.get(ReloadRequest, request_id)
    return _close(tx, request, _alive(tx)) if request else None


def _alive(tx: Transaction) -> list[Replica]:
    """On SQLite the one server need not keep saying that it is there."""
    rows = select(Replica).order_by(col(Replica.name))
    return tx.exec(rows.where(col(Replica.alive_until) > tx.now) if tx.is_postgres else rows)


def _close(tx: Transaction, request: ReloadRequest, alive: Sequence[Replica]) -> str | None:
    awaited = {row.id for row in alive} & {*request.names} - {*request.results}
    if awaited and tx.now - request.at < _LONGEST_RELOAD:
        return None
    tx.exec(delete(ReloadRequest).where(col(ReloadRequest.id) == request.id))
    results = {key: ReloadResult.model_validate(each) for key, each in request.results.items()}
    return report_on([(name, results.get(key)) for key, name in request.names.items()])


def _note_difference(tx: Transaction, mine: Replica, alive: Sequence[Replica]) -> bool:
    if all(row.digest == mine.digest for row in alive):
        mine.differs_since, mine.is_reported = None, False
        return False
    mine.differs_since = mine.differs_since or tx.now
    are_told = any(row.is_reported for row in alive)
    mine.is_reported = are_told or tx.now - mine.differs_since > _ROLLING_DEPLOY
    return mine.is_reported and not are_told
