"""Python and declared tools that act under a connection, and the tokens behind it."""

import asyncio
import json
import signal
import sqlite3
from contextlib import closing

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.accounts import CLIENT_SECRET, KEY, Accounts, links_in
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, done

NEW_KEY = "another-made-up-key-of-32-letters"


@pytest.fixture
async def accounts(office):
    async with Accounts(office) as accounts:
        yield accounts


async def result_of(team, tool, user=ANA, **arguments):
    team.model.script(call(tool, **arguments))
    await (await team.ask(user=user)).says("All done.")
    return team.model.requests[-1].results[-1].text


async def home_saying(team, user, words):
    await team.slack.open_home(user)
    await team.slack.until(lambda: words in text_of(team.slack.homes.get(user, {})))
    return team.slack.homes[user]


async def test_a_python_tool_waits_for_its_owner_and_no_token_gets_out(office, accounts):
    office.variables |= {"SAYSO_LOG_CONTENT": "true", "SAYSO_LOG_LEVEL": "debug"}
    await accounts.start(accounts.desk())
    office.model.script(call("my_account"))
    thread = await office.ask()
    await thread.says("waiting for")
    assert office.effects() == []

    await accounts.browser(ANA).connect(await accounts.offer(ANA))
    await thread.says("All done.")
    assert "You are ana, by [redacted]" in office.model.requests[-1].results[-1].text

    await office.restart()  # A process that has not seen the token learns it by reading it.
    assert "You are ana, by [redacted]" in await result_of(office, "my_account")
    await accounts.control("expire")
    assert "You are ana, by [redacted]" in await result_of(office, "my_account")

    seen = await accounts.control("seen")
    assert (seen["grants"], seen["registered"]) == (["authorization_code", "refresh_token"], 0)
    await office.idle()
    files = b"".join(file.read_bytes() for file in office.folder.glob("sayso.db*"))
    everywhere = [office.log, str(office.slack.calls), files.decode("latin-1")]
    everywhere += [json.dumps(request.body) for request in office.model.requests]
    for secret in [*seen["access"], *seen["refresh"], CLIENT_SECRET, KEY]:
        assert not any(secret in place for place in everywhere)


async def test_a_poll_and_an_undo_get_the_token(office, accounts):
    await accounts.start(accounts.desk())
    await accounts.connect(ANA, "desk")
    office.model.script(call("reserve"))
    thread = await office.ask()
    await thread.says("All done.")
    assert "Reserved for ana" in office.model.requests[-1].results[-1].text
    await accounts.control("expire")

    await thread.click(await thread.offers("Undo"), "Undo")

    async def is_undone():
        return await accounts.filed() == [["ana", "reserve"], ["ana", "release"]]

    await eventually(is_undone)


async def test_a_declared_tool_refreshes_after_a_401_and_asks_again_once_revoked(office, accounts):
    declared = f"""
[tools.http.book]
description = "Book a desk."
risk = "write"
method = "POST"
url = "{accounts.tracker}/api/book"
connection = "desk"
pending = {{ poll_every = "1s", status = {{ url = "{accounts.tracker}/api/status", field = "state", succeeded = ["done"] }} }}
"""  # noqa: E501
    await accounts.start(accounts.desk() + declared)
    await accounts.connect(ANA, "desk")
    office.bot.signal(signal.SIGHUP)
    await eventually(lambda: "config reloaded" in office.log)
    await accounts.control("expire")
    assert '"account":"ana"' in await result_of(office, "book")

    await accounts.control("revoke")
    office.model.script(call("book"))
    thread = await office.ask()
    await office.hint(ANA, "needs you to connect again")
    assert await accounts.filed() == [["ana", "book"]]
    assert links_in((await home_saying(office, ANA, "No longer connected"))["blocks"])
    await accounts.browser(ANA).connect(await accounts.offer(ANA))
    await thread.says("All done.")
    await home_saying(office, ANA, "Disconnect")
    assert await accounts.filed() == [["ana", "book"]] * 2


