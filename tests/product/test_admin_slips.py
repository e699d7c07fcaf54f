"""App Home and its forms, when a hand slips or Slack cannot answer."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import Error, HttpStatus, buttons, text_of
from tests.product.test_admin import (
    events,
    home_comes_to_say,
    home_of,
    open_settings,
    pause_to_read,
    press,
    sayso,
    shown,
)
from tests.product.test_admin_lasting import open_from_home, open_memory
from tests.support.team import ADMIN, ANA, BEN, CY, DEV, GUEST, OPS, done


async def double_click(team, user, surface, label, has_moved):
    """The second click lands on whatever has taken the first one's place."""
    assert await team.slack.click(user, surface(), label)
    team.slack.clock_offset -= 3600  # Slack's clock stands still, however slow this machine is.
    await team.slack.until(has_moved)
    assert await team.slack.click(user, surface(), label)
    team.slack.clock_offset += 3600
    await team.idle()


@pytest.mark.quick
async def test_a_double_click_in_home_approves_one_card(team):
    team.model.script(ScriptedReply(*(call("deploy", service=name) for name in ("api", "web"))))
    team.model.script(done())
    thread = await team.ask()
    await thread.cards(2)
    await team.idle()
    await home_of(team, ANA)

    def home():
        return team.slack.homes[ANA]

    await double_click(team, ANA, home, "Approve", lambda: buttons(home()).count("Approve") == 1)
    assert len(thread.offering("Approve")) == 1
    assert "I ignored a click" in text_of(home())

    pause_to_read(team)
    assert await team.slack.click(ANA, home(), "Approve")
    await thread.says("All done.")
    assert len(team.effects("deploy")) == 2


async def test_a_double_click_in_home_revokes_one_grant(team):
    rows = [f"('g{n}', '{ANA}', '{OPS}', 'job_{n}', '', '2030-01-01')" for n in range(2)]
    columns = "id, holder, channel, tool, fingerprint, given_at"
    team.execute(f"INSERT INTO grants ({columns}) VALUES {', '.join(rows)}")
    await home_of(team, ANA)

    def home():
        return team.slack.homes[ANA]

    await double_click(team, ANA, home, "Revoke", lambda: buttons(home()).count("Revoke") == 1)
    assert len(events(team, "grant_revoked")) == 1


async def test_a_double_click_in_a_modal_changes_one_schedule_or_fact(office):
    jobs = "".join(f'job{n} = {{ prompt = "Job {n}", cron = "@yearly" }}\n' for n in range(2))
    office.configure(f"[channels.C0OPS.schedules]\n{jobs}")
    await office.start()
    add_facts(office, "One", "Two")

    def modal():
        return office.slack.modal(ADMIN)

    await open_from_home(office, ADMIN, "Schedules")
    await double_click(office, ADMIN, modal, "Pause", lambda: "Resume" in buttons(modal()))
    await open_memory(office, ADMIN, OPS)
    pause_to_read(office)
    await double_click(office, ADMIN, modal, "Remove", lambda: "of 1" in text_of(modal()))
    assert len(events(office, "schedule_paused")) == len(events(office, "fact_forgotten")) == 1


def add_facts(team, *texts):
    rows = [
        f"""('f{n}', '{OPS}', {n + 1}, '{text}', '["{CY}"]', '2030-01-01 00:00:00')"""
        for n, text in enumerate(texts)
    ]
    columns = "id, channel, revision, text, endorsed_by, endorsed_at"
    team.execute(f"INSERT INTO facts ({columns}) VALUES {', '.join(rows)}")


async def test_a_form_holds_nothing_over_from_another_channel_or_fact(office):
    office.configure(
        '[channels.C0OPS]\ninstructions = "Speak French."\n'
        '[channels.C0DEV]\ninstructions = "Speak Welsh."\n'
    )
    await office.start()
    slack = office.slack
    await open_settings(office)
    await press(office, ADMIN, "Change instructions")
    await press(office, ADMIN, "Back")
    assert await slack.act(ADMIN, slack.modal(ADMIN), "channel", "admin:channel", DEV)
    await press(office, ADMIN, "Change instructions")
    assert slack.form_values(ADMIN)["text"] == "Speak Welsh."
    await slack.submit(ADMIN, {"reset": ["reset"]})
    assert events(office, "setting_changed") == []

    add_facts(office, "One", "Two")
    await open_memory(office, ADMIN, OPS)
    for fact, text in [("f0", "One"), ("f1", "Two")]:
        assert await slack.act(ADMIN, slack.modal(ADMIN), f"fact:{fact}", "memory:edit")
        assert slack.form_values(ADMIN)["text"] == text
        await press(office, ADMIN, "Back")


async def test_the_approvers_form_opens_on_the_present_values_and_leaves_them_be(office):
    office.slack.add_group("S0FIN", "finance", [CY])
    office.configure(f'[channels.C0OPS]\napprovers = ["{BEN}", "@finance"]\nquorum = 2\n')
    await office.start()
    await open_settings(office)
    await press(office, ADMIN, "Change approvers")
    present = {"people": [BEN], "groups": "@finance", "quorum": "2"}
    assert office.slack.form_values(ADMIN) == present
    assert await office.slack.submit(ADMIN, {}) == {}
    assert "Nothing changed." in shown(office)


async def test_an_approver_who_could_not_approve_is_refused_in_the_form(office):
    slack = office.slack
    slack.add_group("S0OUT", "visitors", [GUEST])
    slack.deactivate(CY)
    office.configure("[channels.C0DEV]\nallow_guests = true\n")
    await office.start()
    await open_settings(office)
    await press(office, ADMIN, "Change approvers")
    for user, why in [(GUEST, "Gus is a guest"), (slack.bot_user_id, "a bot"), (CY, "deactivated")]:
        assert why in (await slack.submit(ADMIN, {"people": [user]})).get("people", "")
    errors = await slack.submit(ADMIN, {"people": [], "groups": "@visitors"})
    assert "who can approve" in errors["groups"]
    slack.fail("users.info", HttpStatus(503), times=None, when=lambda args: args["user"] == BEN)
    assert (
        "couldn't check" in (await slack.submit(ADMIN, {"people": [BEN], "groups": ""}))["people"]
    )
    assert events(office, "setting_changed") == []

    await open_settings(office, channel=DEV)
    await press(office, ADMIN, "Change approvers")
    assert await slack.submit(ADMIN, {"people": [GUEST]}) == {}


async def test_an_admin_who_cannot_be_looked_up_is_told_so(team):
    team.slack.fail("users.info", Error("service_unavailable"), times=None)
    assert "couldn't check whether you are an admin" in text_of(await home_of(team, ADMIN))
    assert "couldn't check" in await open_from_home(team, ADMIN, "Schedules")
    for command in ("tools", "usage", "config", "pause"):
        assert "couldn't check" in await sayso(team, command)


async def test_home_does_not_say_that_nothing_waits_when_it_cannot_tell(office):
    office.slack.add_group("S0FIN", "finance", [CY])
    office.approving_groups = {"S0FIN"}
    office.configure('[channels.C0OPS]\napprovers = ["@finance"]\n')
    office.model.script(call("deploy", service="api"), done())
    await office.start()
    await (await office.ask()).card()
    await office.idle()
    office.slack.fail("usergroups.users.list", HttpStatus(503), times=None)
    await office.restart()
    home = text_of(await home_of(office, CY))
    assert "cards may be missing" in home and "Nothing needs" not in home
    office.slack.clear_faults()
    await office.slack.open_home(CY)
    await home_comes_to_say(office, CY, "Service: api")
