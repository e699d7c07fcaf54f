"""One connection to a server, and the calls that are in flight on it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from sayso_tools.contract import Arguments, Output, ToolContext, ToolError, host_of
from sayso_tools.mcp.elicitation import after_visit, fill_in, notice_page, page_in
from sayso_tools.mcp.replies import LOST, mend
from sayso_tools.mcp.results import to_output
from sayso_tools.mcp.tasks import TaskBegan, TasksExtension, poll_task
from sayso_tools.waits import NeedsVisit

_MOST_PAGES = 1000
_LISTEN_AGAIN = 5
_CAVEATS = {
    "decline": "[The server asked a question, and it was declined.]",
    "cancel": "[The server asked a question, and it went unanswered.]",
}


@dataclass
class ToolListing:
    """Both by the server's name for the tool."""

    offers: dict[str, types.Tool] = field(default_factory=dict)
    lost: dict[str, str] = field(default_factory=dict)
    """Why each that is malformed cannot be used."""
    has_tasks: bool = False
    """Whether both sides have the tasks extension."""


@dataclass(eq=False)
class _Call:
    context: ToolContext
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    forms: list[asyncio.Task[types.ElicitResult]] = field(default_factory=list)

    async def hear_progress(
        self, progress: float, total: float | None, message: str | None
    ) -> None:
        share = f"{progress / total:.0%}" if total and 0 <= progress <= total else ""
        words = ", ".join(filter(None, [share, message])) or f"{progress:,.10g} so far"
        with suppress(ToolError):  # Outside a thread, there is nobody to tell.
            host_of(self.context).report_progress(words)

    def caveats(self) -> list[str]:
        """A server may carry on without an answer, and report a plain success."""
        actions = {
            form.result().action
            if form.done() and not form.cancelled() and not form.exception()
            else "cancel"
            for form in self.forms
        }
        return [caveat for action, caveat in _CAVEATS.items() if action in actions]


_current: ContextVar[_Call | None] = ContextVar("mcp_call", default=None)


class ServerLink:
    def __init__(
        self, server: str, transport: Any, look_again: Callable[[], None], *, tasks: bool
    ) -> None:
        """`look_again` is called when the tools or the server's health may have changed."""
        self.calls: set[_Call] = set()
        self._server, self._takes_tasks = server, tasks
        self._look_again = look_again
        self._has_strays = self._strays_cost_a_question = False
        self._client = Client(
            transport,
            message_handler=self._hear,
            elicitation_callback=self._elicit,
            extensions=[TasksExtension()] if tasks else [],
            middleware=[notice_page, mend],
            validate_tool_results=False,
            cache=None,
        )

    @property
    def is_spent(self) -> bool:
        """Whether it is idle, and only a new connection could tell whose a question is."""
        return self._strays_cost_a_question and not self.calls

    @asynccontextmanager
    async def opened(self, *, listens: bool = True) -> AsyncIterator[None]:
        """The SDK needs one task to both open and close it."""
        async with self._client:
            listening = asyncio.create_task(self._listen() if listens else asyncio.sleep(0))
            try:
                yield
            finally:
                listening.cancel()
                await asyncio.wait([listening])

    async def tools(self) -> ToolListing:
        """An empty cursor is a cursor. But some servers mean the end by it, and then either refuse
        it or start over.
        """
        extensions = self._client.server_capabilities.extensions or {}
        found = ToolListing(has_tasks=self._takes_tasks and TasksExtension.identifier in extensions)
        cursor, followed = None, set[str | None]()
        for _ in range(_MOST_PAGES):
            try:
                page = await self._client.list_tools(cursor=cursor)
            except MCPError as error:
                if cursor == "" and type(error) is MCPError:  # Not a lost connection or session.
                    return found
                raise
            followed.add(cursor)
            before = len(found.offers) + len(found.lost)
            found.offers |= {offer.name: offer for offer in page.tools}
            found.lost |= dict((page.meta or {})[LOST])
            has_grown = len(found.offers) + len(found.lost) > before
            if (cursor := page.next_cursor) is None or (cursor in followed and not has_grown):
                return found
        raise ValueError("Its list of tools never ends.")

    async def call(self, name: str, arguments: Arguments, context: ToolContext) -> Output:
        call = _Call(context)
        self.calls.add(call)
        token = _current.set(call)
        try:
            result = await self._send(call, name, arguments)
        except TaskBegan as began:
            raise began.as_pending(call.caveats()) from None
        except NeedsVisit:
            raise
        except BaseException as error:
            # After a form, it may have begun to act.
            if not call.forms and (page := page_in(error)):
                raise page from None
            self._has_strays = True  # The server may still be working on it.
            self._look_again()
            raise
        finally:
            _current.reset(token)
            self.calls.remove(call)
            for form in call.forms:
                form.cancel()
            if self.is_spent:
                self._look_again()
        return to_output(result, call.caveats())

    async def _send(self, call: _Call, name: str, arguments: Arguments) -> types.CallToolResult:
        send = partial(
            self._client.call_tool, name, arguments, progress_callback=call.hear_progress
        )
        if visited := call.context._visited:
            try:
                return await send(**after_visit(visited))
            except MCPError as error:  # It starts over if the server's state has run out.
                if error.code != types.INVALID_PARAMS or call.forms:
                    raise
        return await send()

    async def poll(self, state: Any) -> Output | None:
        try:
            return await poll_task(self._client, state)
        except ConnectionClosedError:
            self._look_again()
            return None

    async def _listen(self) -> None:
        """Older servers announce changes unasked."""
        tools = self._client.server_capabilities.tools
        is_modern = self._client.protocol_version in MODERN_PROTOCOL_VERSIONS
        while is_modern and tools and tools.list_changed:
            with suppress(Exception):  # Looking again shows whether the server is gone.
                async with self._client.listen(tools_list_changed=True) as changes:
                    self._look_again()
                    async for _ in changes:
                        self._look_again()
            self._look_again()
            await asyncio.sleep(_LISTEN_AGAIN)

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._look_again()

    async def _elicit(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        if isinstance(params, types.ElicitRequestURLParams):
            problem = "A person can be sent to a page only before a call has begun to act."
            return types.ErrorData(code=types.INVALID_REQUEST, message=problem)
        if call := self._asker():
            # In a task, so that it ends with the call even if the server leaves it open.
            call.forms.append(form := asyncio.create_task(self._ask(call, params)))
            try:
                await asyncio.wait([form])
            finally:
                was_answered = not form.cancel() and not form.cancelled()
            return form.result() if was_answered else types.ElicitResult(action="cancel")
        problem = "Nobody was asked, since the client cannot tell which call asks. Try it again."
        return types.ErrorData(code=types.INVALID_REQUEST, message=problem)

    async def _ask(self, call: _Call, form: types.ElicitRequestFormParams) -> types.ElicitResult:
        async with call.turn:
            try:
                return await fill_in(host_of(call.context), self._server, form)
            except ToolError:  # It must not pass for the call's own "nothing changed".
                return types.ElicitResult(action="cancel")

    def _asker(self) -> _Call | None:
        """The call that a question belongs to, unless that is in any doubt."""
        # The SDK keeps the caller's context for a question that comes as part of its response.
        if call := _current.get():
            return call if call in self.calls else None
        # Otherwise, as over stdio before protocol 2026-07-28, nothing ties it to a call.
        if self._has_strays:
            self._strays_cost_a_question = True
            self._look_again()
            return None
        return next(iter(self.calls)) if len(self.calls) == 1 else None
