"""Profile, password, phone, deletion and alerts."""

import threading
from functools import partial

import pytest
from argon2 import PasswordHasher
from sqlalchemy import event

from tests.servers import eventually
from tests.support import OTHER_PHONE, PASSWORD, PHONE, at_once, edit, outcome, wrong


def test_an_edit_shows_on_every_device_and_revives_none(on_each_store):
    site = on_each_store()
    expired, here, there = site.login(), site.login(), site.login()
    site.redis.delete(f"login:token:{expired}")
    assert site.data("/user/info/1", here) is None
    card = {"id": 1, "nickName": "🐟" * 32, "icon": "https://cdn.test/" + "a" * 200}
    details = {"city": "杭州", "introduce": "a\nb", "gender": True, "birthday": "1990-01-31"}
    assert edit(site, here, **card | details | {"id": 7, "fans": 9}).json["data"] == card
    assert site.data("/user/me", there) == site.data("/user/1", there) == card
    untouched = {"userId": 1, "fans": 0, "followee": 0, "credits": 0, "level": False}
    assert site.data("/user/info/1", there) == details | untouched
    assert not site.redis.exists(f"login:token:{expired}")

    edit(site, here, gender=None, birthday="", introduce=None, icon=None)
    assert site.data("/user/info/1", there) == {"city": "杭州"} | untouched
    assert site.data("/user/me", there) == card | {"icon": ""}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("nickName", each) for each in ("", " \u200b", "a" * 33, "a\nb", "\x1b[2J", None, 5)),
        *(("icon", each) for each in ("javascript:1", "data:,", "//evil.test/a", "/\\evil.test")),
        ("icon", "https://"),
        ("icon", "/" + "a" * 255),
        ("city", "a" * 65),
        ("gender", "x"),
        *(("birthday", each) for each in ("1990-02-30", "2999-01-01", 1990)),
        ("gender", []),
    ],
)
def test_a_bad_edit_changes_nothing(site, field, value):
    token = site.login()
    before = site.data("/user/me", token)
    response = edit(site, token, **{"nickName": "fine", field: value})
    assert (outcome(response), response.headers["X-Error-Field"]) == ("invalid_request", field)
    assert site.data("/user/me", token) == before


def test_simultaneous_edits_leave_sessions_agreeing_with_the_database(on_each_database):
    site = on_each_database()
    tokens = [site.login() for _ in range(8)]
    edits = at_once(partial(edit, site, token, nickName=token, city="x") for token in tokens)
    assert set(map(outcome, edits)) == {"ok"}
    [(stored,)] = site.sql("SELECT nick_name FROM tb_user")
    assert {site.data("/user/me", token)["nickName"] for token in tokens} == {stored}


def test_100_misses_make_one_query(make):
    site = make("standalone")
    token, queries = site.login(), []
    event.listen(site.services.db.engine, "before_cursor_execute", lambda *_: queries.append(1))
    for path in ("/user/1", "/user/999"):
        queries.clear()
        assert set(map(outcome, at_once([partial(site.get, path, token)] * 100))) == {"ok"}
        assert len(queries) == 1
    assert 590 <= site.redis.ttl("login:cache:user:1") <= 630
    assert site.redis.ttl("login:cache:user:999") <= 31


def test_other_nodes_see_edits_and_registrations_within_two_seconds(make, clock):
    here, there = make("standalone"), make("standalone")
    token = here.login()
    assert there.data("/user/1", token)
    assert there.data("/user/2", token) is None
    edit(here, token, nickName="new")
    here.login(OTHER_PHONE)
    assert there.data("/user/1", token)["nickName"] != "new"  # still in that process's cache
    clock.shift(1.01)
    assert there.data("/user/1", token)["nickName"] == "new"
    assert there.data("/user/2", token)["id"] == 2


def test_setting_changing_and_resetting_a_password(on_each_database):
    site = on_each_database()
    here, there = site.login(), site.login()
    put = partial(site.call, "PUT", "/user/password", here)
    assert outcome(site.try_login(password="anything")) == "wrong_password"
    assert outcome(put({"password": PASSWORD, "oldPassword": "anything"})) == "wrong_password"
    assert outcome(put({"password": PASSWORD, "oldPassword": ""})) == "invalid_request"

    code = site.code()
    for weak in ("", "1234567", "密" * 129):
        assert outcome(put({"password": weak, "code": code})) == "weak_password"
    assert outcome(put({"password": "密码 caf\u00e9 🐟", "code": code})) == "ok"
    assert outcome(site.try_login(code=code)) == "wrong_code"
    assert (site.state(here), site.state(there)) == ("ok", "password_changed")
    site.login(password="密码 cafe\u0301 🐟")

    assert outcome(put({"password": "密" * 128, "oldPassword": "密码 café 🐟"})) == "ok"
    assert outcome(site.try_login(password="密码 café 🐟")) == "wrong_password"
    assert outcome(put({"password": PASSWORD, "code": site.code()})) == "ok"
    assert site.state(site.login(password=PASSWORD)) == "ok"


def test_a_wrong_password_costs_one_hash_whoever_it_is_for(site, monkeypatch):
    site.with_password()
    site.login(OTHER_PHONE)
    hashes = []
    for name in ("hash", "verify"):
        real = getattr(PasswordHasher, name)
        monkeypatch.setattr(PasswordHasher, name, lambda *a, f=real: hashes.append(1) or f(*a))
    for count, phone in enumerate((PHONE, OTHER_PHONE, "13600136000"), 1):
        assert outcome(site.try_login(phone, password="guess")) == "wrong_password"
        assert len(hashes) == count


