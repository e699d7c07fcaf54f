"""The ways of Slack that an app easily overlooks, through the real client and a bare socket."""

import asyncio

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError

from sayso_handlers.slack.client.manifest import build_manifest
from sayso_handlers.standins.slack import SlackServer, TooManyRequests, text_of

ANA, BEN, OPS = "U0ANA", "U0BEN", "C0OPS"


class Link:
    """A socket that acks whatever is read from it."""

    def __init__(self, socket):
        self.socket = socket

    async def payload(self, answer=None):
        envelope = await self.socket.receive_json(timeout=10)
        await self.socket.send_json({"envelope_id": envelope["envelope_id"], "payload": answer})
        return envelope["payload"]

    async def event(self):
        return (await self.payload())["event"]


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def connect(slack, web, http):
    async def open_link():
        url = (await web.apps_connections_open(app_token=slack.app_token))["url"]
        socket = await http.ws_connect(url, autoping=False)
        assert (await socket.receive_json())["num_connections"] >= 1
        return Link(socket)

    return open_link


@pytest.fixture
async def link(connect):
    return await connect()


async def error_of(request):
    with pytest.raises(SlackApiError) as caught:
        await request
    return caught.value.response["error"]


async def post(web, channel=OPS, **args):
    return (await web.chat_postMessage(channel=channel, text="x", **args))["ts"]


def test_by_default_the_app_is_installed_from_its_manifest():
    default, installed = SlackServer(), SlackServer()
    installed.install(build_manifest())
    for setting in ("scopes", "subscriptions", "commands", "is_agent", "socket_mode"):
        assert getattr(default, setting) == getattr(installed, setting)


async def test_an_app_gets_only_the_events_that_it_asked_for_and_may_have(slack, link):
    slack.install(build_manifest(), without=["app_mentions:read", "message.channels"])
    await slack.say(ANA, OPS, "<@U0SAYSO> unheard")
    await slack.say(ANA, slack.dm(ANA), "heard")
    assert (await link.event())["text"] == "heard"


async def test_a_group_dm_has_its_own_type_and_scopes(slack, web, link):
    slack.add_group_dm("C0TRIO", [ANA, BEN])
    await slack.say(ANA, "C0TRIO", "hello")
    assert (await link.event())["channel_type"] == "mpim"
    assert (await web.conversations_info(channel="C0TRIO"))["channel"]["is_mpim"]
    assert BEN in (await web.conversations_members(channel="C0TRIO"))["members"]
    slack.install(build_manifest(), without=["mpim:read"])
    assert await error_of(web.conversations_members(channel="C0TRIO")) == "missing_scope"


async def test_the_agent_feature_gives_a_status_and_keeps_guests_out(slack, web):
    slack.add_user("U0GUS", "Gus", guest=True)
    status = {"channel_id": OPS, "thread_ts": await post(web), "status": "active"}
    await web.agents_sessions_setStatus(**status)
    for attempt in (slack.open_home("U0GUS"), slack.say("U0GUS", slack.dm("U0GUS"), "hello")):
        with pytest.raises(LookupError, match="guests"):
            await attempt
    slack.add_channel(OPS, "ops", bot_is_member=False)
    assert await error_of(web.agents_sessions_setStatus(**status)) == "not_authorized"

    slack.add_channel(OPS, "ops")
    slack.install(build_manifest(agent=False))
    await slack.open_home("U0GUS")
    assert await error_of(web.agents_sessions_setStatus(**status)) == "not_authorized"


async def test_a_reply_to_a_deleted_root_lands_in_the_channel(slack, web):
    root = await slack.say(ANA, OPS, "root")
    reply = await post(web, thread_ts=root)
    await slack.delete(OPS, root)
    assert slack.messages(OPS)[0]["subtype"] == "tombstone"
    await slack.delete(OPS, reply)
    assert await error_of(web.chat_update(channel=OPS, ts=reply, text="y")) == "message_not_found"
    assert await error_of(web.conversations_replies(channel=OPS, ts=root)) == "thread_not_found"
    await post(web, thread_ts=root)
    (stray,) = slack.messages(OPS)
    assert "thread_ts" not in stray


