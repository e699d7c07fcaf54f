"""The Slack server's Web API and its faults, through the real client."""

import asyncio

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError

from sayso_handlers.standins.slack import (
    DropRequest,
    DropResponse,
    Error,
    Hang,
    HttpStatus,
    SlackServer,
    TooManyRequests,
)

DIVIDER = [{"type": "divider"}]
METADATA = {"event_type": "sayso_post", "event_payload": {"key": "k1"}}


async def refusal(request):
    with pytest.raises(SlackApiError) as caught:
        await request
    return caught.value.response


async def error_of(request):
    return (await refusal(request))["error"]


async def post(web, text="x", channel="C0OPS", **args):
    return (await web.chat_postMessage(channel=channel, text=text, **args))["ts"]


def texts(messages):
    return [message["text"] for message in messages]


async def test_tokens_are_checked(slack, web):
    assert (await web.auth_test())["user_id"] == slack.bot_user_id
    assert await error_of(web.auth_test(token="xoxb-wrong")) == "invalid_auth"
    assert await error_of(web.auth_test(token=slack.app_token)) == "not_allowed_token_type"
    opening = web.apps_connections_open(app_token=slack.bot_token)
    assert await error_of(opening) == "not_allowed_token_type"
    web.token = None
    assert await error_of(web.auth_test()) == "not_authed"


async def test_scopes_are_reported_and_checked(slack, web):
    slack.scopes -= {"chat:write", "im:history"}
    assert set((await web.auth_test()).headers["x-oauth-scopes"].split(",")) == slack.scopes
    answer = await refusal(post(web))
    assert (answer["error"], answer["needed"]) == ("missing_scope", "chat:write")
    await web.conversations_history(channel="C0OPS")
    assert await error_of(web.conversations_history(channel=slack.dm("U0ANA"))) == "missing_scope"


@pytest.mark.parametrize(
    ("method", "args", "error"),
    [
        ("chat.shout", {}, "unknown_method"),
        ("chat.postMessage", {"text": ""}, "no_text"),
        ("chat.postMessage", {"text": "\ud800"}, "invalid_json"),
        ("chat.postMessage", {"thread_ts": 1.5}, "invalid_arguments"),
        ("chat.postMessage", {"blocks": "[oops"}, "invalid_blocks_format"),
        ("chat.postMessage", {"attachments": [{"text": "x"}]}, "invalid_attachments"),
        ("chat.postMessage", {"markdown_text": "x"}, "markdown_text_conflict"),
        ("chat.postMessage", {"metadata": "oops"}, "invalid_metadata_format"),
        ("chat.postMessage", {"metadata": METADATA | {"a": "x" * 4000}}, "metadata_too_large"),
        ("chat.update", {"text": "x" * 4001, "blocks": DIVIDER}, "msg_too_long"),
        ("chat.postEphemeral", {"user": "U0ANA", "text": "x" * 40_001}, "msg_too_long"),
        ("reactions.add", {"name": ":eyes:"}, "invalid_name"),
        ("conversations.history", {"cursor": "oops"}, "invalid_cursor"),
        ("conversations.history", {"limit": "many"}, "invalid_limit"),
        ("conversations.history", {"oldest": "today"}, "invalid_ts_oldest"),
        ("conversations.list", {"types": "secret"}, "invalid_types"),
    ],
)
async def test_a_malformed_call_is_a_violation(slack, web, method, args, error):
    args = {"channel": "C0OPS", "text": "x", "ts": await post(web)} | args
    assert await error_of(web.api_call(method, json=args)) == error
    assert [(v.method, v.error) for v in slack.violations] == [(method, error)]
    assert (slack.calls[-1].method, slack.calls[-1].error) == (method, error)


