import os

import pytest
from anthropic import AsyncAnthropic
from slack_sdk.web.async_client import AsyncWebClient

from sayso_handlers.standins.model import ModelServer
from sayso_handlers.standins.slack import SlackServer


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """The SDKs would take keys, addresses and proxies from the environment."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "SLACK_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture
async def slack():
    async with SlackServer() as server:
        server.add_user("U0ANA", "Ana", tz="Asia/Tokyo")
        server.add_user("U0BEN", "Ben")
        server.add_channel("C0OPS", "ops")
        server.add_group("S0ONCALL", "oncall", ["U0BEN"])
        yield server


@pytest.fixture
def web(slack):
    return AsyncWebClient(token=slack.bot_token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
async def model():
    async with ModelServer() as server:
        yield server


@pytest.fixture
async def claude(model):
    async with AsyncAnthropic(api_key=model.api_key, base_url=model.url, max_retries=0) as client:
        yield client
