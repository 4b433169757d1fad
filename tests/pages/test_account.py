"""The account page."""

import re

from flask import request
from playwright.sync_api import expect

from tests.pages.support import (
    MARKUP,
    follow,
    lose_the_reply,
    press,
    section,
    send_code,
    submit,
    toast,
    unfold,
)
from tests.pictures import is_upright, photo, shown
from tests.support import OTHER_PHONE, PASSWORD, edit, new_host, write


def test_saving_sends_only_what_changed_and_keeps_the_focus(web, visit):
    token = web.login()
    edit(web, token, birthday="1990-01-31", city="Hangzhou")
    page = visit(f"{web.url}/me", token, locale="en-US")
    edit(web, web.login(), city="Suzhou", gender=True)
    page.get_by_label("Nickname").fill(MARKUP)
    page.get_by_label("About you").fill(f"</textarea>{MARKUP}")
    press(page, "Save")
    expect(toast(page)).to_have_text("Saved.")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("button", name="Save")).to_be_focused()
    expect(page.get_by_label("City")).to_have_value("Suzhou")

    page.get_by_label("City").fill("Wuxi")
    lose_the_reply(page, "/user/me")
    press(page, "Save")
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.get_by_label("City").fill("Suzhou")
    press(page, "Save")
    expect(page.locator("#profile-form")).not_to_have_attribute("aria-busy", "true")

    birthday = page.get_by_label("Birthday")
    for keys in (["Backspace"], "02302000"):  # half typed, and impossible
        birthday.blur()
        birthday.click(position={"x": 20, "y": 20})
        for key in keys:
            page.keyboard.press(key)
        press(page, "Save")
        expect(birthday).to_have_accessible_description(re.compile("incomplete or does not exist"))
    stored = {"city": "Suzhou", "gender": True, "birthday": "1990-01-31"}
    assert web.data("/user/info/1", token).items() >= stored.items()

    birthday.fill("1991-02-03")
    unfold(page, "picture-address")
    for label, typed, advice in (
        ("picture's address", "www.example.com/a.png", "Begin the picture's address with https://"),
        ("Nickname", "\u3164", "must be visible"),
    ):
        page.get_by_label(label).fill(typed)
        press(page, "Save")
        expect(page.get_by_label(label)).to_have_accessible_description(re.compile(advice))
    page.goto(web.url)
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)


def test_ending_a_device_keeps_typed_text_and_the_activity_names_that_device(web, visit):
    vivo = {"User-Agent": "Mozilla/5.0 (Linux; Android 13) Chrome/100 VivoBrowser/17.0"}
    for _ in range(10):
        web.post("/user/logout", web.login())
    there = web.login(ip="203.0.113.7", headers=vivo)
    page = visit(f"{web.url}/me", web.login())
    page.get_by_label("City").fill("Suzhou")
    press(section(page, "devices"), "Log it out")
    expect(toast(page)).to_have_text("Logged out.")
    assert web.state(there) == "kicked"
    expect(page.locator("#devices li")).to_have_count(1)
    expect(page.locator("#device-list")).to_be_focused()
    rows = section(page, "activity").locator("li")
    expect(rows.first).to_contain_text(
        re.compile(r"The device: vivo Browser on Android \(203.0.113.7\)\s*from 127.0.0.1", re.S)
    )
    expect(rows.nth(1)).to_contain_text("with an SMS code")
    expect(rows.nth(3)).to_contain_text("Logged out")

    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(3)
    follow(page, "中文")
    follow(page, "English")
    expect(page.locator("#activity li")).to_have_count(3)
    expect(page.get_by_label("City")).to_have_value("Suzhou")


