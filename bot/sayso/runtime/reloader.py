"""Applies a changed config to the running process, and compares it with the other replicas'."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from sayso.agent.definition.definition import Definition
from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso.agent.run.alerts import alert_admins
from sayso.domain.notices import Alert
from sayso.domain.reloads import ReloadResult
from sayso.facade.conversations import FrontDoor
from sayso.facade.replicas import who_has_what
from sayso.redaction import Redactor
from sayso.runtime.app import Agent
from sayso.runtime.mcp_servers import ServedTools
from sayso.settings import ConfigError, Settings, load_settings
from sayso.settings.rereading import check_mixture, differences, read_code, with_policy_of
from sayso.settings.toolbox import approver_files, fit_tools
from sayso.store import replicas
from sayso.store.engine.database import StoreError, Transaction
from sayso.store.replicas import Asked, ReplicaLine, RollCall
from sayso.store.tables import new_id
from sayso_tools.python.loader import LoadedTools
from sayso_tools.support.events import is_set_within

log = structlog.get_logger()

_REST = 1
_REST_AFTER_ERROR = 30
_BROKE = "Something went wrong inside Sayso. The error is in the log."


class Reloader:
    def __init__(
        self,
        definition: Definition,
        door: FrontDoor,
        agent: Agent,
        has_news: asyncio.Event,
        sources: LoadedTools,
        served: ServedTools,
        resolve: Callable[[Settings], Awaitable[Settings]],
        find_flaws: Callable[[Definition], list[str]],
    ) -> None:
        """`resolve` does what start-up does with the names and scopes that settings need."""
        self._definition, self._database, self._agent = definition, door.database, agent
        self._sources, self._served, self._resolve = sources, served, resolve
        self._find_flaws = find_flaws
        self._started = definition.settings
        self._code = read_code([*sources.paths, *approver_files(self._started)])
        """As it was when it was imported."""
        self._id, self._name = new_id(), f"{socket.gethostname()}:{os.getpid()}"
        self._has_news, self._is_wanted = has_news, asyncio.Event()
        self._asked: dict[Asked, bool] = {}
        """Whether a reload has been begun for each."""
        self._digests: set[str] = set()

    def request(self) -> None:
        """Requests that come during a reload make one more, which reads the file afresh."""
        self._is_wanted.set()

    async def run(self) -> None:
        """Until cancelled. The roll is answered even while a reload waits for Slack."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_answering())
                while await self._is_wanted.wait():
                    self._is_wanted.clear()
                    await self._reload()
        finally:
            with suppress(StoreError):
                await self._database.transact(replicas.leave, self._id)

    @property
    def _me(self) -> ReplicaLine:
        return ReplicaLine(self._id, self._name, self._definition.settings.digest)

    # Reloading

    async def _reload(self) -> None:
        asked = [each for each, is_begun in self._asked.items() if not is_begun]
        self._asked |= dict.fromkeys(asked, True)
        result = await self._apply_file()
        facts = result.model_dump(exclude_defaults=True)
        if result.problem:
            log.error("the config was not reloaded", **facts)
        elif result.needs_restart:
            log.warning("config reloaded, but some of it needs a restart", **facts)
        elif result.warnings:
            log.warning("config reloaded, but some of its rules look wrong", **facts)
        else:
            log.info("config reloaded", **facts)
        await self._database.transact_until_up(replicas.record_reload, self._me, result, asked)

    async def _apply_file(self) -> ReloadResult:
        old, redactor = self._definition.settings, self._definition.redactor
        needs_restart, problem = [], None
        try:
            written = await asyncio.to_thread(load_settings, old.path)
            redactor = Redactor([*old.secret_values, *written.secret_values])
            new = with_policy_of(written, self._started)
            needs_restart = differences(new, written) + self._changed_files(written)
            check_mixture(new, written, self._started)
            tools = await asyncio.to_thread(fit_tools, new, self._sources, LOOP_TOOLS)
            self._code = read_code(approver_files(new)) | self._code
            new = await self._resolve(new)
            await self._agent.adopt(new, lambda: tools | self._served(new))
        except ConfigError as error:
            problem = redactor.text(str(error))
        except Exception:  # No file may bring the process down.
            log.exception("a reload failed")
            problem = _BROKE
        now = self._definition.settings
        return ReloadResult(
            before=old.digest,
            after=now.digest,
            changed=redactor.value(differences(old, now)),
            needs_restart=redactor.value(needs_restart),
            warnings=[] if problem else redactor.value(await self._warnings()),
            problem=problem,
        )

    async def _warnings(self) -> list[str]:
        try:
            return await asyncio.to_thread(self._find_flaws, self._definition)
        except Exception:  # The config is in force by now, and must be reported as such.
            log.exception("the rules could not be checked")
            return []

    def _changed_files(self, written: Settings) -> list[str]:
        then, now = self._code, read_code([*self._sources.paths, *self._code])
        changed = [file.name for file in then | now if then.get(file) != now.get(file)]
        return changed if written.dotenv == self._started.dotenv else [".env", *changed]

    # Among replicas

    async def answer_roll(self) -> bool:
        """Returns whether an admin is waiting for a report."""
        roll = await self._database.transact_aside(self._answer_roll)
        self._asked = {each: self._asked.get(each, False) for each in roll.asked}
        if not all(self._asked.values()):
            self.request()
        digests = {replica.digest for replica in roll.replicas}
        if len(digests) > 1 and digests != self._digests:
            log.warning("the replicas' configs differ", configs=who_has_what(roll.replicas))
        elif len(digests) == 1 < len(self._digests):
            log.info("the replicas' configs agree again")
        self._digests = digests
        return roll.has_open_requests

    async def _keep_answering(self) -> None:
        while True:
            self._has_news.clear()
            try:
                is_awaited = await self.answer_roll()
            except StoreError:  # The worker reports an outage.
                is_awaited = True
            except Exception:
                log.exception("could not read the list of replicas")
                await asyncio.sleep(_REST_AFTER_ERROR)
                continue
            # On SQLite, all news comes from this process.
            rest = _REST if is_awaited or self._database.is_postgres else None
            await is_set_within(self._has_news, rest)

    def _answer_roll(self, tx: Transaction) -> RollCall:
        if (roll := replicas.answer_roll(tx, self._me)).is_for_admins:
            text = (
                "My replicas have had different configs for a while, so a request may be judged "
                "by either. Give them the same `sayso.toml`, and type `/sayso reload`."
            )
            alert_admins(tx, Alert(text=text, channel="", quote=who_has_what(roll.replicas)))
        return roll
