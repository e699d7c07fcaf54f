"""Carrying out the loop's own tools. All but `ask_user` settle here and now."""

from sayso.agent.definition.catalog import is_tool_search
from sayso.agent.definition.definition import Definition
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import offering_in
from sayso.agent.run.questions import ask
from sayso.agent.run.settle import settle
from sayso.domain.inputs import Decision
from sayso.domain.notices import Remark
from sayso.domain.transitions import CallState, StopReason
from sayso.store.tables import Call, InboxState
from sayso.store.thread import ThreadState

_ALL_LISTED = "There are fewer tools now, and all of them are listed. Call them directly."


def perform(thread: ThreadState, definition: Definition, call: Call) -> None:
    run, arguments = thread.run, thread.revision(call).arguments
    channel_settings = definition.settings.channel(thread.channel, thread.changes)
    match call.tool:
        case "ask_user":
            ask(thread, call, channel_settings.approval_timeout, **arguments)
        case "tell":
            thread.outbox.send(Remark(markdown=arguments["text"]), run.thread_ts)
            settle(thread, call, CallState.SUCCEEDED, "Posted.")
        case "think":
            settle(thread, call, CallState.SUCCEEDED, "OK")
        case "write_plan":
            run.plan, run.steps_done = arguments["steps"], max(arguments["steps_done"], 0)
            run.accepted, run.gaps = arguments["accepted"], arguments["gaps"]
            lifecycle.show_progress(thread, "Working")
            settle(thread, call, CallState.SUCCEEDED, "OK")
        case "escalate":
            settle(thread, call, CallState.SUCCEEDED, "Handed over.")
            lifecycle.give_up(thread, channel_settings, StopReason.ESCALATED, arguments["reason"])
        case "done" if _has_unseen_approval(thread):
            settle(thread, call, CallState.SKIPPED, "An approval came first.")
        case "done":
            settle(thread, call, CallState.SUCCEEDED, "Posted.")
            lifecycle.finish(thread, StopReason.DONE, text=arguments["summary"])
        case _ if is_tool_search(call):
            catalog = offering_in(thread, definition).catalog
            found = catalog.search(arguments["query"]) if catalog else _ALL_LISTED
            settle(thread, call, CallState.SUCCEEDED, found)


def _has_unseen_approval(thread: ThreadState) -> bool:
    return any(
        isinstance(item.input, Decision) for item in thread.inbox.items(InboxState.OVERHEARD)
    )
