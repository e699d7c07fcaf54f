"""Signing in to an MCP server, and the pages on the way."""

import asyncio

import pytest
from yarl import URL

from sayso_handlers.slack.client.manifest import build_manifest
from sayso_handlers.standins.model import call
from tests.support.accounts import Accounts
from tests.support.mcp_scripted_server import NEW, OLD, offer, scripted_server
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, OUTSIDER

NOT_HERE = "not started in this browser"
PAGE = {"mode": "url", "url": "https://wiki.example/link", "message": "Link your drive."}


@pytest.fixture
async def accounts(office):
    async with Accounts(office) as accounts:
        yield accounts


def last_result(team):
    return team.model.requests[-1].results[-1].text


def offered(request):
    return [tool["name"] for tool in request.body["tools"] if tool["name"].startswith("tracker")]


@pytest.mark.databases
async def test_two_people_act_as_themselves_across_restarts(office, accounts):
    await accounts.start(accounts.mcp())
    office.model.script(call("tracker__connect"), call("tracker__whoami"))
    anas = await office.ask()
    browser = accounts.browser(ANA)
    at_slack = await browser.open(await accounts.offer(ANA))
    assert offered(office.model.requests[0]) == ["tracker__connect"]
    await office.restart()
    ours = await browser.open(at_slack.url, {"user": ANA})
    assert "signed in to Slack as Ana Silva" in ours.text
    await office.restart()
    assert "Tracker is connected" in (await browser.allow(ours.link)).text
    await anas.says("All done.")
    assert "You are ana, by [redacted]" in last_result(office)

    await office.restart()
    office.model.script(call("tracker__whoami"))
    bens = await office.ask(user=BEN)
    await accounts.browser(BEN).connect(await accounts.offer(BEN))
    await bens.says("All done.")
    assert "You are ben," in last_result(office)

    office.model.script(call("tracker__whoami"))
    await (await office.ask()).says("All done.")
    assert "You are ana," in last_result(office)
    assert "tracker__whoami" in (await office.command("tools"))[1]


async def test_nothing_that_is_forwarded_or_previewed_connects_anyone(office, accounts):
    await accounts.start(accounts.mcp())
    office.slack.add_user(BEN, "Ben <b>Okafor</b>")
    office.model.script(call("tracker__connect"))
    thread = await office.ask()
    link, ana, ben = await accounts.offer(ANA), accounts.browser(ANA), accounts.browser(BEN)
    preview = accounts.browser("U0PREVIEW")

    assert "/openid/connect/authorize" in (await preview.open(link)).url
    refusal = await ben.past_slack(link)
    assert refusal.status == 403 and "made for someone else" in refusal.text
    assert "Ben &lt;b&gt;" in refusal.html
    assert refusal.headers["Referrer-Policy"] == "no-referrer"
    assert "another Slack workspace" in (await accounts.browser(OUTSIDER).past_slack(link)).text
    assert (await accounts.control("seen"))["registered"] == 0

    from_slack = await ana.past_slack(link, stop_at="/slack/signed-in?")
    await ben.past_slack(f"{accounts.url}/connect/tracker")
    assert NOT_HERE in (await ben.open(from_slack.url)).text
    assert NOT_HERE in (await preview.open(from_slack.url)).text
    authorization = (await ana.open(from_slack.url)).link

    await preview.open(authorization)
    callback = await ana.allow(authorization, stop_at="/callback?")
    assert office.query("SELECT owner FROM sign_ins") == []

    for _ in range(2):
        assert "is connected" in (await ana.open(callback.url)).text
    await thread.says("All done.")
    assert (await accounts.control("seen"))["signed_in"] == ["ana"]
    assert office.query("SELECT owner FROM sign_ins") == [(ANA,)]


