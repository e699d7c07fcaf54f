"""The sample team behind the playground's page, and a browser to take its pictures."""

import shutil
from pathlib import Path

from sayso_handlers.playground.stage import Stage
from sayso_handlers.playground.web import serve_page
from tests.browser.chat import Chat
from tests.handlers.playground.visitor import Visitor
from tests.pictures.camera import PHONE, SCALE, Camera
from tests.pictures.rarities import rarities
from tests.pictures.scenes import SCENES

GALLERY = "reference/messages"
_EVENTS = '\n[channels."#events".tools]\nplan_tasting = "ask"\n'
_READER = {"locale": "en-US", "timezone_id": "UTC", "reduced_motion": "reduce"}


async def take_pictures(browser, docs):
    """Into a folder laid out as docs/ is. Returns the names of the gallery's pictures."""
    for folder in (GALLERY, "start"):
        (docs / folder).mkdir(parents=True, exist_ok=True)
    async with Stage(None) as stage, serve_page(stage, 0) as url:
        assert stage.scripted and not stage.bot_error, stage.bot_error
        async with await browser.new_page(
            viewport={"width": 1440, "height": 900}, **_READER
        ) as page:
            await _first_minute(page, url, docs / "start/playground.png")

        await _adapt_sample(stage)
        phone = await browser.new_page(viewport=PHONE, device_scale_factor=SCALE, **_READER)
        async with phone:
            visitor, camera = Visitor(stage), Camera(phone, url, docs / GALLERY)
            for scene in (*SCENES, rarities):
                await scene(visitor, camera)
        assert stage.slack.violations == []
    return camera.taken


async def _first_minute(page, url, path):
    chat = Chat(page)
    await page.goto(url)
    await chat.settled()
    await chat.say("@sayso Refund order 1042")
    await chat.click("Half ($24.00)")
    for part in (chat.button("Approve"), chat.message("Answered by")):
        await part.wait_for()
    await chat.thread.get_by_text("is waiting").wait_for()
    await page.mouse.move(0, 0)
    await page.screenshot(path=path)
    await chat.say("!stop", chat.thread)
    await chat.message("Stopped").wait_for()


async def _adapt_sample(stage):
    """One more tool, and an email that hangs for as long as its picture may take."""
    tools = stage.config.with_name("shipping_tools.py")
    tools.write_text(tools.read_text().replace('timeout="8s"', 'timeout="5m"'))
    shutil.copy(Path(__file__).with_name("event_tools.py"), stage.config.parent)
    config = stage.config.read_text().replace("python = [", 'python = ["event_tools.py", ')
    stage.config.write_text(config + _EVENTS)
    await stage.restart_bot()
    assert not stage.bot_error, stage.bot_error
