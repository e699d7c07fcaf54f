"""A suggestion that comes with a file."""

import pytest
from playwright.async_api import expect

from tests.browser.test_lasting_work import try_suggestion

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_suggestion_attaches_its_spreadsheet(chat):
    await chat.visit("jobs")
    await try_suggestion(chat, "Refund these")

    await expect(chat.message("Leave out exceptions")).to_contain_text("5 rows · Amount 151.75")
    await chat.click("Deny")
    await expect(chat.thread).to_contain_text("Ana said no")
