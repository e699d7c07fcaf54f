"""What a call's tool is given, from the record."""

from copy import deepcopy
from dataclasses import replace

from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import Launch
from sayso.agent.run.settle import deciders
from sayso.agent.run.sign_ins import visited
from sayso.store.tables import Call, Run, Undo
from sayso.store.thread import ThreadState
from sayso_tools.contract import Arguments, Output, Preview, Tool, ToolContext, ToolError


def launch_of(thread: ThreadState, definition: Definition, call: Call) -> Launch:
    settings, run = definition.settings, thread.get(Run, call.run_id)
    tool, card = definition.tool(call.tool), thread.card_of(call)
    assert tool is not None
    key, conversation = call.id, thread.id
    if call.undoes:
        undo = thread.get(Undo, call.undoes)
        tool, key = _in_reverse(tool, undo.result), f"undo-{undo.call_id}-{undo.round}"
        conversation = undo.thread_id
    channel_settings = settings.channel(thread.channel)
    context = ToolContext(
        requester=run.starter,
        requesters=tuple(call.requesters),
        approvers=tuple(deciders(thread, call)),
        channel=thread.channel,
        thread=run.thread_ts or "",
        idempotency_key=key,
        workspace=channel_settings.workspace,
        answers=tuple(call.answers),
        confirmed=bool(thread.revision(call).confirmation),
        callback_url=definition.callback_url(call.callback_token) if call.callback_token else "",
        approved_basis=card.basis if card else "",
        _conversation=conversation,
        _visited=visited(thread, call),
        _legacy_encoding=channel_settings.legacy_encoding,
    )
    timeout = tool.timeout or settings.agent.tool_timeout
    arguments = deepcopy(thread.revision(call).arguments)  # A tool may change what it is given.
    return Launch(call.id, tool, arguments, context, timeout, is_step=call.parent_id is not None)


def _in_reverse(tool: Tool, result: str | None) -> Tool:
    undo = tool.undo

    async def run(arguments: Arguments, ctx: ToolContext) -> str | Output:
        if undo is None:
            raise ToolError("The tool no longer has an undo.")
        return await undo.run(arguments, result, ctx)

    async def preview(arguments: Arguments, ctx: ToolContext) -> Preview:
        return await undo.preview(arguments, result, ctx) if undo and undo.preview else Preview()

    return replace(tool, run=run, preview=preview, describe=None, undo=None)
