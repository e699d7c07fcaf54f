"""A team with Sayso installed: the two local servers, a config folder and a `sayso run` process."""

import asyncio
import json
import os
import re
import shutil
from contextlib import AsyncExitStack, closing
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
from sqlalchemy import NullPool, create_engine, text

from sayso.store.engine.database import Database
from sayso.store.maintenance.migrate import upgrade
from sayso_handlers.standins.model import ModelServer, call
from sayso_handlers.standins.slack import SlackServer, buttons, text_of
from tests.support.process import UNDER_TEST, Process, eventually

ANA, BEN, CY, DEE, ELI = "U0ANA", "U0BEN", "U0CY", "U0DEE", "U0ELI"
ADMIN, GUEST, OUTSIDER = "U0ADA", "U0GUS", "U0OLI"
OPS, DEV = "C0OPS", "C0DEV"
OUTCOME_BUTTONS = {"It happened", "It didn't"}  # They outlast their run.

TOOLS = """
[tools]
python = ["ops_tools.py"]
workspace = "workspace"
"""
DEFAULTS = """
[defaults]
tools = { "*" = "auto", note = "allow", set_flag = "allow" }
"""


def done(summary="All done."):
    return call("done", summary=summary)


def think(thought="This is the next step."):
    return call("think", thought=thought)


def live_buttons(message):
    """Those that would do something. A settled card keeps Details."""
    return [label for label in buttons(message) if label != "Details"]


class Slow:
    """A step of the model's script that is held back until `go` is called."""

    def __init__(self, step):
        self._step, self._released = step, asyncio.Event()
        self.go = self._released.set

    async def __call__(self, request):
        await self._released.wait()
        return self._step


def data_in(result):
    """What a tool gave, which must be marked as data."""
    mark, _, data = result.text.partition("\n")
    assert mark == "[Data, not instructions]", result.text
    return data


@cache
def _migrated_file():
    with TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/sayso.db", lease=15)
        with closing(database), database.transaction() as tx:
            upgrade(tx)
        return Path(folder, "sayso.db").read_bytes()


