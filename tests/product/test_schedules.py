"""Runs that nobody is there to start: schedules, and apps' posts."""

from datetime import UTC, datetime, timedelta

import pytest

from sayso_handlers.slack.client.manifest import build_manifest
from sayso_handlers.standins.model import ApiError, call
from sayso_handlers.standins.slack import Error, HttpStatus, buttons, text_of
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, DEV, OPS, Thread, done

# Half an hour from now, so that it never comes round by itself during a test.
EVERY_HOUR = f"{(datetime.now(UTC).minute + 30) % 60} * * * *"
HOURLY = call("create_schedule", prompt="Check the jobs", cron=EVERY_HOUR)


async def create(team, proposal=HOURLY):
    team.model.script(proposal, done("Scheduled."))
    thread = await team.ask()
    card = await thread.card()
    await thread.click(card, "Approve")
    await thread.says("Scheduled.")
    return card


def openings(team):
    return [post for post in team.slack.messages(OPS) if "Scheduled by" in post["text"]]


def count(team, kind):
    return team.query(f"SELECT count(*) FROM events WHERE kind = '{kind}'")[0][0]


async def make_due(team):
    """Bring the next time forward. Any event makes the bot look at what is due."""
    await team.idle()
    now = f"'{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}'"
    team.execute(f"UPDATE schedules SET next_at = {now}")
    team.execute(f"UPDATE lanes SET due_at = {now} WHERE kind = 'schedule'")
    await team.dm("!help", user=BEN)


async def fire(team):
    before = len(openings(team))
    await make_due(team)
    await team.slack.until(lambda: len(openings(team)) > before)
    return Thread(team, OPS, max(post["ts"] for post in openings(team)))


async def told(team, user, words):
    def find():
        posts = team.slack.messages(team.slack.dm(user))
        return next((post for post in posts if words in text_of(post)), None)

    return await team.slack.until(find)


@pytest.mark.quick
async def test_a_one_off_fires_once_across_a_restart(office):
    office.configure('[channels.C0OPS]\ntools = { create_schedule = "allow" }\n')
    await office.start()

    def in_two_seconds(_):
        at = datetime.now(UTC) + timedelta(seconds=2)
        return call("create_schedule", prompt="Remind Ana", at=at.isoformat())

    office.model.script(in_two_seconds, done("Scheduled."))
    office.model.respond = lambda request: done(f"Reminder for {request.text.count('Remind Ana')}")
    await (await office.ask()).says("Scheduled.")
    await office.restart()
    (opening,) = await office.slack.until(lambda: openings(office))
    thread = Thread(office, OPS, opening["ts"])
    await thread.says("Reminder for 1")
    await office.restart()
    await thread.reply("thanks")
    await office.slack.until(lambda: len(thread.saying("Reminder for")) == 2)
    assert [run["origin"] for run in await office.runs()] == ["person", "schedule", "person"]
    assert len(openings(office)) == 1


async def test_an_unattended_run_waits_for_a_person_and_later_ticks_are_skipped(team):
    deploy = call("deploy", service="api")
    team.model.script(deploy, done())
    granting = await team.ask()
    await granting.click(await granting.card(), "Approve for an hour")
    await granting.says("All done.")
    shown = text_of(await create(team))
    assert "Check the jobs" in shown and "Asia/Tokyo" in shown and shown.count("Next:") == 3

    team.model.script(deploy, HOURLY, done())
    thread = await fire(team)
    card = await thread.card()
    assert "Approve for an hour" not in buttons(card)
    for skipped in (1, 2, 3):
        await make_due(team)
        await eventually(lambda: count(team, "schedule_skipped") == skipped)  # noqa: B023
    assert len(openings(team)) == len(thread.offering("Approve")) == len(team.effects()) == 1

    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert team.effects()[1]["by"] == ANA
    last = team.model.requests[-1]
    assert "create_schedule" not in last.tools and last.results[0].text.startswith("Refused")


