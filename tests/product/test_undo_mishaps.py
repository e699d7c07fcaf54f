"""An undo when things come late, out of order, or not at all."""

from copy import deepcopy
from functools import partial

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import Error, HttpStatus, buttons, text_of
from tests.product.test_undo import grant, granted, time_passes
from tests.support.jobs import ci_server, configure, open_office
from tests.support.process import eventually
from tests.support.team import ANA, CY, DEE, OPS


@pytest.fixture
async def ci(office):
    async with ci_server(office) as server:
        yield server


def provision(lasts, timeout="2h"):
    return call("provision", role="prod", lasts=lasts, timeout=timeout)


async def home_of(team, user):
    await team.slack.open_home(user)
    return await team.slack.until(lambda: team.slack.homes.get(user))


async def test_a_job_that_succeeds_after_its_undo_is_told_of_and_can_be_undone_anew(office, ci):
    await open_office(office, provision("1ms", timeout="1ms"), config=f'escalate_to = ["{DEE}"]\n')
    thread = await office.ask()
    await thread.says("Its time was up")
    await ci.notify()
    overdue = await thread.says("success only after I had undone it")
    assert "I have undone it" in buttons(await home_of(office, DEE))
    assert len(office.effects("revoke")) == 1
    await thread.click(overdue, "Try again", user=DEE)
    await office.started("revoke", 2)
    first, second = office.effects("revoke")
    assert first["key"] != second["key"] and second["role"] == "prod"


async def test_a_call_that_is_retried_after_its_undo_is_undone_again_under_a_new_key(office):
    release = office.hold("lend")
    await open_office(office, call("lend", role="prod"))
    thread = await office.ask()
    await office.started("lend")
    configure(office, mode="auto")  # Its retry then waits for a card.
    await office.restart()
    release()
    await thread.says("Its time was up")
    await thread.click(await thread.card(), "Approve")
    await office.started("revoke", 2)
    assert [each["tool"] for each in office.effects()] == ["lend", "revoke"] * 2
    assert len({each["key"] for each in office.effects("revoke")}) == 2


async def test_a_time_that_had_to_be_in_the_future_reaches_the_undo_once_it_is_past(office):
    await open_office(office, call("reserve", until="2040-01-01T09:00:00Z"))
    thread = await office.ask()
    await thread.says("All done.")
    (office.folder / "it-is-later").touch()
    await time_passes(office)
    await thread.says("Its time was up")
    assert [each["year"] for each in office.effects("unreserve")] == [2040]


async def test_the_end_of_a_timed_grant_revokes_a_lasting_one_too(office):
    await open_office(office)
    await granted(office)
    thread, _ = await granted(office, "1ms")
    await thread.says("Its time was up")
    assert [each["role"] for each in office.effects("revoke")] == ["prod"]


async def test_neither_a_job_under_way_nor_a_call_that_did_not_happen_covers_a_grant(office, ci):
    await open_office(office, provision("1h"))
    first = await office.ask()
    await ci.notify()
    await first.says("All done.")
    office.model.script(provision("8h", timeout="1ms"))
    lost = await office.ask()
    await lost.says("All done.")
    await lost.click(await lost.offers("It didn't"), "It didn't")
    await lost.says("checked")
    office.model.script(provision("8h"))
    await (await office.ask()).says("Started:")
    await time_passes(office)
    await first.says("Its time was up")
    assert len(office.effects("revoke")) == 1


async def test_undo_of_a_job_under_way_says_so_and_runs_when_it_ends(office, ci):
    await open_office(office, provision("1h"))
    thread = await office.ask()
    await thread.says("Started:")
    await thread.click(await home_of(office, ANA), "Undo")
    await office.hint(ANA, "I will undo it as soon as it ends")
    assert not office.effects("revoke")
    await ci.notify()
    await thread.says(f"as <@{ANA}> asked")
    assert len(office.effects("revoke")) == 1


async def test_an_undo_that_asks_a_question_fails_with_it_and_the_button_comes_back(office):
    await open_office(office, call("let_in", leaving="asks"))
    thread = await office.ask()
    await thread.click(await thread.offers("Undo"), "Undo")
    failure = await thread.says("I didn't undo this")
    assert "cannot stop to ask, and it asked: Which door?" in text_of(failure)
    await office.idle()
    assert thread.offering("Undo") and not office.effects()


async def test_a_timed_undo_that_wants_confirmation_fails_with_that_as_its_reason(office):
    await open_office(office, call("let_in", leaving="warns", lasts="1h"))
    thread = await office.ask()
    await thread.says("All done.")
    office.execute("UPDATE undos SET failures = 3")  # As if its retries were spent.
    await time_passes(office)
    overdue = await thread.says("I couldn't undo this")
    assert "cannot stop to ask, and it asked: They are in a meeting." in text_of(overdue)
    assert not thread.every_card and not office.effects()


async def test_an_undo_that_is_a_job_offers_no_stop_and_wakes_no_model(office, ci):
    await open_office(office, call("let_in", leaving="takes a while", lasts="1ms"))
    thread = await office.ask()
    await thread.says("All done.")
    assert not buttons(await thread.says("Showing them out."))
    await ci.notify()
    await thread.says("Its time was up")
    await office.idle()
    assert (len(office.effects("show_out")), len(office.model.requests)) == (1, 2)


