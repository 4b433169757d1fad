"""Chromium, as the pages' tests and the install check drive it."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.servers import program
from tests.support import PHONE, console_code

PHONE_SCREEN = {"width": 375, "height": 740}
_OFFLINE = ("background-networking", "component-update", "sync", "quic")
expect.set_options(timeout=15_000)


@contextmanager
def chromium():
    path, flags = program("chromium"), [f"--disable-{feature}" for feature in _OFFLINE]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


def log_in(page, server, phone=PHONE):
    """From the login page, by keyboard alone."""
    page.locator("#phone").fill(phone)
    page.keyboard.press("Enter")
    expect(page.locator("#code")).to_be_focused()
    page.keyboard.type(console_code(server, phone))
    with page.expect_navigation():
        page.keyboard.press("Enter")