async def test_an_ordinary_refusal_is_no_violation(slack, web):
    slack.add_channel("C0AWAY", "away", bot_is_member=False)
    slack.add_channel("C0SECRET", "secret", private=True, bot_is_member=False)
    theirs = {"channel": "C0OPS", "ts": await slack.say("U0ANA", "C0OPS", "mine")}
    assert await error_of(post(web, channel="C0AWAY")) == "not_in_channel"
    assert await error_of(web.conversations_history(channel="C0AWAY")) == "not_in_channel"
    assert await error_of(post(web, channel="C0SECRET")) == "channel_not_found"
    assert await error_of(post(web, thread_ts="1.000000")) == "thread_not_found"
    assert await error_of(web.chat_update(**theirs, text="x")) == "cant_update_message"
    assert await error_of(web.chat_delete(**theirs)) == "cant_delete_message"
    assert await error_of(web.chat_delete(channel="C0OPS", ts="1.000000")) == "message_not_found"
    assert await error_of(web.users_info(user="U0NOBODY")) == "user_not_found"
    assert await error_of(web.bots_info(bot="B0NOBODY")) == "bot_not_found"
    assert await error_of(web.usergroups_users_list(usergroup="S0NONE")) == "no_such_subteam"
    assert slack.violations == []


async def test_what_slack_discards_with_a_warning_is_a_violation(slack, web):
    answer = await web.chat_postMessage(
        channel="C0OPS", text="x" * 40_001, metadata=METADATA | {"event_type": "sayso.post"}
    )
    warnings = ["message_truncated", "invalid_metadata_schema"]
    assert answer["response_metadata"]["warnings"] == warnings
    assert [violation.error for violation in slack.violations] == warnings
    [message] = slack.messages("C0OPS")
    assert len(message["text"]) == 40_000
    assert "metadata" not in message


async def test_metadata_is_returned_only_on_request(web):
    thread = {"channel": "C0OPS", "ts": await post(web, metadata=METADATA)}
    assert "metadata" not in (await web.conversations_replies(**thread))["messages"][0]
    answer = await web.conversations_replies(**thread, include_all_metadata=True)
    assert answer["messages"][0]["metadata"] == METADATA


async def test_an_update_with_only_text_drops_blocks_and_keeps_metadata(slack, web):
    ts = await post(web, blocks=DIVIDER, metadata=METADATA)
    await web.chat_update(channel="C0OPS", ts=ts, text="quiet", blocks=DIVIDER * 2)
    [before] = slack.messages("C0OPS")
    await web.chat_update(channel="C0OPS", ts=ts, text="x" * 4000)
    [after] = slack.messages("C0OPS")
    assert (len(before["blocks"]), "edited" in before) == (2, False)
    assert ("blocks" in after, "edited" in after, after["metadata"]) == (False, True, METADATA)


async def test_rich_text_is_replaced_only_by_rich_text(web):
    line = {"type": "rich_text_section", "elements": [{"type": "text", "text": "x"}]}
    rich = [{"type": "rich_text", "elements": [line]}]
    message = {"channel": "C0OPS", "ts": await post(web, blocks=rich), "text": "x"}
    await web.chat_update(**message, blocks=rich + DIVIDER)
    assert await error_of(web.chat_update(**message, blocks=DIVIDER)) == "block_mismatch"


async def test_a_dm_is_posted_to_by_user_but_updated_by_channel(slack, web):
    ts = await post(web, channel="U0ANA")
    assert await error_of(web.chat_update(channel="U0ANA", ts=ts, text="y")) == "channel_not_found"
    dm = (await web.conversations_open(users=["U0ANA"]))["channel"]["id"]
    await web.chat_update(channel=dm, ts=ts, text="y")
    assert texts(slack.messages(slack.dm("U0ANA"))) == ["y"]


async def test_a_deleted_root_leaves_a_tombstone_for_its_replies(slack, web):
    root = await post(web, "root")
    first = await post(web, "first", thread_ts=root)
    await post(web, "second", thread_ts=first)
    await web.chat_delete(channel="C0OPS", ts=first)
    await web.chat_delete(channel="C0OPS", ts=root)
    tombstone, reply = slack.thread("C0OPS", root)
    assert (tombstone["subtype"], tombstone["reply_count"]) == ("tombstone", 1)
    assert reply["text"] == "second"


