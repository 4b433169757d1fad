"""What holds for every page, in both languages and themes, on a small phone and a desktop."""

import json
import re
from collections import Counter
from urllib.parse import urlencode

import pytest
import requests
from playwright.sync_api import expect

from tests import servers
from tests.factors import App, Passkey, ticket_of
from tests.oidc import CALLBACK, OIDC, Tool
from tests.pages.support import fits_the_screen, press, violations
from tests.support import ADMIN_PHONE, API, OTHER_PHONE, PHONE, edit, outcome
from tests.wechat import LOGIN

LOOKS = {"zh-CN": ("light", 320), "en-GB": ("dark", 1100)}
ADMINS = ("", "/users/1", "/users/2", f"/sms?phone={PHONE}", "/audit", "/services", "/keys")
ADMINS += ("/users", "/blocks?pattern=%2B86", "/webhooks")


def faults_of(page, url):
    page.goto(url)
    page.evaluate("""() => {
      for (const each of document.querySelectorAll("details")) each.name = "", each.open = true;
      document.querySelectorAll("[data-hmdp-section]").forEach((each) => (each.hidden = false));
      for (const each of document.querySelectorAll(".figures dd")) each.textContent = "1,234,567";
    }""")
    ids = page.locator("[id]").evaluate_all("all => all.map(each => each.id)")
    twice = [name for name, count in Counter(ids).items() if count > 1]  # axe lets these pass
    return violations(page) + twice + ([] if fits_the_screen(page) else ["too wide"])


@pytest.fixture
def used(demo, mock):
    """A site with something to show on each page, and an admin's token."""
    mock.reply(410)
    demo.command("webhooks", "add", "crm", f"{mock.url}/{'a' * 80}", "--allow-phone")
    edit(demo, demo.login(), nickName="小鱼")
    demo.command("users", "grant", PHONE, "a" * 32)
    demo.call("DELETE", "/user/me", demo.login(OTHER_PHONE), {"code": demo.code(OTHER_PHONE)})
    admin = demo.admin()
    demo.post(f"{API}/users/1/ban", admin)
    demo.post(f"{API}/services", admin, {"name": "商城"})
    demo.post(f"{API}/keys/audit", admin)
    servers.eventually(lambda: "<svg" in demo.get("/admin/keys", admin).text)
    return demo, admin


@pytest.mark.parametrize("locale", LOOKS)
def test_axe_finds_nothing_and_each_page_fits(used, visit, locale):
    (site, admin), (scheme, width) = used, LOOKS[locale]
    page = visit(f"{site.url}/login", locale=locale, color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 700})
    page.locator("#code + button").click()
    expect(page.locator("#phone-error")).not_to_be_empty()
    faults = {"/login": violations(page)}
    page.context.add_cookies([{"name": "hmdp_session", "value": admin, "url": site.url}])
    for path in (
        "/",
        "/nothing",
        "/learn",
        "/me",
        "/me/new-password",
        *(f"/admin{p}" for p in ADMINS),
    ):
        faults[path] = faults_of(page, site.url + path)
    assert {path: found for path, found in faults.items() if found} == {}


@pytest.mark.parametrize("locale", LOOKS)
def test_so_do_the_pages_of_second_factors(host, visit, clock, locale):
    site, (scheme, width) = host(DORMANT_AFTER=600, ADMIN_SECOND_FACTOR=True), LOOKS[locale]
    site.login(OTHER_PHONE)
    clock.shift(601)
    site.with_password(ADMIN_PHONE)
    passkey = Passkey(site).add(site.admin(), ADMIN_PHONE)
    App(site, admin := passkey.log_in(), clock, ADMIN_PHONE)
    site.post("/user/totp", newcomer := site.login(), {"recentLogin": True})
    url = site.url.replace("127.0.0.1", "localhost")
    page, faults = visit(f"{url}/login", locale=locale, color_scheme=scheme), {}
    page.set_viewport_size({"width": width, "height": 700})
    for path, cookie, value in (
        ("/login/help", "hmdp_ticket", ""),
        ("/login/second", "hmdp_ticket", ticket_of(site, ADMIN_PHONE)),
        ("/login/second?dormant", "hmdp_ticket", ticket_of(site, OTHER_PHONE, "dormant")),
        ("/me", "hmdp_session", admin),
        ("/me?setting-up", "hmdp_session", newcomer),
        ("/me/passkey", "hmdp_session", newcomer),
    ):
        page.context.add_cookies([{"name": cookie, "value": value, "url": url}])
        faults[path] = faults_of(page, url + path)
    assert {path: found for path, found in faults.items() if found} == {}


