"""Browsers with no storage, an old engine, or no JavaScript."""

import re

import pytest
from playwright.sync_api import expect

from tests import servers
from tests.pages.support import cookie_names, follow, press, send_code, submit, toast
from tests.providers import webhook
from tests.support import PASSWORD, PHONE, wrong

HANDICAPS = {
    "null storage": "Object.defineProperty(window, 'sessionStorage', {value: null})",
    "storage that throws": "Object.defineProperty(window, 'sessionStorage', {get() { throw 1 }})",
    "an old engine": """
        delete HTMLDialogElement.prototype.showModal; delete window.AbortController;
        delete Object.fromEntries;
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


def test_without_javascript_a_slow_send_can_be_checked_until_it_fails(host, mock, visit):
    site = host(sender=None, SMS_TIMEOUT=30, **webhook(mock))
    page = visit(f"{site.url}/login", java_script_enabled=False)
    page.locator("#phone").fill(PHONE)
    mock.reply(500), mock.hang()
    submit(page, "Send code")
    expect(page.locator(".progress")).to_contain_text("had not left yet when this page loaded")
    mock.released.set(), site.wait_for_the_outbox()
    follow(page, "Check again")
    expect(page.locator(".progress")).to_contain_text("did not get through")
    expect(page.locator("#phone")).to_have_value(PHONE)


def test_a_browser_without_dialogs_asks_in_its_own_way(web, visit):
    token = web.login()
    script = HANDICAPS["an old engine"] + "; window.confirm = (text) => text.startsWith('Log ')"
    page = visit(
        f"{web.url}/admin/users/1", web.admin(), prepare=lambda p: p.add_init_script(script)
    )
    press(page, "Ban"), press(page, "Log out everywhere")
    expect(toast(page)).to_contain_text("out on every device")
    assert web.state(token) == "kicked"