async def test_an_ephemeral_stays_out_of_the_channel(slack, web):
    sent = await web.chat_postEphemeral(channel="C0OPS", user="U0BEN", text="psst")
    assert slack.ephemerals == [
        {"channel": "C0OPS", "user": "U0BEN", "text": "psst", "thread_ts": None, "blocks": []}
        | {"ts": sent["message_ts"]}
    ]
    assert slack.messages("C0OPS") == []
    intrusion = web.chat_postEphemeral(channel=slack.dm("U0ANA"), user="U0BEN", text="psst")
    assert await error_of(intrusion) == "user_not_in_channel"


async def test_reactions(slack, web):
    eyes = {"channel": "C0OPS", "timestamp": await post(web), "name": "eyes"}
    await web.reactions_add(**eyes)
    assert await error_of(web.reactions_add(**eyes)) == "already_reacted"
    assert slack.messages("C0OPS")[0]["reactions"] == [
        {"name": "eyes", "users": [slack.bot_user_id], "count": 1}
    ]
    await web.reactions_remove(**eyes)
    assert await error_of(web.reactions_remove(**eyes)) == "no_reaction"
    assert "reactions" not in slack.messages("C0OPS")[0]


async def test_agent_status(slack, web):
    ts = await post(web)

    def set_status(status, **args):
        return web.agents_sessions_setStatus(
            channel_id="C0OPS", thread_ts=ts, status=status, **args
        )

    await set_status("processing")
    assert await error_of(set_status("busy")) == "invalid_arguments"
    assert await error_of(set_status("active", title="x" * 201)) == "invalid_arguments"
    slack.agent_sessions = False
    assert await error_of(set_status("active")) == "feature_disabled"
    assert slack.statuses == {("C0OPS", ts): "processing"}


async def test_replies_come_in_pages_that_start_with_the_root(slack, web):
    slack.page_size = 2
    root = await slack.say("U0ANA", "C0OPS", "root")
    a, _, c = [await slack.say("U0BEN", "C0OPS", text, thread_ts=root) for text in "abc"]

    async def pages(**args):
        answer = await web.conversations_replies(channel="C0OPS", ts=root, limit=100, **args)
        return [texts(page["messages"]) async for page in answer]

    assert await pages() == [["root", "a", "b"], ["root", "c"]]
    assert await pages(oldest=a, latest=c) == [["root", "b"]]
    assert await pages(oldest=c, inclusive=True) == [["root", "c"]]


async def test_history_is_newest_first_and_holds_only_broadcast_replies(slack, web):
    root = await slack.say("U0ANA", "C0OPS", "a")
    await post(web, "hidden", thread_ts=root)
    await post(web, "b", thread_ts=root, reply_broadcast=True)
    await post(web, "c")
    answer = await web.conversations_history(channel="C0OPS", limit=2)
    assert [texts(page["messages"]) async for page in answer] == [["c", "b"], ["a"]]


async def test_channels_can_be_listed_and_described(slack, web):
    slack.page_size = 1
    slack.add_channel("C0AWAY", "away", bot_is_member=False)
    slack.add_channel("C0PAY", "pay", private=True)
    slack.add_channel("C0SECRET", "secret", private=True, bot_is_member=False)

    async def names(**args):
        return [page["channels"][0]["name"] async for page in await web.conversations_list(**args)]

    assert await names() == ["away", "ops"]
    assert await names(types="public_channel,private_channel") == ["away", "ops", "pay"]
    assert (await web.conversations_info(channel="C0AWAY"))["channel"]["is_member"] is False
    members = [page["members"] async for page in await web.conversations_members(channel="C0OPS")]
    assert members == [["U0ANA"], ["U0BEN"], [slack.bot_user_id]]


async def test_people_groups_and_bots_can_be_looked_up(slack, web):
    slack.add_user("U0GUS", "Gus", guest=True, team="T0OTHER", deleted=True)
    ana, gus = [(await web.users_info(user=id))["user"] for id in ("U0ANA", "U0GUS")]
    assert (ana["real_name"], ana["tz"], ana["tz_offset"]) == ("Ana", "Asia/Tokyo", 9 * 3600)
    assert (gus["is_restricted"], gus["team_id"], gus["deleted"]) == (True, "T0OTHER", True)
    assert await error_of(web.conversations_open(users="U0GUS")) == "user_disabled"
    [group] = (await web.usergroups_list())["usergroups"]
    assert (group["handle"], "users" in group) == ("oncall", False)
    assert (await web.usergroups_users_list(usergroup=group["id"]))["users"] == ["U0BEN"]
    await slack.app_say("alerts", "C0OPS", "disk full")
    bot_id = slack.messages("C0OPS")[0]["bot_id"]
    assert (await web.bots_info(bot=bot_id))["bot"]["name"] == "alerts"


