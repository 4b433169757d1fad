"""The keys of other backends."""

import pytest

from tests.factors import App, second, ticket_of
from tests.oidc import CALLBACK, OIDC, Tool
from tests.support import ADMIN_PHONE, API, PHONE, outcome


def test_service_keys(on_each_database):
    site = on_each_database()
    key, admin = site.service_key("shop"), site.admin()
    secret = key.removeprefix("Bearer ")
    assert secret not in str(site.sql("SELECT * FROM hmdp_service_key"))
    listing = site.command("services", "list").stdout
    assert "shop" in listing
    assert secret not in listing
    for name in ("shop", "a b", "\x1b"):
        assert site.command("services", "add", name).exit_code == 1
    assert site.get(f"{API}/stats", key).status_code == site.get("/metrics", key).status_code == 200
    assert site.get("/user/me", key).status_code == 401
    assert site.post(f"{API}/services", key, {"name": "more"}).status_code == 403
    assert site.post(f"{API}/services", admin, {"name": "more"}).json["data"].startswith("hmdp_")
    assert site.command("services", "revoke", "shop").exit_code == 0
    assert site.get(f"{API}/stats", key).status_code == 401
    assert site.command("services", "revoke", "shop").exit_code == 1


@pytest.mark.answers_500
def test_only_the_scope_phones_reads_a_full_phone_and_is_audited(site):
    user, admin = site.login(), site.admin()
    key, path = site.service_key("shipping", "--scope", "phones"), f"{API}/users/1/phone"
    assert site.get(path).status_code == 401
    for other in (user, admin, site.service_key()):
        assert site.get(path, other).status_code == 403
    for elsewhere in (f"{API}/users", "/metrics"):
        assert site.get(elsewhere, key).status_code == 403
    assert site.get(f"{API}/users/99/phone", key).status_code == 404
    assert site.data(path, key) == {"phone": PHONE}
    readings = [e for e in site.data(f"{API}/audit", admin) if e["action"] == "read_phone"]
    assert [(each["userId"], each["actor"]) for each in readings] == [(1, "service:shipping")]
    assert site.get("/admin/audit", admin).status_code == 200
    site.sql("DROP TABLE hmdp_audit")
    assert PHONE not in site.get(path, key).text


def with_keys(site):
    """The admin with the id 1 has made two of the three."""
    maker = site.admin()
    keys = [site.post(f"{API}/services", maker, {"name": name}).json["data"] for name in "ab"]
    return [*(f"Bearer {key}" for key in keys), site.service_key("c")]


def working(site, keys):
    return [site.get(f"{API}/stats", key).status_code == 200 for key in keys]


@pytest.mark.parametrize("verb", ["demote", "ban"])
@pytest.mark.external
def test_a_command_lists_a_former_admins_keys_and_offers_to_revoke_them(make, verb):
    site = make("standalone")
    keys = with_keys(site)
    assert [key["madeBy"] for key in site.data(f"{API}/services", site.login(ADMIN_PHONE))] == [
        "admin:1",
        "admin:1",
        "command",
    ]
    told = site.command("users", verb, ADMIN_PHONE).stdout
    assert (told.count("admin:1"), "--revoke-keys" in told) == (2, True)
    assert ["a", "admin"] in [row.split()[:2] for row in told.splitlines()]  # its scope
    assert working(site, keys) == [True, True, True]
    assert "Keys revoked: 2" in site.command("users", verb, ADMIN_PHONE, "--revoke-keys").stdout
    assert working(site, keys) == [False, False, True]


def test_a_ban_through_the_api_names_the_keys_and_only_an_admin_revokes_them(site):
    keys = with_keys(site)
    site.login()
    site.command("users", "promote", PHONE)
    admin = site.login()
    assert site.post(f"{API}/users/1/ban", admin).json["serviceKeys"] == ["a", "b"]
    assert site.call("DELETE", f"{API}/users/1/services", keys[2]).status_code == 403
    assert site.call("DELETE", f"{API}/users/1/services", admin).json["data"] == ["a", "b"]
    assert working(site, keys) == [False, False, True]


def test_no_key_unbans_an_admin_or_its_own_maker(site):
    own, _, others = with_keys(site)
    site.login()
    site.command("users", "promote", PHONE)
    site.post(f"{API}/users/1/ban", site.login())

    def unban(key):
        return outcome(site.post(f"{API}/users/1/unban", key))

    assert unban(own) == unban(others) == "forbidden"
    site.command("users", "demote", ADMIN_PHONE)
    assert [unban(own), unban(others)] == ["forbidden", "ok"]


def test_no_key_lifts_the_limit_on_wrong_app_codes(make, clock):
    site = make(LIMIT_GUESS_FACTOR="2/hour")
    app, admin = App(site, site.login(), clock), site.admin()
    ticket = ticket_of(site)
    for _ in range(2):
        second(site, ticket, totp=app.wrong())
    for who, expected in ((site.service_key(), "rate_limited"), (admin, "wrong_code")):
        assert outcome(site.post(f"{API}/phones/unlock", who, {"phone": PHONE})) == "ok"
        assert outcome(second(site, ticket, totp=app.wrong())) == expected


def test_a_keys_searches_by_digits_are_audited_and_limited(on_each_database):
    site = on_each_database(LIMIT_KEY_SEARCH="4/hour")
    site.login()
    admin, key = site.admin(), site.service_key("crm")
    for asked in (
        "users?q=1380**8000",
        "users?q=８０００",
        f'users?q="{PHONE}"',
        f"audit?user={PHONE}",
    ):
        assert site.data(f"{API}/{asked}", key)
    assert site.get(f"{API}/users?q=1381**8000", key).status_code == 429
    for who, asked in ((key, "user"), (key, ""), (admin, "8000"), (site.service_key(), "8000")):
        assert site.data(f"{API}/users?q={asked}", who)
    entries = site.data(f"{API}/audit?actor=crm&action=search_digits", key)
    assert [each["detail"] for each in reversed(entries)] == [
        "138#**8000",
        "8000",
        '"138####8000"',
        "138####8000",
    ]


@pytest.mark.external
def test_a_former_admins_clients_are_offered_for_revoking_too(make):
    site = make("standalone", **OIDC)
    maker, clients = site.admin(), f"{API}/oidc/clients"
    site.login()
    site.command("users", "promote", PHONE)
    admin = site.login()
    Tool(site)

    def register(name, who):
        assert outcome(site.post(clients, who, {"name": name, "redirectUris": [CALLBACK]})) == "ok"

    def makers():
        return {each["name"]: each["madeBy"] for each in site.data(clients, admin)}

    register("wiki", maker), register("chat", admin)
    assert makers() == {"tool": "command", "wiki": "admin:1", "chat": "admin:2"}
    assert site.post(f"{API}/users/1/ban", admin).json["oidcClients"] == ["wiki"]
    english = {"Accept-Language": "en"}
    assert "can still log users in" in site.get("/admin/users/1", admin, headers=english).text
    assert "No longer an admin" in site.get("/admin/oidc", admin, headers=english).text
    assert site.call("DELETE", f"{API}/users/1/services", admin).json["oidcClients"] == ["wiki"]
    assert makers().keys() == {"tool", "chat"}

    assert "chat" in site.command("users", "demote", PHONE).stdout
    site.command("users", "demote", PHONE, "--revoke-keys")
    assert site.sql("SELECT name FROM hmdp_oidc_client") == [("tool",)]
