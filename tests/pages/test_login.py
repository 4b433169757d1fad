"""The login page."""

import json
import re

import requests
from playwright.sync_api import expect

from tests import servers
from tests.pages.support import (
    cookie_names,
    fits_the_screen,
    follow,
    lose_the_reply,
    pass_time,
    press,
    send_code,
    stored_in_the_tab,
    submit,
    toast,
)
from tests.providers import webhook
from tests.support import OTHER_PHONE, PHONE, console_code, wrong


def test_logging_in_and_out(tmp_path, stack, visit):
    server = stack(servers.serve(tmp_path, CODE_COOLDOWN=40, REGIONS="CN,HK"))
    page = visit(f"{server.url}/me?from=mail", locale="zh-CN")
    expect(page.get_by_text("验证码打印在")).to_be_visible()
    phone, code = page.get_by_label("手机号"), page.get_by_label("验证码", exact=True)
    expect(code).to_have_attribute("autocomplete", "one-time-code")

    phone.fill("9123 4567")
    press(page, "获取验证码")
    expect(phone).to_have_accessible_description(re.compile("如果它属于中国香港"))
    expect(phone).to_have_value("9123 4567")
    page.get_by_label("国家或地区").select_option("HK")
    press(page, "获取验证码")
    expect(page.get_by_role("button", name=re.compile("[34][0-9] 秒后重发"))).to_be_disabled()

    sent = console_code(server, "+85291234567")
    code.fill(wrong(sent))
    press(page, "登录")
    expect(code).to_have_accessible_description("验证码错误，还可以再试 4 次")
    expect(code).to_have_value(wrong(sent))
    code.fill(f"\u202a{sent[:3]} {sent[3:]} ")
    submit(page, "登录")
    assert page.url == f"{server.url}/me?from=mail"
    assert page.evaluate("document.cookie") == ""
    assert fits_the_screen(page)

    submit(page, "退出登录")
    assert page.url == f"{server.url}/login"
    assert cookie_names(page) == ["hmdp_device"]
    assert stored_in_the_tab(page) == "[{},{},null]"
    server.kill()
    phone.fill(PHONE)
    press(page, "获取验证码")
    expect(page.get_by_text("无法连接服务器")).to_be_visible()


def test_the_page_follows_the_delivery(host, mock, visit):
    server = host(
        sender=None, send_limits=True, SMS_RECEIPT_SECRET="s", SMS_TIMEOUT=30, **webhook(mock)
    )
    page = visit(f"{server.url}/login", prepare=lambda page: page.clock.install())
    progress, code = page.locator(".progress"), page.locator("#code")
    page.locator("#phone").fill(PHONE)
    mock.reply(500)
    mock.hang()
    press(page, "Send code")
    expect(page.get_by_role("button", name="Resend in")).to_be_disabled()
    expect(progress).to_have_text("Sending the code…")
    mock.released.set()
    expect(code).to_have_accessible_description(re.compile("did not get through. Please ask"))
    expect(progress).to_be_empty()

    mock.reply(200)
    press(page, "Send code")
    expect(progress).to_have_text("The code is on its way. It works for 2 min.")
    receipt = {"id": json.loads(mock.requests[-1].body)["id"], "delivered": True}
    requests.post(f"{server.url}/sms/receipts/webhook/s", json=receipt)
    pass_time(page, 3)
    expect(progress).to_contain_text("The code has reached your phone.")
    page.locator("#phone").fill(OTHER_PHONE)
    expect(progress).to_be_empty()


def test_the_page_solves_the_challenge_once_and_fills_the_code_in(host, visit):
    server = host(CHALLENGE="always", URL_PREFIX="/a")
    page, asked = visit(f"{server.url}/a/login"), []
    page.on("request", lambda request: request.url.endswith("/challenge") and asked.append(request))
    page.locator("#phone").fill(PHONE)
    send_code(page, server)
    submit(page, "Log in")
    submit(page, "Log out")
    # Desktop Chromium receives no SMS, so a stand-in answers as a phone's would.
    page.evaluate(
        """() => {
          window.OTPCredential = class {};
          navigator.credentials.get = async ({ otp }) => otp && { code: "123456" };
          const field = '<input data-send-with-code name="captcha" value="ticket">';
          document.body.insertAdjacentHTML("beforeend", field);
        }"""
    )
    page.locator("#phone").fill(PHONE)
    with page.expect_request(f"{server.url}/a/user/code") as send:
        press(page, "Send code")
    expect(page.locator(".progress")).to_contain_text("on its way")
    expect(page.locator("#code")).to_have_value("123456")
    assert send.value.post_data_json["captcha"] == "ticket"
    assert len(asked) == 1  # the browser is known by now


def test_a_dead_cookie_from_another_scope_does_not_loop_the_login(web, visit):
    page = visit(f"{web.url}/login")
    # As a parent domain's would be, it is sent before ours, and our answers cannot replace it.
    dead = {"name": "hmdp_session", "value": "d" * 32, "domain": "127.0.0.1", "path": "/me"}
    page.context.add_cookies([dead])
    page.locator("#phone").fill(PHONE)
    send_code(page, web)
    submit(page, "Log in")
    assert page.url == f"{web.url}/me"
    assert cookie_names(page).count("hmdp_session") == 2