async def test_posting_is_limited_per_channel_after_a_burst(slack, web):
    async def flood():
        for _ in range(100):
            await post(web)

    answer = await refusal(flood())
    assert (answer.status_code, answer.headers["Retry-After"]) == (429, "1")
    assert len(slack.messages("C0OPS")) >= 10
    assert slack.violations == []
    await post(web, channel="U0ANA")
    slack.rate_limits = False
    await flood()


async def test_all_channels_share_the_update_budget(slack, web):
    dm = slack.dm("U0ANA")
    messages = [{"channel": id, "ts": await post(web, channel=id)} for id in ("C0OPS", dm)]

    async def flood():
        for message in messages * 45:
            await web.chat_update(**message, text="y")

    assert await error_of(flood()) == "ratelimited"
    assert sum(call.method == "chat.update" for call in slack.calls) > 50


@pytest.mark.parametrize(
    ("fault", "status", "retry_after", "error"),
    [
        (Error("fatal_error"), 200, None, "fatal_error"),
        (TooManyRequests(2), 429, "2", "ratelimited"),
        (HttpStatus(503), 503, None, "http_503"),
    ],
)
async def test_a_refusing_fault_does_no_work(slack, web, fault, status, retry_after, error):
    slack.fail("chat.postMessage", fault)
    answer = await refusal(post(web, "lost"))
    assert (answer.status_code, answer.headers.get("Retry-After")) == (status, retry_after)
    await post(web, "kept")
    assert texts(slack.messages("C0OPS")) == ["kept"]
    assert [call.error for call in slack.calls] == [error, None]
    assert slack.violations == []


@pytest.mark.parametrize(("fault", "stored"), [(DropRequest(), []), (DropResponse(), ["x"])])
async def test_a_dropped_connection(slack, web, fault, stored):
    slack.fail("chat.postMessage", fault)
    with pytest.raises(aiohttp.ClientConnectionError):
        await post(web)
    assert texts(slack.messages("C0OPS")) == stored


@pytest.mark.parametrize(("fault", "stored"), [(Hang(), []), (Hang(after_work=True), ["x"])])
async def test_a_hung_call_lasts_until_the_server_closes(web, fault, stored):
    async with SlackServer() as slack:
        web.base_url = slack.api_url
        slack.add_channel("C0OPS", "ops")
        slack.fail("chat.postMessage", fault)
        posting = asyncio.create_task(post(web))
        await slack.until(lambda: slack.calls)
        await web.auth_test()
        assert not posting.done()
        assert texts(slack.messages("C0OPS")) == stored
    with pytest.raises(aiohttp.ClientConnectionError):
        await posting


async def test_a_fault_can_be_selective_and_lasting(slack, web):
    slack.fail("chat.postMessage", Error("no"), times=None, when=lambda args: args["text"] == "bad")
    for _ in range(2):
        await post(web, "good")
        assert await error_of(post(web, "bad")) == "no"
    slack.clear_faults()
    await post(web, "bad")
    with pytest.raises(LookupError):
        slack.fail("chat.postmessage", Error("no"))


async def test_changes_can_be_awaited_and_followed(slack, web):
    counts = []
    unsubscribe = slack.subscribe(lambda: counts.append(len(slack.messages("C0OPS"))))
    seen, _ = await asyncio.gather(slack.until(lambda: slack.messages("C0OPS")), post(web, "first"))
    unsubscribe()
    await post(web, "second")
    assert (texts(seen), set(counts)) == (["first"], {1})
    with pytest.raises(TimeoutError):
        await slack.until(lambda: slack.ephemerals, timeout=0.01)
    with pytest.raises(IndexError):
        await slack.until(lambda: slack.ephemerals[0])
