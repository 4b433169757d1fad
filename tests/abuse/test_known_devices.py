"""A stranger cannot lock out a device that has logged in before."""

import json
from collections import Counter
from functools import partial

import pytest

from hmdp import Refused, log_in, public, signals, users
from hmdp.me import views as account
from hmdp.sessions.stats import Stats
from tests.providers import webhook
from tests.servers import eventually
from tests.support import API, DEVICE, OTHER_PHONE, PASSWORD, PHONE, at_once, outcome, phones, wrong

IP = "203.0.113.7"


def lock_out(site, phone=PHONE):
    assert "rate_limited" in {outcome(site.send(phone)) for _ in range(11)}


def counts(site, headers, phone=PHONE):
    """Whether the headers get a code to a phone that strangers have locked."""
    lock_out(site, phone)
    return outcome(site.send(phone, headers=headers)) == "ok"


def last_code(site):
    return site.inbox.to(PHONE)[-1].code


def test_devices_and_sessions_share_one_extra_budget(on_each_store):
    site = on_each_store(LIMIT_SEND_PHONE="4/hour")
    first, second, session = site.device(), site.device(), {"Authorization": site.login()}
    for phone in (PHONE, OTHER_PHONE):
        lock_out(site, phone)
    for headers in (first, session):
        assert outcome(site.send(OTHER_PHONE, headers=headers)) == "rate_limited"
    assert outcome(site.post("/user/me/code", headers=session)) == "ok"
    sends = (partial(site.send, headers=each) for each in (first, second, session) * 3)
    assert Counter(map(outcome, at_once(sends))) == {"ok": 3, "rate_limited": 6}
    assert outcome(site.try_login(code=last_code(site), headers=first)) == "ok"


def test_a_stranger_who_does_everything_that_the_limits_allow(on_each_store, clock):
    site = on_each_store(send_limits=True, LIMIT_SEND_IP="2/hour", LIMIT_GUESS_IP="12/hour")
    site.send()
    owner = {"ip": IP, "headers": {DEVICE: site.try_login(code=last_code(site)).headers[DEVICE]}}

    def burn():
        return [site.try_login(code=wrong(last_code(site)), ip=IP).json for _ in range(6)]

    clock.shift(58)
    for phone in phones(2):  # from the owner's own network
        site.send(phone, ip=IP)
    for _ in range(3):
        assert outcome(site.send(**owner)) == "ok"
        burn()
        assert outcome(site.try_login(code=last_code(site), **owner)) == "ok"
        clock.shift(58)
    assert outcome(site.send()) == outcome(site.try_login(code="123456")) == "rate_limited"


def test_a_known_device_waits_for_its_own_sends_but_not_for_a_strangers(make, clock):
    site = make(send_limits=True)
    device = site.device()
    clock.shift(8)
    assert site.send(headers=device).json["retryAfter"] == 50
    clock.shift(50)
    assert outcome(site.send()) == "ok"
    presses = at_once([partial(site.send, headers=device)] * 5)
    assert Counter(map(outcome, presses)) == {"ok": 1, "rate_limited": 4}


def test_a_code_kept_for_a_known_device_gives_nobody_more_tries(site):
    device = site.device()
    site.send(headers=device)
    code = last_code(site)
    left = [site.try_login(code=wrong(code)).json["attemptsLeft"] for _ in range(5)]
    assert left == [4, 3, 2, 1, 0]
    assert outcome(site.try_login(code=code)) == "wrong_code"
    site.send(headers=device)
    assert outcome(site.try_login(code=code)) == "wrong_code"
    left = [site.try_login(code=wrong(code), headers=device).json["attemptsLeft"] for _ in range(5)]
    assert left == [4, 3, 2, 1, 0]
    assert outcome(site.try_login(code=code, headers=device)) == "wrong_code"


def test_a_new_device_can_ask_again_for_a_code_that_strangers_used_up(site):
    site.send(headers=site.device())
    for _ in range(5):
        site.try_login(code=wrong(last_code(site)))
    assert site.state(site.login()) == "ok"


def test_known_devices_guesses_are_bounded_too(make):
    site = make(CODE_ATTEMPTS=100, LIMIT_GUESS_PHONE="3/hour")
    guess = partial(site.try_login, headers=site.device(), code=wrong(site.code()))
    assert Counter(map(outcome, at_once([guess] * 10))) == {"wrong_code": 6, "rate_limited": 4}


