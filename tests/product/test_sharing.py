"""Files on their way out of Slack and into it."""

import io

import aiohttp
import pytest
from openpyxl import load_workbook
from yarl import URL

from sayso.domain.directory import LookupFailed
from sayso.settings import load_settings
from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.client.downloads import download
from sayso_handlers.slack.client.file_hosts import is_slacks, may_get_token
from sayso_handlers.slack.client.installation import Identity, needed_scopes
from sayso_handlers.slack.inbound.events import from_event
from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import (
    DropResponse,
    Endless,
    Error,
    HttpStatus,
    Redirect,
    SignInPage,
    SlackServer,
    TooManyRequests,
    text_of,
)
from sayso_tools.builtin.posting import post_file
from sayso_tools.contract import ToolContext, ToolError
from tests.support.process import eventually
from tests.support.team import ANA, OPS, Thread, done

pytestmark = pytest.mark.quick

CONTEXT = ToolContext(requester=ANA, channel=OPS, idempotency_key="key")


def shared(team, thread):
    files = [file for post in thread.posts for file in post.get("files", ())]
    return [team.slack.file_data(file["id"]) for file in files]


async def test_a_file_is_posted_once_in_order_with_no_secret_or_ping(team):
    team.slack.fail("upload", HttpStatus(503))
    team.slack.fail("files.completeUploadExternal", TooManyRequests(1))
    content = f"key {team.model.api_key}"
    posting = call("post_file", name="notes.md", content=content, title="<!channel> @here")
    team.model.script(posting, done("Posted."))

    thread = await team.ask()
    await thread.says("Posted.")

    [(name, _, data)] = shared(team, thread)
    assert (name, data) == ("notes.md", b"key [redacted]")
    assert "files" in thread.posts[-2] and "Posted." in text_of(thread.posts[-1])
    assert not any(each.args["has_token"] for each in team.slack.calls if each.method == "upload")


async def test_people_hear_of_a_file_that_could_not_be_read_or_posted(team):
    team.slack.fail("download", SignInPage())
    team.slack.scopes.remove("files:write")
    team.model.script(call("post_file", name="a.txt", content="a"), done("That is all."))

    dm = team.slack.dm(ANA)
    await team.slack.upload(ANA, dm, "`<!here>`.png", b"picture")
    await team.slack.until(lambda: "That is all." in str(team.slack.messages(dm)))
    await team.idle()

    said = "\n".join(map(text_of, team.slack.messages(dm)))
    assert "I couldn't read" in said and "sign-in page" in said
    assert "I couldn't post `a.txt`" in said and "missing scope" in said
    assert "could not be read" in team.model.requests[0].text

    team.slack.scopes.add("files:write")
    team.slack.fail("upload", HttpStatus(503), times=None)
    team.model.script(call("post_file", name="b.txt", content="b"), done("It went on."))
    thread = await team.ask()
    await eventually(lambda: team.query("SELECT 1 FROM outbox WHERE failures > 0"))
    team.execute("UPDATE outbox SET failures = 3 WHERE failures > 0")  # Spares the longer pauses.
    await thread.says("It went on.")
    assert "upload failed: http 503" in text_of(await thread.says("I couldn't post `b.txt`"))
    assert shared(team, thread) == []


async def test_a_stored_result_is_posted_whole_with_cells_that_stay_text(team):
    team.model.script(call("post_file", result="orders"), done("Posted."))
    table = b"id,note,change\n007,=1+1,-5\n"
    ts = await team.slack.upload(ANA, OPS, "orders.csv", table, text=team.at_bot)
    thread = Thread(team, OPS, ts)
    await thread.says("Posted.")

    [(name, _, data)] = shared(team, thread)
    assert name == "orders.csv"
    assert data.decode().splitlines() == ["\ufeffid,note,change", '''"=""007""",'=1+1,-5''']


async def test_a_workbook_is_posted_with_no_secret(team):
    content = f"key,n\n{team.model.api_key},1.50"
    team.model.script(call("post_file", name="keys.xlsx", content=content), done("Posted."))
    thread = await team.ask()
    await thread.says("Posted.", timeout=60)

    [(name, _, data)] = shared(team, thread)
    assert name == "keys.xlsx"
    assert [*load_workbook(io.BytesIO(data)).active.values] == [("key", "n"), ("[redacted]", 1.5)]


@pytest.mark.parametrize(
    ("given", "saved"),
    [
        ("../../etc/Report.MD", "Report.md"),
        ("run.bat", "run.bat.txt"),
        ("a\u202etxt.exe\n", "a_txt.exe_.txt"),
        ("..", "file.txt"),
        ("é" * 300 + ".json", "é" * 100 + ".json"),
    ],
)
async def test_a_name_is_safe_to_save(given, saved):
    assert (await post_file(CONTEXT, given, "x")).share.name == saved


