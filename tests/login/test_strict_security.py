"""STRICT_SECURITY. Its rules for WeChat, dormancy and passkeys are tested with those features."""

from functools import partial

import pytest
from zxcvbn.frequency_lists import FREQUENCY_LISTS

from hmdp import public
from hmdp.accounts.guessable import refuse_if_guessable
from hmdp.core.errors import WeakPassword
from tests.factors import App, Passkey
from tests.support import API, OTHER_PHONE, PASSWORD, PHONE, edit, jar, outcome, wrong

SPA, OWN_SITE = "http://spa.example.test", "http://app.example.test"


@pytest.fixture
def strict(make):
    return partial(make, STRICT_SECURITY=True)


@pytest.fixture(params=[False, True], ids=["off", "on"])
def is_on(request):
    return request.param


def test_doctor_mentions_it_without_failing(make, is_on):
    result = make(STRICT_SECURITY=is_on).command("doctor")
    assert (result.exit_code, "STRICT_SECURITY" in result.stdout) == (0, not is_on)


def test_a_guessable_password_is_refused(make, strict):
    site = strict(SITE_NAME="Quokkaburra Deals")
    token, code = site.login(), site.code()

    def set_to(password):
        return outcome(
            site.call("PUT", "/user/password", token, {"password": password, "code": code})
        )

    for weak in (
        "password1", "P@ssw0rd", "qwertyuiop", "a" * 100, "ｐａｓｓｗｏｒｄ",
        "woaini1314", "Woaini520", "5201314520", "wang123456", "Woaini1314!", "woaiwojia",
        "QuokkaburraDeals2024!", "zhangwei1990", "wangfang123", "我爱你一生一世啊",
        PHONE, f"Zq#{PHONE}!xv", "138 0013 8000", "quokkaburra1", "QuokkaburraDeals",
    ):  # fmt: skip
        assert set_to(weak) == "weak_password", weak
    assert set_to("lantern mushroom 河边") == "ok"  # with the same code

    lenient = make()
    body = {"password": "woaini1314", "recentLogin": True}
    assert outcome(lenient.call("PUT", "/user/password", lenient.login(), body)) == "ok"
    assert site.login(password="woaini1314")


def test_the_3000_most_common_passwords_are_refused():
    long_enough = [each for each in FREQUENCY_LISTS["passwords"] if len(each) >= 8]
    assert len(long_enough) > 3000
    for password in long_enough[:3000]:
        with pytest.raises(WeakPassword):
            refuse_if_guessable(password, PHONE, "hmdp")


