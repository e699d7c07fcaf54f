"""The meal planner example. Each scripted step is made from what the bot really sent."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from sayso_handlers.playground.scripted_model import ScriptedModel
from sayso_handlers.standins.model import call, text
from sayso_handlers.standins.slack import text_of
from tests.support.team import data_in, done

EXAMPLE = Path(__file__).parents[2] / "examples/meal_planner"
ACCEPT = {"verdict": "accept", "reason": "That will do.", "confidence": 1}


@pytest.fixture
async def team(office):
    written = shutil.ignore_patterns("week.json", "orders.csv", ".env")
    shutil.copytree(EXAMPLE, office.folder, dirs_exist_ok=True, ignore=written)
    return office


def critique(wishes, week):
    meals = week["meals"]
    pasta = [day for day, meal in meals.items() if "pasta" in meal["needs"]]
    if any(meal["minutes"] > 30 for meal in meals.values()):
        return {"verdict": "replan", "reason": "This takes too long."}
    if len(pasta) > 1:
        return {"verdict": "patch", "reason": "Pasta twice.", "day": pasta[1]}
    if any("nuts" in meal["contains"] for meal in meals.values()) and "Nuts" not in wishes:
        return {"verdict": "ask", "reason": "Can everyone eat nuts?"}
    return ACCEPT


def planner(drafts, wishes="Quick lunches, and not pasta twice."):
    """Yields each call, and is sent its result."""
    limits = {}
    result = yield call("plan_week", wishes=wishes)
    while True:
        drafts.append(draft := json.loads(data_in(result)))
        match draft["critique"]:
            case {"verdict": "replan"}:
                limits = {"max_minutes": 30}
                result = yield call("plan_week", wishes=wishes, **limits)
            case {"verdict": "patch", "day": day}:
                offers = json.loads(data_in((yield call("list_recipes"))))
                unused = [each for each in offers if each["name"] not in draft["meals"].values()]
                swap = min(unused, key=lambda offer: offer["minutes"])["name"]
                result = yield call("patch_week", wishes=wishes, day=day, recipe=swap)
            case {"verdict": "ask", "reason": question}:
                answer = yield call("ask_user", question=question)
                wishes += answer.text.rpartition(">")[2]
                result = yield call("plan_week", wishes=wishes, avoid=["nuts"], **limits)
            case _:
                bought = yield call("buy_groceries", **draft["shopping"])
                yield done(data_in(bought))


def playing(moves):
    def respond(request):
        if request.tools:
            return moves.send(request.results[0] if request.results else None)
        facts = json.loads(request.text)
        return text(json.dumps(critique(**facts) if "week" in facts else ACCEPT))

    return respond


def ordered(team):
    rows = csv.DictReader((team.folder / "orders.csv").read_text().splitlines())
    return [(row["item"], int(row["packs"])) for row in rows]


@pytest.mark.quick
async def test_a_week_is_replanned_patched_asked_about_and_bought_once(team):
    drafts = []
    team.model.respond = playing(planner(drafts))
    await team.start()
    thread = await team.ask("Plan quick lunches, not pasta twice, and buy what we need")
    await thread.says("Can everyone eat nuts?")
    await thread.reply("Nuts are out.")
    card = await thread.card()

    verdicts = [draft["critique"]["verdict"] for draft in drafts]
    assert verdicts == ["replan", "patch", "ask", "accept"]
    _, before, after, final = drafts
    swapped = [day for day, meal in before["meals"].items() if after["meals"][day] != meal]
    assert swapped == [before["critique"]["day"]]
    assert json.loads((team.folder / "week.json").read_text()) == final["meals"]
    assert str(final["shopping"]["dollars"]) in text_of(card)
    assert not (team.folder / "orders.csv").exists()

    await thread.click(card, "Approve")
    await thread.says(f"for ${final['shopping']['dollars']:.2f}")
    assert ordered(team) == [*final["shopping"]["packs"].items()]

    team.model.respond = playing(
        move for move in [call("buy_groceries", **final["shopping"]), done()]
    )
    again = await team.ask("Buy it again")
    await again.click(await again.card(), "Approve")
    await again.says("All done.")
    assert "nothing to buy" in team.model.requests[-1].results[0].text
    assert ordered(team) == [*final["shopping"]["packs"].items()]


async def test_the_readmes_calls_work_with_the_playgrounds_model(team):
    team.model.respond = ScriptedModel().respond
    await team.start()
    plan, patch, buy = re.findall(r"^call .*", (EXAMPLE / "README.md").read_text(), re.M)
    await (await team.ask(plan)).says("`plan_week` returned")
    week = text_of(await (await team.ask(patch)).says("`patch_week` returned"))
    assert "Pesto pasta" not in week
    thread = await team.ask(buy)
    await thread.click(await thread.card(), "Approve")
    assert "Ordered" in text_of(await thread.says("`buy_groceries` returned"))
    assert ("chickpeas", 3) in ordered(team)
