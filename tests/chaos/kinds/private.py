"""What is for one person: a password, and an account of their own."""

import asyncio
from contextlib import suppress

import aiohttp
from yarl import URL

from sayso_handlers.standins.slack import buttons
from tests.chaos.job import BYSTANDER, GLANCE, Job
from tests.support.accounts import links_in

_LINK_ON = "Continue to"


class Password(Job):
    tool = "reset"

    def check_effects(self):
        yield from super().check_effects()
        is_reported = self.outcome == "succeeded" or self.saying("A late report")
        for secret in self.secrets if is_reported else ():
            if not self.saying(secret):
                yield "private result lost", "never got its password"


class SignIn(Job):
    """A bystander tries the requester's links first. The result is then shared, or is not."""

    tool, may_add_words = "book", False
    is_shared = False

    @property
    def secrets(self):
        return {} if self.is_shared else super().secrets

    async def deal_with(self, post):
        if "Share" in buttons(post):
            self.is_shared = self.number % 2 == 0
            return await self.click(
                self.requester, post, "Share" if self.is_shared else "Keep private"
            )
        if not (links := links_in(post.get("blocks", []))):
            return False
        with suppress(aiohttp.ClientError):
            await self.pass_links_on(links[0])
        is_ambushed = self.random.random() < self.ambushes
        while not await self.connect(links[0], is_ambushed):
            is_ambushed = False
            await asyncio.sleep(GLANCE)
        self.counts["sign-ins"] += 1
        return True

    async def pass_links_on(self, link):
        accounts = self.fleet.accounts
        owner, other = accounts.browser(self.requester), accounts.browser(BYSTANDER)
        if _LINK_ON in (await other.past_slack(link)).text:
            self.seen_wrong.append(("wrong person", "let a bystander use its link"))
        await other.past_slack(f"{accounts.url}/connect/desk")  # Now Sayso knows their browser.
        if _LINK_ON in (page := await owner.past_slack(link)).text:
            await other.allow(page.link)

    async def connect(self, link, is_ambushed):
        browser = self.fleet.accounts.browser(self.requester)
        with suppress(aiohttp.ClientError):
            if _LINK_ON in (page := await browser.past_slack(link)).text:
                back = (await browser.allow(page.link, stop_at="/oauth/")).url
                if is_ambushed and self.fleet.awake:
                    await self.kill_in_the_exchange(browser, back)
                return "is connected" in (await browser.open(back)).text
        return False

    async def kill_in_the_exchange(self, browser, back):
        """The issuer holds back its answer, and gives it once the replica is dead."""
        control, replica = self.fleet.accounts.control, self.random.choice(self.fleet.awake)
        await control("hold")
        before = (await control("seen"))["waiting"]
        opening = asyncio.create_task(browser.open(str(URL(back).with_port(replica.port))))
        try:
            while not opening.done():
                await asyncio.sleep(0.05)
                if (await control("seen"))["waiting"] > before:
                    self.fleet.kill(replica.pid, "kills in a token exchange")
                    break
        finally:
            await control("up")
            await asyncio.gather(opening, return_exceptions=True)

    def check_effects(self):
        yield from super().check_effects()
        for effect in self.effects:
            if effect["account"] != self.requester[2:].lower():
                yield "wrong person", f"acted as {effect['account']}"
