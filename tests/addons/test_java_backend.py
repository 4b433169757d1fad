"""Beside the Java backend: its tables, its sessions, its nginx and its front end's requests."""

import hashlib

import pytest
import requests

from hmdp import create_app
from hmdp.core.settings import SettingsError
from tests import servers
from tests.pictures import is_upright, photo
from tests.support import PASSWORD, PHONE, console_code, outcome

DAY = 86400
STAMPS = """create_time timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP"""
TABLES = {
    "tb_user": f"""id bigint unsigned AUTO_INCREMENT PRIMARY KEY, phone varchar(11) NOT NULL,
        password varchar(128) DEFAULT '', nick_name varchar(32) DEFAULT '',
        icon varchar(255) DEFAULT '', {STAMPS}, UNIQUE INDEX uniqe_key_phone (phone)""",
    "tb_user_info": f"""user_id bigint unsigned PRIMARY KEY, city varchar(64) DEFAULT '',
        introduce varchar(128), fans int unsigned, followee int unsigned, gender tinyint(1),
        birthday date, credits int unsigned, level tinyint(1), {STAMPS}""",
    "tb_shop": "id bigint PRIMARY KEY",
}


@pytest.fixture
def their_database(mariadb):
    url = mariadb.new_database("tutorial")
    mariadb.query(
        "USE tutorial",
        *(f"CREATE TABLE {name} ({columns}) CHARSET utf8mb4" for name, columns in TABLES.items()),
        "INSERT INTO tb_user (id, phone, nick_name, icon, password) "
        "VALUES (1009, '14912345678', '小鱼同学🐟', NULL, NULL)",
        "INSERT INTO tb_user_info (user_id, city, fans, gender, level, birthday) "
        "VALUES (1009, '杭州', 3, 0, 2, '1990-01-31')",
    )
    return url


def test_their_tables_are_unchanged_and_their_users_log_in(make, mariadb, their_database):
    def schema():
        return [mariadb.query(f"SHOW CREATE TABLE tutorial.{name}") for name in TABLES]

    before = schema()
    site = make(DATABASE_URL=their_database)
    assert site.get("/readyz").status_code == 503
    for _ in range(2):
        assert site.command("db", "upgrade").exit_code == 0
    assert schema() == before
    assert site.get("/readyz").status_code == 200

    token = site.login("14912345678")
    assert site.data("/user/me", token) == {"id": 1009, "nickName": "小鱼同学🐟", "icon": ""}
    assert site.data("/user/info/1009", token) == {
        "userId": 1009,
        "city": "杭州",
        "fans": 3,
        "gender": False,
        "level": True,
        "birthday": "1990-01-31",
    }
    assert site.id_of(site.login()) == 1010


def test_more_regions_need_their_phone_column_widened(make, mariadb, their_database):
    with pytest.raises(SettingsError, match="REGIONS") as refusal:
        create_app({"ENV": "demo", "DATABASE_URL": their_database, "REGIONS": "CN,GB"})
    mariadb.query("USE tutorial", str(refusal.value).partition("Run: ")[2])
    site = make(DATABASE_URL=their_database, REGIONS="CN,GB")
    site.command("db", "upgrade")
    assert site.state(site.login("+447400123456")) == "ok"


def test_a_java_session_is_accepted_and_adopted(on_each_store):
    site = on_each_store()
    token = site.java_session(1010, ttl=60, icon=None, ip="a fork's own field", t="too")
    assert site.data("/user/me", token) == {"id": 1010, "nickName": "小鱼同学", "icon": ""}
    assert site.redis.zrange("login:user:1010", 0, -1) == [token]
    assert 1700 < site.redis.ttl(f"login:token:{token}") < 1900
    [listed] = site.data("/user/sessions", token)
    assert (listed["current"], listed["ip"]) == (True, "")


@pytest.mark.plants_keys
def test_what_is_not_a_session_is_not_a_login(on_each_database):
    site = on_each_database()
    site.redis.set(f"login:token:{'b' * 32}", "text")
    for token in ("b" * 32, site.java_session("x", "c" * 32), site.java_session(None, "d" * 32)):
        assert site.state(token) == "not_logged_in"


