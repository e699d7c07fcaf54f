"""What a client can do to a request of its own. Each function is one transaction."""

from sayso.agent.approval.call_terms import FactsByQuery
from sayso.agent.authorising import LookUp
from sayso.agent.batch import Batch
from sayso.agent.definition.definition import Definition
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import Proposal, store_call
from sayso.agent.run.settle import deciders, settle
from sayso.domain.approvals import (
    ApiRefusal,
    Approval,
    ApprovalStatus,
    AskBody,
    ConsumeBody,
    OutcomeBody,
    Problem,
)
from sayso.domain.arguments import canonical
from sayso.domain.descriptions import plain_line
from sayso.domain.events import EventKind
from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.facade.callbacks import take_callback
from sayso.settings.client_actions import action_tool
from sayso.store import admin, client_requests
from sayso.store.engine.database import Transaction
from sayso.store.tables import Call, ClientRequest, LaneKind, Origin, Thread
from sayso.store.thread import ThreadState, open_thread
from sayso_tools.support.fingerprints import digest

_ENDINGS = {
    CallState.DENIED: ApprovalStatus.DENIED,
    CallState.EXPIRED: ApprovalStatus.EXPIRED,
    CallState.WITHDRAWN: ApprovalStatus.CANCELLED,
}


def named_actions(tx: Transaction, definition: Definition, client: str) -> list[str]:
    """Those that its channel names, whatever their modes."""
    channel = definition.settings.channel_of(client)
    channel_settings = definition.settings.channel(channel, admin.read(tx, channel).changes)
    tools = (
        definition.tools.get(name) for _, table in channel_settings.tool_tables for name in table
    )
    return sorted(
        {it.name.removeprefix(f"{client}__") for it in tools if it and it.client == client}
    )


def store(tx: Transaction, definition: Definition, client: str, key: str, body: AskBody) -> str:
    """Returns its id."""
    tx.lock(f"client:{client}")
    key, sent = digest(client, key), digest(body.model_dump())
    if earlier := client_requests.with_key(tx, key):
        if earlier.body != sent:
            raise ApiRefusal(Problem.CONFLICT, "This Idempotency-Key came with another body.")
        return earlier.call_id
    if client_requests.count_open(tx, client) >= (
        most := definition.settings.clients[client].max_open
    ):
        why = f"{client} has reached its limit of {most:,} open requests. Wait, or cancel one."
        raise ApiRefusal(Problem.TOO_MANY_OPEN, why)
    thread = open_thread(tx, definition.settings.channel_of(client))
    thread.row.client = client
    lifecycle.start(thread, "", definition.redactor.text(body.reason), None, tx.now, Origin.CLIENT)
    unnamed = action_tool(client, body.action)
    tool = definition.tools.get(unnamed.name, unnamed)
    line = plain_line(tool, body.arguments)
    call = store_call(
        thread, Proposal(tool.name, body.arguments, tool.risk, tool.fingerprint, line=line)
    )
    tx.add(ClientRequest(call_id=call.id, thread_id=thread.id, key=key, body=sent))
    if tool is unnamed:
        why = f"The action is off, since the channel's tools do not name {tool.name}."
        settle(thread, call, CallState.REFUSED, why)
    thread.wake(LaneKind.LOOP)
    return call.id


def read(tx: Transaction, client: str, request_id: str) -> tuple[Approval, bool]:
    """And whether policy has had its first word."""
    thread, call = _find(tx, client, request_id)
    return _standing(thread, call), bool(call.grounds) or call.state is not CallState.PENDING


def cancel(tx: Transaction, client: str, request_id: str) -> Approval:
    thread, call = _find(tx, client, request_id)
    if (status := _status(thread, call)) is ApprovalStatus.CONSUMED:
        raise ApiRefusal(Problem.CONFLICT, "It has been consumed. Report its outcome instead.")
    if status in (ApprovalStatus.PENDING, ApprovalStatus.APPROVED):
        lifecycle.call_off(thread, call, f"{client} cancelled it.")
    return _standing(thread, call)


