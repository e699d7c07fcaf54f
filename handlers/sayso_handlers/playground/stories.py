"""The scenarios in `evals/` beside a config. Each is a suggested request, and the script for it."""

import re
import sys
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from sayso.settings import ConfigError
from sayso_handlers.evals.files import read_scenario, scenario_files
from sayso_handlers.evals.made_up_ids import channel_id
from sayso_handlers.evals.scenario import ModelScript, Scenario

from .script import Guide, Move, Script, is_declined, sum_up
from .suggestions import POST_AS, Suggestion


def read_stories(config: Path) -> tuple[list[Suggestion], list[Guide]]:
    """Of several scenarios with one request, the first stands for all."""
    stories: dict[str, Scenario] = {}
    for scenario in _scenarios(config.with_name("evals")):
        stories.setdefault(_as_typed(scenario), scenario)
    guides = [_guide(each, each.script) for each in stories.values() if each.script]
    return [*map(_suggestion, stories.values())], guides


def _scenarios(folder: Path) -> Iterator[Scenario]:
    for file in scenario_files(folder) if folder.is_dir() else ():
        try:
            yield read_scenario(file)
        except ConfigError as mistake:  # The bot can do without it.
            print(f"Left out of the suggestions: {mistake}", file=sys.stderr)


def _as_typed(scenario: Scenario) -> str:
    request = scenario.request
    return f"{POST_AS} {request.app} {request.text}" if request.app else request.text


def _suggestion(scenario: Scenario) -> Suggestion:
    channel, file = channel_id(scenario.request.channel or "#general"), scenario.request.file
    attached = (file.name, b64encode(file.read_bytes()).decode()) if file else None
    return Suggestion(channel, _as_typed(scenario), scenario.about, attached)


def _guide(scenario: Scenario, script: ModelScript) -> Guide:
    """It takes the request's words on a line of their own, however they are punctuated."""
    words = r"\W+".join(re.findall(r"\w+", scenario.request.text)) or re.escape(
        scenario.request.text
    )
    pattern, is_for_post = rf"(?m)^(?:@you)?\W*{words}\W*$", bool(scenario.request.app)
    return Guide(pattern, (), lambda _: _play(script), _as_typed(scenario), is_for_post)


def _play(script: ModelScript) -> Script:
    """After a denial, an edit or a failure, its ending would be untrue, so it is left out."""
    for turn in script.turns:
        if turn.text and not turn.calls:
            return turn.text
        reason = turn.text or ""
        for call in turn.calls:
            if call.tool == "done":
                return str(call.arguments.get("summary", ""))
            if call.tool == "think":
                reason = call.arguments.get("thought", "")
                continue
            result = yield Move(call.tool, dict(call.arguments), reason)
            if is_declined(result) or result.was_edited:
                return sum_up(result, "" if result.was_edited else "OK, I'll leave it there.")
    return "The scenario's script ends here."
