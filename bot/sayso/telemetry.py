"""Metrics, spans and the log's account of a run. None of them holds anyone's words.

A label may only take values that code or the config names. What the record says is reported from
`Transaction.after_commit`, so that nothing is counted which was then undone.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from opentelemetry import trace
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from sayso.domain.events import EventKind, LoggedEvent
from sayso.domain.messages import Tokens
from sayso.domain.transitions import CallState, StopReason

log = structlog.get_logger()

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_SECONDS = (0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300)
_PROVIDERS = {"bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai", "foundry": "azure.ai.inference"}


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, namespace="sayso", registry=REGISTRY)


def _histogram(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(name, meaning, labels, namespace="sayso", registry=REGISTRY, buckets=_SECONDS)


_STARTED = _counter("runs_started", "Runs that began.", "origin")
_FINISHED = _counter("runs_finished", "Runs that ended.", "stop_reason")
_CALLS = _counter("calls", "Actions that were settled.", "outcome")
_WAITS = _counter("waits_closed", "Cards, questions and offers that ended.", "kind", "state")
_TOKENS = _counter("tokens", "Tokens that the model API reported.", "model", "type")
_COST = _counter("cost_usd", "What those cost, where the price is known.", "model")
_LIMITED = _counter("rate_limited", "Requests or messages that a rate limit turned away.", "by")
_MODEL_TIME = _histogram("model_request_seconds", "Whole model requests.", "model", "outcome")
_TOOL_TIME = _histogram("tool_call_seconds", "Attempts to run a tool.", "tool")

# Prometheus sees no increase in a series that first appears at 1.
for _labelled, _values in (
    (_FINISHED, [*StopReason]),
    (_CALLS, [CallState.SUCCEEDED, CallState.FAILED, CallState.UNKNOWN]),
    (_LIMITED, ["slack", "model", "sayso"]),
):
    for _value in _values:
        _labelled.labels(_value)

_tracer = trace.get_tracer("sayso")


def recorded(event: LoggedEvent) -> None:
    data, ids = event.data, {"thread": event.thread_id, "run": event.run_id}
    match event.kind:
        case EventKind.RUN_STARTED:
            _STARTED.labels(data["origin"]).inc()
            log.info("run started", **ids, channel=event.channel, user=event.actor)
        case EventKind.RUN_FINISHED:
            reason = str(data["stop_reason"])
            _FINISHED.labels(reason).inc()
            trace.get_current_span().set_attribute("sayso.stop_reason", reason)
            if reason == StopReason.FAILED:
                _fail_span(reason)
            log.info("run finished", **ids, stop_reason=reason, detail=data["detail"])
        case EventKind.CALL_STARTED:
            log.info("call started", **ids, call=event.call_id, tool=event.tool)
        case (
            EventKind.CALL_SETTLED
        ):  # Not its tool, since a refused call's is whatever the model made up.
            _CALLS.labels(data["outcome"]).inc()
            log.info("call settled", **ids, call=event.call_id, outcome=str(data["outcome"]))
        case EventKind.WAIT_CLOSED:
            _WAITS.labels(data["wait"], data["state"]).inc()
        case EventKind.REFUSED:
            ignored("refused", **ids, call=event.call_id, user=event.actor, detail=data["why"])
        case EventKind.TRIGGER_SKIPPED:
            ignored("trigger_cap", **ids)


def ignored(reason: str, **ids: object) -> None:
    if reason in ("too_many_messages", "trigger_cap"):
        rate_limited("sayso")
    log.debug("event ignored", reason=reason, **ids)


def rate_limited(by: str) -> None:
    _LIMITED.labels(by).inc()


def spent(model: str, tokens: Tokens, microdollars: int | None) -> None:
    _TOKENS.labels(model, "input").inc(tokens.input_tokens)
    _TOKENS.labels(model, "output").inc(tokens.output_tokens)
    _TOKENS.labels(model, "cache_read").inc(tokens.cache_read_tokens)
    _TOKENS.labels(model, "cache_write").inc(tokens.cache_write_tokens)
    if microdollars is not None:
        _COST.labels(model).inc(microdollars / 1e6)


def model_answered(model: str, seconds: float, *, failed: bool) -> None:
    """There is no span here, since the SDK makes the `chat` span itself."""
    _MODEL_TIME.labels(model, "failed" if failed else "ok").observe(seconds)


@contextmanager
def invoking_agent(thread_id: str, provider: str) -> Iterator[None]:
    """A stretch of a run, up to a wait or its end. Waiting is a row, so it holds no span."""
    attributes = {
        "gen_ai.agent.name": "sayso",
        "gen_ai.conversation.id": thread_id,
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
    }
    with _span("invoke_agent", "sayso", attributes):
        yield


def working_on(run_id: str | None) -> None:
    if run_id:
        structlog.contextvars.bind_contextvars(run=run_id)
        trace.get_current_span().set_attribute("sayso.run.id", run_id)


@contextmanager
def executing_tool(tool: str, call_id: str) -> Iterator[None]:
    attributes = {
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.type": "function",
    }
    with (
        structlog.contextvars.bound_contextvars(call=call_id),
        _TOOL_TIME.labels(tool).time(),
        _span("execute_tool", tool, attributes),
    ):
        yield


def tool_ended(outcome: CallState) -> None:
    if outcome is not CallState.SUCCEEDED:
        _fail_span(str(outcome))


@contextmanager
def _span(operation: str, name: str, attributes: dict[str, str]) -> Iterator[None]:
    # By default a span would take an exception's text, which can quote anyone.
    with _tracer.start_as_current_span(
        f"{operation} {name}",
        attributes={"gen_ai.operation.name": operation, **attributes},
        record_exception=False,
        set_status_on_exception=False,
    ):
        try:
            yield
        except Exception as error:
            _fail_span(type(error).__name__)
            raise


def _fail_span(kind: str) -> None:
    span = trace.get_current_span()
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)
