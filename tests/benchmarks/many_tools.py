"""Real servers' 600 tools in one channel: what a request weighs, and what `find_tools` finds."""

import json
import lzma
import time
import tomllib
from contextlib import AsyncExitStack, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.agent.definition.definition import Definition
from sayso.runtime.mcp_servers import discover_tools
from sayso.settings import load_settings
from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.model.prompt import CHARACTERS_PER_TOKEN, flatten
from tests.benchmarks.figures import spread, table, target
from tests.benchmarks.parts import part
from tests.support.mcp_scripted_server import scripted_server
from tests.support.process import eventually
from tests.support.team import OPS, Team, done

LISTS = Path(__file__).with_name("tool_lists")
_AT_ONCE = 10


@part(most_queries=2)
async def many_tools(_, most_queries=None):
    lists = json.loads(lzma.decompress((LISTS / "tools.json.xz").read_bytes()))
    written = tomllib.loads((LISTS / "queries.toml").read_text())
    halves = {half: dict([*queries.items()][:most_queries]) for half, queries in written.items()}
    async with AsyncExitStack() as stack:
        config = '[defaults]\ntools = { "*__*" = "auto" }\n'
        for name, tools in lists.items():
            server = await stack.enter_async_context(scripted_server(*tools))
            config += server.config.replace("[mcp.wiki]", f"[mcp.{name}]")
        folder = Path(stack.enter_context(TemporaryDirectory()))
        stack.enter_context(redirect_stdout(StringIO()))  # A team prints its log as it ends.
        team = await stack.enter_async_context(Team(folder))
        (folder / "sayso.toml").write_text(config)
        await team.start()
        await eventually(lambda: team.log.count("MCP server connected") == len(lists))
        results = {half: await _search(team, queries) for half, queries in halves.items()}
        team.assert_well_behaved()
        settings = load_settings(folder / "sayso.toml")
        definition = await discover_tools(Definition(settings, {}), patience=None)
    catalog = definition.offering(OPS, None, is_attended=True).catalog
    _report_sizes(team.model.requests[0].body, catalog)
    _report_ranks(results)
    took = [_milliseconds(catalog.search, query) for query in halves["held_out"].values()]
    sizes = [len(text) / CHARACTERS_PER_TOKEN for text in results["held_out"].values()]
    print(f"A search takes {spread(took)} ms, and its result {spread(sizes, 0)} tokens.")


async def _search(team, queries):
    """What the model is given for each query, by the tool that it is after."""
    results, names = {}, [*queries]
    for at in range(0, len(names), _AT_ONCE):
        some = names[at : at + _AT_ONCE]
        searches = (call("find_tools", query=queries[name]) for name in some)
        team.model.script(ScriptedReply(*searches), done())
        await (await team.ask()).says("All done.")
        results |= zip(some, (each.text for each in team.model.requests[-1].results), strict=True)
    return results


def _report_sizes(sent, catalog):
    """Beside the same request with every definition in it, as below the threshold."""
    own = [t for t in sent["tools"] if t["name"] not in (catalog.finder.name, catalog.bridge.name)]
    whole = sent | {"tools": [*own, *catalog.definitions.values()]}
    tokens = [sum(part.tokens for part in flatten(body)) for body in (whole, sent)]
    sizes = [len(json.dumps(body, separators=(",", ":"))) for body in (whole, sent)]
    table(
        [f"A first request, with {len(catalog.definitions)} tools", "All sent", "`find_tools`"],
        ["Prompt tokens", *(f"{each:,}" for each in tokens)],
        ["Bytes", *(f"{each:,}" for each in sizes)],
    )
    share = tokens[1] / tokens[0]
    target("Its share of the prompt tokens", f"{share:.1%}", share < 0.1)


def _report_ranks(results):
    rows = []
    for half, texts in results.items():
        defined = {name: _defined_in(text) for name, text in texts.items()}
        first = sum(found[:1] == [name] for name, found in defined.items())
        missed = [name for name, found in defined.items() if name not in found[:5]]
        named = sum(name in _only_named_in(texts[name]) for name in missed)
        rows.append([half, len(texts), first, len(texts) - len(missed), named])
        print(f"Missed in {half}: {', '.join(missed)}\n")
    table(["Queries", "", "First", "In the top five", "Missed, but named"], *rows)
    for half, total, _, hits, _ in rows:
        target(f"In the top five, of {half}", f"{hits} of {total}", hits >= 0.9 * total)


def _defined_in(result):
    return [json.loads(line)["name"] for line in result.split("\n") if line.startswith("{")]


def _only_named_in(result):
    return result.split("\n")[-1].removesuffix("]").rpartition(": ")[2].split(", ")


def _milliseconds(search, query):
    start = time.perf_counter()
    search(query)
    return (time.perf_counter() - start) * 1000