@pytest.mark.parametrize("event", ["kicked", "banned", "password_changed", "others", "deleted"])
def test_a_dormant_java_session_does_not_outlive_a_revoke_all(site, event):
    own, admin = site.login(), site.admin()
    dormant = site.java_session(1)
    if event in ("kicked", "banned"):
        site.post(f"/admin/api/users/1/{'kick' if event == 'kicked' else 'ban'}", admin)
    elif event == "others":
        site.call("DELETE", "/user/sessions", own)
    elif event == "deleted":
        site.call("DELETE", "/user/me", own, {"code": site.code()})
    else:
        site.call("PUT", "/user/password", own, {"password": PASSWORD, "code": site.code()})
    assert site.state(dormant) == {"others": "kicked", "deleted": "not_logged_in"}.get(event, event)
    assert not site.redis.exists(f"login:token:{dormant}")


def test_a_revoke_all_stops_mattering_after_25_days(site, clock):
    site.call("DELETE", "/user/sessions", site.login())
    clock.shift(25 * DAY + 2)
    assert site.state(site.java_session(1)) == "ok"


def test_a_dormant_java_session_shows_the_new_nickname(site):
    dormant = site.java_session(1)
    site.call("PATCH", "/user/me", site.login(), {"nickName": "新名字"})
    assert site.data("/user/me", dormant)["nickName"] == "新名字"


@pytest.mark.parametrize("store", ["standalone", "cluster"])
def test_sessions_adopt(make, store):
    site = make(store)
    site.login()
    tokens = [site.java_session(1, f"{number:032x}", ttl=25 * DAY) for number in range(20)]
    assert "Adopted: 20." in site.command("sessions", "adopt").stdout
    assert "Already ours: 21." in site.command("sessions", "adopt").stdout
    assert site.redis.ttl(f"login:token:{tokens[0]}") > 24 * DAY
    assert "21" in site.command("sessions", "kick", PHONE).stdout
    assert site.redis.exists(*(f"login:token:{token}" for token in tokens)) == 0


@pytest.mark.real_hashes
def test_their_md5_passwords_log_in_and_are_upgraded(on_each_database):
    site = on_each_database()
    token = site.login()
    salted = "s4lt@" + hashlib.md5("密码1s4lt".encode()).hexdigest()
    site.sql("UPDATE tb_user SET password = :salted", salted=salted)
    assert outcome(site.try_login(password=salted)) == "wrong_password"
    for _ in range(2):
        site.login(password="密码1")
        assert site.sql("SELECT password FROM tb_user")[0][0].startswith("$argon2id$")
    assert site.state(token) == "ok"


@pytest.mark.external
def test_the_swap_guides_nginx_serves_the_front_ends_requests(tmp_path, stack, mock):
    port = servers.free_port()
    origin = f"http://127.0.0.1:{port}"
    server = stack(servers.serve(tmp_path, TRUSTED_PROXIES=1, PUBLIC_URL=origin))
    addresses = {"listen 8080": f"listen 127.0.0.1:{port}", "http://127.0.0.1:8000": server.url}
    addresses["http://127.0.0.1:8081"] = mock.url
    stack(servers.nginx(tmp_path, "tutorial.conf", port, addresses))
    page = requests.Session()
    page.headers["Origin"] = origin

    blank_form = page.post(f"{origin}/api/user/login", json={})
    assert (blank_form.status_code, blank_form.json()["errorMsg"]) == (200, "手机号格式错误")
    assert outcome(page.post(f"{origin}/api/user/code?phone=+86{PHONE}", timeout=2)) == "ok"
    body = {"phone": PHONE, "code": console_code(server)}
    page.headers["authorization"] = page.post(f"{origin}/api/user/login", json=body).json()["data"]
    assert page.get(f"{origin}/api/user/me").json()["data"]["id"] == 1
    assert page.get(f"{origin}/api/user/info/1").json() == {"success": True}
    large = {"file": photo((2000, 1500), noise=True)}  # `serve` reads it as the view asks for it
    icon = page.put(f"{server.url}/user/picture", files=large).json()["data"]["icon"]
    assert (icon.startswith(origin), is_upright(requests.get(icon).content)) == (True, True)

    for path in ("/user/sign/count", "/blog/of/me"):
        page.get(f"{origin}/api{path}")
        assert mock.requests[-1].path == path
    page.post(f"{origin}/api/user/logout")
    assert page.get(f"{origin}/api/user/me").status_code == 401


def test_an_adopted_session_counts_as_online_and_under_the_cap(make):
    site = make(MAX_SESSIONS=1)
    own = site.login()
    assert site.state(site.java_session(2, "b" * 32)) == "ok"
    assert site.data("/admin/api/stats", site.service_key())["onlineUsers"] == 2
    assert (site.state(site.java_session(1)), site.state(own)) == ("replaced", "ok")
