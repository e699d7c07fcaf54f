"""A private channel is shared with another organisation, which gives it a new id."""

from datetime import UTC, datetime

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import Error, text_of
from tests.support.process import eventually
from tests.support.team import ADMIN, BEN, Thread, done, think

OLD, NEW = "G0PAY", "C0PAY"
NOTE = call("note", text="x")  # [defaults] allows it.
ASKS = 'tools = { note = "ask" }\n'
YEARLY = 'schedules.report = { prompt = "Report", cron = "0 0 1 1 *" }\n'
FACT = "Payroll closes on the 25th."


async def start(office, config=f"[channels.{OLD}]\n{ASKS}"):
    office.slack.add_channel(OLD, "pay", private=True)
    office.configure(config)
    await office.start()


async def share(office, *threads, announced=True):
    if not announced:
        office.slack.subscriptions.remove("channel_id_changed")
    await office.slack.share_channel(OLD)
    await office.slack.acked()
    for thread in threads:
        thread.channel = NEW


async def assert_it_asks(office, channel=NEW):
    office.model.script(NOTE)
    thread = await office.ask(channel=channel)
    await eventually(lambda: thread.offering("Approve") or office.effects())
    assert office.effects() == []
    return thread


@pytest.mark.parametrize(
    "config",
    [
        pytest.param(f"[channels.{OLD}]\n{ASKS}", marks=pytest.mark.quick),
        f"[channels.{NEW}]\n{ASKS}",
        f'[channels."#pay"]\n{ASKS}',
        f'[[defaults.rules]]\ntool = "note"\nwhen = "channel.id == \'{OLD}\'"\nmode = "ask"\n',
    ],
    ids=["old id", "new id", "name", "condition"],
)
async def test_the_configs_policy_follows(office, config):
    await start(office, config)
    await assert_it_asks(office, OLD)
    await share(office)
    await assert_it_asks(office)
    await office.idle()
    await office.restart()
    await assert_it_asks(office)


@pytest.mark.databases
@pytest.mark.parametrize("announced", [True, False], ids=["announced", "missed"])
async def test_all_that_is_on_record_follows(office, announced):
    await start(office, f'[channels."#pay"]\nbudget.day_usd = 100\n{YEARLY}')
    await office.slack.command(ADMIN, OLD, "/sayso tool note ask")
    office.model.script(call("remember", fact=FACT), call("deploy", service="api"), done())
    first = await office.ask(channel=OLD)
    await first.click(await first.card(), "Approve")
    await first.click(await first.offers("Approve for an hour"), "Approve for an hour")
    await first.says("All done.")
    office.model.script(ScriptedReply(think(), call("delete_item", name="old")))
    waiting = await office.ask(channel=OLD)
    await waiting.card()
    await office.idle()
    office.execute("UPDATE schedules SET paused = 'By hand.'")
    office.execute(f"INSERT INTO allowances VALUES ('day_usd:{OLD}:2020-01-01', 1, true)")
    [spent] = office.query("SELECT sum(cost) FROM usage")
    await eventually(lambda: not office.query("SELECT id FROM events WHERE NOT sealed"))

    await share(office, first, waiting, announced=announced)
    await office.restart()
    await office.slack.command(ADMIN, NEW, "/sayso status")
    assert office.query(f"SELECT sum(cost) FROM usage WHERE channel = '{NEW}'") == [spent]
    assert office.query(f"SELECT extra FROM allowances WHERE key LIKE '%{NEW}%'") == [(1,)]
    assert office.query("SELECT channel, paused FROM schedules") == [(NEW, "By hand.")]

    office.model.script(done("Deleted."))
    await waiting.click(await waiting.card(), "Approve")
    await waiting.says("Deleted.")
    office.model.script(call("deploy", service="web"), NOTE)
    await (await office.ask(channel=NEW)).card()
    assert FACT in office.model.requests[-1].text
    assert [each["tool"] for each in office.effects()] == ["deploy", "delete_item", "deploy"]
    office.model.script(done("Still here."))
    await first.mention("and now?")
    await first.says("Still here.")
    assert "deployed api" in str(office.model.requests[-1].messages)

    assert (await office.command("audit", "verify"))[0] == 0
    _, entries = await office.command("audit", "list", "--json", "--channel", NEW)
    assert f'"{OLD}"' in entries and "fact_endorsed" in entries


async def test_a_message_that_overtakes_the_news_gets_the_admins_settings(office):
    await start(office, "")
    await office.slack.command(ADMIN, OLD, "/sayso tool note ask")
    await office.idle()
    with office.slack.holding_events() as release:
        await office.slack.share_channel(OLD)
    thread = await assert_it_asks(office)
    release()
    await office.idle()
    office.model.script(done())
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")


async def test_a_message_that_comes_late_under_the_old_id_finds_its_thread(office):
    await start(office)
    thread = await assert_it_asks(office, OLD)
    with office.slack.holding_events() as release:
        await thread.reply("!stop")
    await share(office, thread)
    release()
    await thread.says("Stopped")


async def test_unsent_posts_and_schedules_find_the_channel_with_no_news_at_all(office):
    await start(office, f"[channels.{OLD}]\n{YEARLY}")
    release = office.hold("note")
    office.model.script(NOTE, done())
    thread = await office.ask(channel=OLD)
    await office.started("note")
    office.slack.fail("chat.postMessage", Error("service_unavailable"), times=1_000)
    release()
    await eventually(lambda: office.query("SELECT id FROM outbox WHERE failures > 0"))
    await share(office, thread, announced=False)
    office.slack.clear_faults()
    await thread.says("All done.")

    await office.idle()
    now = f"'{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}'"
    office.execute(f"UPDATE schedules SET next_at = {now}")
    office.execute(f"UPDATE lanes SET due_at = {now} WHERE kind = 'schedule'")
    office.model.script(done("Reported."))
    await office.dm("!help", user=BEN)
    await office.slack.until(lambda: "Reported." in text_of(office.slack.messages(NEW)[-1]))


async def test_a_stop_is_caught_up_with_when_all_of_it_happened_while_sayso_was_down(office):
    await start(office)
    thread = await assert_it_asks(office, OLD)
    await office.idle()
    await office.bot.kill()
    await share(office, thread, announced=False)
    await thread.reply("!stop", events=())
    await office.start()
    await thread.says("Stopped")


@pytest.mark.databases("postgres")
async def test_a_replica_that_got_no_news_follows_to_any_new_id(office):
    office.transport, unlike = "http", "C0UNLIKE"
    await office.slack.app_say("Pager", "C0DEV", "hello")
    app = office.slack.messages("C0DEV")[0]["bot_id"]
    trigger = f'triggers = [{{ app = "{app}", instructions = "Look." }}]\n'
    await start(office, f'[channels.{OLD}]\napprovers = ["{BEN}"]\n{ASKS}{trigger}')
    uninformed = office.slack.request_url
    informed = await office.add_replica()
    # Slack documents only a change of the first letter, so the stand-in offers no other.
    office.slack._events.id_changed(office.slack._workspace.change_id(OLD, unlike), OLD)
    await office.idle()
    await informed.kill()
    office.slack.request_url = uninformed
    await assert_it_asks(office, unlike)
    office.model.script(done("Looked."))
    alarm = await office.slack.app_say("Pager", unlike, "Disk full")
    await Thread(office, unlike, alarm).says("Looked.")
