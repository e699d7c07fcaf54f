"""Whose account acts, who has to agree to that, and who sees what it gives."""

import json

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import Error, buttons, text_of
from tests.support.accounts import Accounts
from tests.support.team import ANA, BEN, CY, DEV, OPS, Thread, data_in, done

WHO = call("my_account")
WAIVED = "share_personal_results = true\n"


@pytest.fixture
async def accounts(office):
    async with Accounts(office) as accounts:
        yield accounts


async def begin(accounts, *steps, defaults=""):
    await accounts.start(accounts.desk(), defaults=defaults)
    await accounts.connect(ANA, "desk")
    accounts.team.model.script(*steps)


async def shown_to(team, user):
    dm = team.slack.channels[team.slack.dm(user)]
    offers = await team.slack.until(
        lambda: [m for m in dm.messages.values() if "Share" in buttons(m)]
    )
    return {**offers[-1], "channel": dm.id}


def known_to_others(team, thread):
    return json.dumps([thread.posts, [each.messages for each in team.model.requests]])


@pytest.mark.databases
@pytest.mark.parametrize("choice", ["Share", "Keep private"])
async def test_a_result_reaches_a_channel_only_if_its_owner_shares_it(office, accounts, choice):
    await begin(accounts, WHO)
    thread = await office.ask()
    offer = await shown_to(office, ANA)
    await thread.says("whether to share it")
    assert "You are ana" in text_of(offer) and "You are ana" not in known_to_others(office, thread)
    await office.restart()
    await thread.click(offer, choice)
    await thread.says("All done.")
    await office.idle()
    assert ("You are ana" in known_to_others(office, thread)) == (choice == "Share")
    stored = office.query(
        "SELECT CAST(notice AS TEXT) FROM outbox UNION SELECT CAST(job_state AS TEXT) FROM waits"
    )
    assert "You are ana" not in str(stored) and len(office.effects("me")) == 1


async def test_people_talk_meanwhile_and_sharing_wakes_the_thread(office, accounts):
    await begin(accounts, WHO, done("Ana has it."), done("Now I know."))
    thread = await office.ask()
    offer = await shown_to(office, ANA)
    await thread.mention("what did it say?", user=BEN)
    assert "went to the account's owner first" in text_of(await thread.says("Ana has it."))
    assert "You are ana" not in known_to_others(office, thread)
    await thread.click(offer, "Share")
    await thread.says("Now I know.")
    assert "You are ana" in known_to_others(office, thread)


@pytest.mark.parametrize("why", ["in time", "could not be sent a DM"])
async def test_it_stays_private_if_its_owner_does_not_decide(office, accounts, why):
    await begin(accounts, WHO, defaults='approval_timeout = "200ms"' if why == "in time" else "")
    if why != "in time":
        office.slack.fail("conversations.open", Error("user_disabled"), times=None)
    thread = await office.ask()
    await thread.says("All done.")
    assert why in office.model.requests[-1].results[0].text
    assert "You are ana" not in known_to_others(office, thread)


async def test_a_jobs_result_is_held_too_and_a_dm_needs_no_sharing(office, accounts):
    await begin(accounts, call("reserve"), done(), WHO)
    thread = await office.ask()
    await thread.click(await shown_to(office, ANA), "Keep private")
    await thread.offers("Undo")
    assert "Reserved for" not in known_to_others(office, thread)
    await (await office.dm("who am I?")).says("All done.")
    assert data_in(office.model.requests[-1].results[0]).startswith("You are ana")


async def test_a_jobs_result_is_held_even_if_its_tool_is_gone_by_then(office, accounts):
    await begin(accounts, call("order_report"))
    thread = await office.ask()
    await thread.says("Started")
    tools = office.folder / "ops_tools.py"
    tools.write_text(tools.read_text().replace("order_report", "order_digest"))
    await office.restart()
    ((token,),) = office.query("SELECT callback_token FROM calls WHERE tool = 'order_report'")
    await office.http.post(f"{office.url}/callbacks/{token}", data="Her salary")

    assert "Her salary" in text_of(await shown_to(office, ANA))
    assert "Her salary" not in known_to_others(office, thread)


async def test_a_skill_does_not_go_on_without_a_result_that_stays_private(office, accounts):
    await begin(accounts, call("settle_in"))
    thread = await office.ask()
    await thread.click(await shown_to(office, ANA), "Keep private")
    await thread.says("All done.")
    assert "chose to keep it private" in office.model.requests[-1].results[0].text
    assert not office.effects("borrow")


