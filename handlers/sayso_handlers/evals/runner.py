"""Running scenarios through the real agent."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.agent.definition.definition import Definition
from sayso.facade.conversations import open_front_door
from sayso.facade.policy import LOOP_TOOLS
from sayso.model.client import Model
from sayso.runtime.app import Agent
from sayso.runtime.mcp_servers import discover_tools
from sayso.settings import ConfigError, Settings, load_tools
from sayso_handlers.evals.canned import Pantry
from sayso_handlers.evals.directory import ScenarioDirectory
from sayso_handlers.evals.files import check_names
from sayso_handlers.evals.people import People, Stuck
from sayso_handlers.evals.prompter import Prompter
from sayso_handlers.evals.report import ScenarioResult
from sayso_handlers.evals.scenario import ModelScript, Scenario
from sayso_handlers.evals.scoring import Trial, score, written
from sayso_handlers.evals.staging import channel_of, has_model, on_stand_in, staged
from sayso_handlers.evals.thread import ScenarioThread
from sayso_handlers.standins.model import ModelServer


async def evaluate(
    settings: Settings, scenarios: Mapping[Path, Scenario], *, repeat: int, scripted: bool
) -> AsyncIterator[ScenarioResult]:
    """Every file is checked before any is run, so that a mistake costs nothing."""
    scripts = {file: _script(file, each, settings, scripted) for file, each in scenarios.items()}
    definition = await discover_tools(Definition(settings, load_tools(settings, LOOP_TOOLS)))
    for file, scenario in scenarios.items():
        check_names(file, scenario, definition)
    for file, scenario in scenarios.items():
        trials = [await _trial(definition, scenario, scripts[file]) for _ in range(repeat)]
        yield ScenarioResult(file, scripts[file] is not None, trials)


def _script(file: Path, scenario: Scenario, settings: Settings, forced: bool) -> ModelScript | None:
    """None if the real model is to answer."""
    script = scenario.script
    if has_model(settings) and not forced:
        return script if script and script.only else None
    if script is None:
        advice = "Drop --scripted" if has_model(settings) else "Set ANTHROPIC_API_KEY"
        raise ConfigError(f"{file}: there is no model to run it on. {advice}, or add a [script].")
    return script


async def _trial(real: Definition, scenario: Scenario, script: ModelScript | None) -> Trial:
    channel, problems = channel_of(scenario), list[str]()
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="sayso-eval-")))
        settings = staged(real.settings, scenario, folder)
        channel_settings = settings.channel(channel)
        if script:
            server = await stack.enter_async_context(ModelServer())
            server.respond = prompter = Prompter(script, channel_settings.conduct.protocol)
            settings, problems = on_stand_in(settings, channel, server), prompter.problems
        model = Model(settings, real.redactor)
        stack.push_async_callback(model.close)
        if not script:
            await model.check(channel_settings.conduct.model)

        door = await stack.enter_async_context(open_front_door(settings))
        pantry, thread = Pantry(scenario.results), ScenarioThread(door)
        directory = ScenarioDirectory(scenario, real.settings.members)
        definition = Definition(settings, pantry.stand_ins(real.tools), real.troubles)
        working = asyncio.create_task(
            Agent(definition, door, model, directory, thread.deliver).run()
        )
        try:
            async with asyncio.timeout(scenario.timeout):
                await People(scenario, door, thread, directory).play(
                    channel_settings.approval_timeout
                )
        except Stuck as why:
            problems.append(str(why))
        except TimeoutError:
            problems.append(f"timeout: it did not end within {scenario.timeout:g} seconds.")
        finally:
            working.cancel()
            await asyncio.wait([working])
        if not working.cancelled():
            working.result()
        problems += [f"results: nothing is canned for {written(call)}." for call in pantry.missed]
        return score(scenario.expect, await thread.view(), problems, is_scripted=bool(script))