def test_the_consent_box_starts_unticked_and_the_server_checks_it(host, visit):
    server = host(TERMS_URL="/terms", PRIVACY_URL="/privacy")
    page = visit(f"{server.url}/login")
    box = page.get_by_label("I have read and agree to the Terms of Service and the Privacy Policy")
    expect(box).not_to_be_checked()
    expect(page.get_by_role("link", name="the Privacy Policy")).to_have_attribute(
        "href", "/privacy"
    )
    page.locator("#phone").fill(PHONE)
    press(page, "Send code")
    expect(page.locator("#agree-error")).to_contain_text("Tick the box")
    assert server.inbox.messages == []
    box.check()
    expect(page.locator("#agree-error")).to_be_empty()
    send_code(page, server)
    submit(page, "Log in")
    expect(page.locator("#activity")).to_contain_text("Agreed to the terms")
    assert fits_the_screen(page)


def test_the_page_shows_where_the_code_went_and_keeps_that_through_a_reload(host, visit):
    site = host(send_limits=True, REGIONS="CN,US")
    page = visit(f"{site.url}/login")
    phone, picker = page.locator("#phone"), page.get_by_label("Country or region")
    button = page.locator("#code + button")
    phone.fill("1 (312) 555-0188")
    button.click()
    expect(page.locator(".recipient")).to_have_text("Number: +86 131 2555 0188")

    phone.fill("\u202a＋1 (312) 555-0188")
    expect(picker).to_have_value("US")
    expect(page.locator(".recipient")).to_be_empty()
    press(page, "Send code")
    expect(page.locator(".recipient")).to_have_text("Number: +1 312-555-0188")
    page.reload()
    expect(phone).to_have_value("\u202a＋1 (312) 555-0188")
    expect(picker).to_have_value("US")
    expect(page.locator(".recipient")).to_have_text("Number: +1 312-555-0188")
    for spelling in ("312.555.0188", "1 312 555 0188", "0013125550188", "+86 131 2555 0188"):
        phone.fill(spelling)
        expect(button).to_have_text(re.compile("Resend in [45][0-9] s"))
    phone.fill(PHONE)
    page.get_by_label("Keep me logged in").check()
    picker.select_option("CN")
    lose_the_reply(page, "/user/code")
    button.click()
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.reload()
    expect(phone).to_have_value(PHONE)
    expect(page.get_by_label("Keep me logged in")).to_be_checked()


def test_an_error_says_what_to_do_and_goes_when_that_is_done(host, visit):
    page = visit(f"{host(REGIONS='CN,HK').url}/login")
    phone = page.locator("#phone")
    for typed, advice in (
        ("", "Enter your mobile number."),
        ("1380013800", "too short"),
        ("138001380000", "too long"),
        ("+44 7400 123456", "Use one from Mainland China (+86), Hong Kong SAR China (+852)."),
        ("9123 4567", "If it is from Hong Kong"),
        ("010 1234 5678", "A landline cannot"),
        ("3800138000", "too short"),
        ("02112345678", "A landline cannot"),
    ):
        phone.fill(typed)
        expect(page.locator("#phone-error")).to_be_empty()
        press(page, "Send code")
        expect(page.locator("#phone-error")).to_contain_text(advice)
    page.get_by_label("Country or region").select_option("HK")
    expect(page.locator("#phone-error")).to_be_empty()
    expect(phone).not_to_have_attribute("aria-invalid", "true")


def test_a_short_wait_counts_down_with_the_button(host, visit, clock):
    site = host(send_limits=True)
    site.send()
    page = visit(f"{site.url}/login", prepare=lambda page: page.clock.install())
    error, button = page.locator("#code-error"), page.locator("#code + button")
    page.locator("#phone").fill(PHONE)
    button.click()
    expect(button).to_have_text(re.compile(r"Resend in \d+ s"))
    pass_time(page, 20)
    expect(error).to_have_text(re.compile(r"Ask again in [23]\d s"))
    assert len(set(re.findall(r"in (\d+) s", page.locator("#with-code").inner_text()))) == 1
    pass_time(page, 50)
    expect(error).to_be_empty()
    expect(button).to_have_text("Send code")


