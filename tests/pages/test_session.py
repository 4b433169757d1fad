"""An open page, and the session that it was opened with."""

import re
import time
from pathlib import Path

from playwright.sync_api import expect

from tests.factors import Passkey
from tests.pages.support import (
    MARKUP,
    check_session,
    follow,
    press,
    section,
    send_code,
    stored_in_the_tab,
    submit,
    unfold,
    violations,
)
from tests.support import OTHER_PHONE, PASSWORD, PHONE, edit


def become(page, site, token):
    """As a login in another tab does."""
    page.context.add_cookies([{"name": "hmdp_session", "value": token, "url": site.url}])


def test_a_tab_of_one_account_changes_nothing_of_another(web, visit):
    first, second = web.with_password(), web.with_password(OTHER_PHONE)
    page = visit(f"{web.url}/me", first)
    page.get_by_label("Nickname").fill("meant for the first")
    become(page, web, second)
    submit(page, "Save")
    expect(page.locator("#hmdp-banner")).to_contain_text("Nothing was changed")
    expect(page.locator(".who")).to_contain_text("139****9000")
    expect(page.get_by_label("Nickname")).to_have_value(re.compile("user_"))

    form = unfold(page, "delete-account")
    form.get_by_label("current password").fill(PASSWORD)
    become(page, web, first)
    submit(form, "Delete account")
    expect(page.locator(".who")).to_contain_text("138****8000")
    assert (web.state(first), web.state(second)) == ("ok", "ok")

    become(page, web, second)
    with page.expect_navigation():  # as the user comes back to the tab
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator(".who")).to_contain_text("139****9000")


def test_a_page_learns_of_a_kick_within_five_seconds(web, visit):
    page = visit(f"{web.url}/me", web.login(), timed_checks=True)
    web.call("DELETE", "/user/sessions", web.login())
    expect(page.get_by_text("logged out from another device")).to_be_visible(timeout=5000)
    assert page.url == f"{web.url}/login?next=%2Fme"


def test_each_ending_has_its_own_explanation(web, visit):
    def change_phone(token):
        body = {"newPhone": OTHER_PHONE, "newCode": web.code(OTHER_PHONE), "code": web.code()}
        web.call("PUT", "/user/phone", token, body)

    page = visit(f"{web.url}/login")
    for phone, end, explanation in (
        (PHONE, lambda _: page.context.clear_cookies(), "You have been logged out."),
        (PHONE, change_phone, "phone number was changed"),
        (
            OTHER_PHONE,
            lambda token: web.call("DELETE", "/user/me", token, {"code": web.code(OTHER_PHONE)}),
            "This account was deleted.",
        ),
    ):
        become(page, web, web.login(phone))
        page.goto(f"{web.url}/me")
        end(web.login(phone))
        check_session(page)
        expect(page.get_by_text(explanation)).to_be_visible()
        expect(page.locator("#phone")).to_be_visible()


def test_an_open_tab_keeps_nothing_alive_and_typed_text_outlasts_the_timeout(web, visit, clock):
    edit(web, token := web.login(), birthday="1990-05-06")
    page = visit(f"{web.url}/me", token)
    page.get_by_label("About you").fill("half a thought")
    unfold(page, "set-password").get_by_label("New password").fill(PASSWORD)
    page.get_by_role("button", name="Show").click()
    section(page, "profile")
    clock.shift(1700)
    with page.expect_response("**/auth/status") as answer:
        check_session(page)
    assert answer.value.status == 200
    clock.shift(200)
    press(page, "Save")
    expect(page.locator("#hmdp-banner")).to_contain_text("inactive for too long")
    expect(page.locator("#devices li")).to_have_count(0)
    page.get_by_label("About you").fill("a whole thought")
    page.get_by_label("Birthday").press("Backspace")

    follow(page, "Log in")
    assert PASSWORD not in stored_in_the_tab(page)
    page.locator("#phone").fill(PHONE)
    send_code(page, web)
    submit(page, "Log in")
    expect(page.get_by_label("About you")).to_have_value("a whole thought")
    expect(page.get_by_label("Birthday")).to_have_value("1990-05-06")
    assert "thought" not in stored_in_the_tab(page)


