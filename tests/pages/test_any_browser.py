"""Browsers with no storage, an old engine, or no JavaScript."""

import re

import pytest
from playwright.sync_api import expect

from tests import servers
from tests.pages.support import cookie_names, press, send_code, submit, toast
from tests.support import PASSWORD, PHONE, wrong

HANDICAPS = {
    "null storage": "Object.defineProperty(window, 'sessionStorage', {value: null})",
    "storage that throws": "Object.defineProperty(window, 'sessionStorage', {get() { throw 1 }})",
    "an old engine": """
        delete Intl.DisplayNames; delete window.AbortController; delete Object.fromEntries;
        delete window.OTPCredential; delete Element.prototype.ariaBusy;
        delete Element.prototype.replaceChildren""",
}


@pytest.mark.parametrize("handicap", HANDICAPS)
def test_logging_in_and_out_with(handicap, host, visit):
    site = host(send_limits=True, REGIONS="CN,HK")
    page = visit(f"{site.url}/login", prepare=lambda p: p.add_init_script(HANDICAPS[handicap]))
    page.locator("#phone").fill(PHONE)
    send_code(page, site)
    expect(page.get_by_role("button", name="Resend in")).to_be_disabled()
    submit(page, "Log in")
    page.get_by_label("City").fill("Hangzhou")
    press(page, "Save")
    expect(toast(page)).to_have_text("Saved.")
    submit(page, "Log out")
    assert cookie_names(page) == ["hmdp_device"]


def test_the_scripts_use_no_syntax_that_an_old_engine_refuses():
    newer = re.compile(r"\?\.(?!\d)|\?\?|\|\|=|&&=|catch \{|\(\?<|\\p\{|^(const .*= )?await ", re.M)
    scripts = list((servers.PROJECT / "hmdp").rglob("*.js"))
    assert len(scripts) > 5
    assert [each.name for each in scripts if newer.search(each.read_text("utf-8"))] == []


def test_logging_in_by_code_and_out_without_javascript(host, visit):
    site = host(send_limits=True, REGIONS="CN,HK", TERMS_URL="/terms", URL_PREFIX="/a")
    page = visit(f"{site.url}/a/me?from=mail", java_script_enabled=False, locale="fr")
    page.get_by_label("Country or region").select_option("HK")
    page.locator("#phone").fill("9123 4567")
    submit(page, "Send code")
    expect(page.get_by_role("alert").first).to_contain_text("Tick the box")
    page.locator("#agree").check()
    submit(page, "Send code")
    page.reload()
    expect(page.locator(".recipient")).to_have_text("Number: +852 9123 4567")
    assert "9123" not in page.url
    [message] = site.inbox.messages

    page.locator("#code").fill(wrong(message.code))
    submit(page, "Log in")
    expect(page.get_by_text("Wrong code. Tries left: 4.")).to_be_visible()
    page.locator("#code").fill(message.code)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.url == f"{site.url}/a/me?from=mail"

    submit(page, "Save")
    expect(page.get_by_text("That needs JavaScript, so nothing was changed.")).to_be_visible()
    submit(page, "Log out")
    assert (page.url, cookie_names(page)) == (f"{site.url}/a/login", ["hmdp_device"])


def test_a_password_works_when_the_script_does_not_load_and_a_challenge_says_so(host, visit):
    site = host(CHALLENGE="auto", CHALLENGE_AFTER=1)
    site.with_password()
    for phone in ("13500135001", "13500135002", "13500135003"):
        site.send(phone)
    page = visit(f"{site.url}/login", prepare=lambda p: p.route("**/*.js", lambda r: r.abort()))
    page.locator("#phone").fill(PHONE)
    submit(page, "Send code")
    expect(page.get_by_text("Sending a code needs JavaScript")).to_be_visible()
    page.locator("#code").fill("12")
    page.locator("#password").fill(PASSWORD)
    submit(page, "Log in")
    assert page.url == f"{site.url}/me"
