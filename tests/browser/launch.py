"""Start `geniebot demo`, and the system's Chromium, kept to loopback."""

import asyncio
import contextlib
import os
import re
import shutil
import sys
from pathlib import Path

from playwright.async_api import async_playwright

CHROMIUM = ("chromium", "chromium-browser", "google-chrome")
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
CHECKOUT = Path(__file__).parents[2]


@contextlib.asynccontextmanager
async def demo(folder, *options, **variables):
    ambient = {
        name: value for name, value in os.environ.items() if not name.startswith(("DATABRICKS", "GENIE"))
    }
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "demo", "--port", "0", *options),
        cwd=folder,
        env=ambient | {"PYTHONPATH": str(CHECKOUT), "TMPDIR": str(folder)} | variables,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


async def address_of(process):
    line = (await process.stdout.readline()).decode()
    assert line.startswith("Open "), line + (await process.stdout.read()).decode()
    return re.search(r"http://\S+", line)[0]


@contextlib.asynccontextmanager
async def chromium():
    path = next(filter(None, map(shutil.which, CHROMIUM)), None)
    assert path, f"These tests need one of {', '.join(CHROMIUM)} on the PATH."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=LOOPBACK_ONLY)
        yield browser
        await browser.close()
