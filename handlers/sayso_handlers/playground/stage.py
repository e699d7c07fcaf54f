"""Everything behind the playground's page: a local Slack, a model, and the real bot between."""

import asyncio
import os
import secrets
import sys
import traceback
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self
from urllib.parse import quote

from sayso.facade.conversations import RunReport, open_front_door
from sayso.settings import AgentTable, ConfigError, Environment, Settings, load_settings
from sayso_handlers.slack.client.installation import allows_guests
from sayso_handlers.slack.client.manifest import SIGN_IN_PATH, build_manifest
from sayso_handlers.standins.slack import SlackServer
from sayso_handlers.standins.slack.changes import ChangeFeed

from .addresses import port_for, reserved_port
from .bot_process import run_bot
from .cast import Cast, Persona
from .guided_requests import GUIDES
from .sample_team import SampleTeam, ShownTable
from .scripted_model import ScriptedModel
from .shell_lines import ShellLine, audit_line, shell_lines
from .stories import read_stories
from .suggestions import Suggestion, suggest_calls
from .tether import tethered_python

__all__ = ["Persona", "ShownTable", "Stage", "Suggestion"]

BotState = Literal["starting", "ready", "stopped"]

_START_SECONDS = 120
_WATCH_SECONDS = 0.25
_KEPT_CALLS = 200
# Long enough to mend a broken config and restart.
_RETRY_DELAYS = (0, *[1] * 600)


