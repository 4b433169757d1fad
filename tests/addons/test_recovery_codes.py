"""Keeping recovery codes, and getting a new app after a login by one."""

import pyotp
import pytest

from tests.factors import App, Passkey, data_of, second, ticket_of
from tests.support import outcome

SAVED, RECENT = "/user/recovery-codes/saved", {"recentLogin": True}


def recover(site, code):
    answer = second(site, ticket_of(site), recoveryCode=code).json
    return answer["data"], answer["recoveryCodesLeft"]


@pytest.mark.parametrize("strict", [False, True])
def test_the_last_code_replaces_the_app_with_no_time_unprotected(on_each_database, clock, strict):
    site = on_each_database(STRICT_SECURITY=strict)
    lost = App(site, site.login(), clock)
    logins = [recover(site, code) for code in lost.recovery_codes]
    assert [left for _, left in logins] == [*reversed(range(10))]
    token = logins[-1][0]

    secret = data_of(site.post("/user/totp", token, RECENT))["secret"]
    assert "recoveryCodesLeft" not in second(site, ticket_of(site), totp=lost.next()).json
    by_the_old_app = lost.log_in()
    confirmed = site.call("PUT", "/user/totp", token, {"totp": pyotp.TOTP(secret).now()})
    assert recover(site, data_of(confirmed)["recoveryCodes"][0])[1] == 9
    assert site.state(by_the_old_app) == "kicked"
    assert outcome(second(site, ticket_of(site), totp=lost.next())) == "wrong_code"


def test_it_counts_once_for_that_session_and_for_15_minutes(site, clock):
    app = App(site, site.login(), clock)
    by_app, (token, _) = app.log_in(), recover(site, app.recovery_codes[0])
    assert outcome(site.post("/user/totp", by_app, RECENT)) == "invalid_request"
    assert outcome(site.post("/user/totp", token, {"code": site.code()})) == "invalid_request"
    clock.shift(899)
    app = App(site, token, clock, **RECENT)
    assert outcome(site.post("/user/totp", token, RECENT)) == "invalid_request"

    token, _ = recover(site, app.recovery_codes[0])
    clock.shift(901)
    for proof in (RECENT, {"code": site.code()}):
        assert outcome(site.post("/user/totp", token, proof)) == "invalid_request"


def test_new_codes_end_the_right_of_a_session_that_an_old_one_opened(site, clock):
    app = App(site, owner := site.login(), clock)
    thief, _ = recover(site, app.recovery_codes[0])
    renewed = site.post("/user/recovery-codes", owner, {"code": site.code(), "totp": app.next()})
    recover(site, data_of(renewed)["recoveryCodes"][0])
    assert outcome(site.post("/user/totp", thief, RECENT)) == "invalid_request"


@pytest.mark.parametrize("by_release_2", [False, True])
def test_the_session_of_the_last_code_can_replace_the_app_later_too(site, clock, by_release_2):
    Passkey(site).add(earlier := site.login())  # on the same lost phone
    app = App(site, earlier, clock)
    clock.shift(1)
    for code in app.recovery_codes[1:]:
        site.post("/user/logout", recover(site, code)[0])
    token, _ = recover(site, app.recovery_codes[0])
    if by_release_2:
        assert site.redis.hdel(f"login:token:{token}", "s2")
    assert outcome(site.post("/user/totp", earlier, {"code": site.code()})) == "invalid_request"
    clock.shift(1000)
    assert 'id="replace-totp"' in site.get("/me", token).text
    assert outcome(site.post("/user/totp", token, RECENT)) == "wrong_code"
    assert App(site, token, clock).log_in()


def test_new_codes_are_offered_until_the_user_confirms_having_saved_them(on_each_database):
    site = on_each_database()
    passkey = Passkey(site).add(token := site.login())

    def is_offered():
        page = site.get("/me", token, headers={"Accept-Language": "en"}).text
        return "You have not confirmed that you saved" in page

    assert is_offered()
    renewed = data_of(site.post("/user/recovery-codes", token, {"passkey": passkey.sign()}))
    stale = site.post(SAVED, token, {"recoveryCode": passkey.recovery_codes[0]})
    assert (outcome(stale), is_offered()) == ("wrong_code", True)
    code = renewed["recoveryCodes"][0]
    for _ in range(2):
        assert outcome(site.post(SAVED, token, {"recoveryCode": code})) == "ok"
    assert (is_offered(), recover(site, code)[1]) == (False, 9)
