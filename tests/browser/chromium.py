"""The machine's own Chromium, with its background traffic off."""

import shutil

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


async def launch(playwright):
    return await playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
