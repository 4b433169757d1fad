"""Setting passwords, and the cost of hashing them."""

import threading
from functools import partial

from argon2 import PasswordHasher

from hmdp import log_in
from tests.support import (
    OTHER_PHONE,
    PASSWORD,
    PHONE,
    at_once,
    just_before_the_transaction,
    outcome,
    wrong,
)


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


def test_a_double_submit_changes_the_password_once_and_keeps_the_session(site, monkeypatch):
    body = {"password": "x" * 8, "oldPassword": PASSWORD}
    token = site.with_password()
    submit = partial(site.call, "PUT", "/user/password", token, body)
    just_before_the_transaction(site, monkeypatch, submit)
    assert outcome(submit()) == "invalid_request"
    assert site.state(token) == "ok"
    assert submit().json["errorMsg"] == "当前密码错误"


def test_a_login_by_code_proves_one_new_password_for_five_minutes(on_each_database, clock):
    site = on_each_database()

    def put(token, password=PASSWORD):
        body = {"password": password, "recentLogin": True}
        return outcome(site.call("PUT", "/user/password", token, body))

    old = site.login()
    clock.shift(301)
    with site.app.app_context():
        by_the_application = log_in(1, "code")
    assert [put(each) for each in (old, by_the_application, site.java_session(1))] == [
        "wrong_code"
    ] * 3
    token = site.login()
    assert (
        outcome(site.call("DELETE", "/user/me", token, {"recentLogin": True})) == "invalid_request"
    )
    assert [put(token, each) for each in ("short", PASSWORD, "a second one")] == [
        "weak_password",
        "ok",
        "wrong_code",
    ]
    assert put(site.login(password=PASSWORD), "a second one") == "wrong_code"


def test_a_retry_succeeds_only_for_the_change_that_this_session_has_just_made(site, clock):
    def retry(token, password=PASSWORD):
        body = {"password": password, "oldPassword": "the one before", "retry": True}
        return outcome(site.call("PUT", "/user/password", token, body))

    token = site.with_password()
    later = site.login()
    assert (retry(token), site.state(later)) == ("ok", "ok")
    assert retry(later) == retry(token, "another one") == "wrong_password"
    clock.shift(602)
    assert retry(token) == "wrong_password"


def test_one_right_proof_is_enough_and_each_wrong_one_counts(site):
    site.with_password()
    code = site.code()
    for leftover in ("12", wrong(code)):
        assert outcome(site.try_login(code=leftover, password=PASSWORD)) == "ok"
    both_wrong = site.try_login(code=wrong(code), password="guess").json
    assert (both_wrong["errorCode"], both_wrong["attemptsLeft"]) == ("wrong_code", 3)
    assert outcome(site.try_login(code=code, password="guess")) == "ok"
    for _ in range(9):
        site.try_login(code="123456", password="guess")
    assert outcome(site.try_login(password=PASSWORD)) == "rate_limited"


def test_any_kind_of_password_is_taken_whole_and_never_expires(site, clock):
    for password in ("12345678", "a" * 127 + "b"):
        body = {"password": password, "recentLogin": True}
        assert outcome(site.call("PUT", "/user/password", site.login(), body)) == "ok"
    clock.shift(20 * 365 * 86400)
    tried = [outcome(site.try_login(password=p)) for p in ("a" * 128, password.upper(), password)]
    assert tried == ["wrong_password", "wrong_password", "ok"]
