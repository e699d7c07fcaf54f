"""`make pictures`: renews the pictures in the docs."""

import asyncio
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from playwright.async_api import async_playwright

from tests.browser.chromium import find_chromium, launch
from tests.handlers.playground.visitor import clear_variables
from tests.pictures.studio import GALLERY, take_pictures

DOCS = Path(__file__).parents[2] / "docs"


async def main():
    with TemporaryDirectory() as folder:  # So that a failure leaves the old set whole.
        async with async_playwright() as playwright, await launch(playwright) as browser:
            taken = await take_pictures(browser, Path(folder))
        shutil.rmtree(DOCS / GALLERY, ignore_errors=True)
        for part in Path(folder).iterdir():
            shutil.copytree(part, DOCS / part.name, dirs_exist_ok=True)
    print(f"Took {len(taken)} pictures of messages, and the README's.")


if not find_chromium():
    sys.exit("The pictures need `chromium` on PATH.")
clear_variables(pytest.MonkeyPatch())
asyncio.run(main())
