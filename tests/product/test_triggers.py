"""Which posts of an app start a run, and where the repeats of an alert go."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.team import BEN, DEV, OPS, Thread, done

FIRING, RESOLVED = "[FIRING:1] DiskFull on db-1", "[RESOLVED] DiskFull on db-1"
MATCH, KEY = r"match = '\[firing'", r"key = '\] (\w+ on [\w-]+)'"
DEPLOY = call("deploy", service="api")


async def watch(team, *steps, keys=(MATCH, KEY), more=()):
    await team.slack.app_say("Pager", DEV, "hello")
    app = team.slack.messages(DEV)[0]["bot_id"]
    triggers = [
        f'[[channels.C0OPS.triggers]]\napp = "{app}"\ninstructions = "Follow runbook {number}."\n'
        + "".join(f"{line}\n" for line in lines)
        for number, lines in enumerate([keys, *more], 1)
    ]
    await team.start_with(f'[channels.C0OPS]\napprovers = ["{BEN}"]\n{"".join(triggers)}', *steps)


async def post(team, text=FIRING, **extra):
    return Thread(team, OPS, await team.slack.app_say("Pager", OPS, text, **extra))


async def runs(team):
    await team.idle()
    return len(team.query("SELECT id FROM runs"))


def links_to(first, thread):
    return any(f"/p{first.ts.replace('.', '')}|" in each["text"] for each in thread.posts)


@pytest.mark.quick
async def test_a_repeat_and_a_resolution_reach_the_first_thread_and_leave_its_card_open(office):
    await watch(office, DEPLOY)
    first = await post(office)
    card = await first.card()
    repeat = await post(office, f"{FIRING}, now 99% <!channel>")
    await first.says("now 99%")
    resolved = await post(office, RESOLVED)
    await first.says(RESOLVED)
    assert await runs(office) == 1 and len(office.model.requests) == 1
    assert links_to(first, repeat) and links_to(first, resolved)

    await first.click(card, "Approve", user=BEN)
    await first.says("All done.")
    assert len(office.effects("deploy")) == 1
    read = office.model.requests[-1].text
    assert "overheard from an app, post 2 about this alert" in read and f"> {RESOLVED}" in read


async def test_match_reads_attachments_and_blocks_as_people_do(office):
    await watch(office, keys=["match = 'firing.*load > 5'"])
    title = {"title": "[FIRING:1] load &gt; 5", "title_link": "https://alerts.example/1"}
    header = {"type": "header", "text": {"type": "plain_text", "text": "Firing: load > 5"}}
    quiet = await post(office, "", attachments=[title | {"title": "[RESOLVED] load &gt; 5"}])
    for extra in (
        {"attachments": [title], "subtype": "bot_message"},
        {"blocks": [header]},
        {"attachments": [{"color": "danger", "blocks": [header]}]},
    ):
        await (await post(office, "", **extra)).says("All done.")
    assert await runs(office) == 3 and quiet.posts == []


async def test_the_first_trigger_that_matches_starts_the_run(office):
    await watch(office, keys=["match = 'warning'", KEY], more=[["match = 'critical'", KEY]])
    for number, level in enumerate(["warning", "critical"], 1):
        await (await post(office, f"[{level}] DiskFull on db-1")).says("All done.")
        assert f"> Follow runbook {number}." in office.model.requests[-1].text


async def test_other_alerts_and_posts_with_no_key_get_runs_of_their_own(office):
    await watch(office)
    for text in (FIRING, "[FIRING:1] DiskFull on db-2", "[FIRING]", "[FIRING]"):
        await (await post(office, text)).says("All done.")
    assert await runs(office) == 4


async def test_a_flapping_alert_floods_neither_slack_nor_the_model(office):
    await watch(office, keys=[MATCH, "key = 'db-\\d'", "max_per_hour = 2"])
    first = await post(office)
    await first.says("All done.")
    later = [await post(office, f"{(FIRING, RESOLVED)[n % 2]} #{n}.") for n in range(20)]
    assert await runs(office) == 1
    assert sum(len(thread.posts) for thread in later) == 3
    assert len(first.saying("about this alert")) <= 2
    assert "20 more posts" in text_of(first.posts[-1]) and "#19." in text_of(first.posts[-1])

    await first.mention("and now?")
    read = (await office.asked_model(2)).text
    assert read.count("about this alert") == 5 and "#19." in read
    await (await post(office, "[FIRING] db-2")).says("All done.")  # Repeats used none of the cap.


async def test_past_the_window_a_repeat_starts_afresh_unless_work_goes_on(office):
    await watch(office, DEPLOY, keys=[MATCH, KEY, "repeat_window = '10m'"])
    first = await post(office)
    card = await first.card()
    await office.idle()
    office.execute(
        f"UPDATE inbox SET sent_at = '2020-01-01 00:00:00' WHERE key = '{OPS}:{first.ts}'"
    )
    await (await post(office)).says("did not start again")
    await first.click(card, "Approve", user=BEN)
    await first.says("All done.")

    second = await post(office)
    await second.says("All done.")
    third = await post(office)
    assert await runs(office) == 2 and links_to(second, third)


async def test_only_a_mention_under_a_repeat_is_answered_and_the_card_stays(office):
    await watch(office, DEPLOY, done("The disk is full."))
    first = await post(office)
    await first.card()
    repeat = await post(office)
    await repeat.says("did not start again")
    await repeat.reply("on it")
    assert await runs(office) == 1

    await repeat.mention("what is this?")
    await repeat.says("The disk is full.")
    read = office.model.requests[-1].text
    assert f"> {FIRING}" in read and "in another thread" in read
    assert len(first.offering("Approve")) == 1


async def test_an_alert_keeps_its_thread_across_a_restart_and_redelivery(office):
    await watch(office, DEPLOY)
    first = await post(office)
    await first.card()
    await office.idle()
    await office.restart()
    repeat = await post(office)
    await repeat.says("did not start again")
    for thread in (first, repeat):
        await office.slack.redeliver(OPS, thread.ts)
    assert await runs(office) == 1
    assert len(repeat.posts) == len(first.saying("one more post")) == 1


async def test_a_resolution_that_overtakes_its_alert_still_reaches_the_thread(office):
    await watch(office, DEPLOY)
    with office.slack.holding_events() as release:
        first = await post(office)
    await post(office, RESOLVED)
    assert await runs(office) == 0
    release()
    await first.says(RESOLVED)
    assert await runs(office) == 1


async def test_an_alert_whose_post_was_deleted_starts_afresh(office):
    await watch(office)
    first = await post(office)
    await first.says("All done.")
    await office.idle()
    for message in [*first.posts, {"ts": first.ts}]:
        await office.slack.delete(OPS, message["ts"])
    await office.idle()
    await (await post(office)).says("All done.")
    assert await runs(office) == 2


async def test_a_pattern_that_takes_too_long_holds_nothing_up(office):
    await watch(office, keys=[MATCH, "key = '(a|aa)+$'"])
    await (await post(office, f"{FIRING} {'a' * 80}!")).says("All done.")
    assert "pattern took too long" in office.log


async def test_a_broken_pattern_is_refused(office):
    office.configure(
        '[channels.C0OPS]\ntriggers = [{ app = "A012AB3CD", instructions = "Look.", key = "(" }]\n'
    )
    code, output = await office.command("run", "--port", "0")
    assert code != 0 and "key" in output and "not a regular expression" in output


@pytest.mark.databases("postgres")
async def test_two_replicas_start_one_run_for_each_alert(office):
    await watch(office)
    await office.add_replica()
    with office.slack.holding_events() as release:
        for number in range(24):
            await post(office, f"[FIRING] DiskFull on db-{number // 6}")
    release()
    assert await runs(office) == 4
    assert len(office.query("SELECT id FROM inbox WHERE key LIKE 'repeat:%'")) == 20
    assert "deadlock" not in office.log
