"""What a rehearsal will do, and then doing it."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from sayso.domain.money import dollars
from sayso.settings import Conduct, ConfigError, Settings
from sayso.settings.errors import did_you_mean
from sayso_handlers.doctor.slack_link import channel_names, connect
from sayso_handlers.http.server import Address
from sayso_handlers.rehearsal import posts
from sayso_handlers.rehearsal.clicks import check_clicks
from sayso_handlers.rehearsal.meter import ALLOWANCE, models_of, most_usd
from sayso_handlers.rehearsal.model_run import check_model
from sayso_handlers.rehearsal.observations import Observation
from sayso_handlers.rehearsal.thread import RehearsalThread
from sayso_handlers.rehearsal.watched import WatchedApi
from sayso_handlers.slack.client.api import SlackFailure
from sayso_handlers.slack.client.installation import Identity, authenticate, check_tokens

_SLACK_TIMEOUT = aiohttp.ClientTimeout(total=15)


@dataclass(frozen=True)
class RehearsalPlan:
    settings: Settings
    me: Identity
    channel: str
    channel_name: str
    conduct: Conduct
    address: Address
    wait: int
    """Seconds for the click and the form. With none, Slack is not listened to at all."""

    def __str__(self) -> str:
        most = most_usd(self.settings, self.conduct)
        cost = "unknown" if most is None else f"{dollars(math.ceil(most * 100) / 100)} at most"
        host, port = self.address
        way = "Socket Mode" if self.settings.env.slack_app_token else f"HTTP at {host}:{port}"
        steps = [
            f"post one thread in #{self.channel_name}, with about 20 made-up messages and a small "
            "file, and then delete it. Everyone there can see it meanwhile;",
            self.wait and f"wait up to {self.wait} seconds for your click and form, over {way};",
            f"send a made-up task to {', '.join(models_of(self.conduct))}. That takes at most "
            f"{ALLOWANCE.prompt:,} tokens in and {ALLOWANCE.output_tokens:,} out. "
            f"The cost is {cost}.",
        ]
        listed = "".join(f"- {step}\n" for step in steps if step)
        return f"This will:\n{listed}It uses neither your tools nor your database."

    async def perform(self, show: Callable[[Observation | str], None]) -> None:
        """Text is for whoever is at the terminal. If this is cancelled, it still cleans up."""
        with TemporaryDirectory(prefix="sayso-rehearsal-") as folder:
            settings = _throwaway(self.settings, Path(folder, "rehearsal.db"))
            async with aiohttp.ClientSession(timeout=_SLACK_TIMEOUT) as session:
                api = WatchedApi(session, check_tokens(settings), settings.env.slack_api_url)
                thread = RehearsalThread(api, self.me, self.channel)
                try:
                    await self._in_slack(thread, settings, show)
                finally:
                    clearing = asyncio.create_task(thread.clear())
                    try:
                        await asyncio.shield(clearing)
                    finally:  # Even if Ctrl-C comes just now.
                        show(await clearing)
            for row in await check_model(settings, self.conduct):
                show(row)

    async def _in_slack(
        self, thread: RehearsalThread, settings: Settings, show: Callable[[Observation | str], None]
    ) -> None:
        show(await posts.open_thread(thread))
        if thread.root is None:
            return show(Observation("skip", "slack", "The rest needs the thread"))
        for check in (posts.check_search, posts.check_reaction, posts.check_status):
            show(await check(thread))
        for checks in (posts.check_messages, posts.check_file):
            async for row in checks(thread):
                show(row)
        if not self.wait:
            return show(Observation("skip", "click", "`--wait` is 0"))
        for row in await check_clicks(thread, settings, self.address, self.wait, show):
            show(row)
        return None


async def prepare(settings: Settings, written: str, address: Address, wait: int) -> RehearsalPlan:
    """It only reads. Raises ConfigError."""
    check_tokens(settings)
    async with connect(settings) as api:
        me, _ = await authenticate(api)
        try:
            names = await channel_names(api)
        except SlackFailure as failure:
            problem = f"Slack would not list the channels ({failure.code}). Run `sayso doctor`."
            raise ConfigError(problem) from None
    wanted = written.strip().removeprefix("#").lower()
    ids = {key.lower(): id for id, name in names.items() for key in (id, name)}
    if (channel := ids.get(wanted)) is None:
        known = [f"#{name}" for name in names.values()]
        advice = did_you_mean(f"#{wanted}", known, "If it is private, invite the bot first.")
        raise ConfigError(f"--live: the bot sees no such channel. {advice}")
    conduct = settings.with_channel_ids(names).channel(channel).conduct
    return RehearsalPlan(settings, me, channel, names[channel], conduct, address, wait)


def _throwaway(settings: Settings, file: Path) -> Settings:
    """The tokens and the provider, with none of the team's policy, tools, schedules or records."""
    database = {"database_url": f"sqlite:///{file}", "database_file": file}
    return Settings.model_construct(
        path=settings.path,
        env=settings.env.model_copy(update=database),
        secret_values=settings.secret_values,
        provider=settings.provider,
        prices=settings.prices,
    )
