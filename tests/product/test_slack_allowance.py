"""How few calls a round trip spends, and what gives way when Slack's allowance runs low."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import (
    DropRequest,
    DropResponse,
    Error,
    HttpStatus,
    TooManyRequests,
    text_of,
)
from tests.support.process import eventually
from tests.support.team import ANA, BEN, OPS, Slow, done, think

STATUS = "agents.sessions.setStatus"
DEPLOY = ScriptedReply(think(), call("deploy", service="api"))
PLAN = call("write_plan", steps=["Look", "Deploy", "Report"], steps_done=1, accepted=[], gaps=[])


def sent(office, method):
    return [each for each in office.slack.calls if each.method == method]


async def test_a_click_settles_its_card_without_an_edit(office):
    await office.start_with("", DEPLOY)
    thread = await office.ask()
    card = await thread.card()

    await thread.click(card, "Approve")

    assert "Approved" in await thread.settled(card)
    await office.idle()
    assert (len(sent(office, "response_url")), sent(office, "chat.update")) == (1, [])
    assert "/respond/" not in office.log + str(office.query("SELECT * FROM inbox"))


@pytest.mark.parametrize(
    "fault", [HttpStatus(404), Error("fatal_error"), DropRequest(), DropResponse()]
)
async def test_a_card_is_settled_by_an_edit_if_the_clicks_address_fails(office, fault):
    await office.start_with("", DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    office.slack.fail("response_url", fault, times=None)

    await thread.click(card, "Approve")

    assert "Approved" in await thread.settled(card)
    await office.idle()
    assert [each.args["ts"] for each in sent(office, "chat.update")] == [card["ts"]]


@pytest.mark.quick
async def test_slow_work_shows_its_plan_and_leaves_nothing_above_the_card(office):
    proposal = Slow(DEPLOY)
    await office.start_with("", PLAN, proposal)
    thread = await office.ask()

    progress = await thread.offers("Stop")
    assert "✓ Look\n◐ Deploy\n○ Report" in text_of(progress)
    proposal.go()

    card = await thread.card()
    await office.idle()
    assert thread.posts == [card]


async def test_stop_is_offered_even_if_slack_will_not_draw_a_plan(office):
    await office.start_with("", PLAN, Slow(done()))
    office.slack.fail(
        "chat.postMessage",
        Error("invalid_blocks"),
        times=None,
        when=lambda args: args["blocks"][0]["type"] == "plan",
    )
    thread = await office.ask()

    await thread.click(await thread.offers("Stop"), "Stop")

    await thread.says("Stopped")


async def test_progress_that_slack_took_unseen_is_still_taken_away(office):
    answer = Slow(done())
    await office.start_with("", call("read_item", name="a"), answer)
    office.slack.fail("chat.postMessage", DropResponse())
    thread = await office.ask()

    await thread.offers("Stop")
    answer.go()

    summary = await thread.says("All done.")
    await office.idle()
    assert thread.posts == [summary]


async def test_progress_that_cannot_be_deleted_loses_its_button(office):
    answer = Slow(done())
    await office.start_with("", call("read_item", name="a"), answer)
    office.slack.fail("chat.delete", Error("cant_delete_message"), times=None)
    thread = await office.ask()
    progress = await thread.offers("Stop")

    answer.go()

    assert "worked on this" in await thread.settled(progress)


async def test_a_card_that_stays_open_is_never_sent_to_the_clicks_address(office):
    await office.start_with(
        f'[channels.{OPS}]\napprovers = ["{ANA}", "{BEN}"]\nquorum = 2\n', DEPLOY
    )
    thread = await office.ask()

    await thread.click(await thread.card(), "Approve", user=BEN)

    assert f"<@{BEN}>, do you" not in text_of(await thread.says("So far approved by"))
    assert sent(office, "response_url") == []


async def test_statuses_are_shed_when_few_are_left_and_none_is_left_standing(office):
    await office.start_with("")
    office.model.respond = lambda request: DEPLOY if len(request.messages) == 1 else done()
    office.slack.rate_limits, threads = False, []
    for _ in range(20):
        threads.append(thread := await office.ask())
        await thread.card()
    for thread in threads:
        await thread.click(await thread.card(), "Approve")
        await thread.says("All done.")
    await office.idle()

    statuses = office.slack.statuses
    assert (OPS, threads[0].ts) in statuses
    assert len(sent(office, STATUS)) < 4 * len(threads)
    assert set(statuses.values()) == {"active"}


@pytest.mark.databases("postgres")
async def test_replicas_share_what_slack_has_refused(office):
    await office.start_with("")
    office.slack.fail(STATUS, TooManyRequests(600))
    await (await office.ask()).says("All done.")
    blocked = "SELECT method FROM rate_limits WHERE blocked_until > now()"
    await eventually(lambda: office.query(blocked))
    await office.bot.kill()
    office.execute("DELETE FROM rate_limits WHERE method = 'auth_test'")
    await office.add_replica()
    await eventually(lambda: office.query("SELECT 1 FROM rate_limits WHERE method = 'auth_test'"))

    await (await office.ask(user=BEN)).says("All done.")

    assert len(sent(office, STATUS)) == 1


async def test_a_dm_offers_the_prompts_of_the_config(office):
    prompt = {"title": "Deploy", "message": "Deploy the API to staging"}
    await office.start_with(
        '[dms]\nsuggested_prompts = [{ title = "Deploy", message = "Deploy the API to staging" }]\n'
    )

    await office.slack.open_home(ANA, tab="messages")

    prompts = await office.slack.until(lambda: office.slack.suggested_prompts)
    assert prompts == {office.slack.dm(ANA): [prompt]}
