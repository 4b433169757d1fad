"""DORMANT_AFTER: a number that may have gone to somebody else."""

from collections import Counter
from functools import partial

import pytest

from hmdp import Refusal, Refused, log_in, signals, users
from hmdp.accounts import save_activity
from hmdp.addons.dormancy.rules import start_clock
from tests.factors import FRESH, App, data_of, second, ticket_of
from tests.support import (
    ADMIN_PHONE,
    API,
    OTHER_PHONE,
    PASSWORD,
    PHONE,
    at_once,
    edit,
    just_before_the_transaction,
    outcome,
)

DAY = 86400
LONG = 100 * DAY
dormant_ticket = partial(ticket_of, expected="dormant")


@pytest.fixture
def sleepy(make, clock):
    return make(DORMANT_AFTER=LONG)


def fresh(site, ticket, **more):
    return site.post(FRESH, json={"ticket": ticket, **more})


def test_it_is_off_by_default(site, clock):
    site.login()
    clock.shift(30 * LONG)
    assert site.id_of(site.login()) == 1


def test_a_code_alone_stops_working_but_another_proof_or_a_known_device_does_not(sleepy, clock):
    sleepy.with_password()
    known, strangers = sleepy.device(), sleepy.device(OTHER_PHONE)
    clock.shift(LONG - 1)
    assert sleepy.login()
    for way_in in (
        lambda: data_of(second(sleepy, dormant_ticket(sleepy), password=PASSWORD)),
        lambda: sleepy.login(password=PASSWORD),
        lambda: sleepy.login(headers=known),
    ):
        clock.shift(LONG + 1)
        for _ in range(2):  # a refused login is no activity
            ticket = dormant_ticket(sleepy, headers=strangers)
        assert outcome(second(sleepy, ticket, password="a guess")) == "wrong_code"
        assert sleepy.id_of(way_in()) == sleepy.id_of(sleepy.login()) == 1


def test_a_browsers_device_cookie_outlasts_a_year_of_dormancy(make, clock):
    site = make(DORMANT_AFTER=365 * DAY)
    cookies = site.try_login(code=site.code(), cookie=True).headers.getlist("Set-Cookie")
    [device] = (cookie for cookie in cookies if cookie.startswith("hmdp_device="))
    assert f"Max-Age={400 * DAY};" in device
    clock.shift(399 * DAY)
    assert dormant_ticket(site)
    assert site.login(headers={"Cookie": device.partition(";")[0]})


def test_log_in_is_stopped_too_and_cannot_start_fresh(sleepy, clock):
    sleepy.login()
    clock.shift(LONG + 1)
    with sleepy.app.app_context(), pytest.raises(Refusal) as refusal:
        log_in(1, "sso")
    assert refusal.value.code == "dormant"
    assert outcome(fresh(sleepy, refusal.value.ticket)) == "forbidden"
    with sleepy.app.app_context():
        assert log_in(1, "sso", linked=True)


@pytest.mark.parametrize("path", ["/user/me", "/auth/verify"])
def test_activity_counts_and_outlasts_redis(make, clock, path):
    site = make(DORMANT_AFTER=20 * DAY)
    token = site.login(client="app")
    site.stop_background_work()
    for _ in range(4):
        clock.shift(6 * DAY)
        assert site.get(path, token).status_code == 200
    save_activity(site.services)
    clock.shift(19 * DAY)
    assert make(DORMANT_AFTER=20 * DAY).login()  # with an empty store


@pytest.mark.external
def test_so_does_activity_that_another_worker_has_not_saved_yet(make, clock):
    busy, other = (make("standalone", DORMANT_AFTER=600) for _ in range(2))
    token = busy.login()
    busy.stop_background_work()
    clock.shift(500)
    assert busy.state(token) == "ok"
    clock.shift(500)
    assert other.login()


def test_a_user_with_no_record_counts_from_when_they_were_added(make, clock):
    clock.shift(5 * LONG)  # so that the database's own clock is far behind
    site = make(DORMANT_AFTER=60)
    with site.app.app_context():
        users.create(OTHER_PHONE)
    assert site.login()
    clock.shift(61)
    assert dormant_ticket(site, OTHER_PHONE)


