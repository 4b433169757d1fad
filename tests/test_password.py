"""Setting passwords, and the cost of hashing them."""

import threading
from functools import partial

from argon2 import PasswordHasher

from tests.support import (
    OTHER_PHONE,
    PASSWORD,
    PHONE,
    at_once,
    just_before_the_transaction,
    outcome,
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
