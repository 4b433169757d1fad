"""Passkeys, the authenticator app and the second step, in Chromium."""

import re
from pathlib import Path

import pyotp
from playwright.sync_api import expect

from tests.factors import App, open_link
from tests.pages.support import (
    MARKUP,
    answer,
    cookie_names,
    follow,
    press,
    section,
    send_code,
    stored_in_the_tab,
    submit,
    toast,
    unfold,
)
from tests.support import ADMIN_PHONE, API, OTHER_PHONE, PASSWORD, PHONE, outcome

PASSKEY = "details[id^=passkey-]"


def by_name(site):
    """Passkeys do not work at an IP address."""
    return site.url.replace("127.0.0.1", "localhost")


class Authenticator:
    """Chromium's virtual one. It answers every prompt at once, that of autofill too."""

    def __init__(self, *, autofill=False):
        self.autofill = autofill

    def __call__(self, page):
        self.cdp = page.context.new_cdp_session(page)
        self.cdp.send("WebAuthn.enable")
        options = {"protocol": "ctap2", "transport": "internal", "hasResidentKey": True}
        options |= {"hasUserVerification": True, "isUserVerified": True}
        self.own = self.cdp.send("WebAuthn.addVirtualAuthenticator", {"options": options})
        if not self.autofill:
            page.add_init_script("PublicKeyCredential.isConditionalMediationAvailable = undefined")

    def send(self, command, **arguments):
        return self.cdp.send(f"WebAuthn.{command}", self.own | arguments)


def log_in_by_code(page, site, phone=PHONE):
    page.locator("#phone").fill(phone)
    send_code(page, site, phone=phone)
    submit(page, "Log in")


def saved_codes(page):
    box = page.locator("#recovery-codes")
    expect(box).to_be_focused()
    codes = box.locator("li").all_inner_texts()
    assert len(codes) == 10
    assert codes[0] not in stored_in_the_tab(page)
    return codes


def test_a_passkey_from_the_offer_to_its_removal(web, visit):
    device, url = Authenticator(), by_name(web)
    page = visit(f"{url}/login?next=/me%3Ffrom=shop", prepare=device)
    log_in_by_code(page, web)
    expect(page.get_by_role("heading", level=1)).to_have_text("Log in without a code next time")
    page.get_by_label("Name (optional)").fill(MARKUP)
    # As some password managers' stand-ins for the browser's objects do.
    page.evaluate("AuthenticatorAttestationResponse.prototype.getTransports = () => null.x; 0")
    press(page, "Add a passkey")
    saved_codes(page)
    submit(page, "I have saved them")
    assert page.url == f"{url}/me?from=shop"
    expect(page.locator(f"{PASSKEY} bdi")).to_have_text(MARKUP)

    submit(page, "Log out")
    sent = len(web.inbox.messages)
    page.get_by_label("Keep me logged in").check()
    submit(page, "Log in with a passkey")
    assert (page.url, len(web.inbox.messages)) == (f"{url}/me", sent)
    assert [c["expires"] > 0 for c in page.context.cookies() if c["name"] == "hmdp_session"] == [
        True
    ]

    form = unfold(page, "change-phone")  # the old number is lost
    form.locator("#new-phone").fill(OTHER_PHONE)
    send_code(page, web, "#new-code", OTHER_PHONE)
    press(form, "Or confirm with a passkey")
    expect(page.locator("#who")).to_contain_text("139****9000")

    submit(page, "Log out")
    log_in_by_code(page, web, OTHER_PHONE)
    assert "hmdp_session" not in cookie_names(page)
    submit(page, "Use a passkey")

    row = section(page, "security").locator(PASSKEY)
    row.locator("summary").click()
    row.get_by_label("Name").fill("Phone")
    press(row, "Rename")
    expect(row.locator("bdi")).to_have_text("Phone")
    row.locator("summary").click()
    press(row, "Remove this passkey")
    expect(row).to_have_count(0)
    submit(page, "Log out")
    press(page, "Log in with a passkey")
    expect(page.locator("#passkey-login")).to_contain_text("It may have been removed.")
    log_in_by_code(page, web, OTHER_PHONE)
    assert page.url == f"{url}/me"  # with no second step, and no second offer