async def test_channels_and_threads_that_take_no_posts(slack, web):
    root, joined = await post(web), await slack.say(ANA, OPS, "joined", subtype="channel_join")
    assert await error_of(post(web, thread_ts=joined)) == "cannot_reply_to_message"
    slack.restrict(OPS, "archived")
    assert await error_of(post(web)) == "is_archived"
    assert await error_of(web.chat_update(channel=OPS, ts=root, text="y")) == "is_inactive"
    assert (await web.conversations_list(exclude_archived=True))["channels"] == []
    slack.restrict(OPS, "read_only")
    assert await error_of(post(web)) == "restricted_action_read_only_channel"
    slack.restrict(OPS, "non_threadable")
    assert await error_of(post(web, thread_ts=root)) == "restricted_action_non_threadable_channel"
    await post(web)
    slack.restrict(OPS, None)
    await post(web, thread_ts=root)
    slack.lock_thread(OPS, root)
    assert await error_of(post(web, thread_ts=root)) == "restricted_action_thread_locked"


async def test_sharing_a_private_channel_changes_its_id(slack, web, link):
    slack.add_channel("G0PAY", "pay", private=True)
    root = await slack.say(ANA, "G0PAY", "before", events=())
    assert await slack.share_channel("G0PAY") == "C0PAY"
    event = await link.event()
    assert (event["old_channel_id"], event["new_channel_id"]) == ("G0PAY", "C0PAY")
    assert (event["type"], "channel" in event) == ("channel_id_changed", False)
    assert await error_of(post(web, "G0PAY")) == "channel_not_found"
    await post(web, "C0PAY", thread_ts=root)
    assert len(slack.thread("C0PAY", root)) == 2


@pytest.mark.parametrize(("fault", "status"), [(None, 503), (TooManyRequests(2), 429)])
async def test_events_flow_through_an_outage_of_the_web_api(slack, web, connect, fault, status):
    slack.begin_outage(fault)
    link = await connect()
    await slack.say(ANA, OPS, "hello")
    assert (await link.event())["text"] == "hello"
    with pytest.raises(SlackApiError) as caught:
        await web.users_info(user=ANA)
    response = caught.value.response
    assert (getattr(response, "status_code", None) or response.status) == status
    slack.end_outage()
    await web.users_info(user=ANA)


async def test_people_leave_and_plans_and_tokens_end(slack, web):
    slack.deactivate(BEN)
    assert (await web.users_info(user=BEN))["user"]["deleted"]
    slack.set_group_members("S0ONCALL", [ANA])
    (group,) = (await web.usergroups_list(include_users=True))["usergroups"]
    assert (group["handle"], group["users"]) == ("oncall", [ANA])
    slack.user_groups = False
    assert await error_of(web.usergroups_list()) == "plan_upgrade_required"
    slack.token_error = "token_revoked"
    assert await error_of(web.auth_test()) == "token_revoked"


async def test_a_bot_id_does_not_tell_people_from_machines(slack, link):
    await slack.say_through_app(ANA, OPS, "hello")
    event = await link.event()
    assert event["user"] == ANA and event["bot_id"]
    await slack.system_notice("You were added to #ops")
    event = await link.event()
    assert (event["user"], event["channel_type"]) == ("USLACK", "im")
    assert not event.keys() & {"bot_id", "subtype"}


async def test_tables_and_forwarded_files_are_in_attachments(slack, link):
    await slack.paste_table(ANA, OPS, [["eu", "", 3]], text="for <#C0OPS|ops>")
    event = await link.event()
    ((first, empty, number),) = event["attachments"][0]["blocks"][0]["rows"]
    assert (first["text"], empty, number["value"], event["text"]) == ("eu", None, 3, "for <#C0OPS>")

    source = await slack.upload(BEN, OPS, "a.txt", b"a", text="the log")
    await link.event()
    await slack.forward(ANA, OPS, (OPS, source))
    event = await link.event()
    (shared,) = event["attachments"]
    assert (shared["author_name"], shared["text"]) == ("Ben", "the log")
    assert shared["files"][0]["name"] == "a.txt" and "files" not in event


async def test_an_unfurl_is_a_change_but_no_edit(slack, link):
    source = await slack.say(BEN, OPS, "it broke", events=())
    ts = await slack.say(ANA, OPS, f"<@U0SAYSO> <{slack.permalink(OPS, source)}>", events=())
    await slack.unfurl(OPS, ts, (OPS, source))
    event = await link.event()
    assert event["message"]["attachments"][0]["text"] == "it broke"
    assert "edited" not in event["message"] and "attachments" not in event["previous_message"]
    await slack.acked()  # No second mention follows.


