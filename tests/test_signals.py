"""The signals that refuse, and those that notify."""

from functools import partial

import pytest

from hmdp import Refused, signals
from hmdp.core.errors import Unavailable
from hmdp.sessions.store import Sessions
from tests.support import (
    OTHER_PHONE,
    PASSWORD,
    PHONE,
    at_once,
    keys_but_refusals,
    outcome,
    phones,
    wrong,
)


@pytest.fixture
def listen(stack):
    def connect(site, names=signals.__all__):
        heard = []
        for name in names:

            def note(app, name=name, user=None, **details):
                assert app is site.app
                heard.append((name, *([user.phone] if user else []), *details.values()))

            stack(getattr(signals, name).connected_to(note, site.app))
        return heard

    return connect


def refusing(signal, site):
    def refuse(app, **details):
        raise Refused("Not today")

    return signal.connected_to(refuse, site.app)


def test_an_accounts_whole_life(site, listen):
    heard = listen(site)
    token = site.with_password()
    site.login(password=PASSWORD)
    change = {"newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE), "password": PASSWORD}
    site.call("PUT", "/user/phone", token, change)
    site.call("DELETE", "/user/me", token, {"password": PASSWORD})
    assert heard == [
        ("before_code", PHONE),
        ("before_register", PHONE),
        ("registered", PHONE),
        ("before_login", PHONE, "code"),
        ("logged_in", PHONE, "code"),
        ("before_code", PHONE),
        ("before_login", PHONE, "password"),
        ("logged_in", PHONE, "password"),
        ("before_code", OTHER_PHONE),
        ("before_phone_change", PHONE, OTHER_PHONE),
        ("phone_changed", OTHER_PHONE, PHONE),
        ("before_delete", OTHER_PHONE),
        ("deleted", OTHER_PHONE),
    ]


def test_a_wrong_proof_reaches_no_receiver(site, listen):
    token = site.with_password()
    own, new = site.code(), site.code(OTHER_PHONE)
    heard = listen(site)
    site.try_login(OTHER_PHONE, code=wrong(new))
    site.try_login(password="not the password")
    site.call("DELETE", "/user/me", token, {"code": wrong(own)})
    site.call(
        "PUT", "/user/phone", token, {"newPhone": OTHER_PHONE, "newCode": wrong(new), "code": own}
    )
    assert heard == []


def test_a_refused_send_spends_nothing(make):
    site = make(send_limits=True, STRICT_STATUS=True)
    with refusing(signals.before_code, site):
        refused = site.send(ip="203.0.113.9")
    assert (refused.status_code, refused.json["errorMsg"]) == (403, "Not today")
    assert (keys_but_refusals(site), site.inbox.messages) == ([], [])
    assert outcome(site.send()) == "ok"


@pytest.mark.parametrize("name", ["register", "login", "phone_change", "delete"])
def test_a_refusal_changes_nothing_and_spends_no_code(site, name):
    token = site.login()
    own, new = site.code(), site.code(OTHER_PHONE)
    change = {"newPhone": OTHER_PHONE, "newCode": new, "code": own}
    request = {
        "register": partial(site.try_login, OTHER_PHONE, code=new),
        "login": partial(site.try_login, code=own),
        "phone_change": partial(site.call, "PUT", "/user/phone", token, change),
        "delete": partial(site.call, "DELETE", "/user/me", token, {"code": own}),
    }[name]
    with refusing(getattr(signals, f"before_{name}"), site):
        assert outcome(request()) == "refused"
    assert site.sql("SELECT phone FROM tb_user") == [(PHONE,)]
    assert site.sql("SELECT action FROM hmdp_audit") == [("login",)]
    assert len(site.data("/user/sessions", token)) == 1
    assert outcome(request()) == "ok"


def test_a_refused_first_login_has_registered_the_user_that_it_is_about(site):
    with refusing(signals.before_login, site):
        assert outcome(site.try_login(code=site.code())) == "refused"
    assert (site.sql("SELECT phone FROM tb_user"), site.redis.keys("*:token:*")) == ([(PHONE,)], [])


@pytest.mark.answers_500
def test_a_receiver_that_only_the_signal_holds_stays_connected(site):
    signals.before_code.connect(lambda app, phone: 1 / 0, site.app)
    assert site.send().status_code == 500


@pytest.mark.answers_500
def test_a_receiver_that_crashes_before_fails_closed(site):
    code = site.code()
    with signals.before_login.connected_to(lambda *_, **__: 1 / 0, site.app):
        assert site.try_login(code=code).status_code == 500
    assert site.redis.keys("login:token:*") == []


def test_a_receiver_that_crashes_afterwards_changes_nothing(site, listen, stack, caplog):
    for _ in range(3):  # receivers run in no fixed order
        stack(refusing(signals.registered, site))
    heard = listen(site, ["registered"])
    assert site.state(site.login()) == "ok"
    assert heard == [("registered", PHONE)]
    assert caplog.text.count("A receiver of the signal registered failed") == 3


def test_first_logins_that_race_are_one_registration(on_each_database, make, listen):
    # A code works once, so the racers need a store each; they share the database.
    first = on_each_database()
    database = {name: value for name, value in first.config.items() if name == "DATABASE_URL"}
    sites = [first, *(make(**database) for _ in range(3))]
    heard = [listen(site, ["registered"]) for site in sites]
    for phone in phones(5):
        logins = [partial(site.try_login, phone, code=site.code(phone)) for site in sites]
        tokens = [response.json["data"] for response in at_once(logins)]
        assert len({site.id_of(token) for site, token in zip(sites, tokens, strict=True)}) == 1
    assert first.sql("SELECT count(*) FROM tb_user") == [(5,)]
    assert sorted(phone for each in heard for _, phone in each) == phones(5)


@pytest.mark.parametrize("name", ["phone_changed", "deleted"])
def test_a_change_is_told_once_though_redis_fails_and_it_is_repeated(
    site, listen, monkeypatch, name
):
    token = site.with_password()
    body = {"password": PASSWORD, "newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE)}
    route = ("DELETE", "/user/me") if name == "deleted" else ("PUT", "/user/phone")
    heard = listen(site, [name])

    def fail(*_, **__):
        raise Unavailable

    with monkeypatch.context() as patch:
        patch.setattr(site.services[Sessions], "end_all", fail)
        assert site.call(*route, token, body).status_code == 503
    assert outcome(site.call(*route, token, body)) == "ok"
    assert len(heard) == 1


def test_a_receiver_finds_a_new_user_who_was_looked_up_too_early(site):
    token, found = site.login(OTHER_PHONE), []
    assert site.data("/user/2", token) is None

    @signals.registered.connect_via(site.app)
    def look_up(_app, user):
        found.extend(at_once([lambda: site.data(f"/user/{user.id}", token)]))

    site.login()
    assert [each and each["id"] for each in found] == [2]
