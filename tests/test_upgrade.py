"""What release 1 stored must work in every later release, under that release's Redis ACL.

The files in released/ are dumps of a database and a Redis that release 1 (commit d6879ca) wrote
through its own routes and commands. Never edit them: add files for a new release instead.
"""

import json
import sqlite3
from contextlib import closing

import pytest

from tests import servers
from tests.servers import RELEASED
from tests.support import ADMIN_PHONE, OTHER_PHONE, PASSWORD, PHONE, outcome

CARD = {"id": 1, "nickName": "小林🍧", "icon": "/a.png"}


@pytest.fixture(params=["sqlite", "mariadb"])
def upgraded(request, make, tmp_path, stack, clock):
    """The upgraded site, and the tokens, key and code that its users were given before."""
    stored = json.loads((RELEASED / f"{request.param}.json").read_text("utf-8"))
    clock.move_to(stored["written_at"] + 60)
    redis = stack(servers.Redis(tmp_path, acl=RELEASED / "users.acl"))
    _load_keys(redis.client, stored["redis"])

    dump = (RELEASED / f"{request.param}.sql").read_text("utf-8")
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path}/released.db"
        with closing(sqlite3.connect(tmp_path / "released.db")) as connection:
            connection.executescript(dump)
    else:
        mariadb = request.getfixturevalue("mariadb")
        url = mariadb.new_database("released")
        mariadb.query("USE released", *filter(None, dump.split(";\n")))

    site = make(REDIS_URL=redis.url, REDIS_TIMEOUT=10, DATABASE_URL=url, REGIONS="CN,HK")
    assert site.command("db", "upgrade").exit_code == 0
    assert site.get("/readyz").status_code == 200
    yield site, stored["credentials"]
    assert redis.client.acl_log() == []


def _load_keys(client, keys):
    write = {
        "string": client.set,
        "hash": lambda name, fields: client.hset(name, mapping=fields),
        "list": lambda name, items: client.rpush(name, *items),
        "zset": client.zadd,
    }
    for name, key in keys.items():
        write[key["type"]](name, key["value"])
        client.expire(name, key["ttl"])


def test_sessions_of_both_layouts_live_on_and_can_be_ended(upgraded):
    site, old = upgraded
    own = [old[name] for name in ("layout_1", "layout_2", "remembered")]
    assert [site.data("/user/me", token) for token in own] == [CARD] * 3
    assert site.id_of(old["abroad"]) == site.id_of(old["adopted"]) == 4
    listed = site.data("/user/sessions", old["layout_2"])
    assert [(each["client"], each["ip"], each["current"]) for each in listed] == [
        ("web", "127.0.0.1", False),
        ("app", "203.0.113.7", True),
        ("web", "127.0.0.1", False),
    ]
    slid = site.get("/me", headers={"Cookie": f"hmdp_session={old['remembered']}"})
    assert "Max-Age=6" in slid.headers["Set-Cookie"]

    unproved = {"password": PASSWORD, "recentLogin": True}
    assert outcome(site.call("PUT", "/user/password", own[0], unproved)) == "wrong_code"
    site.call("PATCH", "/user/me", own[0], {"nickName": "new"})
    assert {site.data("/user/me", token)["nickName"] for token in own} == {"new"}
    assert site.command("sessions", "kick", PHONE).exit_code == 0
    assert {site.state(token) for token in own} == {"kicked"}
    assert outcome(site.post("/user/logout", old["abroad"])) == "ok"
    assert (site.state(old["abroad"]), site.state(old["adopted"])) == ("not_logged_in", "ok")


def test_users_passwords_roles_bans_and_keys_are_whole(upgraded):
    site, old = upgraded
    token = site.login(password=PASSWORD)
    assert site.data("/user/me", token) == CARD
    details = {"city": "杭州", "gender": True, "birthday": "1990-01-31"}
    assert site.data("/user/info/1", token).items() >= details.items()
    assert [entry["action"] for entry in site.data("/user/activity", token)][-2:] == [
        "set_password",
        "login",
    ]
    assert site.id_of(site.login("+85291234567")) == 4
    for path in ("/me", "/admin/audit", "/admin/users/1"):
        assert site.get(path, old["admin"]).status_code == 200
    assert site.id_of(site.try_login("13600136000", code=old["pending_code"]).json["data"]) == 5

    for admin in (old["admin"], old["service_key"], site.login(ADMIN_PHONE)):
        users = site.data("/admin/api/users", admin)
        assert [user["id"] for user in users if user["admin"]] == [2]
        assert [user["id"] for user in users if user["banned"]] == [3]
    assert site.state(old["banned"]) == "banned"
    assert outcome(site.try_login(OTHER_PHONE, code=site.code(OTHER_PHONE))) == "banned"
    assert site.command("keys", "audit").exit_code == 0


def test_dormancy_counts_from_the_upgrade_and_keys_get_their_makers(upgraded, make, clock):
    site, old = upgraded
    assert [key["madeBy"] for key in site.data("/admin/api/services", old["admin"])] == ["command"]
    site.sql("UPDATE tb_user SET create_time = '2020-01-01 00:00:00'")
    site = make(**site.config | {"DORMANT_AFTER": 30 * 86400})
    clock.shift(29 * 86400)
    assert site.login()
    clock.shift(2 * 86400)
    assert outcome(site.try_login("+85291234567", code=site.code("+85291234567"))) == "dormant"
