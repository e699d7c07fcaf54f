import asyncio
import csv
import io
import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from sayso.facade.audit import Audit
from sayso.facade.conversations import StoreError, open_front_door
from sayso.settings import load_settings
from sayso.store.audit import BATCH
from sayso.store.tables import Event
from sayso_handlers.cli.moments import parse_moment
from sayso_handlers.standins.model import call
from tests.support.process import eventually
from tests.support.team import ANA, BEN, DEV, OPS, done

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def opened(office):
    return open_front_door(load_settings(office.folder / "sayso.toml", office.environment()))


@pytest.fixture
async def door(office):
    async with opened(office) as door:
        yield door


async def write(door, *entries):
    usual = {"channel": OPS, "kind": "heard", "actor": ANA, "data": {"n": 1}, "at": NOON}
    await door.database.transact(lambda tx: [tx.add(Event(**usual | e)) for e in entries])


@pytest.fixture
async def head(door):
    """That of a log of five sealed entries."""
    await write(door, *[{}] * 5)
    return (await Audit(door).verify()).head


async def listed(office, *options):
    code, output = await office.command("audit", "list", "--json", *options)
    assert code == 0, output
    return json.loads(output)


@pytest.mark.quick
async def test_a_run_is_logged_and_the_server_seals_it(office):
    office.configure(f'[channels.{OPS}]\napprovers = ["{BEN}"]\n')
    office.model.script(call("deploy", service="api"), done())
    await office.start()
    thread = await office.ask("ship the api")
    card = await thread.card()
    await thread.click(card, "Approve", user=ANA)
    await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")
    await office.idle()
    await eventually(lambda: not office.query("SELECT 1 FROM events WHERE NOT sealed"))

    entries = {entry["kind"]: entry for entry in await listed(office)}
    assert "ship the api" in entries["run_started"]["data"]["request"]
    assert (entries["refused"]["actor"], entries["signed"]["actor"]) == (ANA, BEN)
    assert entries["call_started"]["data"]["arguments"]["service"] == "api"
    code, output = await office.command("audit", "verify")
    assert code == 0
    assert re.search(r"Head: [0-9a-f]{64}", output)


@pytest.mark.parametrize(
    ("change", "report"),
    [
        ("UPDATE events SET actor = 'U0BEN' WHERE id >= 3", "Entry 3 was altered"),
        ("""UPDATE events SET data = '{"n": 2}' WHERE id = 3""", "Entry 3 was altered"),
        ("UPDATE events SET at = '2026-03-01 12:00:01' WHERE id = 3", "Entry 3 was altered"),
        ("UPDATE events SET tool = 'x', sealed = false WHERE id = 3", "Entry 3 was altered"),
        ("DELETE FROM events WHERE id = 3", "Entry 3 is missing"),
        ("UPDATE seals SET salt = NULL WHERE number = 3", "Entry 3 is marked as purged"),
        ("UPDATE seals SET digest = 'x' WHERE number = 3", "Entry 3 has a seal that was altered"),
        ("DELETE FROM seals WHERE number = 3", "Entry 3 is marked as sealed"),
        ("DELETE FROM seals WHERE number = 5", "Entry 5 is marked as sealed"),
        ("DELETE FROM seals WHERE number = 3; DELETE FROM events WHERE id = 3", "link 3 of"),
    ],
)
async def test_the_first_change_is_named_and_never_sealed_over(office, door, head, change, report):
    for statement in change.split(";"):
        office.execute(statement)
    await write(door, {})
    await Audit(door).seal()
    code, output = await office.command("audit", "verify")
    assert code == 1
    assert report in output


async def test_a_row_that_no_longer_parses_is_named(office, door, head):
    if door.database.is_postgres:
        pytest.skip("PostgreSQL refuses such values.")
    office.execute("UPDATE events SET data = '{oops', at = 'soon' WHERE id = 2")
    assert (await Audit(door).verify()).fault.entry == 2
    assert (await listed(office))[1]["data"] == "{oops"


@pytest.mark.quick
async def test_a_purged_entry_verifies_and_is_counted(office, head):
    office.execute("UPDATE seals SET salt = NULL WHERE event_id <= 2")
    office.execute("DELETE FROM events WHERE id <= 2")
    code, output = await office.command("audit", "verify", "--json")
    assert code == 0
    assert json.loads(output) == {"entries": 5, "purged": 2, "head": head, "fault": None}


async def test_only_a_noted_head_shows_that_the_end_was_cut_off(office, door, head):
    await write(door, {})
    assert (await office.command("audit", "verify", "--head", head.upper()))[0] == 0
    office.execute("DELETE FROM seals WHERE number >= 5")
    office.execute("DELETE FROM events WHERE id >= 5")
    assert (await office.command("audit", "verify"))[0] == 0
    code, output = await office.command("audit", "verify", "--head", head)
    assert (code, "cut short" in output) == (1, True)


