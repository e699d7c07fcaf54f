"""`sayso policy` and `/sayso why`."""

import json

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import text_of
from tests.support.desk import LIMIT, configure, open_desk, outcome, pay, send
from tests.support.team import ADMIN, ANA, BEN, CY, DEV, GUEST, OPS, think

ACME = '{"customer": "acme", "amount": 120}'
SHADOW = LIMIT + "shadow = true\n"
TABLES = ("calls", "events", "ledger", "threads", "outbox", "inbox", "grants")


async def policy(team, *words):
    """Its JSON, and what it said besides."""
    code, output = await team.command("policy", *words, "--json")
    assert code == 0, output
    found, end = json.JSONDecoder().raw_decode(output)
    return found, output[end:]


async def explain(team, *words, tool="pay_back", given=ACME, channel=OPS):
    return (await policy(team, "explain", tool, "--channel", channel, "--args", given, *words))[0]


def draft(team, config="", mode="allow", name="new.toml"):
    served = (team.folder / "sayso.toml").read_text()
    configure(team, config, mode)
    written = (team.folder / "sayso.toml").read_text()
    (team.folder / "sayso.toml").write_text(served)
    (team.folder / name).write_text(written)
    return name


async def changes(team, *words):
    rows, said = await policy(team, "diff", *words)
    return [(row["line"], row["before"], row["after"]) for row in rows], said


async def why(team, words="", user=ANA, channel=OPS):
    assert await team.slack.command(user, channel, f"/sayso why {words}")
    return text_of(team.slack.ephemerals[-1])


async def decide(team, step, label, user=ANA):
    thread, card = await outcome(team, step)
    await thread.click(card, label, user=user)
    await thread.settled(card)
    await team.idle()


def paid(amount, before="run", after="ask", customer="acme"):
    return f"Pay ${amount} back to {customer}", before, after


@pytest.mark.quick
@pytest.mark.databases
async def test_a_call_is_explained_before_and_after_and_replayed(office):
    await open_desk(office, LIMIT)
    await outcome(office, pay(500))
    await decide(office, pay(120), "Deny", BEN)
    record = [office.query(f"SELECT count(*) FROM {table}") for table in TABLES]

    found = await explain(office, "--as", ANA, channel="#dev")
    assert (found["decision"], found["rule"], found["approvers"]) == ("ask", "daily-limit", [BEN])
    assert found["totals"] == {"refunded": "620"} and found["assumed"] == []

    (denied, ran), _ = await policy(office, "diff", draft(office, LIMIT.replace("> 500", "== 500")))
    assert (denied["before"], denied["after"], denied["outcome"]) == ("ask", "run", "denied")
    assert (ran["before"], ran["after"], ran["outcome"]) == ("run", "ask", "succeeded")

    latest = await why(office)
    assert latest.index("daily-limit") < latest.index("Pay $500") and denied["call_id"] in latest
    assert "is 620" in await why(office, denied["call_id"][:8])
    assert "would need approval" in await why(office, f"pay_back {ACME}", ADMIN)
    assert record == [office.query(f"SELECT count(*) FROM {table}") for table in TABLES]


async def test_the_plain_answers(office):
    await open_desk(office, LIMIT)
    await decide(office, pay(501), "Deny", BEN)
    await outcome(office, pay(400))
    ((call_id,),) = office.query("SELECT id FROM calls WHERE state = 'denied'")
    _, past = await office.command("policy", "explain", call_id)
    assert "It needed approval.\n  Rule daily-limit" in past and f"To sign: {BEN}." in past
    _, imagined = await office.command(
        "policy", "explain", "pay_back", "--channel", OPS, "--args", ACME
    )
    assert imagined.startswith("It would ask.") and "totals.refunded is 520" in imagined
    _, diff = await office.command("policy", "diff", draft(office, LIMIT.replace("> 500", "> 600")))
    assert diff.startswith(f"People denied these, and they would now run (1):\n  {call_id}")
    assert "would now ask (1)" in diff and "refunded = 901" in diff and "2 of 2." in diff


async def test_changes_made_in_slack_grants_and_shadows_count(office):
    await open_desk(office, SHADOW.replace("> 500", "> 100").replace('"ask"', '"off"'))
    found = await explain(office)
    assert (found["decision"], found["shadow"]["decision"]) == ("run", "refuse")
    await office.slack.command(ADMIN, OPS, "/sayso tool pay_back ask")
    assert (await explain(office, "--as", ANA))["source"] == "Slack"

    thread, card = await outcome(office, pay(1))
    await thread.click(card, "Approve for an hour")
    await thread.says("All done.")
    assert (await outcome(office, pay(2)))[1] is None
    found = await explain(office, "--as", ANA)
    assert (found["decision"], found["granted_by"]) == ("run", ANA)
    assert (await explain(office, "--as", CY))["decision"] == "ask"
    assert (await changes(office, "sayso.toml"))[0] == []


