"""How long policy takes to judge a call by a total, with a million calls in the ledger and none."""

import time
from contextlib import ExitStack, closing, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.agent.approval.call_terms import terms_of
from sayso.agent.approval.lookups import Facts
from sayso.agent.definition.definition import Definition
from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso.authority.cases import Requester
from sayso.domain.directory import Person
from sayso.settings import load_settings, load_tools
from sayso.store.engine.database import Database
from sayso.store.tables import Call
from sayso.store.thread import ThreadState
from sayso_handlers.standins.model import call
from tests.benchmarks.figures import ratio, spread, table, target
from tests.benchmarks.parts import part
from tests.support.postgres import Postgres
from tests.support.team import ANA, Team

_AMOUNT = 600
_POLICY = """
[totals.refunded]
tool = "refund"
sum = "args.amount"
per = "user.id"
window = "24h"
[defaults]
tools = { refund = "allow" }
[[defaults.rules]]
tool = "refund"
when = "totals.refunded > 500"
mode = "ask"
"""
_FACTS = Facts([Requester(Person(ANA, "Ana Silva"))])


class HeldRefund:
    """A call that `sayso run` has left waiting for its card."""

    def __init__(self, team, database):
        settings = load_settings(team.folder / "sayso.toml", {})
        self._definition = Definition(settings, load_tools(settings, LOOP_TOOLS))
        self._team, self._database = team, database
        ((self._call_id, self._thread_id),) = team.query("SELECT id, thread_id FROM calls")

    def judge(self):
        with self._database.transaction() as tx:
            thread = ThreadState(tx, self._thread_id)
            return terms_of(thread, self._definition, thread.get(Call, self._call_id), _FACTS)

    def add_past_calls(self, past, keys):
        """Of 1 each, twenty a second up to now, which is all inside the window."""
        (charge,), is_postgres = self.judge().charges, self._database.is_postgres
        moment = f"{time.time() - past / 20} + n / 20.0"
        sqlite_time = f"strftime('%Y-%m-%d %H:%M:%f000', {moment}, 'unixepoch')"
        at = f"to_timestamp({moment})" if is_postgres else sqlite_time
        other = f"'{charge.key[:-6]}' || (100000 + n % {keys})"
        self._team.execute(
            'INSERT INTO ledger (key, call_id, at, amount, counts, "before", "after")'
            " WITH RECURSIVE numbers (n) AS"
            f" (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < {past - 1})"
            f" SELECT CASE n % {keys} WHEN 0 THEN '{charge.key}' ELSE {other} END, 'past' || n,"
            f" {at}, '1', true, CAST(n / {keys} AS TEXT), CAST(n / {keys} + 1 AS TEXT) FROM numbers"
        )
        if is_postgres:
            self._team.execute("ANALYZE")
        (tally,) = self.judge().match.tallies
        assert tally.value == _AMOUNT + past // keys, tally


async def _held_refund(stack, url):
    folder = Path(stack.enter_context(TemporaryDirectory()))
    with redirect_stdout(None):  # A team prints its log.
        async with Team(folder, url) as team:
            team.configure(defaults=_POLICY)
            team.model.script(call("refund", amount=_AMOUNT))
            await team.start()
            await (await team.ask()).card()
    return HeldRefund(team, stack.enter_context(closing(Database(team.database_url, lease=15))))


async def _microseconds(new_url, samples, past, ledgers):
    with ExitStack() as stack:
        refunds = {name: await _held_refund(stack, new_url()) for name in ledgers}
        for name, keys in ledgers.items():
            if keys:
                refunds[name].add_past_calls(past, keys)
        times = {name: [] for name in refunds}
        for _ in range(samples):
            for name, refund in refunds.items():
                began = time.perf_counter()
                refund.judge()
                times[name].append((time.perf_counter() - began) * 1e6)
    return times


@part(past=100, keys=10)
async def decisions(rounds, past=1_000_000, keys=100_000):
    ledgers = {"None": 0, f"{past:,} under its key": 1, f"{past:,} under {keys:,} keys": keys}
    stores = {"SQLite": await _microseconds(lambda: None, rounds * 100, past, ledgers)}
    with Postgres() as server:  # Without fsync, since a wait for the disk would hide the cost.
        stores["PostgreSQL"] = await _microseconds(server.new_database, rounds * 100, past, ledgers)
    table(
        ["Past calls", *(head for store in stores for head in (f"{store}, µs", "Against none"))],
        *(
            [name, *(cell for times in stores.values() for cell in _cells(times, name))]
            for name in ledgers
        ),
    )
    most = max(ratio(times[name], times["None"]) for times in stores.values() for name in ledgers)
    target(f"A decision over {past:,} past calls against none", f"{most:.2f}", most <= 2)


def _cells(times, name):
    return spread(times[name], 0), f"{ratio(times[name], times['None']):.2f}"
