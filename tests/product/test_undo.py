"""Taking a call back: at a click, and when its time is up."""

import json

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import text_of
from tests.support.jobs import configure, open_office
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, done

APPROVED_BY_BEN = f'approvers = ["{BEN}"]\n'


def grant(lasts=None, role="prod"):
    return call("grant", role=role, lasts=lasts)


async def granted(team, lasts=None, role="prod", **options):
    team.model.script(grant(lasts, role))
    thread = await team.ask(**options)
    return thread, await thread.says("All done.")


async def time_passes(team):
    """Whatever is to be undone next falls due while the bot is down."""
    await team.idle()
    await team.bot.kill()
    soonest = "SELECT call_id FROM undos WHERE next_at IS NOT NULL ORDER BY next_at LIMIT 1"
    team.execute(f"UPDATE undos SET next_at = '2020-01-01 00:00:00' WHERE call_id = ({soonest})")
    team.execute("UPDATE lanes SET due_at = '2020-01-01 00:00:00' WHERE kind = 'intake'")
    await team.start()


@pytest.mark.quick
@pytest.mark.databases
async def test_undo_is_a_new_call_on_the_same_terms_once_and_without_a_model(office):
    await open_office(office, grant(), mode="auto", config=APPROVED_BY_BEN)
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve", user=BEN)
    receipt = await thread.offers("Undo")
    await thread.click(receipt, "Undo", user=CY)
    await office.hint(CY, "Only the people who asked")
    await thread.click(receipt, "Undo")
    await thread.click(receipt, "Undo")
    await office.hint(ANA, "already begun")
    card = await thread.card()
    assert "Undo: Grant prod" in text_of(card) and not thread.offering("Edit")
    await thread.click(card, "Approve")
    await office.hint(ANA, "can decide on this")
    await office.restart()
    await thread.click(card, "Approve", user=BEN)

    await thread.says("Undone: *Grant prod*")
    await thread.says("It has since been undone")
    assert not thread.offering("Undo") and len(office.model.requests) == 2
    [effect] = office.effects("revoke")
    assert (effect["by"], effect["role"], effect["result"]) == (ANA, "prod", {"binding": "b-prod"})
    await thread.mention("is it gone?")
    assert "call has been undone" in str((await office.asked_model(3)).messages[-1])
    first, second = json.loads((await office.command("audit", "calls", "--json"))[1])
    assert (first["undoes"], second["undoes"]) == (None, first["call_id"])


async def test_an_undo_that_was_denied_or_refused_can_be_asked_for_again(office):
    await open_office(office, grant(), mode="auto")
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve")
    await thread.click(await thread.offers("Undo"), "Undo")
    await thread.click(await thread.card(), "Deny")
    await office.idle()
    configure(office, mode="off")
    await office.restart()
    await thread.click(await thread.offers("Undo"), "Undo")
    assert "turned off" in text_of(await thread.says("I didn't undo this"))
    await office.idle()
    assert thread.offering("Undo") and not office.effects("revoke")


async def test_an_undo_that_is_cut_off_is_not_repeated_until_someone_has_checked(office):
    await open_office(office)
    thread, receipt = await granted(office)
    release = office.hold("revoke")
    await thread.click(receipt, "Undo")
    await office.started("revoke")
    await office.restart()
    release()
    doubt = await thread.offers("It didn't")
    await office.idle()
    assert not thread.offering("Undo")
    await thread.click(doubt, "It didn't")
    await thread.click(await thread.offers("Undo"), "Undo")
    await thread.says("Undone")
    assert len(office.effects("revoke")) == 2


async def test_an_undo_adds_to_no_total(office):
    total = '[totals.grants]\ntool = "grant"\nwindow = "1h"\n'
    rule = '[[defaults.rules]]\ntool = "grant"\nwhen = "totals.grants > 2"\nmode = "off"\n'
    await open_office(office, config=total + rule)
    for _ in range(2):
        thread, receipt = await granted(office)
        await thread.click(receipt, "Undo")
        await thread.says("Undone")
        await office.restart()
    assert "Refused" in text_of((await granted(office))[1])


@pytest.mark.databases
async def test_timed_access_is_taken_back_once_across_a_kill_whatever_has_changed(office):
    await open_office(office, grant("2h"), mode="auto", config=APPROVED_BY_BEN)
    thread = await office.ask()
    card = await thread.card()
    assert "ends 2 hours after it starts" in text_of(card)
    await thread.click(card, "Approve", user=BEN)
    assert "It ends" in text_of(await thread.says("All done."))
    await thread.reply("!stop")
    await office.slack.command(ADMIN, thread.channel, "/sayso pause")
    await office.idle()
    assert (await office.command("purge", "--person", ANA, "--yes"))[0] == 0
    office.slack.deactivate(ANA)
    configure(office, mode="off")
    assert not office.effects("revoke")

    await time_passes(office)
    await thread.says("Its time was up")
    await time_passes(office)
    await office.idle()
    [effect] = office.effects("revoke")
    assert (effect["by"], effect["result"]) == (ANA, {"binding": "b-prod"})