async def test_a_canvas_downloads_as_html(slack, http):
    await slack.share_canvas(ANA, OPS, "Plan", "<h1>Plan</h1>")
    (file,) = slack.messages(OPS)[0]["files"]
    token = {"authorization": f"Bearer {slack.bot_token}"}
    async with http.get(file["url_private_download"], headers=token) as response:
        assert (file["filetype"], response.content_type) == ("quip", "text/html")
        assert "<h1>Plan</h1>" in await response.text()


async def test_an_ephemeral_is_not_shown_under_a_root_without_replies(slack, web):
    note = {"channel": OPS, "user": ANA, "thread_ts": await post(web)}
    await web.chat_postEphemeral(text="unseen", **note)
    await post(web, thread_ts=note["thread_ts"])
    await web.chat_postEphemeral(text="seen", **note)
    assert [*map(text_of, slack.ephemerals + slack.unseen_ephemerals)] == ["seen", "unseen"]


async def test_a_later_event_overtakes_one_that_is_held(slack, link):
    with slack.holding_events() as release:
        await slack.say(ANA, OPS, "first")
    slack.clock_offset = 3600
    await slack.say(ANA, OPS, "second")
    release()
    second, first = await link.event(), await link.event()
    assert (second["text"], first["text"]) == ("second", "first")
    assert float(second["ts"]) - float(first["ts"]) >= 3600


async def test_a_long_thread_is_seeded_without_events(slack, web):
    root = slack.seed_thread(OPS, [ANA, BEN], map(str, range(4_000)))
    await slack.acked(timeout=1)
    page = await web.conversations_replies(channel=OPS, ts=root, limit=999)
    first, second = page["messages"][:2]
    assert (first["reply_count"], second["user"], len(page["messages"])) == (3_999, BEN, 1_000)
    assert await error_of(web.conversations_list(limit=1_000)) == "invalid_limit"


async def test_markdown_comes_back_as_other_blocks(slack, web):
    source = "# Title\n\n**See** [this](https://example.com)\n\n- a\n- b\n\n---\n\n|x|\n|-|\n|1|"
    await web.chat_postMessage(channel=OPS, markdown_text=source)
    blocks = (await web.conversations_history(channel=OPS))["messages"][0]["blocks"]
    assert [block["type"] for block in blocks] == ["header", "rich_text", "divider", "table"]
    paragraph, bullets = blocks[1]["elements"]
    assert paragraph["elements"] == [
        {"type": "text", "text": "See", "style": {"bold": True}},
        {"type": "text", "text": " "},
        {"type": "link", "text": "this", "url": "https://example.com"},
    ]
    assert [item["elements"][0]["text"] for item in bullets["elements"]] == ["a", "b"]


async def test_an_input_keeps_its_state_for_as_long_as_it_keeps_its_ids(slack, web, link):
    def form(first, action_id="it"):
        label = {"type": "plain_text", "text": "Why"}
        box = {"type": "plain_text_input", "action_id": action_id, "initial_value": first}
        block = {"type": "input", "block_id": "why", "label": label, "element": box}
        return {"type": "modal", "title": label, "submit": label, "blocks": [block]}

    _, command = await asyncio.gather(slack.command(ANA, OPS, "/sayso"), link.payload())
    view = (await web.views_open(trigger_id=command["trigger_id"], view=form("A")))["view"]
    await web.views_update(view_id=view["id"], view=form("B"))
    assert slack.form_values(ANA) == {"why": "A"}
    answer = {"response_action": "update", "view": form("C")}
    await asyncio.gather(slack.submit(ANA, {"why": "typed"}), link.payload(answer))
    assert slack.form_values(ANA) == {"why": "typed"}
    await web.views_update(view_id=view["id"], view=form("D", "other"))
    assert slack.form_values(ANA) == {"why": "D"}


async def test_with_socket_mode_off_a_socket_opens_and_gets_nothing(slack, web, link):
    slack.socket_mode = False
    answer = await web.apps_connections_open(app_token=slack.app_token)
    assert "not turned on" in answer["response_metadata"]["messages"][0]
    assert not await slack.command(ANA, OPS, "/sayso")


async def test_pongs_can_be_late_and_links_can_end_at_once(slack, connect, link):
    slack.pong_delay = 600
    await link.socket.ping()
    await slack.say(ANA, OPS, "before the pong")
    assert (await link.event())["text"] == "before the pong"
    await slack.acked()
    slack.hang_up_with = "link_disabled"
    doomed = (await connect()).socket
    assert (await doomed.receive_json())["reason"] == "link_disabled"
    assert (await doomed.receive()).type is aiohttp.WSMsgType.CLOSE
