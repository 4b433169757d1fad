"""The OpenID Connect provider: clients, the code flow, and keys."""

import logging
import time
from functools import partial
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from hmdp import Refusal, log_in, users
from hmdp.addons.oidc import clients
from tests.factors import App, Passkey, data_of, second, ticket_of
from tests.oidc import CALLBACK, DEAD, ISSUER, MISSHAPEN, OIDC, WORKING, Tool, query_of
from tests.support import (
    API,
    FOREIGN,
    HTML,
    OTHER_PHONE,
    PASSWORD,
    PHONE,
    at_once,
    edit,
    jar,
    outcome,
)

DISCOVERY, CLIENTS = "/.well-known/openid-configuration", f"{API}/oidc/clients"
ENGLISH = {"Accept-Language": "en"}


@pytest.fixture
def site(make):
    return make(**OIDC)


def test_it_is_off_until_there_is_an_issuer_and_a_client(make, site):
    for path in (DISCOVERY, "/oidc/jwks", "/oidc/authorize", "/oidc/logout"):
        assert site.get(path).status_code == 404
    Tool(site)
    assert site.get(DISCOVERY).json["grant_types_supported"] == [
        "authorization_code",
        "refresh_token",
    ]
    without = make()
    assert without.get(DISCOVERY).status_code == without.get("/oidc/authorize").status_code == 404
    assert "HMDP_PUBLIC_URL" in without.command("doctor").stdout
    assert without.command("oidc", "rotate").exit_code == 1
    admin = without.admin()
    assert "/admin/oidc" in without.get("/admin", admin).text
    for path in ("/admin/oidc", "/admin/oidc/tool"):
        assert "HMDP_PUBLIC_URL" in without.get(path, admin).text


def test_an_application_with_another_authlib_starts_without_it(make, monkeypatch):
    monkeypatch.setattr(clients, "_has_the_extra", clients._has_the_extra.__wrapped__)
    monkeypatch.setattr(clients.metadata, "version", lambda name: "1.6.5")
    site = make(**OIDC)
    Tool(site)
    assert site.get(DISCOVERY).status_code == 404
    assert "hmdp[oidc]" in site.command("doctor").stdout


def test_the_issuer_has_both_prefixes(either_way):
    site = either_way(PUBLIC_URL=f"{ISSUER}/sso", URL_PREFIX="/account")
    tool, found = Tool(site), site.get(f"/account{DISCOVERY}").json
    assert found["issuer"] == f"{ISSUER}/sso/account"
    assert found["token_endpoint"] == f"{ISSUER}/sso/account/oidc/token"
    to_login = site.get(f"/account/oidc/authorize?{urlencode(tool.request())}")
    assert to_login.location.startswith("/sso/account/login?")
    assert query_of(to_login)["next"].startswith("/sso/account/oidc/authorize?")


def test_the_flow(on_each_store, caplog):
    caplog.set_level(logging.DEBUG, "authlib")
    site = on_each_store(**OIDC)
    tool, token = Tool(site), site.login()
    edit(site, token, nickName="小鱼", icon="/imgs/a.jpg")
    answer = tool.authorize(token)
    assert answer.location.startswith(f"{CALLBACK}?")
    assert query_of(answer).items() >= {"state": "a b&c", "iss": ISSUER}.items()
    tokens = tool.redeem(query_of(answer)["code"]).json

    profile = {"sub": "1", "name": "小鱼", "nickname": "小鱼", "picture": f"{ISSUER}/imgs/a.jpg"}
    profile |= {"preferred_username": "user1", "amr": ["sms"]}
    [session] = site.data("/user/sessions", token)
    told = {"iss": ISSUER, "aud": tool.id, "nonce": "once", "sid": session["id"]}
    assert tool.verified(tokens["id_token"]).claims.items() >= (profile | told).items()
    assert (tokens["scope"], tool.userinfo(tokens).json) == ("openid profile", profile)
    narrowed = tool.refresh(tokens, scope="openid").json
    assert tool.userinfo(narrowed).json == {"sub": "1", "amr": ["sms"]}
    assert tool.refresh(tokens, scope=tool.request()["scope"]).json["scope"] == "openid profile"
    for more in ("openid phone", "openid profile groups"):
        assert tool.refresh(tokens, scope=more).json["error"] == "invalid_scope"
    assert site.data("/user/export", token)["activity"][1]["action"] == "oidc_login"

    tables = [f"hmdp_oidc_{name}" for name in ("client", "key", "grant", "watch")]
    kept = str([site.sql(f"SELECT * FROM {table}") for table in tables]) + caplog.text
    for secret in (tool.secret, token, tokens["access_token"], "PRIVATE KEY"):
        assert secret not in kept
    assert set(site.get("/oidc/jwks").json["keys"][0]) == {"kty", "n", "e", "kid", "use", "alg"}


