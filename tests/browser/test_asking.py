"""A request from the command line, decided on the page."""

import asyncio
import json
import os
import re
from asyncio.subprocess import PIPE

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_the_line_on_the_page_raises_a_card_and_waits_through_a_restart(chat, tmp_path):
    await chat.become("Ben")
    await chat.visit("deploys")
    line = await chat.channel.locator(".shell-line pre").inner_text()
    terminal = await asyncio.create_subprocess_shell(
        f"exec env {line}", stdout=PIPE, cwd=tmp_path, env={"PATH": os.environ["PATH"]}
    )
    try:
        await chat.channel.get_by_role("button", name="1 reply").click()
        await expect(chat.message("New spring teas")).to_contain_text("website")
        await expect(chat.run).to_contain_text(re.compile("waiting.*Originclient.*Asked for", re.S))
        await chat.restart_bot()
        await chat.click("Approve")
        async with asyncio.timeout(60):
            printed, _ = await terminal.communicate()
        await expect(chat.run).to_contain_text(re.compile("Approved by Ben.*Waiting for it", re.S))
    finally:
        if terminal.returncode is None:
            terminal.kill()
            await terminal.wait()
    assert (terminal.returncode, json.loads(printed)) == (0, {"service": "website", "version": 42})
