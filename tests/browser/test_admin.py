"""App Home and the admin modal, used through the page."""

import pytest
from playwright.async_api import expect

from tests.browser.playground import run_playground

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def choose(chat, box, name):
    await chat.modal.get_by_role("combobox", name=box).fill(name)
    await chat.page.get_by_role("option", name=name).click()


async def test_an_admin_hands_an_open_card_to_someone_who_decides_it_in_home(open_chat, tmp_path):
    async with run_playground(tmp_path) as url:  # Its own, since the settings change.
        chat = await open_chat(url)
        await chat.visit("support")
        await chat.say("@sayso Refund order 1042")
        await expect(chat.message("How much should I refund?")).to_be_visible()
        await chat.say("12.50", chat.thread)
        await expect(chat.button("Approve")).to_be_visible()

        await chat.become("Ada")
        await chat.visit("Home")
        await chat.click("Configure a channel", chat.home)
        await choose(chat, "Choose a channel", "support")
        await chat.click("Change approvers", chat.modal)
        await choose(chat, "People", "Ben")
        await chat.click("Save", chat.modal)
        await expect(chat.modal).to_contain_text("Approvers: @Ben · set in Slack")

        await chat.modal.get_by_label("Find a tool").fill("parcel")
        await chat.click("Search", chat.modal)
        await expect(chat.modal).to_contain_text("Tools 1 to 1 of 1")
        await chat.click("Change", chat.modal)
        await chat.modal.get_by_label("off: never runs").check()
        await chat.click("Save", chat.modal)
        await expect(chat.modal).to_contain_text("off, set in Slack")
        await chat.click("Close", chat.modal)
        await chat.visit("support")
        await expect(chat.message("set track_parcel to off here", chat.channel)).to_be_visible()

        await chat.become("Ben")
        await chat.visit("Home")
        await expect(chat.home).to_contain_text("Refund $12.50 on order 1042")
        await chat.click("Approve", chat.home)
        await expect(chat.home).to_contain_text("Nothing needs your decision.")
        await expect(chat.refunded(1042)).to_have_text("$12.50")
