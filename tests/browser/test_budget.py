"""A budget, as a visitor with no key meets it."""

import re

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_runaway_run_stops_at_its_budget_until_an_admin_continues(chat):
    await chat.visit("lab")
    await chat.try_suggestion("Keep searching")
    await expect(chat.message("used up the budget")).to_be_visible()
    await expect(chat.run).to_contain_text(re.compile(r"budget.*Cost\$0\.02"))
    await chat.click("Continue")
    await expect(chat.thread).to_contain_text("Only an admin")
    await chat.become("Ada")
    await chat.click("Continue")
    await expect(chat.thread.get_by_text("used up the budget")).to_have_count(2)
    await chat.visit("sayso")
    await expect(chat.channel).to_contain_text("80% of the budget")
    await chat.channel.get_by_role("link", name="Open the thread").first.click()
    await expect(chat.message("Keep searching")).to_be_visible()
