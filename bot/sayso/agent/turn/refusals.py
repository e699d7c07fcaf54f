"""After the model has declined. It goes on declining any conversation that holds the same turn."""

from sayso.agent.definition.prompt import AT_HAND
from sayso.agent.run import lifecycle
from sayso.domain.events import EventKind
from sayso.domain.messages import ContentBlock, Ending, Reply, text_block
from sayso.domain.transitions import CallState, StopReason
from sayso.settings import Conduct
from sayso.store.thread import ThreadState

_LEFT_OUT = "[What stood here is left out, because the model declined to answer it.{}]"
_DECLINED = (
    "The model declined this request, so I have left it out of the conversation. You could put it "
    "another way, in full."
)
_ASKS_FOR_REASONING = (
    " It takes something as asking for its private reasoning. If that wasn't you, an admin should "
    "check this channel's instructions and tools."
)


def model_for(thread: ThreadState, conduct: Conduct) -> tuple[str, str | None]:
    """The model and its fallback. A thread stays with one that answered what the first declined."""
    if conduct.fallback_model and thread.past_events(EventKind.FELL_BACK, 1):
        return conduct.fallback_model, None
    return conduct.model, conduct.fallback_model


def note_any_fallback(thread: ThreadState, reply: Reply) -> None:
    if reply.ending is not Ending.REFUSED and isinstance(reply.before, Reply):
        thread.log_event(EventKind.FELL_BACK, model=reply.model, category=reply.before.detail)


def end_declined_run(thread: ThreadState, category: str) -> None:
    """Any of what this run showed the model may be the cause. Its own calls stay in view."""
    outcomes = {call.tool_use_id: call.state for call in thread.calls([*CallState])}

    def without_content(result: ContentBlock) -> ContentBlock:
        outcome = f" The call's outcome: {outcomes[result['tool_use_id']]}."
        return {**result, "content": _LEFT_OUT.format(outcome)}

    for message in thread.transcript():
        if message.role == "user" and message.at >= thread.run.started_at:
            results = [without_content(b) for b in message.content if b["type"] == "tool_result"]
            has_more = len(results) < len(message.content)
            message.content = [*results, *([text_block(_LEFT_OUT.format(""))] if has_more else [])]
    if summary := thread.row.summary:
        parts = summary["opening"].split("\n\n")
        kept = [part for part in parts if not part.partition("\n")[0].endswith(f"{AT_HAND}]")]
        thread.row.summary = {**summary, "opening": "\n\n".join(kept)}
    thread.row.epoch += 1
    thread.row.knowledge = None  # It is told afresh.
    thread.log_event(EventKind.MODEL_FAILED, problem=f"It declined: {category}")
    advice = _ASKS_FOR_REASONING if category == "reasoning_extraction" else ""
    lifecycle.finish(thread, StopReason.REFUSED, detail=_DECLINED + advice)
