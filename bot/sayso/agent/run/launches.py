"""What a call's tool is given, from the record."""

from copy import deepcopy

from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import Launch
from sayso.agent.run.settle import deciders
from sayso.store.tables import Call, Run
from sayso.store.thread import ThreadState
from sayso_tools.contract import ToolContext


def launch_of(thread: ThreadState, definition: Definition, call: Call) -> Launch:
    settings, run = definition.settings, thread.get(Run, call.run_id)
    tool, card = definition.tool(call.tool), thread.card_of(call)
    assert tool is not None
    channel_settings = settings.channel(thread.channel)
    context = ToolContext(
        requester=run.starter,
        requesters=tuple(call.requesters),
        approvers=tuple(deciders(thread, call)),
        channel=thread.channel,
        thread=run.thread_ts or "",
        idempotency_key=call.id,
        workspace=channel_settings.workspace,
        answers=tuple(call.answers),
        confirmed=bool(thread.revision(call).confirmation),
        callback_url=definition.callback_url(call.callback_token) if call.callback_token else "",
        approved_basis=card.basis if card else "",
        _legacy_encoding=channel_settings.legacy_encoding,
    )
    timeout = tool.timeout or settings.agent.tool_timeout
    arguments = deepcopy(thread.revision(call).arguments)  # A tool may change what it is given.
    return Launch(call.id, tool, arguments, context, timeout, is_step=call.parent_id is not None)
