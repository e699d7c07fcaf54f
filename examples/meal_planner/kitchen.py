"""The kitchen's data, which is four files in this folder."""

import csv
import json
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

FOLDER = Path(__file__).parent
WEEK = FOLDER / "week.json"
ORDERS = FOLDER / "orders.csv"

Day = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
Avoidable = Literal["meat", "fish", "egg", "dairy", "gluten", "nuts"]


class Recipe(BaseModel):
    name: str
    minutes: int
    contains: list[Avoidable]
    needs: dict[str, int]


class Shopping(BaseModel):
    packs: dict[str, int]
    dollars: float


def recipes() -> dict[str, Recipe]:
    return {name: Recipe(name=name, **rest) for name, rest in _table("recipes.toml").items()}


def meals() -> dict[Day, str]:
    return json.loads(WEEK.read_text()) if WEEK.exists() else {}


def shopping_for(chosen: Iterable[Recipe]) -> Shopping:
    """What is neither on the shelf nor on order."""
    pantry = _table("pantry.toml")
    needed = sum((Counter(recipe.needs) for recipe in chosen), Counter[str]())
    at_hand = Counter({item: shelf["packs"] for item, shelf in pantry.items()})
    for order in orders():
        at_hand[order["item"]] += int(order["packs"])
    lacking = needed - at_hand
    cents = sum(pantry[item]["cents"] * packs for item, packs in lacking.items())
    return Shopping(packs=dict(sorted(lacking.items())), dollars=cents / 100)


def orders() -> list[dict[str, str]]:
    return list(csv.DictReader(ORDERS.read_text().splitlines())) if ORDERS.exists() else []


def add_order(key: str, packs: dict[str, int]) -> None:
    before = ORDERS.read_text() if ORDERS.exists() else "order,item,packs\n"
    _write(ORDERS, before + "".join(f"{key},{item},{count}\n" for item, count in packs.items()))


def save_meals(week: dict[Day, str]) -> None:
    _write(WEEK, json.dumps(week, indent=2) + "\n")


def _table(name: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads((FOLDER / name).read_text(encoding="utf-8"))


def _write(path: Path, text: str) -> None:
    """All or nothing, so that a crash leaves no half of an order."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)