@pytest.mark.parametrize("change", ["password", "phone", "passkey", "delete"])
@pytest.mark.parametrize("factor", ["off", "totp", "recoveryCode", "passkey"])
def test_with_the_app_on_a_change_needs_it_too(make, clock, change, factor):
    site = make(STRICT_SECURITY=factor != "off")
    passkey = Passkey(site).add(token := site.login())
    app = App(site, token, clock)
    method, path, body = {
        "password": ("PUT", "/user/password", {"password": PASSWORD}),
        "phone": (
            "PUT",
            "/user/phone",
            {"newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE)},
        ),
        "passkey": ("DELETE", passkey.path, {}),
        "delete": ("DELETE", "/user/me", {}),
    }[change]

    def attempt(**proof):
        return outcome(site.call(method, path, token, body | proof))

    code = site.code()
    if factor != "off":
        assert attempt(code=code) == attempt(totp=app.next()) == "invalid_request"
        assert attempt(code=code, totp=app.wrong()) == "wrong_code"
    enough = {
        "off": {"code": code},
        "totp": {"code": code, "totp": app.next()},
        "recoveryCode": {"code": code, "recoveryCode": app.recovery_codes[0]},
        "passkey": {"passkey": passkey.sign()},
    }
    assert attempt(**enough[factor]) == "ok"


def test_a_mistyped_new_code_spends_no_code_from_the_app(strict, clock):
    site = strict()
    app = App(site, token := site.with_password(), clock)
    body = {"password": PASSWORD, "totp": app.next(), "newPhone": OTHER_PHONE}
    code = site.code(OTHER_PHONE)
    answers = [
        site.call("PUT", "/user/phone", token, body | {"newCode": c}) for c in (wrong(code), code)
    ]
    assert list(map(outcome, answers)) == ["wrong_code", "ok"]


def test_an_origin_that_is_only_in_cors_origins_cannot_write_with_the_cookie(make, is_on):
    site = make(STRICT_SECURITY=is_on, CORS_ORIGINS=SPA, RETURN_ORIGINS=OWN_SITE)
    site.app.post("/open")(public(lambda: "done"))
    site.login()
    admin, spa = site.admin(), {"Origin": SPA, "Sec-Fetch-Site": "same-site"}
    with_cookie, expected = spa | jar(admin), "forbidden" if is_on else "ok"

    assert outcome(site.post(f"{API}/users/1/kick", headers=with_cookie)) == expected
    assert outcome(site.try_login(code=site.code(), cookie=True, headers=spa)) == expected
    forwarded = site.get("/auth/verify", headers=with_cookie | {"X-Forwarded-Method": "POST"})
    assert forwarded.status_code == (403 if is_on else 200)

    assert outcome(site.get("/user/me", headers=with_cookie)) == "ok"
    assert site.post("/open", headers=with_cookie).text == "done"
    assert outcome(site.try_login(code=site.code(), headers=with_cookie)) == "ok"
    assert outcome(site.post(f"{API}/users/1/kick", admin, headers=with_cookie)) == "ok"
    own = with_cookie | {"Origin": OWN_SITE}
    assert outcome(site.post(f"{API}/users/1/kick", headers=own)) == "ok"


def test_a_login_ends_the_same_users_header_token(make, is_on):
    site = make(STRICT_SECURITY=is_on)
    own, elsewhere, strangers = site.login(), site.login(), site.login(OTHER_PHONE)
    site.try_login(code=wrong(site.code()), headers={"Authorization": own})
    assert site.state(own) == "ok"
    new = [site.login(headers={"Authorization": each}) for each in (own, strangers)]
    assert site.state(own) == ("not_logged_in" if is_on else "ok")
    assert {site.state(each) for each in (*new, elsewhere, strangers)} == {"ok"}


def test_resends_keep_a_code_alive_for_ten_minutes_at_most(make, clock, monkeypatch, is_on):
    site, drawn = make(STRICT_SECURITY=is_on), iter(range(100))
    monkeypatch.setattr("secrets.randbelow", lambda _: next(drawn))
    codes = []
    for _ in range(10):
        codes.append(site.code())
        clock.shift(60)
    assert codes.count(codes[0]) == (9 if is_on else 10)  # the ninth lasts until 600 s
    assert outcome(site.try_login(code=codes[0])) == ("wrong_code" if is_on else "ok")
    assert outcome(site.try_login(code=codes[-1])) == ("ok" if is_on else "wrong_code")


def test_a_code_is_repeated_on_each_store(on_each_store):
    site = on_each_store(STRICT_SECURITY=True)
    assert site.code() == site.code()
    assert site.login()


def test_no_key_bans_an_admin(make, is_on):
    site = make(STRICT_SECURITY=is_on)
    site.admin(), site.login(), site.login(OTHER_PHONE)
    site.command("users", "promote", PHONE)
    bans = [site.post(f"{API}/users/{n}/ban", site.support_key) for n in (1, 3)]
    assert list(map(outcome, bans)) == ["forbidden" if is_on else "ok", "ok"]


def test_profiles_are_private_unless_the_site_says_otherwise(strict):
    for config, is_shown in (({}, False), ({"PROFILE_VISIBILITY": "users"}, True)):
        site = strict(**config)
        edit(site, site.login(), city="杭州")
        assert bool(site.data("/user/info/1", site.login(OTHER_PHONE))) == is_shown
