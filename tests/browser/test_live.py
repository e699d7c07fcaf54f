"""The page as things change under it."""

import pytest
from playwright.async_api import expect

from tests.browser.workshop import CHANNEL

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_updates_leave_the_draft_the_focus_and_the_scroll_position_alone(shop, shop_chat):
    chat = shop_chat
    for number in range(40):
        await shop.slack.say("U0BEN", CHANNEL, f"Line {number}.")
    await expect(chat.message("Line 39.", chat.channel)).to_be_in_viewport()
    await chat.composer().fill("Half a thou")
    await chat.channel.get_by_role("log").hover()
    await chat.page.mouse.wheel(0, -10_000)
    await expect(chat.channel.get_by_text("to ask for something")).to_be_in_viewport(ratio=1)

    await shop.slack.say("U0BEN", CHANNEL, "News")
    await expect(chat.message("News", chat.channel)).to_be_attached()
    await chat.page.keyboard.type("ght")
    await expect(chat.composer()).to_have_value("Half a thought")
    await expect(chat.message("Line 0.", chat.channel)).to_be_in_viewport()

    await chat.become("Ben")
    await expect(chat.composer()).to_have_value("")
    await chat.become("Ana")
    await expect(chat.composer()).to_have_value("Half a thought")


async def test_the_agents_status_has_a_stop_button(shop, shop_chat):
    stops = []

    @shop.app.event("agent_session_stopped")
    async def stopped(event):
        stops.append((event["user"], event["thread_ts"]))
        await set_status("active")

    async def set_status(status):
        where = {"channel_id": CHANNEL, "thread_ts": root}
        await shop.app.client.api_call("agents.sessions.setStatus", json=where | {"status": status})

    root = await shop.post(text="Root")
    await shop.post(text="Reply", thread_ts=root)
    await set_status("processing")
    await shop_chat.click("1 reply", shop_chat.channel)
    await shop_chat.click("Stop")

    await expect(shop_chat.button("Stop")).to_have_count(0)
    assert stops == [("U0ANA", root)]


async def test_a_narrow_window_shows_one_pane_at_a_time(shop, shop_chat):
    chat = shop_chat
    await chat.page.set_viewport_size({"width": 380, "height": 700})
    await chat.say(f"@sayso {'long' * 60}")
    await expect(chat.message("long")).to_be_in_viewport(ratio=1)
    await expect(chat.channel).to_be_hidden()
    await expect(chat.inspector).to_be_hidden()

    await chat.page.keyboard.press("Escape")
    await expect(chat.composer()).to_be_focused()
    await chat.click("Channels", chat.page)
    await chat.visit("Home")
    await expect(chat.home).to_be_visible()
    await expect(chat.page.get_by_role("navigation")).to_be_hidden()


async def test_back_closes_a_thread_and_keeps_the_person(shop, shop_chat):
    chat = shop_chat
    await shop.post(text="Reply", thread_ts=await shop.post(text="Root"))
    await chat.click("1 reply", chat.channel)
    await chat.become("Ben")

    await chat.page.go_back()
    await expect(chat.thread).to_be_hidden()
    await expect(chat.page.get_by_role("radio", name="Ben,")).to_be_checked()
    await chat.page.go_forward()
    await expect(chat.message("Reply")).to_be_visible()


async def test_a_link_into_this_slack_opens_in_the_page(shop, shop_chat):
    chat = shop_chat
    shop.slack.add_channel("C0YARD", "yard")
    root = await shop.slack.say("U0BEN", "C0YARD", "The kettle is on")
    path = f"p{root.replace('.', '')}"
    await shop.post(
        text=f"<https://slack.com/archives/C0YARD/{path}|Ours> in <#C0YARD>, "
        f"<https://slack.com/archives/C0ELSE/{path}|Theirs>"
    )
    await expect(chat.channel.get_by_role("link", name="Theirs")).to_have_attribute(
        "target", "_blank"
    )

    await chat.channel.get_by_role("link", name="Ours").click()
    await expect(chat.message("The kettle is on")).to_be_visible()
    await chat.page.go_back()
    await chat.channel.get_by_role("link", name="#yard").click()
    await expect(chat.message("The kettle is on", chat.channel)).to_be_visible()
    await expect(chat.thread).to_be_hidden()