def consume(
    tx: Transaction,
    definition: Definition,
    client: str,
    request_id: str,
    body: ConsumeBody,
    known: FactsByQuery,
) -> Approval | LookUp | ApiRefusal:
    """What is returned, and not raised, is committed."""
    thread, call = _find(tx, client, request_id)
    request, consumer = tx.get_one(ClientRequest, call.id), body.consumer and digest(body.consumer)
    is_exact = canonical(body.arguments) == canonical(thread.revision(call).arguments)
    if consumer and consumer == request.consumer and is_exact:
        return _standing(thread, call)
    if _status(thread, call) is ApprovalStatus.APPROVED:
        if not is_exact:
            why = "Those are not the arguments that were approved."
            thread.log_event(EventKind.REFUSED, call=call, input="consume", why=why)
            return ApiRefusal(Problem.CONFLICT, why)
        if thread.is_paused:
            return ApiRefusal(Problem.UNAVAILABLE, "An admin has paused Sayso.")
        if needed := Batch(thread, definition).consume(known):
            return needed
        thread.wake(LaneKind.LOOP)
        if call.attempts:
            request.consumer = consumer
            return _standing(thread, call)
    now = _standing(thread, call)
    return ApiRefusal(Problem.CONFLICT, f"It is {now.status}, not approved. {now.reason}".strip())


def report(tx: Transaction, client: str, request_id: str, body: OutcomeBody) -> Approval:
    thread, call = _find(tx, client, request_id)
    if not call.attempts:
        raise ApiRefusal(Problem.CONFLICT, "Only a request that was consumed has an outcome.")
    take_callback(thread, call, body.text, not body.succeeded)
    return _standing(thread, call)


def _find(tx: Transaction, client: str, request_id: str) -> tuple[ThreadState, Call]:
    request = tx.get(ClientRequest, request_id) if request_id.isalnum() else None
    if request is None or tx.get_one(Thread, request.thread_id).client != client:
        raise ApiRefusal(Problem.NOT_FOUND, f"{client} has no request with this id.")
    thread = ThreadState(tx, request.thread_id)
    return thread, thread.get(Call, request.call_id)


def _standing(thread: ThreadState, call: Call) -> Approval:
    status = _status(thread, call)
    return Approval(
        id=call.id,
        status=status,
        arguments=thread.revision(call).arguments,
        approvers=deciders(thread, call),
        reason=_reason(thread, call, status),
    )


def _status(thread: ThreadState, call: Call) -> ApprovalStatus:
    if call.attempts:
        return ApprovalStatus.CONSUMED
    if call.state is not CallState.PENDING:
        return _ENDINGS.get(call.state, ApprovalStatus.REFUSED)
    if (offer := thread.open_wait(WaitKind.CONSUMPTION)) is None:
        return ApprovalStatus.PENDING
    is_late = offer.due_at and offer.due_at <= thread.now  # Its timer may not have fired yet.
    return ApprovalStatus.EXPIRED if is_late else ApprovalStatus.APPROVED


def _reason(thread: ThreadState, call: Call, status: ApprovalStatus) -> str:
    def last(kind: EventKind, field: str) -> str:
        return "".join(event.data[field] for event in thread.past_events(kind, 1))

    match status:
        case ApprovalStatus.DENIED:
            return last(EventKind.WAIT_CLOSED, "note")
        case ApprovalStatus.REFUSED if call.state is CallState.UNDELIVERED:
            return "Slack refused its card."
        case ApprovalStatus.REFUSED:
            return last(EventKind.CALL_SETTLED, "reason")
        case ApprovalStatus.CANCELLED:
            endings = thread.past_events(EventKind.RUN_FINISHED, 1)
            return "".join(each.data["detail"] for each in endings if each.actor)
        case ApprovalStatus.EXPIRED:
            card = thread.card_of(call)
            is_undecided = card and card.state is WaitState.EXPIRED
            return "Nobody decided in time." if is_undecided else "It was not used in time."
        case ApprovalStatus.CONSUMED if call.state is CallState.UNKNOWN and call.callback is None:
            return "Its outcome was never reported."
    return ""
