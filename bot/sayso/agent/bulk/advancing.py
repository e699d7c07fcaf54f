"""Making a call of each row in turn. A row becomes a call only when all before it have settled."""

from sayso.agent.approval.call_terms import signatures, survey_of
from sayso.agent.definition.definition import Definition
from sayso.agent.run.proposals import Proposal, store_call
from sayso.agent.run.settle import deciders, settle, why_it_failed
from sayso.agent.run.waits import open_wait
from sayso.authority.rows import approvers_of
from sayso.authority.signing import Signature
from sayso.domain.descriptions import plain_line
from sayso.domain.notices import Question
from sayso.domain.surveys import RowGroup
from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.store import bulks
from sayso.store.tables import Bulk, BulkRow, Call
from sayso.store.thread import ThreadState

GO_ON, STOP_HERE = "Go on", "Stop here"

_FAILURES_IN_A_ROW = 3


def next_call(thread: ThreadState, definition: Definition, call: Call) -> Call | None:
    """None if it has settled, or has asked whether to go on."""
    bulk = thread.get(Bulk, call.id)
    latest = thread.latest_rows(call, _FAILURES_IN_A_ROW)
    for row_call in latest[:1]:
        row_call.reported = True  # That keeps it out of the batch.
    if (row := bulks.next_row(thread.tx, bulk, _approved_groups(thread, call))) is None:
        ending = CallState.SUCCEEDED if latest else CallState.SKIPPED
        settle(thread, call, ending, "" if latest else "No row was left to run.")
        return None
    if trouble := _trouble(bulk, [*latest]):
        _ask(thread, definition, call, f"{call.line}: {trouble}")
        return None
    bulk.position, tool = row.number, definition.tools.get(bulk.tool)
    line = plain_line(tool, row.arguments) if tool else ""
    return store_call(
        thread,
        Proposal(bulk.tool, row.arguments, call.row_risk, bulk.fingerprint, line=line),
        call.position,
        parent_id=call.id,
        is_row=True,
        turn=row.number,
        requesters=call.requesters,
        asks=call.asks,
        escalated=call.escalated,
        reason=f"Row {row.number} of {bulk.size}. {call.reason}".strip(),
    )


def signers_of_rows(thread: ThreadState, call: Call) -> list[Signature]:
    card = thread.card_of(call)
    return signatures(thread, card) if card and card.state is WaitState.APPROVED else []


def group_of_row(thread: ThreadState, row: Call) -> RowGroup:
    survey = survey_of(thread, thread.get(Call, row.parent_id))
    assert survey is not None
    return survey.groups[thread.get(BulkRow, (row.parent_id, row.turn)).group or 0]


def progress_of(thread: ThreadState, row: Call) -> str:
    size = thread.get(Bulk, row.parent_id).size
    return f"Row {row.turn:,} of {size:,}: {row.line}"


def _approved_groups(thread: ThreadState, call: Call) -> list[int]:
    survey, signers = survey_of(thread, call), signers_of_rows(thread, call)
    assert survey is not None
    is_choosy = thread.get(Bulk, call.id).leaves_out_exceptions
    return [
        number
        for number, group in enumerate(survey.groups)
        if (number == survey.usual or not is_choosy)
        and (group.needs_nobody or approvers_of(group).are_satisfied_by(signers))
    ]


def _trouble(bulk: Bulk, latest: list[Call]) -> str:
    """`latest` are the last few rows, the latest first."""
    fresh = [row for row in latest if row.turn > bulk.went_on_after]
    if not fresh or fresh[0].state is CallState.SUCCEEDED:
        return ""
    last = fresh[0]
    if last.state is CallState.UNKNOWN:
        return f"I can't tell whether row {last.turn:,} took effect. I won't repeat it."
    said = why_it_failed(last)
    if len(latest) == 1:
        return f"the first row did not work. {said}"
    if sum(row.state is not CallState.SUCCEEDED for row in fresh) == _FAILURES_IN_A_ROW:
        return f"three in a row did not work, up to row {last.turn:,}. {said}"
    return ""


def _ask(thread: ThreadState, definition: Definition, call: Call, trouble: str) -> None:
    timeout = definition.settings.channel(thread.channel).approval_timeout
    wait = open_wait(thread, WaitKind.CHECKPOINT, call, timeout=timeout)
    question = Question(
        wait_id=wait.id,
        text=f"{trouble}\nShall I go on with the rest?",
        options=[GO_ON, STOP_HERE],
        people=[*dict.fromkeys([*call.requesters, *deciders(thread, call)])],
        takes_replies=False,
    )
    thread.outbox.send(question, thread.run.thread_ts, wait.id)
