"""The calls on record, each with its arguments, people and outcome, a few runs at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, exists, func
from sqlmodel import col, select

from sayso.domain.call_rows import PARTS, WAITING, ReportedCall
from sayso.domain.events import EventKind
from sayso.domain.grounds import Grounds
from sayso.domain.transitions import NOT_RUN, UNSETTLED, CallState, WaitKind, WaitState
from sayso.store.audit import Filter
from sayso.store.engine.database import Transaction
from sayso.store.tables import (
    Attempt,
    Call,
    ChannelMove,
    Event,
    Origin,
    Response,
    Revision,
    Run,
    Thread,
    Wait,
)

RUNS_AT_ONCE = 50
_LONGEST_NOTE = 500

Bookmark = tuple[datetime, str]
"""When the last run of a page started, and its id."""


@dataclass(frozen=True)
class CallSearch:
    wanted: Filter
    outcome: str | None = None
    latest_first: bool = False
    reads_the_log: bool = False
    """The audit log can outlast a thread's words, and has the arguments of what ran."""

    def finds(self, call: ReportedCall) -> bool:
        wanted = self.wanted
        return (
            self.outcome in (None, call.outcome)
            and (wanted.actor is None or wanted.actor in call.people)
            and (wanted.since is None or call.at >= wanted.since)
            and (wanted.before is None or call.at < wanted.before)
        )


def calls_after(
    tx: Transaction, bookmark: Bookmark | None, search: CallSearch
) -> tuple[list[ReportedCall], Bookmark | None]:
    """The matches in the next few runs, and where to go on from, if anywhere.

    It goes by runs, since earlier releases did not record when a call was proposed.
    """
    runs = _runs_after(tx, bookmark, search)
    by_run: dict[str, list[ReportedCall]] = {run.id: [] for run, _ in runs}
    for call in filter(search.finds, _calls_in(tx, runs, search)):
        by_run[call.run_id].append(call)
    step = -1 if search.latest_first else 1
    found = [call for calls in by_run.values() for call in sorted(calls, key=_when)[::step]]
    return found, (runs[-1][0].started_at, runs[-1][0].id) if len(runs) == RUNS_AT_ONCE else None


def _when(call: ReportedCall) -> datetime:
    return call.at


def _runs_after(
    tx: Transaction, bookmark: Bookmark | None, search: CallSearch
) -> Sequence[tuple[Run, str]]:
    wanted, started, key = search.wanted, col(Run.started_at), col(Run.id)
    # With a join, each page would sort all of a channel's runs anew.
    channel = select(Thread.channel).where(Thread.id == Run.thread_id).scalar_subquery()
    query = select(Run, channel)
    if wanted.channel is not None:
        moved = select(ChannelMove.new_id).where(ChannelMove.old_id == wanted.channel)
        query = query.where(channel == (tx.exec(moved).first() or wanted.channel))
    if wanted.since:
        query = query.where(col(Run.ended_at).is_(None) | (col(Run.ended_at) >= wanted.since))
    if wanted.before:
        query = query.where(started < wanted.before)
    if bookmark:
        at, last = bookmark
        if search.latest_first:
            query = query.where(started <= at, (started < at) | (key < last))
        else:
            query = query.where(started >= at, (started > at) | (key > last))
    order = (started.desc(), key.desc()) if search.latest_first else (started, key)
    return tx.exec(query.order_by(*order).limit(RUNS_AT_ONCE)).all()


