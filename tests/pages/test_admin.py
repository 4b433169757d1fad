"""The admin's pages."""

import re
import threading

import pytest
from playwright.sync_api import expect

from hmdp.ops.key_audit.walk import Walk
from tests.pages.support import MARKUP, cookie_names, follow, press, submit, toast
from tests.support import API, OTHER_PHONE, edit


def test_a_ban_is_confirmed_made_once_and_says_whom_it_hit(web, visit):
    token = web.login()
    edit(web, token, nickName=MARKUP)
    admin = visit(f"{web.url}/admin/", web.admin())
    expect(admin.locator("dd").first).to_have_text("2")
    admin.get_by_role("searchbox").fill("138****8000")
    submit(admin, "Search")
    expect(admin.get_by_text("Users found: 1")).to_be_visible()
    admin.agrees = False
    press(admin, "Kick")
    admin.agrees = True
    assert web.state(token) == "ok"

    ban = admin.get_by_role("button", name="Ban", exact=True)
    ban.click()
    expect(toast(admin)).to_have_text(f"Banned \u2068{MARKUP}\u2069 (ID 1, 138****8000).")
    admin.mouse.down(click_count=2)  # a slow double click's second half
    admin.mouse.up(click_count=2)
    assert [question[:4] for question in admin.questions] == ["Log ", "Ban "]
    expect(admin.get_by_role("button", name="Unban")).to_be_visible()
    expect(admin.locator("dd").first).to_have_text("1")

    user = visit(f"{web.url}/me", token)
    expect(user.get_by_text("This account is banned.")).to_be_visible()
    assert cookie_names(user) == []  # or it would say so after an unban too
    follow(admin, MARKUP)
    expect(admin.get_by_role("heading", level=1)).to_have_text(MARKUP)


def test_the_audit_trail_is_filtered_paged_and_names_people(web, visit):
    for _ in range(21):
        token = web.login()
    web.call("DELETE", "/user/me", token, {"code": web.code()})
    edit(web, boss := web.admin(), nickName="The boss")
    edit(web, web.login(OTHER_PHONE), nickName="Xiaoyu")
    web.post(f"{API}/users/3/kick", boss)
    page = visit(f"{web.url}/admin/audit", boss)
    rows = page.locator("#history li")
    page.get_by_label("Done by").fill("137 0013 7000")
    page.get_by_label("Action").select_option("kick")
    submit(page, "Filter")
    expect(rows).to_have_text(
        [re.compile(r"Kicked\s+Xiaoyu \(ID 3\).*By the admin The boss", re.S)]
    )

    page.goto(f"{web.url}/admin/audit?user=1")
    with page.expect_navigation():
        page.get_by_role("link", name="Deleted user (ID 1)").first.click()
    expect(rows.first).to_contain_text("Deleted the account")
    page.get_by_label("Action").select_option("login")
    submit(page, "Filter")
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(1)


def test_helping_a_phone(web, visit):
    web.login()
    admin = visit(f"{web.url}/admin/sms", web.admin())
    expect(admin.locator("#codes")).to_contain_text("Used 3 (100%)")
    admin.get_by_label("Any mobile number").fill(MARKUP)
    submit(admin, "Look up")
    expect(admin.locator("#phone")).to_have_accessible_description(
        "That is not a valid mobile number."
    )
    for _ in range(10):
        web.try_login(password="guess")
    admin.get_by_label("Any mobile number").fill("138 0013 8000")
    submit(admin, "Look up")
    expect(admin.locator("#messages")).to_contain_text("The code was used")
    expect(admin.locator("#limits")).to_contain_text("Too many wrong passwords")
    press(admin, "Lift its limits")
    expect(admin.locator("#limits")).to_have_text("No limit refuses this number.")
    admin.get_by_label("Phone prefix or network").fill("+86 138")
    press(admin, "Block")
    expect(admin.locator("#limits")).to_have_text("Its prefix is blocked")
    press(admin, "Remove")
    expect(admin.locator("#limits")).to_have_text("No limit refuses this number.")


def test_a_new_service_key_joins_the_list_beside_its_secret(web, visit):
    page = visit(f"{web.url}/admin/services", web.admin())
    page.get_by_label("Name").fill("shop")
    press(page, "Make a key")
    expect(page.locator("#service-keys")).to_contain_text("shop")
    expect(page.locator("output")).to_contain_text("hmdp_")
    press(page, "Revoke")
    expect(toast(page)).to_have_text("Revoked the key shop.")
    expect(page.get_by_text("Nothing yet.")).to_be_visible()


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
    press(page, "Run an audit")
    expect(card).to_contain_text(re.compile(r"shopTypeListCache\s+hash\s+\d+ B"))


def test_roles_are_given_and_removed_and_an_account_is_deleted(web, visit):
    token = web.login()
    page = visit(f"{web.url}/admin/users/1", web.admin())
    for typed in ("Doctor", " doctor "):
        page.get_by_label("Role to give").fill(typed)
        press(page, "Give the role")
        expect(page.locator("#role-error" if typed == "Doctor" else "#who")).to_contain_text(
            "lower-case" if typed == "Doctor" else "doctor"
        )
    assert web.data("/user/me", token)["roles"] == ["doctor"]
    press(page, "Remove")
    expect(page.get_by_text("This user has no role.")).to_be_visible()
    press(page, "Delete account")
    expect(toast(page)).to_contain_text("Deleted the account of")
    expect(page.get_by_text("Users found: 1")).to_be_visible()
