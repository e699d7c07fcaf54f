"""What `sayso policy` prints."""

import json
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from typing import Any

import typer

from sayso.domain.rulings import CallRuling, Comparison, Forecast, PastCall, Reversal
from sayso.settings import Settings
from sayso_handlers.cli.common import print_columns
from sayso_handlers.cli.text import words

_WOULD = {"run": "It would run.", "ask": "It would ask.", "refuse": "It would be refused."}
_DID = {"run": "It needed no card.", "ask": "It needed approval.", "refuse": "It was refused."}
_UNJUDGED = "It has no decision on record: it was stopped before policy saw it, or is too old."
_HEADINGS = (
    "People denied these, and they would now run",
    "These would now run without a card",
    "These were refused, and would now ask",
    "These would now be refused",
    "These would now ask",
    "These would need other signers",
)
_SHOWN = 50


def show_forecast(forecast: Forecast, as_json: bool) -> None:
    ruling = forecast.ruling
    if as_json:
        more = {"running_totals": forecast.running_totals, "assumed": forecast.assumed}
        _print_json(ruling.model_dump() | more)
        return
    unread = {n: v for n, v in forecast.running_totals.items() if n not in ruling.totals}
    ruling = ruling.model_copy(update={"totals": ruling.totals | unread})
    _print_lines(_WOULD[ruling.decision], _account(ruling))
    if forecast.assumed:
        _print_lines("Assumed:", forecast.assumed)


def show_past(call: PastCall, as_json: bool) -> None:
    ruling = call.ruling
    if as_json:
        _print_json((ruling.model_dump() if ruling else {"decision": None}) | _facts(call))
        return
    who = words([*filter(None, [call.client]), *call.requesters]) or "nobody"
    where = (
        f"{call.tool} in {call.channel} for {who}, {call.at:%Y-%m-%d %H:%M} UTC: {call.outcome}."
    )
    _print_lines(call.line, [where])
    if ruling is None:
        typer.echo(_UNJUDGED)
    else:
        config = [f"The config's digest was {ruling.config}."] if ruling.config else []
        _print_lines(_DID[ruling.decision], [*_account(ruling), *config])


def about_shadows(settings: Settings, comparison: Comparison, are_enforced: bool) -> list[str]:
    if not any(rule.shadow for rule in settings.all_rules.values()):
        return []
    if are_enforced:
        return ["Shadow rules are treated as enforced."]
    return [
        f"Shadow rules decide nothing here. Calls that they would change: {comparison.shadowed:,}. "
        "--with-shadow treats them as enforced."
    ]


def show_comparison(
    comparison: Comparison, since: datetime, notes: list[str], as_json: bool
) -> None:
    """With JSON, only the list goes to the standard output."""
    reversals = comparison.reversals
    if as_json:
        _print_json([*map(_entry, reversals)])
    for rank, group in groupby([] if as_json else reversals, key=lambda each: each.rank):
        rows = [*map(_row, group)]
        typer.echo(f"{_HEADINGS[rank]} ({len(rows):,}):")
        print_columns(rows[:_SHOWN])
        typer.echo(
            f"  And {len(rows) - _SHOWN:,} more. --json lists all.\n" if rows[_SHOWN:] else ""
        )
    said = [
        f"Calls since {since:%Y-%m-%d %H:%M} UTC that would change: "
        f"{len(reversals):,} of {comparison.compared:,}.",
        *(f"Not replayed, {why}: {count:,}." for why, count in comparison.left_out.items()),
    ]
    if comparison.inferred:
        said.append(
            f"Calls with no recorded grounds: {comparison.inferred:,}. They are compared by "
            "whether they had a card, and as if all of their thread had come before them."
        )
    typer.echo("\n".join([*said, *notes]), err=as_json)


def _account(ruling: CallRuling) -> list[str]:
    return [*ruling.reasons(in_full=True), *filter(None, [_signers(ruling)])]


def _signers(ruling: CallRuling) -> str:
    panels = [
        words(members) if len(members) == 1 else f"{quorum} of {words(members) or 'nobody'}"
        for members, quorum in ruling.panels
    ]
    needed = ", and ".join(panels) or words(ruling.approvers)
    barred = {member for members, _ in ruling.panels for member in members} - {*ruling.approvers}
    but = f" Having asked, {words(sorted(barred))} may not." if barred else ""
    return f"To sign: {needed}.{but}" if needed else ""


def _facts(call: PastCall) -> dict[str, Any]:
    facts = vars(call) | {"at": call.at.isoformat()}
    return {name: value for name, value in facts.items() if name != "ruling"}


def _entry(reversal: Reversal) -> dict[str, Any]:
    before, after = reversal.before, reversal.after
    return _facts(reversal.call) | {
        "before": before.decision,
        "after": after.decision,
        "before_grounds": before.model_dump(),
        "after_grounds": after.model_dump(),
    }


def _row(reversal: Reversal) -> list[str]:
    call, after = reversal.call, reversal.after
    why = after.fault or after.rule or after.refusal or f"{after.mode}, from {after.source}"
    totals = "".join(f", {name} = {value}" for name, value in after.totals.items())
    cause = f"{'a grant' if after.granted_by else why.removesuffix('.')}{totals}. {_signers(after)}"
    cells = [call.call_id, f"{call.at:%Y-%m-%d %H:%M}", call.channel, call.line[:60], call.outcome]
    return ["", *map(words, [*cells, cause])]


def _print_lines(lead: str, lines: Iterable[str]) -> None:
    typer.echo("\n  ".join(map(words, [lead, *lines])))


def _print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))
