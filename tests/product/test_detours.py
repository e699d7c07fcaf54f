"""What cannot be posted in its place holds nothing up, and reaches people another way."""

import asyncio

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import (
    DropResponse,
    Error,
    Hang,
    HttpStatus,
    text_of,
)
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, DEV, GUEST, OPS, done, live_buttons

SET_ASIDE = "so I set it aside"
LONG_AGO = "'2000-01-01 00:00:00.000000'"


def holding(words):
    return lambda sent: words in str(sent)


def bot_posts(team, channel):
    """In threads too."""
    messages = team.slack.channels[channel].messages.values()
    return [each for each in messages if each.get("bot_id") == team.slack.bot_id]


def dms(team, user=ANA):
    return bot_posts(team, team.slack.dm(user))


async def told(team, words, user=ANA):
    def find():
        return next((post for post in dms(team, user) if words in text_of(post)), None)

    return await team.slack.until(find, 20)


def calls_to(team, method):
    return [made for made in team.slack.calls if made.method == method]


async def hurry(team, until):
    """Spare what keeps failing its pauses, but none of its attempts."""

    def is_over():
        idle = "SELECT thread_id FROM outbox WHERE failures > 0 AND lane IS NOT NULL"
        team.execute(f"UPDATE outbox SET not_before = {LONG_AGO} WHERE failures > 0")
        team.execute(
            f"UPDATE lanes SET due_at = {LONG_AGO} WHERE owner IS NULL AND due_at IS NOT NULL"
            f" AND kind IN ('posts', 'extras') AND thread_id IN ({idle})"
        )
        return until()

    return await eventually(is_over, 45)


def has_failed(team, times, kind):
    rows = team.query("SELECT failures, CAST(notice AS TEXT) FROM outbox")
    return any(failures >= times and f'"{kind}"' in notice for failures, notice in rows)


def paused(reply):
    """A reply of the model's that comes only once the event is set."""
    go = asyncio.Event()

    async def respond(_):
        await go.wait()
        return reply

    return respond, go


@pytest.fixture
async def team(office):
    office.slack.rate_limits = False
    office.configure('[limits]\nlease = "3s"\n')  # So that it looks for due work often.
    await office.start()
    return office


# A post that keeps failing


@pytest.mark.quick
async def test_a_post_that_always_fails_is_set_aside_and_the_rest_go_out(team):
    in_ops = lambda sent: sent["channel"] == OPS and "Cursed" in str(sent)  # noqa: E731
    team.slack.fail("chat.postMessage", Error("internal_error"), times=None, when=in_ops)
    team.model.script(ScriptedReply(call("tell", text="Cursed."), done()))
    thread = await team.ask()
    await hurry(team, lambda: thread.saying("All done."))
    assert [SET_ASIDE in text_of(post) for post in thread.posts] == [True, False]
    assert "Slack kept failing on it" in text_of(await told(team, "Cursed."))


async def test_a_card_that_is_set_aside_is_undelivered(team):
    team.slack.fail("chat.postMessage", HttpStatus(500), times=None, when=holding("you approve"))
    team.model.script(call("deploy", service="api"), done())
    thread = await team.ask()
    [summary] = await hurry(team, lambda: thread.saying("All done."))
    assert "Card not delivered" in text_of(summary) and len(thread.saying(SET_ASIDE)) == 1
    assert team.effects() == []


async def test_a_post_that_goes_through_at_its_last_try_leaves_no_notice(team):
    team.slack.fail("chat.postMessage", Error("internal_error"), times=6, when=holding("All done"))
    team.model.script(done())
    thread = await team.ask()
    await hurry(team, lambda: thread.saying("All done."))
    await team.idle()
    assert len(thread.posts) == len(calls_to(team, "chat.delete")) == 1
    assert dms(team) == []


@pytest.mark.parametrize("everything", [True, False])
async def test_an_outage_however_long_sets_nothing_aside(team, everything):
    respond, go = paused(ScriptedReply(call("tell", text="First."), done("Second.")))
    team.model.script(respond)
    thread = await team.ask()
    await team.asked_model(1)
    if everything:
        team.slack.begin_outage()
    else:
        team.slack.fail("chat.postMessage", Error("internal_error"), times=None)
    go.set()
    await hurry(team, lambda: has_failed(team, 10, "finding"))
    team.slack.end_outage()
    team.slack.clear_faults()
    await hurry(team, lambda: thread.saying("Second."))
    await eventually(lambda: [post["text"] for post in thread.posts] == ["First.", "Second."])
    assert dms(team) == []