async def test_a_callback_that_reaches_the_wrong_browser_is_spent(office, accounts):
    await accounts.start(accounts.mcp())
    url, ana = f"{accounts.url}/connect/tracker", accounts.browser(ANA)

    for user, is_known in [(BEN, True), (ADMIN, True), (ANA, True), (BEN, False)]:
        other = accounts.browser(user)
        if is_known:
            await other.past_slack(url)
        refusal = await other.allow((await ana.past_slack(url)).link)
        assert ("started by someone else" if is_known else NOT_HERE) in refusal.text
        assert "has run out" in (await ana.open(refusal.url)).text

    assert office.query("SELECT owner FROM sign_ins") == []
    assert (await accounts.control("seen"))["grants"] == []
    await ana.connect(url)


async def test_slacks_answer_to_another_request_is_not_taken(office, accounts):
    await accounts.start(accounts.mcp())
    url, ben = f"{accounts.url}/connect/tracker", accounts.browser(BEN)
    anas = await accounts.browser(ANA).past_slack(url, stop_at="/slack/signed-in?")
    bens = await ben.past_slack(url, stop_at="/slack/signed-in?")

    mixed = URL(bens.url).update_query(code=URL(anas.url).query["code"])

    assert "belongs to another sign-in" in (await ben.open(str(mixed))).text
    assert "invalid_code" in (await ben.open(str(mixed))).text


async def test_saying_no_and_bad_links_get_plain_pages(office, accounts):
    await accounts.start(accounts.mcp())
    url, ana = f"{accounts.url}/connect/tracker", accounts.browser(ANA)

    assert "I need Slack to tell me" in (await ana.open((await ana.open(url)).url, {})).text
    login = await ana.open((await ana.past_slack(url)).link)
    assert "Access wasn't granted" in (await ana.open(login.url, {})).text
    for bad in (f"{url}s", f"{url}?wait=0123", f"{url}?wait=%00"):
        assert "I don't know this link" in (await ana.open(bad)).text
    assert "has run out" in (await ana.open(f"{accounts.url}/oauth/x/callback?state=%FF")).text
    assert NOT_HERE in (await ana.open(f"{accounts.url}/slack/signed-in?state=%C3%A9")).text


@pytest.mark.parametrize("headers", ["", 'headers = { X-Old = "yes" }'], ids=["new", "old"])
async def test_a_call_refreshes_steps_up_and_asks_again(office, accounts, headers):
    await accounts.start(accounts.mcp("person", headers))
    await accounts.connect(ANA, "tracker")
    await accounts.control("expire")
    office.model.script(call("tracker__whoami"), call("tracker__file_issue", title="Leak"))
    thread, browser = await office.ask(), accounts.browser(ANA)

    page = await browser.past_slack(await accounts.offer(ANA))
    assert {"read", "write"} <= {*URL(page.link).query["scope"].split()}
    assert "You are ana" in last_result(office) and await accounts.filed() == []
    await browser.allow(page.link)
    await thread.says("All done.")
    assert await accounts.filed() == [["ana", "Leak"]]

    await office.idle()
    await accounts.control("revoke")
    office.model.script(call("tracker__whoami"))
    thread = await office.ask()
    await accounts.browser(ANA).connect(await accounts.offer(ANA))
    await thread.says("All done.")
    assert "You are ana" in last_result(office)


async def test_only_an_admin_connects_for_everyone(office, accounts):
    await accounts.start(accounts.mcp("shared", accounts.registered()))
    office.model.script(call("tracker__connect"), call("tracker__whoami"))
    thread = await office.ask(user=BEN)
    await thread.says("waiting for an admin")

    page = await accounts.browser(BEN).past_slack(f"{accounts.url}/connect/tracker")
    assert page.status == 403 and "Only an admin" in page.text
    await accounts.connect(ADMIN, "tracker")

    await thread.says("All done.")
    assert "You are ada" in last_result(office)
    assert (await accounts.control("seen"))["registered"] == 0


async def test_the_doctor_says_where_people_sign_in(office, accounts):
    astray = f'[connections.astray]\nurl = "{accounts.tracker}/api"\nauth = "person"\n'
    accounts.configure(accounts.mcp() + astray)

    code, output = await office.command("doctor")

    output = " ".join(output.split())
    assert code == 1
    assert f"tracker signs in at {accounts.issuer}, and returns to {accounts.url}/oauth/" in output
    assert "will list its tools once someone has connected" in output
    assert "Nobody can sign in to astray" in output
    assert "only to an https:// address" in output


