"""Passkeys through the API. pages/test_factors.py has them in a browser."""

from collections import Counter
from copy import copy
from functools import partial

import pytest
from werkzeug.test import create_environ

from hmdp.core.errors import Unavailable
from hmdp.sessions.store import Sessions
from tests.factors import BACKED_UP, PRESENT, VERIFIED, App, Passkey, data_of, second, ticket_of
from tests.servers import eventually
from tests.support import API, OTHER_PHONE, PASSWORD, at_once, outcome

OPTIONS, LOGIN_OPTIONS = "/user/passkeys/options", "/user/login/passkey/options"


def test_from_adding_to_removing(on_each_database):
    site = on_each_database()
    other, token = site.login(), site.login()
    assert outcome(site.post(OPTIONS, token)) == "invalid_request"
    assert outcome(site.post(OPTIONS, token, {"password": PASSWORD})) == "wrong_password"
    first = Passkey(site).add(token, name=" 手机🔑 ", recentLogin=True)
    assert (len(first.recovery_codes), site.state(other)) == (10, "kicked")

    sent = len(site.inbox.messages)
    by_passkey = first.log_in()
    spare = Passkey(site, counts=True).add(by_passkey, name="", passkey=first.sign())
    assert (spare.recovery_codes, site.state(token), len(site.inbox.messages)) == (None, "ok", sent)
    for name, expected in (("", "invalid_request"), ("x" * 65, "invalid_request"), ("Key", "ok")):
        assert outcome(site.call("PATCH", spare.path, token, {"name": name})) == expected
    listed = site.data("/user/passkeys", token)
    assert {each["name"]: "usedAt" in each for each in listed} == {"手机🔑": True, "Key": False}

    assert outcome(site.call("DELETE", first.path, token)) == "invalid_request"
    assert outcome(site.call("DELETE", first.path, token, {"passkey": spare.sign()})) == "ok"
    assert (outcome(first.try_login()), site.state(by_passkey)) == ("wrong_code", "kicked")
    assert ticket_of(site)
    assert outcome(site.call("DELETE", spare.path, token, {"code": site.code()})) == "ok"
    assert site.state(site.login()) == "ok"
    assert site.sql("SELECT * FROM hmdp_recovery_code") == []


def test_an_answer_must_be_fresh_verified_and_from_our_origin(site, clock):
    passkey = Passkey(site).add(site.login())
    assert data_of(site.post(LOGIN_OPTIONS))["userVerification"] == "required"
    forger = Passkey(site)
    forger.id = passkey.id
    stale, options = passkey.sign(), data_of(site.post(LOGIN_OPTIONS))
    clock.shift(301)
    for answer in (
        stale,
        forger.sign(),
        Passkey(site).sign(),
        passkey.sign(flags=PRESENT),
        passkey.sign(origin="http://localhost:8080"),
        passkey.sign(origin="https://evil.test"),
        passkey.sign(data_of(site.post(LOGIN_OPTIONS)) | {"rpId": "evil.test"}),
        passkey.sign(options | {"challenge": "bWFkZSB1cA"}),
        passkey.sign() | {"response": {"clientDataJSON": "!", "signature": 1}},
        {"id": ["\x00"]},
        "text",
    ):
        assert outcome(passkey.try_login(answer)) == "wrong_code"
    assert outcome(passkey.try_login()) == "ok"


def test_an_answer_works_once_also_under_a_race(on_each_store):
    site = on_each_store()
    passkey = Passkey(site).add(site.login())
    replays = at_once([partial(passkey.try_login, passkey.sign())] * 5)
    assert Counter(map(outcome, replays)) == {"ok": 1, "wrong_code": 4}


def test_a_synced_passkeys_counter_may_go_back(on_each_database):
    site = on_each_database()
    passkey = Passkey(site).add(site.login())
    for passkey.count in (2, 0, 0):
        answer = passkey.sign(flags=PRESENT | VERIFIED | BACKED_UP)
        assert [outcome(passkey.try_login(answer)) for _ in range(2)] == ["ok", "wrong_code"]


