"""Emails, channel membership and uploads, through the real Web API client."""

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError


async def download(url, token):
    async with aiohttp.request("GET", url, headers={"authorization": f"Bearer {token}"}) as got:
        return got.status, got.content_type, await got.read()


async def test_emails_need_their_own_scope(slack, web):
    slack.add_user("U0CY", "Cy", email="cy@example.com")
    assert (await web.users_lookupByEmail(email="CY@example.com"))["user"]["id"] == "U0CY"
    assert (await web.users_info(user="U0CY"))["user"]["profile"]["email"] == "cy@example.com"
    slack.scopes.remove("users:read.email")
    assert "email" not in (await web.users_info(user="U0CY"))["user"]["profile"]
    with pytest.raises(SlackApiError, match="missing_scope"):
        await web.users_lookupByEmail(email="cy@example.com")


@pytest.mark.parametrize("traits", [{"deleted": True}, {"team": "T0OTHER"}])
async def test_only_current_colleagues_are_found_by_email(slack, web, traits):
    slack.add_user("U0CY", "Cy", email="cy@example.com", **traits)
    with pytest.raises(SlackApiError, match="users_not_found"):
        await web.users_lookupByEmail(email="cy@example.com")


async def test_only_members_are_listed_and_get_ephemerals(slack, web):
    slack.add_channel("C0PAY", "pay", members=["U0ANA"])
    for channel in ("C0PAY", slack.dm("U0ANA")):
        assert (await web.conversations_members(channel=channel))["members"] == ["U0ANA", "U0SAYSO"]
        await web.chat_postEphemeral(channel=channel, user="U0ANA", text="psst")
        with pytest.raises(SlackApiError, match="user_not_in_channel"):
            await web.chat_postEphemeral(channel=channel, user="U0BEN", text="psst")


async def test_the_directory_is_live_and_read_only(slack):
    dm = slack.dm("U0ANA")
    assert (slack.channels[dm].type, slack.channels[dm].user) == ("im", "U0ANA")
    assert (slack.users["U0BEN"]["name"], slack.groups["S0ONCALL"]["users"]) == ("ben", ["U0BEN"])
    with pytest.raises(TypeError):
        slack.users["U0CY"] = {}


async def test_an_upload_is_downloaded_with_the_token(slack, web):
    await slack.upload("U0ANA", "C0OPS", "a b#.csv", b"1,2", text="Look")
    [message] = (await web.conversations_history(channel="C0OPS"))["messages"]
    [file] = message["files"]
    assert (message["subtype"], message["text"], file["size"]) == ("file_share", "Look", 3)
    assert (await web.files_info(file=file["id"]))["file"] == file
    assert slack.file_data(file["id"]) == ("a b#.csv", "text/csv", b"1,2")
    for url in (file["url_private"], file["url_private_download"]):
        assert await download(url, slack.bot_token) == (200, "text/csv", b"1,2")
        status, type, page = await download(url, "xoxb-wrong")
        assert (status, type, b"Sign in" in page) == (200, "text/html", True)


async def test_a_file_in_a_channel_hidden_from_the_bot_is_not_found(slack, web):
    slack.add_channel("G0HR", "hr", private=True, bot_is_member=False)
    await slack.upload("U0ANA", "G0HR", "pay", b"\xff")
    with pytest.raises(SlackApiError, match="file_not_found"):
        await web.files_info(file=slack.messages("G0HR")[0]["files"][0]["id"])


async def test_the_sdks_upload_is_shared_a_moment_later(slack, web):
    root = await slack.say("U0ANA", "C0OPS", "Numbers?")
    await web.files_upload_v2(
        channel="C0OPS", thread_ts=root, filename="a.csv", content="1,2", title="<!here>"
    )
    [reply] = await slack.until(lambda: slack.thread("C0OPS", root)[1:])
    [file] = reply["files"]
    assert slack.file_data(file["id"]) == ("a.csv", "text/csv", b"1,2")
    assert file["shares"] == {"public": {"C0OPS": [{"ts": reply["ts"]}]}}
    assert [ping.target for ping in slack.pings] == ["here"]
    with pytest.raises(SlackApiError, match="file_not_found"):
        await web.files_completeUploadExternal(files=[{"id": file["id"]}])


async def test_a_careless_upload_is_a_violation(slack, web):
    with pytest.raises(SlackApiError):
        await web.files_getUploadURLExternal(filename="empty", length=0)
    slot = await web.files_getUploadURLExternal(filename="a", length=3)
    async with aiohttp.request("POST", slot["upload_url"], data=b"1") as response:
        assert response.status == 400
    for channel in ("U0ANA", "C0OPS"):
        with pytest.raises(SlackApiError):
            await web.files_completeUploadExternal(
                files=[{"id": slot["file_id"]}], channel_id=channel
            )
    errors = [violation.error for violation in slack.violations]
    assert errors == ["missing_argument", "wrong_length", "invalid_channel", "file_not_found"]


async def test_the_bot_can_delete_only_its_own_files(slack, web):
    await slack.upload("U0ANA", "C0OPS", "hers.csv", b"1,2")
    await web.files_upload_v2(channel="C0OPS", filename="ours.csv", content="1,2")
    await slack.until(lambda: len(slack.messages("C0OPS")) == 2)
    hers, ours = (message["files"][0]["id"] for message in slack.messages("C0OPS"))
    with pytest.raises(SlackApiError, match="cant_delete_file"):
        await web.files_delete(file=hers)
    await web.files_delete(file=ours)
    assert slack.messages("C0OPS")[1]["files"] == [{"id": ours, "mode": "tombstone"}]
    with pytest.raises(SlackApiError, match="file_deleted"):
        await web.files_info(file=ours)


async def test_a_channel_says_whether_another_organisation_is_in_it(slack, web):
    slack.add_channel("C0BOTH", "both", shared=True)
    slack.add_channel("G0DEAL", "deal", private=True)
    channels = ["C0OPS", "C0BOTH", await slack.share_channel("G0DEAL")]
    found = [(await web.conversations_info(channel=each))["channel"] for each in channels]
    assert [each["is_ext_shared"] for each in found] == [False, True, True]
