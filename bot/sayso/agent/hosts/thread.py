"""What a running tool may ask of its thread."""

import asyncio
from collections.abc import Sequence
from typing import Any

from sayso.agent.execution.executor import CallClock, Launch
from sayso.agent.hosts.judgments import judge
from sayso.agent.hosts.memory import KnowledgeHost
from sayso.agent.hosts.past_actions import past_actions
from sayso.agent.hosts.progress import ProgressRelay
from sayso.agent.hosts.schedules import ScheduleHost
from sayso.agent.run import lifecycle, skills
from sayso.agent.run.questions import ask, fit_question
from sayso.agent.services import Services
from sayso.domain.directory import LookupFailed
from sayso.domain.transitions import WaitState
from sayso.store import blobs
from sayso.store.lanes.leases import Lease
from sayso.store.tables import Call, StoredResult, Wait
from sayso.store.thread import ThreadState
from sayso_tools.contract import ToolError
from sayso_tools.host import ActionQuery, ChannelMessage, Dataset, JudgmentRequest, SkillStep

_LIVE_WAIT = 600
_POLL = 0.25  # Another replica may take the answer in.


class ThreadHost:
    def __init__(self, lease: Lease, services: Services, launch: Launch, clock: CallClock) -> None:
        self._lease = lease
        self._services = services
        self._call_id, self._channel = launch.call_id, launch.context.channel
        self._clock = clock
        self._channel_settings = services.definition.settings.channel(self._channel)
        self.progress = ProgressRelay(lease, launch.call_id)
        self.schedules = ScheduleHost(lease, services, launch)
        limits = services.definition.settings.limits
        self.knowledge = KnowledgeHost(lease, limits, launch.call_id)

    async def result_names(self) -> list[str]:
        return await self._lease.transact(ThreadState.result_names)

    async def result(self, name: str) -> Dataset:
        def find(thread: ThreadState) -> StoredResult:
            if name not in (names := thread.result_names()):
                listed = ", ".join(names) or "none"
                raise ToolError(f"Nothing is stored under that name. This thread has: {listed}.")
            return thread.get(StoredResult, (thread.id, name))

        row = await self._lease.transact(find)
        return Dataset(await blobs.load(self._lease.database, row.blob), row.layout, row.summary)

    async def recent_messages(self, limit: int, thread: str | None = None) -> list[ChannelMessage]:
        try:
            return await self._services.directory.recent(self._channel, limit, thread)
        except LookupFailed as error:
            raise ToolError(f"Slack did not give the history ({error}).") from None

    async def past_actions(self, query: ActionQuery) -> list[dict[str, Any]]:
        return await past_actions(self._lease, self._services.directory, self._call_id, query)

    async def ask(self, question: str, options: Sequence[str] = ()) -> str | None:
        """The one wait that holds a task, since the other side holds a connection."""
        async with self._clock.stopped() as waited:
            if (left := min(self._channel_settings.approval_timeout, _LIVE_WAIT) - waited) <= 0:
                return None
            text, choices = fit_question(self._services.redactor, question, options)
            wait_id = await self._lease.transact(self._open, text, choices, left)
            while (state := await self._lease.transact(_look, wait_id)) is WaitState.OPEN:
                await asyncio.sleep(_POLL)
            if state is not WaitState.ANSWERED:
                return None
            return await self._lease.transact(lambda thread: self._call(thread).answers[-1])

    def report_progress(self, words: str) -> None:
        self._clock.extend()
        self.progress.report(self._services.redactor.text(words))

    async def judge(self, request: JudgmentRequest) -> str:
        return await judge(self._lease, self._services, self._channel_settings.conduct, request)

    async def steps(self) -> list[SkillStep]:
        return await self._lease.transact(
            lambda thread: skills.steps_of(thread, self._call(thread))
        )

    async def keep_judgment(self, step: SkillStep, name: str) -> None:
        def keep(thread: ThreadState) -> None:
            skills.keep_judgment(thread, self._call(thread), step, name)

        await self._lease.transact(keep)

    def _open(self, thread: ThreadState, text: str, options: list[str], timeout: float) -> str:
        wait = ask(thread, self._call(thread), timeout, text, options)
        lifecycle.pause(thread, wait)
        return wait.id

    def _call(self, thread: ThreadState) -> Call:
        return thread.get(Call, self._call_id)


def _look(thread: ThreadState, wait_id: str) -> WaitState:
    if (state := thread.get(Wait, wait_id).state) is not WaitState.OPEN:
        lifecycle.work(thread)
    return state