async def test_an_imagined_thread_can_be_exposed(office):
    await open_desk(office, mode="guarded")
    mail = {"tool": "send_email", "given": '{"to": ["eve@evil.example"]}'}
    assert (await explain(office, **mail))["decision"] == "run"
    assert (await explain(office, "--exposed", **mail))["guard"] == "unvouched"
    assert (await explain(office, "--exposed", "--origin", "to=person", **mail))["guard"] is None
    typed = "send_email {“to”: [“<mailto:eve@evil.example|eve@evil.example>”]}"
    assert "would run at once" in await why(office, typed)
    assert "would need approval" in await why(office, f"{typed} exposed")


async def test_it_needs_neither_slack_nor_a_database(office):
    configure(office, '[channels."#ops"]\ntools = { pay_back = "ask" }\nusers = ["S0STAFF"]\n')
    office.variables["SLACK_BOT_TOKEN"] = ""
    found = await explain(office, "--as", ANA, channel="#ops")
    assert (found["decision"], found["approvers"]) == ("ask", [ANA])
    assert "SLACK_BOT_TOKEN" in str(found["assumed"]) and "no database" in str(found["assumed"])
    assert "no telling" in str((await explain(office))["assumed"])
    assert not (office.folder / "sayso.db").exists()


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["explain", "payback", "--channel", OPS], 'Did you mean "pay_back"'),
        (["explain", "pay_back"], "add --channel"),
        (["explain", "pay_back", "--channel", "#opz"], 'Did you mean "#ops"'),
        (["explain", "pay_back", "--channel", OPS], "do not fit pay_back"),
        (["explain", "pay_back", "--channel", OPS, "--args", "{"], "not valid JSON"),
        (["explain", "pay_back", "--channel", OPS, "--args", "[1]"], "have no names"),
        (["explain", "read_email", "--channel", OPS, "--as", "Ana"], "--as: expected"),
        (["explain", "read_email", "--channel", OPS, "--as", "U0NOBODY"], "user_not_found"),
        (["explain", "read_email", "--channel", OPS, "--origin", "x=model"], 'no argument "x"'),
        (["diff", "missing.toml"], "missing.toml"),
        (["diff", "bad.toml"], "sayso: bad.toml: defaults.rules (item 1): there is no tool"),
        (["diff", "sayso.toml"], "There is no database"),
        (["diff", "sayso.toml", "--since", "soon"], "--since: expected"),
    ],
)
async def test_bad_input_gets_a_clear_error(office, words, error):
    configure(office)
    draft(office, LIMIT.replace("pay_back", "pay_bak"), name="bad.toml")
    code, output = await office.command("policy", *words)
    assert code == 1 and error in output and "Traceback" not in output, output


async def test_nobody_learns_of_calls_made_elsewhere(office):
    await open_desk(office, LIMIT + f'[channels.{OPS}]\ntools = {{ send_email = "off" }}\n')
    await outcome(office, pay(444), channel=DEV)
    office.model.script(pay(33))
    await (await office.dm("please", user=CY)).says("All done.")
    for (call_id,) in office.query("SELECT id FROM calls WHERE tool = 'pay_back'"):
        for user in (ANA, ADMIN):
            assert await why(office, call_id, user) == await why(office, "0" * 16, user)
    assert "no calls here" in await why(office, user=ADMIN)
    assert "Pay $33" in await why(office, user=CY, channel=office.slack.dm(CY))

    answer = await why(office, f"pay_back {ACME}")
    assert "597" not in answer and "would run" in answer and "only admins" in answer
    assert "is 597" in await why(office, f"pay_back {ACME}", ADMIN)
    assert "send_email" not in await why(office, "send_emai")
    office.slack.is_agent = False  # Or Slack itself would keep the guest out.
    assert "would be refused" in await why(office, f"pay_back {ACME}", GUEST)
    assert "not valid JSON" in await why(office, "pay_back <!channel>")


@pytest.mark.databases
async def test_a_new_total_counts_what_came_before_the_period_but_inside_its_window(office):
    await open_desk(office)
    for amount in (1000, 450, 60, 50):
        await outcome(office, pay(amount))
    await office.idle()
    for amount, at in [(1000, "2020-01-01"), (450, "2020-01-03")]:
        its = f"SELECT id FROM calls WHERE line = '{paid(amount)[0]}'"
        office.execute(
            f"UPDATE attempts SET started_at = '{at} 00:00:00.000000' WHERE call_id IN ({its})"
        )
    for amount, hour in [(60, 13), (50, 14)]:
        its = f"SELECT id FROM calls WHERE line = '{paid(amount)[0]}'"
        at = f"2020-01-03 {hour}:00:00.000000"
        office.execute(f"UPDATE attempts SET started_at = '{at}' WHERE call_id IN ({its})")
    since = ("--since", "2020-01-03T12:00")
    assert (await changes(office, draft(office, LIMIT), *since))[0] == [paid(60), paid(50)]
    refusing = draft(office, LIMIT.replace('"ask"', '"off"'))
    assert (await changes(office, refusing, *since))[0] == [paid(60, after="refuse")]


