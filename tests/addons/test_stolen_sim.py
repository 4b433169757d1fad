"""Somebody who holds only the SIM of a protected account."""

import pytest

from hmdp import log_in, public
from tests.factors import App, Passkey, ticket_of
from tests.support import API, DEVICE, OTHER_PHONE, PHONE, outcome
from tests.wechat import LOGIN

NEW_PHONE = "13600136000"
SENDS_A_CODE = "/user/code"
GIVES_A_CHALLENGE = "/user/login/passkey/options"


def credentials(site):
    tables = "tb_user", "hmdp_standing", "hmdp_totp", "hmdp_recovery_code", "hmdp_passkey"
    return [site.sql(f"SELECT * FROM {table}") for table in (*tables, "hmdp_wechat")]


def pending_code(site, phone):
    return site.redis.get(f"login:code:{phone}") or site.code(phone)


def routes_that_write(site, passkey_id):
    """From the application itself, so that a route which is added later is tried too."""
    for rule in site.app.url_map.iter_rules():
        values = dict.fromkeys(rule.arguments, 1 if "<id:" in rule.rule else passkey_id)
        for method in sorted(rule.methods - {"GET", "HEAD", "OPTIONS"}):
            if not rule.rule.startswith("/sms/receipts"):
                yield method, rule.build(values)[1]


@pytest.mark.parametrize("is_dormant", [False, True])
@pytest.mark.parametrize("factor", ["totp", "passkey"])
def test_the_sim_alone_gets_nowhere(make, clock, wechat, factor, is_dormant):
    add_ons = {"PUBLIC_URL": "http://localhost", **wechat.settings}
    site = make(DORMANT_AFTER=86400, LIMIT_GUESS_PHONE="", LIMIT_GUESS_FACTOR="", **add_ons)
    site.app.add_url_rule(
        "/sso", "sso", public(lambda: {"data": log_in(1, "sms")}), methods=["POST"]
    )
    owner = site.with_password()
    # The thief was in before the owner protected the account, and kept all that they were given.
    earlier = site.try_login(code=site.code(), remember=True)
    known = {DEVICE: earlier.headers[DEVICE]}
    passkey_id = "0"
    if factor == "totp":
        app = App(site, owner, clock)
    else:
        passkey_id = Passkey(site).add(owner).path.rpartition("/")[2]
    site.command("users", "promote", PHONE)
    own_passkey = Passkey(site).add(site.login(OTHER_PHONE), OTHER_PHONE)
    clock.shift(30 * 86400 if is_dormant else 60)  # longer than a revoke-all covers Java's sessions
    wrong_digits = app.wrong() if factor == "totp" else "000000"
    java = site.java_session(1)  # the tutorial's own backend asks for no second factor
    before, ticket, tried = credentials(site), ticket_of(site), set()

    for method, path in routes_that_write(site, passkey_id):
        for token in (None, ticket, earlier.json["data"], java):
            body = {
                "phone": PHONE,
                "code": pending_code(site, PHONE),
                "newPhone": NEW_PHONE,
                "newCode": pending_code(site, NEW_PHONE),
                "ticket": ticket,
                "totp": wrong_digits,
                "recoveryCode": "a guess",
                "passkey": own_passkey.sign(),
                "recentLogin": True,
                **({"password": "the thief's own"} if method == "PUT" else {}),
            }
            if path == "/user/login/passkey":  # with their own, they would open their own account
                body["passkey"] = Passkey(site).sign()
            if path == LOGIN:  # WeChat too vouches for whoever holds the SIM
                body |= wechat.codes_of("oThief")
            answer = site.call(method, path, token, body, headers=known)
            assert DEVICE not in answer.headers
            assert "hmdp_session" not in answer.headers.get("Set-Cookie", "")
            if path.startswith("/oidc/"):  # these have no envelope, and a POST becomes a GET
                assert answer.status_code in (303, 400, 401), (method, path)
            elif path not in (SENDS_A_CODE, GIVES_A_CHALLENGE) and answer.is_json:
                assert outcome(answer) != "ok", (method, path)
            tried.add(path)

    logins = {f"/user/login{way}" for way in ("", "/second", "/fresh", "/passkey", "/wechat")}
    assert tried >= logins | {"/sso", "/user/phone", "/user/totp", f"{API}/users/1/factors"}
    assert credentials(site) == before
    assert site.sql("SELECT COUNT(*) FROM hmdp_audit WHERE action = 'login' AND user_id = 1") == [
        (2,)
    ]
