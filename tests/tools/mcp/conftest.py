from contextlib import asynccontextmanager

import pytest

from sayso.agent.definition.definition import Definition
from sayso.runtime.mcp_servers import running_servers
from sayso.settings import load_settings


@pytest.fixture
def serving(tmp_path):
    @asynccontextmanager
    async def serving(config, **variables):
        (tmp_path / "sayso.toml").write_text(config)
        definition = Definition(load_settings(tmp_path / "sayso.toml", variables), {})
        async with running_servers(definition, patience=None):
            yield definition

    return serving
