"""App Home, the admin modal and `/sayso`."""

import json

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import Error, buttons, text_of
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, DEV, GUEST, OPS, done

MANY_TOOLS = """
from sayso import tool
""" + "".join(
    f'''
@tool(risk="write")
def job_{number:03}() -> str:
    """Do a job."""
    return "done"
'''
    for number in range(500)
)


async def sayso(team, words, *, user=ADMIN, channel=OPS):
    assert await team.slack.command(user, channel, f"/sayso {words}")
    return text_of(team.slack.ephemerals[-1])


async def home_of(team, user):
    before = team.slack.homes.get(user)
    await team.slack.open_home(user)
    await team.slack.until(lambda: team.slack.homes.get(user) is not before)
    return team.slack.homes[user]


async def home_comes_to_say(team, user, words):
    await team.slack.until(lambda: words in text_of(team.slack.homes[user]))


def pause_to_read(team):
    """A click that follows a redraw at once is taken for half of a double click."""
    team.slack.clock_offset += 2


async def press(team, user, label):
    pause_to_read(team)
    assert await team.slack.click(user, team.slack.modal(user), label)


async def open_settings(team, user=ADMIN, channel=OPS):
    assert await team.slack.click(user, await home_of(team, user), "Configure a channel")
    assert await team.slack.act(user, team.slack.modal(user), "channel", "admin:channel", channel)


async def open_mode(team, tool, user=ADMIN):
    assert await team.slack.act(user, team.slack.modal(user), f"tool:{tool}", "admin:tool")


def shown(team, user=ADMIN):
    return text_of(team.slack.modal(user))


async def announced(team, words, channel=OPS):
    def find():
        top_level = (post for post in team.slack.messages(channel) if "thread_ts" not in post)
        return [post for post in top_level if words in text_of(post)]

    return await team.slack.until(find)


def events(team, kind):
    columns = "actor, channel, tool, CAST(data AS TEXT)"
    rows = team.query(f"SELECT {columns} FROM events WHERE kind = '{kind}' ORDER BY id")
    return [(*row[:3], json.loads(row[3])) for row in rows]


async def test_a_tool_turned_off_while_its_card_is_open_does_not_run(team):
    team.model.script(call("deploy", service="api"), done())
    thread = await team.ask()
    card = await thread.card()
    assert "*off*, set in Slack" in await sayso(team, "tool deploy OFF")
    await thread.settled(card)
    await thread.click(card, "Approve")
    await announced(team, f"<@{ADMIN}> set `deploy` to off here.")
    await team.idle()
    assert team.effects() == []
    change = {"before": {"mode": None}, "after": {"mode": "off"}}
    assert events(team, "setting_changed") == [(ADMIN, OPS, "deploy", change)]


@pytest.mark.quick
async def test_a_change_holds_in_one_channel_across_a_restart_until_it_is_reset(team):
    await sayso(team, "tool `deploy` allow")
    assert "It was so already" in await sayso(team, "tool deploy allow")
    await team.restart()
    team.model.script(call("deploy", service="api"), done())
    await (await team.ask()).says("All done.")
    assert len(team.effects("deploy")) == 1
    assert "*Deploy* · asks first" in await sayso(team, "tools", user=ANA, channel=DEV)
    assert "*auto*, from `defaults` (`*`)" in await sayso(team, "tool deploy reset")
    assert len(events(team, "setting_changed")) == 2


async def test_the_ceiling_and_rules_are_named_when_they_hold_a_tool_tighter(office):
    rule = '[[channels.C0OPS.rules]]\ntool = "note"\nmode = "ask"\n'
    office.configure(f'[ceiling]\ndeploy = "ask"\n{rule}')
    await office.start()
    answer = await sayso(office, "tool deploy allow")
    assert "held at *ask* by the ceiling, though set to allow in Slack" in answer
    await announced(office, "The config holds it at ask.")
    assert "*ask*, by the rule `channels.C0OPS.rules" in await sayso(office, "tools note")


async def test_a_mistyped_command_gets_a_suggestion_and_changes_nothing(team):
    for typed, advice in {
        "tool deplyo off": 'Did you mean "deploy"?',
        "tool deploy alow": 'Did you mean "allow"?',
        "tool deploy": "/sayso tool NAME MODE",
        "puase": 'Did you mean "pause"?',
        "pause here": "every channel",
        "<!channel>": "/sayso help",
        "": "For admins",
    }.items():
        assert advice in await sayso(team, typed)
    assert team.query("SELECT 1 FROM channel_changes") == []


@pytest.mark.quick
async def test_only_admins_change_anything_and_attempts_are_recorded(team):
    team.slack.is_agent = False  # Or Slack itself would keep the guest out.
    for user, words in [(ANA, "tool deploy allow"), (GUEST, "pause"), (ANA, "config")]:
        assert "Only an admin" in await sayso(team, words, user=user)
    assert [event[:3] for event in events(team, "refused")] == [
        (ANA, OPS, "deploy"),
        (GUEST, OPS, None),
        (ANA, OPS, None),
    ]
    assert team.query("SELECT 1 FROM channel_changes") == []
    assert "Configure a channel" not in buttons(await home_of(team, ANA))