def test_a_password_lockout_spares_known_devices_and_ends_with_a_new_password(make):
    site = make(LIMIT_GUESS_PHONE="2/hour")
    token, device = site.with_password(), site.device()
    guesses = [outcome(site.try_login(password="guess")) for _ in range(3)]
    assert guesses == ["wrong_password", "wrong_password", "rate_limited"]
    assert outcome(site.try_login(password=PASSWORD, headers=device)) == "ok"
    assert [outcome(site.try_login(password="guess", headers=device)) for _ in range(3)] == guesses
    site.call("PUT", "/user/password", token, {"password": "another one", "code": site.code()})
    assert outcome(site.try_login(password="another one")) == "ok"


@pytest.mark.parametrize("change", ["password", "phone", "others", "kick", "logout"])
def test_what_retires_a_credential(make, clock, change):
    site = make(LIMIT_SEND_PHONE="6/hour")
    stolen, token = site.device(), site.login()
    route, phone = (
        {"others": ("DELETE", "/user/sessions"), "logout": ("POST", "/user/logout")},
        PHONE,
    )
    if change == "password":
        answer = site.call(
            "PUT", "/user/password", token, {"password": PASSWORD, "code": site.code()}
        )
    elif change == "phone":
        proofs = {"code": site.code(), "newCode": site.code(phone := OTHER_PHONE)}
        answer = site.call("PUT", "/user/phone", token, {"newPhone": phone, **proofs})
    elif change == "kick":
        answer = site.post(f"{API}/users/1/kick", site.support_key)
    else:
        answer = site.call(*route[change], token)
    assert outcome(answer) == "ok"
    newer = site.device(phone)  # which must not bring the old one back
    assert counts(site, stolen) == (change == "logout")
    assert counts(site, newer, phone)
    if change in ("password", "phone", "others"):
        assert counts(site, {DEVICE: answer.headers[DEVICE]}, phone)


def test_a_deleted_accounts_credential_does_not_count_for_the_numbers_next_owner(make):
    site = make(LIMIT_SEND_PHONE="6/hour")
    earlier, token = site.device(), site.login()
    assert outcome(site.call("DELETE", "/user/me", token, {"code": site.code()})) == "ok"
    later = site.device()
    assert not counts(site, earlier)
    assert counts(site, later)


def test_a_retired_credential_stays_so_when_redis_goes_back_in_time(make, snapshots):
    site = make(REDIS_URL=snapshots.url, REDIS_TIMEOUT=10, LIMIT_SEND_PHONE="3/hour")
    stolen, token = site.device(), site.login()
    snapshots.client.save()
    site.call("DELETE", "/user/sessions", token)
    snapshots.crash()
    eventually(lambda: snapshots.client.get("login:known:1") != "0")
    assert not counts(site, stolen)


def test_a_credential_proves_nothing_else_and_expires(make, clock):
    site = make(LIMIT_SEND_PHONE="3/hour")
    device = site.device()
    credential = device[DEVICE]
    assert PHONE not in credential
    assert site.get("/user/me", credential, headers=device).status_code == 401
    assert outcome(site.try_login(code=wrong(site.code()), headers=device)) == "wrong_code"
    for forged in (
        credential.replace("1.0.", "1.9."),
        credential[:-2],
        "é" * 2000,
        "1.0.a." + "a" * 43,
    ):
        assert not counts(site, {DEVICE: forged})
    for _ in range(2):
        clock.shift(91 * 86400)
        site.login()
    assert not counts(site, device)


def test_a_browser_stays_known_for_each_account_that_it_opens(make):
    site = make(LIMIT_SEND_PHONE="3/hour", PUBLIC_URL="https://login.test")
    jar = {}
    for phone in (PHONE, OTHER_PHONE, OTHER_PHONE):
        response = site.try_login(phone, code=site.code(phone), cookie=True, headers=jar)
        _session, device = response.headers.getlist("Set-Cookie")
        jar = {"Cookie": device.partition(";")[0]}
    assert device.startswith("hmdp_device=")
    assert {"HttpOnly", "Secure", "SameSite=Lax"} <= set(device.split("; "))
    assert jar["Cookie"].count("~") == 1
    assert counts(site, jar, PHONE)
    assert counts(site, jar, OTHER_PHONE)


