"""The admin's pages."""

import re
import threading

import pytest
from playwright.sync_api import expect

from hmdp.ops.key_audit.walk import Walk
from tests.pages.support import (
    MARKUP,
    answer,
    cookie_names,
    follow,
    press,
    send_code,
    submit,
    toast,
    violations,
)
from tests.support import API, OTHER_PHONE, PHONE, edit, wrong


def test_a_ban_is_confirmed_made_once_and_says_whom_it_hit(web, visit):
    token = web.login()
    edit(web, token, nickName=MARKUP)
    admin = visit(f"{web.url}/admin/", web.admin())
    expect(admin.locator("dd").first).to_have_text("2")
    admin.get_by_role("searchbox").fill("****8000")
    submit(admin, "Search")
    expect(admin.get_by_text("Users found: 1")).to_be_visible()
    follow(admin, MARKUP)
    expect(admin.get_by_role("heading", level=1)).to_have_text(MARKUP)
    press(admin, "Log out everywhere")
    assert violations(admin) == []
    answer(admin, "Cancel")
    press(admin, "Log out everywhere")
    admin.keyboard.press("Escape")

    press(admin, "Ban")
    assert (web.state(token), answer(admin, "Ban")[:4]) == ("ok", "Ban ")
    expect(toast(admin)).to_have_text(f"Banned \u2068{MARKUP}\u2069 (ID 1, 138****8000).")
    admin.get_by_role("button", name="Unban").hover()
    admin.mouse.down(click_count=2)  # a slow double click's second half
    admin.mouse.up(click_count=2)
    expect(admin.get_by_role("dialog")).to_have_count(0)
    expect(admin.locator("#limits")).to_contain_text("The account is banned")

    user = visit(f"{web.url}/me", token)
    expect(user.get_by_text("This account is banned.")).to_be_visible()
    assert cookie_names(user) == []  # or it would say so after an unban too
    follow(admin, "Users")
    admin.get_by_label("State").select_option("banned")
    submit(admin, "Search")
    expect(admin.locator("tbody tr")).to_have_text([re.compile(r"ID 1\s+138.*Banned", re.S)])


def test_the_audit_trail_is_filtered_paged_and_names_people(web, visit):
    for _ in range(21):
        token = web.login()
    web.call("DELETE", "/user/me", token, {"code": web.code()})
    edit(web, boss := web.admin(), nickName="The boss")
    edit(web, web.login(OTHER_PHONE), nickName="Xiaoyu")
    web.post(f"{API}/users/3/kick", boss)
    page = visit(f"{web.url}/admin/audit", boss)
    rows = page.locator("#history tbody tr")
    page.get_by_label("Done by").fill("137 0013 7000")
    page.get_by_label("Action").select_option("kick")
    submit(page, "Filter")
    expect(rows).to_have_text([re.compile(r"by staff\s+Xiaoyu \(ID 3\).*the admin The boss", re.S)])

    page.goto(f"{web.url}/admin/audit?user=1")
    with page.expect_navigation():
        page.get_by_role("link", name="Deleted user (ID 1)").first.click()
    expect(rows.first).to_contain_text("Deleted the account")
    page.get_by_label("Action").select_option("login")
    submit(page, "Filter")
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(1)
    page.get_by_label("To", exact=True).fill("2020-01-31")
    submit(page, "Filter")
    expect(page.get_by_text("No entry matches.")).to_be_visible()


def test_support_lifts_a_limit_and_the_user_can_ask_again_at_once(host, visit):
    site = host(LIMIT_SEND_PHONE="2/hour", CODE_ATTEMPTS=1)
    site.login(), site.login(OTHER_PHONE), site.command("users", "grant", OTHER_PHONE, "support")
    site.try_login(code=wrong(site.code()))
    desk = visit(f"{site.url}/admin/sms", site.login(OTHER_PHONE))
    for typed in (MARKUP, "138 0013 8000"):
        desk.get_by_label("Their mobile number").fill(typed)
        submit(desk, "Look up")
        expect(desk.locator("main")).to_contain_text(
            "not a valid" if typed == MARKUP else "too often"
        )

    user = visit(f"{site.url}/login")
    user.locator("#phone").fill(PHONE)
    press(user, "Send code")
    expect(user.locator("#code-error")).to_contain_text("Try again in 60 minutes.")
    follow(desk, "(ID 1)")
    expect(desk.locator("#messages")).to_contain_text("The code was used")
    assert PHONE not in desk.content()
    press(desk, "Lift the limits")
    expect(desk.locator("#last-refusal")).to_contain_text("they can try again now")
    send_code(user, site)
    submit(user, "Log in")
    desk.reload()
    expect(desk.locator("#limits")).to_have_text("No limit is stopping this number.")


