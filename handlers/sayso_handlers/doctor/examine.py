"""Every check, in order. A failure stops only the checks that depend on it."""

from collections.abc import AsyncIterator

from sayso.facade.conversations import StoreError, open_front_door
from sayso.facade.overrides import EVERYWHERE, Overrides, read_overrides
from sayso.model.client import CannotConfirm, Model
from sayso.redaction import Redactor
from sayso.settings import ConfigError, Settings
from sayso.settings.errors import key_path
from sayso.settings.prices import price_of
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.places import all_places
from sayso_handlers.doctor.replicas import check_replicas
from sayso_handlers.doctor.sandbox import check_sandbox
from sayso_handlers.doctor.sign_in import check_sign_in
from sayso_handlers.doctor.slack_app import check_slack
from sayso_handlers.doctor.sources import check_tools
from sayso_handlers.doctor.timers import idle_timers


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    database = await _check_database(settings)
    yield database
    for finding in await check_replicas(settings) if database.status == "ok" else ():
        yield finding
    overrides = await read_overrides(settings) if database.status == "ok" else Overrides()
    for channel in overrides.paused:
        where = "everywhere" if channel == EVERYWHERE else f"in {channel}"
        yield Finding("warn", "policy", f"Sayso is paused {where}. `/sayso resume` ends that.")
    places = await all_places(settings, overrides.changes)
    definition, findings = await check_tools(settings, places)
    for finding in (*findings, *await check_sandbox(definition, places), *idle_timers(settings)):
        yield finding
    async for finding in check_sign_in(settings, has_database=database.status == "ok"):
        yield finding
    async for finding in check_slack(definition, places):
        yield finding
    yield await _check_model(settings)
    for model in _models(settings):
        if settings.provider.name != "local" and price_of(model, settings.prices) is None:
            advice = f"Give its `input` and `output` under [{key_path('prices', model)}]."
            problem = f"{model} has no known price, so its cost is not counted."
            yield Finding("warn", "prices", f"{problem} {advice}")


async def _check_database(settings: Settings) -> Finding:
    try:
        async with open_front_door(settings):
            place = settings.env.database_file or "PostgreSQL"
            return Finding("ok", "database", f"{place} is up to date")
    except StoreError as error:
        advice = "Check SAYSO_DATABASE_URL, and that this user can write there."
        return Finding("fail", "database", f"{str(error).rstrip('.')}. {advice}")


async def _check_model(settings: Settings) -> Finding:
    try:
        model = Model(settings, Redactor(settings.secret_values))
        try:
            problems = [await model.problem_with(name) for name in _models(settings)]
            problem = next(filter(None, problems), None)
        finally:
            await model.close()
    except CannotConfirm as error:
        return Finding("warn", "model", f"{error} `sayso doctor --live` tries it.")
    except ConfigError as error:
        problem = str(error)
    return Finding("fail" if problem else "ok", "model", problem or ", ".join(_models(settings)))


def _models(settings: Settings) -> list[str]:
    names = []
    for place in settings.places:
        conduct = settings.channel(place).conduct
        reviewer = None if conduct.review == "off" else conduct.review_model
        names += [conduct.model, conduct.fallback_model, reviewer]
    return [*dict.fromkeys(filter(None, names))]
