"""ADMIN_SECOND_FACTOR, and the link through which an admin's first factor counts."""

import pytest

from hmdp import admin_required
from tests.factors import App, Passkey, data_of, open_link, second, ticket_of
from tests.support import ADMIN_PHONE, API, HTML, PHONE, outcome


@pytest.fixture
def strict(make):
    return make(ADMIN_SECOND_FACTOR=True)


def has_rights(site, token):
    return {200: True, 403: False}[site.get(f"{API}/stats", token).status_code]


def test_an_admin_without_one_is_refused_everywhere_and_led_to_set_one_up(strict):
    strict.app.add_url_rule("/report", "report", admin_required(lambda: "secret"))
    admin = strict.admin()
    for path in ("/admin", f"{API}/users", "/metrics", "/report"):
        assert strict.get(path, admin).status_code == 403
    assert outcome(strict.post(f"{API}/services", admin, {"name": "kept"})) == "forbidden"
    assert '<a class="button primary" href="/me">' in strict.get("/admin", admin, headers=HTML).text
    assert "hmdp users enrol-link" in strict.get("/me", admin).text
    assert has_rights(strict, strict.service_key())


def test_a_factor_that_the_sim_alone_set_up_never_counts(strict, clock):
    thief = strict.admin()
    passkey = Passkey(strict).add(thief, ADMIN_PHONE)
    app = App(strict, passkey.log_in(), clock, ADMIN_PHONE)
    spare = Passkey(strict).add(app.log_in(), recentLogin=True)
    renewed = strict.post("/user/recovery-codes", spare.log_in(), {"passkey": spare.sign()})
    code = data_of(renewed)["recoveryCodes"][0]
    by_code = data_of(second(strict, ticket_of(strict, ADMIN_PHONE), recoveryCode=code))
    assert not any(has_rights(strict, t) for t in (by_code, app.log_in(), passkey.log_in()))

    # Nor when the real admin's link is out, or has been used.
    owner = app.log_in()
    open_link(strict, owner, ADMIN_PHONE)
    late = Passkey(strict).add(app.log_in(), recentLogin=True)
    Passkey(strict).add(owner, passkey=passkey.sign())
    assert has_rights(strict, owner)
    assert not any(has_rights(strict, each.log_in()) for each in (passkey, late, app))


def test_one_from_the_link_counts_and_so_do_those_that_it_adds(on_each_database, clock):
    site = on_each_database(ADMIN_SECOND_FACTOR=True)
    admin = site.admin()
    open_link(site, admin, ADMIN_PHONE)
    assert not has_rights(site, admin)
    app = App(site, admin, clock, ADMIN_PHONE)
    passkey = Passkey(site).add(app.log_in(), recentLogin=True)
    by_code = second(site, ticket_of(site, ADMIN_PHONE), recoveryCode=app.recovery_codes[0])
    assert all(
        has_rights(site, t) for t in (admin, app.log_in(), passkey.log_in(), data_of(by_code))
    )
    assert "enrol-link" not in site.get("/me", admin).text

    site.command("users", "reset-factors", ADMIN_PHONE)
    assert not has_rights(site, site.login(ADMIN_PHONE))


def test_a_password_alone_and_a_removed_factor_give_no_rights(strict):
    strict.with_password(ADMIN_PHONE)
    admin = strict.admin()
    assert "--password" in strict.command("users", "enrol-link", ADMIN_PHONE).stderr
    open_link(strict, admin, ADMIN_PHONE)
    passkey = Passkey(strict).add(admin, ADMIN_PHONE)
    assert has_rights(strict, admin)
    assert not has_rights(strict, strict.login(ADMIN_PHONE, password="correct horse"))
    assert outcome(strict.call("DELETE", passkey.path, admin, {"passkey": passkey.sign()})) == "ok"
    assert not has_rights(strict, admin)


def test_the_link_replaces_an_app_that_does_not_count(strict, clock):
    old = App(strict, strict.admin(), clock, ADMIN_PHONE)
    admin = old.log_in()
    assert "reset-factors" in strict.command("users", "enrol-link", ADMIN_PHONE).stderr
    open_link(strict, admin, ADMIN_PHONE)
    assert has_rights(strict, App(strict, admin, clock, ADMIN_PHONE).log_in())
    assert outcome(second(strict, ticket_of(strict, ADMIN_PHONE), totp=old.next())) == "wrong_code"


def test_the_link_is_for_one_user_one_session_one_factor_and_one_hour(make, clock):
    site = make(ADMIN_SECOND_FACTOR=True, ADMIN_TTL=7200)
    admin, other_session, user = site.admin(), site.login(ADMIN_PHONE), site.login(PHONE)
    replaced, link = open_link(site, admin, ADMIN_PHONE), open_link(site, admin, ADMIN_PHONE)
    assert link.partition("=")[2] not in str(site.sql("SELECT * FROM hmdp_enrol_link"))
    assert site.get(link).location.startswith("/login?next=")
    assert site.get(link, admin).status_code == 302
    for path, token in (
        (replaced, admin),
        (link, other_session),
        (link, user),
        ("/me/enrol", admin),
    ):
        assert site.get(path, token).status_code == 403
    clock.shift(3601)
    passkey = Passkey(site).add(admin, ADMIN_PHONE)
    assert not has_rights(site, passkey.log_in())

    link = open_link(site, admin, ADMIN_PHONE)
    assert has_rights(site, Passkey(site).add(admin, ADMIN_PHONE).log_in())
    assert site.get(link, admin).status_code == 403


def test_doctor_mentions_the_setting_only_as_a_note(site, strict):
    [line] = (each for each in site.command("doctor").stdout.splitlines() if "ADMIN_SECOND" in each)
    assert line.lower().startswith("note")
    assert "ADMIN_SECOND_FACTOR" not in strict.command("doctor").stdout