async def test_a_timed_undo_without_a_token_says_who_has_to_connect(office, accounts):
    await begin(accounts, call("borrow"), defaults=WAIVED)
    thread = await office.ask()
    receipt = await thread.says("All done.")
    await accounts.control("revoke")
    await thread.click(receipt, *buttons(receipt))
    overdue = await thread.says("has to connect Desk again", timeout=40)
    await accounts.connect(ANA, "desk")
    await thread.click(overdue, "Try again")
    await thread.says("Undone")
    assert await accounts.filed() == [["ana", "borrow"], ["ana", "return"]]


async def test_once_another_has_joined_in_the_owner_has_to_agree(office, accounts):
    await begin(accounts, call("ask_user", question="What now?"), WHO, defaults=WAIVED)
    await accounts.connect(BEN, "desk")
    thread = await office.ask()
    await thread.says("What now?")
    await thread.mention("use her account", user=BEN)
    card = await thread.card()
    assert f"<@{ANA}>'s own" in text_of(card) and "has to agree" in text_of(card)
    await thread.click(card, "Approve", user=BEN)
    await office.hint(BEN, "can decide on this")
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert data_in(office.model.requests[-1].results[0]).startswith("You are ana")


async def test_a_call_that_another_takes_up_while_it_waits_needs_the_owner(office, accounts):
    await accounts.start(accounts.desk())
    office.model.script(WHO, WHO)
    thread = await office.ask()
    link = await accounts.offer(ANA)
    await thread.mention("go ahead", user=BEN)
    await office.asked_model(2)
    await office.idle()
    await accounts.browser(ANA).connect(link)
    card = await thread.card()
    assert "has to agree" in text_of(card) and not office.effects()
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert len(office.effects("me")) == 1


@pytest.mark.parametrize("first", [ANA, CY])
async def test_the_owner_agrees_beside_the_approvers_and_is_no_approver_by_that(
    office, accounts, first
):
    rule = f'[[defaults.rules]]\ntool = "my_account"\nmode = "ask"\napprovers = ["{ANA}", "{CY}"]\n'
    await begin(accounts, WHO, WHO, defaults=f"{WAIVED}self_approval = false\n{rule}")
    thread = await office.ask()
    await thread.click(await thread.card(), "Deny", user=CY)
    await thread.says("All done.")
    office.model.script(WHO)
    await thread.mention("try again")
    card = await thread.card()
    await thread.click(card, "Approve", user=first)
    await thread.says("So far approved")
    assert not office.effects("me")
    await thread.click(card, "Approve", user=CY if first == ANA else ANA)
    await office.started("me")


async def test_no_personal_account_is_used_in_a_run_that_nobody_started(office, accounts):
    await office.slack.app_say("Pager", DEV, "hello")
    app = office.slack.messages(DEV)[0]["bot_id"]
    trigger = f'[[channels.{OPS}.triggers]]\napp = "{app}"\ninstructions = "Go."'
    await begin(accounts, call("ask_user", question="Who?"), WHO, defaults=trigger)
    thread = Thread(office, OPS, await office.slack.app_say("Pager", OPS, "FIRING"))
    await thread.says("Who?")
    await thread.mention("me")
    assert "no person started this run" in text_of(await thread.says("All done."))
    assert not office.effects()


async def test_connecting_a_server_needs_no_sharing_and_its_link_outlasts_a_message(
    office, accounts
):
    await accounts.start(accounts.mcp(), defaults="")
    office.model.script(*[call("tracker__connect")] * 2)
    thread = await office.ask()
    link = await accounts.offer(ANA)
    await thread.mention("one moment")
    await office.asked_model(2)
    await office.idle()
    await accounts.browser(ANA).connect(link)
    await thread.says("All done.")
    assert "is connected" in office.model.requests[-1].results[0].text
    assert len(thread.saying("connected")) == 1


async def test_a_result_that_comes_late_is_kept_from_a_channel(office, accounts):
    await begin(accounts, call("order_report"))
    thread = await office.ask()
    await thread.says("Started")
    await office.idle()
    office.execute("UPDATE waits SET ends_at = '2020-01-01 00:00:00'")
    office.execute("UPDATE lanes SET due_at = '2020-01-01 00:00:00' WHERE kind = 'jobs'")
    await office.restart()
    await thread.says("Not confirmed")
    ((token,),) = office.query("SELECT callback_token FROM calls WHERE tool = 'order_report'")
    await office.http.post(f"{office.url}/callbacks/{token}", data="Her salary")
    await thread.says("A late report")
    await thread.mention("so?")

    assert "it succeeded" in (await office.asked_model(3)).new_text
    assert "Her salary" not in known_to_others(office, thread)
