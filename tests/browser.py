"""Headless Chromium, for the web demo's tests and its screenshots."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
NO_CHROMIUM = f"The browser tests are skipped: none of {', '.join(NAMES)} is on PATH."
DESKTOP, PHONE = {"width": 1400, "height": 860}, {"width": 390, "height": 780}


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        # Coloured edges on letters would only make the screenshots larger.
        flags = ["--disable-gpu", "--disable-quic", "--disable-lcd-text"]
        async with await playwright.chromium.launch(
            executable_path=CHROMIUM, args=flags
        ) as browser:
            yield browser
