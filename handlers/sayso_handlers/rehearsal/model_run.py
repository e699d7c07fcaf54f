"""One run of the real loop on the real model: a read, a write that asks, and an answer."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from sayso.agent.definition.definition import Definition
from sayso.domain.events import EventKind
from sayso.domain.messages import Ending, Failure, Reply
from sayso.domain.money import dollars
from sayso.domain.transitions import StopReason
from sayso.facade.conversations import open_front_door
from sayso.runtime.app import Agent
from sayso.settings import Conduct, ConfigError, Mode, Settings
from sayso.settings.schema import AgentTable, Limits, Scope
from sayso_handlers.evals.directory import ScenarioDirectory
from sayso_handlers.evals.people import People, Stuck
from sayso_handlers.evals.scenario import PersonMove, Scenario, ScenarioRequest
from sayso_handlers.evals.thread import ScenarioThread, ThreadView
from sayso_handlers.rehearsal.meter import LONGEST_REPLY, MeteredModel, ModelExchange
from sayso_handlers.rehearsal.observations import REPORT_IT, Observation
from sayso_tools.python.decorator import make_tool

_SCENARIO = Scenario(
    timeout=180,
    request=ScenarioRequest(
        text="We need 100 crates in stock. Count what we have, order what is missing in one "
        "order, and tell me how many you ordered."
    ),
    then=(PersonMove(click="approve"),),
)
_KEPT = (
    *("model", "fallback_model", "review_model"),
    *("protocol", "finish", "effort", "show_thinking"),
)
_OR_ELSE = "Otherwise, please send Sayso's maintainers the `--report` file."
_UNRELIABLE = "Run this again. If it recurs, set `model` to one that is better with tools."


def count_stock() -> str:
    """List what is on each shelf."""
    # Long enough for any model's cache, some of which take no prompt under 4,096 tokens.
    empty = [f"Shelf {number} holds nothing but spare labels." for number in range(4, 450)]
    full = [f"Shelf {number} holds {n} crates." for number, n in enumerate((17, 29, 42), start=1)]
    return "\n".join(full + empty)


def order_crates(crates: int) -> str:
    """Order more crates from the supplier."""
    return f"Ordered {crates}."


_TOOLS = {
    "count_stock": make_tool(count_stock, risk="read", pins_code=False),
    "order_crates": make_tool(order_crates, risk="write", pins_code=False),
}


async def check_model(settings: Settings, conduct: Conduct) -> list[Observation]:
    """`settings` must name a throwaway database. Of `conduct`, only the choice of model counts."""
    agent = AgentTable(
        **{key: getattr(conduct, key) for key in _KEPT},
        review="writes",
        max_tokens=min(conduct.max_tokens or LONGEST_REPLY, LONGEST_REPLY),
    )
    modes = Scope(tools={"count_stock": Mode.AUTO, "order_crates": Mode.ASK})
    changes = {"agent": agent, "defaults": modes, "limits": Limits(model_retries=2)}
    settings = settings.model_copy(update=changes)
    try:
        model = MeteredModel(settings)
    except ConfigError as error:
        remedy = "Set the key, or correct [provider]."
        return [Observation("fail", "model", "It cannot be asked", remedy, str(error))]
    try:
        view = await _play(settings, model)
    finally:
        await model.close()
    turns = [each for each in model.exchanges if not each.is_review]
    rows = [_loop(view, turns)]
    if any(isinstance(each.reply, Reply) for each in turns):
        reviews = [each for each in model.exchanges if each.is_review]
        rows += [_thinking(turns), _cache(settings, turns), _reviewer(view, conduct, reviews)]
        rows += _setbacks(model.exchanges)
    used, cost = model.used, model.cost_usd
    spent = f"{used.prompt:,} tokens in and {used.output_tokens:,} out"
    return [*rows, Observation("ok", "spent", spent + (f", {dollars(cost)}" if cost else ""))]


async def _play(settings: Settings, model: MeteredModel) -> ThreadView:
    async with open_front_door(settings) as door:
        thread, directory = ScenarioThread(door), ScenarioDirectory(_SCENARIO, ())
        agent = Agent(Definition(settings, _TOOLS), door, model, directory, thread.deliver)
        working = asyncio.create_task(agent.run())
        try:
            with suppress(Stuck, TimeoutError):  # The record shows how far it got.
                async with asyncio.timeout(_SCENARIO.timeout):
                    await People(_SCENARIO, door, thread, directory).play(float("inf"))
        finally:
            working.cancel()
            await asyncio.wait([working])
        if not working.cancelled():
            working.result()
        return await thread.view()


def _loop(view: ThreadView, turns: list[ModelExchange]) -> Observation:
    started = {event["tool"] for event in view.events(EventKind.CALL_STARTED)}
    ending = view.runs[-1]["stop_reason"] if view.runs else None
    if started >= {*_TOOLS} and view.events(EventKind.CARD_RAISED) and ending == StopReason.DONE:
        return Observation("ok", "loop", "It read, asked before it wrote, and finished")
    if turns and isinstance(failure := turns[-1].reply, Failure):
        problem, _, said = failure.problem.partition(" It said: ")
        remedy = "The log above has the cause. `sayso doctor` checks the key and the models' names."
        return Observation("fail", "loop", problem, remedy, said)
    missing = ", ".join(sorted({*_TOOLS} - started))
    message = f"The run ended as {ending}" if ending else "The run did not end"
    message += f", and never ran {missing}" if missing else ""
    return Observation("fail", "loop", message, _UNRELIABLE)


def _thinking(turns: list[ModelExchange]) -> Observation:
    replies = [each.reply for each in turns if isinstance(each.reply, Reply)]
    if any(isinstance(each.reply, Failure) and each.reply.thinking_rejected for each in turns):
        message = "The API would not take its blocks back, so Sayso left them out"
        remedy = f"If a gateway stands before the API, it must not change requests. {_OR_ELSE}"
        return Observation("fail", "thinking", message, remedy)
    if any(reply.thinking_altered for reply in replies):
        message = "It held what looked like a secret, so Sayso left it out"
        return Observation("warn", "thinking", message, "Check that no secret is a common word.")
    if any(each.carried_thinking and isinstance(each.reply, Reply) for each in turns):
        return Observation("ok", "thinking", "Its blocks were accepted back")
    return Observation("skip", "thinking", "There was none to send back")


def _cache(settings: Settings, turns: list[ModelExchange]) -> Observation:
    tokens = [each.reply.tokens for each in turns if isinstance(each.reply, Reply)]
    if read := sum(each.cache_read_tokens for each in tokens):
        share = read / sum(each.prompt for each in tokens)
        return Observation("ok", "cache", f"{share:.0%} of the prompts' tokens came from it")
    if settings.agent.protocol == "prefix" or settings.provider.name == "local":
        return Observation("skip", "cache", "Sayso does not count on one with this model")
    if len(tokens) < 3:
        return Observation("skip", "cache", "There were too few turns to tell")
    message = "It was never hit, so every turn pays for the whole thread"
    remedy = f"If a gateway stands before the API, it must pass `cache_control` on. {_OR_ELSE}"
    return Observation("fail", "cache", message, remedy)


def _reviewer(view: ThreadView, conduct: Conduct, reviews: list[ModelExchange]) -> Observation:
    if not reviews:
        return Observation("skip", "reviewer", "There was no write to review")
    verdicts = [event.get("verdict", "") for event in view.events(EventKind.REVIEWED)]
    if verdicts and all(verdicts):
        return Observation("ok", "reviewer", f"Its verdict was {', then '.join(verdicts)}")
    last = reviews[-1].reply
    why = last.problem if isinstance(last, Failure) else ""
    remedy = "Set `review_model` to a model that this key can use, and that can answer in JSON."
    if conduct.review == "off":
        message = "It gave no verdict. Reviews are off here, but judgments use the same model"
        return Observation("warn", "reviewer", message, remedy, why)
    message = "It gave no verdict, so every write would ask a person"
    return Observation("fail", "reviewer", message, remedy, why)


def _setbacks(exchanges: list[ModelExchange]) -> Iterator[Observation]:
    replies = [each.reply for each in exchanges if isinstance(each.reply, Reply)]
    if refusals := [reply for reply in replies if reply.ending is Ending.REFUSED]:
        message = f"The model declined a harmless request ({refusals[0].detail or 'no category'})"
        yield Observation("fail", "refusals", message, f"Try another `model`. {REPORT_IT}")
    else:
        yield Observation("ok", "refusals", "There were none")
    if any(each.reply.before for each in exchanges):
        message = "The fallback model had to answer, since the first was overloaded or declined"
        yield Observation("warn", "fallback", message, "If that recurs, choose another `model`.")