def test_the_phone_goes_only_to_a_client_that_is_allowed_it_and_asks(site):
    tool, token = Tool(site, "--allow-phone"), site.login()
    tokens = tool.log_in(token)
    assert tool.userinfo(tokens).json["phone_number"] == f"+86{PHONE}"
    assert PHONE not in str(tool.verified(tokens["id_token"]).claims)
    assert PHONE not in tool.userinfo(tool.log_in(token, scope="openid profile")).text
    other = Tool(site, name="other")
    assert PHONE not in other.userinfo(other.log_in(token)).text


def test_its_tokens_open_userinfo_and_nothing_else(site, clock):
    tool, admin = Tool(site), site.admin()
    tokens = tool.log_in(admin)
    for name in ("access_token", "refresh_token", "id_token"):
        for path in ("/user/me", "/auth/verify", f"{API}/users"):
            assert site.get(path, f"Bearer {tokens[name]}").status_code == 401
            assert site.get(path, headers=jar(tokens[name])).status_code == 401
    for wrong in (admin, tokens["refresh_token"], tokens["id_token"], f"x{tokens['access_token']}"):
        assert tool.userinfo({"access_token": wrong}).status_code == 401
    assert site.get("/oidc/userinfo", headers=jar(admin)).status_code == 401
    assert tool.refresh({"refresh_token": tokens["access_token"]}).status_code == 400
    assert Tool(site, name="other").refresh(tokens).json["error"] == "invalid_grant"
    clock.shift(tokens["expires_in"])
    assert tool.state(tokens) == (401, "ok")


def test_a_request_that_names_no_registered_address_is_sent_nowhere(site):
    tool, token = Tool(site), site.login()
    near = [f"{CALLBACK}/", f"{CALLBACK}?a=1", CALLBACK.upper(), CALLBACK[:-1], "<b>", None]
    others = [{"client_id": each} for each in ("0" * 24, tool.id.upper(), "\0<b>", None)]
    for changes in [{"redirect_uri": each} for each in near] + others:
        for who, kind in ((token, "code"), (None, "code"), (token, "token")):
            answer = tool.authorize(who, response_type=kind, **changes)
            assert (answer.status_code, answer.mimetype) == (400, "text/html"), changes
            assert "<b>" not in answer.text
    assert "Call us" not in tool.authorize(None, response_type="Call us", client_id=None).text


def test_other_mistakes_go_back_to_the_client(site):
    tool, token = Tool(site), site.login()
    for changes, error in (
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": "code id_token"}, "unsupported_response_type"),
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"scope": "profile"}, "invalid_scope"),
        ({"max_age": "soon"}, "invalid_request"),
        *(({"id_token_hint": each}, "invalid_request") for each in MISSHAPEN),
        ({"nonce": "n" * 513}, "invalid_request"),
        ({"prompt": "login", "login_hint": "n" * 8000}, "invalid_request"),
        ({"response_mode": "web_message"}, "invalid_request"),
    ):
        told = query_of(tool.authorize(token, **changes))
        assert (told.get("error"), told["state"], "code" in told) == (error, "a b&c", False), (
            changes
        )


def test_a_long_state_comes_through_the_login(site):
    tool, state = Tool(site), "a-b_" * 600
    to_login = tool.authorize(None, state=state)
    way_back = site.get(to_login.location, token := site.login()).location
    assert query_of(site.get(way_back, token))["state"] == state


def test_amr_says_how_the_session_was_opened(with_wechat, clock):
    site = with_wechat(PUBLIC_URL="http://localhost")
    tool = Tool(site)

    def amr(token):
        tokens = tool.log_in(token)
        told = tool.userinfo(tokens).json.get("amr")
        assert tool.verified(tokens["id_token"]).claims.get("amr") == told
        return told

    assert amr(site.login()) == ["sms"]
    assert amr(site.java_session(1)) is None
    token = site.with_password()
    assert amr(site.login(password=PASSWORD)) == ["pwd"]
    for _ in range(2):
        assert amr(data_of(site.wechat(phone=PHONE))) == ["fed"]
    with site.app.app_context():
        own = log_in(1, "password")  # a name, which proves nothing
    assert amr(own) == ["fed"]
    assert amr(Passkey(site).add(token).log_in()) == ["pop", "mfa"]
    app = App(site, token, clock)
    assert amr(data_of(second(site, ticket_of(site), totp=app.next()))) == ["otp", "sms", "mfa"]
    ticket = site.wechat().json["ticket"]
    assert amr(data_of(second(site, ticket, totp=app.next()))) == ["fed", "otp", "mfa"]


