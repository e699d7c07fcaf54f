"""Suggestions that post as an app or come with a file, and runs that no person starts."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect

from tests.browser.playground import run_playground
from tests.handlers.playground.visitor import EXAMPLES

pytestmark = pytest.mark.asyncio(loop_scope="session")


def run_example(name, folder):
    return run_playground(folder, "--config", str(EXAMPLES / name / "sayso.toml"))


async def test_an_alert_and_a_schedule_start_runs(open_chat, tmp_path):
    async with run_example("on_call", tmp_path) as url:
        chat = await open_chat(url)
        await chat.become("Ben")
        at = (datetime.now(UTC) + timedelta(seconds=12)).isoformat(timespec="seconds")
        once = {"prompt": 'call error_rate {"service": "search"}', "at": at}
        await chat.say(f"@sayso call create_schedule {json.dumps(once)}")
        await chat.click("Approve")

        await chat.try_suggestion("/post-as")
        await expect(chat.message("An app's post started this")).to_contain_text("to release 41")
        origin = re.compile("Originapp.*the admins. instructions", re.S)
        await expect(chat.run).to_contain_text(origin)
        await chat.say("/post-as A0NONE hello")
        await expect(chat.channel.get_by_role("alert")).to_contain_text("triggers name A0MONITOR")

        await chat.try_suggestion("Every weekday")
        await expect(chat.message("Next:")).to_contain_text(re.compile("(Next:.*09:00.*){3}", re.S))

        await chat.message("Scheduled by", chat.channel).locator(".replies").click()
        await expect(chat.thread).to_contain_text("0.2% of requests fail")
        await expect(chat.run).to_contain_text("Originschedule")


async def test_a_suggestion_attaches_its_spreadsheet(open_chat, tmp_path):
    async with run_example("finance_desk", tmp_path) as url:
        chat = await open_chat(url)
        await chat.try_suggestion("Pay the refunds")

        await expect(chat.message("Leave out exceptions")).to_contain_text("5 rows · Amount 957.75")
        await chat.click("Deny")
        await expect(chat.thread).to_contain_text("Ana said no")
        await chat.visit("general")
        await expect(chat.channel.locator(".shell-line")).to_contain_text("sayso audit calls")
