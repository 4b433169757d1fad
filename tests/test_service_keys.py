"""The keys of other backends."""

import pytest

from tests.support import ADMIN_PHONE, API, PHONE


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
