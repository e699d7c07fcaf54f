"""Approvals for other programs, through the HTTP API."""

import asyncio
import json

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.product.test_reload import hang_up
from tests.support.client import TOKEN, Client, ci_config, roots, thread_of_request
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, OPS

OTHER = '[clients.coder]\ntoken = ["made-up-token-number-1", "made-up-token-number-2"]\n'
OTHER += f'channel = "{OPS}"\n'
LIMIT = f"""
[totals.paid]
tool = "ci__plan"
sum = "args.amount"
window = "1h"
[[channels.{OPS}.rules]]
tool = "ci__plan"
when = "totals.paid > 100"
mode = "ask"
"""


@pytest.fixture
def ci(office):
    return Client(office)


async def approved(office, ci, number=1):
    request, thread = await ci.ask(), await thread_of_request(office, number)
    await thread.click(await thread.card(), "Approve", user=BEN)
    request = await ci.decision(request)
    assert request["status"] == "approved"
    return request, thread


async def reload(office, config):
    office.configure(config)
    await hang_up(office)


async def audited(office):
    code, output = await office.command("audit", "calls", "--json")
    assert code == 0, output
    return json.loads(output)


@pytest.mark.quick
async def test_a_request_is_approved_consumed_once_and_reported_on(office, ci):
    await office.start_with(ci_config("quorum = 2"))
    request = await ci.ask(reason="Ship it, <!channel>")
    thread = await thread_of_request(office)
    card = await thread.card()
    assert "The program ci asks" in text_of(card)
    assert "In its own words:\nShip it" in text_of(card)

    await thread.click(card, "Approve", user=DEE)
    await thread.click(card, "Approve", user=BEN)
    await thread.says("So far approved")
    assert (await ci.consume(request))[0] == 409
    waiting = asyncio.create_task(ci.decision(request))
    await thread.click(card, "Approve", user=CY)
    assert await waiting == request | {"status": "approved", "approvers": [BEN, CY]}

    assert (await ci.report(request, succeeded=True))[0] == 409
    assert (await ci.consume(request, arguments={"env": "prod", "force": True}))[0] == 409
    assert (await ci.consume(request, consumer="me"))[1]["status"] == "consumed"
    assert (await ci.consume(request, consumer="me"))[0] == 200
    assert (await ci.consume(request, consumer="you"))[0] == 409
    assert (await ci.consume(request))[0] == 409
    assert (await ci.cancel(request))[0] == 409
    await thread.says("has yet to report")

    assert (await ci.report(request, succeeded=True, text="Version 7 is live."))[0] == 200
    assert (await ci.report(request, succeeded=False, text="Or not."))[0] == 200
    assert "Version 7 is live." in text_of(await thread.says("reports that it succeeded"))
    await thread.says("Done.")
    (row,) = await audited(office)
    assert (row["tool"], row["outcome"]) == ("ci__deploy", "succeeded")
    assert "Version 7 is live." in (await office.command("audit", "list", "--json"))[1]
    assert office.model.requests == []
    assert TOKEN not in office.log


async def test_allow_is_approved_at_once_and_recorded_without_a_post(office, ci):
    await office.start_with(ci_config())
    request = await ci.ask("plan")
    assert (request["status"], request["approvers"]) == ("approved", [])
    await ci.consume(request)
    await ci.report(request, succeeded=False, text="It broke.")
    await eventually(lambda: office.query("SELECT 1 FROM runs WHERE ended_at IS NOT NULL"))

    assert office.query("SELECT 1 FROM outbox") == []
    assert [row["outcome"] for row in await audited(office)] == ["failed"]


async def test_an_action_is_off_until_it_is_named_and_asks_only_named_approvers(office, ci):
    config = ci_config(tools='"ci__*" = "allow", ci__drop = "off", ci__deploy = "ask"')
    await office.start_with(config.replace("approvers =", "# approvers ="))

    assert await ci.send("GET", "actions") == (200, {"actions": ["deploy", "drop"]})
    for action, why in [
        ("other", "do not name"),
        ("drop", "turned off"),
        ("deploy", "no approver"),
    ]:
        request = await ci.ask(action)
        assert request["status"] == "refused"
        assert why in request["reason"]
        assert (await ci.consume(request))[0] == 409
    assert office.query("SELECT 1 FROM outbox") == []
    assert [row["outcome"] for row in await audited(office)] == ["refused"] * 3