def test_a_fresh_start_keeps_the_old_account_whole_for_its_owner(on_each_database, clock):
    site = on_each_database(DORMANT_AFTER=LONG)
    edit(site, site.with_password(), nickName="旧主人", city="杭州")
    clock.shift(LONG + 1)
    heard, ticket = [], dormant_ticket(site, ip="203.0.113.7")
    with (
        signals.phone_changed.connected_to(lambda _, **told: heard.append(told["user"].id)),
        signals.registered.connected_to(lambda _, **told: heard.append(told["user"].id)),
    ):
        new = data_of(site.post(FRESH, json={"ticket": ticket}, ip="203.0.113.7"))
    assert (site.id_of(new), heard, site.id_of(site.login())) == (2, [1, 2], 2)
    assert outcome(fresh(site, ticket)) == "wrong_code"
    assert outcome(site.try_login(password=PASSWORD)) == "wrong_password"
    exported = site.data("/user/export", new)
    assert {each["action"] for each in exported["activity"]} == {"login", "export"}
    assert "旧主人" not in str(exported)

    [(stand_in,)] = site.sql("SELECT phone FROM tb_user WHERE id = 1")
    assert (len(stand_in), stand_in.isalpha()) == (11, True)
    assert outcome(site.send(stand_in)) == "invalid_phone"
    assert (
        site.get(f"{API}/users/1/phone", site.service_key("sms", "--scope", "phones")).status_code
        == 404
    )
    admin = site.admin()
    assert [user["id"] for user in site.data(f"{API}/users?q={PHONE}", admin)] == [2, 1]
    assert "138****8000" in site.get("/admin/users/1", admin).text
    assert site.command("users", "search", PHONE).stdout.count("no number") == 1
    assert "--id" in site.command("users", "set-phone", PHONE, OTHER_PHONE).stderr
    assert site.command("users", "set-phone", "--id", "1", OTHER_PHONE).exit_code == 0
    owner = site.login(OTHER_PHONE)
    assert site.data("/user/me", owner)["nickName"] == "旧主人"
    assert site.data("/user/info/1", owner)["city"] == "杭州"
    assert "203.0.113.7" not in site.get("/user/export", owner).text
    assert site.login(OTHER_PHONE, password=PASSWORD)
    assert [user["id"] for user in site.data(f"{API}/users?q={PHONE}", admin)] == [2, 1]


def test_the_new_holder_learns_nothing_of_the_account(sleepy, clock):
    edit(sleepy, sleepy.with_password(), nickName="旧主人")
    sleepy.admin()
    clock.shift(LONG + 1)

    def seen(phone):
        first = sleepy.try_login(phone, code=sleepy.code(phone)).json
        ticket = first.pop("ticket")
        page = sleepy.get("/login/second", headers={"Cookie": f"hmdp_ticket={ticket}"}).text
        assert "fresh-form" in page
        return first, page.replace(ticket, ""), second(sleepy, ticket, password="a guess").json

    assert seen(PHONE) == seen(ADMIN_PHONE)


def test_not_for_an_admin_a_banned_user_or_one_who_has_come_back(sleepy, clock, monkeypatch):
    sleepy.with_password(), sleepy.login(OTHER_PHONE), sleepy.admin(), sleepy.login("13600136000")
    clock.shift(LONG + 1)
    before = sleepy.sql("SELECT id, phone FROM tb_user")
    tickets = [dormant_ticket(sleepy, phone) for _, phone in sorted(before)]
    sleepy.login(password=PASSWORD)
    sleepy.post(f"{API}/users/2/ban", sleepy.support_key)
    assert outcome(sleepy.try_login(OTHER_PHONE, code=sleepy.code(OTHER_PHONE))) == "banned"
    assert [outcome(fresh(sleepy, each)) for each in tickets[:3]] == [
        "forbidden",
        "wrong_code",
        "forbidden",
    ]

    def promote():
        sleepy.command("users", "promote", "13600136000")
        return sleepy.get(f"{API}/stats", sleepy.support_key)

    just_before_the_transaction(sleepy, monkeypatch, promote)
    assert outcome(fresh(sleepy, tickets[3])) == "forbidden"
    assert sleepy.sql("SELECT id, phone FROM tb_user") == before


def test_a_fresh_start_obeys_the_sign_up_rules(make, clock):
    make().login()
    clock.shift(LONG + 1)
    closed = make(DORMANT_AFTER=LONG, SIGN_UP="closed")
    assert outcome(fresh(closed, dormant_ticket(closed))) == "forbidden"

    site = make(DORMANT_AFTER=LONG, TERMS_URL="/terms")
    site.post("/user/code", json={"phone": PHONE, "agree": True})
    ticket = site.try_login(code=site.inbox.messages[-1].code).json["ticket"]
    assert outcome(fresh(site, ticket)) == "consent_required"

    def refuse(*_, **__):
        raise Refused("By invitation only")

    with signals.before_register.connected_to(refuse):
        assert outcome(fresh(site, ticket, agree=True)) == "refused"
    with signals.before_phone_change.connected_to(refuse):
        assert outcome(fresh(site, ticket, agree=True)) == "forbidden"
    assert site.sql("SELECT phone FROM tb_user") == [(PHONE,)]
    assert len(site.data("/user/export", data_of(fresh(site, ticket, agree=True)))["consents"]) == 1


