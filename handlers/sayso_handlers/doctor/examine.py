"""Every check, in order. A failure stops only the checks that depend on it."""

from collections.abc import AsyncIterator

from sayso.front_door import StoreError, open_front_door
from sayso.model.client import Model
from sayso.redaction import Redactor
from sayso.settings import ConfigError, Settings
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.slack_app import check_slack
from sayso_handlers.doctor.sources import check_tools


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    for finding in check_tools(settings):
        yield finding
    yield await _check_database(settings)
    async for finding in check_slack(settings):
        yield finding
    yield await _check_model(settings)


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
            problem = await model.problem_with(settings.agent.model)
        finally:
            await model.close()
    except ConfigError as error:
        problem = str(error)
    return Finding("fail" if problem else "ok", "model", problem or settings.agent.model)
