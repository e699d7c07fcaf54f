"""The playground's page, as a person uses it."""

import re

from playwright.async_api import expect


class Chat:
    def __init__(self, page):
        self.page = page
        self.channel = page.get_by_role("region", name="Channel", exact=True)
        self.thread = page.get_by_role("region", name="Thread", exact=True)
        self.home = page.get_by_role("region", name="App Home")
        self.modal = page.get_by_role("dialog")
        self.run = page.get_by_role("region", name="Run", exact=True)
        self.inspector = page.get_by_role("complementary")

    async def settled(self):
        """Wait until the page shows the place that it was last sent to."""
        await expect(self.page.locator("body")).to_have_attribute("aria-busy", "false")

    async def become(self, name):
        await self.page.get_by_role("radio", name=f"{name},").check()
        await self.settled()

    async def visit(self, name):
        await self.page.get_by_role("navigation").get_by_role("button", name=name).click()
        await self.settled()

    def composer(self, pane=None):
        return (pane or self.channel).locator(".composer textarea")

    async def say(self, text, pane=None):
        await self.composer(pane).fill(text)
        await self.composer(pane).press("Enter")

    async def try_suggestion(self, words):
        await self.channel.locator(".suggestion").filter(has_text=words).click()
        async with self.page.expect_response("**/do/*") as sent:
            await self.page.keyboard.press("Enter")
        await self.page.wait_for_url(re.compile((await (await sent.value).json())["ts"]))
        await self.settled()

    async def click(self, label, pane=None):
        await self.button(label, pane).click()

    def button(self, label, pane=None):
        return (pane or self.thread).get_by_role("button", name=label, exact=True)

    def message(self, text, pane=None):
        """The latest message that holds the text."""
        return (pane or self.thread).get_by_role("article").filter(has_text=text).last

    def refunded(self, order):
        rows = self.inspector.get_by_role("table", name="Orders").get_by_role("row")
        return rows.filter(has_text=re.compile(f"^{order}")).get_by_role("cell").last

    async def restart_bot(self):
        async with self.page.expect_response("**/do/restart"):
            await self.click("Restart the bot", self.inspector)