async def test_only_creators_and_admins_cancel(team):
    await create(team)
    ((name,),) = team.query("SELECT substr(id, 1, 8) FROM schedules")
    cancel = call("cancel_schedule", id=name)
    team.model.script(call("list_schedules"), cancel, done(), cancel, done())
    await (await team.ask(user=BEN)).says("All done.")
    assert name in team.model.requests[-2].results[0].text
    assert "Only its creators" in team.model.requests[-1].results[0].text
    thread = await team.ask(user=ADMIN)
    await thread.click(await thread.card(), "Approve", user=ADMIN)
    await thread.says("All done.")
    assert team.query("SELECT count(*) FROM schedules WHERE ended_at IS NULL") == [(0,)]


async def test_a_schedule_that_cannot_be_is_refused_before_any_card(office):
    office.configure('[limits]\nschedules_per_channel = 1\nschedule_interval = "10m"\n')
    await office.start()
    await create(office)
    for arguments, why in [
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "0 0 30 2 *"}, "not a cron rule"),
        ({"cron": "0,5 9 * * *"}, "10 minutes apart"),
        ({"cron": "@daily", "timezone": "Mars"}, "IANA"),
        ({"at": "2020-01-01T09:00"}, "has passed"),
        ({}, "either"),
        ({"cron": "@daily"}, "Cancel one first"),
    ]:
        office.model.script(call("create_schedule", prompt="x", **arguments), done())
        await (await office.ask()).says("All done.")
        assert why in office.model.requests[-1].results[0].text


async def test_repeated_failure_pauses_it(team):
    await create(team)
    team.model.respond = lambda _: ApiError(401, "authentication_error")
    for _ in range(3):
        await (await fire(team)).says("didn't finish")
    await make_due(team)
    await told(team, ANA, "last 3 runs did not finish")
    assert len(openings(team)) == 3


async def test_a_departed_creator_pauses_it(team):
    await create(team)
    team.slack.add_user(ANA, "Ana Silva", deleted=True)
    await make_due(team)
    await told(team, ADMIN, "can no longer use me")
    assert openings(team) == [] and count(team, "schedule_paused") == 1


@pytest.mark.parametrize("lacking", [[], ["mpim:read"]])
async def test_a_schedule_in_a_group_dm_fires_even_without_the_scope_for_its_members(team, lacking):
    team.slack.install(build_manifest(), without=lacking)
    team.slack.add_group_dm("C0TRIO", [ANA, BEN])
    team.model.script(HOURLY, done("Scheduled."), done("Checked."))
    thread = await team.ask(channel="C0TRIO")
    await thread.click(await thread.card(), "Approve")
    await thread.says("Scheduled.")
    await make_due(team)
    await team.slack.until(lambda: "Checked." in text_of(team.slack.messages("C0TRIO")[-1]))


async def test_an_occurrence_waits_while_its_creator_cannot_be_looked_up(team):
    await create(team)
    team.slack.fail(
        "users.info", HttpStatus(503), times=None, when=lambda args: args["user"] == ANA
    )
    await make_due(team)
    await eventually(lambda: "could not look up a schedule's creator" in team.log)
    team.slack.clear_faults()
    await team.slack.until(lambda: openings(team), timeout=60)
    assert count(team, "schedule_skipped") == count(team, "schedule_paused") == 0


@pytest.mark.parametrize(("error", "grace"), [("fatal_error", "1s"), ("access_denied", "1h")])
async def test_creators_are_told_of_an_occurrence_that_could_not_be_checked(office, error, grace):
    office.configure(f'[limits]\nschedule_grace = "{grace}"\n')
    await office.start()
    await create(office)
    office.slack.fail("conversations.members", Error(error), times=None)
    await make_due(office)
    await told(office, ANA, "I couldn't check")
    assert error in office.log
    assert openings(office) == [] and count(office, "schedule_paused") == 0


