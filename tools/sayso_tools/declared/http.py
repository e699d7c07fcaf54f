"""A tool that sends one HTTP request, which may start a job."""

from sayso_tools.contract import Arguments, Output, ToolContext, ToolError
from sayso_tools.declared.config import HttpTool
from sayso_tools.declared.request import RequestTemplate, check_header_name, stand_ins
from sayso_tools.declared.signature import CALLBACK, Mistake, Placeholders
from sayso_tools.declared.status import JobStatus
from sayso_tools.waits import Pending


class HttpAction:
    def __init__(self, table: HttpTool) -> None:
        pending, placeholders = table.pending, Placeholders(table.parameters)
        if pending and CALLBACK in table.parameters:
            raise Mistake(f"parameters.{CALLBACK}", "with `pending`, Sayso gives this. Remove it.")
        check_header_name("idempotency_header", table.idempotency_header)
        self._table = table
        self._request = RequestTemplate(
            table,
            placeholders.beside([CALLBACK] if pending else []),
            table.proxy,
            reserved_header=table.idempotency_header,
            is_signed_in=bool(table.connection),
        )
        self._calls_back = bool(pending) and placeholders.is_used(CALLBACK)
        self._status = None
        if pending and pending.status:
            try:
                self._status = JobStatus(pending.status, placeholders, table)
            except Mistake as mistake:
                raise Mistake(f"pending.status.{mistake.key}", mistake.problem) from None
        elif pending and not self._calls_back:
            advice = f"Add pending.status, or send {{{CALLBACK}}} in the request."
            raise Mistake("pending", f"nothing would end the job. {advice}")
        placeholders.check_all_used()
        self.poll = self._status.poll if self._status else None

    def check(self, arguments: Arguments) -> None:
        self._request.check(stand_ins([CALLBACK]) | arguments)
        if self._status:
            self._status.check(arguments)

    def show(self, arguments: Arguments) -> str:
        shown = self._request.show(stand_ins([CALLBACK]) | arguments)
        if self._status:
            shown += f"\n\nThen, until the job ends:\n{self._status.show(arguments)}"
        return shown

    async def run(self, arguments: Arguments, ctx: ToolContext) -> str | Output:
        from sayso_tools.builtin.web.client import RequestFailed  # aiohttp is slow to import.

        if self._calls_back and not ctx.callback_url:
            raise ToolError("There is no address for a callback here, so nothing was started.")
        table, headers = self._table, []
        if table.risk != "read" or table.method not in ("GET", "HEAD"):
            headers.append((table.idempotency_header, ctx.idempotency_key))
        response = await self._request.send({CALLBACK: ctx.callback_url} | arguments, ctx, headers)
        if response.status >= 400:
            failure = ToolError if response.status < 500 else RequestFailed
            raise failure(await response.complaint(ctx._legacy_encoding))
        if response.status >= 300:  # After a write, a redirect often means that it worked.
            raise RequestFailed(f"{response.status_line}. This tool does not follow redirects.")
        if not (pending := table.pending):
            return await response.result(ctx._legacy_encoding)
        state = await self._status.state_of(response, arguments, ctx) if self._status else None
        raise Pending("", state, pending.timeout, pending.poll_every)
