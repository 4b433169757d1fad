"""Agreeing to the terms and the privacy policy."""

import time

import pytest

from tests.support import OTHER_PHONE, PHONE, keys_but_refusals, outcome

STORED = "SELECT user_id, at, terms_url, privacy_url FROM hmdp_consent ORDER BY id"


def code_for(site, phone=PHONE):
    assert outcome(site.post("/user/code", json={"phone": phone, "agree": True})) == "ok"
    return site.redis.get(f"login:code:{phone}")


@pytest.mark.parametrize("setting", ["TERMS_URL", "PRIVACY_URL"])
def test_nothing_is_sent_or_spent_without_it(make, setting):
    site = make(send_limits=True, STRICT_STATUS=True, **{setting: "/legal"})
    for agree in (None, False, "false", "", 0, [True], {}):
        refused = site.post("/user/code", json={"phone": PHONE, "agree": agree})
        assert (refused.status_code, outcome(refused)) == (400, "consent_required")
    assert (site.inbox.messages, keys_but_refusals(site)) == ([], [])
    assert outcome(site.post(f"/user/code?phone={PHONE}&agree=true")) == "ok"


def test_a_registration_needs_it_and_records_it(on_each_database, clock):
    site = on_each_database(TERMS_URL="/terms", PRIVACY_URL="https://a.test/隐私")
    code = code_for(site)
    assert outcome(site.try_login(code=code)) == "consent_required"
    assert site.sql("SELECT * FROM tb_user") == []
    token = site.try_login(code=code, agree=True).json["data"]
    assert site.sql(STORED) == [(1, int(time.time()), "/terms", "https://a.test/隐私")]
    assert [each["action"] for each in site.data("/user/activity", token)] == ["login", "consent"]

    assert outcome(site.try_login(code=code_for(site))) == "ok"
    assert outcome(site.post("/user/code", token, {"phone": OTHER_PHONE})) == "ok"
    assert outcome(site.call("DELETE", "/user/me", token, {"code": code_for(site)})) == "ok"
    assert site.sql(STORED) == []


def test_it_is_recorded_again_only_for_other_documents(make):
    make().login(agree="anything, as before there were terms")
    for terms in ("/v1", "/v1", "/v2"):
        site = make(TERMS_URL=terms)
        assert outcome(site.try_login(code=code_for(site), agree=True)) == "ok"
    assert [row[2] for row in site.sql(STORED)] == ["/v1", "/v2"]
