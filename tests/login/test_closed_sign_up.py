"""SIGN_UP=closed: no new accounts, and no way for a stranger to learn who has one."""

import threading
from functools import partial
from unittest.mock import ANY

import pytest

from hmdp import users
from hmdp.sms import SendError, Verdict
from tests.servers import eventually
from tests.support import OTHER_PHONE, PHONE, Inbox, outcome, without_ids


def closed(make, **config):
    site = make(SIGN_UP="closed", **config)
    with site.app.app_context():
        users.create(PHONE)
    return site


def answers(site, phone):
    send, guess = partial(site.send, phone), partial(site.try_login, phone, code="000000")
    steps = [guess, send, site.wait_for_the_outbox, send, *[guess] * 6]
    steps.append(partial(site.try_login, phone, password="a guess"))
    return [(r.status, without_ids(r), r.headers) for r in (step() for step in steps) if r]


class Refusing(Inbox):
    def send(self, message):
        super().send(message)
        raise SendError(Verdict.REFUSED, "no")


@pytest.mark.parametrize("sender", [Inbox, Refusing])
def test_known_and_unknown_phones_get_the_same_answers(make, clock, monkeypatch, sender):
    monkeypatch.setattr("secrets.randbelow", lambda _: 1)  # so that 000000 is always wrong
    site = closed(make, sender=sender, send_limits=True)
    known = answers(site, PHONE)
    assert known == answers(site, OTHER_PHONE)
    assert [body.get("attemptsLeft") for _, body, _ in known[3:8]] == [4, 3, 2, 1, 0]
    assert [message.phone for message in site.inbox.messages] == [f"+86{PHONE}"]


@pytest.mark.parametrize("sender", [Inbox, Refusing])
def test_a_strangers_send_is_always_unknown_but_support_sees_the_truth(make, sender):
    site = closed(make, sender=sender)
    deliveries = [site.send(phone).json["delivery"] for phone in (PHONE, OTHER_PHONE)]
    site.wait_for_the_outbox()
    assert [(each["state"], site.delivery(each["id"])) for each in deliveries] == [
        ("unknown",) * 2
    ] * 2
    assert site.messages(PHONE) == [("custom", "sent" if sender is Inbox else "failed", ANY)]
    assert site.messages(OTHER_PHONE) == [("", "failed", "no_account")]


def test_the_answer_does_not_wait_for_the_delivery(make, monkeypatch):
    monkeypatch.setattr("hmdp.login.codes.delivery.ANSWER_WITHIN", 60)
    answered, waited = threading.Event(), []

    class Slow(Inbox):
        def send(self, message):
            waited.append(answered.wait(20))

    assert outcome(closed(make, sender=Slow).send()) == "ok"
    answered.set()
    assert eventually(lambda: waited) == [True]


def test_an_unknown_phones_code_matches_no_guess(make):
    site = closed(make)
    site.send(OTHER_PHONE)
    stored = site.redis.get(f"login:code:{OTHER_PHONE}")
    assert outcome(site.try_login(OTHER_PHONE, code=stored)) == "invalid_request"


def test_a_user_can_move_to_a_new_number_but_not_register_it(on_each_store):
    site = closed(on_each_store)
    token = site.login()
    site.send(OTHER_PHONE)  # a stranger's sends, before and after, do not get in the way
    assert outcome(site.post("/user/code", token, {"phone": OTHER_PHONE})) == "ok"
    site.send(OTHER_PHONE)
    site.wait_for_the_outbox()
    [message] = site.inbox.to(OTHER_PHONE)
    assert outcome(site.try_login(OTHER_PHONE, code=message.code)) == "forbidden"
    change = {"newPhone": OTHER_PHONE, "newCode": message.code, "code": site.code()}
    assert outcome(site.call("PUT", "/user/phone", token, change)) == "ok"
    assert site.sql("SELECT phone FROM tb_user") == [(OTHER_PHONE,)]


def test_someone_invited_just_after_asking_gets_a_code_that_works(make):
    site = closed(make)
    site.send(OTHER_PHONE)
    with site.app.app_context():
        users.create(OTHER_PHONE)
    assert site.state(site.login(OTHER_PHONE)) == "ok"


@pytest.mark.answers_500
def test_a_send_that_the_database_fails_costs_nothing(make):
    site = closed(make, send_limits=True)
    site.sql("ALTER TABLE tb_user RENAME TO away")
    assert {outcome(site.send(phone)) for phone in (PHONE, OTHER_PHONE)} == {"internal_error"}
    site.sql("ALTER TABLE away RENAME TO tb_user")
    assert outcome(site.send()) == "ok"