async def test_rights_are_checked_afresh_at_the_submit(office):
    office.slack.add_group("S0IT", "it", [BEN])
    office.configure('admins = ["@it"]\n')
    await office.start()
    await open_settings(office, BEN)
    await open_mode(office, "deploy", BEN)
    office.slack.fail("usergroups.users.list", Error("plan_upgrade_required"))
    assert "couldn't check" in (await office.slack.submit(BEN, {"mode": "allow"}))["mode"]
    office.slack.add_group("S0IT", "it", [CY])
    assert "Only an admin" in (await office.slack.submit(BEN, {"mode": "allow"}))["mode"]
    assert office.query("SELECT 1 FROM channel_changes") == []
    assert "Done." in await sayso(office, "tool deploy allow", user=CY)


async def test_a_workspace_admin_who_was_just_demoted_is_refused(team):
    assert "Done." in await sayso(team, "tool deploy ask", user=ADMIN)
    team.slack.add_user(ADMIN, "Ada")
    assert "Only an admin" in await sayso(team, "tool deploy allow", user=ADMIN)


async def test_the_second_of_two_admins_is_told_and_may_save_again(office):
    office.configure(f'admins = ["{BEN}"]\n')
    await office.start()
    for user in (ADMIN, BEN):
        await open_settings(office, user)
        await press(office, user, "Change instructions")
    await office.slack.submit(ADMIN, {"text": "Be brief."})
    await office.slack.submit(BEN, {"text": "Be thorough."})
    for words in (f"*Not saved.* <@{ADMIN}>", "Be brief.", "Be thorough."):
        assert words in shown(office, BEN)
    assert "Be brief." in await sayso(office, "config")

    await office.slack.submit(BEN, {})
    assert events(office, "setting_changed")[-1][3] == {
        "before": {"instructions": "Be brief."},
        "after": {"instructions": "Be thorough."},
    }


async def test_instructions_reach_the_model_without_secrets_and_can_be_reset(office):
    office.configure('[channels.C0OPS]\ninstructions = "Speak French."\n')
    office.model.script(done(), done())
    await office.start()
    await open_settings(office)
    await press(office, ADMIN, "Change instructions")
    assert "Instructions\nSpeak French." in shown(office)
    await office.slack.submit(ADMIN, {"text": f"Speak Welsh, <!here> {office.slack.bot_token}"})
    await (await office.ask()).says("All done.")
    request = str(await office.asked_model(1))
    assert "Speak Welsh" in request
    assert "Speak French" not in request
    stored = office.query("SELECT changes FROM channel_changes"), events(office, "setting_changed")
    assert office.slack.bot_token not in request + str(stored)

    await press(office, ADMIN, "Change instructions")
    await office.slack.submit(ADMIN, {"reset": ["reset"]})
    assert "`Speak French.` · from the config" in shown(office)


async def test_new_approvers_apply_to_an_open_card(team):
    team.slack.add_group("S0FIN", "finance", [CY])
    team.approving_groups = {"S0FIN"}
    team.model.script(call("deploy", service="api"), done())
    thread = await team.ask()
    await thread.card()
    assert "Change settings" in await sayso(team, "config")
    assert await team.slack.click(ADMIN, team.slack.ephemerals[-1], "Change settings")
    await press(team, ADMIN, "Change approvers")
    wanted = {"people": [BEN], "quorum": "2"}
    assert "only 1 could approve" in (await team.slack.submit(ADMIN, wanted))["quorum"]
    assert "@finance" in (await team.slack.submit(ADMIN, wanted | {"groups": "finanse"}))["groups"]
    assert await team.slack.submit(ADMIN, wanted | {"groups": "@Finance"}) == {}

    card = await thread.says(f"<@{BEN}>, <!subteam^S0FIN>, do you approve?")
    for user in (ANA, BEN):
        await thread.click(card, "Approve", user=user)
    await team.idle()
    assert team.effects() == []
    await thread.click(card, "Approve", user=CY)
    await team.started("deploy")

    await press(team, ADMIN, "Change approvers")
    assert "@finance" in shown(team)
    await team.slack.submit(ADMIN, {"people": [], "groups": "", "quorum": ""})
    assert "whoever starts a run · from the config" in shown(team)


@pytest.mark.quick
async def test_nothing_starts_in_any_channel_between_pause_and_resume(team):
    team.model.script(call("deploy", service="api"), done())
    thread = await team.ask(channel=DEV)
    card = await thread.card()
    assert "0 working, 1 waiting. Open cards: 1" in await sayso(team, "status", channel=DEV)
    await sayso(team, "pause")
    assert "already paused" in await sayso(team, "pause")
    await announced(team, "paused me")
    await thread.click(card, "Approve")
    await team.idle()
    assert team.effects() == []
    assert f"*Paused* in every channel by <@{ADMIN}>" in await sayso(team, "status", user=ANA)
    assert "*Paused*" in text_of(await home_of(team, ANA))

    await sayso(team, "resume")
    await thread.says("All done.")
    assert len(team.effects()) == len(events(team, "paused")) == len(events(team, "resumed")) == 1