def test_a_block_says_what_it_covers_and_asks_if_that_is_much(web, visit):
    page = visit(f"{web.url}/admin/blocks", web.admin())

    def check(typed, said):
        page.get_by_label("Start of a number").fill(typed)
        submit(page, "Check")
        expect(page.locator("#coverage")).to_contain_text(said)

    check("+170", "This blocks nothing")
    check("+86", "every number in Mainland China")
    press(page, "Block +86")
    assert "An admin's number is among them" in answer(page, "Cancel")
    check("+86 170", "that begin with 170")
    submit(page, "Block +86170")
    expect(page.locator("#blocks strong")).to_have_text(["+86170"])
    press(page, "Remove")
    expect(page.get_by_text("Nothing is blocked.")).to_be_visible()


def test_a_new_service_key_joins_the_list_beside_its_secret(web, visit):
    web.service_key()
    page = visit(f"{web.url}/admin/services", web.admin())
    page.get_by_label("Name").fill("shop")
    press(page, "Make a key")
    expect(page.locator("#service-keys")).to_contain_text("shop")
    expect(page.locator("output")).to_contain_text("hmdp_")
    for name, is_shown in (("backend", True), ("shop", False)):
        press(page.locator(f"[data-name={name}]"), "Revoke")
        answer(page, "Revoke")
        expect(toast(page)).to_have_text(f"Revoked the key {name}.")
        assert page.locator("output").text_content().startswith("hmdp_") == is_shown
    expect(page.get_by_text("There is no key yet.")).to_be_visible()


@pytest.mark.plants_keys
def test_the_page_follows_a_key_audit_to_its_report_or_its_failure(
    host, own_redis, visit, monkeypatch
):
    site = host(REDIS_URL=own_redis.url)
    page = visit(f"{site.url}/admin/keys", site.admin())
    card, gate, walk = page.locator("#latest-audit"), threading.Event(), Walk.__iter__
    monkeypatch.setattr(Walk, "__iter__", lambda self: gate.wait(30) and walk(self))
    press(page, "Run an audit")
    expect(card).to_contain_text("An audit is running.")
    gate.set()
    expect(card).to_contain_text("No problems found.")
    expect(page.locator("#charts")).to_contain_text("login:token:<token>")

    own_redis.client.execute_command("ACL", "SETUSER", "default", "-scan")
    press(page, "Run an audit")
    expect(card).to_contain_text("The last audit failed")
    expect(card).not_to_contain_text("No problems found.")

    own_redis.client.execute_command("ACL", "SETUSER", "default", "+scan")
    own_redis.client.hset("shopTypeListCache", "a", "b")
    own_redis.client.mset({f"cache:shop:{n}": 1 for n in range(200)} | {"login:code:1": 1})
    press(page, "Run an audit")
    expect(card).to_contain_text(re.compile(r"shopTypeListCache\s+hash\s+\d+ B"))
    expect(card).to_contain_text(re.compile(r"login:code:.*Can be repaired.*And 182 more", re.S))
    press(page, "Repair our keys (1)")
    expect(card).to_contain_text("1 fixed")
    assert [own_redis.client.ttl(key) > 0 for key in ("login:code:1", "cache:shop:1")] == [
        True,
        False,
    ]


def test_roles_are_given_and_removed_and_an_account_is_deleted(web, visit):
    token = web.login()
    page = visit(f"{web.url}/admin/users/1", web.admin())
    for typed in ("Doctor", " doctor "):
        page.get_by_label("Role to give").fill(typed)
        press(page, "Give the role")
        answer(page, "Give the role")
        expect(page.locator("#role-error" if typed == "Doctor" else "#who")).to_contain_text(
            "lower-case" if typed == "Doctor" else "doctor"
        )
    assert web.data("/user/me", token)["roles"] == ["doctor"]
    press(page, "Remove")
    answer(page, "Remove")
    expect(page.get_by_text("This user has no role.")).to_be_visible()
    press(page, "Delete account")
    answer(page, "Delete account")
    expect(toast(page)).to_contain_text("Deleted the account of")
    expect(page.get_by_text("Users found: 1")).to_be_visible()
