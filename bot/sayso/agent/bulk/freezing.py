"""From what `for_each` has selected to stored rows, which never change."""

from dataclasses import dataclass

from sayso.agent.definition.definition import Definition
from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso.agent.execution.executor import Outcome
from sayso.agent.run.proposals import validated
from sayso.agent.run.settle import settle
from sayso.domain.descriptions import title_of
from sayso.domain.transitions import CallState, move
from sayso.store import bulks
from sayso.store.tables import Bulk, Call
from sayso.store.thread import ThreadState
from sayso_tools.contract import Arguments, Tool
from sayso_tools.support.words import counted
from sayso_tools.waits import NeedsRows


@dataclass(frozen=True)
class SelectedRows:
    tool: Tool
    rows: list[tuple[Arguments, str]]
    """The arguments of each, and what is wrong with them."""
    warnings: str


def validate_rows(definition: Definition, need: NeedsRows) -> SelectedRows | Outcome:
    """It runs the tool's own validators, so it can take a while."""
    tool = definition.tool(need.tool)
    if tool is None:
        return Outcome(CallState.REFUSED, _no_such_tool(need.tool))
    if tool.is_skill or need.tool in LOOP_TOOLS:
        return Outcome(CallState.REFUSED, "It cannot call a skill, or one of the loop's own tools.")
    proposals = [validated(definition, tool.name, row) for row in need.fit(tool.schema)]
    rows = [(each.arguments, each.problem) for each in proposals]
    return SelectedRows(tool, rows, definition.redactor.text(need.warnings))


def freeze(thread: ThreadState, definition: Definition, call: Call, selected: SelectedRows) -> None:
    tool, rows, channel = selected.tool, selected.rows, thread.channel
    is_on = tool.name in definition.tools and definition.offered(channel, tool.name, thread.changes)
    if not (is_on or tool.name in definition.ruled_out(channel)):
        settle(thread, call, CallState.REFUSED, _no_such_tool(tool.name))
    elif not rows:
        settle(thread, call, CallState.FAILED, "The query gives no rows.")
    elif all(problem for _, problem in rows):
        settle(thread, call, CallState.FAILED, f"No row fits the tool. Row 1: {rows[0][1]}")
    else:
        call.state, call.pauses = move(call.state, CallState.PENDING), call.pauses + 1
        call.is_bulk, call.line = True, f"{title_of(tool)}, for {counted(len(rows), 'row')}"
        call.row_risk = tool.risk
        bulk = Bulk(
            call_id=call.id,
            thread_id=thread.id,
            tool=tool.name,
            fingerprint=tool.fingerprint,
            size=len(rows),
            warnings=selected.warnings,
        )
        bulks.add_rows(thread.tx, thread.add(bulk), rows)


def _no_such_tool(name: str) -> str:
    return f"There is no tool named {name!r} in this channel."
