"""Moving an account to another phone."""

from functools import partial

from tests.support import OTHER_PHONE, PASSWORD, PHONE, outcome, wrong


def test_changing_the_phone(on_each_database):
    site = on_each_database()
    here, there = site.with_password(), site.login()
    put = partial(site.call, "PUT", "/user/phone", here)
    body = {"newPhone": "139 0013 9000", "newCode": site.code(OTHER_PHONE), "code": site.code()}
    assert outcome(put(body | {"code": wrong(body["code"])})) == "wrong_code"
    assert outcome(put(body | {"newCode": wrong(body["newCode"])})) == "wrong_code"
    assert outcome(put(body | {"newPhone": PHONE})) == "invalid_request"
    assert outcome(put(body)) == "ok"  # the mistakes above used neither code up
    assert (site.state(here), site.state(there)) == ("ok", "kicked")
    assert site.id_of(site.login(OTHER_PHONE, password=PASSWORD)) == 1

    pending = site.code(OTHER_PHONE)
    assert outcome(put({"newPhone": PHONE, "newCode": site.code(), "password": PASSWORD})) == "ok"
    assert outcome(site.try_login(OTHER_PHONE, code=pending)) == "wrong_code"


def test_phone_taken_is_said_only_after_valid_proof(on_each_database):
    site = on_each_database()
    here, there, _ = site.login(), site.login(), site.login(OTHER_PHONE)
    body = {"newPhone": OTHER_PHONE, "newCode": "123456", "code": site.code()}
    assert outcome(site.call("PUT", "/user/phone", here, body)) == "wrong_code"
    body["newCode"] = site.code(OTHER_PHONE)
    assert outcome(site.call("PUT", "/user/phone", here, body)) == "phone_taken"
    assert site.state(there) == "ok"
