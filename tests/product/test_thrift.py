"""What an approval round trip costs in requests and calls. Its speed is for `make bench`."""

import json
import re
from importlib.util import find_spec

import pytest

from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso_handlers.standins.model import call
from sayso_handlers.standins.model.prompt import CHARACTERS_PER_TOKEN
from tests.support.team import data_in, done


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


WATCH = '''
import sys
from pathlib import Path

from sqlalchemy import Engine, event

from sayso import tool

statements = Path("statements").open("w", buffering=1)
event.listen(Engine, "connect", lambda link, _: link.set_trace_callback(statements.write))


@tool(risk="read")
def loaded() -> str:
    """List the packages that are loaded."""
    return " ".join({name.partition(".")[0] for name in sys.modules})
'''
LIBRARIES_OF_FEATURES = {
    *("alembic", "cel", "chardet", "cryptography", "duckdb", "jsonschema", "matplotlib", "mcp"),
    *("openpyxl", "PIL", "psycopg", "pypdf"),
}
TABLES_OF_FEATURES = {
    *("bulk_rows", "bulks", "chunks", "client_requests", "credentials", "ledger", "schedules"),
    *("sign_ins", "tool_lists", "undos"),
}


async def test_features_that_are_not_used_load_no_library_and_read_no_table(office):
    with (office.folder / "ops_tools.py").open("a") as tools:
        tools.write(WATCH)
    assert (await office.command("migrate"))[0] == 0
    await office.start(installed=True)
    at_start = len((office.folder / "statements").read_text())
    await round_trip(office)
    office.model.script(call("loaded"), done())
    await (await office.ask()).says("All done.")

    loaded = set(data_in(office.model.requests[-1].results[0]).split())
    assert "anthropic" in loaded and not loaded & LIBRARIES_OF_FEATURES
    assert all(map(find_spec, LIBRARIES_OF_FEATURES))
    sent = (office.folder / "statements").read_text()[at_start:]
    tables = set(re.findall(r"(?:FROM|INTO|UPDATE|JOIN) (\w+)", sent))
    assert "calls" in tables and not tables & TABLES_OF_FEATURES
    assert {name for (name,) in office.query("SELECT name FROM sqlite_master")} > TABLES_OF_FEATURES