async def test_a_click_that_slack_cannot_vouch_for_does_not_put_off_a_timed_undo(office):
    await open_office(office)
    thread, receipt = await granted(office, "1h")
    office.slack.fail("users.info", HttpStatus(503), times=None)
    await thread.click(receipt, "Undo", user=CY)
    await eventually(lambda: "waiting to look something up" in office.log)
    office.execute("UPDATE undos SET next_at = '2020-01-01 00:00:00'")
    await thread.says("Its time was up")
    assert len(office.effects("revoke")) == 1
    assert len(office.query("SELECT id FROM inbox WHERE state = 'unread'")) == 1


async def test_a_stop_does_not_reach_an_undos_card(office):
    await open_office(office, grant(), mode="auto")
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve")
    await thread.click(await thread.offers("Undo"), "Undo")
    card = await thread.card()
    await thread.reply("!stop")
    await office.idle()
    await thread.click(thread.now(card), "Approve")
    await thread.says("Undone: *Grant prod*")
    assert len(office.effects("revoke")) == 1


@pytest.mark.parametrize("cut_off_by", ["a stop", "its timeout"])
async def test_a_grant_that_runs_on_past_its_undo_is_reported(office, cut_off_by):
    await open_office(office, call("grant_slowly", role="prod"))
    release = office.hold("begin")
    thread = await office.ask()
    await office.started("begin")
    if cut_off_by == "a stop":
        await thread.reply("!stop")
    await thread.click(await thread.offers("Undo"), "Undo")
    await thread.says("Undone")
    release()

    await thread.says("A late report")
    overdue = await thread.says("only after I had undone it")
    await thread.click(overdue, "Try again")
    await office.started("revoke", times=2)
    await office.idle()
    assert [each["tool"] for each in office.effects()] == ["begin", "revoke", "grant", "revoke"]
    assert "open sesame" in str(office.slack.messages(office.slack.dm(ANA)))


async def test_a_late_second_click_does_not_repeat_an_undo_that_may_have_worked(office):
    await open_office(office)
    (office.folder / "revoke-breaks").touch()
    thread, receipt = await granted(office, "1h")
    receipt = deepcopy(receipt)
    await thread.click(receipt, "Undo")
    overdue = deepcopy(await thread.offers("Try again"))
    await thread.click(receipt, "Undo")
    await office.hint(ANA, "I have tried since")
    assert len(office.effects("revoke")) == 1

    for _ in range(2):
        await thread.click(overdue, "Try again")
        await office.idle()
    assert len(office.effects("revoke")) == 2


@pytest.mark.parametrize("mishap", ["none", "edits refused", "deleted", "sent by DM"])
async def test_the_latest_message_always_has_a_try_again_that_works(office, mishap):
    await open_office(office)
    (office.folder / "revoke-breaks").touch()
    await granted(office, "1h")
    await office.idle()
    place = office.slack.dm(ANA) if mishap == "sent by DM" else OPS
    if mishap == "sent by DM":
        refuses = lambda sent: sent["channel"] == OPS  # noqa: E731
        office.slack.fail("chat.postMessage", Error("is_archived"), times=None, when=refuses)
    if mishap == "edits refused":
        office.slack.fail("chat.update", Error("edit_window_closed"), times=None)

    def offer(after):
        posts = office.slack.channels[place].messages.values()
        offers = [post | {"channel": place} for post in posts if "Try again" in buttons(post)]
        return offers[0] if len(offers) == 1 and offers[0]["ts"] > after else None

    await time_passes(office)
    latest = await office.slack.until(lambda: offer(""))
    if mishap == "deleted":
        await office.slack.delete(OPS, latest["ts"])
        await time_passes(office)
        latest = await office.slack.until(lambda: offer(latest["ts"]))
    for tries in (2, 3):
        assert await office.slack.click(ANA, latest, "Try again")
        latest = await office.slack.until(partial(offer, latest["ts"]))
        assert len(office.effects("revoke")) == tries


@pytest.mark.parametrize("lasts", ["1ms", None])
async def test_an_undo_that_succeeds_after_its_timeout_is_done(office, lasts):
    await open_office(office, call("admit", lasts=lasts))
    release = office.hold("revoke")
    thread = await office.ask()
    if not lasts:
        await thread.click(await thread.offers("Undo"), "Undo")
    await thread.offers("Try again" if lasts else "It happened")
    release()
    await thread.says("A late report")
    await thread.says("Undone")
    await office.idle()
    assert not thread.offering("Try again") and len(office.effects("revoke")) == 1


async def test_a_large_result_that_comes_late_is_stored(office):
    await open_office(office, call("export_slowly"))
    release = office.hold("export")
    thread = await office.ask()
    await thread.says("All done.")
    release()
    await thread.says("A late report")
    office.model.script(call("query", sql="SELECT count(*) * 3 FROM result_1"))
    await thread.mention("how many?")
    request = await office.asked_model(4)
    assert "Stored as result_1" in request.text and "6000" in request.results[0].text