def test_the_placeholder_email_is_only_for_a_client_that_has_it(site):
    tool, token = Tool(site, "--placeholder-email"), site.login()
    edit(site, token, nickName="user2")
    tokens, expected = tool.log_in(token), {"email": "user1@hmdp.invalid", "email_verified": False}
    for claims in (tool.verified(tokens["id_token"]).claims, tool.userinfo(tokens).json):
        assert claims.items() >= (expected | {"preferred_username": "user1"}).items()
    assert "email" not in tool.userinfo(tool.log_in(token, scope="openid profile")).json
    other = Tool(site, name="other")
    earlier = other.log_in(token)
    site.command("oidc", "edit", "other", "--placeholder-email")
    assert other.refresh(earlier, scope="openid profile email").json["scope"] == "openid profile"


def test_the_login_page_names_the_application_and_what_it_sees(site):
    plain, trusted = Tool(site, name="wiki"), Tool(site, "--allow-phone", name="crm")

    def page(tool, **changes):
        return site.get(tool.authorize(None, **changes).location, headers=ENGLISH).text

    assert "go on to wiki. It will not see your phone number." in page(plain)
    assert "go on to crm. It will see your phone number." in page(trusted)
    assert "It is allowed to see" in page(trusted, scope="openid")
    forgot = f"/me/new-password?{urlsplit(plain.authorize(None).location).query}"
    assert "destination" in site.get(f"/login?{urlencode({'next': forgot})}").text
    for target in ("/me", f"/me?client_id={plain.id}", "/oidc/authorize?client_id=<b>"):
        assert "destination" not in site.get(f"/login?{urlencode({'next': target})}").text


def test_a_tool_without_pkce_needs_leave(site):
    tool, token = Tool(site, "--pkce-optional"), site.login()
    code = partial(tool.code, token, code_challenge=None, code_challenge_method=None)
    assert tool.redeem(code()).status_code == 400  # a verifier shows that a challenge was stripped
    assert tool.redeem(code(), code_verifier=None).status_code == 200
    assert tool.redeem(tool.code(token), code_verifier=None).status_code == 400


def test_a_code_needs_its_client_address_and_verifier_within_a_minute(site, clock):
    tool, other, token = Tool(site), Tool(site, name="other"), site.login()
    code, other.verifier = tool.code(token), tool.verifier
    assert other.redeem(code).json["error"] == "invalid_grant"
    for changes, error in (
        ({"code_verifier": "v" * 50}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"redirect_uri": f"{CALLBACK}/"}, "invalid_grant"),
        ({"redirect_uri": None}, "invalid_grant"),
        ({"grant_type": "password"}, "unsupported_grant_type"),
        ({"grant_type": "client_credentials"}, "unsupported_grant_type"),
    ):
        assert tool.redeem(code, **changes).json["error"] == error, changes
    assert tool.redeem(code, padding="x" * 20_000).status_code == 413
    form = {"grant_type": "authorization_code", "code": code, "client_id": tool.id}
    form |= {"redirect_uri": CALLBACK, "code_verifier": tool.verifier}
    for secret in ("", other.secret, "密码"):
        refused = site.post("/oidc/token", data=form | {"client_secret": secret})
        assert (refused.status_code, refused.json["error"]) == (401, "invalid_client")
    assert site.post("/oidc/token", data=form | {"client_secret": tool.secret}).status_code == 200
    late = tool.code(token)
    clock.shift(61)
    assert tool.redeem(late).json["error"] == "invalid_grant"


def test_a_code_works_once_and_a_replay_ends_its_tokens(on_each_database):
    site = on_each_database(**OIDC)
    tool, token = Tool(site), site.login()
    untouched, code = tool.log_in(token), tool.code(token)
    answers = at_once([partial(tool.redeem, code)] * 6)
    assert sorted(each.status_code for each in answers) == [200] + [400] * 5
    [won] = (each.json for each in answers if each.status_code == 200)
    assert (tool.state(won), tool.state(untouched)) == (DEAD, WORKING)