def test_a_cancelled_prompt_costs_no_second_code_and_autofill_logs_in(web, visit, clock):
    device, url, token = Authenticator(autofill=True), by_name(web), web.login()
    clock.shift(301)
    page = visit(f"{url}/me", token, prepare=device)
    form = unfold(page, "add-passkey")
    send_code(page, web, "#add-passkey-code")
    device.send("setUserVerified", isUserVerified=False)
    press(form, "Add a passkey")
    expect(form).to_contain_text("The passkey prompt was closed")
    device.send("setUserVerified", isUserVerified=True)
    press(form, "Add a passkey")
    saved_codes(page)
    expect(page.locator(PASSKEY)).to_contain_text("Chrome on Linux")

    page.context.clear_cookies()
    device.send("setAutomaticPresenceSimulation", enabled=False)
    page.goto(f"{url}/login?next=/")
    expect(page.locator("#phone")).to_have_attribute("autocomplete", "tel webauthn")
    device.send("setAutomaticPresenceSimulation", enabled=True)
    page.reload(wait_until="commit")
    page.wait_for_url(f"{url}/")
    assert "hmdp_session" in cookie_names(page)

    web.command("users", "reset-factors", PHONE)  # so the device's passkey is now refused
    page.context.clear_cookies()
    asked = []
    page.on("request", lambda request: "/login/passkey" in request.url and asked.append(request))
    page.goto(f"{url}/login", wait_until="networkidle")
    expect(page.locator("#passkey-login")).to_contain_text("It may have been removed.")
    assert len(asked) == 2


def test_the_offer_can_be_declined_and_is_not_made_where_passkeys_cannot_work(host, visit):
    web = host()
    page = visit(f"{web.url}/login", prepare=Authenticator())
    expect(page.get_by_text("passkey")).to_have_count(0)
    log_in_by_code(page, web)
    assert page.url == f"{web.url}/me"
    expect(page.locator("#add-passkey")).to_have_count(0)

    page.goto(f"{by_name(web)}/login")
    log_in_by_code(page, web)
    follow(page, "Not now")
    submit(page, "Log out")
    log_in_by_code(page, web)
    assert page.url == f"{by_name(web)}/me"

    elsewhere = host(PUBLIC_URL="https://shop.test")
    page.context.clear_cookies()
    page.goto(f"{by_name(elsewhere)}/login")
    expect(page.locator("#passkey-login")).to_be_hidden()
    expect(page.locator("#passkey-login")).to_have_count(1)


def test_the_authenticator_app_from_its_qr_code_to_a_login(web, visit, clock):
    page = visit(f"{web.url}/me", web.login())
    press(unfold(page, "authenticator"), "Show the QR code")
    expect(page.locator(".qr-code")).to_be_visible()
    page.reload()  # as a phone does while its app is open
    assert page.locator(".qr-code").evaluate("image => image.naturalWidth") > 100
    app = pyotp.TOTP(page.locator(".secret").inner_text().replace(" ", ""))
    page.locator("#totp-on").get_by_label("Code from your authenticator app").fill(app.now())
    press(page, "Turn on")
    codes = saved_codes(page)
    with page.expect_download() as download:
        page.locator("#recovery-codes a").click()
    kept = Path(download.value.path()).read_text()
    assert (kept.split()[-10:], "Use a recovery code" in kept) == (codes, True)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page.locator("#recovery-codes"), "Copy")
    expect(toast(page)).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()").split() == kept.split()
    expect(page.locator("#authenticator summary")).to_contain_text("On")
    press(page, "I have saved them")
    expect(page.locator("#recovery-codes")).to_be_hidden()
    expect(page.locator("#recovery-notice")).to_be_hidden()
    assert codes[0] not in page.content()

    submit(page, "Log out")
    log_in_by_code(page, web)
    assert "ticket" not in page.url
    expect(page.locator("#second-totp")).to_be_focused()
    page.keyboard.type(app.now() + "\n")
    expect(page.locator("#second-totp-error")).to_contain_text("That code has been used.")
    form = unfold(page, "use-recovery-code")
    form.get_by_label("Recovery code").fill(codes[0])
    submit(form, "Log in")
    expect(page.locator("#renew-codes summary")).to_contain_text("9 left")
    expect(page.locator("#activity li").first).to_contain_text("SMS code and a recovery code")


def test_a_login_by_recovery_code_leads_to_a_new_app(web, visit, clock):
    lost = App(web, web.login(), clock)
    page = visit(f"{web.url}/login?next=/")
    log_in_by_code(page, web)
    form = unfold(page, "use-recovery-code")
    form.get_by_label("Recovery code").fill(lost.recovery_codes[0])
    submit(form, "Log in")
    expect(page.locator("#recovery-notice")).to_contain_text("Recovery codes left: 9.")
    press(page, "Replace the app")
    app = pyotp.TOTP(page.locator(".secret").inner_text().replace(" ", ""))
    page.locator("#totp-on").get_by_label("Code from your authenticator app").fill(app.now())
    press(page, "Turn on")
    saved_codes(page)

    page.reload()  # before saving them
    expect(page.locator("#recovery-notice")).to_contain_text("You have not confirmed")
    page.get_by_role("link", name="Make new codes").first.click()
    form = page.locator("#renew-codes-form")
    send_code(page, web, "#renew-code")
    clock.shift(30)
    form.get_by_label("Code from your authenticator app").fill(app.now())
    page.keyboard.press("Enter")
    saved_codes(page)
    press(page, "I have saved them")
    expect(page.locator("#recovery-codes")).to_be_hidden()
    expect(page.locator("#recovery-notice")).not_to_contain_text("You have not confirmed")
    follow(page, "Continue")
    assert page.url == f"{web.url}/"


