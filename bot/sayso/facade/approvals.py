"""Approvals for other programs. A client can ask, and can never decide."""

import asyncio
import hashlib
import time
from contextlib import suppress
from functools import partial
from hmac import compare_digest

from sayso.agent.approval.call_terms import FactsByQuery
from sayso.agent.approval.lookups import FactFinder
from sayso.agent.authorising import LookUp
from sayso.agent.definition.definition import Definition
from sayso.domain.approvals import (
    ApiRefusal,
    Approval,
    ApprovalStatus,
    AskBody,
    ConsumeBody,
    OutcomeBody,
    Problem,
)
from sayso.domain.arguments import OverLimit, TooLarge, canonical, check_limits
from sayso.domain.directory import CannotTellYet
from sayso.facade import client_requests
from sayso.facade.conversations import FrontDoor, StoreError
from sayso.store.client_requests import undecided
from sayso_tools.contract import Arguments
from sayso_tools.support.events import is_set_within

_LOOK_EVERY = 0.2
_PAUSES_FOR_A_FIRST_WORD = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


class ApprovalDesk:
    """Its methods raise ApiRefusal, or StoreError."""

    def __init__(self, definition: Definition, door: FrontDoor, fact_finder: FactFinder) -> None:
        self._definition = definition
        self._database = door.database
        self._fact_finder = fact_finder
        self._refilled_at = dict.fromkeys(definition.settings.clients, 0.0)
        self._polls: dict[asyncio.Event, str] = {}
        self._has_polls = asyncio.Event()
        self._is_closed = False

    def admit(self, token: str) -> str:
        """The client that has this token, if it is within its rate."""
        clients, given = self._definition.settings.clients, _hashed(token)
        owners = [
            name
            for name, client in clients.items()
            for each in client.token
            if compare_digest(_hashed(each), given)
        ]
        if not owners:
            raise ApiRefusal(Problem.UNAUTHORIZED, "Send a client's token as a Bearer token.")
        client, now = owners[0], time.monotonic()
        limit = clients[client].requests_per_minute
        used = max(self._refilled_at[client] - now, 0)
        if used > 60 - 60 / limit:
            why = f"{client} is over its limit of {limit:,} requests a minute."
            raise ApiRefusal(Problem.RATE_LIMITED, why)
        self._refilled_at[client] = now + used + 60 / limit
        return client

    async def actions(self, client: str) -> list[str]:
        definition = self._definition.snapshot()
        return await self._database.transact(client_requests.named_actions, definition, client)

    async def ask(self, client: str, key: str, body: AskBody) -> Approval:
        self._check(body.arguments)
        transact, definition = self._database.transact, self._definition.snapshot()
        request_id = await transact(client_requests.store, definition, client, key, body)
        for pause in _PAUSES_FOR_A_FIRST_WORD:  # So that `allow` needs no second request.
            await asyncio.sleep(pause)
            approval, is_judged = await transact(client_requests.read, client, request_id)
            if is_judged:
                break
        return approval

    async def wait_for(self, client: str, request_id: str, seconds: float) -> Approval:
        deadline = time.monotonic() + seconds
        read = partial(client_requests.read, client=client, request_id=request_id)
        has_news = False
        while True:
            # News goes past the queue, where it would wait for the edits of every decided card.
            transact = self._database.transact_ahead if has_news else self._database.transact
            approval, _ = await transact(read)
            is_over = self._is_closed or time.monotonic() >= deadline
            if is_over or approval.status is not ApprovalStatus.PENDING:
                return approval
            del approval  # Its arguments can be large, and a thousand may be waiting.
            has_news = await self._until_decided(request_id, deadline - time.monotonic())

    async def cancel(self, client: str, request_id: str) -> Approval:
        return await self._database.transact(client_requests.cancel, client, request_id)

    async def consume(self, client: str, request_id: str, body: ConsumeBody) -> Approval:
        known: FactsByQuery = {}
        while True:
            definition = self._definition.snapshot()
            result = await self._database.transact(
                client_requests.consume, definition, client, request_id, body, known
            )
            if isinstance(result, ApiRefusal):
                raise result
            if not isinstance(result, LookUp):
                return result
            try:
                known = {each: await self._fact_finder.facts(each) for each in result.queries}
            except CannotTellYet:
                why = "Slack cannot say at the moment whether the approvers may still decide."
                raise ApiRefusal(Problem.UNAVAILABLE, why) from None

    async def report(self, client: str, request_id: str, body: OutcomeBody) -> Approval:
        clean = body.model_copy(update={"text": self._definition.redactor.text(body.text)})
        return await self._database.transact(client_requests.report, client, request_id, clean)

    async def run(self) -> None:
        """Until cancelled. Then the long polls are answered, so that none holds up a shutdown."""
        try:
            await self._watch()
        finally:
            self._is_closed = True
            for poll in self._polls:
                poll.set()

    async def _watch(self) -> None:
        """One query serves all long polls, wherever the decisions are made."""
        while await self._has_polls.wait():
            await asyncio.sleep(_LOOK_EVERY)
            polls = dict(self._polls)
            if not polls:
                self._has_polls.clear()
                continue
            with suppress(StoreError):
                pending = await self._database.transact_ahead(undecided)
                for decided, request_id in polls.items():
                    if request_id not in pending:
                        decided.set()

    async def _until_decided(self, request_id: str, seconds: float) -> bool:
        self._polls[decided := asyncio.Event()] = request_id
        self._has_polls.set()
        try:
            return await is_set_within(decided, seconds)
        finally:
            del self._polls[decided]

    def _check(self, arguments: Arguments) -> None:
        limits = self._definition.settings.limits
        try:
            check_limits(arguments, limits.argument_depth, limits.argument_bytes)
        except OverLimit as over:
            problem = Problem.TOO_LARGE if isinstance(over, TooLarge) else Problem.BAD_REQUEST
            raise ApiRefusal(problem, f"The arguments are {over}.") from None
        # A card that showed anything else would not show what is to run.
        if canonical(self._definition.redactor.value(arguments)) != canonical(arguments):
            why = "The arguments hold one of Sayso's secrets, a NUL or a number that is not finite."
            raise ApiRefusal(Problem.BAD_REQUEST, why)


def _hashed(token: str) -> bytes:
    """So that comparing takes as long for a token of any length."""
    return hashlib.sha256(token.encode(errors="replace")).digest()