def test_prompt_and_max_age(site, clock):
    tool, first = Tool(site), site.login()
    started = int(time.time())
    assert query_of(tool.authorize(None, prompt="none"))["error"] == "login_required"
    clock.shift(100)
    assert query_of(tool.authorize(first, prompt="none", max_age=99))["error"] == "login_required"
    for enough in ({"prompt": "none"}, {"prompt": "consent"}, {"max_age": 100}):
        tokens = tool.log_in(first, **enough)
        assert tool.verified(tokens["id_token"]).claims["auth_time"] == started
    assert tool.verified(tool.refresh(tokens).json["id_token"]).claims["auth_time"] == started

    token = first
    for asks in (
        {"max_age": 99},
        {"prompt": "login"},
        {"max_age": 0},
        {"prompt": "select_account"},
    ):
        to_login = tool.authorize(token, **asks)
        page = site.get(to_login.location, token, headers={"Accept-Language": "en"})
        assert "asks you to log in again" in page.text
        way_back = query_of(to_login)["next"]
        assert site.get(way_back, token).location.startswith("/login?")  # by skipping the form
        if token != first:
            clock.shift(61)
            stale = site.get(query_of(tool.authorize(token, **asks))["next"], first)
            assert stale.location.startswith("/login?")
        token = site.login()
        assert site.get(to_login.location, token).location == way_back
        tokens = tool.redeem(query_of(site.get(way_back, token))["code"]).json
        assert tool.verified(tokens["id_token"]).claims["auth_time"] == int(time.time())

    stranger = site.login(OTHER_PHONE)
    silent = tool.authorize(stranger, prompt="none", id_token_hint=tokens["id_token"])
    assert query_of(silent)["error"] == "login_required"


def test_the_note_that_a_login_was_asked_for_cannot_be_made_up(site):
    tool, token = Tool(site), site.login()
    genuine = query_of(tool.authorize(None, state="another request"))["next"]
    notes = {k: v for k, v in parse_qsl(urlsplit(genuine).query) if k.startswith("hmdp_")}
    for forged in ({"hmdp_asked": f"{int(time.time())}-"}, notes, notes | {"hmdp_signed": "é"}):
        assert tool.authorize(token, prompt="login", **forged).location.startswith("/login?")


def test_a_java_sessions_age_is_unknown(site):
    site.login()
    tool, token = Tool(site), site.java_session(1)
    assert "auth_time" not in tool.verified(tool.log_in(token)["id_token"]).claims
    assert query_of(tool.authorize(token, prompt="none", max_age=60))["error"] == "login_required"
    way_back = query_of(tool.authorize(token, max_age=60))["next"]
    assert site.get(way_back, site.java_session(1, "b" * 32)).location.startswith("/login?")
    assert "code" in query_of(site.get(way_back, site.login()))


def test_a_phone_is_verified_only_by_a_code_to_it(on_each_database):
    site = on_each_database(**OIDC)
    tool = Tool(site, "--allow-phone")

    def is_verified(token):
        return tool.userinfo(tool.log_in(token)).json["phone_number_verified"]

    assert is_verified(site.with_password()) is True
    admin = site.admin()
    for new in (OTHER_PHONE, PHONE):
        site.call("PUT", f"{API}/users/1/phone", admin, {"newPhone": new})
        assert is_verified(site.login(new, password=PASSWORD)) is False
    assert is_verified(site.login()) is True
    with site.app.app_context():
        imported = log_in(users.create("13600136000").id, "partner")
    assert is_verified(imported) is False
    assert tool.code(imported, max_age=3600)  # it has no device, but is no Java session


def test_a_row_with_a_deleted_users_id_is_somebody_else(on_each_database):
    site = on_each_database(**OIDC)
    tool = Tool(site)
    site.call("DELETE", "/user/me", site.login(), {"code": site.code()})
    site.sql(
        "INSERT INTO tb_user (id, phone, nick_name) VALUES (1, :phone, 'newcomer')",
        phone=OTHER_PHONE,
    )
    assert site.state(site.java_session(1)) == "not_logged_in"
    with site.app.app_context(), pytest.raises(Refusal):
        log_in(1, "partner")
    claims = tool.userinfo(tool.log_in(site.login(OTHER_PHONE))).json
    assert (claims["sub"] != "1", claims["name"]) == (True, "newcomer")
    assert site.id_of(site.login()) > int(claims["sub"])


def test_another_sites_post_becomes_a_get(site):
    tool = Tool(site)
    answer = site.post("/oidc/authorize", data=tool.request(), headers=FOREIGN | HTML)
    assert (answer.status_code, query_of(answer)) == (303, tool.request())
    assert "code" in query_of(site.get(answer.location, site.login()))


