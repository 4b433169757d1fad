"""What a release stored must work in every later one, under the first release's Redis ACL.

The files in released/ are dumps of a database and a Redis that release 1 (commit d6879ca) wrote
through its own routes and commands, and those in released/2/ are release 2's (commit c8c5dad).
Never edit them: add files for a new release instead.
"""

import json
import sqlite3
from contextlib import closing

import pyotp
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests import servers
from tests.factors import Passkey, data_of, second, ticket_of
from tests.oidc import DEAD, WORKING, Tool
from tests.servers import RELEASED
from tests.support import ADMIN_PHONE, API, OTHER_PHONE, PASSWORD, PHONE, outcome, status, stored
from tests.wechat import LOGIN, Browser

pytestmark = pytest.mark.external
CARD = {"id": 1, "nickName": "小林🍧", "icon": "/a.png"}


@pytest.fixture(params=["sqlite", "mariadb"])
def upgrade(request, make, tmp_path, stack, clock):
    """Gives the upgraded site, and what the release wrote beside its database."""
    redis = stack(servers.Redis(tmp_path, acl=RELEASED / "users.acl"))

    def from_release(folder, more_sql="", **config):
        written = json.loads((folder / f"{request.param}.json").read_text("utf-8"))
        clock.move_to(written["written_at"] + 60)
        _load_keys(redis.client, written["redis"])

        dump = (folder / f"{request.param}.sql").read_text("utf-8") + more_sql
        if request.param == "sqlite":
            url = f"sqlite:///{tmp_path}/released.db"
            with closing(sqlite3.connect(tmp_path / "released.db")) as connection:
                connection.executescript(dump)
        else:
            mariadb = request.getfixturevalue("mariadb")
            url = mariadb.new_database("released")
            mariadb.query("USE released", *filter(None, dump.split(";\n")))

        config |= written.get("settings", {})
        site = make(REDIS_URL=redis.url, REDIS_TIMEOUT=10, DATABASE_URL=url, **config)
        site.released_redis = redis.client
        assert site.command("db", "upgrade").exit_code == 0
        assert site.get("/readyz").status_code == 200
        return site, written

    yield from_release
    assert redis.client.acl_log() == []


@pytest.fixture
def upgraded(upgrade):
    """The site of release 1, and the tokens, key and code that its users were given."""
    site, written = upgrade(RELEASED, REGIONS="CN,HK")
    return site, written["credentials"]


@pytest.fixture
def upgraded_2(upgrade, wechat):
    """The site of release 2. User 1 has an app, 2 is an admin, 3 has a passkey and 4 WeChat."""
    site, written = upgrade(RELEASED / "2", **wechat.settings)
    site.send = lambda phone=PHONE: site.post("/user/code", json={"phone": phone, "agree": True})
    site.ended_sessions = written["ended_sessions"]
    return site, written["credentials"]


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
    assert "Max-Age=3" in slid.headers["Set-Cookie"]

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


def test_factors_and_links_still_open_their_accounts(upgraded_2, wechat, clock):
    site, old = upgraded_2
    app = pyotp.TOTP(old["totp_secret"])
    assert site.id_of(data_of(second(site, old["ticket"], totp=app.now()))) == 1
    assert site.data("/user/wechat", old["with_app"])["openid"] == "oBob"
    assert site.data("/user/export", old["with_app"])["recoveryCodes"]["saved"] is True
    used, unused, *_ = old["recovery_codes"]
    ticket = ticket_of(site, password=PASSWORD)
    assert outcome(second(site, ticket, recoveryCode=used)) == "wrong_code"
    assert site.id_of(data_of(second(site, ticket, recoveryCode=unused))) == 1

    passkey, kept = Passkey(site, counts=True), old["passkey"]
    passkey.key = ec.derive_private_key(int(kept["key"], 16), ec.SECP256R1())
    passkey.id, passkey.count = bytes.fromhex(kept["id"]), kept["count"]
    assert ticket_of(site, OTHER_PHONE)
    assert site.id_of(passkey.log_in()) == site.id_of(old["with_passkey"]) == 3

    assert site.id_of(data_of(site.post(LOGIN, json=wechat.codes_of("oAlice", None)))) == 4
    assert [each["termsUrl"] for each in site.data("/user/export", old["adopted"])["consents"]] == [
        "/terms"
    ]
    assert outcome(site.send("17000000000")) == "forbidden"


def test_a_released_link_gains_its_unionid_and_then_opens_the_website(upgraded_2, wechat, make):
    site, _ = upgraded_2
    site = make(**site.config | wechat.web_settings | {"PUBLIC_URL": ""})
    wechat.bind_all()
    browser = Browser(site, wechat)
    browser.come_back("oAlice")
    assert browser.user_id is None
    assert outcome(site.post(LOGIN, json=wechat.codes_of("oAlice", None))) == "ok"
    browser.come_back("oAlice")
    assert browser.user_id == 4


def test_a_clients_tokens_work_until_their_session_ends(upgraded_2):
    site, old = upgraded_2
    tool, tokens = Tool(site, credentials=old["client"]), old["tokens"]
    assert tool.state(tokens) == WORKING
    assert tool.verified(tokens["id_token"]).claims["sub"] == "4"
    assert tool.userinfo(tokens).json["phone_number_verified"] is True
    assert tool.userinfo(tokens).json.keys().isdisjoint({"amr", "email"})
    [client] = site.data(f"{API}/oidc/clients", old["admin"])
    assert (client["name"], client["madeBy"]) == ("wiki", "admin:2")
    assert "auth_time" not in tool.verified(tool.log_in(old["adopted"])["id_token"]).claims
    site.get(f"/oidc/logout?id_token_hint={tokens['id_token']}")
    assert (tool.state(tokens), site.state(old["with_wechat"])) == (DEAD, "not_logged_in")


def test_an_account_that_was_given_a_deleted_users_id_stays_whole(upgrade, wechat):
    reused = "UPDATE hmdp_standing SET deleted = 1 WHERE user_id = 3;\n"
    site, _ = upgrade(RELEASED / "2", reused, **wechat.settings)
    site.send = lambda phone=PHONE: site.post("/user/code", json={"phone": phone, "agree": True})
    assert ticket_of(site, OTHER_PHONE)  # so it still has its passkey


def test_recorded_endings_end_sessions_that_redis_brings_back(upgraded_2):
    site, old = upgraded_2
    for name, fields in site.ended_sessions.items():
        _load_keys(site.released_redis, {name: {"type": "hash", "ttl": 1800, "value": fields}})
    tokens = old["ended_by_a_sweep"], old["logged_out"]
    assert stored(site.released_redis, *tokens) == list(tokens)
    assert [status(site, token) for token in tokens] == [401, 401]
