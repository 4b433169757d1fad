"""The authenticator app, its recovery codes, and the ticket between a login's two steps."""

import random
from collections import Counter
from functools import partial
from urllib.parse import parse_qs, unquote, urlsplit

import pyotp
import pytest
from flask import redirect

from hmdp import Refusal, Refused, log_in, public, signals
from hmdp.core.errors import Unavailable
from hmdp.sessions.store import Sessions
from tests.factors import FRESH, SECOND, App, data_of, second, ticket_of
from tests.support import (
    API,
    DEVICE,
    HTML,
    OTHER_PHONE,
    PASSWORD,
    PHONE,
    at_once,
    just_before_the_transaction,
    outcome,
)


def test_from_set_up_to_turning_it_off(on_each_store, clock):
    site = on_each_store(SITE_NAME="点评: shop")
    other, token = site.login(), site.login()
    assert outcome(site.post("/user/totp", token)) == "invalid_request"
    assert outcome(site.post("/user/totp", token, {"password": PASSWORD})) == "wrong_password"
    begun = data_of(site.post("/user/totp", token, {"code": site.code()}))
    uri = urlsplit(begun["uri"])
    assert unquote(uri.path) == "/点评  shop:138****8000"
    assert parse_qs(uri.query)["secret"] == [begun["secret"]]
    assert site.state(site.login()) == "ok"  # nothing has changed yet

    confirm = {"totp": pyotp.TOTP(begun["secret"]).now()}
    assert outcome(site.call("PUT", "/user/totp", other, confirm)) == "invalid_request"
    codes = data_of(site.call("PUT", "/user/totp", token, confirm))["recoveryCodes"]
    assert len(set(codes)) == 10
    assert (site.state(token), site.state(other)) == ("ok", "kicked")
    assert outcome(site.call("PUT", "/user/totp", token, confirm)) == "invalid_request"
    assert outcome(site.post("/user/totp", token, {"code": site.code()})) == "invalid_request"

    refusal = site.try_login(code=site.code(), client="app").json
    assert (refusal["errorCode"], "data" in refusal) == ("second_factor_required", False)
    assert refusal["methods"] == ["totp", "recoveryCode"]
    assert outcome(second(site, refusal["ticket"], **confirm)) == "wrong_code"  # it is spent
    clock.shift(30)
    later = data_of(second(site, refusal["ticket"], totp=pyotp.TOTP(begun["secret"]).now()))
    assert [each["client"] for each in site.data("/user/sessions", later)] == ["app", "web"]

    for too_little in ({}, {"code": site.code()}):
        assert outcome(site.call("DELETE", "/user/totp", token, too_little)) == "invalid_request"
    assert outcome(site.call("DELETE", "/user/totp", token, {"recoveryCode": codes[0]})) == "ok"
    assert (site.state(later), site.state(site.login())) == ("kicked", "ok")
    assert site.sql("SELECT * FROM hmdp_totp") == site.sql("SELECT * FROM hmdp_recovery_code") == []


def test_a_set_up_lapses_and_a_wrong_first_code_loses_nothing(site, clock):
    token = site.login()
    for wait, expected in ((901, "invalid_request"), (0, "ok")):
        app = pyotp.TOTP(data_of(site.post("/user/totp", token, {"code": site.code()}))["secret"])
        clock.shift(wait)
        far_off = {"totp": app.at(0)}
        assert outcome(site.call("PUT", "/user/totp", token, far_off)) != "ok"
        assert outcome(site.call("PUT", "/user/totp", token, {"totp": app.now()})) == expected


