"""WeChat on the login page and on /me. The mock's page has one link, which agrees."""

import pytest
from playwright.sync_api import expect

from tests.pages.support import (
    answer,
    cookie_names,
    follow,
    press,
    send_code,
    submit,
    toast,
    unfold,
    violations,
)
from tests.support import PHONE
from tests.wechat import DESKTOP, INSIDE, LOGIN


def through_wechat(page, button):
    follow(page, button)
    follow(page, "Allow")


@pytest.mark.parametrize("agent", [DESKTOP, INSIDE], ids=["desktop", "inside"])
def test_a_first_login_links_and_the_next_needs_no_code(host, wechat, visit, agent):
    site = host(**wechat.web_settings, TERMS_URL="/terms", URL_PREFIX="/a")
    url = site.url.replace("127.0.0.1", "localhost")  # so that WeChat is another site
    # The offer of a passkey must not come first, since it would use up the recent login.
    script = "PublicKeyCredential.isUserVerifyingPlatformAuthenticatorAvailable = async () => true"
    page = visit(f"{url}/a/me?x=1", user_agent=agent, prepare=lambda p: p.add_init_script(script))
    assert wechat.requests == []
    through_wechat(page, "Log in with WeChat")
    expect(page.get_by_text("Log in with an SMS code first")).to_be_visible()
    page.locator("#phone").fill(PHONE)
    page.locator("#agree").check()
    send_code(page, site)
    submit(page, "Log in")
    expect(page.get_by_text("will be able to log in as 138****8000")).to_be_visible()
    assert (violations(page), site.sql("SELECT * FROM hmdp_wechat")) == ([], [])
    submit(page, "Link WeChat")
    expect(toast(page)).to_have_text("WeChat is linked.")
    assert page.url == f"{url}/a/me?x=1"

    submit(page, "Log out")
    page.get_by_label("Keep me logged in").check()
    through_wechat(page, "Log in with WeChat")
    expect(page.locator("#activity")).to_contain_text("with WeChat")
    [session] = (each for each in page.context.cookies() if each["name"] == "hmdp_session")
    assert (session["expires"] > 0, sorted(cookie_names(page))) == (
        True,
        ["hmdp_device", "hmdp_session"],
    )


def test_a_user_unlinks_and_links_on_the_account_page(host, wechat, visit):
    wechat.bind_all()
    site = host(**wechat.settings | wechat.web_settings)
    token = site.post(LOGIN, json=wechat.codes_of()).json["data"]
    page = visit(f"{site.url}/me", token, user_agent=DESKTOP)

    def opens():
        return site.post(LOGIN, json=wechat.codes_of(phone=None)).json["success"]

    expect(page.locator("#activity")).to_contain_text("Linked WeChat")
    press(unfold(page, "wechat-link"), "Unlink")
    answer(page, "Unlink")
    expect(page.locator("#wechat")).to_contain_text("Not linked")
    assert not opens()
    unfold(page, "wechat-link")
    through_wechat(page, "Link WeChat")
    follow(page, "Not now")
    assert (page.url, opens()) == (f"{site.url}/me#security", False)
    unfold(page, "wechat-link")
    through_wechat(page, "Link WeChat")
    send_code(page, site, "#link-code")
    submit(page, "Link WeChat")
    expect(page.locator("#wechat")).to_contain_text("QR code")
    assert opens()