class Stage:
    """Without a config, it plays the sample team. On entry the bot is ready, or has failed."""

    def __init__(self, config: Path | None) -> None:
        self.slack = SlackServer(retry_delays=_RETRY_DELAYS)
        self.scripted = not os.environ.get("ANTHROPIC_API_KEY")
        self.model_name = AgentTable().model
        self.suggestions: list[Suggestion] = []
        self.shell_lines: list[ShellLine] = []
        self.bot_state: BotState = "starting"
        self.bot_error: str | None = None

        self._own_config = config
        self._sample: SampleTeam | None = None
        self._stories: list[Suggestion] = []
        self._secret_key = secrets.token_urlsafe()
        self._cast = Cast(self.slack)
        self._changes = ChangeFeed()
        self._restarting = asyncio.Lock()
        self._bot: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="sayso-playground-")))
            self._port, calendar = stack.enter_context(reserved_port()), None
            if self._own_config:
                self.config = self._own_config.absolute()
            else:
                self._sample = SampleTeam(folder / "sample", stack.enter_context(reserved_port()))
                self.config = self._sample.config
                # It stands for a hosted service, so it outlives the bot's restarts.
                serving = tethered_python(*self._sample.calendar_command, environ=os.environ)
                calendar = (await stack.enter_async_context(serving)).stdout
                self.suggestions = await asyncio.to_thread(self._sample.suggestions)
            self._database = folder / "sayso.db"
            self._database_url = f"sqlite:///{quote(str(self._database))}"
            # Not the team's settings, which may be broken.
            records = Settings(path=self.config, env=Environment(database_url=self._database_url))
            self._door = await stack.enter_async_context(open_front_door(records))
            self._model = await stack.enter_async_context(ScriptedModel())
            await stack.enter_async_context(self.slack)
            stack.callback(self.slack.subscribe(self._slack_changed))
            stack.push_async_callback(_end, asyncio.create_task(self._watch_records()))
            stack.push_async_callback(self._close_bot)
            await self.restart_bot()
            if self._own_config:  # Last, so that the page opens on one of the config's own.
                self._cast.add_channel("#general")
            if calendar:
                await calendar.readline()  # It says when it listens.
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    @property
    def people(self) -> list[Persona]:
        return self._cast.people

    async def restart_bot(self) -> None:
        """Load the config and the tools afresh. Returns once the bot is ready, or has failed."""
        async with self._restarting:
            self._set_state("starting")
            # The task does all of it, so a caller that goes away leaves no restart half done.
            self._bot = asyncio.create_task(self._replace_bot(self._bot))
            with suppress(TimeoutError):  # It stays "starting", and may be restarted again.
                await self._changes.until(lambda: self.bot_state != "starting", _START_SECONDS)

    async def post_as(self, app: str, channel: str, text: str) -> str:
        apps = self._cast.apps
        if app.upper() not in apps or not text:
            named = ", ".join(apps) or "none"
            raise ValueError(f"Give an app's id and a message. The triggers name {named}.")
        return await self.slack.app_say(apps[app.upper()], channel, text)

    async def run_in(self, channel: str, root_ts: str) -> RunReport | None:
        return await self._door.run_in(channel, root_ts)

    async def data(self) -> list[ShownTable]:
        return await asyncio.to_thread(self._sample.tables) if self._sample else []

    def subscribe(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` when the bot's state, a run or the data may have changed."""
        return self._changes.subscribe(listener)

    async def _replace_bot(self, previous: asyncio.Task[None] | None) -> None:
        await _end(previous)
        await self.slack.drop_sockets()
        try:
            port, environ = self._prepare()
            async with asyncio.TaskGroup() as group:
                welcome = group.create_task(self._welcome_bot(environ))
                error = await run_bot(self.config, port, environ)
                welcome.cancel()
        except ConfigError as mistake:
            error = str(mistake)
        except Exception:  # Nobody awaits this task, and the page must not say "starting" for ever.
            error = traceback.format_exc()
        self._set_state("stopped", error)

    async def _welcome_bot(self, environ: dict[str, str]) -> None:
        await self.slack.until(lambda: self.slack.connections, timeout=float("inf"))
        self._set_state("ready")
        if not self._sample:
            calls, told = await suggest_calls(self.config, environ), self._stories
            channels = {story.channel for story in told}
            self.suggestions = [*told, *(call for call in calls if call.channel not in channels)]
            self._changes.announce()

    async def _close_bot(self) -> None:
        await _end(self._bot)
        self._set_state("stopped")

    def _prepare(self) -> tuple[int, dict[str, str]]:
        """Set the stage for the config as it is now, and return the bot's port and environment."""
        # The environment beats .env, so the team's real workspace and database are out of reach.
        environ = os.environ | {
            "SLACK_API_URL": self.slack.api_url,
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "SLACK_APP_TOKEN": self.slack.app_token,
            "SLACK_SIGNING_SECRET": self.slack.signing_secret,
            "SLACK_CLIENT_ID": self.slack.client_id,
            "SLACK_CLIENT_SECRET": self.slack.client_secret,
            "SAYSO_DATABASE_URL": self._database_url,
            "SAYSO_SECRET_KEY": self._secret_key,
            "SAYSO_PUBLIC_URL": f"http://127.0.0.1:{self._port}",
        }
        if self._sample:  # Its MCP server needs this Python's libraries.
            environ["PATH"] = os.pathsep.join(
                [str(Path(sys.executable).parent), *os.get_exec_path()]
            )
        # A proxy could not reach the servers on this machine.
        direct = environ.get("no_proxy") or environ.get("NO_PROXY")
        if direct != "*":
            environ["no_proxy"] = f"{direct},127.0.0.1" if direct else "127.0.0.1"
        settings = load_settings(self.config, environ)
        port = port_for(settings, self._port)
        address = environ["SAYSO_PUBLIC_URL"] = f"http://127.0.0.1:{port}"
        sign_in = address + SIGN_IN_PATH if settings.sign_ins else None
        self.slack.install(build_manifest(agent=not allows_guests(settings), sign_in=sign_in))
        self._cast.add_those_named_in(settings)
        self.shell_lines = list(shell_lines(settings, port))
        if not self._sample:
            self.shell_lines.append(audit_line(self.config, environ))
            self._stories, guides = read_stories(self.config)
            self.suggestions, self._model.guides = self._stories, guides or GUIDES
        provider = settings.provider
        is_elsewhere = provider.name != "anthropic" or provider.url
        self.scripted = not (settings.env.anthropic_api_key or provider.key or is_elsewhere)
        self.model_name = settings.agent.model
        if self.scripted:
            environ["ANTHROPIC_BASE_URL"] = self._model.url
            environ["ANTHROPIC_API_KEY"] = self._model.api_key
        return port, environ

    def _set_state(self, state: BotState, error: str | None = None) -> None:
        self.bot_state, self.bot_error = state, error
        self._changes.announce()

    def _slack_changed(self) -> None:
        del self.slack.calls[:-_KEPT_CALLS]
        self._changes.announce()

    async def _watch_records(self) -> None:
        """A run can take a step without a word to Slack, but not without a write to its log."""
        log, seen = Path(f"{self._database}-wal"), 0
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            with suppress(FileNotFoundError):
                if (written := log.stat().st_mtime_ns) != seen:
                    seen = written
                    self._changes.announce()


async def _end(task: asyncio.Task[None] | None) -> None:
    if task:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