async def test_a_thread_that_can_never_be_read_back_is_not_silent_for_ever(team):
    team.slack.fail("chat.postMessage", HttpStatus(503))
    team.slack.fail("conversations.replies", Error("internal_error"), times=None)
    team.model.script(done())
    thread = await team.ask()
    await hurry(team, lambda: thread.saying("All done."))


async def test_a_stored_notice_that_cannot_be_read_is_set_aside_and_reported(team):
    team.slack.fail("chat.postMessage", HttpStatus(503), times=None, when=holding("First"))
    team.model.script(ScriptedReply(call("tell", text="First."), done()))
    thread = await team.ask()
    await eventually(lambda: has_failed(team, 1, "finding"))
    team.execute("""UPDATE outbox SET notice = '{"kind": "novel"}' WHERE failures > 0""")
    await thread.says("All done.")
    await told(team, "couldn't read a message", ADMIN)
    assert "could not read a stored notice" in team.log


async def test_a_long_answer_whose_file_always_fails_still_gives_its_beginning(team):
    team.slack.fail("files.getUploadURLExternal", Error("internal_error"), times=None)
    team.model.script(done("\n\n".join(f"| table {n} |\n|---|\n| cell |" for n in range(300))))
    thread = await team.ask()
    [post] = await hurry(team, lambda: thread.posts)
    assert "table 0" in text_of(post) and "Slack refused the file" in text_of(post)


async def test_a_file_whose_response_is_lost_is_shared_once(team):
    team.slack.fail("files.completeUploadExternal", DropResponse())
    team.model.script(call("post_file", name="a.txt", content="the file"), done())
    thread = await team.ask()
    await thread.says("All done.")
    assert sum("files" in post for post in thread.posts) == 1


# A place that takes no posts


@pytest.mark.parametrize(
    ("restriction", "reason"),
    [
        pytest.param("read_only", "is read-only", marks=pytest.mark.quick),
        ("archived", "is archived"),
        ("non_threadable", "takes no replies"),
    ],
)
async def test_what_a_closed_channel_refuses_goes_to_the_requesters(team, restriction, reason):
    respond, go = paused(call("read_item", name="a"))
    team.model.script(
        respond,
        call("tell", text="A remark."),
        call("post_file", name="a.txt", content="the file"),
        call("note", text="explode"),
        done(),
    )
    thread = await team.ask()
    await team.asked_model(1)
    await thread.mention("me too", user=BEN)
    await eventually(lambda: BEN in str(team.query("SELECT requesters FROM runs")))
    team.slack.restrict(OPS, restriction)
    go.set()
    for user in (ANA, BEN):
        await told(team, "All done.", user)
    await team.idle()
    for user in (ANA, BEN):
        remark, file, unknown, answer = dms(team, user)
        assert "A remark." in text_of(remark) and "can't tell whether" in text_of(unknown)
        assert team.slack.file_data(file["files"][0]["id"])[2] == b"the file"
        for post in (remark, file, unknown, answer):
            assert f"in <#{OPS}>, because the channel {reason}" in text_of(post)
    assert bot_posts(team, OPS) == []


async def test_the_admins_hear_of_an_answer_that_cannot_go_by_dm_either(team):
    team.slack.restrict(OPS, "read_only")
    team.slack.fail("conversations.open", Error("user_disabled"), times=None, when=holding(ANA))
    team.model.script(done())
    await team.ask()
    assert f"<#{OPS}>" in text_of(await told(team, "nor by DM", ADMIN))


async def test_a_card_in_a_closed_channel_is_called_off_and_the_requester_hears_of_it(team):
    team.slack.restrict(OPS, "read_only")
    team.model.script(call("deploy", service="api"), done())
    await team.ask()
    assert "Card not delivered" in text_of(await told(team, "All done."))
    assert team.effects() == []


async def test_an_answer_goes_to_those_who_asked_for_it_and_not_to_the_next(team):
    team.slack.fail("chat.postMessage", hang := Hang(until=asyncio.Event()))
    team.model.script(done("For Ana."), done("For Ben."))
    thread = await team.ask()
    await hang.reached.wait()
    await thread.mention("and me?", user=BEN)
    await team.asked_model(2)
    team.slack.lock_thread(OPS, thread.ts)
    hang.until.set()
    await told(team, "For Ben.", BEN)
    await team.idle()
    assert [[post["text"] for post in dms(team, user)] for user in (ANA, BEN)] == [
        ["For Ana."],
        ["For Ben."],
    ]


