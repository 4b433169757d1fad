"""The pages, in Chromium."""

import json
import re

import pytest
import requests
from playwright.sync_api import expect

from tests import servers
from tests.browser import PHONE_SCREEN, chromium, delay_answers, log_in
from tests.providers import webhook
from tests.support import (
    ADMIN_PHONE,
    NO_SEND_LIMITS,
    OTHER_PHONE,
    PASSWORD,
    PHONE,
    console_code,
    outcome,
    run_hmdp,
    wrong,
)

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Each call is another browser. Errors, dialogs and requests elsewhere fail the test."""
    contexts, troubles = [], []

    def open_page(url, locale="en-GB", **options):
        contexts.append(browser.new_context(viewport=PHONE_SCREEN, locale=locale, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda d: d.accept() if d.type == "confirm" else troubles.append(d))
        page.on("console", lambda m: "Content Security" in m.text and troubles.append(m.text))
        ours = ("http://127.0.0.1:", "data:")
        page.on("request", lambda r: r.url.startswith(ours) or troubles.append(r.url))
        delay_answers(page)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []


@pytest.fixture
def server(tmp_path, stack):
    return stack(servers.serve(tmp_path, **NO_SEND_LIMITS))


def press(scope, name):
    """For a button that leaves the page in place. Any other needs `submit`."""
    scope.get_by_role("button", name=name, exact=True).click()


def submit(scope, name):
    """Press, and wait until the next page has loaded. Its text shows before its script runs."""
    with getattr(scope, "page", scope).expect_navigation():
        press(scope, name)


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).click()


def cookie_names(page):
    return [cookie["name"] for cookie in page.context.cookies()]


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE_SCREEN["width"]


def test_logging_in_and_out(tmp_path, stack, visit):
    server = stack(servers.serve(tmp_path, CODE_COOLDOWN=40, REGIONS="CN,HK"))
    page = visit(f"{server.url}/me?from=mail", locale="zh-CN")
    expect(page.get_by_text("验证码打印在")).to_be_visible()
    phone, code = page.get_by_label("手机号"), page.get_by_label("验证码", exact=True)
    expect(code).to_have_attribute("autocomplete", "one-time-code")

    phone.fill("9123 4567")
    press(page, "获取验证码")
    expect(phone).to_have_accessible_description("手机号格式错误")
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
    server.kill()
    phone.fill(PHONE)
    press(page, "获取验证码")
    expect(page.get_by_text("无法连接服务器")).to_be_visible()


def test_the_page_follows_the_delivery(tmp_path, stack, mock, visit):
    server = stack(servers.serve(tmp_path, SMS_RECEIPT_SECRET="s", SMS_TIMEOUT=30, **webhook(mock)))
    page = visit(f"{server.url}/login")
    progress, code = page.locator(".progress"), page.locator("#code")
    page.locator("#phone").fill(PHONE)
    mock.reply(500)
    mock.hang()
    press(page, "Send code")
    expect(page.get_by_role("button", name="Resend in")).to_be_disabled()
    expect(progress).to_have_text("Sending the code…")
    mock.released.set()
    expect(code).to_have_accessible_description(re.compile("did not get through"))
    expect(progress).to_be_empty()

    mock.reply(200)
    press(page, "Send code")
    expect(progress).to_have_text("The code was sent, and is on its way.")
    receipt = {"id": json.loads(mock.requests[-1].body)["id"], "delivered": True}
    requests.post(f"{server.url}/sms/receipts/webhook/s", json=receipt)
    expect(progress).to_have_text("The code has reached your phone.")
    page.locator("#phone").fill(OTHER_PHONE)
    expect(progress).to_be_empty()


def test_the_page_solves_the_challenge_once_and_fills_the_code_in(tmp_path, stack, visit):
    server = stack(servers.serve(tmp_path, CHALLENGE="always", URL_PREFIX="/a", **NO_SEND_LIMITS))
    page, asked = visit(f"{server.url}/a/login"), []
    page.on("request", lambda request: request.url.endswith("/challenge") and asked.append(request))
    log_in(page, server)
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
    expect(page.locator(".progress")).to_contain_text("was sent")
    expect(page.locator("#code")).to_have_value("123456")
    assert send.value.post_data_json["captcha"] == "ticket"
    assert len(asked) == 1  # the browser is known by now


def test_one_browser_ends_anothers_session_which_is_told_why(server, visit):
    here, there = visit(f"{server.url}/login"), visit(f"{server.url}/login")
    for page in (there, here):
        log_in(page, server)
    submit(here, "End session")
    expect(here.get_by_role("status")).to_have_text("Ended.")
    submit(there, "Save")
    expect(there.get_by_text("ended from another device")).to_be_visible()


def test_a_dead_cookie_from_another_scope_does_not_loop_the_login(server, visit):
    page = visit(f"{server.url}/login")
    # As a parent domain's would be, it is sent before ours, and our answers cannot replace it.
    dead = {"name": "hmdp_session", "value": "d" * 32, "domain": "127.0.0.1", "path": "/me"}
    page.context.add_cookies([dead])
    log_in(page, server)
    assert page.url == f"{server.url}/me"
    assert cookie_names(page).count("hmdp_session") == 2


def test_password_phone_and_deletion(server, visit):
    page = visit(f"{server.url}/login")
    log_in(page, server)

    def unfold(name):
        page.locator(f"#{name} summary").click()
        return page.locator(f"#{name}")

    def fill_code(field, phone):
        press(page.locator(f"{field} + button").locator(".."), "Send code")
        expect(page.locator(field)).to_be_focused()
        page.locator(field).fill(console_code(server, phone))

    form = unfold("set-password")
    form.get_by_label("New password").fill(PASSWORD)
    fill_code("#set-password-code", PHONE)
    submit(form, "Set a password")
    expect(page.get_by_role("status")).to_have_text("Saved.")

    form = unfold("change-phone")
    form.get_by_label("New number", exact=True).fill(OTHER_PHONE)
    fill_code("#new-code", OTHER_PHONE)
    form.get_by_label("current password").fill(PASSWORD)
    submit(form, "Change number")
    expect(page.locator(".who")).to_contain_text("139****9000")

    submit(page, "Log out")
    page.get_by_role("tab", name="SMS code").press("ArrowRight")
    page.locator("#phone").fill(OTHER_PHONE)
    page.locator("#password").fill("not the one")
    press(page, "Log in")
    expect(page.locator("#password")).to_have_accessible_description("Wrong number or password.")
    page.locator("#password").fill(PASSWORD)
    submit(page, "Log in")

    form = unfold("delete-account")
    form.get_by_label("current password").fill(PASSWORD)
    submit(form, "Delete account")
    expect(page.get_by_role("link", name="Log in")).to_be_visible()


def test_an_admin_bans_a_user_whose_nickname_stays_text(server, visit):
    user, admin = visit(f"{server.url}/login"), visit(f"{server.url}/login")
    log_in(user, server)
    user.get_by_label("Nickname").fill(MARKUP)
    user.get_by_label("About you").fill(f"</textarea>{MARKUP}")
    submit(user, "Save")
    expect(user.get_by_role("heading", level=1)).to_have_text(MARKUP)
    user.goto(server.url)
    expect(user.get_by_role("heading", level=1)).to_contain_text(MARKUP)

    log_in(admin, server, ADMIN_PHONE)
    assert run_hmdp("users", "promote", ADMIN_PHONE).returncode == 0
    submit(admin, "Log out")
    log_in(admin, server, ADMIN_PHONE)
    follow(admin, "Admin")
    admin.get_by_role("searchbox").fill(MARKUP)
    submit(admin, "Search")
    expect(admin.get_by_text("Users found: 1")).to_be_visible()
    follow(admin, MARKUP)
    submit(admin, "Ban")
    expect(admin.get_by_role("button", name="Unban")).to_be_visible()
    user.goto(f"{server.url}/me")
    expect(user.get_by_text("This account is banned.")).to_be_visible()
    assert cookie_names(user) == ["hmdp_device"]  # or it would say so after an unban too

    follow(admin, "SMS")
    expect(admin.locator("#codes")).to_contain_text("Used 3 (100%)")
    admin.get_by_label("Any mobile number").fill(MARKUP)
    submit(admin, "Look up")
    expect(admin.locator("#phone")).to_have_accessible_description(
        "That is not a valid mobile number."
    )
    for _ in range(10):
        requests.post(f"{server.url}/user/login", json={"phone": PHONE, "password": "guess"})
    admin.get_by_label("Any mobile number").fill("138 0013 8000")
    submit(admin, "Look up")
    expect(admin.locator("#messages")).to_contain_text("The code was used")
    expect(admin.locator("#limits")).to_contain_text("Too many wrong passwords")
    submit(admin, "Lift its limits")
    expect(admin.locator("#limits")).to_have_text("No limit refuses this number.")
    admin.get_by_label("Phone prefix or network").fill("+86 138")
    submit(admin, "Block")
    expect(admin.locator("#limits")).to_have_text("Its prefix is blocked")
    submit(admin, "Remove")
    expect(admin.locator("#limits")).to_have_text("No limit refuses this number.")

    follow(admin, "Service keys")
    admin.get_by_label("Name").fill("shop")
    press(admin, "Make a key")
    expect(admin.locator("output")).to_contain_text("hmdp_")
    admin.reload()
    submit(admin, "Revoke")
    expect(admin.get_by_text("Nothing yet.")).to_be_visible()
    follow(admin, "Redis keys")
    submit(admin, "Run an audit")
    servers.eventually(lambda: admin.reload() and admin.locator("svg").count())
    for path in ("", "/users/1", f"/sms?phone={PHONE}", "/audit", "/services", "/keys"):
        assert admin.goto(f"{server.url}/admin{path}").status == 200
        assert admin.locator("img[src=x]").count() == 0
        assert fits_the_screen(admin)


def test_the_api_docs_examples_are_sent_as_they_stand(server, visit):
    page = visit(f"{server.url}/docs")

    def execute(method, path, **replacements):
        block = page.locator(f'.opblock-{method}:has([data-path="{path}"])')
        block.locator(".opblock-summary-control").click()
        press(block, "Try it out")
        if replacements:
            body = block.locator("textarea")
            body.fill(json.dumps(json.loads(body.input_value()) | replacements))
        with page.expect_response(server.url + path) as answer:
            press(block, "Execute")
        return outcome(answer.value)

    assert execute("post", "/user/code") == "ok"
    assert execute("post", "/user/login", code=console_code(server), cookie=True) == "ok"
    assert execute("patch", "/user/me") == "ok"
    assert execute("delete", "/user/me") == "wrong_code"  # so the body reached us

    spec = requests.get(f"{server.url}/openapi.json").text
    [pattern] = map(json.loads, re.findall(r'"pattern": ?("\^.*?[^\\]")', spec))
    icons = {"": True, "/a.png": True, "HTTPS://a.test/b": True, "//a.test": False, "data:,": False}
    for flags in ("", "u"):
        judge = "([pattern, flags, icons]) => icons.map(icon => RegExp(pattern, flags).test(icon))"
        assert page.evaluate(judge, [pattern, flags, list(icons)]) == list(icons.values())


def test_nginx_auth_request(tmp_path, stack, mock, visit):
    port = servers.free_port()
    origin = f"http://127.0.0.1:{port}"
    redis = stack(servers.Redis(tmp_path))
    settings = {"TRUSTED_PROXIES": 1, "PUBLIC_URL": f"{origin}/account", "REDIS_URL": redis.url}
    centre = stack(servers.serve(tmp_path, **settings))
    addresses = {"listen 8080": f"listen 127.0.0.1:{port}", "http://127.0.0.1:9000": mock.url}
    addresses["127.0.0.1:8000"] = f"127.0.0.1:{centre.port}"
    stack(servers.nginx(tmp_path, "auth_request.conf", port, addresses))
    mock.reply(200, "the upstream", **{"Content-Type": "text/plain"})

    forged = {"X-User-Id": "999", "X-User-Nickname": "forged", "X-Forwarded-Method": "GET"}
    forged["X_User_Id"] = "forged"  # some servers read this as X-User-Id
    refused = requests.get(f"{origin}/orders", headers=forged)
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (
        401,
        'Bearer realm="hmdp"',
    )
    assert mock.requests == []
    target = f"{origin}/orders/a%20b?x=1&y=%26"
    page = visit(target)
    page.get_by_label("Keep me logged in").check()
    log_in(page, centre)
    expect(page.get_by_text("the upstream")).to_be_visible()
    assert page.url == target

    [token] = (each["value"] for each in page.context.cookies() if each["name"] == "hmdp_session")
    headers = forged | {"Cookie": f"hmdp_session={token}"}
    assert requests.post(f"{origin}/orders", "body", headers=headers | {"Origin": origin}).ok
    [write] = (each for each in mock.requests if each.body)
    assert write.headers.get_all("X-User-Id") == ["1"]
    assert "forged" not in str(write.headers)
    foreign = headers | {"Origin": "http://evil.test"}
    assert requests.post(f"{origin}/orders", headers=foreign).status_code == 403

    for status, caching, sent_caching in (
        (200, None, "private"),
        (200, "no-cache, no-store", "no-cache, no-store"),
        (200, "public, max-age=60", None),
        (404, None, None),
    ):
        mock.reply(status, **({"Cache-Control": caching} if caching else {}))
        answer = requests.get(f"{origin}/orders", headers=headers).headers
        if sent_caching:
            assert re.match(f"{headers['Cookie']};.* Max-Age=6\\d{{5}};", answer["Set-Cookie"])
        assert ("Set-Cookie" in answer) == bool(sent_caching)
        assert answer.get("Cache-Control") == (sent_caching or caching)
    redis.kill()
    assert requests.get(f"{origin}/orders", headers=headers).status_code == 503


def test_the_consent_box_starts_unticked_and_the_server_checks_it(visit, tmp_path, stack):
    server = stack(servers.serve(tmp_path, TERMS_URL="/terms", PRIVACY_URL="/privacy"))
    page = visit(f"{server.url}/login")
    box = page.get_by_label("I have read and agree to the Terms of Service and the Privacy Policy")
    expect(box).not_to_be_checked()
    expect(page.get_by_role("link", name="the Privacy Policy")).to_have_attribute(
        "href", "/privacy"
    )
    page.locator("#phone").fill(PHONE)
    press(page, "Send code")
    expect(page.locator("#agree-error")).to_contain_text("Tick the box")
    assert "SMS to" not in server.log
    box.check()
    expect(page.locator("#agree-error")).to_be_empty()
    log_in(page, server)
    expect(page.locator("#activity")).to_contain_text("Agreed to the terms")
    assert fits_the_screen(page)


def test_a_pale_accent_colour_keeps_buttons_and_links_readable(visit, tmp_path, stack):
    server = stack(servers.serve(tmp_path, ACCENT_COLOR="#FD0"))
    for scheme, links_are_dark in (("light", True), ("dark", False)):
        page = visit(server.url, color_scheme=scheme)
        button = page.get_by_role("link", name="Log in")
        expect(button).to_have_css("background-color", "rgb(255, 221, 0)")
        expect(button).to_have_css("color", "rgb(0, 0, 0)")
        link = page.get_by_role("link", name="API reference")
        red = int(link.evaluate("link => getComputedStyle(link).color.match(/\\d+/)[0]"))
        assert (red < 140) == links_are_dark
