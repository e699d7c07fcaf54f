"""Sign-in, the shell and hundreds of tools."""

import re
import shutil

import aiohttp
import pytest
import pytest_asyncio

from sayso_handlers.playground.sample_team import SampleTeam
from sayso_handlers.playground.stage import Stage
from sayso_handlers.standins.slack import text_of
from tests.handlers.playground.visitor import ACCOUNTS, ANA, BEN, GENERAL, SHELL, Visitor, press
from tests.support.accounts import Browser

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]

MANY_TOOLS = '''
from sayso import tool

for number in range(400):
    def restart(force: bool = False) -> str:
        """Restart one of the many services that this team runs, and wait until it is healthy."""
        return f"restarted, force={force}"

    restart.__name__ = f"restart_{number}"
    globals()[restart.__name__] = tool(risk="write")(restart)
del restart
'''


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def visitor(no_real_keys):
    async with Stage(None) as stage:
        assert stage.bot_error is None
        yield Visitor(stage)
        assert stage.slack.violations == []


async def sign_in(visitor, user, meanwhile=None):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        browser = Browser(session, user)
        ours = await browser.past_slack(await visitor.connect_link(user))
        theirs = await browser.open(ours.link)
        if meanwhile:
            await meanwhile()
        assert "is connected" in (await browser.open(theirs.url, {"as": browser.account})).text


async def test_two_people_sign_in_across_a_restart_and_one_shares(visitor):
    thread = await visitor.take_suggestion("Show my calendar")
    await sign_in(visitor, ANA, meanwhile=visitor.stage.restart_bot)
    assert "Dentist" in text_of(await visitor.dm().offers("Share"))
    await press(visitor.dm(), "Keep private")
    await thread.says("stays private")
    assert not thread.saying("Dentist")

    thread = await visitor.ask(thread.channel, "Put a tasting in my calendar on Friday", BEN)
    assert f"<@{BEN}>'s own" in text_of(await thread.card())
    await press(thread, "Approve", BEN)
    await sign_in(visitor, BEN)
    await press(visitor.dm(BEN), "Share", BEN)
    await thread.says("Tasting is in the calendar for Friday.")
    await (await visitor.ask(thread.channel, "call calendar__nothing", BEN)).says("is connected")


@pytest.mark.skipif(not shutil.which("bwrap"), reason="The shell needs bubblewrap.")
async def test_the_shell_fixes_a_bug_with_one_card_and_undo_puts_it_back(visitor):
    source = visitor.stage.config.parent / "till/price.sh"
    before = source.read_text()
    thread = await visitor.take_suggestion("Fix the failing test")
    assert "(100 - $2)" in text_of(await thread.card())
    assert source.read_text() == before

    await press(thread, "Approve")
    await thread.says("its test passes")
    assert "(100 - $2)" in source.read_text() and len(thread.every_card) == 1

    await press(thread, "Undo")
    await thread.click(await thread.says("pressed Undo"), "Approve")
    await thread.says("Undone")
    assert source.read_text() == before


async def test_without_bubblewrap_it_starts_and_the_suggestion_says_why(tmp_path, monkeypatch):
    (tmp_path / "wc").symlink_to(shutil.which("wc"))
    monkeypatch.setenv("PATH", str(tmp_path))
    async with Stage(None) as stage:
        assert stage.bot_state == "ready"
        [note] = [each.note for each in stage.suggestions if each.channel == SHELL]
        assert "won't work here" in note and "bubblewrap" in note
        await (await Visitor(stage).take_suggestion("Fix the failing test")).says("bubblewrap")


async def test_an_own_config_signs_in_here_and_never_at_its_real_address(visitor, tmp_path):
    port = re.search(r"PORT=(\d+)", visitor.stage.config.with_name(".env").read_text())[1]
    config = SampleTeam(tmp_path / "own", int(port)).config
    config.write_text(f'public_url = "https://sayso.example"\n{config.read_text()}')
    async with Stage(config) as stage:
        own = Visitor(stage)
        thread = await own.ask(ACCOUNTS, "call calendar__list_events")
        assert (await own.connect_link()).startswith("http://127.0.0.1:")
        await sign_in(own, ANA)
        await press(own.dm(), "Share")
        await thread.says("Dentist")


@pytest.mark.parametrize("agent", ["", 'protocol = "prefix"'])
async def test_one_of_hundreds_of_tools_is_found_and_called_by_name(tmp_path, agent):
    (tmp_path / "many.py").write_text(MANY_TOOLS)
    config = tmp_path / "sayso.toml"
    config.write_text(
        f'[agent]\n{agent}\n[tools]\npython = ["many.py"]\n[defaults.tools]\n"restart_*" = "ask"\n'
    )
    async with Stage(config) as stage:
        visitor = Visitor(stage)
        thread = await visitor.ask(GENERAL, 'call restart_321 {"force": true}')
        await thread.card()
        await thread.reply("Why this one?")
        await thread.says("still open")
        await press(thread, "Approve")
        await thread.says("restarted, force=True")

        for words, answer in [
            ("hello", "too many tools to list"),
            ('call find_tools {"query": "restart_7"}', '"name":"restart_7"'),
            ("call no_such_tool", "was refused"),
        ]:
            await (await visitor.ask(GENERAL, words)).says(answer)