@pytest.mark.quick
async def test_an_id_that_commits_late_is_sealed(door):
    await write(door, {"id": 9})
    await Audit(door).seal()
    await write(door, {"id": 4})
    verdict = await Audit(door).verify()
    assert (verdict.entries, verdict.fault) == (2, None)


async def test_replicas_make_one_chain_of_a_long_log(office, door):
    count = 4 * BATCH
    await write(door, *[{}] * (count - 1), {"actor": BEN})
    async with opened(office) as other:
        await asyncio.gather(Audit(door).seal(), Audit(other).seal())
    assert office.query("SELECT count(DISTINCT salt) FROM seals") == [(count,)]
    verdict = await Audit(door).verify()
    assert (verdict.entries, verdict.fault) == (count, None)
    assert [entry["id"] for entry in await listed(office)] == [*range(1, count + 1)]
    assert [entry["id"] for entry in await listed(office, "--person", BEN)] == [count]


@pytest.mark.quick
async def test_sealing_goes_on_after_an_outage(office, door, monkeypatch):
    await write(door, {})
    transact, outages = door.database.transact, [StoreError("down")]

    async def flaky(*arguments):
        if outages:
            raise outages.pop()
        return await transact(*arguments)

    monkeypatch.setattr(door.database, "transact", flaky)
    service = asyncio.create_task(Audit(door, interval=0.01).run())
    await eventually(lambda: office.query("SELECT 1 FROM seals"), timeout=10)
    service.cancel()
    with suppress(asyncio.CancelledError):
        await service


async def test_filters(office, door):
    await write(
        door,
        {"tool": "deploy", "kind": "signed"},
        {"actor": BEN, "at": NOON + timedelta(days=1)},
        {"channel": DEV, "at": datetime.now(UTC)},
    )
    for options, expected in [
        (["--person", "u0ben"], [2]),
        (["--channel", "#dev"], [3]),
        (["--channel", OPS, "--person", ANA], [1]),
        (["--tool", "deploy", "--kind", "signed"], [1]),
        (["--tool", "note"], []),
        (["--since", "2026-03-02", "--until", "2026-03-02"], [2]),
        (["--since", "1h"], [3]),
    ]:
        assert [entry["id"] for entry in await listed(office, *options)] == expected, options


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2026-02-03", "2026-02-03T00:00"),
        ("yesterday", "2026-02-28T00:00"),
        ("9:30", "2026-03-01T09:30"),
        ("2026-02-03 09:30", "2026-02-03T09:30"),
        ("2026-02-03T09:30+09:00", "2026-02-03T00:30"),
        ("1h30m", "2026-03-01T10:30"),
        ("2 days ago", "2026-02-27T12:00"),
    ],
)
@pytest.mark.quick
def test_ways_to_write_a_moment(written, expected):
    assert parse_moment(written, NOON) == datetime.fromisoformat(f"{expected}Z")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["list", "--since", "2026"], "--since: expected"),
        (["list", "--until", "2026-02-30"], "--until: expected"),
        (["list", "--since", "1h", "--until", "2h"], "earlier than"),
        (["list", "--person", "Wendy"], "expected an id"),
        (["list", "--channel", "#nowhere"], "Give the id"),
        (["list", "--json", "--csv"], "Choose one"),
        (["verify", "--head", "abc"], "64 characters"),
    ],
)
async def test_a_mistake_is_explained(office, options, words):
    office.variables["SAYSO_DATABASE_URL"] = "sqlite:///absent.db"
    code, output = await office.command("audit", *options)
    assert code == 1
    assert words in output


async def test_a_database_that_is_gone_does_not_pass_for_an_empty_one(office):
    office.variables["SAYSO_DATABASE_URL"] = "sqlite:///absent.db"
    readers = ["audit list", "audit verify", "usage", "runs show 1"]
    for command in [*readers, f"purge --person {ANA}", "db backup copy.db"]:
        code, output = await office.command(*command.split())
        assert code == 1 and "There is no database" in output, command
    assert not (office.folder / "absent.db").exists()


async def test_text_stays_text_in_a_spreadsheet_and_a_terminal(office, door):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "1234567890123456", "12e34"]
    data = {"request": 'é "a",\n\x1b[2J\x9b\u202e;=1+1', "\x1b]0;": 0}
    await write(door, *({"tool": name, "data": data} for name in names))
    outputs = [(await office.command("audit", "list", *form))[1] for form in (["--csv"], [])]
    rows = list(csv.DictReader(io.StringIO(outputs[0])))
    assert [row["tool"] for row in rows] == [f"'{name}" for name in names]
    assert json.loads(rows[0]["data"]) == data
    assert ";=" not in outputs[0]
    for output in outputs:
        assert [line.isprintable() for line in output.split("\n")[1:-1]] == [True] * len(names)
