"""The keys of other backends."""

from tests.support import API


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
