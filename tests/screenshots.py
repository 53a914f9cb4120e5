"""Retakes the pictures in docs/images: python -m tests.screenshots

Needs chromium and pngquant on PATH, and fonts for Chinese and for emoji.
"""

import asyncio
import shutil
import subprocess
import sys

from bot.demo.rehearsal import rehearsing
from bot.demo.web.server import serving
from tests.browser import CHROMIUM, DESKTOP, chromium
from tests.office import ROOT

IMAGES = ROOT / "docs/images"
# The default team's plan is written in Chinese, so the English picture shows an example.
PICTURES = (("demo.zh.png", "zh", None), ("demo.png", "en", ROOT / "examples/research"))


async def retake():
    async with chromium() as browser:
        for name, language, team in PICTURES:
            async with (
                rehearsing(language, team) as rehearsal,
                serving(rehearsal, "feishu", 0) as url,
            ):
                await rehearsal.stage.work()
                page = await browser.new_page(viewport=DESKTOP | {"height": 920})
                await page.goto(url)
                for approve in ("#feishu [data-type=primary]", "#telegram [data-style=success]"):
                    await page.locator(approve).first.wait_for()
                await page.screenshot(path=IMAGES / name)


if __name__ == "__main__":
    if not (CHROMIUM and shutil.which("pngquant")):
        sys.exit("Install chromium and pngquant first.")
    asyncio.run(retake())
    names = [name for name, _, _ in PICTURES]
    subprocess.run(["pngquant", "--force", "--nofs", "--ext=.png", *names], cwd=IMAGES, check=True)