def test_codes_passwords_and_log_in_all_stop_at_the_second_step(either_way, clock):
    site = either_way(STRICT_STATUS=True)
    site.app.add_url_rule(
        "/sso", "sso", public(lambda: log_in(1, "sso", cookie=True) and redirect("/"))
    )
    app = App(site, site.with_password(), clock)
    by_api = site.get("/sso")
    assert (by_api.status_code, "Set-Cookie" in by_api.headers) == (403, False)
    with site.app.app_context(), pytest.raises(Refusal) as refusal:
        log_in(1, "job")
    tickets = ticket_of(site), ticket_of(site, password=PASSWORD), refusal.value.ticket
    for ticket in tickets:
        assert site.state(data_of(second(site, ticket, totp=app.next()))) == "ok"
    with_cookie = second(site, by_api.json["ticket"], totp=app.next())
    assert "data" not in with_cookie.json
    assert "hmdp_session=" in with_cookie.headers["Set-Cookie"]
    methods = site.sql("SELECT method FROM hmdp_audit WHERE action = 'login' ORDER BY id")
    assert methods[1:] == [("code",), ("password",), ("job",), ("sso",)]

    in_a_browser = site.get("/sso?next=/orders", headers=HTML)
    assert in_a_browser.location == "/login/second?next=/orders"
    assert in_a_browser.headers["Set-Cookie"].startswith("hmdp_ticket=")


def test_the_first_step_spends_its_code_and_gives_nothing_but_the_ticket(site, clock):
    App(site, token := site.login(), clock)
    code = site.code()
    first = site.try_login(code=code, cookie=True)
    assert not {"Set-Cookie", DEVICE} & set(first.headers.keys())
    assert outcome(site.try_login(code=code)) == "wrong_code"
    ticket = first.json["ticket"]
    assert (
        site.get("/user/me", ticket).status_code
        == site.get("/auth/verify", ticket).status_code
        == 401
    )
    assert outcome(site.post(FRESH, json={"ticket": ticket})) == "forbidden"
    assert not any(ticket in name for name in site.redis.scan_iter())
    assert len(site.data("/user/sessions", token)) == 1
    assert site.data("/user/activity", token)[0]["action"] == "half_login"