def test_while_redis_is_down_nobody_is_called_logged_out(make, own_redis):
    site = make(**OIDC, REDIS_URL=own_redis.url)
    tool, token = Tool(site), site.login()
    tokens = tool.log_in(token)
    own_redis.kill()
    assert tool.state(tokens) == (503, "temporarily_unavailable")
    assert tool.authorize(token, prompt="none").status_code == 503
    assert site.get("/oidc/logout", token).status_code == 503


@pytest.mark.external
def test_keys_are_shared_and_rotate(make, clock):
    one, two = (make("standalone", **OIDC, SESSION_LIFETIME=7200) for _ in range(2))
    tool, token = Tool(one), one.login()

    def published():
        [first, second] = at_once([partial(node.get, "/oidc/jwks") for node in (one, two)])
        assert first.json == second.json
        return {key["kid"] for key in first.json["keys"]}

    def signer():
        code, tool.site = tool.code(token), two if tool.site is one else one
        return tool.verified(tool.redeem(code).json["id_token"]).header["kid"]

    [old] = published()
    assert one.command("oidc", "rotate").exit_code == 0
    [new] = published() - {old}
    assert signer() == old  # until clients have had time to fetch the new one
    clock.shift(600)
    assert (signer(), published()) == (new, {old, new})
    clock.shift(7200)
    assert published() == {new}
    token = one.login()
    one.command("oidc", "rotate", "--now")
    assert published() == {signer()} != {new}


@pytest.mark.external
def test_a_new_secret_key_brings_a_new_signing_key(make, clock):
    before = make("standalone", **OIDC, SECRET_KEY="a" * 32)
    tool, token = Tool(before), before.login()
    earlier = tool.log_in(token)
    tool.site = make("standalone", **OIDC, SECRET_KEY="b" * 32)
    assert tool.state(earlier) == DEAD
    kids = [tool.verified(each["id_token"]).header["kid"] for each in (earlier, tool.log_in(token))]
    assert kids[0] != kids[1]
    clock.shift(30 * 86400)
    assert [key["kid"] for key in tool.site.get("/oidc/jwks").json["keys"]] == kids[1:]


def test_clients_by_command_and_by_the_admins_api(on_each_database):
    site = on_each_database(**OIDC)
    tool, admin = Tool(site), site.admin()
    tokens = tool.log_in(admin)
    body = {"name": "看板", "redirectUris": f" {CALLBACK}\r\nhttp://localhost:3000/cb\n"}
    for who, refusal in ((site.login(), "forbidden"), (site.service_key(), "forbidden")):
        assert outcome(site.post(CLIENTS, who, body)) == refusal
    made = site.post(CLIENTS, admin, body | {"allowPhone": True}).json["data"]
    listed = site.data(CLIENTS, admin)[-1]
    assert listed["redirectUris"] == [CALLBACK, "http://localhost:3000/cb"]
    assert (listed["clientId"], listed["allowPhone"]) == (made["clientId"], True)
    shown = site.command("oidc", "list").stdout + site.get("/admin/oidc", admin).text
    assert (shown.count(made["clientId"]), made["clientSecret"] in shown) == (2, False)
    assert site.post(CLIENTS, admin, body).headers["X-Error-Field"] == "name"

    assert outcome(site.call("DELETE", f"{CLIENTS}/看板", admin)) == "ok"
    assert [site.command("oidc", "revoke", "tool").exit_code for _ in range(2)] == [0, 1]
    assert tool.state(tokens) == (401, "invalid_client")
    assert site.state(admin) == "ok"


def test_an_address_must_be_exact(site):
    wrong = ["tool.test/cb", "https://*.tool.test/", "https://tool.test/*", "https://tool.test/#a"]
    wrong += [
        "https://a@tool.test/",
        "javascript:alert(1)",
        "http://tool.test/",
        "https://[::/",
        "",
    ]
    for address in [
        *wrong,
        "https://tool.test:99999/",
        "https://tool.test/a b",
        f"{CALLBACK},{CALLBACK}",
    ]:
        assert site.command("oidc", "add", "a", "--redirect-uri", address).exit_code == 1, address
    for native in ("myapp://callback", "com.example.app:/callback", "urn:ietf:wg:oauth:2.0:oob"):
        assert "JSON API" in site.command("oidc", "add", "a", "--redirect-uri", native).stderr
    assert site.command("oidc", "add", "a").exit_code == 2
    assert site.sql("SELECT * FROM hmdp_oidc_client") == []