async def test_its_time_comes_while_its_thread_waits_for_a_card(office):
    await open_office(office, grant("300ms"), call("ask_user", question="And now?"))
    thread = await office.ask()
    await thread.says("Its time was up")
    await thread.says("And now?")
    await thread.reply("nothing")
    assert "It has since been undone" in text_of(await thread.says("All done."))


async def test_a_grant_whose_outcome_is_unknown_is_undone_and_one_that_failed_is_not(office):
    await open_office(office)
    await granted(office, "1ms", "nobody")
    office.hold("grant")
    office.model.script(grant("1ms"))
    thread = await office.ask()
    await office.started("grant", 2)
    assert not office.effects("revoke")
    await office.restart()
    await thread.says("Its time was up")
    assert [(each["role"], each["result"]) for each in office.effects("revoke")] == [("prod", None)]


async def test_a_call_whose_end_cannot_be_told_does_not_run(office):
    await open_office(office)
    await granted(office, "a while")
    assert "expected a duration" in office.model.requests[-1].results[0].text
    assert not office.effects()


@pytest.mark.databases
async def test_of_overlapping_calls_only_the_last_to_end_is_undone(office):
    await open_office(office)
    longer, _ = await granted(office, "3h")
    shorter, _ = await granted(office, "1h")
    bens, _ = await granted(office, "2h", user=BEN)
    await time_passes(office)
    await shorter.says("stays in effect")
    await time_passes(office)
    await bens.says("Its time was up")
    assert [each["by"] for each in office.effects("revoke")] == [BEN]
    await time_passes(office)
    await longer.says("Its time was up")
    assert [each["by"] for each in office.effects("revoke")] == [BEN, ANA]


async def test_a_new_grant_waits_for_an_undo_that_is_under_way(office):
    await open_office(office)
    release = office.hold("revoke")
    await granted(office, "1ms")
    await office.started("revoke")
    office.model.script(grant("1h"))
    thread = await office.ask()
    await eventually(lambda: office.query("SELECT id FROM runs WHERE retry_at IS NOT NULL"))
    assert len(office.effects("grant")) == 1
    release()
    await thread.says("All done.")
    assert len(office.effects("grant")) == 2


async def test_the_requester_ends_it_early_from_home_without_a_card(office):
    await open_office(office, grant("2h"), mode="auto", config=APPROVED_BY_BEN)
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve", user=BEN)
    await thread.says("All done.")
    for user, sees_it in [(CY, False), (ADMIN, True), (BEN, True), (ANA, True)]:
        await office.slack.open_home(user)
        home = await office.slack.until(lambda user=user: office.slack.homes.get(user))
        assert ("In effect for a time" in text_of(home)) == sees_it
    await thread.click(home, "Undo")
    await thread.says(f"as <@{ANA}> asked")
    await time_passes(office)
    await office.idle()
    assert len(office.effects("revoke")) == 1


async def test_a_refusal_is_retried_and_then_told_until_it_works(office):
    (refuses := office.folder / "revoke-refuses").touch()
    await open_office(office, config=f'escalate_to = ["{DEE}"]\n')
    thread, _ = await granted(office, "1ms")
    overdue = await thread.says("I couldn't undo this", timeout=40)
    assert f"<@{DEE}>" in text_of(overdue) and "read-only" in text_of(overdue)
    await office.hint(DEE, "should have been undone")
    assert len(office.effects("revoke")) == 4
    refuses.unlink()
    await time_passes(office)
    assert "Undone" in await thread.settled(overdue)


async def test_an_unknown_outcome_is_not_retried_and_only_others_settle_it(office):
    (office.folder / "revoke-breaks").touch()
    await open_office(office, config=f'approvers = ["{ANA}", "{BEN}"]\n')
    thread, _ = await granted(office, "1ms")
    overdue = await thread.offers("I have undone it")
    first = await office.hint(ADMIN, "should have been undone")
    await time_passes(office)
    dm = office.slack.channels[first["channel"]]
    await office.slack.until(lambda: len(dm.messages) == 2)
    await office.idle()
    [reminder] = thread.offering("I have undone it")
    assert reminder["ts"] > overdue["ts"]
    await thread.click(reminder, "I have undone it")
    await office.hint(ANA, "can settle this")
    await thread.click(reminder, "I have undone it", user=BEN)
    assert "by hand" in await thread.settled(reminder)
    assert len(office.effects("revoke")) == 1


async def test_each_of_several_changes_has_a_button_of_its_own(office):
    await open_office(office, ScriptedReply(grant(role="a"), grant(role="b")), done())
    thread = await office.ask()
    await thread.click(await thread.offers("Undo"), "Undo")
    await thread.says("Undone: *Grant a*")
    await office.idle()
    await thread.click(await thread.offers("Undo"), "Undo")
    await thread.says("Undone: *Grant b*")


async def test_a_grant_that_a_crash_cut_off_is_undone_during_a_pause(office):
    await open_office(office, grant("1ms"))
    office.hold("grant")
    thread = await office.ask()
    await office.started("grant")
    await office.slack.command(ADMIN, thread.channel, "/sayso pause")
    await eventually(lambda: office.query("SELECT channel FROM channel_changes"))
    await office.restart()
    await thread.says("Its time was up")
