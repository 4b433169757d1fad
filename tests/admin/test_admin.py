"""The admin role, and what admins do by route and by command."""

import re
from functools import partial

import pytest

from tests.support import (
    ADMIN_PHONE,
    API,
    OTHER_PHONE,
    PASSWORD,
    PHONE,
    at_once,
    outcome,
    phones,
    wrong,
)


def test_every_admin_route_refuses_strangers_and_users(site):
    user, metrics_key = site.login(), site.service_key("m", "--scope", "metrics")
    rules = [rule for rule in site.app.url_map.iter_rules() if rule.rule.startswith("/admin")]
    assert len(rules) > 10
    for rule in rules:
        path = re.sub("<.*?>", "1", rule.rule)
        for method in rule.methods - {"OPTIONS"}:
            assert site.call(method, path).status_code == (401 if API in path else 302)
            assert site.call(method, path, user).status_code == 403
            assert site.call(method, path, metrics_key).status_code == 403


def test_promotion_takes_a_new_login_and_demotion_works_at_once(site):
    before = site.login(ADMIN_PHONE)
    site.command("users", "promote", ADMIN_PHONE)
    assert site.get(f"{API}/stats", before).status_code == 403
    assert site.get(f"{API}/stats", site.java_session(1, k="admin0")).status_code == 403
    after = site.login(ADMIN_PHONE, remember=True)
    assert site.get(f"{API}/stats", after).status_code == 200
    assert site.redis.ttl(f"login:token:{after}") <= 945
    site.command("users", "demote", ADMIN_PHONE)
    assert site.get(f"{API}/stats", after).status_code == 403
    site.command("users", "promote", ADMIN_PHONE)
    assert site.get(f"{API}/stats", after).status_code == 403


def test_search(on_each_database):
    site = on_each_database()
    site.call("PATCH", "/user/me", site.login(), {"nickName": "100%_小鱼 Fish"})
    for phone in phones(24):
        site.sql("INSERT INTO tb_user (phone, nick_name) VALUES (:phone, 'other')", phone=phone)
    key = site.service_key()

    def ids(**query):
        answer = site.get(f"{API}/users", key, query_string=query).json
        return [user["id"] for user in answer["data"]], answer["total"]

    for text in (
        "+86 138 0013 8000",
        "１",
        "小鱼",
        "fish",
        "%",
        "_",
        "00138000",
        "138****8000",
        "+86 138＊＊＊＊8000",
    ):
        assert ids(q=text) == ([1], 1), text
    assert ids(q="' OR 1=1 --") == ([], 0)
    assert ids(page=2) == ([5, 4, 3, 2, 1], 25)
    listing = site.get(f"{API}/users?q={PHONE}", key).text
    assert "138****8000" in listing
    assert PHONE not in listing
    assert site.get(f"{API}/users?page=0", key).status_code == 400
    assert "138****8000" in site.command("users", "search", "fish").stdout


def test_kick_ban_and_unban(on_each_store):
    site = on_each_store()
    token, admin = site.with_password(), site.admin()
    assert len(site.data(f"{API}/users/1/sessions", admin)) == 1
    assert site.post(f"{API}/users/1/kick", admin).json == {"success": True}
    assert site.state(token) == "kicked"

    token = site.login()
    site.post(f"{API}/users/1/ban", admin)
    assert (site.get("/user/me", token).status_code, site.state(token)) == (401, "banned")
    code = site.code()
    assert outcome(site.try_login(code=wrong(code))) == "wrong_code"
    assert outcome(site.try_login(password="guess")) == "wrong_password"
    assert (
        outcome(site.try_login(code=code)) == outcome(site.try_login(password=PASSWORD)) == "banned"
    )

    site.post(f"{API}/users/1/unban", admin)
    assert (site.state(token), site.state(site.login())) == ("banned", "ok")
    assert site.post(f"{API}/users/999/ban", admin).status_code == 404


def test_stats(site, clock):
    clock.move_to("2030-06-15 12:00")
    key = site.service_key()
    active, _, _ = site.login(), site.login(), site.login(OTHER_PHONE)
    site.send()
    assert site.data(f"{API}/stats", key) == {
        "onlineUsers": 2,
        "loginsToday": 3,
        "messagesToday": 4,
    }
    clock.shift(200)
    site.state(active)
    clock.shift(101)
    assert site.data(f"{API}/stats", key)["onlineUsers"] == 1
    clock.shift(86400)
    assert set(site.data(f"{API}/stats", key).values()) == {0}


