"""The sample team and the examples in the playground, and a browser to take their pictures."""

import shutil
from contextlib import asynccontextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from sayso_handlers.playground.stage import Stage
from sayso_handlers.playground.web import serve_page
from tests.browser.chat import Chat
from tests.handlers.playground.visitor import BEN, EXAMPLES, Visitor, hasty_it_desk
from tests.pictures import scenes
from tests.pictures.camera import PHONE, SCALE, Camera, save_small
from tests.pictures.rarities import rarities

GALLERY = "reference/messages"
_EVENTS = '\n[channels."#events".tools]\nplan_tasting = "ask"\n'
_WIDE, _CARD = {"width": 1440, "height": 900}, {"width": 620, "height": 900}
_READER = {"locale": "en-US", "timezone_id": "UTC", "reduced_motion": "reduce"}


async def take_pictures(browser, docs):
    """Into a folder laid out as docs/ is. Returns the names of the gallery's pictures."""
    for folder in (GALLERY, "start"):
        (docs / folder).mkdir(parents=True, exist_ok=True)
    taken = []

    async def shoot(stage, url, *played):
        phone = await browser.new_page(viewport=PHONE, device_scale_factor=SCALE, **_READER)
        async with phone:
            visitor, camera = Visitor(stage), Camera(phone, url, docs / GALLERY)
            for scene in played:
                await scene(visitor, camera)
        taken.extend(camera.taken)

    async with _playground(None) as (stage, url):
        async with await browser.new_page(viewport=_WIDE, **_READER) as page:
            await _first_minute(page, url, docs / "start/playground.png")
        await _adapt_sample(stage)
        await shoot(stage, url, *scenes.OF_THE_SAMPLE, rarities)
    async with _playground(EXAMPLES / "on_call/sayso.toml") as (stage, url):
        await shoot(stage, url, *scenes.OF_ON_CALL)
    async with _playground(EXAMPLES / "finance_desk/sayso.toml") as (stage, url):
        async with await browser.new_page(viewport=_CARD, device_scale_factor=2, **_READER) as page:
            await _one_card(Visitor(stage), Camera(page, url, docs), docs / "start/card.png")
        await shoot(stage, url, *scenes.OF_THE_FINANCE_DESK)
    with TemporaryDirectory() as folder:
        async with _playground(hasty_it_desk(Path(folder))) as (stage, url):
            await shoot(stage, url, *scenes.OF_THE_IT_DESK)
    return taken


@asynccontextmanager
async def _playground(config):
    async with Stage(config) as stage, serve_page(stage, 0) as url:
        assert stage.scripted and not stage.bot_error, stage.bot_error
        yield stage, url
        assert stage.slack.violations == []


async def _one_card(visitor, camera, path):
    """For the README's first screen. It leaves the card open, for the gallery."""
    thread = await visitor.take_suggestion("Birch")
    card = await thread.card()
    await camera.look(thread.channel, thread.ts, BEN)
    shot = await camera.chat.thread.locator(f'[data-ts="{card["ts"]}"]').screenshot()
    save_small(Image.open(BytesIO(shot)), path, colours=256)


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