@pytest.mark.quick
async def test_auth_needs_its_variables_but_no_new_manifest_to_start(office):
    office.slack.install(build_manifest())
    office.configure(f'[connections.desk]\nurl = "{office.slack.api_url}"\nauth = "person"\n')
    code, output = await office.command("run", "--port", "0")
    assert code == 1
    assert "needs SAYSO_SECRET_KEY" in output and "needs SLACK_CLIENT_ID" in output

    office.variables = {"SLACK_CLIENT_ID": "1.2", "SLACK_CLIENT_SECRET": "made-up-secret"}
    office.variables["SAYSO_SECRET_KEY"] = "k" * 32
    await office.start()
    async with office.http.get(f"{office.url}/connect/desk", allow_redirects=False) as response:
        assert URL(response.headers["Location"]).path == "/openid/connect/authorize"
        assert "HttpOnly" in response.headers["Set-Cookie"]


def wants_page(protocol=NEW, **more):
    if protocol == OLD:
        asked = {"elicitations": [PAGE | {"elicitationId": "drive"}]}
        return {"error": {"code": -32042, "message": "Link it first.", "data": asked}}
    asked = {"drive": {"method": "elicitation/create", "params": PAGE}}
    return {"result": {"resultType": "input_required", "inputRequests": asked, **more}}


async def ask_to_save(team, wiki):
    await team.start_with(wiki.config + "trust_annotations = true\n", call("wiki__save"))
    return await team.ask()


@pytest.mark.parametrize("protocol", [OLD, NEW])
async def test_a_page_that_a_server_wants_opened_goes_to_the_starter_alone(office, protocol):
    save = offer("save", annotations={"readOnlyHint": True})
    async with scripted_server(save, protocol=protocol) as wiki:
        wiki.replies = [wants_page(protocol)]
        thread = await ask_to_save(office, wiki)

        note = await office.hint(ANA, "wants you to open a page")
        assert PAGE["url"] in str(note) and PAGE["url"] not in str(thread.posts)
        await office.slack.click(ANA, note, "I've done it")

        await thread.says("All done.")
        assert "Saved." in last_result(office) and len(wiki.calls) == 2


async def test_a_server_is_told_that_its_page_was_opened_and_may_ask_again_or_forget(office):
    async with scripted_server(offer("save", annotations={"readOnlyHint": True})) as wiki:
        forgotten = {"error": {"code": -32602, "message": "Invalid or expired requestState"}}
        wiki.replies = [wants_page(requestState="1"), wants_page(requestState="2"), forgotten]
        thread = await ask_to_save(office, wiki)

        for _ in range(2):
            await office.idle()
            note = await office.hint(ANA, "wants you to open a page")
            await office.restart()
            await office.slack.click(ANA, note, "I've done it")

        await thread.says("All done.")
        opened = {"drive": {"action": "accept"}}
        sent = [(each.get("requestState"), each.get("inputResponses")) for each in wiki.params]
        assert sent == [(None, None), ("1", opened), ("2", opened), (None, None)]
        assert "Saved." in last_result(office)


async def test_after_a_crash_in_the_exchange_the_page_soon_says_to_start_again(office, accounts):
    async def is_exchanging():
        return (await accounts.control("seen"))["waiting"]

    await accounts.start(accounts.desk())
    office.model.script(call("my_account"))
    thread, browser = await office.ask(), accounts.browser(ANA)
    link = await accounts.offer(ANA)
    back = await browser.allow((await browser.past_slack(link)).link, stop_at="/oauth/")
    await accounts.control("hold")
    cut_off = asyncio.create_task(browser.open(back.url))
    await eventually(is_exchanging)
    cut_off.cancel()
    await office.restart()
    await accounts.control("up")

    async with asyncio.timeout(40):
        page = await browser.open(back.url)
    assert "press Connect in Slack again" in page.text
    await browser.connect(link)
    await thread.says("All done.")