async def test_the_model_is_not_offered_an_action(office):
    await office.start_with(ci_config(), call("ci__plan"))
    await (await office.ask()).says("All done.")

    assert "ci__" not in str(office.query("SELECT tools FROM prefixes"))
    assert office.query("SELECT state FROM calls WHERE tool = 'ci__plan'") == [("refused",)]


async def test_a_denial_reaches_the_client_with_its_reason(office, ci):
    await office.start_with(ci_config())
    request, thread = await ci.ask(), await thread_of_request(office)
    await thread.click(await thread.card(), "Deny with a reason", user=CY)
    await office.slack.until(lambda: office.slack.modal(CY))
    await office.slack.submit(CY, {"reason": "Not on a Friday"})

    denied = {"status": "denied", "approvers": [CY], "reason": "Not on a Friday"}
    assert await ci.decision(request) == request | denied
    assert (await ci.consume(request))[0] == 409


async def test_an_edit_changes_what_may_be_consumed(office, ci):
    await office.start_with(ci_config())
    request = await ci.ask(arguments={"env": "prod", "replicas": 3})
    thread = await thread_of_request(office)
    await thread.edit(await thread.card(), {"env": "staging", "replicas": "2"}, user=BEN)

    edited = await ci.decision(request)
    assert (edited["status"], edited["arguments"]) == (
        "approved",
        {"env": "staging", "replicas": 2},
    )
    assert (await ci.consume(request))[0] == 409
    assert (await ci.consume(edited))[0] == 200


async def test_cancelling_withdraws_the_card(office, ci):
    await office.start_with(ci_config())
    request, thread = await ci.ask(), await thread_of_request(office)
    card = await thread.card()

    for _ in range(2):
        assert await ci.cancel(request) == (200, request | {"status": "cancelled"})
    assert "ci cancelled it." in await thread.settled(card)
    request, _ = await approved(office, ci, 2)
    assert (await ci.cancel(request))[1]["status"] == "cancelled"
    assert (await ci.consume(request))[0] == 409


async def test_a_card_and_an_unused_approval_expire(office, ci):
    await office.start_with(ci_config())
    unused, thread = await approved(office, ci)
    unanswered = await ci.ask()
    await (await thread_of_request(office, 2)).card()
    await office.expire_waits()

    assert (await ci.consume(unused))[0] == 409
    assert (await ci.decision(unused))["reason"] == "It was not used in time."
    assert (await ci.decision(unanswered))["reason"] == "Nobody decided in time."
    await thread.says("had approved it, but it did not run")


async def test_one_that_is_never_reported_on_shows_as_such(office, ci):
    await office.start_with(ci_config(client='report_within = "200ms"'))
    request, thread = await approved(office, ci)
    await ci.consume(request)

    await thread.says("never reported")
    assert (await ci.decision(request))["reason"] == "Its outcome was never reported."
    assert [row["outcome"] for row in await audited(office)] == ["unknown"]
    await ci.report(request, succeeded=True, text="Sorry, slow.")
    assert "never reported" not in text_of(await thread.says("Sorry, slow."))


async def test_policy_is_checked_again_when_it_is_consumed(office, ci):
    await office.start_with(ci_config(LIMIT))
    first, second = [await ci.ask("plan", {"amount": 60}) for _ in range(2)]
    assert first["status"] == second["status"] == "approved"

    assert (await ci.consume(first))[0] == 200
    status, error = await ci.consume(second)
    assert (status, error["message"]) == (409, "It is pending, not approved.")
    thread = await thread_of_request(office)
    card = await thread.card()
    assert "120 in 1 hour" in text_of(card)
    await thread.click(card, "Approve", user=BEN)
    assert (await ci.decision(second))["status"] == "approved"

    await reload(office, ci_config(tools='ci__plan = "off"'))
    assert (await ci.consume(second))[0] == 409
    assert (await ci.decision(second))["status"] == "refused"


async def test_a_signature_lapses_with_its_signer(office, ci):
    await office.start_with(ci_config())
    request, thread = await approved(office, ci)
    office.slack.deactivate(BEN)

    assert (await ci.consume(request))[0] == 409
    await thread.click(await thread.card(), "Approve", user=CY)
    assert (await ci.decision(request))["approvers"] == [CY]
    assert (await ci.consume(request))[0] == 200


