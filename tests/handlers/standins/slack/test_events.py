"""Events and clicks from the Slack server, as a real Bolt app receives them."""

import asyncio

import aiohttp
import pytest
from aiohttp.test_utils import TestServer as LocalServer
from slack_bolt import BoltResponse
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from sayso_handlers.standins.slack import buttons

MENTION = "<@U0SAYSO> hello"


class Listener:
    """Records each request that passes Bolt's own checks, and answers it with `status`."""

    def __init__(self, slack, web):
        self.requests = []
        self.status = 200
        self.headers = {}
        self.awake = asyncio.Event()
        self.awake.set()
        self.app = AsyncApp(
            client=web, signing_secret=slack.signing_secret, ignoring_self_events_enabled=False
        )
        self.app.use(self.record)

    async def record(self, request):
        self.requests.append(request)
        await self.awake.wait()
        return BoltResponse(status=self.status, headers=self.headers, body="")

    @property
    def events(self):
        return [request.body["event"] for request in self.requests]

    @property
    def retries(self):
        return [int(r.headers.get("x-slack-retry-num", ["0"])[0]) for r in self.requests]


@pytest.fixture(params=["socket", "http"])
async def bot(request, slack, web):
    listener = Listener(slack, web)
    if request.param == "http":
        async with LocalServer(listener.app.web_app(), host="127.0.0.1") as server:
            slack.request_url = str(server.make_url("/slack/events"))
            await warm_up(slack, listener)
            yield listener
    else:
        handler = AsyncSocketModeHandler(listener.app, slack.app_token)
        await handler.connect_async()
        await slack.until(lambda: slack.connections)
        await warm_up(slack, listener)
        yield listener
        await handler.close_async()


async def warm_up(slack, listener):
    """Bolt calls auth.test during its first request, which lets a second overtake it."""
    await slack.say("U0ANA", slack.dm("U0ANA"), "first")
    await slack.acked()
    listener.requests.clear()


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def socket_url(slack, web):
    async def issue():
        return (await web.apps_connections_open(app_token=slack.app_token))["url"]

    return issue


@pytest.fixture
def connect(http, socket_url):
    async def open_socket():
        socket = await http.ws_connect(await socket_url(), autoping=False)
        assert (await socket.receive_json())["type"] == "hello"
        return socket

    return open_socket


@pytest.fixture
async def card(slack, web):
    """A message with a button and a radio option, posted without an echo."""
    label = {"type": "plain_text", "text": "Approve"}
    option = {"text": {"type": "plain_text", "text": "Red"}, "value": "red"}
    elements = [
        {"type": "button", "text": label, "action_id": "approve", "value": "17"},
        {"type": "radio_buttons", "options": [option], "action_id": "colour"},
    ]
    blocks = [{"type": "actions", "block_id": "decision", "elements": elements}]
    slack.scopes.remove("channels:history")
    root = await slack.say("U0ANA", "C0OPS", "go")
    await web.chat_postMessage(channel="C0OPS", thread_ts=root, text="May I?", blocks=blocks)
    return slack.thread("C0OPS", root)[-1]


@pytest.mark.parametrize("order", [("app_mention", "message"), ("message", "app_mention")])
async def test_a_mention_arrives_as_twins(slack, bot, order):
    ts = await slack.say("U0ANA", "C0OPS", MENTION, events=order)
    await slack.acked()
    assert [(event["type"], event["ts"]) for event in bot.events] == [(type, ts) for type in order]
    assert len({request.body["event_id"] for request in bot.requests}) == 2
    assert [event["type"] for event in bot.events if "channel_type" in event] == ["message"]


async def test_only_the_events_that_apply_are_sent(slack, bot):
    slack.add_channel("C0AWAY", "away", bot_is_member=False)
    await slack.say("U0ANA", "C0AWAY", MENTION)
    root = await slack.say("U0ANA", "C0OPS", MENTION, events=())
    await slack.say("U0ANA", slack.dm("U0ANA"), MENTION)
    await slack.say("U0BEN", "C0OPS", "", thread_ts=root, subtype="file_share")
    await slack.acked()
    dm, reply = bot.events
    assert (dm["type"], dm["channel_type"]) == ("message", "im")
    assert (reply["subtype"], reply["thread_ts"]) == ("file_share", root)


async def test_an_outsider_is_marked_by_team(slack, bot):
    slack.add_user("U0EXT", "Eve", team="T0OTHER")
    await slack.say("U0EXT", "C0OPS", "hi")
    await slack.acked()
    body = bot.requests[0].body
    assert body["team_id"] == body["event"]["user_team"] == "T0OTHER"
    assert body["authorizations"][0]["team_id"] == slack.team_id


async def test_edits_and_deletions(slack, bot):
    ts = await slack.say("U0ANA", "C0OPS", "helo", events=())
    await slack.edit("C0OPS", ts, MENTION)
    await slack.delete("C0OPS", ts)
    await slack.acked()
    changed, mention, deleted = bot.events
    assert (changed["previous_message"]["text"], changed["message"]["text"]) == ("helo", MENTION)
    assert changed["ts"] != ts
    assert (mention["type"], mention["ts"], "edited" in mention) == ("app_mention", ts, True)
    assert (deleted["subtype"], deleted["deleted_ts"]) == ("message_deleted", ts)


async def test_posts_by_apps_arrive_too_including_our_own(slack, web, bot):
    ts = (await web.chat_postMessage(channel="C0OPS", text="working"))["ts"]
    await web.chat_update(channel="C0OPS", ts=ts, text="done")
    await slack.app_say("alerts", "C0OPS", "disk full", subtype="bot_message")
    await slack.acked()
    posted, changed, alert = bot.events
    assert (posted["bot_id"], posted["text"]) == (slack.bot_id, "working")
    assert changed["message"]["text"] == "done"
    assert (alert["username"], "user" in alert) == ("alerts", False)


