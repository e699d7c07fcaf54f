"""What an approval round trip costs in requests and calls. Its speed is for `make bench`."""

import json

import pytest

from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso_handlers.standins.model import call
from sayso_handlers.standins.model.prompt import CHARACTERS_PER_TOKEN
from tests.support.team import done


async def round_trip(team):
    team.model.script(call("read_item", name="api"), call("deploy", service="api"), done())
    thread = await team.ask()
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    await team.idle()


@pytest.mark.quick
async def test_a_round_trip_wastes_no_request_token_or_slack_call(team):
    await round_trip(team)
    warm = len(team.slack.calls)
    await round_trip(team)

    methods = [each.method for each in team.slack.calls[warm:]]
    assert len([method for method in methods if not method.endswith("setStatus")]) <= 8, methods
    first, second, third = (request.body for request in team.model.requests[3:])
    for earlier, later in [(first, second), (second, third)]:
        assert later | {"messages": later["messages"][: len(earlier["messages"])]} == earlier
    ours = [tool for tool in first["tools"] if tool["name"] in LOOP_TOOLS]
    assert len(first["system"][0]["text"] + json.dumps(ours)) < 1_500 * CHARACTERS_PER_TOKEN