def test_a_burst_of_hashing_is_turned_away_before_it_takes_every_thread(make, monkeypatch):
    site = make(THREADS=4)
    gate, answers = threading.Event(), []
    monkeypatch.setattr(PasswordHasher, "hash", lambda *_: gate.wait(30))

    def guess():
        answers.append(outcome(site.try_login(password="guess")))
        if len(answers) == 3:
            gate.set()

    at_once([guess] * 6)
    assert answers == ["rate_limited"] * 3 + ["wrong_password"] * 3


def test_changing_the_phone(on_each_database):
    site = on_each_database()
    here, there = site.with_password(), site.login()
    put = partial(site.call, "PUT", "/user/phone", here)
    body = {"newPhone": "139 0013 9000", "newCode": site.code(OTHER_PHONE), "code": site.code()}
    assert outcome(put(body | {"code": wrong(body["code"])})) == "wrong_code"
    assert outcome(put(body | {"newCode": wrong(body["newCode"])})) == "wrong_code"
    assert outcome(put(body | {"newPhone": PHONE})) == "invalid_request"
    assert outcome(put(body)) == "ok"  # the mistakes above used neither code up
    assert (site.state(here), site.state(there)) == ("ok", "kicked")
    assert site.id_of(site.login(OTHER_PHONE, password=PASSWORD)) == 1

    pending = site.code(OTHER_PHONE)
    assert outcome(put({"newPhone": PHONE, "newCode": site.code(), "password": PASSWORD})) == "ok"
    assert outcome(site.try_login(OTHER_PHONE, code=pending)) == "wrong_code"


def test_phone_taken_is_said_only_after_valid_proof(on_each_database):
    site = on_each_database()
    here, there, _ = site.login(), site.login(), site.login(OTHER_PHONE)
    body = {"newPhone": OTHER_PHONE, "newCode": "123456", "code": site.code()}
    assert outcome(site.call("PUT", "/user/phone", here, body)) == "wrong_code"
    body["newCode"] = site.code(OTHER_PHONE)
    assert outcome(site.call("PUT", "/user/phone", here, body)) == "phone_taken"
    assert site.state(there) == "ok"


def test_deleting_the_account(on_each_database):
    site = on_each_database()
    watcher, here, there = site.login(OTHER_PHONE), site.with_password(), site.login()
    edit(site, here, city="杭州")
    assert site.data("/user/info/2", watcher)
    assert outcome(site.call("DELETE", "/user/me", here)) == "invalid_request"
    pending = site.code()
    assert outcome(site.call("DELETE", "/user/me", here, {"password": PASSWORD})) == "ok"
    assert {site.state(here), site.state(there)} == {"not_logged_in"}
    assert site.data("/user/2", watcher) is site.data("/user/info/2", watcher) is None
    assert outcome(site.try_login(code=pending)) == "wrong_code"
    assert site.sql("SELECT phone FROM tb_user") == [(OTHER_PHONE,)]

    if site.config.get("DATABASE_URL", "").startswith("mysql"):
        site.sql("ALTER TABLE tb_user AUTO_INCREMENT = 1")  # as a restart of MySQL 5.7 does
    assert site.id_of(site.login()) == 3


def test_new_network_alerts(make, clock):
    site = make(NEW_IP_ALERT=True)

    def alerts_after(*addresses):
        for address in addresses:
            site.login(ip=address)
        site.wait_for_the_outbox()
        return len(site.inbox.to(PHONE, "alert"))

    assert alerts_after("2001:db8::1", "2001:db8::2", "127.0.0.1") == 0
    assert alerts_after("203.0.113.7") == 1
    assert "203.0.113.7" in site.inbox.to(PHONE, "alert")[0].text
    assert alerts_after("198.51.100.9") == 1
    clock.shift(3600)
    assert alerts_after("203.0.113.7") == 1
    assert alerts_after("192.0.2.1") == 2


def test_alerts_stay_within_the_sites_budget(make):
    site = make(NEW_IP_ALERT=True, LIMIT_SEND_SITE="2/day")
    key = site.service_key()
    for address in ("203.0.113.7", "198.51.100.9"):
        site.login(ip=address)
    eventually(lambda: 'refusals_total{limit="send_site"} 1' in site.get("/metrics", key).text)
    assert site.inbox.to(PHONE, "alert") == []


def test_an_edit_that_a_deletion_overtakes_leaves_no_details(on_each_database, monkeypatch):
    site = on_each_database()
    here, there = site.login(), site.login()
    delete = partial(site.call, "DELETE", "/user/me", there, {"code": site.code()})
    _just_before_the_transaction(site, monkeypatch, delete)
    assert outcome(edit(site, here, city="杭州")) == "not_found"
    assert site.sql("SELECT * FROM tb_user_info") == []


def test_a_double_submit_changes_the_password_once_and_keeps_the_session(site, monkeypatch):
    body = {"password": "x" * 8, "oldPassword": PASSWORD}
    token = site.with_password()
    submit = partial(site.call, "PUT", "/user/password", token, body)
    _just_before_the_transaction(site, monkeypatch, submit)
    assert outcome(submit()) == "invalid_request"
    assert site.state(token) == "ok"
    assert submit().json["errorMsg"] == "当前密码错误"


def _just_before_the_transaction(site, monkeypatch, other_request):
    database, transaction = site.services.db, site.services.db.transaction

    def overtaken():
        monkeypatch.setattr(database, "transaction", transaction)
        assert outcome(*at_once([other_request])) == "ok"
        return transaction()

    monkeypatch.setattr(database, "transaction", overtaken)
