"""While Slack cannot tell who someone is, nothing is allowed and nothing is destroyed."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import HttpStatus, TooManyRequests, buttons
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEV, Slow

DEPLOY, NOTE = call("deploy", service="api"), call("note", text="x")
BENS = f'[channels.C0OPS]\napprovers = ["{BEN}"]\n'
RULE = '[[channels.C0OPS.rules]]\ntool = "deploy"\nwhen = "!user.is_guest"\nmode = "ask"\n'


def look_ups_fail(team):
    team.slack.fail("users.info", HttpStatus(503), times=None)


async def has_given_up_or_waited(team, times=1):
    """Until that many look-ups have failed, however the bot took it."""
    await eventually(
        lambda: team.log.count("look something up") + team.log.count("could not look up") >= times
    )


@pytest.mark.parametrize(
    "fault", [pytest.param(HttpStatus(503), marks=pytest.mark.quick), TooManyRequests(6)]
)
async def test_input_waits_out_an_outage_and_nothing_starts_past_a_stop(office, fault):
    await office.start_with(BENS, DEPLOY, DEPLOY)
    stopped, approved = await office.ask(), await office.ask()
    cards = [await stopped.card(), await approved.card()]
    await office.restart()  # So that nobody is cached.
    office.slack.begin_outage(fault)
    await stopped.click(cards[0], "Approve", user=BEN)
    await stopped.reply("!stop", user=ADMIN)
    await approved.click(cards[1], "Approve", user=BEN)
    new = await office.ask("hello", user=CY, channel=DEV)
    await office.slack.acked()
    await has_given_up_or_waited(office, 3)
    office.slack.end_outage()

    await stopped.says(f"*Stopped* by <@{ADMIN}>")
    await approved.says("All done.")
    await new.says("All done.")
    await office.idle()
    assert (len(office.effects()), office.slack.ephemerals) == (1, [])


async def test_a_card_stands_while_its_requester_cannot_be_looked_up(office):
    await office.start_with(BENS + RULE, DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    await office.idle()
    await office.bot.kill()
    look_ups_fail(office)
    office.execute("UPDATE lanes SET due_at = '2020-01-01 00:00:00' WHERE kind = 'loop'")
    await office.start()
    await has_given_up_or_waited(office)
    office.slack.clear_faults()
    await office.idle()
    assert "Approve" in buttons(thread.now(card))
    await thread.click(card, "Approve", user=BEN)
    await office.started("deploy")


async def test_past_the_limit_people_are_told_and_the_card_still_stands(office):
    await office.start_with(f'[limits]\nslack_outage = "2s"\n{BENS}', DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    look_ups_fail(office)
    await thread.click(card, "Approve", user=BEN)
    await thread.mention("and the web", user=CY)
    await office.hint(BEN, "Your click did nothing")
    await office.hint(CY, "couldn't look up your account")
    office.slack.clear_faults()
    await thread.click(card, "Approve", user=BEN)
    await office.started("deploy")


async def test_past_the_limit_a_stop_that_could_not_be_checked_stops(office):
    await office.start_with('[limits]\nslack_outage = "1s"\n', slow := Slow(NOTE))
    thread = await office.ask()
    await office.asked_model(1)
    look_ups_fail(office)
    await thread.reply("!stop", user=ADMIN)
    await office.slack.acked()
    slow.go()
    await thread.says("*Stopped*")
    assert office.effects() == []


async def test_past_the_limit_a_run_that_cannot_go_on_offers_to_continue(office):
    await office.start_with(f'[limits]\nslack_outage = "1s"\n{BENS}', DEPLOY, DEPLOY)
    office.slack.fail("users.info", HttpStatus(503), times=None, when=lambda a: a["user"] == BEN)
    thread = await office.ask()
    offer = await thread.offers("Continue")
    office.slack.clear_faults()
    await thread.click(offer, "Continue")
    await thread.card()


async def test_an_idempotent_write_runs_again_though_a_message_came_meanwhile(office):
    await office.start_with("", call("set_flag", name="beta"))
    release = office.hold("set_flag")
    thread = await office.ask()
    await office.started("set_flag")
    await thread.mention("how is it going?")
    await eventually(lambda: office.query("SELECT 1 FROM inbox WHERE state = 'heard'"))
    await office.restart()
    release()
    await thread.says("All done.")
    assert (len(office.effects("set_flag")), thread.saying("Not confirmed")) == (2, [])
    assert "how is it going?" in office.model.requests[1].new_text


async def test_an_input_that_cannot_be_read_is_set_aside_and_reported(office):
    await office.start_with("")
    thread = await office.ask()
    await thread.says("All done.")
    await office.idle()
    office.execute("""UPDATE inbox SET state = 'unread', payload = '{"kind": "from the future"}'""")
    await thread.mention("and again")
    await eventually(lambda: len(thread.saying("All done.")) == 2)
    await office.hint(ANA, "couldn't take that in")
    (alert,) = await office.slack.until(lambda: office.slack.messages(office.slack.dm(ADMIN)))
    assert "I set aside a message or click" in alert["text"]


async def test_a_form_that_cannot_open_in_an_outage_is_explained_afterwards(office):
    await office.start_with("", call("deploy", service="api"))
    thread = await office.ask()
    card = await thread.card()
    await office.idle()
    office.slack.begin_outage()
    await thread.click(card, "Edit")
    office.slack.end_outage()
    await office.hint(ANA, "Please click again")
