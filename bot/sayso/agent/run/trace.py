"""`!debug on`: the run's events, shown in its thread as they happen."""

from collections.abc import Iterator

from sayso.domain.descriptions import clip
from sayso.domain.events import EventKind
from sayso.domain.notices import Trace, TraceLine
from sayso.store.tables import Call, Event
from sayso.store.thread import ThreadState

_WIDTH = 300


def show_trace(thread: ThreadState) -> None:
    if not thread.row.debug or (run := thread.live_run) is None:
        return
    lines = []
    for event in thread.events_after(run.traced):
        run.traced = event.id or 0
        seconds, tokens = (event.at - run.started_at).total_seconds(), event.data.get("tokens")
        for label, text in _steps(thread, event):
            clipped = clip(" ".join(text.split()), _WIDTH)
            lines.append(TraceLine(label=label, text=clipped, seconds=seconds, tokens=tokens))
    if lines:
        thread.outbox.send(Trace(lines=lines), run.thread_ts)


def _steps(thread: ThreadState, event: Event) -> Iterator[tuple[str, str]]:
    data = event.data
    match event.kind:
        case EventKind.TURN:
            yield "THINK", data["thoughts"] or f"(no note) {', '.join(data['calls'])}"
        case EventKind.CALL_STARTED:
            yield "ACT", data["line"]
        case EventKind.CALL_SETTLED | EventKind.RESULT_READ:
            yield "OBSERVE", f"{event.tool}: {thread.get(Call, event.call_id).result[:2000]}"
        case EventKind.REVIEWED if data:
            yield "CHECK", f"Reviewer: {data['verdict']}, {data['confidence']:.0%} sure."
        case EventKind.VERDICT:
            yield "CHECK", data["reason"]
        case EventKind.KEYWORD:
            yield "THINK", f"The keyword {data['pattern']} matched."
        case EventKind.COMPACTED:
            yield "COMPACT", f"{data['messages']} messages became a summary."
        case EventKind.MODEL_FAILED:
            yield "THINK", data["problem"]
        case EventKind.TRANSITION:
            yield data["name"], ""
        case EventKind.RUN_FINISHED:
            yield "RESPOND", ": ".join(filter(None, [data["stop_reason"], data["detail"]]))
