"""Pictures of the playground's page, as small files."""

from io import BytesIO
from urllib.parse import urlencode

from PIL import Image

from tests.browser.chat import Chat
from tests.handlers.playground.visitor import ANA

PHONE = {"width": 375, "height": 2400}
SCALE = 1.5
_GAP = 12
_MARGIN = 10


def save_small(picture, path, colours=64):
    picture.quantize(colours, Image.Quantize.FASTOCTREE).save(path, optimize=True)


class Camera:
    """Each picture is a phone's width, light on the left and dark on the right."""

    def __init__(self, page, url, folder):
        self.chat, self._url, self._folder = Chat(page), url, folder
        self.taken = []

    async def look(self, channel, thread="", user=ANA):
        """Loads the page afresh, so that it shows what Slack holds now."""
        address = urlencode({"user": user, "channel": channel, "thread": thread})
        await self.chat.page.goto("about:blank")
        await self.chat.page.goto(f"{self._url}#{address}")
        await self.chat.settled()

    async def messages(self, name, thread, *messages, user=ANA):
        """Of some messages, and all that lies between them. A thread with no ts is a channel."""
        await self.look(thread.channel, thread.ts, user)
        pane = self.chat.thread if thread.ts else self.chat.channel
        await self.take(name, *(pane.locator(f'[data-ts="{m["ts"]}"]') for m in messages))

    async def modal(self, name, thread, message, label, user=ANA):
        await thread.click(message, label, user=user)
        await thread.slack.until(lambda: thread.slack.modal(user))
        await self.look(thread.channel, thread.ts, user)
        await self.frame(name, self.chat.modal)
        await thread.slack.close_modal(user)

    async def frame(self, name, *parts):
        """Of parts of the page that have no room of their own around them."""
        await self.take(name, *parts, margin=_MARGIN)

    async def take(self, name, *parts, margin=0):
        page = self.chat.page
        await page.mouse.move(0, 0)
        await page.wait_for_function("[...document.images].every((image) => image.complete)")
        boxes = [await part.bounding_box() for part in parts]
        top = min(box["y"] for box in boxes) - margin
        height = max(box["y"] + box["height"] for box in boxes) + margin - top
        clip = {"x": 0, "y": top, "width": PHONE["width"], "height": height}
        halves = []
        for scheme in ("light", "dark"):
            await page.emulate_media(color_scheme=scheme)
            halves.append(Image.open(BytesIO(await page.screenshot(clip=clip))))
        light, dark = halves
        both = Image.new("RGB", (2 * light.width + _GAP, light.height), "#888")
        both.paste(light, (0, 0))
        both.paste(dark, (light.width + _GAP, 0))
        save_small(both, self._folder / f"{name}.png")
        self.taken.append(name)
