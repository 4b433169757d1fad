"""Clients that admit only some roles, and changing a client."""

import pytest

from tests.factors import App
from tests.oidc import CALLBACK, DEAD, OIDC, WORKING, Tool, by_hand, query_of, told
from tests.servers import eventually
from tests.support import ADMIN_PHONE, API, OTHER_PHONE, PHONE, outcome

CLIENT, GROUPS = f"{API}/oidc/clients/tool", {"scope": "openid groups"}


@pytest.fixture
def site(make):
    return make(**OIDC)


def refusal_page(tool, token):
    path = tool.authorize(token).request.url
    page = tool.site.get(path, token, headers={"Accept-Language": "en"})
    assert (page.status_code, page.location) == (403, None)
    return page.text


def test_only_those_roles_get_in_and_groups_lists_them(site):
    tool, token = Tool(site, "--require-role", "doctor", "--require-role", "nurse"), site.login()
    site.command("users", "grant", PHONE, "patient")
    assert "no access to tool" in refusal_page(tool, token)
    assert query_of(tool.authorize(token, prompt="none"))["error"] == "access_denied"
    assert tool.authorize(None).location.startswith("/login?")
    assert site.redis.keys("login:oidc-code:*") == []

    site.command("users", "grant", PHONE, "nurse")
    tokens = tool.log_in(token, **GROUPS)
    for claims in (tool.verified(tokens["id_token"]).claims, tool.userinfo(tokens).json):
        assert claims["groups"] == ["nurse", "patient"]
    assert "groups" not in tool.userinfo(tool.log_in(token)).json
    everybodys = Tool(site, name="open")
    assert (
        everybodys.userinfo(everybodys.log_in(site.login(OTHER_PHONE), **GROUPS)).json["groups"]
        == []
    )

    lines = site.command("oidc", "list").stdout.splitlines()[1:]
    assert [(each.split()[0], each.split()[-1]) for each in lines] == [
        ("open", "EVERYBODY"),
        ("tool", "nurse"),
    ]
    page = site.get("/admin/oidc", site.admin(), headers={"Accept-Language": "en"}).text
    assert page.count("Admits everybody") == 1


def test_admin_counts_only_in_a_session_that_has_its_rights(make, clock):
    site = make(**OIDC, ADMIN_SECOND_FACTOR=True)
    tool, other = Tool(site, "--require-role", "admin"), Tool(site, name="other")
    earlier = site.login(ADMIN_PHONE)
    without_a_factor = site.admin()
    for token in (earlier, without_a_factor):
        assert "Log in again" in refusal_page(tool, token)
        assert other.userinfo(other.log_in(token, **GROUPS)).json["groups"] == []
    site.get(site.command("users", "enrol-link", ADMIN_PHONE).stdout.strip(), without_a_factor)
    App(site, without_a_factor, clock, ADMIN_PHONE)
    assert tool.userinfo(tool.log_in(without_a_factor, **GROUPS)).json["groups"] == ["admin"]


@pytest.mark.parametrize("store", ["embedded", "standalone", "postgres"])
def test_losing_the_role_ends_the_tokens_and_is_told(make, store, mock):
    site = make(store, **OIDC)
    listens = "--backchannel-uri", mock.url
    tool = Tool(site, *listens, "--require-role", "admin", "--require-role", "doctor")
    other, admin, work = Tool(site, *listens, name="other"), site.admin(), by_hand(site)
    site.login()
    for role, change, session_lives in (
        ("admin", ["users", "revoke", PHONE, "admin"], True),
        ("doctor", ["users", "revoke", PHONE, "doctor"], False),
        ("doctor", ["oidc", "edit", "tool", "--require-role", "admin"], True),
    ):
        site.command("users", "grant", PHONE, role)
        token = site.login()
        tokens, unused, others = tool.log_in(token), tool.code(token), other.log_in(token)
        bystanders = tool.log_in(admin)
        work()
        assert site.command(*change).exit_code == 0
        if store == "embedded" and not session_lives:
            work()  # a command cannot reach that store
        assert (tool.state(tokens), tool.redeem(unused).status_code) == (DEAD, 400)
        work(), work()
        sid = tool.verified(tokens["id_token"]).claims["sid"]
        notices = [each.claims for each in told(tool, mock)]
        assert [each["sid"] for each in notices if each["aud"] == tool.id] == [sid]
        assert (other.state(others) == WORKING, len(notices) == 1) == (session_lives, session_lives)
        assert tool.state(bystanders) == WORKING
        mock.requests.clear()
    site.command("oidc", "edit", "tool", "--admit-everybody")
    assert site.data(f"{API}/audit", admin)[0]["action"] == "open_oidc_client"
    assert (tool.state(tokens), tool.state(tool.log_in(token))) == (DEAD, WORKING)