def test_the_log_says_why_an_answer_is_refused(site, caplog):
    passkey = Passkey(site).add(token := site.login())
    for changes, cause in (
        ({"handle": b"another user"}, "userHandle"),
        ({"client_data": {"crossOrigin": True}}, "another site's frame"),
        ({"client_data": {"origin": "https://evil.test\n"}}, "evil.test"),
        ({"id": b"unknown"}, "no account has its id"),
    ):
        vars(changed := copy(passkey)).update(changes)
        assert outcome(changed.try_login()) == "wrong_code"
        assert cause in caplog.messages[-1]
        assert caplog.messages[-1].isprintable()

    for changes, expected in (
        ({"client_data": {"crossOrigin": True}}, "wrong_code"),
        ({"id": bytes(1024)}, "wrong_code"),
        ({"id": bytes(1023)}, "ok"),
    ):
        vars(new := Passkey(site)).update(changes)
        made = new.create(data_of(site.post(OPTIONS, token, {"passkey": passkey.sign()})))
        assert outcome(site.post("/user/passkeys", token, {"passkey": made})) == expected


@pytest.mark.parametrize(("strict", "expected"), [(False, "ok"), (True, "wrong_code")])
def test_strict_security_needs_the_user_handle_at_a_login(make, strict, expected):
    site = make(STRICT_SECURITY=strict)
    passkey = Passkey(site).add(site.login())
    passkey.handle = None
    assert outcome(passkey.try_login()) == expected
    assert outcome(second(site, ticket_of(site), passkey=passkey.sign())) == "ok"


def test_doctor_notices_passkeys_of_another_host_name(make):
    site = make(PUBLIC_URL="http://localhost")
    Passkey(site).add(site.login())
    assert "passkeys were made" not in site.command("doctor").stdout
    moved = make(PUBLIC_URL="https://new.example.test").command("doctor").stdout
    assert "made for localhost, and do not work at new.example.test" in moved


def test_a_counter_that_goes_back_is_refused(site, caplog):
    passkey = Passkey(site, counts=True).add(site.login())
    earlier, later = passkey.sign(), passkey.sign()
    assert [outcome(passkey.try_login(each)) for each in (later, earlier)] == ["ok", "wrong_code"]
    assert "its counter is 2 after 3" in caplog.text


def test_a_new_passkey_needs_this_sessions_fresh_challenge(site, clock):
    token, other, stranger = site.login(), site.login(), site.login(OTHER_PHONE)
    passkey, options = Passkey(site), data_of(site.post(OPTIONS, token, {"code": site.code()}))
    assert options["authenticatorSelection"]["residentKey"] == "required"
    free = options | {"challenge": data_of(site.post(LOGIN_OPTIONS))["challenge"]}

    def add(session, answer):
        return outcome(site.post("/user/passkeys", session, {"passkey": answer}))

    assert {add(each, passkey.create(options)) for each in (other, stranger)} == {"wrong_code"}
    for answer in (
        passkey.create(free),
        passkey.create(options, flags=PRESENT),
        passkey.create(options, origin="https://evil.test"),
        {"id": "x"},
    ):
        assert add(token, answer) == "wrong_code"
    assert [add(token, each.create(options)) for each in (passkey, Passkey(site))] == [
        "ok",
        "wrong_code",
    ]

    theirs = data_of(site.post(OPTIONS, stranger, {"code": site.code(OTHER_PHONE)}))
    assert add(stranger, passkey.create(theirs)) == "invalid_request"  # another user's id
    late = data_of(site.post(OPTIONS, token, {"code": site.code()}))
    assert len(late["excludeCredentials"]) == 1
    clock.shift(301)
    assert add(token, Passkey(site).create(late)) == "wrong_code"


def test_one_users_passkey_does_nothing_for_another(site):
    token, stranger = site.login(), site.login(OTHER_PHONE)
    own, theirs = Passkey(site).add(token), Passkey(site).add(stranger, OTHER_PHONE)
    assert outcome(second(site, ticket_of(site), passkey=theirs.sign())) == "wrong_code"
    assert (
        outcome(site.call("DELETE", "/user/me", token, {"passkey": theirs.sign()})) == "wrong_code"
    )
    body = {"name": "mine", "passkey": theirs.sign()}
    assert {outcome(site.call(m, own.path, stranger, body)) for m in ("PATCH", "DELETE")} == {
        "not_found"
    }


