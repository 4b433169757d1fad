"""Chromium, as the pages' tests and the install check drive it."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.servers import program
from tests.support import PHONE, console_code

PHONE_SCREEN = {"width": 375, "height": 740}
LATENCY_MS = int(os.environ.get("TEST_PAGE_LATENCY_MS", 40))
_OFFLINE = ("background-networking", "component-update", "sync", "quic")
expect.set_options(timeout=15_000)


@contextmanager
def chromium(*, whole=False):
    """The headless shell, where there is one, opens a page with a third of the work."""
    path = (not whole and shutil.which("chromium-headless-shell")) or program("chromium")
    flags = [f"--disable-{feature}" for feature in _OFFLINE]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


def delay_answers(page):
    """A test that does not wait for what it started then fails everywhere, not on busy machines."""
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", unlimited | {"latency": LATENCY_MS})


def log_in(page, server, phone=PHONE):
    """From the login page, by keyboard alone."""
    page.locator("#phone").fill(phone)
    page.keyboard.press("Enter")
    expect(page.locator("#code")).to_be_focused()
    page.keyboard.type(console_code(server, phone))
    with page.expect_navigation():
        page.keyboard.press("Enter")
