"""Schedules and memory in App Home and `/sayso`."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import buttons, text_of
from tests.product.test_admin import events, home_of, press, sayso, shown
from tests.support.team import ADMIN, ANA, BEN, CY, DEV, OPS, done


async def open_from_home(team, user, label):
    assert await team.slack.click(user, await home_of(team, user), label)
    return shown(team, user)


async def open_memory(team, user, channel):
    await open_from_home(team, user, "Memory")
    assert await team.slack.act(user, team.slack.modal(user), "channel", "memory:channel", channel)
    return shown(team, user)


@pytest.mark.quick
async def test_schedules_are_listed_and_changed_by_their_creators_and_admins(office):
    declared = "".join(f'job{n} = {{ prompt = "Job {n}", cron = "@yearly" }}\n' for n in range(11))
    defaults = '[defaults]\ntools = { create_schedule = "allow" }\n'
    office.configure(f"[channels.C0DEV.schedules]\n{declared}", defaults=defaults)
    await office.start()
    for channel, prompt in [(OPS, "Check `jobs` <!here>"), (office.slack.dm(ANA), "Dentist")]:
        office.model.script(call("create_schedule", prompt=prompt, cron="@yearly"), done())
        await (await office.ask(channel=channel)).says("All done.")
    names = dict(office.query("SELECT channel, substr(id, 1, 8) FROM schedules"))

    listed = await sayso(office, "schedules", user=BEN)
    assert names[OPS] in listed and "Dentist" not in listed and "Job" not in listed
    assert await office.slack.click(BEN, office.slack.ephemerals[-1], "Manage schedules")
    assert "Check" in shown(office, BEN) and "Pause" not in buttons(office.slack.modal(BEN))
    assert "Only an admin" in await sayso(office, f"schedules pause {names[OPS]}", user=BEN)
    assert "no such" in await sayso(office, f"schedules pause {names[DEV]}")
    assert "Write" in await sayso(office, "schedules stop")
    assert "config" in await sayso(office, f"schedules delete {names[DEV]}", channel=DEV)
    assert "I paused" in await sayso(office, f"schedules pause {names[DEV]}", channel=DEV)
    assert [event[0] for event in events(office, "refused")] == [BEN, ADMIN]

    assert "No schedules" in await open_from_home(office, BEN, "Schedules")
    own = await open_from_home(office, ANA, "Schedules")
    assert "Dentist" in own and "Job" not in own
    for label in ("Pause", "Resume", "Pause"):
        await press(office, ANA, label)
    assert "*Paused:*" in shown(office, ANA)
    everyones = await open_from_home(office, ADMIN, "Schedules")
    assert "Check" in everyones and "Private" in everyones and "Dentist" not in everyones
    await press(office, ADMIN, "Next")
    assert "Delete" not in buttons(office.slack.modal(ADMIN))
    await press(office, ADMIN, "Previous")
    await press(office, ADMIN, "Delete")
    office.slack.add_user(ADMIN, "Ada")
    await press(office, ADMIN, "Delete")
    assert "Only an admin" in shown(office)
    assert [event[0] for event in events(office, "schedule_deleted")] == [ADMIN]


async def test_members_read_facts_and_those_who_could_endorse_them_change_them(office):
    office.slack.add_channel("C0HR", "hr", private=True, members=[ANA])
    office.configure(f"""
        [channels.C0OPS]
        approvers = ["{BEN}"]
        forbid = ["payroll", "fact 007"]
        [channels.C0DEV]
        approvers = ["{BEN}", "{CY}"]
        quorum = 2
    """)
    await office.start()
    facts = [(OPS, f"Fact {n:03} <!here> {'&' * 950}") for n in range(1_000)]
    facts += [(DEV, "Two must agree."), ("C0HR", "Salaries"), (office.slack.dm(ANA), "Dentist")]
    rows = [
        f"""('f{n}', '{channel}', {n + 1}, '{text}', '["{CY}"]', '2030-01-01 00:00:00')"""
        for n, (channel, text) in enumerate(facts)
    ]
    columns = "id, channel, revision, text, endorsed_by, endorsed_at"
    office.execute(f"INSERT INTO facts ({columns}) VALUES {', '.join(rows)}")

    refusal = await open_memory(office, ADMIN, "C0HR")
    assert "Only a channel's members" in refusal and "Salaries" not in refusal
    assert "Salaries" in await open_memory(office, ANA, "C0HR")
    await press(office, ANA, "Edit")
    office.slack.add_channel("C0HR", "hr", private=True, members=[BEN])
    assert "members" in (await office.slack.submit(ANA, {"text": "Mine"}))["text"]
    await press(office, ANA, "Back")
    await press(office, ANA, "My DM")
    assert "Dentist" in shown(office, ANA)
    await press(office, ANA, "Remove")
    assert "No facts" in shown(office, ANA)

    assert f"Endorsed by <@{CY}>" in await open_memory(office, ANA, OPS)
    await press(office, ANA, "Next")
    assert "Facts 11 to 20 of 1000" in shown(office, ANA)
    await press(office, ANA, "Remove")
    assert "Only an admin or an approver" in shown(office, ANA)

    for user in (BEN, ADMIN):
        await open_memory(office, user, OPS)
        await office.slack.submit(user, {"search": "FACT 007"})
        await press(office, user, "Edit")
        assert "safety rules" in (await office.slack.submit(user, {"text": "See Payroll"}))["text"]
    assert await office.slack.submit(BEN, {"text": f"Use {office.slack.bot_token}"}) == {}
    await office.slack.submit(ADMIN, {"text": "Freeze on Fridays."})
    assert f"*Not saved.* <@{BEN}>" in text_of(office.slack.modal(ADMIN))
    await office.slack.submit(ADMIN, {})
    first, second = events(office, "fact_endorsed")
    assert (first[0], second[0], second[3]["after"]) == (BEN, ADMIN, "Freeze on Fridays.")
    assert office.slack.bot_token not in str(first)

    await open_memory(office, BEN, DEV)
    await press(office, BEN, "Edit")
    assert "enough by itself" in (await office.slack.submit(BEN, {"text": "One will do."}))["text"]
    await press(office, BEN, "Back")
    await press(office, BEN, "Remove")
    assert [event[0] for event in events(office, "fact_forgotten")] == [ANA, BEN]
    assert [event[0] for event in events(office, "refused")] == [ANA, ANA, BEN, ADMIN, BEN]
