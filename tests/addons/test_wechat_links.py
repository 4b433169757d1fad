"""Who may link a WeChat identity to an account. WeChat may give a number that its user has lost."""

from functools import partial

import pytest

from tests.factors import FRESH, App, data_of, second, ticket_of
from tests.servers import eventually
from tests.support import OTHER_PHONE, PASSWORD, PHONE, at_once, outcome
from tests.wechat import changes_of

LINK, ALLOW = "/user/wechat", "/user/wechat/allow"


def linked(site):
    return site.sql("SELECT user_id, openid FROM hmdp_wechat ORDER BY user_id")


def test_a_phone_code_never_replaces_a_link(with_wechat):
    site = with_wechat(STRICT_STATUS=True, MAX_SESSIONS=1)
    token = data_of(site.wechat("oNewHolder", PHONE))
    refused = site.wechat("oFormerHolder", PHONE)
    assert (refused.status_code, outcome(refused)) == (403, "link_required")
    assert (linked(site), site.state(token)) == ([(1, "oNewHolder")], "ok")


def test_a_second_step_that_was_overtaken_replaces_no_link(with_wechat, clock):
    site = with_wechat()
    app = App(site, site.login(), clock)
    for ticket in [site.wechat(who, PHONE).json["ticket"] for who in ("oFirst", "oSecond")]:
        second(site, ticket, totp=app.next())
    assert linked(site) == [(1, "oFirst")]


@pytest.mark.parametrize("change", ["phone", "set-phone", "reset", "untie", "delete", "fresh"])
def test_an_identity_that_was_parted_from_a_number_cannot_follow_it(with_wechat, clock, change):
    site = with_wechat(DORMANT_AFTER=86400)
    token = data_of(site.wechat(phone=PHONE))
    if change == "fresh":
        clock.shift(86401)
        data_of(site.post(FRESH, json={"ticket": ticket_of(site, expected="dormant")}))
    else:
        changes_of(site, token)[change]()
    holder = site.login()
    assert outcome(site.wechat(phone=PHONE)) == "link_required"
    assert site.id_of(data_of(site.wechat("oHolder", PHONE))) == site.id_of(holder)


@pytest.mark.parametrize("store", ["embedded", "standalone", "postgres"])
def test_a_parting_is_a_keyed_digest_that_outlasts_a_rotation(with_wechat, store):
    old, new = "1" * 32, "2" * 32
    site = with_wechat(store, SECRET_KEY=old)
    changes_of(site, data_of(site.wechat(phone=PHONE)))["delete"]()
    [(digest,)] = site.sql("SELECT * FROM hmdp_wechat_former")
    assert len(bytes.fromhex(digest)) == 32
    site.login()
    rotated = with_wechat(store, SECRET_KEY=new, OLD_SECRET_KEYS=old)
    assert outcome(rotated.wechat(phone=PHONE)) == "link_required"
    assert outcome(with_wechat(store, SECRET_KEY=new).wechat(phone=PHONE)) == "ok"


def test_strict_security_links_only_a_new_account_by_a_phone_code(with_wechat):
    site = with_wechat(STRICT_SECURITY=True)
    site.login()
    assert outcome(site.wechat(phone=PHONE)) == "link_required"
    assert outcome(site.wechat(phone=OTHER_PHONE)) == outcome(site.wechat()) == "ok"


@pytest.mark.parametrize("store", ["embedded", "standalone", "postgres"])
def test_linking_from_a_session_takes_a_proof(with_wechat, wechat, store):
    site = with_wechat(store, STRICT_SECURITY=True)
    site.wechat(phone=OTHER_PHONE)
    token, code = site.with_password(), wechat.codes_of(phone=None)
    assert site.post(LINK, json=code | {"password": PASSWORD}).status_code == 401
    for proof, expected, field in (
        ({}, "invalid_request", "smsCode"),
        ({"smsCode": "000000"}, "wrong_code", "smsCode"),
        ({"password": "a guess"}, "wrong_password", None),
    ):
        refused = site.post(LINK, token, code | proof)
        assert (outcome(refused), refused.headers.get("X-Error-Field")) == (expected, field)
    sms = {"smsCode": site.code()}
    assert site.post(LINK, token, sms | {"code": "made up"}).headers["X-Error-Field"] == "code"
    assert linked(site) == [(1, "oAlice")]

    assert outcome(site.post(LINK, token, code | sms)) == "ok"  # neither code was spent
    again = wechat.codes_of(phone=None) | {"password": PASSWORD}
    assert outcome(site.post(LINK, token, again)) == "ok"
    assert (linked(site), site.id_of(data_of(site.wechat()))) == ([(2, "oAlice")], 2)
    actions = [entry["action"] for entry in site.data("/user/activity", token)]
    assert actions.count("add_wechat") == 1


def test_the_owner_allows_one_link_for_ten_minutes(with_wechat, clock):
    site = with_wechat(STRICT_SECURITY=True)
    token = site.with_password()

    def allow():
        assert outcome(site.post(ALLOW, token, {"password": PASSWORD})) == "ok"

    assert outcome(site.post(ALLOW, token)) == "invalid_request"
    allow()
    clock.shift(601)
    assert outcome(site.wechat(phone=PHONE)) == "link_required"
    for openid in ("oAlice", "oReplacement"):
        allow()
        assert outcome(site.wechat(openid, PHONE)) == "ok"
        assert outcome(site.wechat("oLate", PHONE)) == "link_required"
        assert linked(site) == [(1, openid)]

    allow()
    site.command("users", "reset-factors", PHONE)
    assert outcome(site.wechat("oThief", PHONE)) == "link_required"


@pytest.mark.external
def test_a_permission_lets_in_only_the_first_identity_that_asks(with_wechat, clock):
    site = with_wechat("standalone", STRICT_SECURITY=True)
    token = site.login()
    assert [outcome(site.post(ALLOW, token, {"recentLogin": True})) for _ in range(2)] == [
        "ok",
        "wrong_code",
    ]
    racers = at_once(partial(site.wechat, f"o{n}", PHONE) for n in range(4))
    assert sorted(map(outcome, racers)) == [*["link_required"] * 3, "ok"]

    app = App(site, token, clock)
    site.post(ALLOW, token, {"code": site.code()})
    first, other, again = (site.wechat(who, PHONE).json for who in ("oAlice", "oBob", "oAlice"))
    assert ("ticket" in first, other["errorCode"]) == (True, "link_required")
    assert outcome(second(site, again["ticket"], totp=app.next())) == "ok"
    assert linked(site) == [(1, "oAlice")]


@pytest.mark.external
def test_racing_identities_make_one_link(with_wechat):
    site = with_wechat("standalone")
    site.login()
    at_once(partial(site.wechat, f"o{n}", PHONE) for n in range(4))
    assert site.sql("SELECT action FROM hmdp_audit WHERE action LIKE '%wechat'") == [
        ("add_wechat",)
    ]


def test_a_new_link_counts_as_a_new_network(with_wechat, wechat):
    site = with_wechat(NEW_IP_ALERT=True)
    site.wechat("oNewUser", "13600136000"), site.login()
    token = site.login(OTHER_PHONE)
    site.wechat(phone=PHONE)
    site.post(LINK, token, wechat.codes_of("oBob", None) | {"recentLogin": True})
    eventually(lambda: site.inbox.to(PHONE, "alert") and site.inbox.to(OTHER_PHONE, "alert"))
    site.wait_for_the_outbox()
    assert site.inbox.to("13600136000", "alert") == []