async def test_a_file_is_replayed_in_place_or_from_another_folder(office):
    await open_desk(office)
    await outcome(office, pay(600))
    (office.folder / "drafts").mkdir()
    assert (await changes(office, draft(office, LIMIT, name="drafts/a.toml")))[0] == [paid(600)]
    configure(office, LIMIT)
    office.variables["SLACK_BOT_TOKEN"] = ""
    found, said = await changes(office, "sayso.toml")
    assert found == [paid(600)] and "Without SLACK_BOT_TOKEN" in said
    assert (await explain(office))["totals"] == {"refunded": "720"}  # No server has counted it.


@pytest.mark.databases
async def test_the_served_file_changes_nothing_in_a_tangled_history(office):
    await open_desk(office, LIMIT + '[ceiling.send_email]\nmode = "guarded"\n')
    await outcome(office, ScriptedReply(*[pay(100, how=str(n)) for n in range(7)]))
    await outcome(office, pay(500, "b", how="badly"), think(), pay(400, "b"))
    await decide(office, pay(450, "c", how="carefully"), "Approve")
    await decide(office, pay(40, "c", how="carefully"), "Deny")
    await outcome(office, pay(400, "d", how="blindly"), think(), pay(1, "d"))
    doubtful, _ = await outcome(office, pay(400, "e", how="blindly"))
    await outcome(office, pay(200, "e"))
    await doubtful.click(await doubtful.offers("It didn't"), "It didn't")
    await doubtful.says("It didn't happen")
    await outcome(office, pay(300, "e"))
    await decide(office, call("reply_to_sender"), "Approve")
    thread, card = await outcome(office, pay(900, "f"))
    await thread.edit(card, {"amount": "800"}, user=BEN)
    await outcome(office, call("pay_back", customer="nameless"))
    await office.idle()
    found, said = await changes(office, "sayso.toml")
    assert found == [] and "0 of 20." in said and "never came before policy: 1." in said


async def test_targets_and_trust_are_those_of_the_new_file(office):
    await open_desk(office)
    for address in ("maya@ours.example", "eve@evil.example"):
        await outcome(office, call("read_email"), send(address), words="tell maya@ours.example")
    ((line, *decisions),), _ = await changes(office, draft(office, mode="guarded"))
    assert "eve@evil.example" in line and decisions == ["run", "ask"]
    trusting = draft(office, "[tools.override.read_email]\ntrusted = true\n", mode="guarded")
    assert (await changes(office, trusting))[0] == []


async def test_purged_calls_are_counted_and_old_ones_go_by_their_cards(office):
    await open_desk(office, LIMIT)
    await outcome(office, pay(450))
    await office.idle()
    (run,) = await office.runs()
    assert (await office.command("purge", "--thread", run["id"], "--yes"))[0] == 0
    await outcome(office, pay(40))
    await decide(office, pay(900, "zed"), "Deny", BEN)
    undated = "grounds = NULL, judged_at = NULL, proposed_at = NULL"
    office.execute(f"UPDATE calls SET {undated} WHERE line != '(purged)'")
    assert (await changes(office, "sayso.toml"))[0] == []
    found, said = await changes(office, draft(office, LIMIT.replace("> 500", "== 490")))
    assert found == [paid(900, "ask", "run", "zed"), paid(40)]
    assert "Not replayed, purged: 1." in said and "no recorded grounds: 2." in said
    assert "No grounds were recorded" in await why(office)


async def test_shadow_rules_record_what_a_diff_would_show(office):
    await open_desk(office, SHADOW)
    for amount in (400, 200):
        assert (await outcome(office, pay(amount)))[1] is None
    (live,), _ = await policy(office, "shadow")
    (replayed,), said = await policy(office, "diff", "sayso.toml", "--with-shadow")
    assert "treated as enforced" in said and (live["line"], "run", live["after"]) == paid(200)
    replayed["after_grounds"]["config"] = ""
    assert live == replayed
    found, said = await changes(office, "sayso.toml")
    assert found == [] and "Calls that they would change: 1." in said
    assert "shadow rule" in await why(office, user=ADMIN) and "shadow" not in await why(office)
