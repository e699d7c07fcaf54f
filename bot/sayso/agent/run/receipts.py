"""What really ran in the live run, from the record."""

from collections import Counter

from sayso.agent.run.settle import deciders
from sayso.domain.events import EventKind
from sayso.domain.notices import ReceiptItem, Summary, UndoOffer
from sayso.domain.transitions import CallState, WaitKind
from sayso.store import undos
from sayso.store.tables import Call, Event, Undo
from sayso.store.thread import ThreadState
from sayso_tools.support.words import in_words

_LONG = 10
_FEWEST_IN_A_GROUP = 4


def receipt(thread: ThreadState, key: str) -> list[ReceiptItem]:
    """`key` is that of the notice which is to show it. Rows have a file of their own."""
    events = [each for each in thread.events(EventKind.CALL_SETTLED) if not each.data.get("is_row")]
    going = [as_it_stands(thread, call) for call in thread.calls([CallState.UNDER_WAY])]
    return _grouped([*(_settled(thread, event, key) for event in events), *going])


def as_it_stands(thread: ThreadState, call: Call) -> ReceiptItem:
    has_run = any(wait.kind is WaitKind.RELEASE for wait in thread.open_waits(call))
    return ReceiptItem(
        tool=call.tool,
        line=call.line,
        is_read=not call.is_write,
        outcome=CallState.SUCCEEDED if has_run else call.state,
        reason="Its result went to the account's owner first." if has_run else "",
        decided_by=deciders(thread, call),
        by_grant=call.granted_by is not None,
    )


def show_undo(thread: ThreadState, undo: Undo) -> None:
    """Keep the button on a receipt true."""
    if undo.receipt_key and isinstance(shown := thread.outbox.notice(undo.receipt_key), Summary):
        items = [
            item.model_copy(update={"undo": _offer(undo)})
            if item.undo and item.undo.call_id == undo.call_id
            else item
            for item in shown.receipt
        ]
        thread.outbox.amend(undo.receipt_key, receipt=items)


def _settled(thread: ThreadState, event: Event, key: str) -> ReceiptItem:
    data = event.data
    is_unknown = data["outcome"] == CallState.UNKNOWN
    if undo := undos.locked(thread.tx, event.call_id) if data.get("has_undo") else None:
        undo.receipt_key = key
    return ReceiptItem(
        tool=data["tool"],
        line=data["line"],
        is_read=data["risk"] == "read",
        outcome=data["outcome"],
        decided_by=data["decided_by"],
        by_grant=data["by_grant"],
        edited_by=data["edited_by"],
        asked_by=data.get("asked_by", []),
        reason=data.get("reason", ""),
        may_have_acted=data.get("may_have_acted", False),
        is_job=data.get("is_job", False),
        happened=thread.get(Call, event.call_id).happened if is_unknown else None,
        undo=_offer(undo) if undo else None,
    )


def _offer(undo: Undo) -> UndoOffer:
    return UndoOffer(call_id=undo.call_id, state=undo.state, due_at=undo.due_at)


def _grouped(items: list[ReceiptItem]) -> list[ReceiptItem]:
    """In a long receipt, many calls that differ only in their values share a line."""
    if sum(not item.is_read for item in items) <= _LONG:
        return items
    undoable = [item for item in items if item.undo][-_LONG:]

    def kind_of(item: ReceiptItem) -> str:
        stands_alone = item.is_read or item.outcome is CallState.UNKNOWN or item in undoable
        return "" if stands_alone else item.model_dump_json(exclude={"line", "undo"})

    counts, groups = Counter(map(kind_of, items)), {}
    for number, item in enumerate(items):
        if (kind := kind_of(item)) and counts[kind] >= _FEWEST_IN_A_GROUP:
            as_one = {"line": in_words(item.tool), "count": counts[kind], "undo": None}
            groups[kind] = item.model_copy(update=as_one)
        else:
            groups[str(number)] = item
    return [*groups.values()]
