import json
import time

import pytest
from slack_sdk.signature import SignatureVerifier

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import HttpStatus
from tests.support.process import eventually
from tests.support.team import ANA, done


async def waiting(team, start):
    team.model.script(call("ask_user", question="Which region?"), done())
    thread = await start("deploy")
    await thread.says("Which region?")
    await team.idle()
    return thread


async def not_ready(team):
    async def check():
        return not await team.is_ready()

    await eventually(check)


async def test_a_link_that_goes_silent_is_replaced_and_missed_replies_are_fetched(team):
    thread = await waiting(team, team.ask)
    team.slack.answer_pings = False
    await thread.reply("eu-west", events=())
    await not_ready(team)
    team.slack.answer_pings = True
    await thread.says("All done.")
    assert await team.is_ready()
    assert team.model.requests[1].text.count("eu-west") == 1
    await team.slack.until(lambda: team.slack.connections == 1)


async def test_reconnects_go_on_through_an_outage_and_fetch_a_missed_dm(team):
    await waiting(team, team.dm)
    team.slack.fail("apps.connections.open", HttpStatus(503), times=None)
    await team.slack.drop_sockets()
    await not_ready(team)
    answer = await team.dm("eu-west", events=())
    await team.slack.until(lambda: sum(bool(made.error) for made in team.slack.calls) >= 3)
    assert not await team.is_ready()
    team.slack.clear_faults()
    await answer.says("All done.")
    assert team.slack.connections == 1


@pytest.mark.parametrize("transport", ["socket", "http"])
async def test_a_reply_sent_while_the_bot_was_down_is_fetched(office, transport):
    office.transport = transport
    await office.start()
    thread = await waiting(office, office.ask)
    await office.bot.kill()
    await thread.reply("eu-west", events=())
    await office.start()
    await thread.says("All done.")
    assert "eu-west" in office.model.requests[1].results[0].text


@pytest.mark.quick
async def test_a_refresh_of_the_link_loses_nothing(team):
    team.model.script(done())
    team.slack.calls.clear()
    await team.slack.request_reconnect()
    await (await team.ask()).says("All done.")
    await team.slack.until(lambda: "apps.connections.open" in [c.method for c in team.slack.calls])
    await eventually(team.is_ready)


@pytest.mark.parametrize("transport", ["socket", "http"])
async def test_what_cannot_be_stored_is_not_acked(office, transport):
    office.transport = transport
    office.model.script(done())
    await office.start()
    office.execute("ALTER TABLE inbox RENAME TO away")
    thread = await office.ask(events=("app_mention",))
    await eventually(lambda: "inbox" in office.log)
    office.execute("ALTER TABLE away RENAME TO inbox")
    await thread.says("All done.")
    assert len(office.model.requests) == 1


@pytest.mark.quick
async def test_only_fresh_signed_requests_are_taken(office):
    office.transport = "http"
    await office.start()
    challenge = json.dumps({"type": "url_verification", "challenge": "abc"}).encode()

    async def post(body, secret=office.slack.signing_secret, age=0, headers=None):
        at = str(int(time.time() - age))
        if headers is None:
            signature = SignatureVerifier(secret).generate_signature(timestamp=at, body=body)
            headers = {"x-slack-request-timestamp": at, "x-slack-signature": signature}
        headers["content-type"] = "application/json"
        url = f"{office.url}/slack/events"
        async with office.http.post(url, data=body, headers=headers) as response:
            return response.status, await response.text()

    assert await post(challenge) == (200, '{"challenge": "abc"}')
    now = str(int(time.time()))
    refused = [
        await post(challenge, secret="another-secret"),
        await post(challenge, age=400),
        await post(challenge, headers={}),
        await post(b"{not json", headers={}),
        await post(b"\xff", headers={"x-slack-request-timestamp": now, "x-slack-signature": "é"}),
    ]
    assert [status for status, _ in refused] == [401] * 5


async def test_socket_mode_serves_health_and_takes_no_events_over_http(team):
    for path, words in [("healthz", "ok"), ("metrics", "sayso_ready 1.0")]:
        async with team.http.get(f"{team.url}/{path}") as response:
            assert words in await response.text()
    async with team.http.post(f"{team.url}/slack/events", data="{}") as response:
        assert response.status == 404


async def test_what_was_missed_before_a_run_neither_answers_nor_stops_it(team):
    team.model.script(done("First."), call("ask_user", question="Which region?"))
    thread = await team.ask()
    await thread.says("First.")
    await thread.mention("restart the api", events=())
    stop = await thread.reply("!stop", events=())
    await thread.mention("restart the api")
    await thread.says("Which region?")
    await team.restart()
    await team.slack.until(lambda: "conversations.replies" in [c.method for c in team.slack.calls])
    await team.slack.deliver_late(thread.channel, stop)
    await team.hint(ANA, "already finished")
    await team.idle()
    assert [run["status"] for run in await team.runs()] == ["finished", "waiting"]


async def test_no_proxy_is_honoured(office):
    # The model server stands in for a proxy that would get Slack's calls nowhere.
    office.variables |= {"HTTPS_PROXY": office.model.url, "NO_PROXY": "127.0.0.1"}
    office.model.script(done())
    await office.start()
    await (await office.ask()).says("All done.")
