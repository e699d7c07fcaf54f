"""Signing in from the playground's page, where one browser plays everyone."""

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def connect(chat, name, pane):
    async with chat.page.context.expect_page() as opened:
        await chat.click("Connect", pane)
    tab = await opened.value
    await tab.get_by_role("button", name=f"Continue as {name}").click()
    await tab.get_by_role("link", name="Continue to").click()
    await tab.get_by_role("button", name=f"Allow as {name}").click()
    await expect(tab.get_by_role("heading")).to_have_text("Calendar is connected")
    await tab.close()


async def test_two_people_connect_in_one_browser(chat):
    await chat.visit("accounts")
    await chat.say("@sayso Show my calendar")
    await expect(chat.message("I've sent a DM")).to_be_visible()
    await chat.visit("sayso")
    await connect(chat, "Ana", chat.channel)
    await expect(chat.message("Dentist", chat.channel)).to_be_visible()
    await chat.click("Share", chat.channel)
    await expect(chat.message("shared the result", chat.channel)).to_be_visible()

    async with chat.page.expect_response("**/sign-out"):
        await chat.become("Ben")
    await chat.visit("Home")
    await connect(chat, "Ben", chat.home)
    await chat.click("Disconnect", chat.home)
    await expect(chat.home).to_contain_text("Not connected")
