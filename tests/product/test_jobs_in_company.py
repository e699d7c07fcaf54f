"""A job among other people, later runs and replicas."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.product.test_schedules import make_due
from tests.support.jobs import ci_server, open_office
from tests.support.team import ANA, BEN, CY, DEV, OPS, Thread, data_in, done

ROLL_BACK = call("roll_back", service="api")
REBUILD = call("rebuild", service="api")
RELEASE = call("release", service="api")
PROVISION = call("provision", role="prod", lasts="1ms")
STILL_GOING = done("Still going.")
NOTE = call("note", text="after")


@pytest.fixture
async def ci(office):
    async with ci_server(office) as server:
        yield server


async def outlast_its_run(thread):
    await thread.says("We can talk meanwhile")
    await thread.mention("well?")
    await thread.says("Still going.")
    return thread


def acted_for(team, tool):
    return [effect["by"] for effect in team.effects(tool)]


async def test_what_follows_a_job_waits_for_anothers_run_and_acts_for_its_own_starter(office, ci):
    cys = [call("ask_user", question="Which day?"), done("Booked.")]
    await open_office(office, ROLL_BACK, STILL_GOING, *cys, NOTE)
    thread = await outlast_its_run(await office.ask())
    await thread.mention("book lunch", user=CY)
    await thread.says("Which day?")
    await ci.notify()
    await thread.says("Finished")
    await office.idle()
    assert len(office.model.requests) == 3
    await thread.reply("Friday", user=CY)
    await thread.says("All done.")
    assert acted_for(office, "note") == [ANA]


async def test_the_same_job_for_another_starter_gets_a_card_with_a_warning(office, ci):
    await open_office(office, PROVISION, STILL_GOING, PROVISION)
    thread = await outlast_its_run(await office.ask())
    await thread.mention("me too", user=BEN)
    card = await thread.card()
    assert "may have taken effect" in text_of(card) and len(ci.jobs) == 1
    await thread.click(card, "Approve", user=BEN)
    await ci.job(1)
    assert acted_for(office, "provision") == [ANA, BEN]


@pytest.mark.parametrize("again", [RELEASE, REBUILD], ids=["skill", "step"])
async def test_a_job_that_a_skill_began_is_not_started_again(office, ci, again):
    await open_office(office, RELEASE, STILL_GOING, again)
    thread = await outlast_its_run(await office.ask())
    await thread.mention("tell me when it is done")
    await thread.says("All done.")
    assert "under way already" in office.model.requests[3].results[0].text
    assert len(ci.jobs) == 1


async def test_a_job_that_reports_failure_late_may_have_got_halfway_so_its_repeat_asks(office, ci):
    hasty = call("roll_back", service="api", timeout="1ms")
    await open_office(office, hasty, done(), hasty)
    thread = await office.ask()
    await thread.says("All done.")
    await ci.notify("Stage 2 of 3 broke.", "?status=failed")
    await thread.says("the job failed")
    await thread.mention("try again")
    assert "may have taken effect" in text_of(await thread.card())
    assert len(ci.jobs) == 1


async def test_deleting_its_request_drops_what_was_to_follow_even_after_later_runs(office, ci):
    await open_office(office, done("Hello."), ROLL_BACK, STILL_GOING, done("Sure."))
    thread = await office.ask("hi")
    await thread.says("Hello.")
    request = await thread.mention("roll back, then note it")
    await outlast_its_run(thread)
    await thread.mention("and another thing")
    await thread.says("Sure.")
    await office.slack.delete(OPS, request)
    await thread.says("I was stopped")
    await ci.notify()
    await thread.says("Finished")
    await office.idle()
    assert len(office.model.requests) == 4


async def test_a_bystander_who_stops_or_deletes_their_own_request_leaves_the_job_alone(office, ci):
    cys = [done("At noon."), call("ask_user", question="Which day?")]
    await open_office(office, ROLL_BACK, STILL_GOING, *cys, NOTE)
    thread = await outlast_its_run(await office.ask())
    request = await thread.mention("when is lunch?", user=CY)
    await thread.says("At noon.")
    await office.slack.delete(OPS, request)
    await office.idle()
    await thread.mention("book lunch", user=CY)
    await thread.says("Which day?")
    await thread.reply("!stop", user=CY)
    await thread.says("Stopped")
    await ci.notify()
    await thread.says("All done.")
    assert acted_for(office, "note") == [ANA]


async def test_a_jobs_stop_button_stops_a_later_run_that_waits_for_it(office, ci):
    await open_office(office, ROLL_BACK, STILL_GOING, ROLL_BACK)
    thread = await outlast_its_run(await office.ask())
    await thread.mention("go on waiting")
    await office.asked_model(3)
    await office.idle()
    await thread.click(await thread.says("Started:"), "Stop")
    await thread.says("Stopped")
    await ci.notify()
    await thread.says("Finished")
    await office.idle()
    assert len(office.model.requests) == 3
    assert not office.query("SELECT id FROM runs WHERE ended_at IS NULL")


async def test_a_job_is_still_polled_once_its_arguments_would_be_refused(office, ci):
    await open_office(office, REBUILD)
    thread = await office.ask()
    await thread.says("Started:")
    tools = office.folder / "job_tools.py"
    tools.write_text(tools.read_text().replace("rebuild(service: str", "rebuild(service: int"))
    await office.restart()
    ci.jobs[0]["status"] = "passed"
    await thread.says("All done.")
    assert data_in(office.model.requests[1].results[0]) == "pipeline 0 passed"


@pytest.mark.databases("postgres")
async def test_a_state_that_is_not_a_number_is_stored_as_null(office):
    await open_office(office, call("measure"))
    await (await office.ask()).says("All done.")
    assert data_in(office.model.requests[1].results[0]) == "The mean is None."


@pytest.mark.databases("postgres")
async def test_callbacks_to_two_replicas_end_a_job_once_and_it_is_undone_once(office, ci):
    await open_office(office, PROVISION, NOTE)
    urls = [office.url]
    await office.add_replica()
    urls.append(office.url)
    thread = await office.ask()
    await thread.says("Started:")
    path = ci.jobs[0]["notify"].partition("/callbacks")[2]

    async def notify(url):
        async with office.http.post(f"{url}/callbacks{path}") as response:
            return response.status

    assert await asyncio.gather(*map(notify, urls * 5)) == [200] * 10
    await thread.says("All done.")
    await thread.says("Its time was up")
    await office.idle()
    assert sorted(each["tool"] for each in office.effects()) == ["note", "provision", "revoke"]


async def test_a_run_that_an_app_began_waits_for_its_job_which_is_undone(office, ci):
    await office.slack.app_say("Pager", DEV, "hello")
    app = office.slack.messages(DEV)[0]["bot_id"]
    trigger = f'[[channels.{OPS}.triggers]]\napp = "{app}"\ninstructions = "Fix it."\n'
    await open_office(office, PROVISION, config=f'approvers = ["{BEN}"]\n{trigger}')
    thread = Thread(office, OPS, await office.slack.app_say("Pager", OPS, "FIRING"))
    await thread.click(await thread.card(), "Approve", user=BEN)
    await thread.says("Started:")
    await ci.notify()
    await thread.says("All done.")
    await thread.says("Its time was up")
    assert [each["tool"] for each in office.effects()] == ["provision", "revoke"]


async def test_a_scheduled_run_waits_for_its_job_which_is_undone_for_its_owner(office, ci):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    schedule = call("create_schedule", prompt="Go", at=tomorrow.isoformat())
    await open_office(office, schedule, done("Scheduled."), PROVISION)
    await (await office.ask()).says("Scheduled.")
    await make_due(office)
    await ci.notify("granted")
    assert data_in((await office.asked_model(4)).results[0]).startswith("granted\n")
    await office.started("revoke")
    assert acted_for(office, "provision") == acted_for(office, "revoke") == [ANA]


async def test_a_job_whose_card_outlasted_a_message_is_waited_for(office, ci):
    await open_office(office, ROLL_BACK, ROLL_BACK, mode="auto")
    thread = await office.ask()
    card = await thread.card()
    await thread.mention("is this wise?")
    await thread.says("still open")
    await thread.click(card, "Approve")
    await thread.says("We can talk meanwhile")
    await office.idle()
    assert len(office.model.requests) == 2

    await ci.notify()
    await thread.says("All done.")
    assert data_in(office.model.requests[2].results[0]) == "rolled back"