async def test_home_offers_a_card_only_to_those_who_can_still_sign_it(office):
    office.slack.add_group("S0FIN", "finance", [ANA, CY])
    office.approving_groups = {"S0FIN"}
    terms = f'approvers = ["{BEN}", "@finance"]\nquorum = 2\nself_approval = false\n'
    office.configure(f"[channels.C0OPS]\n{terms}")
    office.model.script(call("deploy", service="api", env="staging"), done())
    await office.start()
    thread = await office.ask("ship it")
    await thread.card()
    await office.idle()  # The run pauses a look-up after its card.
    for user in (ANA, DEE):
        assert "Approve" not in buttons(await home_of(office, user))
    assert "*Waiting* · " in text_of(office.slack.homes[ANA])
    assert "ship it" not in text_of(office.slack.homes[DEE])

    for user in (BEN, CY):
        home = await home_of(office, user)
        assert "Env: staging" in text_of(home)
        assert office.effects() == []
        assert await office.slack.click(user, home, "Approve")
        await home_comes_to_say(office, user, "Nothing needs your decision.")
    await office.started("deploy")


async def test_home_offers_no_decision_on_a_card_that_it_cannot_show_whole(team):
    team.model.script(call("deploy", service="api", env="a long line\n" * 2_000))
    thread = await team.ask()
    await thread.card()
    home = await home_of(team, ANA)
    assert "Approve" not in buttons(home)
    assert f"To decide, <https://slack.com/archives/{OPS}/p" in text_of(home)


@pytest.mark.parametrize("revoker", [ANA, ADMIN])
async def test_a_revoked_grant_no_longer_stands_in_for_a_card(team, revoker):
    team.model.script(call("deploy", service="api"), done(), call("deploy", service="web"))
    thread = await team.ask()
    card = await thread.card()
    await thread.click(card, next(label for label in buttons(card) if "hour" in label))
    await thread.says("All done.")
    assert "Revoke" not in buttons(await home_of(team, BEN))

    home = await home_of(team, revoker)
    assert f"*Deploy* for <@{ANA}> in <#{OPS}>, until" in text_of(home)
    assert await team.slack.click(revoker, home, "Revoke")
    await home_comes_to_say(team, revoker, "standing approvals\nNone.")
    await (await team.ask()).card()
    assert len(team.effects()) == 1
    assert [event[:3] for event in events(team, "grant_revoked")] == [(revoker, OPS, "deploy")]


async def test_many_cards_and_grants_fit_in_home(team):
    team.model.script(
        ScriptedReply(*(call("deploy", service=f"s{number}") for number in range(12)))
    )
    await (await team.ask(user=ADMIN)).offers("Approve")
    columns = "id, holder, channel, tool, fingerprint, given_at"
    rows = [f"('g{n:02}', '{ANA}', '{OPS}', 'job_{n:02}', '', '2030-01-01')" for n in range(11)]
    team.execute(f"INSERT INTO grants ({columns}) VALUES {', '.join(rows)}")
    home = await home_of(team, ADMIN)
    assert "And 2 more" in text_of(home)
    assert buttons(home).count("Revoke") == 10
    assert await team.slack.click(ADMIN, home, "Next")
    await home_comes_to_say(team, ADMIN, "Job 10")
    pause_to_read(team)
    assert await team.slack.click(ADMIN, team.slack.homes[ADMIN], "Revoke")
    await home_comes_to_say(team, ADMIN, "Job 00")


async def test_500_tools_and_1000_channels(office):
    (office.folder / "ops_tools.py").write_text(MANY_TOOLS)
    channels = [f"C0N{number:03}" for number in range(1_000)]
    for channel in channels:
        office.slack.add_channel(channel, channel.lower())
    tables = "".join(f'[channels.{channel}.tools]\n"job_*" = "ask"\n' for channel in channels)
    office.configure(tables, defaults="")
    await office.start()
    last = channels[-1]
    assert "more. `/sayso tools WORD`" in await sayso(office, "tools", channel=last)

    await open_settings(office, channel=last)
    await press(office, ADMIN, "Next")
    assert "Tools 21 to 40 of" in shown(office)
    await office.slack.submit(ADMIN, {"search": "JOB_49"})
    assert "Tools 1 to 10 of 10" in shown(office)
    await open_mode(office, "job_499")
    assert f"*ask*, from `channels.{last}` (`job_*`)" in shown(office)
    await office.slack.submit(ADMIN, {"mode": "allow"})
    assert "`job_499` · write · runs without asking" in shown(office)
    await announced(office, "set `job_499` to allow", last)


async def test_a_tool_that_always_asks_is_shown_so_in_any_mode(team):
    assert "`remember` · write · asks first" in await sayso(team, "tool remember allow")


async def test_home_lists_the_tools_of_ones_own_dm(team):
    await sayso(team, "tool deploy off", channel=team.slack.dm(ADMIN))
    for user in (ADMIN, ANA):
        assert await team.slack.click(user, await home_of(team, user), "See my tools")
    assert "*Deploy*" not in shown(team)
    assert "*Deploy*" in shown(team, ANA)
