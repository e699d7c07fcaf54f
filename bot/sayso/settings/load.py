"""From the files and the environment to Settings."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from sayso.domain.ids import is_dm
from sayso.redaction import Redactor
from sayso.settings.conditions import totals_in
from sayso.settings.conduct import merged
from sayso.settings.environment import SHORTEST_SECRET, SIGN_IN_SECRETS, TOKENS, read_environment
from sayso.settings.errors import ConfigError, did_you_mean, key_path
from sayso.settings.explain import explain
from sayso.settings.files import read_dotenv, read_toml
from sayso.settings.model import Settings
from sayso.settings.prices import price_of
from sayso.settings.provider import CLOUD_SECRETS
from sayso.settings.schema import AgentTable, ConfigFile
from sayso.settings.variables import expand_all, names_read_by
from sayso_tools.support.fingerprints import digest

_TOOL_SOURCES = ("tools", "mcp", "connections")
"""The tables whose variables count as secrets."""


def load_settings(
    path: Path, environ: Mapping[str, str] = os.environ, *, draft: Path | None = None
) -> Settings:
    """Read the config at `path` and the .env beside it, or raise ConfigError.

    A `draft` is read as though it had been copied to `path`.
    """
    path = path.absolute()
    written = read_toml(draft or path)
    dotenv = read_dotenv(path.parent / ".env", environ)
    variables = {**dotenv, **environ}
    env = read_environment(variables, path.parent)
    address = {"public_url": env.sayso_public_url} if env.sayso_public_url else {}
    try:
        # `secrets` holds names. Expanding one would put the secret in the name's place.
        expanded = {
            key: value if key == "secrets" else expand_all(value, variables, key)
            for key, value in (written | address).items()
        }
        config = ConfigFile.model_validate(expanded, context={"folder": path.parent})
        _check_secrets(config, variables)
    except ValueError as error:
        problem = explain(error) if isinstance(error, ValidationError) else str(error)
        raise ConfigError(Redactor(env.secret_values()).text(f"{path}: {problem}")) from None
    read_by_tools = names_read_by([written.get(table) for table in _TOOL_SOURCES])
    names = [*TOKENS, *SIGN_IN_SECRETS, *CLOUD_SECRETS, *config.secrets, *read_by_tools]
    secrets = [*env.secret_values(), *_values_of(names, environ, dotenv)]
    clients = [*config.mcp.values(), *config.connections.values()]
    keys = [config.provider.key, *(client.client_secret for client in clients)]
    keys += [token for client in config.clients.values() for token in client.token]
    secrets += [key for key in keys if key and len(key) >= SHORTEST_SECRET]
    settings = Settings(
        **dict(config.model_copy(update={"agent": _with_a_reviewer(config)})),
        path=path,
        env=env,
        digest=digest(to_jsonable_python(written))[:12],
        secret_values=tuple(dict.fromkeys(secrets)),
        dotenv=dotenv,
    )
    _check_prices(settings)
    _check_web_search(settings)
    _check_totals(settings)
    _check_clients(settings)
    for name in settings.connections.keys() & settings.mcp.keys():
        raise settings.error(key_path("connections", name), "an MCP server has this name too.")
    return settings


def _with_a_reviewer(config: ConfigFile) -> AgentTable:
    """Where the default reviewer may not exist, the agent's own model takes its place."""
    agent, model = config.agent, merged([config.agent, config.defaults]).model
    if "review_model" in agent.model_fields_set or config.provider.has_all_of_claude(model):
        return agent
    return agent.model_copy(update={"review_model": model})


def _check_web_search(settings: Settings) -> None:
    for key, scope in settings.scopes.items():
        if scope.web_search and not settings.provider.can_search:
            problem = f'the provider "{settings.provider.name}" has no web search. Remove this key.'
            raise settings.error(f"{key}.web_search", problem)


def _check_totals(settings: Settings) -> None:
    for key, rule in settings.all_rules.items():
        for name in totals_in(rule.when or ""):
            if name not in settings.totals:
                advice = did_you_mean(name, settings.totals, f"Define it under [totals.{name}].")
                raise settings.error(f"{key}.when", f"there is no total {name}. {advice}")


def _check_clients(settings: Settings) -> None:
    owners: dict[str, str] = {}
    for name, client in settings.clients.items():
        key = key_path("clients", name)
        if any(settings.client_of(f"{server}__") == name for server in settings.mcp):
            raise settings.error(key, "an MCP server has this name too.")
        if is_dm(client.channel) and client.channel.isupper():
            raise settings.error(f"{key}.channel", "name a channel, not a DM.")
        for token in client.token:
            if (owner := owners.setdefault(token, name)) != name:
                raise settings.error(f"{key}.token", f"{owner} has it too. Give each its own.")


def _check_prices(settings: Settings) -> None:
    for place in settings.places:
        conduct = settings.channel(place).conduct
        if conduct.budget.model_dump(exclude_none=True):
            for model in filter(
                None, [conduct.model, conduct.fallback_model, conduct.review_model]
            ):
                if price_of(model, settings.prices) is None:
                    problem = "a budget needs this model's price. Give its `input` and `output`."
                    raise settings.error(key_path("prices", model), problem)


def _check_secrets(config: ConfigFile, variables: Mapping[str, str]) -> None:
    for index, name in enumerate(config.secrets):
        key = key_path("secrets", index)
        if name not in variables:
            if name in variables.values():
                raise ValueError(f"{key}: this is a variable's value. List its name instead.")
            advice = did_you_mean(name, variables, "Set it in the environment or .env.")
            shown = name if name.isupper() else "this variable"  # It may be a pasted token.
            raise ValueError(f"{key}: {shown} is not set. {advice}")
        if len(variables[name].strip()) < SHORTEST_SECRET:
            raise ValueError(
                f"{key}: {name} is shorter than {SHORTEST_SECRET} characters, so redacting it "
                "would damage ordinary text. Use a longer value, or take it off the list."
            )


def _values_of(names: list[str], *sources: Mapping[str, str]) -> Iterator[str]:
    """A value in .env is still a secret when the environment overrides it."""
    for source in sources:
        for name in names:
            if len(value := source.get(name, "").strip()) >= SHORTEST_SECRET:
                yield value