def test_a_code_is_said_to_be_spent_or_expired_when_it_is(host, visit, clock):
    site = host(send_limits=True, CODE_ATTEMPTS=1)
    page = visit(f"{site.url}/login", prepare=lambda page: page.clock.install())
    error, progress = page.locator("#code-error"), page.locator(".progress")
    expect(page.get_by_label("Keep me logged in")).to_have_accessible_description(
        "Until you are away for 7 days, and 30 days at most"
    )
    page.locator("#phone").fill(PHONE)
    press(page, "Log in")
    expect(error).to_have_text("Enter the SMS code.")
    send_code(page, site)
    page.locator("#code").fill(wrong(site.inbox.messages[0].code))
    press(page, "Log in")
    expect(error).to_contain_text(re.compile(r"You can ask for a new one in \d+ s"))
    expect(progress).to_be_empty()
    clock.shift(60), pass_time(page, 60)
    expect(error).to_have_text("Too many wrong tries. Ask for a new code.")

    send_code(page, site)
    expect(progress).to_contain_text("It works for 2 min.")
    pass_time(page, 120)
    for _ in range(2):
        expect(progress).to_have_text("The code has expired. Ask for a new one.")
        page.reload()


def test_a_refused_resend_leaves_the_first_code_on_the_page(host, visit):
    site = host(LIMIT_SEND_PHONE="1/hour")
    page = visit(f"{site.url}/login")
    page.locator("#phone").fill(PHONE)
    send_code(page, site)
    press(page, "Send code")
    expect(page.locator("#code-error")).to_contain_text("too many codes")
    expect(page.locator(".recipient")).to_have_text("Number: +86 138 0013 8000")


def test_a_reload_loses_nothing_even_during_a_slow_send(host, visit):
    site, held = host(send_limits=True), []
    page = visit(f"{site.url}/login")
    page.locator("#phone").fill(PHONE)
    page.get_by_label("Keep me logged in").check()
    page.route("**/user/code", lambda route: held.append(route), times=1)
    with page.expect_request("**/user/code"):
        press(page, "Send code")
    page.get_by_label("Keep me logged in").uncheck()
    page.reload()
    expect(page.get_by_role("button", name="Resend in")).to_be_disabled()
    expect(page.locator(".progress")).to_contain_text("We cannot tell whether the message left")
    expect(page.locator("#phone")).to_have_value(PHONE)
    expect(page.get_by_label("Keep me logged in")).not_to_be_checked()


def test_switching_language_keeps_the_reason_the_number_a_recovery_and_the_fragment(web, visit):
    token = web.with_password()
    web.call("DELETE", "/user/sessions", web.login())
    page = visit(f"{web.url}/me?a=1#devices", token)
    page.locator("#phone").fill(PHONE)
    follow(page, "中文")
    expect(page.get_by_text("本设备已被其他设备或管理员下线")).to_be_visible()
    page.get_by_role("tab", name="密码登录").click()
    follow(page, "English"), follow(page, "中文")
    page.get_by_role("link", name="忘记密码").click()
    follow(page, "English")
    expect(page.locator("#forgot-hint")).to_be_visible()
    expect(page.locator("#phone")).to_have_value(PHONE)
    send_code(page, web)
    submit(page, "Log in")
    follow(page, "Not now")
    assert page.url == f"{web.url}/me?a=1#devices"
    expect(page.locator("#devices")).to_be_visible()


def test_a_hung_request_and_a_proxys_error_are_told_apart(web, visit):
    page, held = visit(f"{web.url}/login", prepare=lambda page: page.clock.install()), []
    page.locator("#phone").fill(PHONE)
    send_code(page, web)
    page.route("**/user/login", lambda route: held.append(route), times=1)
    with page.expect_request("**/user/login"):
        press(page, "Log in")
    pass_time(page, 12)
    expect(page.get_by_text("did not answer in time")).to_be_visible()

    page.route("**/user/login", lambda route: route.fulfill(status=502, body="<h1>"), times=1)
    press(page, "Log in")
    expect(page.get_by_text("The server has a problem (HTTP 502)")).to_be_visible()
    submit(page, "Log in")
    assert page.url == f"{web.url}/me"


def test_a_forgotten_password_is_replaced_with_one_code(web, visit):
    web.with_password()
    page, before = visit(f"{web.url}/login?next=/"), len(web.inbox.messages)
    page.locator("#phone").fill(PHONE)
    page.get_by_role("tab", name="Password").click()
    page.get_by_role("link", name="Forgot your password?").click()
    send_code(page, web)
    submit(page, "Log in")
    expect(page.get_by_label("New password")).to_be_focused()
    assert page.get_by_role("link", name="Not now").get_attribute("href") == "/"
    page.keyboard.type("a new one at last")
    submit(page, "Save")
    assert (page.url, len(web.inbox.messages)) == (f"{web.url}/", before + 1)
    expect(toast(page)).to_have_text("Saved.")
    assert web.state(web.login(password="a new one at last")) == "ok"


def test_the_language_switch_and_a_browser_of_another_language(web, visit):
    page = visit(f"{web.url}/login?next=/admin", locale="fr-FR")
    expect(page.get_by_role("heading", level=1)).to_have_text("Log in")
    follow(page, "中文")
    assert page.url == f"{web.url}/login?next=%2Fadmin"
    press(page, "获取验证码")
    expect(page.locator("#phone-error")).to_have_text("请输入手机号")
    page.goto(f"{web.url}/nothing")
    expect(page.get_by_text("没有这个地址")).to_be_visible()
