"""Signing in on a phone, with the cookies and the policies that a real browser applies."""

import pytest
from playwright.async_api import expect

from sayso_handlers.standins.model import call
from tests.support.accounts import Accounts
from tests.support.team import ANA, BEN, Team

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_two_people_sign_in_and_a_forwarded_link_is_refused(window, tmp_path):
    complaints, referrers = [], []

    async def phone():
        page = await window.browser.new_page(viewport={"width": 360, "height": 700})
        page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line))
        page.on("request", lambda sent: referrers.append(sent.headers.get("referer", "")))
        return page

    async def past_slack(page, link, name):
        await page.goto(link)
        await page.get_by_role("button", name=f"Continue as {name}").click()

    async def allow(page, account):
        await page.get_by_role("link", name="Continue to").click()
        await page.get_by_role("textbox").fill(account)
        await page.get_by_role("button", name="Allow").click()
        await expect(page.get_by_role("heading")).to_have_text("Tracker is connected")

    async with Team(tmp_path) as team, Accounts(team) as accounts:
        await accounts.start(accounts.mcp())
        ana, ben = await phone(), await phone()
        team.model.script(call("tracker__connect"), call("tracker__whoami"))
        thread, link = await team.ask(), await accounts.offer(ANA)

        await past_slack(ben, link, "Ben Okafor")
        await expect(ben.get_by_role("main")).to_contain_text("made for someone else")
        await past_slack(ana, link, "Ana Silva")
        await expect(ana.get_by_role("heading")).to_have_text("Connect Tracker")
        assert await ana.evaluate("document.documentElement.scrollWidth") == 360
        await team.restart()
        await allow(ana, "ana")
        await thread.says("All done.")
        assert "You are ana," in team.model.requests[-1].results[-1].text

        team.model.script(call("tracker__whoami"))
        thread = await team.ask(user=BEN)
        await past_slack(ben, await accounts.offer(BEN), "Ben Okafor")
        await allow(ben, "ben")
        await thread.says("All done.")
        assert "You are ben," in team.model.requests[-1].results[-1].text

        assert not complaints
        assert not [each for each in referrers if each.startswith(accounts.url)]
        team.assert_well_behaved()
        for page in (ana, ben):
            await page.close()