def test_what_strict_security_asks_for_on_the_account_page(host, visit, wechat, clock):
    web = wechat.join(host(STRICT_SECURITY=True, DORMANT_AFTER=1000, **wechat.settings))
    app = App(web, token := web.with_password(), clock)
    clock.shift(600)
    page = visit(f"{web.url}/me", token)
    send_code(page, web, "#confirm-phone-code")
    press(page, "Confirm the number")
    expect(page.locator("#confirm-phone")).to_be_hidden()

    form = unfold(page, "wechat-link")
    form.locator("[name=password]").fill(PASSWORD)
    press(form, "Allow for ten minutes")
    expect(page.get_by_text("A link is allowed.")).to_be_visible()
    assert outcome(web.wechat(phone=PHONE)) == "second_factor_required"

    form = unfold(page, "change-phone")
    form.locator("#new-phone").fill(OTHER_PHONE)
    send_code(page, web, "#new-code", OTHER_PHONE)
    form.locator("[name=password]").fill(PASSWORD)
    form.get_by_label("Code from your authenticator app").fill(app.next())
    page.keyboard.press("Enter")
    expect(page.locator("#who")).to_contain_text("139****9000")


def test_the_second_step_works_without_javascript(web, visit, clock):
    app = App(web, web.with_password(), clock)
    page = visit(f"{web.url}/login?next=/", java_script_enabled=False)

    def step(**typed):
        for field, value in typed.items():
            page.locator(f"[name={field}]").fill(value)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    step(phone=PHONE, password=PASSWORD)
    step(totp=app.wrong())
    expect(page.get_by_role("alert").first).to_contain_text("That is not the app's code.")
    clock.shift(301)
    step(totp=app.next())
    expect(page.get_by_role("alert")).to_have_text("This login has expired. Start it again.")
    follow(page, "Back to the login")
    step(phone=PHONE, password=PASSWORD)
    step(totp=app.next())
    assert (page.url, "hmdp_session" in cookie_names(page)) == (f"{web.url}/", True)


def test_a_recycled_number_and_the_admin_who_gives_the_account_back(host, visit, clock):
    web = host(DORMANT_AFTER=86400, ADMIN_SECOND_FACTOR=True)
    web.login()
    clock.shift(86401)
    page = visit(f"{web.url}/login")
    log_in_by_code(page, web)
    submit(unfold(page, "fresh-start"), "Start a new account")
    expect(page.locator("#who")).to_contain_text("ID 2")

    admin = web.admin()
    page = visit(f"{by_name(web)}/admin/users/1", admin, prepare=Authenticator())
    follow(page, "Set one up")
    expect(page.locator("#factor-notice")).to_contain_text("hmdp users enrol-link")
    page.goto(by_name(web) + open_link(web, admin, ADMIN_PHONE))
    press(unfold(page, "add-passkey"), "Add a passkey")
    expect(page.locator("#factor-notice")).to_be_hidden()

    page.goto(f"{by_name(web)}/admin/users/1")
    expect(page.locator("#who")).to_contain_text("No number")
    form = unfold(page, "move")
    form.locator("#new-phone").fill(OTHER_PHONE)
    press(form, "Move to a new number")
    assert OTHER_PHONE in answer(page, "Move to a new number")
    expect(page.locator("#who")).to_contain_text("139****9000")
    expect(page.locator("#help").get_by_text("Reset")).to_have_count(0)  # there is nothing to reset
    App(web, token := web.login(OTHER_PHONE), clock, OTHER_PHONE)
    page.reload()
    press(unfold(page, "reset-factors"), "Remove the passkeys and the app")
    answer(page, "Remove the passkeys and the app")
    expect(toast(page)).to_contain_text("Removed the passkeys and the app")
    assert (web.state(token), web.id_of(web.login(OTHER_PHONE))) == ("kicked", 1)


def test_banning_an_admin_offers_to_revoke_their_keys(web, visit):
    key = web.post(f"{API}/services", web.admin(), {"name": "shop"}).json["data"]
    web.login()
    web.command("users", "promote", PHONE)
    page = visit(f"{web.url}/admin/users/1", token := web.login())
    press(page, "Ban")
    answer(page, "Ban")
    expect(page.locator(".keys-made")).to_contain_text(re.compile("still work: shop"))
    assert (
        "No longer an admin"
        in web.get("/admin/services", token, headers={"Accept-Language": "en"}).text
    )
    assert "仍有密钥" in web.get("/admin/users", token).text
    press(page, "Revoke them")
    answer(page, "Revoke them")
    expect(page.locator(".keys-made")).to_have_count(0)
    assert web.get(f"{API}/stats", f"Bearer {key}").status_code == 401
