"""Draw a query's rows as a PNG."""

import io
import textwrap
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from sayso_tools.builtin.data.sql import Tables, selected
from sayso_tools.builtin.data.texts import clip, listed
from sayso_tools.contract import ToolError
from sayso_tools.support.words import counted

_POINTS = {"bar": 60, "line": 10_000, "scatter": 50_000}
_SERIES = 10
_LABELS = 30
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # "$5 to $10" is not a formula.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "font.size": 11,
}

Series = dict[str, list[float]]


def draw(
    sql: str, tables: Tables, names: Sequence[str], title: str, kind: str
) -> tuple[bytes, str]:
    """The picture, and what it shows, since the model does not see it."""
    with selected(sql, tables, names) as relation:
        (x_name, *y_names), rows = relation.columns, relation.limit(_POINTS[kind] + 1).fetchall()
    if len(rows) > _POINTS[kind]:
        raise ToolError(f"A {kind} chart takes at most {_POINTS[kind]:,} rows. Aggregate or LIMIT.")
    if not rows:
        raise ToolError("The query gave no rows, so there is nothing to draw.")
    if not 1 <= len(set(y_names)) == len(y_names) <= _SERIES:
        raise ToolError(f"Select the x axis, then 1 to {_SERIES} columns of numbers, named apart.")
    xs, *ys = zip(*rows, strict=True)
    series = {name: _numbers(name, values) for name, values in zip(y_names, ys, strict=True)}
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(10, 5.6), dpi=130, layout="constrained")
        axes = figure.subplots()
        _plot(axes, kind, xs, series)
        axes.set_title(textwrap.fill(clip(title, 200), 80), loc="left", fontweight="bold")
        axes.set(xlabel=clip(x_name, 80), ylabel=clip(y_names[0], 60) if len(series) == 1 else "")
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.12g}")
        axes.grid(axis="y", alpha=0.3)
        if len(series) > 1:
            figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(out := io.BytesIO(), format="png")
    about = (
        f"It shows {listed(y_names, 300)} by {clip(x_name, 80)}, from {counted(len(rows), 'row')}."
    )
    return out.getvalue(), about


def _numbers(name: str, values: Sequence[object]) -> list[float]:
    numbers = []
    for value in values:
        if not isinstance(value, int | float | Decimal | None):
            raise ToolError(f"{name} is not numbers. Cast it, or PIVOT its values into columns.")
        numbers.append(float("nan" if value is None else value))
    return numbers


def _plot(axes: Axes, kind: str, xs: Sequence[Any], series: Series) -> None:
    is_scale = kind != "bar" and all(isinstance(x, int | float | Decimal | date | None) for x in xs)
    if is_scale:
        order = sorted((at for at, x in enumerate(xs) if x is not None), key=xs.__getitem__)
        series = {name: [values[at] for at in order] for name, values in series.items()}
        places = [xs[at] for at in order]
        if places and isinstance(places[0], date):
            axes.xaxis.set_major_locator(locator := AutoDateLocator())
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        elif places and isinstance(places[0], int):
            axes.locator_params(axis="x", integer=True)
    else:
        places = _label(axes, [str("NULL" if x is None else x) for x in xs], kind)
    for index, (name, values) in enumerate(series.items()):
        label = " " + clip(name, 40)  # The legend skips a name that starts with "_".
        if kind == "bar":
            width = 0.8 / len(series)
            axes.bar(
                [at - 0.4 + width * (index + 0.5) for at in places], values, width, label=label
            )
        elif kind == "line":
            axes.plot(places, values, marker="o" if len(places) <= 40 else "", label=label)
        else:
            axes.scatter(places, values, s=18, alpha=0.7, label=label)


def _label(axes: Axes, labels: list[str], kind: str) -> list[int]:
    """Put categories along the x axis, and return each row's place."""
    # Points of one category share a place, but bars would hide each other.
    ticks = labels if kind == "bar" else [*dict.fromkeys(labels)]
    step = 1 if kind == "bar" else len(ticks) // _LABELS + 1
    shown = [clip(tick.removesuffix(" 00:00:00"), 40) for tick in ticks[::step]]
    is_crowded = len(shown) * max(map(len, shown)) > 80
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(0, len(ticks), step), shown, **(slant if is_crowded else {}))
    places = {tick: at for at, tick in enumerate(ticks)}
    return [*range(len(labels))] if kind == "bar" else [places[label] for label in labels]
