"""A Slack workspace without rate limits, and people who ask for a deploy and approve it."""

import asyncio
import math
import re
import sys
import time
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso_handlers.standins.slack import SlackServer, buttons, text_of
from tests.benchmarks.children import CONTESTANTS, SAYSO, child, new_database
from tests.benchmarks.contestants.workload import REQUEST

PEOPLE = [f"U0P{number}" for number in range(5)]
_EDITS = ("response_url", "chat.update")
_SIGNS_OF_LIFE = ("reactions.add", "agents.sessions.setStatus", "chat.postMessage")


@dataclass(frozen=True)
class Waits:
    """In milliseconds."""

    sign_of_life: float
    tool_start: float


class Office:
    def __init__(self, slack, stack):
        self.slack, self._stack = slack, stack
        self.acks = defaultdict(list)
        """Milliseconds from sending each event or click to its ack, by who caused it."""
        self._numbers, self._read = count(), 0
        self._calls = {}  # By thread.
        slack.rate_limits, slack.ack_timeout = False, 60  # A late ack is measured, not dropped.
        for person in PEOPLE:
            slack.add_user(person, f"Person {person}")
        slack.subscribe(self._sort_calls)
        deliver = slack._sockets.deliver

        async def timed(envelope):
            sent = time.monotonic()
            answer = await deliver(envelope)
            event = envelope["payload"].get("event", {})
            is_echo = "bot_id" in event.get("message", event)
            kind = "Echoes of its own posts" if is_echo else "Mentions and clicks"
            self.acks[kind].append((time.monotonic() - sent) * 1000)
            return answer

        slack._sockets.deliver = timed

    async def start_sayso(self, model, database_url=None, *, command=(SAYSO,), **config):
        if database_url is None:
            self.database = Path(self._stack.enter_context(TemporaryDirectory()), "sayso.db")
            database_url = new_database(f"sqlite:///{self.database}")
        variables = model.variables | {"SAYSO_DATABASE_URL": database_url}
        return await self._start([*command, "run", "--port", "0"], variables, **config)

    async def start_bare_bolt(self):
        return await self._start([sys.executable, CONTESTANTS / "bare_bolt.py"], {})

    async def _start(self, command, variables, **config):
        slack, before = self.slack, self.slack.connections
        variables = variables | {
            "SLACK_API_URL": slack.api_url,
            "SLACK_BOT_TOKEN": slack.bot_token,
            "SLACK_APP_TOKEN": slack.app_token,
        }
        bot = await self._stack.enter_async_context(child(*command, variables=variables, **config))
        try:
            await slack.until(lambda: slack.connections > before, 120)
        except TimeoutError:
            raise TimeoutError(f"It never connected:\n{bot.log}") from None
        return bot

    def new_thread(self, *, in_dm=False):
        """In one of many channels, since the stand-in reads a whole channel to find a thread."""
        number = next(self._numbers)
        person, channel = PEOPLE[number % len(PEOPLE)], f"C0R{number % 200}"
        self.slack.add_channel(channel, channel.lower())
        return Thread(self, person, self.slack.dm(person) if in_dm else channel)

    async def round_trip(self, reading=0):
        return await self.new_thread().round_trip(reading)

    async def settle(self, quiet=0.15):
        """Wait until the bot has stopped calling."""
        while True:
            calls = len(self.slack.calls)
            await asyncio.sleep(quiet)
            if calls == len(self.slack.calls):
                assert not self.slack.violations, self.slack.violations
                return

    def calls_in(self, ts):
        return self._calls.setdefault(ts, asyncio.Queue())

    def _sort_calls(self):
        for call in self.slack.calls[self._read :]:
            if ts := call.args.get("thread_ts") or call.args.get("timestamp"):
                self.calls_in(ts).put_nowait((time.monotonic(), call))
        self._read = len(self.slack.calls)


class Thread:
    def __init__(self, office, person, channel):
        self._office, self._slack = office, office.slack
        self._person, self._channel, self._root = person, channel, None

    async def round_trip(self, reading=0):
        """The person takes `reading` seconds over the card."""
        sign_of_life, card = await self.ask()
        await asyncio.sleep(reading)
        self._card, self._clicked = card, time.monotonic()
        assert await self._slack.click(self._person, card, "Approve")
        answer = await self._post(lambda post: "Deployed" in text_of(post))
        started = float(re.search(r" at (\d+\.\d+)", text_of(answer))[1])
        return Waits(sign_of_life, (started - self._clicked) * 1000)

    @property
    def seconds_to_settle(self):
        """From the click until Slack took the first edit of the card."""
        edits = (call for call in self._slack.calls if call.method in _EDITS and not call.error)
        edit = next((call for call in edits if call.args["ts"] == self._card["ts"]), None)
        return edit.time - self._clicked if edit else math.inf

    async def ask(self):
        words, asked = f"<@{self._slack.bot_user_id}> {REQUEST}", time.monotonic()
        ts = await self._slack.say(self._person, self._channel, words, thread_ts=self._root)
        self._root = self._root or ts
        self._signs, self._asked = [], ts
        card = await self._post(lambda post: "Approve" in buttons(post))
        return (min(self._signs) - asked) * 1000, card

    async def remark(self):
        words = f"<@{PEOPLE[0]}> have you seen this?"
        await self._slack.say(self._person, self._channel, words, thread_ts=self._root)

    async def _post(self, is_it):
        while True:
            async with asyncio.timeout(120):
                at, call = await self._office.calls_in(self._root).get()
            if call.method in _SIGNS_OF_LIFE:
                self._signs.append(at)
            if call.method == "chat.postMessage":
                *_, (ts, post) = (
                    (ts, post)
                    for ts, post in self._slack.channels[self._channel].messages.items()
                    if post.get("thread_ts") == self._root
                )
                if ts > self._asked and is_it(post):
                    return post | {"channel": self._channel}


@asynccontextmanager
async def office():
    async with SlackServer() as slack, AsyncExitStack() as stack:
        yield Office(slack, stack)
