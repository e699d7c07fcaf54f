"""Carrying on every case of pausing.py. Each `_resume` returns what its cases' summaries say."""

import json
import re

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import buttons, text_of
from tests.releases.pausing import dm_with
from tests.support.client import Client
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, OPS, done, live_buttons

HELD_CARD_IS_BACK = (
    "SELECT 1 FROM waits JOIN calls ON calls.id = call_id"
    " WHERE waits.state = 'open' AND line LIKE '%held%' AND calls.state != 'held'"
)
_SUM = "SELECT sum(id * rate) AS answer FROM result_1, rates"
_FOLLOW_UPS = {
    "held": (call("deploy", service="held"), "deployed"),
    "stored": (call("query", sql=_SUM), "answer\n"),
    "total": (call("pay", amount=200), "paid 200"),
    "token": (call("my_desk"), "desk of"),
}
"""What the model calls next in a case, and the words that show that it has."""


def _respond(request):
    case = re.search(r"case \((\w+)\)", request.text)[1]
    news = " ".join(result.text for result in request.results)
    step, sign = _FOLLOW_UPS.get(case, (None, ""))
    return done(f"Finished {case}. {news}") if sign in news else step


async def resume_every_case(cases, accounts=None):
    """It starts the bot. An older recording has only some of the cases."""
    team, threads = cases.team, cases.threads
    team.model.respond = _respond
    (team.folder / "built").touch()
    await team.start()

    results = await _resume_the_first_set(team, threads)
    acted_on = ["card", "db", "expired", "held", "signed", "skill", "web"]
    if "edited" in threads:
        results |= await _resume_the_second_set(team, threads, cases.notes["stale"])
        acted_on += ["copied", "edited", "left", "right"]
    if "stored" in threads:
        await threads["stored"].reply("yes")
        results["stored"] = str(2 * sum(range(2000)))
    if "polled" in threads:
        results |= await _resume_jobs_and_undos(team, threads, cases.notes["callback"])
        await _take_turns(team, threads["turn"])
        results |= await _resume_rows(threads)
        results |= await _resume_what_is_personal(team, threads, accounts)
        await _finish_the_requests(team, threads, cases.notes)
        acted_on += ["revoked timed", "revoked undo"]
        acted_on += ["rows-a", "rows-b", "checkpoint-c", "halfway-c"]

    for case, result in results.items():
        assert result in text_of(await threads[case].says(f"Finished {case}."))
    await team.slack.until(lambda: "Finished schedule." in str(team.slack.messages(OPS)))
    assert all(len(threads[case].saying(f"Finished {case}.")) == 1 for case in results)
    effects = sorted(each.get("service") or each.get("host", "") for each in team.effects())
    assert effects == sorted(acted_on)
    assert team.query("SELECT id FROM runs WHERE ended_at IS NULL") == []
    code, output = await team.command("audit", "calls", "--json")
    on_record = team.query("SELECT id FROM calls WHERE risk IS NOT NULL")
    assert sorted((row["call_id"],) for row in json.loads(output)) == sorted(on_record)
    code, output = await team.command("audit", "verify")
    assert code == 0, output
    team.assert_well_behaved()


async def press(thread, label, user=ANA):
    await thread.click(await thread.offers(label), label, user=user)


async def _resume_the_second_set(team, threads, stale):
    """Those that 0.1.0 was recorded without."""
    await threads["edited"].click(stale["edited"], "Edit", user=BEN)
    await team.hint(BEN, "That card was edited")
    assert team.slack.modal(BEN) is None
    await press(threads["edited"], "Approve", user=CY)

    await press(threads["pair"], "Approve all")
    await press(threads["choice"], "Green")

    question = await threads["ticks"].offers("Submit")
    ticks, submit = (each["block_id"] for each in question["blocks"] if each["type"] == "actions")
    assert await team.slack.act(ANA, question, submit, "submit_ticks", state={ticks: ["0", "2"]})

    card = await threads["copied"].card()
    [copy] = team.slack.messages(team.slack.dm(DEE))
    assert await team.slack.click(DEE, copy, "Approve")
    assert "Approved" in await threads["copied"].settled(card)
    await team.slack.until(
        lambda: not any(map(live_buttons, team.slack.messages(team.slack.dm(DEE))))
    )

    await press(threads["budget"], "Continue", user=ADMIN)
    return {
        "edited": "deployed edited",
        "pair": "deployed right",
        "choice": "> Green",
        "ticks": "> Red\n> Blue",
        "copied": "deployed copied",
        "budget": "",
        "unread": "",
    }


