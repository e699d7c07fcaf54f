"""Approvals for other programs, on two replicas and with many long polls."""

import asyncio
import signal

import aiohttp
import pytest

from tests.support.client import Client, ci_config, roots, thread_of_request
from tests.support.process import eventually
from tests.support.team import BEN

pytestmark = pytest.mark.databases("postgres")

SESSIONS = """
SELECT state FROM pg_stat_activity
WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


@pytest.fixture
async def pair(office):
    """A client of each replica. Slack talks only to the second, which is `office.bot`."""
    office.transport, office.slack.rate_limits = "http", False
    office.configure(ci_config(client="requests_per_minute = 10_000"))
    clients = []
    for _ in range(2):
        await office.add_replica()
        clients.append(Client(office, url=office.url))
    return clients


@pytest.fixture
async def open_polls(office):
    """Opens long polls, and returns their tasks once a later request has been answered."""
    sent, trace = [], aiohttp.TraceConfig()

    async def note(*_):
        sent.append(None)

    async def open_polls(client, request, number):
        expected = len(sent) + number
        polls = [asyncio.create_task(client.decision(request, 60)) for _ in range(number)]
        await eventually(lambda: len(sent) >= expected)
        assert await client.decision(request, 0) == request
        return polls

    trace.on_request_headers_sent.append(note)
    unlimited = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=unlimited, trace_configs=[trace]) as office.http:
        yield open_polls


async def test_of_many_consumers_on_two_replicas_exactly_one_wins(office, pair):
    requests = [await pair[number % 2].ask() for number in range(3)]
    for number in range(3):
        thread = await thread_of_request(office, number + 1)
        await thread.click(await thread.card(), "Approve", user=BEN)
    requests += [await pair[number % 2].ask("plan") for number in range(5)]
    for request in requests:
        assert (await pair[0].decision(request))["status"] == "approved"

    for request in requests:
        racers = [pair[n % 2].consume(request, consumer=f"racer-{n}") for n in range(16)]
        statuses = [status for status, _ in await asyncio.gather(*racers)]
        assert sorted(statuses) == [200] + [409] * 15
        winner = f"racer-{statuses.index(200)}"
        for client in pair:
            assert (await client.consume(request, consumer=winner))[0] == 200
    assert office.query("SELECT attempts FROM calls") == [(1,)] * len(requests)


async def test_a_key_that_races_on_two_replicas_names_one_request(office, pair):
    for key in "abcde":
        twins = await asyncio.gather(*(client.ask(key=key) for client in pair * 6))
        assert len({twin["id"] for twin in twins}) == 1
    rivals = (client.post(arguments={"n": n}, key="f") for n, client in enumerate(pair * 6))
    assert sorted(status for status, _ in await asyncio.gather(*rivals)) == [200] + [409] * 11

    await thread_of_request(office, 6)
    await office.idle()
    assert len(roots(office)) == len(office.query("SELECT id FROM calls")) == 6


async def test_long_polls_hold_no_connection_and_hear_another_replica(office, pair, open_polls):
    request, thread = await pair[0].ask(), await thread_of_request(office)
    card = await thread.card()
    polls = await open_polls(pair[0], request, 200)

    # The pools fill as the polls arrive. Each replica has eight, one in reserve and a listener.
    assert len(office.query(SESSIONS)) <= 2 * 10
    await eventually(lambda: {*office.query(SESSIONS)} == {("idle",)})
    assert not any(poll.done() for poll in polls)

    await thread.click(card, "Approve", user=BEN)
    async with asyncio.timeout(30):  # Before their own wait is over.
        heard = await asyncio.gather(*polls)
    assert heard == [request | {"status": "approved", "approvers": [BEN]}] * 200


async def test_a_replica_answers_its_long_polls_as_it_shuts_down(office, pair, open_polls):
    request = await pair[1].ask()
    polls = await open_polls(pair[1], request, 20)
    office.bot.signal(signal.SIGTERM)

    async with asyncio.timeout(30):
        assert await asyncio.gather(*polls) == [request] * 20
    assert await office.bot.ended() == 0