def test_a_logout_in_another_tab_leaves_nothing_in_this_one(web, visit):
    page = visit(f"{web.url}/me", web.login())
    page.get_by_label("City").fill("Suzhou")
    other = page.context.new_page()
    other.goto(f"{web.url}/me")
    submit(other, "Log out")
    expect(page.locator("#phone")).to_be_visible()
    expect(page.get_by_text("You have been logged out.")).to_be_visible()
    assert stored_in_the_tab(page) == "[{},{},null]"


def test_a_check_during_a_slow_logout_does_not_decide_where_it_leads(web, visit):
    page, held = visit(f"{web.url}/me", token := web.login()), []
    page.route("**/user/logout", lambda route: held.append(route))
    with page.expect_request("**/user/logout"):
        press(page, "Log out")
    web.post("/user/logout", token)
    with page.expect_navigation():
        page.evaluate("window.ask()")  # unlike check_session, this waits for the answer
        held[0].continue_()
    assert page.url == f"{web.url}/login"


def test_text_in_an_applications_own_form_keeps_the_page_open(web, visit):
    page = visit(f"{web.url}/me", token := web.login())
    page.evaluate("document.querySelector('main').prepend(document.createElement('textarea'))")
    page.locator("main > textarea").fill("an address")
    web.post("/user/logout", token)
    check_session(page)
    expect(page.get_by_role("link", name="Log in")).to_have_attribute("target", "_blank")
    expect(page.locator("main > textarea")).to_have_value("an address")


def test_typed_text_waits_for_its_own_user_only(web, visit):
    token = web.login()
    page = visit(f"{web.url}/me", token)
    page.get_by_label("City").fill("Suzhou")
    web.post("/user/logout", token)
    check_session(page)
    expect(page.locator("#hmdp-banner")).to_contain_text("What you typed is kept.")
    become(page, web, token := web.login())
    check_session(page)
    expect(page.locator("#devices li")).to_have_count(1)
    expect(page.locator("#hmdp-banner")).to_have_count(0)

    web.post("/user/logout", token)
    check_session(page)
    follow(page, "Log in")
    become(page, web, web.login(OTHER_PHONE))
    page.goto(f"{web.url}/me")
    expect(page.get_by_label("City")).to_have_value("")
    assert "Suzhou" not in stored_in_the_tab(page)


def test_an_outage_logs_nobody_out(host, own_redis, visit):
    site = host(REDIS_URL=own_redis.url)
    page = visit(f"{site.url}/me", site.login())
    own_redis.kill()
    with page.expect_response("**/auth/status"):
        check_session(page)
    press(page, "Save")
    expect(page.get_by_text("The service is unavailable.")).to_be_visible()
    page.goto(site.url)
    expect(page.get_by_role("heading", level=1)).to_have_text("Temporarily unavailable")
    expect(page.get_by_role("link", name="Log in")).to_have_count(0)


def test_a_remembered_login_that_idles_out_says_so(host, visit, clock):
    site = host(REMEMBER_TTL=60, TTL_JITTER=0)
    page = visit(f"{site.url}/login")
    page.locator("#phone").fill(PHONE)
    page.get_by_label("Keep me logged in").check()
    send_code(page, site)
    submit(page, "Log in")
    [cookie] = (each for each in page.context.cookies() if each["name"] == "hmdp_session")
    clock.shift(3600)
    assert cookie["expires"] > time.time()  # the browser's own clock has not moved
    page.reload()
    expect(page.get_by_text("inactive for too long")).to_be_visible()


def test_a_download_is_readable_and_only_of_the_account_that_the_tab_shows(web, visit):
    edit(web, first := web.login(), nickName=MARKUP, gender=True)
    page = visit(f"{web.url}/me#security", first)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    become(page, web, web.login(OTHER_PHONE))
    follow(page, "Download")
    expect(page.get_by_text("logged in to another account")).to_be_visible()
    assert web.get("/me/data?user=1").location == "/me#security"  # and so to the login

    page.goto("about:blank")
    page.set_content(Path(download.value.path()).read_text("utf-8"))
    for label, value in (("Mobile number", PHONE), ("Nickname", MARKUP), ("Gender", "Female")):
        expect(page.locator(f"th:text-is('{label}') + td")).to_have_text(value)
    assert violations(page) == []


def test_a_new_passkey_is_what_the_other_devices_are_told_of(web, visit):
    page = visit(f"{web.url}/me", token := web.login())
    Passkey(web).add(web.login())
    assert web.get("/user/me", token).json["errorCode"] == "kicked"  # which released clients know
    check_session(page)
    expect(page.get_by_text("a passkey or an authenticator app was added")).to_be_visible()