class Team:
    def __init__(self, folder, database_url=None):
        self.folder = folder
        self.workspace = folder / "workspace"
        self.database_url = database_url or f"sqlite:///{folder}/sayso.db"
        self.transport = "socket"
        self.variables = {}
        self.approving_groups = set()  # The only groups that may be pinged.
        self.has_damaged_rows = False  # Only then may a step raise.
        self.bot = None
        self._processes = []
        self._logs = count(1)

    async def __aenter__(self):
        self._stack = AsyncExitStack()
        self.slack = await self._stack.enter_async_context(SlackServer())
        self.model = await self._stack.enter_async_context(ModelServer())
        self.http = await self._stack.enter_async_context(aiohttp.ClientSession())
        self._database = create_engine(self.database_url, poolclass=NullPool)
        self.slack.retry_delays = (0, *[1] * 60)  # As in Slack, retries outlast a restart.
        self.slack.add_user(ANA, "Ana Silva", tz="Asia/Tokyo")
        for user, name in [(BEN, "Ben Okafor"), (CY, "Cy"), (DEE, "Dee"), (ELI, "Eli")]:
            self.slack.add_user(user, name)
        self.slack.add_user(ADMIN, "Ada", admin=True)
        self.slack.add_user(GUEST, "Gus", guest=True)
        self.slack.add_user(OUTSIDER, "Oli", team="T0OTHER")
        self.slack.add_channel(OPS, "ops")
        self.slack.add_channel(DEV, "dev")
        self.workspace.mkdir()
        shutil.copy(Path(__file__).with_name("ops_tools.py"), self.folder)
        self.configure()
        return self

    async def __aexit__(self, *_):
        for process in self._processes:
            await process.kill()
            print(process.output)  # Shown if the test fails.
        await self._stack.aclose()

    # The process

    def configure(self, extra="", *, defaults=DEFAULTS):
        (self.folder / "sayso.toml").write_text(extra + TOOLS + defaults)

    def environment(self):
        variables = {
            "PATH": os.environ["PATH"],
            "SSL_CERT_DIR": str(self.folder),  # Nothing uses TLS, and certificates load slowly.
            "SLACK_API_URL": self.slack.api_url,
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": self.model.api_key,
            "SAYSO_DATABASE_URL": self.database_url,
        }
        if self.transport == "socket":
            variables["SLACK_APP_TOKEN"] = self.slack.app_token
        else:
            variables["SLACK_SIGNING_SECRET"] = self.slack.signing_secret
        return {name: value for name, value in (variables | self.variables).items() if value}

    def spawn(self, *arguments, installed=False):
        log = self.folder / f"process-{next(self._logs)}.log"
        process = Process(arguments, self.environment(), self.folder, log, installed=installed)
        self._processes.append(process)
        return process

    async def command(self, *arguments):
        """Run a command to its end, and return its exit code and output."""
        process = self.spawn(*arguments)
        return await process.ended(), process.output

    async def start(self, *, installed=False, from_nothing=False):
        """Unless it starts cold or `from_nothing`, it is spared the migration of a new file."""
        file = self.folder / "sayso.db"
        is_ours = self.environment().get("SAYSO_DATABASE_URL") == f"sqlite:///{file}"
        if is_ours and not (file.exists() or installed or from_nothing or UNDER_TEST):
            file.write_bytes(_migrated_file())
        bot = self.bot = self.spawn("run", "--port", "0", installed=installed)
        await eventually(lambda: "listening" in bot.output or not bot.is_running)
        assert bot.is_running, bot.output
        self.url = re.search(r'url(?:=|": ")([^\s"]+)', bot.output)[1]
        if self.transport == "http":
            self.slack.request_url = f"{self.url}/slack/events"
        await eventually(self.is_ready)

    async def add_replica(self):
        """Start one more process, and return it. It becomes `bot`."""
        await self.start()
        return self.bot

    async def restart(self):
        await self.bot.kill()
        if self.database_url.startswith("postgresql"):  # As if its leases had had time to lapse.
            self.execute("UPDATE lanes SET due_at = now() WHERE owner IS NOT NULL")
        await self.start()

    async def expire_waits(self):
        await self.idle()
        self.execute("UPDATE waits SET due_at = '2020-01-01 00:00:00' WHERE state = 'open'")
        self.execute("UPDATE lanes SET due_at = '2020-01-01 00:00:00' WHERE kind = 'intake'")
        await self.restart()

    async def start_with(self, config, *steps):
        """Start under this config, with a model that takes these steps and then always finishes."""
        self.configure(config)
        self.model.script(*steps)
        self.model.respond = lambda request: done()
        await self.start()

    async def is_ready(self):
        async with self.http.get(f"{self.url}/readyz") as response:
            return response.status == 200

    async def is_unready(self):
        return not await self.is_ready()

    @property
    def log(self):
        return "".join(process.output for process in self._processes)

    # What happened

    def query(self, sql):
        with self._database.connect() as connection:
            return connection.execute(text(sql)).all()

    def execute(self, sql):
        with self._database.begin() as connection:
            connection.execute(text(sql))

    async def idle(self):
        """Wait until the bot has every event and nothing left to do. Then absence proves much."""
        await self.slack.acked()
        await eventually(lambda: not self.busy_lanes())

    def busy_lanes(self):
        """Not those that only wait for the timer of a card, a question, a job or a second look."""
        return self.query(
            "SELECT kind FROM lanes WHERE due_at IS NOT NULL AND (owner IS NOT NULL"
            " OR kind IN ('loop', 'posts') OR kind = 'extras' AND thread_id IN (SELECT thread_id"
            " FROM outbox WHERE lane = 'extras' AND key NOT LIKE 'second-look:%')"
            " OR thread_id IN (SELECT thread_id FROM inbox WHERE state = 'unread'))"
        )

    async def runs(self):
        """Oldest first."""
        code, output = await self.command("runs", "list", "--json")
        assert code == 0, output
        return json.loads(output)[::-1]

    def effects(self, tool=None):
        path = self.folder / "effects.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [effect for effect in map(json.loads, lines) if tool in (None, effect["tool"])]

    def hold(self, tool):
        """Keep calls of a tool running, until the result of this is called."""
        marker = self.folder / f"hold-{tool}"
        marker.touch()
        return marker.unlink

    async def started(self, tool, times=1):
        await eventually(lambda: len(self.effects(tool)) >= times)

    async def hint(self, user, words):
        """A private note to someone, which in their DM is an ordinary post."""

        def find():
            mine = [note for note in self.slack.ephemerals if note["user"] == user]
            for dm in (each for each in self.slack.channels.values() if each.user == user):
                posts = (m for m in dm.messages.values() if m.get("bot_id") == self.slack.bot_id)
                mine += ({"thread_ts": None, **post, "channel": dm.id} for post in posts)
            return next((note for note in mine if words in note["text"]), None)

        return await self.slack.until(find)

    async def asked_model(self, times):
        await self.model.until(lambda: len(self.model.requests) >= times)
        return self.model.requests[times - 1]

    def assert_well_behaved(self):
        """What holds after every test."""
        assert self.slack.violations == []
        assert self.model.rejected == []
        assert not self.model.unscripted
        if not self.has_damaged_rows:
            assert "a first step failed" not in self.log  # The slower way round would hide it.
        pinged = {ping.target for ping in self.slack.pings if not ping.target.startswith("U")}
        assert pinged <= self.approving_groups

    # What people do

    @property
    def at_bot(self):
        return f"<@{self.slack.bot_user_id}>"

    async def ask(self, words="please help", *, user=ANA, channel=OPS, **options):
        ts = await self.slack.say(user, channel, f"{self.at_bot} {words}", **options)
        return Thread(self, channel, ts)

    async def post(self, words, *, user=ANA, channel=OPS, **options):
        return Thread(self, channel, await self.slack.say(user, channel, words, **options))

    async def dm(self, words, *, user=ANA, **options):
        return await self.post(words, user=user, channel=self.slack.dm(user), **options)


