"""Skills and judgments."""

import shutil
from pathlib import Path

import pytest

from sayso_handlers.standins.model import call, text
from sayso_handlers.standins.slack import text_of
from tests.support.team import ANA, data_in, done

CALM = text('{"answer": "calm"}')
RELEASE = call("release", service="api")


@pytest.fixture
async def team(office):
    shutil.copy(Path(__file__).parents[1] / "support/skill_tools.py", office.folder)
    config = office.folder / "sayso.toml"
    config.write_text(
        config.read_text().replace('"ops_tools.py"', '"ops_tools.py", "skill_tools.py"')
    )
    await office.start()
    return office


async def at_the_second_write(team, *later):
    team.model.script(RELEASE, CALM, *later)
    thread = await team.ask()
    card = await thread.card()
    assert [effect["text"] for effect in team.effects()] == ["announced calm 2000"]
    return thread, card


def result_of(team):
    (result,) = team.model.requests[-1].results
    return data_in(result)


@pytest.mark.quick
async def test_a_skill_killed_between_two_writes_runs_each_once(team):
    thread, card = await at_the_second_write(team, done())
    assert "Step roll out of release" in text_of(card)
    await team.restart()
    await thread.click(card, "Approve")
    summary = text_of(await thread.says("All done."))
    assert [effect["tool"] for effect in team.effects()] == ["note", "deploy"]
    assert result_of(team) == "deployed api to production"
    assert f"approved by <@{ANA}>" in summary and "Note (" in summary
    purposes = team.query("SELECT purpose FROM usage ORDER BY id")
    assert purposes == [("turn",), ("judgment",), ("turn",)]


async def test_an_inner_write_that_a_crash_hides_is_not_repeated(team):
    team.hold("note")
    team.model.script(RELEASE, CALM, done())
    thread = await team.ask()
    await team.started("note")
    await team.restart()
    await thread.says("All done.")
    assert len(team.effects()) == 1 and thread.saying("Not confirmed")
    assert "Step announce: Outcome unknown" in result_of(team)


async def test_a_mismatch_on_resume_fails_the_skill_and_lists_what_was_done(team):
    thread, card = await at_the_second_write(team, done())
    (team.folder / "reword").touch()
    await thread.click(card, "Deny")
    await thread.says("All done.")
    assert "cannot resume: step announce" in result_of(team)
    assert 'note(text="announced calm 2000"): succeeded' in result_of(team)
    assert len(team.effects()) == 1


async def test_a_message_holds_a_skill_and_its_card(team):
    thread, card = await at_the_second_write(team, RELEASE, done())
    await thread.mention("any news?")
    held = (await team.asked_model(3)).results[0].text
    assert held.startswith("Held") and 'note(text="announced calm 2000"): succeeded' in held
    await team.idle()
    await thread.click(card, "Deny")
    await thread.says("All done.")
    assert result_of(team).startswith("Not rolled out: denied")
    assert len(team.effects()) == 1 and len(thread.every_card) == 1


async def test_asking_again_after_an_expiry_repeats_no_step(team):
    thread, card = await at_the_second_write(team, done())
    team.execute("UPDATE waits SET due_at = opened_at")
    await thread.click(card, "Approve")
    await thread.click(await thread.offers("Ask again"), "Ask again")
    await thread.settled(card)
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    assert [effect["tool"] for effect in team.effects()] == ["note", "deploy"]


async def test_a_tool_gets_a_valid_judgment_or_an_error(team):
    wrong, asks = text('{"answer": "blue"}'), call("read_tone", text="Hi")
    team.model.script(asks, wrong, CALM, done("One."), asks, wrong, wrong, wrong, done("Two."))
    await (await team.ask()).says("One.")
    assert result_of(team) == "calm"
    assert "tone of this text" in team.model.requests[1].system
    await (await team.ask()).says("Two.")
    assert "did not fit" in result_of(team)


async def test_a_skill_that_fans_out_asks_each_judgment_once(team):
    team.model.script(call("greet_all"), CALM, CALM, CALM, done())
    await (await team.ask()).says("All done.")
    assert result_of(team) == "Greeted."
    assert len({effect["text"] for effect in team.effects()}) == len(team.effects()) == 6


async def test_a_denied_step_is_not_put_to_people_again(team):
    thread, card = await at_the_second_write(team, RELEASE, call("deploy", service="api"), done())
    await thread.click(card, "Deny")
    await thread.says("All done.")
    assert len(thread.every_card) == len(team.effects()) == 1


async def test_safety_patterns_hold_for_a_skills_steps(team):
    config = team.folder / "sayso.toml"
    config.write_text(f"[agent]\nforbid = 'announced'\n{config.read_text()}")
    await team.restart()
    team.model.script(RELEASE, CALM)
    await (await team.ask()).says("safety rules")
    assert team.effects() == []
