"""One browser and one playground serve every test, so the tests share an event loop."""

import os

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.browser.chat import Chat
from tests.browser.chromium import find_chromium, launch
from tests.browser.playground import run_playground
from tests.browser.workshop import open_workshop

PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def window():
    """Tests take tabs in it, since a window of their own would cost more than most of them."""
    if not find_chromium():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("The browser tests need `chromium` on PATH.")
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        context = await browser.new_context(
            viewport={"width": 1440, "height": 900}, locale="en-US", timezone_id="UTC"
        )
        context.set_default_timeout(PATIENCE_MS)
        await context.new_page()  # A window closes with its last tab.
        yield context
        await browser.close()


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def playground(tmp_path_factory):
    """The sample team's URL. Its data is shared, so each test refunds an order of its own."""
    async with run_playground(tmp_path_factory.mktemp("playground")) as url:
        yield url


@pytest_asyncio.fixture(loop_scope="session")
async def open_chat(window):
    """Opens a URL. A script error, or a breach of the page's own policy, fails the test."""
    errors = []
    listeners = {
        "weberror": lambda raised: errors.append(raised.error.stack),
        "console": lambda line: "Security Policy" in line.text and errors.append(line.text),
    }
    for event, listener in listeners.items():
        window.on(event, listener)

    async def open_chat(url):
        chat = Chat(await window.new_page())
        await chat.page.goto(url)
        await chat.settled()
        return chat

    yield open_chat
    for page in window.pages[1:]:
        await page.evaluate("localStorage.clear()")
        await page.close()
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    assert not errors


@pytest_asyncio.fixture(loop_scope="session")
async def chat(open_chat, playground):
    """The sample team's page, as Ana."""
    return await open_chat(playground)


@pytest_asyncio.fixture(loop_scope="session")
async def shop(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLACK_")]:
        monkeypatch.delenv(name)
    async with open_workshop() as shop:
        yield shop


@pytest_asyncio.fixture(loop_scope="session")
async def shop_chat(open_chat, shop):
    """The workshop's page, as Ana."""
    return await open_chat(shop.url)
