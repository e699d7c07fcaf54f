"""What the model is shown of a message, and of the thread that it is asked into."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import Error, text_of
from tests.support.process import eventually
from tests.support.team import ANA, BEN, CY, DEV, OPS, Slow, Thread, done


@pytest.fixture(autouse=True)
def always_done(office):
    office.model.respond = lambda request: done()


async def all_it_saw(team):
    await team.asked_model(1)
    await team.idle()
    return team.model.requests[-1].text


def calls_of(team, method):
    return sum(each.method == method for each in team.slack.calls)


# Parts of a message


async def test_a_pasted_table_keeps_its_columns(team):
    rows = [["Region", "Refunds", "Sales"], ["North", None, 120], [None, 3, 80]]
    await team.slack.paste_table(ANA, OPS, rows, text=f"{team.at_bot} total these")
    assert "> | North |  | 120 |\n> |  | 3 | 80 |" in await all_it_saw(team)


@pytest.mark.quick
async def test_a_forwarded_message_brings_its_file(team):
    source = await team.slack.upload(BEN, DEV, "job.log", b"exit code 137\n", text="it broke")
    await team.slack.forward(ANA, OPS, (DEV, source), text=f"{team.at_bot} why?")
    said = await all_it_saw(team)
    assert all(words in said for words in ("from Ben Okafor", "it broke", "exit code 137"))


async def test_the_thread_is_told_of_a_forwarded_file_that_cannot_be_read(team):
    team.slack.fail("files.info", Error("file_not_found"))
    source = await team.slack.upload(BEN, DEV, "job.log", b"exit code 137\n")
    ts = await team.slack.forward(ANA, OPS, (DEV, source), text=f"{team.at_bot} why?")
    assert "job.log" in text_of(await Thread(team, OPS, ts).says("not shared with me"))


@pytest.mark.parametrize("does_pass", [True, False])
async def test_a_file_is_waited_for_while_slack_fails_but_not_for_ever(team, does_pass):
    team.slack.fail("files.info", Error("service_unavailable"), times=None)
    ts = await team.slack.upload(ANA, OPS, "job.log", b"code 137\n", text=f"{team.at_bot} why?")
    await eventually(lambda: calls_of(team, "files.info") > 3)
    if does_pass:
        team.slack.clear_faults()
    else:
        team.execute("UPDATE inbox SET stored_at = '2000-01-01 00:00:00.000000'")
    assert ("code 137" in await all_it_saw(team)) == does_pass
    assert bool(Thread(team, OPS, ts).saying("I couldn't read")) != does_pass


async def test_a_preview_that_comes_while_the_model_works_is_read_before_the_answer(team):
    team.model.script(blind := Slow(done("I see only a link.")))
    source = await team.slack.say(BEN, DEV, "it broke")
    thread = await team.ask(f"see <{team.slack.permalink(DEV, source)}>")
    await team.asked_model(1)
    await team.slack.unfurl(OPS, thread.ts, (DEV, source))
    await team.slack.acked()
    blind.go()
    await thread.says("All done.")
    assert "it broke" in team.model.requests[1].new_text


async def test_a_preview_that_comes_after_the_answer_is_owned_up_to_and_read_next(team):
    source = await team.slack.upload(BEN, DEV, "job.log", b"exit code 137\n", text="it broke")
    thread = await team.ask(f"see <{team.slack.permalink(DEV, source)}>")
    await thread.says("All done.")
    await team.slack.unfurl(OPS, thread.ts, (DEV, source))
    await team.hint(ANA, "before Slack showed the preview")
    await team.idle()
    assert len(team.model.requests) == 1
    await thread.mention("well?")
    said = (await team.asked_model(2)).new_text
    assert "it broke" in said and "exit code 137" in said


async def test_channels_and_groups_are_named_for_the_model_and_on_the_card(team):
    team.slack.add_group("S0ONCALL", "oncall", [BEN])
    team.slack.add_channel("C0DEAL", "takeover", private=True)
    team.model.script(call("deploy", service="api"))
    thread = await team.ask(f"tell <!subteam^S0ONCALL> in <#{DEV}>, not <#C0DEAL> or <#C0GONE>")
    named = f"@oncall (S0ONCALL) in #dev ({DEV}), not #private channel (C0DEAL) or #C0GONE"
    assert named in text_of(await thread.card())
    assert named in team.model.requests[0].text


async def test_a_name_that_cannot_be_looked_up_leaves_its_id(team):
    team.slack.user_groups = False
    team.slack.fail("conversations.info", Error("internal_error"), times=None)
    await team.ask(f"tell <!subteam^S0ONCALL> in <#{DEV}>")
    assert f"tell @S0ONCALL in #{DEV}" in await all_it_saw(team)


async def test_a_canvas_is_read(team):
    html = "<h1>Launch</h1><ul><li class='checked'>Freeze</li></ul>"
    html += '<p>See <lnk href="https://example.com/plan">the plan</lnk></p>'
    await team.slack.share_canvas(ANA, OPS, "Launch plan", html, text=f"{team.at_bot} read this")
    said = await all_it_saw(team)
    assert all(each in said for each in ("# Launch", "[x] Freeze", "(https://example.com/plan)"))


# What is a request


async def test_a_mention_in_code_starts_nothing(team):
    await team.post(f"Ask it like this:\n```{team.at_bot} deploy api```")
    await team.post(f"or `{team.at_bot} deploy api`")
    await team.idle()
    assert team.model.requests == []


async def test_a_notice_from_slack_starts_nothing(team):
    await team.slack.system_notice("You were removed from #ops")
    await team.idle()
    assert (team.model.requests, team.slack.ephemerals) == ([], [])


@pytest.mark.parametrize("is_reply", [False, True])
async def test_a_mention_that_an_edit_adds_is_answered_once(team, is_reply):
    root = (await team.post("background", user=BEN)).ts if is_reply else None
    ts = await team.slack.upload(ANA, OPS, "job.log", b"code 137\n", text="why?", thread_ts=root)
    await team.slack.edit(OPS, ts, f"{team.at_bot} why?")
    thread = Thread(team, OPS, root or ts)
    await thread.says("All done.")
    said = await all_it_saw(team)
    assert (said.count("why?"), said.count("code 137"), len(thread.posts)) == (1, 1, 1)


async def test_what_an_app_sends_as_a_person_is_theirs_to_ask_and_to_stop(team):
    team.model.script(call("deploy", service="api"))
    await team.slack.app_say("Zap", OPS, f"{team.at_bot} the app's own wish")
    thread = Thread(team, OPS, await team.slack.say_through_app(ANA, OPS, f"{team.at_bot} ship it"))
    await thread.card()
    await team.slack.say_through_app(ANA, OPS, "!stop", thread_ts=thread.ts)
    await thread.says("Stopped")
    assert [run["requesters"] for run in await team.runs()] == [[ANA]]


async def test_what_an_app_sends_as_a_person_outlasts_a_failed_look_up(team):
    team.slack.retry_delays = (0, 5, 10)
    team.slack.fail("users.info", Error("service_unavailable"), times=None)
    thread = Thread(team, OPS, await team.slack.say_through_app(ANA, OPS, f"{team.at_bot} hello"))
    await eventually(lambda: "is not acknowledged" in team.log)
    team.slack.clear_faults()
    await thread.says("All done.", timeout=60)


# Earlier messages


async def test_a_question_under_the_copy_of_a_card_is_asked_with_that_card(office):
    office.configure(f'[channels.{OPS}]\napprovers = ["{BEN}"]\nnotify = "dm"\n')
    await office.start()
    office.model.script(call("deploy", service="billing"))
    await office.ask("ship it")
    dm = office.slack.dm(BEN)
    [copy] = await office.slack.until(lambda: office.slack.messages(dm))
    await Thread(office, dm, copy["ts"]).reply("what is this?", user=BEN)
    said = (await office.asked_model(2)).text
    assert "a post of your own" in said
    assert said.index("billing") < said.index("> what is this?")


async def test_a_long_thread_is_read_whole_with_few_look_ups(team):
    people = [f"U0P{number}" for number in range(300)]
    for person in people:
        team.slack.add_user(person, f"Name of {person}")
    remarks = [f"remark {number} for <@{people[-number % 300]}>" for number in range(2000)]
    thread = Thread(team, OPS, team.slack.seed_thread(OPS, people, remarks))
    await thread.mention("sum up")
    await thread.says("All done.", timeout=60)
    lines = team.model.requests[0].text.splitlines()
    shown = [int(line.split()[2]) for line in lines if line.startswith("> remark")]
    assert shown == [*range(2000)]
    assert any(line.startswith('["Name of U0P0" (U0P0), overheard') for line in lines)
    assert calls_of(team, "users.info") < 60


async def test_of_a_thread_that_is_too_long_the_root_and_the_end_are_read(team):
    texts = [f"remark {number} {'x' * 30_000}" for number in range(20)]
    await Thread(team, OPS, team.slack.seed_thread(OPS, [BEN], texts)).mention("sum up")
    said = (await team.asked_model(1)).text
    assert [n for n in range(20) if f"> remark {n} " in said] == [0, *range(8, 20)]
    assert "[7 older messages are left out.]" in said


async def test_earlier_files_are_read_and_earlier_authors_can_be_purged(team):
    thread = await team.post("background", user=BEN)
    await thread.reply("my badge is 4711", user=CY)
    await team.slack.upload(BEN, OPS, "job.log", b"exit code 137\n", thread_ts=thread.ts)
    await team.slack.acked()
    await thread.mention("why?")
    assert "exit code 137" in await all_it_saw(team)
    code, output = await team.command("purge", "--person", CY, "--yes")
    assert code == 0, output
    assert "4711" not in str(team.query("SELECT line, payload FROM inbox"))
    assert team.query("SELECT id FROM transcript") == []


async def test_an_earlier_message_whose_event_comes_late_is_shown_once(team):
    thread = await team.post("background", user=BEN)
    late = await thread.reply("use staging", user=BEN, events=())
    await thread.mention("deploy")
    await thread.says("All done.")
    await team.slack.deliver_late(OPS, late)
    await team.idle()
    await thread.mention("and now?")
    assert (await team.asked_model(2)).text.count("use staging") == 1


async def test_an_earlier_request_whose_event_comes_late_is_heard_once(team):
    thread = await team.post("background", user=CY)
    late = await thread.mention("check the logs", user=BEN, events=())
    await thread.mention("check the disk")
    await thread.says("All done.")
    await team.slack.deliver_late(OPS, late)
    lines = (await all_it_saw(team)).splitlines()
    assert lines.count("> check the logs") == 1
    assert "to you" in lines[lines.index("> check the logs") - 1]
    assert [run["requesters"] for run in await team.runs()] == [[ANA, BEN]]


async def test_an_old_request_is_context_until_its_event_comes(team):
    team.slack.clock_offset = -3600
    thread = await team.ask("check the logs", user=BEN, events=())
    team.slack.clock_offset = 0
    await thread.mention("check the disk")
    lines = (await all_it_saw(team)).splitlines()
    assert "overheard" in lines[lines.index("> check the logs") - 1]
    await team.slack.deliver_late(OPS, thread.ts)
    assert "check the logs" in (await team.asked_model(2)).new_text


async def test_an_earlier_request_that_was_stopped_stays_stopped(team):
    thread = await team.ask("delete it all", user=BEN, events=())
    await thread.reply("!stop", user=BEN, events=())
    await thread.mention("hello")
    await thread.says("All done.")
    await team.slack.deliver_late(OPS, thread.ts)
    await team.idle()
    assert [run["requesters"] for run in await team.runs()] == [[ANA]]


async def test_a_late_mention_is_read_with_hundreds_of_replies(team):
    texts = [f"{team.at_bot} follow this", *(f"remark {number}" for number in range(400))]
    thread = Thread(team, OPS, team.slack.seed_thread(OPS, [ANA, BEN], texts))
    await thread.mention("and this", user=CY, events=())
    await thread.reply("thanks", user=BEN)
    await team.slack.acked()
    await team.slack.deliver_late(OPS, thread.ts)
    await thread.says("All done.", timeout=60)
    lines = team.model.requests[0].text.splitlines()
    assert [line[2:] for line in lines if line.startswith("> remark")] == texts[1:]
    assert [run["requesters"] for run in await team.runs()] == [[ANA, CY]]
