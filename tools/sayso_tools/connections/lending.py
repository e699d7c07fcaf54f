"""Handing a call the token of its own owner, and of nobody else."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from sayso_tools.connections.keyring import Keyring, SignInFailed, TokenDemand, demand_in
from sayso_tools.contract import EVERYONE, Arguments, NoResult, Output, Tool, ToolContext, ToolError
from sayso_tools.waits import NeedsSignIn

T = TypeVar("T")

_SHARE_OF_TIMEOUT = 0.5
"""Give up well within a call's time, or one that was never sent would count as unknown."""


class _NoToken(ToolError):
    pass


def owner_of(is_personal: bool, ctx: ToolContext) -> str:
    if is_personal and not ctx.requester:
        raise _NoToken("This tool acts under a person's own account, and no person started this.")
    return ctx.requester if is_personal else EVERYONE


class Lender:
    def __init__(self, keyring: Keyring, timeout_of: Callable[[str], float]) -> None:
        """`timeout_of` takes a tool's name. A reload may change its answer."""
        self._keyring, self._timeout_of = keyring, timeout_of
        self._fetching: set[asyncio.Task[str]] = set()

    def equipped(self, tool: Tool) -> Tool:
        """Its run, poll and undo get `ctx.access_token`."""
        if not tool.connection:
            return tool

        async def poll(arguments: Arguments, state: Any, ctx: ToolContext) -> str | Output | None:
            assert tool.poll
            try:
                return await self._lend(tool, tool.poll, arguments, state, ctx)
            except _NoToken as error:  # It would pass for the job's own failure.
                raise NoResult(str(error)) from None

        return replace(
            tool,
            run=partial(self._lend, tool, tool.run),
            poll=poll if tool.poll else None,
            undo=tool.undo and replace(tool.undo, run=partial(self._lend, tool, tool.undo.run)),
        )

    async def _lend(self, tool: Tool, part: Callable[..., Awaitable[T]], *given: Any) -> T:
        """The last thing `given` is the context."""
        *values, ctx = given
        due = asyncio.get_running_loop().time() + self._timeout_of(tool.name) * _SHARE_OF_TIMEOUT
        fetch = partial(self._token, due, tool.connection or "", owner_of(tool.is_personal, ctx))
        token = await fetch()
        try:
            return await part(*deepcopy(values), replace(ctx, access_token=token))
        except NeedsSignIn as refusal:  # It has had no effect, and a refresh may be all it needs.
            token = await fetch(token, refusal.challenge)
        try:
            return await part(*values, replace(ctx, access_token=token))
        except NeedsSignIn as refusal:
            raise NeedsSignIn(demand_in(refusal.challenge)) from None

    async def _token(
        self,
        due: float,
        name: str,
        owner: str,
        rejected: str | None = None,
        demand: TokenDemand = None,
    ) -> str:
        # A refresh is left to finish, since its new tokens may be the only ones that still work.
        fetching = asyncio.create_task(self._keyring.token(name, owner, rejected, demand))
        self._fetching.add(fetching)
        fetching.add_done_callback(self._forget)
        try:
            async with asyncio.timeout_at(due):
                await asyncio.wait([fetching])
            return fetching.result()
        except TimeoutError:
            why = "its sign-in server did not answer in time. Try again later"
        except SignInFailed as failure:
            why = f"{failure}. Try again later" if failure.is_passing else str(failure)
        raise _NoToken(f"Nothing was done, since there is no token for {name} just now: {why}.")

    def _forget(self, fetching: asyncio.Task[str]) -> None:
        self._fetching.discard(fetching)
        if not fetching.cancelled():
            fetching.exception()  # Its call may have stopped waiting.