ENDINGS = {
    "five minutes": lambda site, token, clock: clock.shift(301),
    "a ban that was lifted": lambda site, token, clock: [
        site.post(f"{API}/users/1/{verb}", site.support_key) for verb in ("ban", "unban")
    ],
    "a kick": lambda site, token, clock: site.call("DELETE", "/user/sessions", token),
    "a new password": lambda site, token, clock: site.call(
        "PUT", "/user/password", token, {"password": PASSWORD, "code": site.code()}
    ),
    "a new phone": lambda site, token, clock: site.command(
        "users", "set-phone", PHONE, OTHER_PHONE
    ),
    "a deletion": lambda site, token, clock: site.call(
        "DELETE", "/user/me", token, {"code": site.code()}
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_ticket_dies_with(site, clock, ending):
    app = App(site, token := site.login(), clock)
    ticket = ticket_of(site)
    ENDINGS[ending](site, token, clock)
    refusal = second(site, ticket, recoveryCode=app.recovery_codes[0])
    assert (outcome(refusal), refusal.headers["X-Error-Field"]) == ("wrong_code", "ticket")


def test_a_ticket_works_once_and_lasts_its_five_minutes(site, clock):
    app = App(site, site.login(), clock)
    ticket = ticket_of(site)
    clock.shift(299)
    assert [outcome(second(site, ticket, totp=app.at(step))) for step in (0, 1)] == [
        "ok",
        "wrong_code",
    ]


def test_only_the_neighbouring_steps_count_and_none_before_a_used_one(site, clock):
    app = App(site, site.login(), clock)
    clock.shift(300)
    tried = [
        outcome(second(site, ticket_of(site), totp=app.at(step))) for step in (-2, 2, -1, 1, 0)
    ]
    assert tried == ["wrong_code", "wrong_code", "ok", "ok", "wrong_code"]


def test_a_step_a_recovery_code_and_a_ticket_work_once_under_a_race(on_each_database, clock):
    site = on_each_database(LIMIT_GUESS_FACTOR="100/hour")
    app = App(site, token := site.login(), clock)
    for proof in ({"totp": app.next()}, {"recoveryCode": app.recovery_codes[0]}):
        racers = [partial(second, site, ticket_of(site), **proof) for _ in range(6)]
        assert Counter(map(outcome, at_once(racers))) == {"ok": 1, "wrong_code": 5}
    ticket = ticket_of(site)
    racers = [partial(second, site, ticket, recoveryCode=code) for code in app.recovery_codes[1:7]]
    assert Counter(map(outcome, at_once(racers))) == {"ok": 1, "wrong_code": 5}
    assert site.data("/user/export", token)["recoveryCodes"]["left"] == 8  # the losers' are back


def test_wrong_guesses_share_one_budget_that_no_new_ticket_resets(site, clock):
    app = App(site, token := site.login(), clock)
    known = {DEVICE: second(site, ticket_of(site), totp=app.next()).headers[DEVICE]}
    guesses = [{"totp": app.wrong()}, {"recoveryCode": "a guess"}] * 7
    burst = at_once([partial(second, site, ticket_of(site), **guess) for guess in guesses])
    assert Counter(map(outcome, burst)) == {"wrong_code": 10, "rate_limited": 4}
    assert outcome(second(site, ticket_of(site), totp=app.next())) == "rate_limited"
    assert outcome(second(site, ticket_of(site), known, totp=app.next())) == "ok"

    assert outcome(second(site, ticket_of(site), recoveryCode=app.recovery_codes[0])) == "ok"

    turn_off = partial(site.call, "DELETE", "/user/totp", token, {"totp": app.wrong()})
    assert [outcome(turn_off()) for _ in range(11)][-2:] == ["wrong_code", "rate_limited"]
    clock.shift(3600)
    assert site.state(app.log_in()) == "ok"


def test_support_sees_a_spent_budget_and_unlocking_or_a_move_lifts_it(make, clock):
    site = make(LIMIT_GUESS_FACTOR="1/day")
    app = App(site, site.login(), clock)
    for lift in (
        lambda: site.post(f"{API}/phones/unlock", site.admin(), {"phone": PHONE}),
        lambda: [
            site.command("users", "set-phone", *pair)
            for pair in ((PHONE, OTHER_PHONE), (OTHER_PHONE, PHONE))
        ],
    ):
        second(site, ticket_of(site), totp=app.wrong())
        assert [limit["name"] for limit in site.look_up()["limits"]] == ["factor"]
        assert site.get(f"/admin/sms?phone={PHONE}", site.admin()).status_code == 200
        lift()
        assert site.look_up()["limits"] == []
    assert app.log_in()


def test_codes_work_as_people_type_them(site, clock):
    app = App(site, site.login(), clock)
    wide = str.maketrans("0123456789-", "０１２３４５６７８９－")
    codes = app.recovery_codes
    for typed in (
        f" {codes[0].upper()}\n",
        codes[1].replace("-", " ").replace("0", "O").replace("1", "l"),
        codes[2].translate(wide),
    ):
        assert outcome(second(site, ticket_of(site), recoveryCode=typed)) == "ok"
    for spell in (int, lambda d: f"{d[:3]} {d[3:]}", lambda d: d.translate(wide)):
        assert outcome(second(site, ticket_of(site), totp=spell(app.next()))) == "ok"
    for body in ({}, {"totp": "12"}, {"recoveryCode": ["x"]}, {"recoveryCode": "x" * 200}):
        assert outcome(second(site, ticket_of(site), **body)) == "invalid_request"
    assert outcome(site.post(SECOND, json={"totp": app.next()})) == "invalid_request"


def test_new_recovery_codes_take_a_whole_proof_and_retire_the_old(site, clock):
    token = site.with_password()
    renew = partial(site.post, "/user/recovery-codes", token)
    assert outcome(renew({"password": PASSWORD})) == "invalid_request"
    app = App(site, token, clock)
    code = site.code()
    for too_little in ({"code": code}, {"totp": app.at(1)}, {"code": code, "totp": app.wrong()}):
        assert outcome(renew(too_little)) in ("invalid_request", "wrong_code")
    new = data_of(renew({"code": code, "totp": app.next()}))["recoveryCodes"]
    tries = (second(site, ticket_of(site), recoveryCode=c) for c in (app.recovery_codes[0], new[0]))
    assert list(map(outcome, tries)) == ["wrong_code", "ok"]


def test_a_refused_second_step_keeps_the_ticket_and_the_recovery_code(site, clock, monkeypatch):
    app = App(site, site.login(), clock)
    finish = partial(second, site, ticket_of(site), recoveryCode=app.recovery_codes[0])

    def refuse(*_, **__):
        raise refusals.pop()

    refusals = [Unavailable(), Refused("Closed for the night")]
    with signals.before_login.connected_to(refuse):
        assert outcome(finish()) == "refused"
    with monkeypatch.context() as patch:
        patch.setattr(site.services[Sessions], "create", refuse)
        assert outcome(finish()) == "unavailable"
    assert outcome(finish()) == "ok"


def test_a_login_under_way_fails_when_the_app_is_turned_on(site, clock, monkeypatch):
    token = site.login()
    app = pyotp.TOTP(data_of(site.post("/user/totp", token, {"code": site.code()}))["secret"])
    code, create = site.code(), site.services[Sessions].create

    def overtaken(*arguments):
        assert (
            outcome(*at_once([partial(site.call, "PUT", "/user/totp", token, {"totp": app.now()})]))
            == "ok"
        )
        return create(*arguments)

    monkeypatch.setattr(site.services[Sessions], "create", overtaken)
    assert outcome(site.try_login(code=code)) == "wrong_code"
    assert len(site.data("/user/sessions", token)) == 1


def test_a_new_password_overtakes_turning_it_on(site, clock, monkeypatch):
    thief, owner = site.login(), site.login()
    app = pyotp.TOTP(data_of(site.post("/user/totp", thief, {"code": site.code()}))["secret"])
    change = {"password": PASSWORD, "code": site.code()}
    just_before_the_transaction(
        site, monkeypatch, partial(site.call, "PUT", "/user/password", owner, change)
    )
    assert outcome(site.call("PUT", "/user/totp", thief, {"totp": app.now()})) == "invalid_request"
    assert site.state(site.login()) == "ok"


def test_nothing_secret_is_stored_or_logged_in_the_clear(site, clock, caplog):
    caplog.set_level("DEBUG")
    app = App(site, token := site.login(), clock)
    second(site, ticket_of(site), recoveryCode=app.recovery_codes[0])
    tables = [name for (name,) in site.sql("SELECT name FROM sqlite_master WHERE type = 'table'")]
    values = [
        site.redis.get(key) for key in site.redis.scan_iter() if site.redis.type(key) == "string"
    ]
    seen = [values, caplog.text, site.get("/user/export", token).text, site.get("/me", token).text]
    everything = str(seen + [site.sql(f"SELECT * FROM {name}") for name in tables])
    secrets = app.secret, *app.recovery_codes, *(c.replace("-", "") for c in app.recovery_codes)
    assert [secret for secret in secrets if secret in everything] == []


@pytest.mark.answers_500
def test_rotating_the_secret_key(make, clock):
    old, new = "o" * 32, "n" * 32
    site = make(SECRET_KEY=old)
    app = App(site, site.login(), clock)

    app.site = site = make(SECRET_KEY=new)
    assert outcome(second(site, ticket_of(site), totp=app.next())) == "internal_error"
    assert outcome(second(site, ticket_of(site), recoveryCode=app.recovery_codes[0])) == "ok"
    assert "OLD_SECRET_KEYS" in site.command("doctor").stdout
    assert site.command("totp", "rekey").exit_code == 1

    app.site = site = make(SECRET_KEY=new, OLD_SECRET_KEYS=f"{'x' * 32},{old}")
    assert site.state(app.log_in()) == "ok"
    assert "hmdp totp rekey" in site.command("doctor").stdout
    runs = [site.command("totp", "rekey").stdout for _ in range(2)]
    assert runs == ["Encrypted again: 1\n", "Encrypted again: 0\n"]

    app.site = site = make(SECRET_KEY=new)
    assert site.state(app.log_in()) == "ok"
    assert "secrets" not in site.command("doctor").stdout


def test_no_secret_comes_from_the_seeded_generator(site, clock):
    made = []
    for phone in (PHONE, OTHER_PHONE):
        random.seed(1)
        app = App(site, site.login(phone), clock, phone)
        sms_codes = tuple(message.code for message in site.inbox.to(phone))
        made += [sms_codes, app.secret, ticket_of(site, phone), *app.recovery_codes]
        assert {len(code.replace("-", "")) for code in app.recovery_codes} == {24}
    assert len(set(made)) == len(made)
