"""Chromium, and a dashboard in a process of its own."""

import csv
import io
import re
import shutil
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.commands import eventually, start, stop

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextmanager
def dashboard(home):
    (log := home / "dashboard.log").unlink(missing_ok=True)
    process = start("auditor", "dashboard", "--port", 0, "--home", home, log=log)
    try:
        yield eventually(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()))[0]
    finally:
        stop(process)


def sheet(url, name):
    text = httpx.get(url, params={"csv": name}, trust_env=False, timeout=60).raise_for_status().content
    return list(csv.DictReader(io.StringIO(text.decode("utf-8-sig"))))


def is_narrow_enough(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