async def _resume_the_first_set(team, threads):
    await threads["question"].reply("the blue one")
    await press(threads["form"], "Answer")
    modal = await team.slack.until(lambda: team.slack.modal(ANA))
    [field] = [block["block_id"] for block in modal["blocks"] if block["type"] == "input"]
    assert await team.slack.submit(ANA, {field: "oolong"}) == {}
    await press(threads["card"], "Approve")
    await press(threads["signed"], "Approve", user=CY)
    held = await threads["held"].card()
    await threads["held"].reply("yes, now")
    await press(threads["input"], "web")
    await press(threads["confirmation"], "Approve")
    await press(threads["skill"], "Approve")
    await press(threads["continue"], "Continue")
    await press(threads["expired"], "Ask again")
    await press(threads["expired"], "Approve")
    await eventually(lambda: team.query(HELD_CARD_IS_BACK))
    await threads["held"].click(held, "Approve")

    results = {"question": "the blue one", "form": "oolong", "started": "Outcome unknown"}
    results |= dict.fromkeys(["card", "signed", "held", "skill", "expired"], "deployed")
    results |= dict.fromkeys(["input", "confirmation"], "restarted")
    results |= dict.fromkeys(["continue", "retry", "unsent"], "")
    return results


async def _resume_jobs_and_undos(team, threads, callback):
    async with team.http.post(team.url + callback, data="rolled back") as response:
        assert response.status == 200
    await threads["timed"].says("Undone")
    await press(threads["undo"], "Undo")
    await threads["undo"].says("Undone")

    await threads["total"].reply("yes")
    assert "over the day's limit" in text_of(await threads["total"].card())
    await press(threads["total"], "Approve")

    doubt = await threads["unknown"].offers("It happened")
    await press(threads["unknown"], "It happened")
    assert f"<@{ANA}> checked" in await threads["unknown"].settled(doubt)
    return {"polled": "built polled", "callback": "rolled back", "timer": "", "total": "paid 200"}


async def _take_turns(team, thread):
    """Cy's run ends, and only then does Ana's go on from her job."""
    await thread.reply("Friday", user=CY)
    await team.slack.until(lambda: len(thread.saying("Finished turn.")) == 2)
    asked = [each.text for each in team.model.requests if "case (turn)" in each.text]
    assert ["back in turn" in each for each in asked] == [False, True]


async def _resume_rows(threads):
    await press(threads["rows"], "Approve")
    await press(threads["checkpoint"], "Go on")
    await press(threads["halfway"], "Go on")
    return {"rows": "2 done", **dict.fromkeys(["checkpoint", "halfway"], "2 done, 1 unknown")}


async def _resume_what_is_personal(team, threads, accounts):
    async def share(user, case):
        def offers():
            return [post for post in dm_with(team, user) if "Share" in buttons(post)]

        [offer] = await team.slack.until(offers)
        assert await team.slack.click(user, offer, "Share")
        await threads[case].says(f"Finished {case}.")
        await team.slack.until(lambda: not offers())

    await share(ANA, "personal")
    await threads["token"].reply("yes")
    await share(ANA, "token")
    await accounts.sign_in(BEN, await accounts.offer(BEN))
    await share(BEN, "connect")

    [private] = await team.slack.until(lambda: dm_with(team, CY))
    assert "correct horse" in text_of(private)
    await eventually(lambda: "horse" not in str(team.query("SELECT * FROM outbox")))
    return {"personal": "desk of ana", "token": "desk of ana", "connect": "page of ben"}


async def _finish_the_requests(team, threads, requests):
    client = Client(team)
    for status in ("pending", "approved", "consumed"):
        request = await client.ask(arguments={"env": status}, key=status)  # As a retry would.
        assert (request["id"], request["status"]) == (requests[status]["id"], status)
        if status == "pending":
            await press(threads[status], "Approve", user=BEN)
            assert (await client.decision(request))["status"] == "approved"
        assert (await client.consume(request))[0] == (409 if status == "consumed" else 200)
        assert (await client.report(request, succeeded=True, text=f"Shipped {status}"))[0] == 200
        await threads[status].says(f"Shipped {status}")