@pytest.mark.parametrize("locale", LOOKS)
def test_so_do_the_pages_for_other_applications(host, visit, wechat, locale):
    site, (scheme, width) = host(**OIDC, **wechat.settings | wechat.web_settings), LOOKS[locale]
    site.post(LOGIN, json=wechat.codes_of(phone=ADMIN_PHONE))
    Tool(site, "--allow-phone", "--pkce-optional", "--backchannel-uri", f"{CALLBACK}/{'a' * 80}")
    closed = Tool(site, "--require-role", "doctor", name="c" * 64)
    authorize = f"/oidc/authorize?{urlencode(closed.request())}"
    page = visit(f"{site.url}/oidc/logout", locale=locale, color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 700})
    faults = {"logged out": violations(page), "login": faults_of(page, site.url + authorize)}
    page.context.add_cookies([{"name": "hmdp_session", "value": site.admin(), "url": site.url}])
    for path in ("/me", "/admin/oidc", "/admin/oidc/tool", "/oidc/logout", authorize):
        faults[path] = faults_of(page, site.url + path)
    assert {path: found for path, found in faults.items() if found} == {}


def test_the_dashboard_on_a_small_chinese_phone(used, visit):
    site, admin = used
    page = visit(f"{site.url}/admin", admin, locale="zh-CN")
    page.set_viewport_size({"width": 320, "height": 640})
    figure = page.locator("dd").first
    height = figure.bounding_box()["height"]
    page.locator("dd").evaluate_all("all => all.forEach(each => each.textContent = '1,234,567')")
    assert figure.bounding_box()["height"] == height
    assert figure.evaluate("each => each.scrollWidth <= each.clientWidth")

    english = set()
    for path in ("", "/users", "/sms", "/audit?action=promote", "/keys"):
        page.goto(f"{site.url}/admin{path}")
        page.locator("code, a").evaluate_all("all => all.forEach(each => each.remove())")
        english |= set(re.findall(r"\b[A-Za-z]{2,} [a-z]{2,}\b|Bytes?", page.inner_text("main")))
    assert english == set()
    ttl = page.locator("tbody td:nth-child(2)").first.bounding_box()
    assert ttl["x"] + ttl["width"] <= 320


def test_a_pale_accent_colour_keeps_buttons_and_links_readable(host, visit):
    server = host(ACCENT_COLOR="#FD0")
    for scheme, links_are_dark in (("light", True), ("dark", False)):
        page = visit(server.url, color_scheme=scheme)
        button = page.get_by_role("link", name="Log in")
        expect(button).to_have_css("background-color", "rgb(255, 221, 0)")
        expect(button).to_have_css("color", "rgb(0, 0, 0)")
        link = page.get_by_role("link", name="API reference")
        red = int(link.evaluate("link => getComputedStyle(link).color.match(/\\d+/)[0]"))
        assert (red < 140) == links_are_dark


def test_the_api_docs_examples_are_sent_as_they_stand(web, visit):
    page = visit(f"{web.url}/docs")
    expect(page.locator(".opblock").first).to_be_visible()
    assert violations(page) == []

    def execute(method, path, **replacements):
        block = page.locator(f'.opblock-{method}:has([data-path="{path}"])')
        block.locator(".opblock-summary-control").click()
        press(block, "Try it out")
        if replacements:
            body = block.locator("textarea")
            body.fill(json.dumps(json.loads(body.input_value()) | replacements))
        with page.expect_response(web.url + path) as answer:
            press(block, "Execute")
        return outcome(answer.value)

    assert execute("post", "/user/code") == "ok"
    assert execute("post", "/user/login", code=web.inbox.messages[0].code, cookie=True) == "ok"
    assert execute("patch", "/user/me") == "ok"
    assert execute("delete", "/user/me") == "wrong_code"  # so the body reached us

    spec = requests.get(f"{web.url}/openapi.json").text
    [pattern] = map(json.loads, re.findall(r'"pattern": ?("\^.*?[^\\]")', spec))
    icons = {"": True, "/a.png": True, "HTTPS://a.test/b": True, "//a.test": False, "data:,": False}
    icons |= {"imgs/a.b/c.png": True, "a.test/b.png": False}
    for flags in ("", "u"):
        judge = "([pattern, flags, icons]) => icons.map(icon => RegExp(pattern, flags).test(icon))"
        assert page.evaluate(judge, [pattern, flags, list(icons)]) == list(icons.values())
