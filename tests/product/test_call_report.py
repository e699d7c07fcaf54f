"""One row for each call: `sayso audit calls`, and `past_actions`."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from sayso.domain.call_rows import COLUMNS
from sayso.facade.conversations import open_front_door
from sayso.settings import load_settings
from sayso.store.call_report import RUNS_AT_ONCE
from sayso.store.tables import Call, Revision, Run, Thread
from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.desk import LIMIT, configure, open_desk, outcome, pay
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEV, OPS, done

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
NAMED = f'[channels.{OPS}]\ntools = {{ past_actions = "auto" }}\n'
SHADOW = """
[[defaults.rules]]
name = "trial"
tool = "pay_back"
when = "args.amount > 200"
mode = "off"
shadow = true
"""


async def report(office, *options):
    code, output = await office.command("audit", "calls", *options)
    assert code == 0, output
    return output


async def rows(office, *options):
    return json.loads(await report(office, "--json", *options))


async def sheet(office, *options):
    return [*csv.DictReader(io.StringIO(await report(office, "--csv", *options)))]


async def record(office, arguments, channel=OPS):
    """A run for each call, two to a second, as a release that kept no grounds stored them."""

    def write(tx):
        thread = Thread(channel=channel, active_at=NOON)
        tx.add(thread)
        for number, each in enumerate(arguments):
            at = NOON + timedelta(seconds=number // 2)
            shared = {"thread_id": thread.id, "requesters": [ANA]}
            times = dict.fromkeys(("asked_at", "started_at", "ended_at"), at)
            run = Run(**shared, **times, thread_ts=None, starter=ANA, request="", status="finished")
            place = {"run_id": run.id, "tool_use_id": "", "turn": 1, "position": 0}
            words = {
                "tool": "pay_back",
                "risk": "write",
                "digest": "d",
                "line": "Pay",
                "reason": "",
            }
            made = Call(**shared, **place, **words, state="succeeded")
            for row in (
                run,
                made,
                Revision(call_id=made.id, number=1, arguments=each, fingerprint=""),
            ):
                tx.add(row)

    settings = load_settings(office.folder / "sayso.toml", office.environment())
    async with open_front_door(settings) as door:
        await door.database.transact(write)


async def ask_for(team, *steps, **options):
    """The result of the last step."""
    await outcome(team, *steps, **options)
    return team.model.requests[-1].results[0].text.partition("\n")[2]


@pytest.mark.quick
@pytest.mark.databases
async def test_each_call_has_a_row_whatever_became_of_it(office):
    await open_desk(office, LIMIT + SHADOW + NAMED)
    await outcome(office, pay(300))
    for button in ("Approve", "Deny"):
        thread, card = await outcome(office, pay(250))
        await thread.click(card, button, user=BEN)
        await thread.says("All done.")
    await outcome(office, pay("lots"))
    await outcome(office, pay(900, "secret-co"), channel=DEV, user=CY)

    ran, signed, denied, refused, waiting = found = await rows(office)
    outcomes = ["succeeded", "succeeded", "denied", "refused", "waiting"]
    assert [row["outcome"] for row in found] == outcomes
    assert [*ran] == [*COLUMNS, "totals", "arguments"]
    assert (ran["decision"], ran["shadow_decision"], ran["shadow_rule"]) == (
        "run",
        "refuse",
        "trial",
    )
    assert (signed["rule"], signed["totals"]) == ("daily-limit", {"refunded": "550"})
    assert signed["reason"].startswith("Refunds over") and signed["channel_name"] == "#ops"
    (ben,) = signed["signers"]
    assert ben.lower().startswith("ben") and ben.endswith(f"({BEN})")
    assert (denied["signers"], denied["denied_by"], waiting["approvers"]) == ([], [ben], [ben])
    assert "Invalid arguments" in refused["note"] and refused["arguments"]["amount"] == "lots"

    assert await rows(office, "--person", BEN, "--since", "1h") == [signed, denied]
    assert await rows(office, "--kind", "signed", "--tool", "pay_back") == [signed]
    assert await rows(office, "--channel", "#dev", "--outcome", "waiting") == [waiting]
    assert "rule=daily-limit" in await report(office)

    seen = json.loads(await ask_for(office, call("past_actions", within="1h")))["calls"]
    assert [row["call_id"] for row in seen] == [row["call_id"] for row in found[3::-1]]
    assert (seen[2]["signers"], seen[2]["args.amount"]) == (ben, "250")


@pytest.mark.databases
async def test_a_long_history_comes_whole_and_needs_no_tokens(office):
    count = RUNS_AT_ONCE * 2 + 3
    await record(office, [{"n": n} for n in range(count - 1)] + [{"n": count - 1, "late": True}])
    office.variables = {"SLACK_BOT_TOKEN": "", "SLACK_APP_TOKEN": "", "ANTHROPIC_API_KEY": ""}
    found = await sheet(office)
    assert sorted(int(row["args.n"]) for row in found) == [*range(count)]
    assert [row["at"] for row in found] == sorted(row["at"] for row in found)
    assert {row["args.late"] for row in found} == {"", "true"}
    assert {(row["requesters"], row["channel_name"]) for row in found} == {(ANA, OPS)}
    some = await rows(office, "--since", "2026-03-01T12:00:01", "--until", "2026-03-01T12:00:03")
    assert sorted(row["arguments"]["n"] for row in some) == [2, 3, 4, 5]
    assert await report(office, "--tool", "none") == "No calls.\n"
    code, output = await office.command("audit", "calls", "--outcome", "fine")
    assert code == 1 and "succeeded" in output


async def test_text_stays_text_and_no_argument_takes_a_fixed_column(office):
    odd = {
        "outcome": "denied",
        "a": "=1+1",
        "b": "007",
        "c": -5,
        "d": "x\n\x1b[2J",
        "e;=1": "19.90",
    }
    await record(office, [odd, {}, {f"made_up_{n}": n for n in range(1_000)}])
    found = await sheet(office)
    (row,) = (row for row in found if row["args.a"])
    assert (row["outcome"], row["args.outcome"]) == ("succeeded", "denied")
    assert [row[f"args.{name}"] for name in "abcd"] == ["'=1+1", "'007", "-5", r"x\n\u001b[2J"]
    assert row[r"args.e\u003b=1"] == "19.90"
    assert json.loads(found[-1]["others"])["args.made_up_999"] == 999
    assert "\x1b" not in await report(office)


async def test_a_large_result_is_a_table_of_this_channel_alone(office):
    await record(office, [{"amount": "2.50"}] * 200)
    await record(office, [{"amount": "1000"}], channel=DEV)
    await record(office, [{"amount": "1000"}], channel="D0SOMEONE")
    await open_desk(office, NAMED + '[dms]\ntools = { past_actions = "auto" }\n')
    sql = 'SELECT count(*) AS n, sum("args.amount") AS paid FROM result_1'
    result = await ask_for(office, call("past_actions", limit=5_000), call("query", sql=sql))
    assert "200" in result and "500" in result
    few = json.loads(await ask_for(office, call("past_actions", tool="pay_back", limit=2)))
    assert few["older_matches_left_out"] and len(few["calls"]) == 2
    office.model.script(call("past_actions"))
    await (await office.dm("what have I done?")).says("All done.")
    assert '"calls": []' in office.model.requests[-1].results[0].text
    assert "expected a duration" in await ask_for(office, call("past_actions", within="ages"))


async def test_erased_words_reach_an_auditor_from_the_log_and_never_the_model(office):
    await open_desk(office, NAMED)
    await outcome(office, pay(5, "xylophone"))
    await office.idle()
    for table, column in [("threads", "active_at"), ("inbox", "sent_at"), ("outbox", "not_before")]:
        office.execute(f"UPDATE {table} SET {column} = '2001-01-01 00:00:00.000000'")
    configure(office, NAMED + '[retention]\ntranscripts = "30d"\n')
    await office.restart()
    await eventually(lambda: "xylophone" not in str(office.query("SELECT * FROM revisions")))
    assert (await rows(office))[0]["arguments"]["customer"] == "xylophone"
    seen = await ask_for(office, call("past_actions"))
    assert "pay_back" in seen and "xylophone" not in seen


async def test_no_pattern_turns_a_new_built_in_tool_on(office):
    await open_desk(office, '[[defaults.rules]]\ntool = "past_*"\nmode = "allow"\n')
    await outcome(office, call("past_actions"))
    assert "There is no tool" in office.model.requests[-1].results[0].text
    listing = (await office.command("tools"))[1]
    assert "no pattern turns it on" in next(x for x in listing.splitlines() if "past_actions" in x)
    assert await office.slack.command(ADMIN, OPS, "/sayso tools past")
    assert "no pattern turns it on" in text_of(office.slack.ephemerals[-1])
    assert await office.slack.command(ADMIN, OPS, "/sayso tool past_actions auto")
    assert json.loads(await ask_for(office, call("past_actions")))["calls"]


async def test_a_tool_of_the_same_name_wins_and_takes_patterns(office):
    configure(office)
    own = '\n\n@tool(risk="read")\ndef past_actions() -> str:\n    "Ours."\n    return "mine"\n'
    with (office.folder / "desk_tools.py").open("a") as source:
        source.write(own)
    office.model.respond = lambda request: done()
    await office.start()
    assert "mine" in await ask_for(office, call("past_actions"))