@pytest.mark.parametrize("mishap", ["down", "hold"])
async def test_a_failing_authorization_server_is_a_plain_failure(office, accounts, mishap):
    await accounts.start("[agent]\ntool_timeout = 4\n" + accounts.desk())
    await accounts.connect(ANA, "desk")
    await accounts.control("expire")
    await accounts.control(mishap)

    result = await result_of(office, "reserve")

    assert "Nothing was done" in result and "Try again later" in result
    assert office.query("SELECT state FROM calls WHERE tool = 'reserve'") == [("failed",)]
    await accounts.control("up")

    async def works_again():
        return "You are ana" in await result_of(office, "my_account")

    await eventually(works_again)


@pytest.mark.databases("postgres")
async def test_two_replicas_share_a_sign_in_and_refresh_only_once(office, accounts):
    await accounts.start("[limits]\nconcurrent_runs = 1\n" + accounts.desk())
    first = office.url
    await office.add_replica()
    browser = accounts.browser(ANA)
    back = await browser.past_slack(f"{accounts.url}/connect/desk", stop_at="/slack/signed-in?")
    accounts.replica = first
    link = (await browser.open(back.url)).link
    accounts.replica = None
    assert "is connected" in (await browser.allow(link)).text

    office.model.respond = lambda request: done() if request.results else call("my_account")
    for round in (1, 2):
        await accounts.control("expire")
        await accounts.control("hold")
        before = len(office.effects())
        threads = await asyncio.gather(office.ask(), office.ask())
        await office.started("me", before + 2)
        assert len({effect["pid"] for effect in office.effects()[before:]}) == 2
        await accounts.control("up")
        for thread in threads:
            await thread.says("All done.")
        seen = await accounts.control("seen")
        assert (seen["grants"].count("refresh_token"), seen["refused"]) == (round, 0)
    results = [request.results[-1].text for request in office.model.requests if request.results]
    assert len(results) == 4 and all("You are ana, by [redacted]" in each for each in results)


@pytest.mark.databases("postgres")
async def test_tools_that_one_replica_has_listed_reach_the_other(office, accounts):
    await accounts.start(accounts.mcp())
    first = office.url
    lister = await office.add_replica()
    await accounts.connect(ANA, "tracker")
    await lister.kill()
    office.url = first

    async def can_call():
        return "You are ana" in await result_of(office, "tracker__whoami")

    await eventually(can_call)


async def test_home_keeps_within_its_blocks_however_many_connections(office, accounts):
    table = f'url = "{accounts.tracker}/api"\nauth = "person"\n'
    await accounts.start("".join(f"[connections.api{n}]\n{table}" for n in range(120)))

    assert len((await home_saying(office, ANA, "There is no room for"))["blocks"]) == 100


async def test_the_key_can_be_rotated(office, accounts):
    await accounts.start(accounts.desk())
    await accounts.connect(ANA, "desk")

    office.variables["SAYSO_SECRET_KEY"] = f"{NEW_KEY}, {KEY}"
    assert "still need an older key" in (await office.command("doctor"))[1]
    await office.restart()
    assert "under the first key" in (await office.command("doctor"))[1]
    office.variables["SAYSO_SECRET_KEY"] = NEW_KEY
    await office.restart()
    assert "You are ana" in await result_of(office, "my_account")

    office.variables["SAYSO_SECRET_KEY"] = KEY  # As if the key were lost.
    await office.restart()
    assert "does not open some tokens" in office.bot.output
    office.model.script(call("my_account"))
    thread = await office.ask()
    await accounts.browser(ANA).connect(await accounts.offer(ANA))
    await thread.says("All done.")