def _calls_in(
    tx: Transaction, runs: Sequence[tuple[Run, str]], search: CallSearch
) -> Iterator[ReportedCall]:
    homes = {run.id: (run, channel) for run, channel in runs}
    which: list[ColumnElement[bool]] = [col(Call.run_id).in_(homes), col(Call.risk).is_not(None)]
    if (tool := search.wanted.tool) is not None:
        which.append(col(Call.tool) == tool)
    its_entry = (col(Event.thread_id) == Call.thread_id) & (col(Event.call_id) == Call.id)
    if (kind := search.wanted.kind) is not None:
        which.append(exists().where(its_entry, col(Event.kind) == kind).correlate(Call))
    ids, parents = select(Call.id).where(*which), select(Call.parent_id).where(*which)

    revisions: dict[str, list[Revision]] = defaultdict(list)
    in_order = select(Revision).order_by(col(Revision.number))
    for revision in tx.exec(in_order.where(col(Revision.call_id).in_(ids))):
        revisions[revision.call_id].append(revision)
    waits: dict[str | None, list[Wait]] = defaultdict(list)
    for wait in tx.exec(select(Wait).where(col(Wait.call_id).in_(ids))):
        waits[wait.call_id].append(wait)
    choices: dict[tuple[str | None, int | None, WaitState], list[str]] = defaultdict(list)
    signed = select(Wait.call_id, Wait.revision, Response.choice, Response.user)
    signed = signed.join(Response, col(Response.wait_id) == Wait.id).order_by(col(Response.at))
    for call_id, number, choice, user in tx.exec(
        signed.where(
            col(Wait.call_id).in_(ids) | col(Wait.call_id).in_(parents),
            Wait.kind == WaitKind.APPROVAL,
        )
    ):
        choices[call_id, number, choice].append(user)
    signers_of_rows = {  # The latest revision's.
        call_id: users
        for (call_id, _, choice), users in choices.items()
        if choice is WaitState.APPROVED
    }
    first_starts = select(Attempt.call_id, func.min(Attempt.started_at))
    starts = dict(
        tx.exec(first_starts.where(col(Attempt.call_id).in_(ids)).group_by(col(Attempt.call_id)))
    )

    for call in tx.exec(select(Call).where(*which).order_by(col(Call.turn), col(Call.position))):
        if not revisions[call.id]:  # It was proposed between two of these reads.
            continue
        run, channel = homes[call.run_id]
        signs = [starts.get(call.id), *(wait.opened_at for wait in waits[call.id])]
        is_waiting = any(wait.state is WaitState.OPEN for wait in waits[call.id])
        # Purging empties the digest.
        logged = _as_logged(tx, call) if search.reads_the_log and not call.digest else {}
        people: tuple[Sequence[str | None], ...] = (
            call.requesters,
            [run.starter],
            choices[call.id, call.revision, WaitState.APPROVED]
            or (signers_of_rows.get(call.parent_id, []) if call.is_row else []),
            choices[call.id, call.revision, WaitState.DENIED],
            [revision.editor for revision in revisions[call.id]],
            [call.granted_by],
        )
        client = tx.get_one(Thread, run.thread_id).client if run.origin is Origin.CLIENT else None
        yield ReportedCall(
            id=call.id,
            at=call.proposed_at or min(filter(None, signs), default=run.started_at),
            channel=channel,
            run_id=run.id,
            step_of=call.parent_id,
            tool=call.tool,
            risk="skill" if call.is_skill else call.risk,
            summary=logged.get("line", call.line),
            arguments=logged.get("arguments", revisions[call.id][-1].arguments),
            grounds=Grounds.model_validate(call.grounds) if call.grounds else None,
            outcome=WAITING
            if is_waiting and call.state in UNSETTLED - {CallState.UNDER_WAY}
            else str(call.state),
            note=_why_not(call) if call.state in NOT_RUN else "",
            happened=call.happened,
            client=client,
            client_reason=(client and run.request) or None,
            undoes=call.undoes,
            parts={
                part: [*dict.fromkeys(filter(None, each))]
                for part, each in zip(PARTS, people, strict=True)
            },
        )


def _why_not(call: Call) -> str:
    """Its result, without what only the model that made the call needed to hear."""
    return call.result.partition("\n[")[0].partition(" Do not try it again")[0][:_LONGEST_NOTE]


def _as_logged(tx: Transaction, call: Call) -> dict[str, Any]:
    its = {"thread_id": call.thread_id, "call_id": call.id, "kind": EventKind.CALL_STARTED}
    query = select(Event.data).filter_by(**its).order_by(col(Event.id).desc()).limit(1)
    return tx.exec(query).first() or {}
