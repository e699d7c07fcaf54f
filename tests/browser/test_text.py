"""How text is drawn, and what the composer sends."""

import re
from pathlib import Path

import pytest
from playwright.async_api import expect

import sayso
from sayso_handlers import slack
from tests.browser.workshop import CHANNEL

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def texts(message, selector):
    await expect(message).to_be_visible()
    return await message.locator(f".content :is({selector})").all_text_contents()


async def test_mrkdwn_is_drawn_as_in_slack(shop, shop_chat):
    await shop.post(
        text="*bold _both_* ~gone~ snake_case_name 2*3*4 `*raw* :x:` :x: :nonesuch: &lt;@U0CY&gt;\n"
        "&gt; quoted\n"
        "<@U0BEN> <!subteam^S0LEADS> <#C0SHOP> <!date^86400^{date_short_pretty} at {time}|then>\n"
        "```a &amp;&amp; b```"
    )
    message = shop_chat.message("bold", shop_chat.channel)

    assert await texts(message, "b, i, s") == ["bold both", "both", "gone"]
    assert await texts(message, "code, blockquote, pre") == ["*raw* :x:", "quoted", "a && b"]
    assert await texts(message, ".mention") == ["@Ben", "@leads", "#shop"]
    await expect(message).to_contain_text("snake_case_name 2*3*4 *raw* :x: ❌ :nonesuch: <@U0CY>")
    await expect(message).to_contain_text(re.compile(r"Jan 2, 1970 at 12:00\sAM"))


async def test_markdown_is_drawn_but_its_html_is_not(shop, shop_chat):
    source = (
        "# Title\n**bold** <u>plain</u> <@U0BEN>\n\n3. third\n\n"
        "| a |\n|--:|\n| cell |\n\n```diff\n+new\n-old\n```\n![chart](https://a.example/c.png)"
    )
    await shop.post({"type": "markdown", "text": source})
    message = shop_chat.message("Title", shop_chat.channel)

    drawn = await texts(message, "h1, strong, .mention, ol[start='3'], td[align=right], .added, a")
    assert drawn == ["Title", "bold", "@Ben", "third", "cell", "+new\n", "chart"]
    assert await texts(message, "u, img") == []
    await expect(message).to_contain_text("<u>plain</u>")


async def test_only_web_and_mail_addresses_become_links(shop, shop_chat):
    urls = ["https://a.example/", "mailto:a@a.example", "javascript:alert(1)", "ftp://a", "/do/say"]
    links = [{"type": "link", "url": url, "text": "label"} for url in urls]
    await shop.post(
        {
            "type": "section",
            "text": {"type": "mrkdwn", "text": " ".join(f"<{u}|label>" for u in urls)},
        },
        {"type": "markdown", "text": " ".join(f"[label]({url})" for url in urls)},
        {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": links}]},
    )
    message = shop_chat.message("label", shop_chat.channel)
    await expect(message).to_be_visible()
    addresses = await message.locator("a").evaluate_all("links => links.map(link => link.href)")
    assert addresses == urls[:2] * 3


async def test_every_emoji_that_the_bot_uses_is_known(shop, shop_chat):
    sources = [path for package in (slack, sayso) for path in Path(*package.__path__).rglob("*.py")]
    code = re.compile(r"""(?<=["' ]):[a-z][a-z0-9_]*:(?=["' ])""")
    used = {name for path in sources for name in code.findall(path.read_text())} - {":memory:"}
    assert ":warning:" in used

    await shop.post(text=f"Emoji {' '.join(used)}")
    [drawn] = await texts(shop_chat.message("Emoji", shop_chat.channel), ".text")
    assert re.findall(r":\w+:", drawn) == []


async def test_the_composer_completes_mentions_and_escapes_as_slack_does(shop, shop_chat):
    await shop_chat.composer().press_sequentially("@b")
    await expect(shop_chat.page.get_by_role("option")).to_have_text([re.compile("@Ben")])
    await shop_chat.page.keyboard.press("Enter")
    await shop_chat.page.keyboard.type("& <@U0CY> a@Cy `@Cy` @leads #shop")
    await shop_chat.page.keyboard.press("Shift+Enter")
    await shop_chat.page.keyboard.type("https://a.example/?a&b.\n")

    [message] = await shop.slack.until(lambda: shop.slack.messages(CHANNEL))
    assert message["text"] == (
        "<@U0BEN> &amp; &lt;@U0CY&gt; a@Cy `@Cy` <!subteam^S0LEADS|@leads> <#C0SHOP>\n"
        "<https://a.example/?a&amp;b>."
    )