async def test_nothing_is_consumed_during_a_pause(office, ci):
    await office.start_with(ci_config())
    request = await ci.ask("plan")
    await office.slack.command(ADMIN, OPS, "/sayso pause")
    await eventually(lambda: office.query("SELECT 1 FROM channel_changes WHERE paused"))

    assert (await ci.consume(request))[0] == 503
    assert (await ci.decision(request))["status"] == "approved"


async def test_a_key_names_one_request_across_a_restart(office, ci):
    await office.start_with(ci_config())
    twins = await asyncio.gather(*(ci.ask(key="build-7") for _ in range(4)))
    await office.restart()

    assert [await ci.ask(key="build-7")] * 4 == twins
    assert (await ci.post(arguments={"env": "other"}, key="build-7"))[0] == 409
    await (await thread_of_request(office)).card()
    await office.idle()
    assert len(roots(office)) == 1


async def test_a_client_has_only_its_own_requests_under_any_of_its_tokens(office, ci):
    await office.start_with(OTHER + ci_config())
    mine = await ci.ask("plan", key="same")
    old, new = (Client(office, f"made-up-token-number-{number}") for number in (1, 2))

    theirs = await old.ask("plan", key="same")
    assert theirs["status"] == "refused"
    assert await new.decision(theirs) == theirs
    for attempt in (
        new.send("GET", f"approvals/{mine['id']}"),
        new.cancel(mine),
        new.consume(mine),
    ):
        assert (await attempt)[0] == 404
    for token in ("", TOKEN[:-1], TOKEN + "x"):
        assert (await Client(office, token).post())[0] == 401


async def test_each_limit_has_its_error(office, ci):
    await office.start_with(ci_config(client="max_open = 1\nrequests_per_minute = 12"))

    async def error_of(attempt):
        status, body = await attempt
        assert body["message"].endswith(".")
        return status, body["error"]

    deep = json.loads('{"a":' * 40 + "1" + "}" * 40)
    for arguments in (deep, {"key": TOKEN}, {"text": "\0"}, {"n": float("inf")}):
        assert await error_of(ci.post(arguments=arguments)) == (400, "bad_request")
    for size in (400_000, 3_000_000):
        assert await error_of(ci.post(arguments={"text": "x" * size})) == (413, "too_large")
    assert await error_of(ci.send("POST", "approvals", json={})) == (400, "bad_request")
    assert await error_of(ci.send("POST", "approvals", "k", data="[" * 9999)) == (
        400,
        "bad_request",
    )
    await ci.ask()
    assert await error_of(ci.post()) == (429, "too_many_open")
    answers = [await ci.send("GET", "actions") for _ in range(12)]
    assert answers[-1][1]["error"] == "rate_limited"


async def test_a_request_that_slack_will_not_show_is_refused(office, ci):
    await office.start_with(ci_config())
    office.slack.restrict(OPS, "archived")
    refused = await ci.decision(await ci.ask())

    assert refused["status"] == "refused"
    assert "archived" in refused["reason"]


async def test_talk_under_a_card_leaves_the_request_alone(office, ci):
    await office.start_with(ci_config())
    request, thread = await ci.ask(), await thread_of_request(office)
    card = await thread.card()
    await thread.mention("what is this?", user=ANA)
    await thread.says("All done.")
    await thread.click(card, "Approve", user=BEN)

    assert (await ci.decision(request))["status"] == "approved"


async def test_purging_its_thread_erases_a_request(office, ci):
    await office.start_with(ci_config())
    request = await ci.ask(arguments={"who": "zebra"}, reason="zebra")
    thread = await thread_of_request(office)
    await thread.click(await thread.card(), "Deny", user=BEN)
    await thread.says("Denied.")
    await office.idle()
    link = f"https://example.slack.com/archives/{OPS}/p{thread.ts.replace('.', '')}"
    code, output = await office.command("purge", "--thread", link, "--yes")

    assert code == 0, output
    assert await ci.decision(request) == request | {
        "status": "denied",
        "arguments": {},
        "approvers": [BEN],
    }
    for table in ("runs", "calls", "revisions", "outbox", "events"):
        assert "zebra" not in str(office.query(f"SELECT * FROM {table}"))


async def test_without_a_client_the_routes_do_not_exist(team):
    async with team.http.post(f"{team.url}/v1/approvals") as response:
        assert response.status == 404