async def test_written_cells_stay_text():
    csv = await post_file(CONTEXT, "a.csv", '=1,-2.5,"@x,\ny",12,a;=1')
    tsv = await post_file(CONTEXT, "a.TSV", "1,2\t+A1")
    assert csv.share.content == "\ufeff'=1,-2.5,\"'@x,\ny\",12,a\\u003b=1\r\n"
    assert tsv.share.content == "\ufeff1,2\t'+A1\r\n"


@pytest.mark.parametrize("given", [{}, {"content": " "}, {"content": "a", "result": "b"}])
async def test_a_file_needs_one_source(given):
    with pytest.raises(ToolError):
        await post_file(CONTEXT, "a.txt", **given)


def test_posting_needs_its_scope_once_it_is_on(tmp_path):
    for mode, is_needed in (("auto", True), ("off", False)):
        (tmp_path / "sayso.toml").write_text(f'[dms.tools]\npost_file = "{mode}"\n')
        needed = needed_scopes(load_settings(tmp_path / "sayso.toml", {}))
        assert ("files:write" in needed) == is_needed


def test_only_a_new_message_brings_files():
    me = Identity("U0BOT", "B0BOT", "T0", None)
    files = [{"id": "F1", "name": "a.csv"}, {"id": "F2"}, {"id": "F3", "mode": "tombstone"}]
    message = {"channel": OPS, "user": ANA, "ts": "1.0", "subtype": "file_share", "files": files}
    change = {"channel": OPS, "ts": "2.0", "previous_message": message}
    edit = change | {"subtype": "message_changed", "message": message | {"text": "look"}}
    assert [file.name for file in from_event(message, me).files] == ["a.csv", "file"]
    assert from_event(edit, me).files == ()
    assert from_event(change | {"subtype": "message_deleted"}, me).files == ()


@pytest.fixture
async def slack():
    async with SlackServer() as server:
        server.add_user(ANA, "Ana")
        server.add_channel(OPS, "ops")
        yield server


async def upload(slack, name="a.png", **traits):
    await slack.upload(ANA, OPS, name, b"content", **traits)
    return slack.messages(OPS)[-1]["files"][0]


async def fetch(slack, file):
    async with aiohttp.ClientSession() as session:
        api = SlackApi(session, slack.bot_token, slack.api_url)
        api.client.proxy = None
        return await download(api, file["id"])


async def test_a_download_gets_past_a_stub_a_cut_and_a_redirect(slack):
    page = await upload(slack, "page.html")
    slack.fail("download", DropResponse())
    slack.fail("download", Redirect(page["url_private"]))
    assert await fetch(slack, page) == b"content"
    assert await fetch(slack, await upload(slack, stub=True)) == b"content"


@pytest.mark.parametrize(
    ("traits", "fault", "why"),
    [
        ({"size": 50_000_001}, None, "over the limit of 50 MB"),
        ({"is_external": True}, None, "another service"),
        ({"mode": "tombstone"}, None, "deleted"),
        ({}, Endless(), "over the limit of 50 MB"),
        ({"name": "page.html"}, SignInPage(), "sign-in page"),
        ({}, HttpStatus(403), "HTTP 403"),
        ({}, Redirect("again.png"), "kept redirecting"),
    ],
)
async def test_a_failed_download_says_why(slack, traits, fault, why):
    file = await upload(slack, **traits)
    if fault:
        slack.fail("download", fault, times=None)
    with pytest.raises(LookupFailed, match=why):
        await fetch(slack, file)
    assert any(each.method == "download" for each in slack.calls) == bool(fault)


async def test_a_missing_scope_is_named(slack):
    slack.fail("files.info", Error("missing_scope"))
    with pytest.raises(LookupFailed, match="files:read"):
        await fetch(slack, await upload(slack))


async def test_no_other_server_is_asked_for_a_file(slack):
    async with SlackServer() as other:
        elsewhere = other.api_url.replace("/api/", "/files-pri/T0-F0/a.png")
        slack.fail("download", Redirect(elsewhere))
        for file in (await upload(slack), await upload(slack, url_private_download=elsewhere)):
            with pytest.raises(LookupFailed, match="outside Slack"):
                await fetch(slack, file)
        assert other.calls == []


@pytest.mark.parametrize(
    ("url", "is_fetched", "gets_token"),
    [
        ("https://files.slack.com/a", True, True),
        ("https://team.slack.com/?redir=a", True, False),
        ("http://files.slack.com/a", False, False),
        ("https://files.slack.com:8443/a", False, False),
        ("https://files.slack.com.example.com/a", False, False),
        ("https://files.slack.com@example.com/a", False, False),
        ("https://notslack.com/a", False, False),
    ],
)
def test_which_addresses_are_slacks(url, is_fetched, gets_token):
    home = "https://slack.com/api/"
    assert (is_slacks(URL(url), home), may_get_token(URL(url), home)) == (is_fetched, gets_token)
