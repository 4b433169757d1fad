"""/learn, as a learner uses it. tests/addons/test_learn.py checks where it exists."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.pages.support import follow, press
from tests.support import PHONE, as_under


def test_a_first_login_beside_redis(demo, visit, clock):
    page, seen = visit(f"{demo.url}/login"), []
    page.on("response", lambda response: seen.append(response))
    follow(page, "Watch a login in Redis")
    keys = page.locator("#main-keys")

    def step(name, button):
        form = page.locator(f"#step-{name}")
        press(form, button)
        expect(form).not_to_have_attribute("aria-busy", "true")
        return form.locator(".result")

    expect(step("send", "Send code")).to_contain_text(f"SET login:code:{PHONE}")
    expect(keys).to_contain_text(f"login:code:{PHONE} TTL 120 s")
    clock.shift(30)
    expect(keys).to_contain_text("TTL 90 s")

    result = step("login", "Log in")
    [token] = (each["value"] for each in page.context.cookies() if each["name"] == "hmdp_session")
    expect(result).to_contain_text(f"HSET login:token:{token[:6]}… id 1")
    expect(result).to_contain_text(f"Set-Cookie: hmdp_session={token[:6]}…")
    expect(keys).to_contain_text("id=1")
    expect(keys).not_to_contain_text("login:code:")
    full = demo.redis.ttl(f"login:token:{token}")
    clock.shift(100)
    expect(keys).to_contain_text(f"TTL {full - 100} s")  # so watching renews nothing

    result = step("refresh", "Visit a public path")
    expect(result).to_contain_text(f"EXPIRE login:token:{token[:6]}… {full}")
    expect(result).to_contain_text(f"from {full - 100} back to {full}")
    expect(step("enforce", "Without the token")).to_contain_text(re.compile("401.*No Redis", re.S))
    expect(page.locator("#step-enforce .notice")).to_contain_text("There was no token")
    expect(step("enforce", "With the token")).to_contain_text(re.compile("nickName.*through", re.S))
    assert token not in page.content()
    assert not [each.url for each in seen if token in each.headers.get("x-hmdp-step", "")]
    assert Axe().run(page).violations_count == 0
    expect(step("logout", "Log out")).to_contain_text("DEL login:token:")
    expect(keys).to_have_text("There is no code and no session.")
    expect(step("enforce", "With the token")).to_contain_text("no live session")

    follow(page, "The walkthrough, docs/walkthrough.md, explains each step and has exercises.")
    assert Axe().run(page).violations_count == 0
    follow(page, "examples/tutorial/app.py")
    expect(page.locator("body")).to_contain_text("第一步：发送验证码")


def test_it_solves_a_challenge(host, visit):
    with as_under("run"):
        demo = host(sender=None, CHALLENGE="always")
    page = visit(f"{demo.url}/learn")
    press(page, "Send code")
    expect(page.locator("#code")).to_have_value(re.compile(r"\d{6}"), timeout=30_000)
    press(page, "Log in")
    expect(page.locator("#main-keys")).to_contain_text("id=1")