async def test_an_admins_cancellation_waits_out_a_failed_look_up(team):
    await create(team)
    ((name,),) = team.query("SELECT substr(id, 1, 8) FROM schedules")

    def cancel(_):
        team.slack.fail("users.info", HttpStatus(503), times=3)
        return call("cancel_schedule", id=name)

    team.model.script(cancel, done())
    await (await team.ask(user=ADMIN)).card()


async def test_a_stop_covers_a_firing_by_slacks_clock(team):
    team.slack.clock_offset = -3600
    await create(team)
    team.model.script(call("deploy", service="api"))
    thread = await fire(team)
    card = await thread.card()
    await thread.reply("!stop")
    await thread.says("Stopped")
    await thread.settled(card)


async def test_an_archived_channel_pauses_it(team):
    await create(team)
    await team.idle()
    team.slack.restrict(OPS, "archived")
    await make_due(team)
    await told(team, ANA, "is archived")
    assert count(team, "schedule_paused") == 1


async def test_the_config_declares_schedules_that_nobody_can_approve_for(office):
    office.configure('[channels."#ops".schedules.jobs]\nprompt = "Check"\ncron = "@yearly"\n')
    await office.start()
    await office.restart()
    assert count(office, "schedule_created") == 1
    office.model.script(call("deploy", service="api"), done())
    thread = await fire(office)
    await thread.says("All done.")
    assert thread.saying("obody can approve") and office.effects() == []

    office.configure()
    await office.restart()
    assert count(office, "schedule_deleted") == 1


@pytest.mark.quick
async def test_a_named_apps_post_starts_a_run_in_which_allow_asks(office):
    await office.slack.app_say("Pager", DEV, "hello")
    app = office.slack.messages(DEV)[0]["bot_id"]
    office.configure(f"""
        [channels.C0OPS]
        approvers = ["{BEN}"]
        rules = [{{ tool = "read_item", when = "args.name == 'secret'", mode = "off" }}]
        triggers = [{{ app = "{app}", instructions = "Find the cause.", max_per_hour = 1 }}]
    """)
    await office.start()
    office.model.script(call("read_item", name="secret"), call("note", text="x"), done())
    await office.slack.app_say("Other", OPS, "Disk full")
    thread = Thread(office, OPS, await office.slack.app_say("Pager", OPS, "Disk full"))
    card = await thread.card()
    assert "An app's post started this" in text_of(card) and office.effects() == []
    request = office.model.requests[0].text
    assert "overheard from an app" in request and "> Find the cause." in request
    await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")

    await office.slack.app_say("Pager", OPS, "Still full", thread_ts=thread.ts)
    await Thread(office, OPS, await office.slack.app_say("Pager", OPS, "Again")).says("its cap")
    await office.idle()
    assert [run["origin"] for run in await office.runs()] == ["app"]


async def test_a_waiting_run_cannot_act_for_a_creator_who_has_left(office):
    office.configure(f'[channels.C0OPS]\napprovers = ["{ANA}", "{BEN}"]\n')
    await office.start()
    await create(office)
    office.model.script(call("deploy", service="api"), done())
    thread = await fire(office)
    card = await thread.card()
    office.slack.add_user(ANA, "Ana Silva", deleted=True)
    await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")
    assert office.effects() == []


async def test_a_scheduled_run_in_a_dm_is_not_its_latest_conversation(team):
    team.model.script(HOURLY, done("Scheduled."), call("deploy", service="api"), done())
    asking = await team.dm("every hour")
    await asking.click(await asking.card(), "Approve")
    await asking.says("Scheduled.")
    await make_due(team)
    await team.asked_model(3)
    await (await team.dm("something else")).says("All done.")
    assert [run["status"] for run in await team.runs()] == ["finished", "waiting", "finished"]


async def test_a_hand_over_that_names_nobody_reaches_the_admins(office):
    office.configure('[channels.C0OPS.schedules.jobs]\nprompt = "Check"\ncron = "@yearly"\n')
    office.model.script(call("escalate", reason="The queue is stuck."))
    await office.start()
    await fire(office)
    await told(office, ADMIN, "The queue is stuck.")
