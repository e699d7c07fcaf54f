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
    await expect(amount).to_have_value("5.0")

    await amount.fill("0")
    await chat.click("Save", chat.modal)
    await expect(amount).to_have_attribute("aria-invalid", "true")
    await expect(chat.modal).to_contain_text("greater than or equal to 0.01")
    await expect(chat.refunded(1045)).to_have_text("$0.00")

    await amount.fill("7.25")
    await chat.click("Save", chat.modal)
    await expect(chat.modal).to_be_hidden()
    await expect(chat.refunded(1045)).to_have_text("$7.25")
    await expect(chat.message("this version will not run")).to_contain_text("amount: 5.0")
    await expect(chat.message("✅ Ran")).to_contain_text(re.compile(r"7\.25.*edited by @Ana", re.S))
