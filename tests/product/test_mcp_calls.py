"""What people see of an MCP tool's call: its card, its progress and its receipt."""

import pytest
from aiohttp import web

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import text_of
from tests.support.mcp import SDK, stdio
from tests.support.mcp_scripted_server import offer, said, scripted_server
from tests.support.process import eventually
from tests.support.team import ADMIN, BEN, OPS, done, think

PAGE = {
    "title": {"type": "string"},
    "price": {"type": "number", "multipleOf": 0.01},
    "public": {"type": "boolean", "default": True, "title": "Open to all"},
}
GATEWAY = said("504 Gateway Timeout", isError=True)


@pytest.fixture
async def wiki():
    async with scripted_server(offer("update", PAGE, title="Change a page")) as server:
        yield server


async def start(office, config, mode="allow", rules=""):
    office.configure(config, defaults=f'[defaults]\ntools = {{ "*__*" = "{mode}" }}\n{rules}')
    await office.start()
    await eventually(lambda: "MCP server connected" in office.log)


def update(**arguments):
    return ScriptedReply(think(), call("wiki__update", **arguments))


async def test_rules_and_the_card_see_a_default_that_is_not_sent(office, wiki):
    (office.folder / "owners.py").write_text(
        f'def of_page(arguments):\n    return ["{BEN}"] if arguments["public"] else []\n'
    )
    rule = '[[defaults.rules]]\ntool = "wiki__update"\nwhen = "args.public"\nmode = "ask"\n'
    await start(office, wiki.config, rules=f'{rule}approvers_from = "owners.py:of_page"\n')
    office.model.script(update(public=False), update(title="Prices", price=19.99), done())
    thread = await office.ask()
    card = await thread.card()
    given, _, defaults = text_of(card).partition("Not sent, so up to the server.")
    assert "Wiki: Change a page" in given and "Price: 19.99" in given
    assert "Open to all: yes" in defaults and "Open to all" not in given
    await office.restart()
    await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")
    assert wiki.calls == [{"public": False}, {"title": "Prices", "price": 19.99}]


async def test_an_edit_sends_no_default_either(office, wiki):
    await start(office, wiki.config, "ask")
    office.model.script(update(title="Prices"), done())
    thread = await office.ask()
    await thread.edit(await thread.card(), {"title": "Fees"})
    await thread.says("All done.")
    assert wiki.calls == [{"title": "Fees"}]


async def test_a_forbidden_default_stops_the_run(office):
    async with scripted_server(offer("update", {"space": {"default": "payroll"}})) as wiki:
        await start(office, wiki.config, rules='forbid = ["payroll"]\n')
        office.model.script(update())
        await (await office.ask()).says("safety rules")
        assert not wiki.calls


async def test_after_a_servers_error_only_the_unchanged_repeat_asks(office, wiki):
    await start(office, wiki.config)
    wiki.replies += [GATEWAY, said("Saved."), said("Saved."), said("Saved.")]
    office.model.script(*(update(title=title) for title in "ABAA"), done())
    thread = await office.ask()
    card = await thread.card()
    assert wiki.calls == [{"title": "A"}, {"title": "B"}]
    assert "The server reported an error for this same request" in text_of(card)
    told = office.model.requests[1].results[1]
    assert told.is_error and "may still have had an effect" in told.text and "504" in told.text
    await thread.click(card, "Approve")
    receipt = text_of(await thread.says("All done."))
    assert "The server reported an error: *Wiki: Change a page (title: A)*" in receipt
    assert "Failed" not in receipt
    assert len(wiki.calls) == 4  # Once it had succeeded, the tool's mode applied again.


async def test_a_repeat_asks_in_a_later_run_but_not_after_a_refusal(office, wiki):
    await start(office, wiki.config)
    wiki.replies += [web.Response(status=413, text="At most 1 MB"), GATEWAY]
    office.model.script(update(title="A"), done("Too big."))
    thread = await office.ask()
    assert "Failed: *Wiki" in text_of(await thread.says("Too big."))
    assert "At most 1 MB" in office.model.requests[1].results[1].text
    office.model.script(update(title="A"), done("It timed out."), update(title="A"))
    await thread.mention("try again")
    await thread.says("It timed out.")
    await thread.mention("and again")
    assert "could do it twice" in text_of(await thread.card())
    assert len(wiki.calls) == 2 and not thread.saying("can't tell")


async def test_a_twin_card_without_the_warning_is_withdrawn(office, wiki):
    await start(office, wiki.config, "ask")
    wiki.replies.append(GATEWAY)
    calls = [call("wiki__update", title=title) for title in "AAB"]
    office.model.script(ScriptedReply(think(), *calls), done())
    thread = await office.ask()
    first, twin, other = await thread.cards(3)
    await thread.click(first, "Approve")
    assert "needs a new card" in await thread.settled(twin)
    await thread.click(other, "Approve")
    await thread.says("All done.")
    assert wiki.calls == [{"title": "A"}, {"title": "B"}]


async def test_admins_learn_why_a_tool_is_left_out(office):
    async with scripted_server(offer("update"), offer("move", annotations=[1])) as wiki:
        await start(office, wiki.config)
        why = "left out. annotations: Input should be"
        await eventually(lambda: why in office.log)
        await office.slack.command(ADMIN, OPS, "/sayso tools wiki")
        listing = text_of(office.slack.ephemerals[-1])
        assert why in listing and "`wiki__update`" in listing
        assert why in str(await office.command("tools"))


async def test_progress_is_shown_as_text_and_outlasts_the_timeout(office):
    office.variables["OWN_KEY"] = "a-made-up-key"
    config = stdio("trips", SDK, 'env = { KEY = "${OWN_KEY}" }', "trust_annotations = true")
    # A progress message is held back for longer than this.
    await start(office, config + '[tools.override]\ntrips__search.timeout = "3s"\n')
    office.model.script(call("trips__search"), done())
    thread = await office.ask()
    shown = await thread.says("Trips: Search: 25%, ")
    assert "!here&gt; with [redacted]" in shown["text"]
    (office.folder / "found").touch()
    await thread.says("All done.")
    assert not office.model.requests[1].results[0].is_error
    assert "Traceback" not in office.log