async def test_home_connects_and_disconnects(office, accounts):
    await accounts.start(accounts.desk() + accounts.mcp("shared"))
    home = await home_saying(office, ANA, "Not connected")
    assert "Tracker" not in text_of(home)
    [url] = links_in(home["blocks"])
    await accounts.browser(ANA).connect(url)
    await accounts.connect(BEN, "desk")
    await office.slack.until(lambda: "Connected" in text_of(office.slack.homes[ANA]))

    await office.slack.click(ANA, office.slack.homes[ANA], "Disconnect")

    await office.slack.until(lambda: "Not connected" in text_of(office.slack.homes[ANA]))
    assert "didn't confirm" not in text_of(office.slack.homes[ANA])
    assert (await accounts.control("seen"))["signed_in"] == ["ben"]
    assert office.query("SELECT DISTINCT owner FROM credentials") == [(BEN,)]

    await accounts.connect(ADMIN, "tracker")
    home = await home_saying(office, ADMIN, "Disconnect")
    office.slack.add_user(ADMIN, "Ada")
    await office.slack.click(ADMIN, home, "Disconnect")
    await office.slack.until(lambda: "Only an admin can" in text_of(office.slack.homes[ADMIN]))
    office.slack.add_user(ADMIN, "Ada", admin=True)
    await accounts.control("down")
    await office.slack.click(ADMIN, await home_once_restarted(office), "Disconnect")
    await office.slack.until(lambda: "didn't confirm" in text_of(office.slack.homes[ADMIN]))
    assert office.query("SELECT DISTINCT owner FROM credentials") == [(BEN,)]


async def test_home_lets_an_admin_give_a_shared_connection_the_scope_that_a_call_lacks(
    office, accounts
):
    await accounts.start(accounts.mcp("shared"))
    await accounts.connect(ADMIN, "tracker")
    office.model.script(call("tracker__file_issue", title="Leak"))
    thread = await office.ask()
    await thread.says("waiting for an admin")

    home = await home_saying(office, ADMIN, "needs it connected again")
    await accounts.browser(ADMIN).connect(*links_in(home["blocks"]))

    await thread.says("All done.")
    assert await accounts.filed() == [["ada", "Leak"]]


async def home_once_restarted(team):
    await team.restart()  # It has looked them up, and would go by that for five minutes.
    return await home_saying(team, ADMIN, "for everyone")


async def test_a_backup_has_the_tokens_and_a_purge_ends_them(office, accounts):
    await accounts.start(accounts.desk())
    await accounts.connect(ANA, "desk")
    await accounts.connect(BEN, "desk")
    assert (await office.command("db", "backup", "copy.db"))[0] == 0
    with closing(sqlite3.connect(office.folder / "copy.db")) as copy:
        assert {*copy.execute("SELECT owner FROM credentials")} == {(ANA,), (BEN,)}

    code, output = await office.command("purge", "--person", ANA, "--yes")

    assert (code, output.splitlines()[0]) == (0, "Disconnected desk.")
    assert (await accounts.control("seen"))["signed_in"] == ["ben"]
    for table in ("credentials", "sign_ins"):
        assert office.query(f"SELECT DISTINCT owner FROM {table}") == [(BEN,)]


@pytest.mark.databases("sqlite")
async def test_a_move_to_postgresql_keeps_people_connected(office, accounts, postgres):
    await accounts.start(accounts.mcp())
    await accounts.connect(ANA, "tracker")
    await office.bot.kill()
    office_url = postgres.new_database()
    code, output = await office.command("db", "copy", office_url)
    assert code == 0, output
    office.variables["SAYSO_DATABASE_URL"] = office_url
    await office.start()

    assert "You are ana" in await result_of(office, "tracker__whoami")


async def test_a_run_that_no_person_started_gets_nobodys_account(office, accounts):
    office.slack.add_app("A0PAGER", "Pager")
    trigger = '[channels.C0OPS]\ntriggers = [{ app = "A0PAGER", instructions = "Look." }]\n'
    await accounts.start(accounts.desk() + trigger)
    await accounts.connect(ANA, "desk")
    office.model.script(call("my_account"))

    await office.slack.app_say("Pager", "C0OPS", "Disk full")

    assert (await office.asked_model(2)).results[-1].is_error
    assert office.effects() == []
