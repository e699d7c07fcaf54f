import re
from pathlib import Path

import pytest
from playwright.async_api import async_playwright

from tests.browser.chromium import find_chromium, launch
from tests.handlers.playground.visitor import clear_variables
from tests.pictures.studio import GALLERY, take_pictures

DOCS = Path(__file__).parents[2] / "docs"
SHOWN = sorted(re.findall(r"\(messages/([\w-]+)\.png\)", (DOCS / f"{GALLERY}.md").read_text()))


def test_the_page_shows_every_picture_and_they_stay_small():
    pictures = list((DOCS / GALLERY).iterdir())
    assert sorted(picture.stem for picture in pictures) == SHOWN
    assert sum(picture.stat().st_size for picture in pictures) < 2_000_000


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.skipif(not find_chromium(), reason="The pictures need `chromium` on PATH.")
async def test_the_command_takes_the_pictures_that_the_page_shows(tmp_path, monkeypatch):
    clear_variables(monkeypatch)
    async with async_playwright() as playwright, await launch(playwright) as browser:
        assert sorted(await take_pictures(browser, tmp_path)) == SHOWN
    assert (tmp_path / "start/playground.png").stat().st_size < 400_000
    assert (tmp_path / "start/card.png").stat().st_size < 60_000
