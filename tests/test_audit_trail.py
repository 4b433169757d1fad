"""The audit trail."""

from tests.support import API, OTHER_PHONE, PHONE


def test_the_audit_trail_and_its_retention(make, clock):
    site = make(AUDIT_RETENTION=1000)
    site.with_password()
    key = site.service_key("shop")
    site.post(f"{API}/users/1/kick", key, ip="198.51.100.9")
    site.login(OTHER_PHONE)
    token = site.login(ip="203.0.113.7")
    own = [(entry["action"], entry.get("ip")) for entry in site.data("/user/activity", token)]
    assert own[:3] == [("login", "203.0.113.7"), ("kick", None), ("set_password", "127.0.0.1")]
    assert len(own) == 4
    kick = site.data(f"{API}/audit", key)[2]
    assert (kick["actor"], kick["ip"], kick["userId"]) == ("service:shop", "198.51.100.9", 1)
    assert "service:shop" in site.command("users", "history", PHONE).stdout

    clock.shift(1001)
    assert site.data("/user/activity", token) == []
    site.login()
    assert site.sql("SELECT count(*) FROM hmdp_audit") == [(1,)]