@pytest.mark.answers_500
def test_an_applications_own_login_makes_a_device_known(either_way):
    site = either_way(LIMIT_SEND_PHONE="1/hour", CORS_ORIGINS="https://app.test")

    @site.app.post("/link/<int:status>")
    @public
    def by_link(status):
        return log_in(users.create(PHONE).id, "link"), status

    assert DEVICE not in site.post("/link/500").headers
    assert counts(site, {DEVICE: site.post("/link/200").headers[DEVICE]})
    from_a_page = site.try_login(code=last_code(site), headers={"Origin": "https://app.test"})
    assert DEVICE in from_a_page.headers["Access-Control-Expose-Headers"]


@pytest.mark.parametrize(("reserve", "for_strangers"), [(0.29, 71), (0.019, 99), (1, 0)])
@pytest.mark.external
def test_the_reserve_is_for_known_devices(make, clock, reserve, for_strangers):
    device = make("standalone").device()
    site = make("standalone", LIMIT_SEND_SITE="100/day", SITE_RESERVE=reserve)
    site.redis.delete("login:limit:send-site")
    assert Counter(outcome(site.send(phone)) for phone in phones(101))["ok"] == for_strangers
    assert site.send(OTHER_PHONE, headers=device).json["retryAfter"] == 86400
    known = Counter(outcome(site.send(headers=device)) for _ in range(101 - for_strangers))
    assert known == {"ok": 100 - for_strangers, "rate_limited": 1}


def test_a_code_that_is_put_back_still_outlasts_a_strangers_guesses(on_each_store):
    def not_now(app, **_):
        raise Refused("Not now.")

    site = on_each_store()
    device = site.device()
    site.send(headers=device)
    code = last_code(site)
    site.try_login(code=wrong(code), headers=device)
    with signals.before_login.connected_to(not_now, site.app):
        assert outcome(site.try_login(code=code, headers=device)) == "refused"
    left = [site.try_login(code=wrong(code)).json["attemptsLeft"] for _ in range(5)]
    assert left == [4, 3, 2, 1, 0]
    assert site.try_login(code=wrong(code), headers=device).json["attemptsLeft"] == 3
    assert outcome(site.try_login(code=code, headers=device)) == "ok"


def test_using_a_strangers_message_starts_no_cooldown(make, clock):
    site = make(send_limits=True)
    device = site.device()
    clock.shift(58)
    site.send()
    assert outcome(site.try_login(code=last_code(site), headers=device)) == "ok"
    assert outcome(site.send(headers=device)) == "ok"


def test_strangers_who_fill_the_queue_do_not_hold_a_known_device_up(make, mock):
    site = make(sender=None, SMS_QUEUE_SIZE=1, SMS_TIMEOUT=30, **webhook(mock))
    site.send()
    device = site.try_login(code=json.loads(mock.requests[0].body)["code"]).headers[DEVICE]
    mock.hang()
    assert [outcome(site.send(phone)) for phone in phones(2)] == ["ok", "sms_failed"]
    assert outcome(site.send(headers={DEVICE: device})) == "ok"
    eventually(lambda: len(mock.requests) == 3)
    mock.released.set()


def kick_just_before(site, monkeypatch, owner, name):
    key, real = site.support_key, getattr(owner, name)

    def overtaken(*arguments):
        monkeypatch.setattr(owner, name, real)
        [kick] = at_once([partial(site.post, f"{API}/users/1/kick", key)])
        assert outcome(kick) == "ok"
        return real(*arguments)

    monkeypatch.setattr(owner, name, overtaken)


def test_a_login_that_a_kick_overtakes_revives_no_credential(make, monkeypatch):
    site = make(LIMIT_SEND_PHONE="3/hour")
    stolen = site.device()
    kick_just_before(site, monkeypatch, site.services[Stats], "count_login")
    overtaken = site.device()
    assert not counts(site, stolen)
    assert not counts(site, overtaken)


def test_a_session_that_a_kick_overtakes_gets_no_new_credential(site, monkeypatch):
    token = site.login()
    kick_just_before(site, monkeypatch, account, "renewed_credential")
    assert DEVICE not in site.call("DELETE", "/user/sessions", token).headers