# A root that is deleted


@pytest.mark.parametrize("fault", [None, DropResponse()], ids=str)
async def test_a_card_that_lands_outside_its_thread_is_deleted_and_the_run_stops(team, fault):
    respond, go = paused(call("deploy", service="api"))
    team.model.script(respond)
    team.model.respond = lambda _: done()
    thread = await team.ask()
    await team.asked_model(1)
    with team.slack.holding_events():  # Sayso never hears of it.
        await team.slack.delete(OPS, thread.ts)
    if fault:
        team.slack.fail("chat.postMessage", fault)
    go.set()
    await eventually(lambda: team.query("SELECT 1 FROM runs WHERE ended_at IS NOT NULL"))
    await team.idle()
    assert bot_posts(team, OPS) == []
    assert len([c for c in calls_to(team, "chat.postMessage") if c.args["channel"] == OPS]) == 1
    assert team.query("SELECT stop_reason FROM runs") == [("stopped",)]
    assert team.effects() == dms(team) == []


async def test_a_stray_answer_is_deleted_even_if_that_fails_at_first_and_goes_by_dm(team):
    respond, go = paused(done())
    team.model.script(respond)
    thread = await team.ask()
    await team.asked_model(1)
    with team.slack.holding_events():
        await team.slack.delete(OPS, thread.ts)
    team.slack.fail("chat.delete", HttpStatus(503))
    go.set()
    assert "began the thread was deleted" in text_of(await told(team, "All done."))
    assert bot_posts(team, OPS) == []


async def test_a_file_is_never_shared_under_a_deleted_root(team):
    team.slack.fail("files.getUploadURLExternal", hang := Hang(until=asyncio.Event()))
    team.model.script(ScriptedReply(call("post_file", name="a.txt", content="private")))
    team.model.respond = lambda _: done()
    thread = await team.ask()
    await hang.reached.wait()
    with team.slack.holding_events():
        for message in [*thread.posts, {"ts": thread.ts}]:
            await team.slack.delete(OPS, message["ts"])
    hang.until.set()
    await team.slack.until(lambda: any("files" in post for post in dms(team)))
    await team.idle()
    shared = calls_to(team, "files.completeUploadExternal")
    assert [made.args["channel_id"] for made in shared] == [team.slack.dm(ANA)]
    assert bot_posts(team, OPS) == []


# Edits


async def test_a_deleted_card_is_posted_again_when_the_model_repeats_its_call(team):
    team.model.script(call("deploy", service="api"), call("deploy", service="api"), done())
    thread = await team.ask()
    card = await thread.card()
    await team.idle()
    await team.slack.delete(OPS, card["ts"])
    await thread.reply("where did the card go?")
    again = await thread.card()
    assert again["ts"] != card["ts"] and team.effects() == []
    await thread.click(again, "Approve")
    await thread.says("All done.")
    assert len(team.effects()) == 1


async def test_a_deleted_card_is_posted_again_when_it_next_changes(office):
    office.configure(f'[channels.C0OPS]\napprovers = ["{BEN}", "{ADMIN}"]\nquorum = 2\n')
    office.model.script(call("deploy", service="api"), done())
    await office.start()
    thread = await office.ask()
    card = await thread.card()
    await office.idle()
    office.slack.fail(
        "chat.update", hang := Hang(until=asyncio.Event()), when=holding("So far approved")
    )
    await thread.click(card, "Approve", user=BEN)
    await hang.reached.wait()
    await office.slack.delete(OPS, card["ts"])
    hang.until.set()
    again = await thread.card()
    assert f"So far approved by <@{BEN}>" in text_of(again)
    await thread.click(again, "Approve", user=ADMIN)
    assert "Approved" in await thread.settled(again)
    await thread.says("All done.")


