import socket
from contextlib import AsyncExitStack

import pytest

from tests.support.caller import CONFIG, Caller
from tests.support.team import CY


@pytest.fixture
async def caller(tmp_path_factory):
    """Its Sayso is dead, unless the test also has `team`."""
    async with AsyncExitStack() as stack:
        dead = stack.enter_context(socket.socket())
        dead.bind(("127.0.0.1", 0))
        caller = Caller(tmp_path_factory.mktemp("caller"), stack)
        caller.variables["SAYSO_URL"] = f"http://127.0.0.1:{dead.getsockname()[1]}"
        yield caller


@pytest.fixture
async def team(office, caller):
    office.slack.add_group("S0LEADS", "leads", [CY])
    office.approving_groups = {"S0LEADS"}
    office.configure(CONFIG)
    await office.start()
    caller.variables["SAYSO_URL"] = office.url
    yield office
    assert office.model.requests == []