def test_with_only_a_passkey_a_code_needs_a_second_step_and_a_password_does_not(site):
    passkey = Passkey(site).add(site.with_password())
    assert site.state(site.login(password=PASSWORD)) == "ok"
    refusal = site.try_login(code=site.code()).json
    assert refusal["methods"] == ["passkey", "recoveryCode", "password"]
    options = data_of(site.post(LOGIN_OPTIONS, json={"ticket": refusal["ticket"]}))
    assert [each["id"] for each in options["allowCredentials"]] == [passkey.sign()["id"]]
    for proof in (
        {"passkey": passkey.sign(options)},
        {"password": PASSWORD},
        {"recoveryCode": passkey.recovery_codes[0]},
    ):
        assert site.state(data_of(second(site, ticket_of(site), **proof))) == "ok"


def test_a_passkey_stands_for_the_app_so_adding_one_takes_the_app(site, clock):
    app = App(site, token := site.with_password(), clock)
    assert outcome(site.post(OPTIONS, token, {"password": PASSWORD})) == "invalid_request"
    assert outcome(site.post(OPTIONS, token, {"recentLogin": True})) == "wrong_code"
    passkey = Passkey(site).add(token, password=PASSWORD, totp=app.next())
    assert site.state(passkey.log_in()) == "ok"
    assert outcome(second(site, ticket_of(site), password=PASSWORD)) == "wrong_code"
    assert outcome(second(site, ticket_of(site, password=PASSWORD), passkey=passkey.sign())) == "ok"
    assert outcome(site.call("DELETE", "/user/totp", token, {"passkey": passkey.sign()})) == "ok"


def test_the_recovery_codes_arrive_although_redis_fails_after_the_commit(site, monkeypatch):
    other, token = site.login(), site.login()

    def fail(*_, **__):
        raise Unavailable

    monkeypatch.setattr(site.services[Sessions], "end_all", fail)
    assert len(Passkey(site).add(token).recovery_codes) == 10
    eventually(lambda: site.state(other) == "kicked")
    assert site.state(token) == "ok"


def test_the_offer_comes_once_and_only_where_it_is_of_use(make):
    site = make(ADMIN_SECOND_FACTOR=True)

    def leads_to(token, target="/orders"):
        return site.get(f"/me/passkey/offer?next={target}", token).location

    site.with_password()
    assert leads_to(site.admin()) == leads_to(site.login(password=PASSWORD)) == "/orders"
    token = site.login()
    assert leads_to(token, "/me/new-password") == "/me/new-password"
    assert leads_to(token, "//evil.test") == "/me/passkey?next=/me"
    assert leads_to(site.login()) == "/orders"


def test_a_banned_user_stays_out(site):
    passkey = Passkey(site).add(site.login())
    site.post(f"{API}/users/1/ban", site.support_key)
    assert outcome(passkey.try_login()) == "banned"


@pytest.mark.parametrize(
    ("public_url", "host", "party"),
    [
        ("", "localhost:5000", "localhost"),
        ("", "127.0.0.1:5000", None),
        ("", "shop.test", None),
        ("https://Shop.test/login", "evil.test", "shop.test"),
        ("https://203.0.113.7", "localhost", None),
        ("https://[2001:db8::1]", "localhost", None),
    ],
)
def test_they_are_offered_only_where_they_can_work(make, public_url, host, party):
    site, headers = make(PUBLIC_URL=public_url), {"Host": host}
    assert site.post(LOGIN_OPTIONS, headers=headers).json.get("data", {}).get("rpId") == party
    for page, token in (("/login", None), ("/me", site.login())):
        assert ("data-needs-passkeys" in site.get(page, token, headers=headers).text) == bool(party)


def test_a_host_that_is_no_address_breaks_no_page(site):
    environ, statuses = create_environ("/login") | {"HTTP_HOST": "[:::::]"}, []
    site.app(environ, lambda status, *_: statuses.append(status))
    assert statuses == ["200 OK"]


def test_without_the_extra_the_account_stays_protected_and_can_drop_them(site, monkeypatch):
    passkey = Passkey(site).add(site.login())
    answer = passkey.sign()
    monkeypatch.setattr("hmdp.addons.passkeys.ceremonies._has_library", lambda: False)
    assert "hmdp[passkeys]" in passkey.try_login(answer).json["errorMsg"]
    token = data_of(second(site, ticket_of(site), recoveryCode=passkey.recovery_codes[0]))
    assert "data-needs-passkeys" not in site.get("/me", token).text
    assert outcome(site.call("DELETE", passkey.path, token, {"recentLogin": True})) == "ok"