@pytest.mark.parametrize(
    ("code", "times"), [("update_failed", 1), ("edit_window_closed", None), ("fatal_error", None)]
)
async def test_an_edit_that_fails_leaves_no_dead_buttons(team, code, times):
    team.model.script(call("read_item", name="a"), call("deploy", service="api"), done())
    thread = await team.ask()
    card = await thread.card()
    await team.idle()
    team.slack.fail("chat.update", Error(code), times=times, when=holding("Approved"))
    team.slack.fail("response_url", Error(code), times=None)
    await thread.click(card, "Approve")
    await thread.says("All done.")
    await hurry(team, lambda: not team.busy_lanes())
    assert not any(map(live_buttons, thread.posts))
    [settled] = thread.saying("Approved")
    assert (settled["ts"] == card["ts"]) == (code == "update_failed")


async def test_an_edit_outlasts_an_outage(team):
    team.model.script(call("deploy", service="api"), done())
    thread = await team.ask()
    card = await thread.card()
    await team.idle()
    team.slack.begin_outage()
    await thread.click(card, "Deny")
    await hurry(team, lambda: has_failed(team, 10, "approval"))
    team.slack.end_outage()
    await hurry(team, lambda: not team.busy_lanes())
    assert "Denied" in text_of(thread.now(card))


async def test_a_status_that_is_not_authorised_is_left_out_in_that_channel_alone(team):
    team.model.respond = lambda _: done()
    in_ops = holding(OPS)
    team.slack.fail("agents.sessions.setStatus", Error("not_authorized"), times=None, when=in_ops)
    for channel in (OPS, OPS, DEV):
        thread = await team.ask(channel=channel)
        await thread.says("All done.")
        await team.idle()
    assert team.slack.statuses == {(DEV, thread.ts): "active"}
    assert sum(in_ops(made.args) for made in calls_to(team, "agents.sessions.setStatus")) == 1
    assert "delivery failed" not in team.log


# Private notes


async def test_a_note_outlasts_a_quarter_of_an_hour_without_slack(team):
    team.model.script(call("deploy", service="api"))
    thread = await team.ask()
    await thread.card()
    await team.idle()
    team.slack.begin_outage()
    await thread.reply("!help")
    await team.slack.acked()
    await hurry(team, lambda: has_failed(team, 20, "hint") or not team.busy_lanes())
    team.slack.end_outage()
    await hurry(team, lambda: not team.busy_lanes())
    assert [note["thread_ts"] for note in team.slack.ephemerals] == [thread.ts]


async def test_a_note_is_not_hidden_under_a_root_without_replies(team):
    respond, _ = paused(done())
    team.model.script(respond)
    thread = await team.ask()
    await team.asked_model(1)
    with team.slack.holding_events() as release:
        reply = await thread.reply("!help")
    with team.slack.holding_events():
        await team.slack.delete(OPS, reply)
    release()
    await team.hint(ANA, "Mention me")
    assert team.slack.unseen_ephemerals == []


async def test_a_note_in_a_dm_is_a_post_that_appears_once(team):
    team.slack.fail("chat.postMessage", DropResponse())
    await team.dm("!help")
    await told(team, "Mention me")
    await team.idle()
    assert len(dms(team)) == 1 and team.slack.ephemerals == []


async def test_a_note_that_its_channel_refuses_goes_by_dm(team):
    team.slack.restrict(OPS, "read_only")
    await team.ask("!help")
    assert "read-only" in text_of(await told(team, "Mention me"))


@pytest.mark.parametrize(
    ("settings", "reader"),
    [
        (f"approvers = {[BEN]}", BEN),
        ("approvers = ['S0LEADS']", BEN),
        (f"approvers = {[GUEST]}\nallow_guests = true", GUEST),
        (f"approvers = {[GUEST]}", ADMIN),
        ("", ADMIN),
    ],
)
async def test_the_answer_to_an_app_goes_to_the_approvers_or_else_the_admins(
    office, settings, reader
):
    office.slack.add_group("S0LEADS", "leads", [BEN])
    await office.slack.app_say("Pager", DEV, "hello")
    app = office.slack.messages(DEV)[0]["bot_id"]
    trigger = f'triggers = [{{ app = "{app}", instructions = "Find the cause." }}]\n'
    office.slack.fail(
        "chat.postMessage", Error("is_archived"), times=None, when=lambda to: to["channel"] == OPS
    )
    await office.start_with(f"[channels.C0OPS]\n{settings}\n{trigger}", done("The disk is full."))
    await office.slack.app_say("Pager", OPS, "Disk alarm")
    await told(office, "The disk is full.", reader)
    await office.idle()
    assert [user for user in (ANA, BEN, GUEST, ADMIN) if dms(office, user)] == [reader]