def test_password_phone_and_deletion(web, visit, clock):
    page = visit(f"{web.url}/me", web.login())
    form = unfold(page, "set-password")
    form.get_by_label("New password").fill(PASSWORD)
    expect(page.locator("#set-password-code")).to_be_hidden()
    clock.shift(301)
    press(form, "Set a password")
    expect(form).to_contain_text("confirm again that it is you")
    send_code(page, web, "#set-password-code")
    lose_the_reply(page, "/user/password")
    press(form, "Set a password")
    expect(form).to_contain_text("cannot be reached")
    press(form, "Set a password")
    expect(toast(page)).to_have_text("Saved.")
    expect(form.get_by_label("New password")).to_have_value("")

    form = unfold(page, "change-phone")
    form.get_by_label("New number", exact=True).fill(OTHER_PHONE)
    send_code(page, web, "#new-code", OTHER_PHONE)
    page.locator("#change-phone-code").fill("123456")  # left over, and wrong
    form.get_by_label("current password").fill(PASSWORD)
    lose_the_reply(page, "/user/phone")
    press(form, "Change number")
    expect(form).to_contain_text("cannot be reached")
    press(form, "Change number")
    expect(page.locator(".who")).to_contain_text("139****9000")

    submit(page, "Log out")
    page.get_by_role("tab", name="SMS code").press("ArrowRight")
    page.locator("#phone").fill(OTHER_PHONE)
    page.locator("#password").fill("not the one")
    press(page, "Log in")
    expect(page.locator("#password")).to_have_accessible_description("Wrong number or password.")
    page.locator("#password").fill(PASSWORD)
    submit(page, "Log in")

    form = unfold(page, "delete-account")
    form.get_by_label("current password").fill(PASSWORD)
    submit(form, "Delete account")
    expect(page.get_by_text("This account was deleted.")).to_be_visible()
    expect(page.get_by_role("link", name="Log in")).to_be_visible()


def test_password_fields_are_masked_and_take_pasted_text(web, visit):
    facts = """field => [
      field.type,
      field.autocomplete.endsWith("-password"),
      field.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, cancelable: true })),
    ]"""
    for path, token in (("/login", None), ("/me", web.with_password())):
        fields = visit(web.url + path, token).locator("[name=password], [name=oldPassword]").all()
        assert {tuple(field.evaluate(facts)) for field in fields} == {("password", True, True)}


def test_each_section_has_an_address_and_claims_nothing_before_it_happens(host, visit, clock):
    own = '{% block links %}<a id="a-hosts-own" data-section="shop">Shop</a>{% endblock %}'
    write("templates/hmdp/base.html", '{% extends "hmdp-original/base.html" %}' + own)
    web = host(host=new_host())
    token = web.login()
    clock.shift(301)
    page = visit(f"{web.url}/me#security", token)
    expect(page.get_by_label("Nickname")).to_be_hidden()
    expect(page.locator("#a-hosts-own")).to_be_visible()
    form = unfold(page, "set-password")
    assert "sent" not in form.inner_text()
    form.get_by_label("New password").fill(PASSWORD)
    press(form, "Show")
    expect(form.get_by_label("New password")).to_have_attribute("type", "text")
    press(form, "Set a password")
    expect(page.locator("#set-password-code-error")).to_have_text("Enter the SMS code.")
    section(page, "devices")
    page.go_back()
    expect(form.get_by_label("New password")).to_have_value(PASSWORD)
    expect(page.get_by_role("link", name="Security")).to_have_attribute("aria-current", "page")


def test_a_large_photo_is_shrunk_before_it_is_sent_and_shows_upright(web, visit):
    sizes, large = [], photo((2400, 1800), noise=True, turned=True)
    web.app.before_request(lambda: sizes.append(request.content_length or 0))
    page = visit(f"{web.url}/me", token := web.login())

    def choose(button, content):
        with page.expect_file_chooser() as chooser:
            press(page, button)
        chooser.value.set_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": content})

    page.get_by_label("City").fill("Suzhou")
    choose("Upload a picture", b"no picture")
    expect(page.get_by_text("not a picture that we can read")).to_be_visible()
    choose("Upload a picture", large)
    expect(page.locator("#who img")).to_have_js_property("naturalWidth", 512)
    assert max(sizes) < 2**20 < len(large)
    assert is_upright(shown(web, token))
    expect(page.get_by_label("City")).to_have_value("Suzhou")
    press(page, "Remove")
    expect(page.locator("#who img")).to_have_count(0)
