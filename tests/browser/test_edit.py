"""Putting a request right in its modal, through the page."""

import re

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_mistake_is_shown_in_place_and_then_the_edited_refund_runs(chat):
    await chat.visit("support")
    await chat.say("@sayso Refund $5 of order 1045")
    await chat.click("Edit")
    amount = chat.modal.get_by_label("amount")
    await expect(amount).to_have_value("5.00")

    await amount.fill("0")
    await chat.click("Save", chat.modal)
    await expect(amount).to_have_attribute("aria-invalid", "true")
    await expect(chat.modal).to_contain_text("0.01")
    await expect(chat.refunded(1045)).to_have_text("$0.00")

    await amount.fill("$7.25")
    await chat.click("Save", chat.modal)
    await expect(chat.modal).to_be_hidden()
    await expect(chat.refunded(1045)).to_have_text("$7.25")
    await expect(chat.message("this version will not run")).not_to_contain_text("5.00")
    await expect(chat.message("✅ Done")).to_contain_text(
        re.compile(r"7\.25.*edited by @Ana", re.S)
    )

    await chat.click("Details", chat.message("✅ Approved"))
    await expect(chat.modal).to_contain_text("Amount: 7.25 (was 5.00)")
    await expect(chat.modal.locator("s")).to_have_text("5.00")
    await chat.click("Close", chat.modal)
    await expect(chat.modal).to_be_hidden()


async def test_a_card_is_denied_from_its_menu_on_the_smallest_phone(chat):
    await chat.visit("support")
    await chat.page.set_viewport_size({"width": 320, "height": 568})
    await chat.say("@sayso Refund $5 of order 1044")
    await chat.click("More options")
    options = chat.thread.get_by_role("option")
    await expect(options.nth(1)).to_contain_text(
        re.compile("for this thread.*Also allows any later")
    )
    for control in [*await options.all(), *await chat.page.get_by_role("radio").all()]:
        await expect(control).to_be_in_viewport(ratio=1)
    assert await chat.thread.locator(".scroller").evaluate("it => it.scrollWidth") <= 320

    await options.filter(has_text="Deny with a reason").click()
    await chat.modal.get_by_role("textbox").fill("Too soon")
    await expect(chat.modal).to_be_in_viewport(ratio=1)
    await chat.modal.locator("[type=submit]").click()
    await expect(chat.message("Too soon").locator("s")).to_have_text("Refund $5.00 on order 1044")
