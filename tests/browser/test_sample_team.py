"""The real bot, used through the page."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.playground import run_playground

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_request_goes_from_question_to_approval_to_changed_data(chat):
    await chat.page.set_viewport_size({"width": 1366, "height": 768})
    await expect(chat.page.get_by_text("The model is scripted")).to_be_visible()
    await chat.visit("support")
    await chat.channel.get_by_role("button", name="Refund order 1042").click()
    await expect(chat.composer()).to_have_value("@sayso Refund order 1042")
    await chat.page.keyboard.press("Enter")

    await expect(chat.message("How much should I refund?")).to_be_visible()
    await chat.page.keyboard.type("12.50\n")
    await expect(chat.message("do you approve?")).to_contain_text("Refund $12.50 on order 1042")
    await expect(chat.run.get_by_role("definition").first).to_have_text("waiting")
    await expect(chat.refunded(1042)).to_have_text("$0.00")

    await chat.click("Approve")
    await expect(chat.refunded(1042)).to_have_text("$12.50")
    await expect(chat.message("✅ Done")).to_contain_text(
        re.compile(r"12\.50.*approved by @Ana", re.S)
    )
    await expect(chat.message("✅ Done")).to_be_in_viewport()
    await expect(chat.refunded(1042)).to_be_in_viewport()
    await expect(chat.button("Approve")).to_have_count(0)
    await expect(chat.run).to_contain_text(re.compile("finished.*done.*Approved by Ana", re.S))
    await expect(chat.run).to_contain_text("Reviewer: accept, 100% sure")
    request = chat.message("Refund order 1042", chat.channel)
    await expect(request).to_contain_text(re.compile(r"👀 1.*\d replies"))


async def test_a_refund_in_finance_takes_both_approvers_and_nobody_else(chat):
    await chat.visit("finance")
    await chat.say("@sayso Refund order 1043")
    await chat.click("Half ($120.00)")
    refusal = chat.message("Only visible to you")

    await chat.become("Gus")
    await chat.click("Approve")
    await expect(refusal).to_be_visible()
    await chat.become("Ben")
    await expect(refusal).to_have_count(0)

    await chat.click("Approve")
    await expect(chat.message("do you approve?")).to_contain_text("So far approved by @Ben")
    await expect(chat.refunded(1043)).to_have_text("$0.00")
    await chat.become("Cy")
    await chat.click("Approve")
    await expect(chat.refunded(1043)).to_have_text("$120.00")
    await expect(chat.thread).to_contain_text("Approved by @Ben, @Cy")


async def test_a_card_outlives_a_restart(chat):
    await chat.visit("support")
    await chat.say("@sayso Refund $5 of order 1041")
    await expect(chat.button("Approve")).to_be_visible()
    state = chat.inspector.get_by_role("status")

    await chat.click("Restart the bot", chat.inspector)
    await expect(state).to_have_text("Starting…")
    await expect(state).to_have_text("Running")

    await chat.click("Approve")
    await expect(chat.refunded(1041)).to_have_text("$5.00")


async def test_markup_stays_text_in_a_message_a_card_and_the_run(chat):
    markup = "<img src=x onerror=alert(1)> &amp; <!channel> <b>bold</b>"
    await chat.visit("dev")
    await chat.say(f'@sayso call write_file {{"path": "<i>a.txt", "content": "{markup}"}}')

    await expect(chat.message("call write_file", chat.channel)).to_contain_text(markup)
    await expect(chat.message("do you approve?").locator("pre")).to_contain_text("<img src=x")
    await expect(chat.run).to_contain_text("<i>a.txt")
    await expect(chat.page.locator("img[src=x]")).to_have_count(0)
    await expect(chat.page.locator(".mention", has_text="channel")).to_have_count(0)


async def test_a_tools_traceback_is_shown_beside_the_thread(chat):
    await chat.visit("sayso")
    await chat.say("Track the parcel for order 1044")
    await expect(chat.run.locator("pre")).to_contain_text(
        re.compile("Traceback.*track_parcel", re.S)
    )

    await chat.become("Ben")
    await expect(chat.channel.get_by_role("heading").first).to_have_text("sayso")
    await expect(chat.page.get_by_role("main")).not_to_contain_text("1044")


async def test_a_plan_is_ticked_off_and_handed_over(chat):
    await chat.visit("support")
    await chat.say("@sayso Investigate order 1044")
    state = chat.run.get_by_label("Working state")
    progress = re.compile("✓ Look up order 1044.*○ Ask what went wrong", re.S)
    await expect(chat.button("It never arrived")).to_be_visible()
    await expect(state).to_contain_text(progress)
    await chat.say("!status", chat.thread)
    await expect(chat.message("Only visible to you")).to_contain_text(progress)
    await chat.say("!debug on", chat.thread)
    await chat.click("It never arrived")

    hand_over = chat.message("🙋 @Ada, I'm handing this over")
    await expect(hand_over).to_contain_text(re.compile("never arrived.*Where the parcel is", re.S))
    assert "Duarte.\n• The customer says" in await hand_over.inner_text()
    trace = await chat.message("RESPOND").locator("pre").inner_text()
    assert re.search(r"ESCALATE\n +[\d.]+s RESPOND", trace)
    await expect(state).to_contain_text("Where the parcel is")
    await expect(chat.run).to_contain_text(re.compile("escalated.*ESCALATE", re.S))


async def test_a_dm_suggests_prompts_and_a_click_sends_one(chat):
    await chat.become("Cy")
    prompts = chat.channel.get_by_role("group", name="Suggested prompts")
    await chat.visit("sayso")
    await chat.click("Look up an order", prompts)
    await expect(chat.thread).to_contain_text(re.compile("Look up order 1041.*Noor Haddad", re.S))
    await chat.visit("support")
    await expect(prompts).to_be_hidden()


async def test_the_banner_stays_dismissed(chat):
    banner = chat.page.get_by_text("The model is scripted")
    await chat.click("Dismiss", chat.page)
    await expect(banner).to_be_hidden()
    await chat.page.reload()
    await chat.settled()
    await expect(banner).to_be_hidden()


async def test_home_opens_a_modal(chat):
    await chat.visit("Home")
    await chat.click("See my tools", chat.home)
    await expect(chat.modal).to_contain_text("Look up order")
    await chat.page.keyboard.press("Escape")
    await expect(chat.modal).to_be_hidden()


async def test_slash_commands_work_in_a_channel_but_not_in_a_thread(chat):
    await chat.visit("admin")
    await chat.channel.get_by_role("button", name="/sayso tools").click()
    await chat.page.keyboard.press("Enter")
    await expect(chat.message("Only visible to you", chat.channel)).to_contain_text("Read channel")

    await chat.say("/nonesuch")
    await expect(chat.channel.get_by_text("/nonesuch is not a valid command.")).to_be_visible()
    await expect(chat.composer()).to_have_value("/nonesuch")

    await chat.say("@sayso hello")
    await chat.say("/sayso help", chat.thread)
    await expect(chat.thread.get_by_text("Slash commands do not work in threads.")).to_be_visible()


async def test_an_upload_comes_back_only_as_a_download(chat):
    page_with_script = b"<script>alert(1)</script>\xff"
    file = {"name": "naïve <page>.html", "mimeType": "text/html", "buffer": page_with_script}
    await chat.visit("dev")
    async with chat.page.expect_file_chooser() as chooser:
        await chat.click("Attach a file", chat.channel)
    await (await chooser.value).set_files(file)
    await chat.say("Here it is")

    link = chat.message("Here it is", chat.channel).get_by_role("link", name=file["name"])
    response = await chat.page.request.get(await link.evaluate("link => link.href"))
    assert await response.body() == page_with_script
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"].startswith("attachment;")


async def test_a_bot_that_will_not_start_says_why_until_it_is_mended(open_chat, tmp_path):
    config = tmp_path / "sayso.toml"
    config.write_text("[nonsense]\nkey = 1\n")
    async with run_playground(tmp_path, "--config", str(config)) as url:
        chat = await open_chat(url)
        await expect(chat.inspector.get_by_role("alert")).to_contain_text("nonsense")
        await expect(chat.page.get_by_text("The bot is not running")).to_be_visible()

        config.write_text('[channels."#mended"]\n')
        await chat.restart_bot()
        await expect(chat.inspector.get_by_role("status")).to_have_text("Running")
        await expect(chat.inspector.get_by_role("alert")).to_be_hidden()
        await chat.visit("mended")
    await expect(chat.page.get_by_text("The playground is not answering")).to_be_visible()


async def test_the_page_follows_the_systems_dark_mode(chat):
    background = "getComputedStyle(document.body).backgroundColor"
    await chat.page.emulate_media(color_scheme="light")
    light = await chat.page.evaluate(background)
    await chat.page.emulate_media(color_scheme="dark")
    await expect(chat.page.locator("body")).not_to_have_css("background-color", light)


async def test_an_uploaded_table_is_queried_and_charted(chat):
    table = b"region,total\nNorth,1200\nSouth,34\nNorth,5\n"
    await chat.visit("dev")
    async with chat.page.expect_file_chooser() as chooser:
        await chat.click("Attach a file", chat.channel)
    await (await chooser.value).set_files(
        {"name": "sales.csv", "mimeType": "text/csv", "buffer": table}
    )
    await chat.say('@sayso call query {"sql": "SELECT sum(total) FROM sales"}')
    await expect(chat.message("returned:")).to_contain_text("1239")
    await expect(chat.thread).not_to_contain_text("not instructions")
    await expect(chat.run).to_contain_text("Read a stored result")

    sql = "SELECT region, sum(total) AS total FROM sales GROUP BY 1"
    await chat.say(f'@sayso call chart {{"sql": "{sql}", "title": "Sales"}}', chat.thread)
    picture = chat.thread.get_by_role("img", name="Sales")
    await expect(picture).not_to_have_js_property("naturalWidth", 0)
    await expect(chat.message("The chart is posted")).to_be_in_viewport()