def test_a_notice_that_is_under_way_spares_a_new_login(site, mock):
    tool, token = Tool(site, "--backchannel-uri", mock.url), site.login()
    old, work = tool.log_in(token), by_hand(site)
    site.command("oidc", "edit", "tool", "--require-role", "doctor")
    mock.hang()
    site.do_background_work()
    eventually(lambda: mock.requests)
    site.command("users", "grant", PHONE, "doctor")
    new = tool.log_in(token)
    mock.released.set()
    work()
    assert (tool.state(old), tool.state(new)) == (DEAD, WORKING)
    site.post("/user/logout", token)
    work()
    assert len(mock.requests) == 2


def test_an_edit_changes_only_what_it_names(on_each_database):
    site = on_each_database(**OIDC)
    options = "--allow-phone", "--placeholder-email", "--post-logout-uri", CALLBACK
    tool, admin = Tool(site, *options, "--require-role", "admin"), site.admin()
    tokens, unused = tool.log_in(admin), tool.code(admin)

    def after(*options, exit_code=0):
        assert site.command("oidc", "edit", "tool", *options).exit_code == exit_code
        return site.data(f"{API}/oidc/clients", admin)[0]

    before = after(exit_code=2)
    assert after("--require-role", "a", "--admit-everybody", exit_code=2) == before
    for option in ("--require-role", "--redirect-uri"):  # as from a variable that is not set
        assert after(option, "", "--pkce-optional", exit_code=1) == before
    changed = before | {"allowPhone": False, "postLogoutUris": []}
    assert after("--no-allow-phone", "--post-logout-uri", "") == changed
    for each in (tokens, tool.refresh(tokens).json, tool.redeem(unused).json):
        claims = tool.userinfo(each).json
        assert ("phone_number" in claims, "email" in claims) == (False, True)

    body = {"redirectUris": [f"{CALLBACK}2"], "requiredRoles": "nurse，admin", "allowPhone": None}
    assert outcome(site.call("PATCH", CLIENT, site.service_key(), body)) == "forbidden"
    assert outcome(site.call("PATCH", CLIENT, admin, body)) == "ok"
    assert site.data(f"{API}/oidc/clients", admin) == [
        changed | {"redirectUris": [f"{CALLBACK}2"], "requiredRoles": ["admin", "nurse"]}
    ]
    assert tool.authorize(admin).status_code == 400
    refused = site.call("PATCH", CLIENT, admin, {"requiredRoles": ["Doctor"]})
    assert refused.headers["X-Error-Field"] == "requiredRoles"
    assert outcome(site.call("PATCH", f"{CLIENT}2", admin, body)) == "not_found"


def test_a_new_secret_keeps_the_id_and_the_logins(site, caplog):
    tool, admin = Tool(site), site.admin()
    tokens = tool.log_in(admin)
    printed = site.command("oidc", "edit", "tool", "--new-secret", "--allow-phone").stdout.split()
    by_command = Tool(site, credentials=printed)
    assert (tool.refresh(tokens).status_code, by_command.state(tokens)) == (401, WORKING)
    by_the_api = Tool(site, credentials=site.post(f"{CLIENT}/secret", admin).json["data"].values())
    assert (by_command.refresh(tokens).status_code, by_the_api.state(tokens)) == (401, WORKING)
    assert caplog.text.count("tool has sent a wrong secret") == 1
    assert tool.id == by_command.id == by_the_api.id
    assert site.data(f"{API}/oidc/clients", admin)[0]["madeBy"] == "admin:1"
    actions = [entry["action"] for entry in site.data(f"{API}/audit", admin)[:3]]
    assert actions == ["new_oidc_secret", "new_oidc_secret", "edit_oidc_client"]
