"""Schedules, memory, budgets and an app's post, as a visitor with no key meets them."""

import re

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def try_suggestion(chat, words):
    await chat.channel.locator(".suggestion").filter(has_text=words).click()
    async with chat.page.expect_response("**/do/*") as sent:
        await chat.page.keyboard.press("Enter")
    await chat.page.wait_for_url(re.compile((await (await sent.value).json())["ts"]))
    await chat.settled()


async def test_schedules_and_an_apps_post_start_runs(chat):
    await chat.visit("ops")
    await chat.say("@sayso Remind us in 5 seconds to look up order 1041")
    await expect(chat.thread).to_contain_text("in a new thread")
    await try_suggestion(chat, "Every weekday")
    await expect(chat.message("Next:")).to_contain_text(re.compile("(Next:.*09:00.*){3}", re.S))

    await try_suggestion(chat, "/post-as")
    await expect(chat.message("An app's post started this")).to_contain_text("$5.00 on order 1041")
    await expect(chat.run).to_contain_text(re.compile("Originapp.*the admins. instructions", re.S))
    await chat.say("/post-as A0NONE hello")
    await expect(chat.channel.get_by_role("alert")).to_contain_text("The triggers name A0PAGER")

    await chat.message("Scheduled by", chat.channel).locator(".replies").click()
    await expect(chat.thread).to_contain_text("for Noor Haddad")
    await expect(chat.run).to_contain_text("Originschedule")


async def test_a_fact_is_quoted_once_endorsed_and_only_in_its_channel(chat):
    await chat.visit("ops")
    await try_suggestion(chat, "Remember that")
    await expect(chat.button("Approve")).to_be_visible()
    await try_suggestion(chat, "What do you remember?")
    await expect(chat.thread).to_contain_text("I remember nothing")
    await chat.become("Ben")
    await chat.message("Remember that", chat.channel).locator(".replies").click()
    await chat.click("Approve")
    await expect(chat.thread).to_contain_text("I'll remember that")
    await try_suggestion(chat, "What do you remember?")
    await expect(chat.thread).to_contain_text(re.compile(r"I remember here:\s*we ship on Tuesdays"))
    await chat.visit("lab")
    await try_suggestion(chat, "What do you remember?")
    await expect(chat.thread).to_contain_text("I remember nothing")


async def test_a_runaway_run_stops_at_its_budget_until_an_admin_continues(chat):
    await chat.visit("lab")
    await try_suggestion(chat, "Keep searching")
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