def test_racing_fresh_starts_make_one_account(on_each_database, clock):
    site = on_each_database(DORMANT_AFTER=LONG)
    site.login()
    clock.shift(LONG + 1)
    racers = [partial(fresh, site, dormant_ticket(site)) for _ in range(5)]
    assert Counter(map(outcome, at_once(racers)))["ok"] == 1
    assert site.sql("SELECT COUNT(*) FROM tb_user") == [(2,)]


@pytest.mark.parametrize("by_command", [False, True])
def test_an_admin_wakes_an_account_for_its_owner(sleepy, clock, by_command):
    sleepy.login()
    clock.shift(LONG + 1)
    admin = sleepy.admin()
    assert "wake-form" in sleepy.get("/admin/users/1", admin).text
    if by_command:
        assert sleepy.command("users", "wake", PHONE).exit_code == 0
    else:
        assert outcome(sleepy.post(f"{API}/users/1/wake", admin)) == "ok"
    assert sleepy.data("/user/activity", sleepy.login())[1]["action"] == "wake"


def use_only_the_password(site, clock, days):
    for _ in range(2):
        clock.shift(days * DAY / 2)
        token = site.login(password=PASSWORD)
    return token


def test_strict_security_counts_from_the_last_code(on_each_database, clock):
    site = on_each_database(DORMANT_AFTER=LONG, STRICT_SECURITY=True)
    site.with_password()
    token = use_only_the_password(site, clock, 101)
    assert outcome(fresh(site, dormant_ticket(site))) == "forbidden"  # it is in use
    assert outcome(site.post("/user/phone/confirm", token, {"code": "000000"})) == "wrong_code"
    assert dormant_ticket(site)
    assert outcome(site.post("/user/phone/confirm", token, {"code": site.code()})) == "ok"
    use_only_the_password(site, clock, 99)
    assert site.login()

    use_only_the_password(site, clock, 101)
    assert dormant_ticket(site)
    site.command("users", "wake", PHONE)
    assert site.login()


def test_me_asks_the_owner_to_confirm_the_number_at_half_time(make, clock):
    site = make(DORMANT_AFTER=LONG, STRICT_SECURITY=True)
    site.with_password()
    pages = [site.get("/me", use_only_the_password(site, clock, 26)).text for _ in range(2)]
    assert ["confirm-phone-form" in page for page in pages] == [False, True]


def test_turning_strict_security_on_makes_nobody_dormant_at_once(make, clock):
    for _ in range(2):  # nor does turning it on again
        lenient = make(DORMANT_AFTER=LONG)
        lenient.with_password()
        start_clock(lenient.services)
        lenient.stop_background_work()
        use_only_the_password(lenient, clock, 150)
        site = make(DORMANT_AFTER=LONG, STRICT_SECURITY=True)
        start_clock(site.services)
        use_only_the_password(site, clock, 99)
        assert site.state(site.java_session(1)) == "ok"  # which passes no code
        use_only_the_password(site, clock, 2)
        assert dormant_ticket(site)
        site.stop_background_work()


def test_a_java_session_does_not_open_a_dormant_account(sleepy, clock):
    sleepy.login()
    clock.shift(LONG - 1)
    sleepy.login(OTHER_PHONE)
    clock.shift(2)
    assert [sleepy.state(sleepy.java_session(n, str(n) * 32)) for n in (1, 2)] == [
        "not_logged_in",
        "ok",
    ]
    assert dormant_ticket(sleepy)


def test_whoever_is_stopped_is_told_whom_to_ask(make, clock):
    site, english = (
        make(DORMANT_AFTER=LONG, SUPPORT_CONTACT="{help}@a.test"),
        {"Accept-Language": "en"},
    )
    site.login()
    App(site, site.login(OTHER_PHONE), clock, OTHER_PHONE)
    clock.shift(LONG + 60)
    for phone, who in ((PHONE, "has no password"), (OTHER_PHONE, "number is new to you")):
        told = site.try_login(phone, code=site.code(phone), headers=english).json["errorMsg"]
        assert who in told
        assert told.endswith("ask the site's staff ({help}@a.test).")