@pytest.mark.external
def test_commands(make):
    site = make("standalone")
    token = site.login(headers={"User-Agent": "curl/8"})
    listing = site.command("sessions", "list", "138 0013 8000").stdout
    assert "curl" in listing
    assert token not in listing
    assert re.search(r"onlineUsers +1", site.command("sessions", "stats").stdout)
    site.sql("UPDATE tb_user SET nick_name = :name", name="\x1b]0;title\x07")
    assert r"\x1b]0;title\x07" in site.command("users", "search").stdout
    assert site.command("users", "ban", PHONE).exit_code == 0
    assert site.state(token) == "banned"
    assert site.command("users", "unban", PHONE).exit_code == 0
    assert site.state(site.login()) == "ok"
    for phone, message in ((OTHER_PHONE, "no such user"), ("abc", "not a valid mobile")):
        result = site.command("users", "promote", phone)
        assert result.exit_code == 1
        assert message in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        f"sessions list {PHONE}",
        f"sessions kick {PHONE}",
        f"users ban {PHONE}",
        "sessions adopt",
        "keys audit",
    ],
)
def test_commands_that_need_the_servers_sessions_fail_on_the_embedded_store(site, command):
    site.login()
    result = site.command(*command.split())
    assert result.exit_code == 1
    assert "/admin" in result.stderr
    assert "REDIS_URL" in result.stderr


def test_the_last_admin_can_be_banned_only_by_command(on_each_database):
    site = on_each_database()
    admin, key = site.admin(), site.service_key()
    for caller in (admin, key):
        assert outcome(site.post(f"{API}/users/1/ban", caller)) == "forbidden"
    site.login()
    site.command("users", "promote", PHONE)
    bans = [partial(site.post, f"{API}/users/{user_id}/ban", key) for user_id in (1, 2)]
    assert sorted(map(outcome, at_once(bans))) == ["forbidden", "ok"]
    if "REDIS_URL" in site.config:
        assert {site.command("users", "ban", each).exit_code for each in (PHONE, ADMIN_PHONE)} == {
            0
        }


def test_a_user_whose_sessions_have_ended_is_not_online(on_each_store):
    site = on_each_store()
    key, tokens = site.service_key(), [site.login(phone) for phone in (PHONE, PHONE, *phones(3))]
    counts = []
    for end in (
        lambda: site.post("/user/logout", tokens[0]),
        lambda: site.post("/user/logout", tokens[1]),
        lambda: site.post(f"{API}/users/2/kick", key),
        lambda: site.post(f"{API}/users/3/ban", key),
        lambda: site.call("DELETE", "/user/me", tokens[4], {"code": site.code(phones(3)[2])}),
    ):
        end()
        counts.append(site.data(f"{API}/stats", key)["onlineUsers"])
    assert counts == [4, 3, 2, 1, 0]


def test_a_new_site_has_no_account_and_its_first_user_is_no_admin(site):
    assert site.sql("SELECT * FROM tb_user") == site.sql("SELECT * FROM hmdp_service_key") == []
    assert site.get(f"{API}/stats", site.login()).status_code == 403


def test_every_page_behind_the_login_offers_a_logout(site):
    admin = site.admin()
    rules = (rule for rule in site.app.url_map.iter_rules() if "GET" in rule.methods)
    paths = [
        rule.rule
        for rule in rules
        if rule.rule.split("/")[1] in ("me", "admin") and not rule.arguments
    ]
    pages = [
        page
        for path in paths
        if (page := site.get(path, admin)).status_code == 200
        and not page.is_json
        and path != "/me/data"
    ]
    assert len(pages) >= 8
    assert all('action="/user/logout"' in page.text for page in pages)


def test_the_page_of_a_user_without_a_nickname_is_titled_by_their_id(site):
    user_id = site.id_of(site.login())
    site.sql("UPDATE tb_user SET nick_name = ''")
    assert f"<title>{user_id} · " in site.get(f"/admin/users/{user_id}", site.admin()).text