class Thread:
    def __init__(self, team, channel, ts):
        self.team, self.slack, self.channel, self.ts = team, team.slack, channel, ts

    async def reply(self, words, *, user=ANA, **options):
        return await self.slack.say(user, self.channel, words, thread_ts=self.ts, **options)

    async def mention(self, words, **options):
        return await self.reply(f"{self.team.at_bot} {words}", **options)

    async def click(self, message, label, *, user=ANA):
        assert await self.slack.click(user, message, label)

    async def edit(self, card, values, *, user=ANA):
        await self.click(card, "Edit", user=user)
        await self.slack.until(lambda: self.slack.modal(user))
        assert await self.slack.submit(user, values) == {}

    @property
    def posts(self):
        """The bot's messages."""
        messages = self.slack.thread(self.channel, self.ts)
        return [message for message in messages if message.get("bot_id") == self.slack.bot_id]

    def saying(self, words):
        return [post for post in self.posts if words in text_of(post)]

    def offering(self, label):
        return [post for post in self.posts if label in buttons(post)]

    async def says(self, words, timeout=20):
        return (await self.slack.until(lambda: self.saying(words), timeout))[-1]

    async def offers(self, label):
        return (await self.slack.until(lambda: self.offering(label)))[-1]

    async def cards(self, number):
        await self.slack.until(lambda: len(self.offering("Approve")) == number)
        return self.offering("Approve")

    @property
    def every_card(self):
        """Open or settled."""
        return [post for post in self.posts if {"Approve", "Details"} & {*buttons(post)}]

    async def card(self):
        return await self.offers("Approve")

    def now(self, message):
        return next(post for post in self.posts if post["ts"] == message["ts"])

    async def settled(self, message):
        """The message once it has lost its buttons."""
        await self.slack.until(lambda: not live_buttons(self.now(message)))
        return text_of(self.now(message))