async def test_the_native_stop_button(slack, bot):
    await slack.press_native_stop("U0ANA", "C0OPS", "1.000100")
    await slack.acked()
    [event] = bot.events
    assert (event["type"], event["thread_ts"]) == ("agent_session_stopped", "1.000100")


async def test_redelivery_repeats_the_event_as_a_retry(slack, bot):
    await slack.redeliver("C0OPS", await slack.say("U0ANA", "C0OPS", "hi"))
    await slack.acked()
    assert bot.retries == [0, 1]
    assert bot.requests[0].body == bot.requests[1].body
    with pytest.raises(LookupError):
        await slack.redeliver("C0OPS", await slack.say("U0ANA", "C0OPS", "hi", events=()))


async def test_a_failed_event_is_retried_three_times(slack, bot):
    slack.ack_timeout, slack.retry_delays, bot.status = 0.2, (0, 0, 0), 500
    await slack.say("U0ANA", "C0OPS", "hi")
    await slack.acked()
    assert bot.retries == [0, 1, 2, 3]
    reason = "http_error" if slack.request_url else "timeout"
    assert bot.requests[-1].headers["x-slack-retry-reason"] == [reason]


async def test_a_slow_ack_is_retried(slack, bot):
    slack.ack_timeout, slack.retry_delays = 0.2, (0,)
    bot.awake.clear()
    await slack.say("U0ANA", "C0OPS", "hi")
    await slack.acked()
    bot.awake.set()
    assert bot.retries == [0, 1]


@pytest.mark.parametrize("bot", ["http"], indirect=True)
async def test_an_app_can_decline_retries(slack, bot):
    slack.retry_delays, bot.status, bot.headers = (0, 0, 0), 500, {"x-slack-no-retry": "1"}
    await slack.say("U0ANA", "C0OPS", "hi")
    await slack.acked()
    assert bot.retries == [0]


async def test_clicks_come_from_the_snapshot_even_when_it_is_stale(slack, web, bot, card):
    await web.chat_update(channel="C0OPS", ts=card["ts"], text="Settled")
    assert buttons(slack.messages("C0OPS")[-1]) == []
    assert await slack.click("U0BEN", card, "Approve")
    assert await slack.click("U0BEN", card, "Red")
    press, pick = (request.body for request in bot.requests)
    assert (press["user"]["id"], press["actions"][0]["value"]) == ("U0BEN", "17")
    assert press["container"]["thread_ts"] == card["thread_ts"]
    assert pick["actions"][0]["selected_option"]["value"] == "red"
    assert pick["state"]["values"]["decision"]["colour"]["selected_option"]["value"] == "red"
    with pytest.raises(LookupError, match="Approve"):
        await slack.click("U0BEN", card, "Deny")


async def test_a_click_is_never_redelivered(slack, bot, card):
    slack.ack_timeout, slack.retry_delays, bot.status = 0.2, (0, 0, 0), 500
    assert not await slack.click("U0BEN", card, "Approve")
    await slack.acked()
    assert len(bot.requests) == 1


async def test_an_event_sent_with_no_connection_arrives_as_a_retry(slack, connect):
    slack.retry_delays = [0.02] * 500
    await slack.say("U0ANA", "C0OPS", "hi")
    envelope = await (await connect()).receive_json()
    assert envelope["retry_attempt"] > 0
    assert envelope["payload"]["event"]["text"] == "hi"


async def test_a_ticket_opens_one_socket(http, socket_url):
    url = await socket_url()
    async with http.ws_connect(url):
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await http.ws_connect(url)


async def test_the_eleventh_socket_is_turned_away(slack, http, socket_url, connect):
    sockets = [await connect() for _ in range(10)]
    async with http.ws_connect(await socket_url()) as extra:
        assert (await extra.receive_json())["reason"] == "too_many_websockets"
    assert slack.connections == len(sockets)


async def test_each_event_reaches_one_of_the_sockets(slack, connect):
    sockets = [await connect(), await connect()]
    for text in "ab":
        await slack.say("U0ANA", "C0OPS", text)
    envelopes = [await socket.receive_json() for socket in sockets]
    assert {envelope["payload"]["event"]["text"] for envelope in envelopes} == {"a", "b"}


async def test_a_dead_link_stays_open_but_carries_nothing(slack, connect):
    socket = await connect()
    slack.answer_pings, slack.ack_timeout, slack.retry_delays = False, 0.1, ()
    await socket.ping(b"unheard")
    await slack.say("U0ANA", "C0OPS", "unsent")
    await slack.acked()
    slack.answer_pings = True
    await socket.ping(b"heard")
    frame = await socket.receive()
    assert (frame.type, frame.data) == (aiohttp.WSMsgType.PONG, b"heard")


async def test_dropped_sockets_get_no_closing_handshake(slack, connect):
    socket = await connect()
    await slack.drop_sockets()
    assert slack.connections == 0
    assert (await socket.receive()).type in (aiohttp.WSMsgType.CLOSED, aiohttp.WSMsgType.ERROR)


@pytest.mark.parametrize("bot", ["socket"], indirect=True)
async def test_the_sdk_reconnects_when_asked(slack, bot):
    await slack.request_reconnect()
    await slack.until(lambda: slack.connections == 0)
    await slack.until(lambda: slack.connections == 1)
    await slack.say("U0ANA", "C0OPS", "again")
    await slack.acked()
    assert bot.events[0]["text"] == "again"
