"""Finding and reading scenario files. A mistake is a ConfigError that names the file and key."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from sayso.agent.definition.definition import Definition
from sayso.facade.policy import READERS
from sayso.settings import ConfigError
from sayso.settings.errors import did_you_mean, key_path
from sayso.settings.explain import explain
from sayso.settings.files import read_toml
from sayso_handlers.evals.made_up_ids import channel_id
from sayso_handlers.evals.scenario import Scenario
from sayso_handlers.evals.staging import channel_of


def read_scenarios(paths: Iterable[Path], config: Path) -> dict[Path, Scenario]:
    return {file: read_scenario(file) for path in paths for file in _files_at(path, config)}


def _files_at(path: Path, config: Path) -> list[Path]:
    if not path.exists():
        raise ConfigError(f"{path}: no such file or folder.")
    if not path.is_dir():
        return [path]
    files = [file for file in scenario_files(path) if not file.samefile(config)]
    if not files:
        raise ConfigError(f"{path}: this folder has no scenario files (*.toml).")
    return files


def scenario_files(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() == ".toml" and file.is_file() and not file.name.startswith(".")
    ]


def read_scenario(file: Path) -> Scenario:
    try:
        return Scenario.model_validate(read_toml(file), context={"folder": file.parent})
    except ValidationError as error:
        raise ConfigError(f"{file}: {explain(error, Scenario)}") from None


def check_names(file: Path, scenario: Scenario, definition: Definition) -> None:
    """A misspelt channel would be tested under the wrong policy, and a misspelt tool not at all."""
    channels, written = definition.settings.channels, scenario.request.channel or ""
    channel = channel_of(scenario)
    is_name = written and channel.startswith("C") and channel != written.upper()
    if is_name and channel not in map(channel_id, channels):
        advice = did_you_mean(written, channels, "Leave it out to use [defaults].")
        raise ConfigError(f"{file}: request.channel: the config has no such channel. {advice}")
    app = scenario.request.app
    triggers = [t for key, c in channels.items() if channel_id(key) == channel for t in c.triggers]
    if app and app not in (apps := [trigger.app for trigger in triggers]):
        advice = did_you_mean(app, apps, "Its post would start no run.")
        raise ConfigError(f"{file}: request.app: no trigger of that channel names it. {advice}")
    expect, known = scenario.expect, [*definition.tools, *READERS]
    named = {
        "results": [each.tool for each in scenario.results],
        "expect.calls": [each.tool for each in expect.calls],
        "expect.never": [each.tool for each in expect.never],
        "expect.cards": [*(expect.cards or ())],
    }
    for key, names in named.items():
        for index, name in enumerate(names):
            if name not in known:
                trouble = definition.troubles.get(name.partition("__")[0])
                advice = did_you_mean(name, known, "`sayso tools` lists the names.")
                advice = f"Its server is out of order. {trouble}" if trouble else advice
                where = f"{key}{key_path(index)}"
                raise ConfigError(f"{file}: {where}: there is no tool {name}. {advice}")
