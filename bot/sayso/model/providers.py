"""The SDK's client for the configured provider."""

from importlib.util import find_spec
from typing import Any

import anthropic

from sayso.settings import ConfigError, Settings
from sayso.settings.provider import Provider

_SIGNS_WITH = {"bedrock": "botocore", "vertex": "google.auth"}
_SILENCE = 300  # Seconds, after which a stream counts as broken.


def connect(settings: Settings) -> Any:
    provider, env = settings.provider, settings.env
    key, url = provider.key, provider.url
    if provider.name == "local":  # Anthropic's own key must not go to another server.
        return anthropic.AsyncAnthropic(api_key=key or "none", **_options(provider, url))
    if provider.name == "anthropic":
        if not (key := key or env.anthropic_api_key):
            raise ConfigError("ANTHROPIC_API_KEY is not set. Put it in the environment or .env.")
        options = _options(provider, url or env.anthropic_base_url)
        return anthropic.AsyncAnthropic(api_key=key, **options)
    if not key and not _is_installed(_SIGNS_WITH.get(provider.name, "anthropic")):
        problem = f'without a `key`, it needs `pip install "anthropic[{provider.name}]"`.'
        raise settings.error("provider", problem)
    shared = _options(provider, url)
    try:
        if provider.name == "bedrock":
            return anthropic.AsyncAnthropicBedrockMantle(
                aws_region=provider.region, api_key=key, **shared
            )
        if provider.name == "vertex":
            place: dict[str, Any] = {"region": provider.region, "project_id": provider.project}
            given = {name: value for name, value in place.items() if value}
            return anthropic.AsyncAnthropicVertex(access_token=key, **given, **shared)
        return anthropic.AsyncAnthropicFoundry(resource=provider.resource, api_key=key, **shared)
    except (anthropic.AnthropicError, ValueError) as error:
        raise settings.error("provider", str(error)) from None


def _options(provider: Provider, url: str | None) -> dict[str, Any]:
    workspace = provider.workspace_id
    return {
        "base_url": url,
        "default_headers": {"anthropic-workspace-id": workspace} if workspace else None,
        "max_retries": 0,  # Retries are the loop's business, since they must outlive a restart.
        "http_client": anthropic.DefaultAioHttpClient(),  # It takes less CPU than the default.
        "timeout": anthropic.Timeout(_SILENCE, connect=5),
    }


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
