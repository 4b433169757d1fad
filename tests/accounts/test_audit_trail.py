"""The audit trail."""

from datetime import UTC, datetime
from functools import partial

from hmdp.accounts.audit import new_entry, save
from hmdp.core.visitor import Visitor
from tests.servers import eventually
from tests.support import API, OTHER_PHONE, PASSWORD, PHONE, at_once, outcome, phones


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
    site.do_background_work()
    assert site.sql("SELECT count(*) FROM hmdp_audit") == [(1,)]


def test_old_entries_go_in_the_background_and_fail_no_login(on_each_database):
    site = on_each_database()
    logins = [partial(site.try_login, phone, code=site.code(phone)) for phone in phones(48)]
    site.stop_background_work()
    fresh = new_entry("kick", 9, Visitor())
    with site.services.db.transaction() as tx:
        save(tx, [fresh | {"at": 1}] * 2000 + [fresh] * 1000)
    old = "SELECT count(*) FROM hmdp_audit WHERE at = 1"
    assert {outcome(each) for each in at_once(logins[:16])} == {"ok"}
    assert site.sql(old) == [(2000,)]

    on_each_database().get("/healthz")  # another worker starts, and nobody writes through it
    assert {outcome(each) for each in at_once(logins[16:32]) + at_once(logins[32:])} == {"ok"}
    eventually(lambda: site.sql(old) == [(0,)])
    assert site.sql("SELECT count(*) FROM hmdp_audit") == [(1048,)]


def test_what_entries_hold_and_how_they_are_filtered(on_each_database):
    site = on_each_database()
    there = site.with_password()
    here = site.login(password=PASSWORD, ip="203.0.113.7")
    [_, other] = site.data("/user/sessions", here)
    site.call("DELETE", f"/user/sessions/{other['id']}", here, ip="203.0.113.7")
    assert site.state(there) == "kicked"
    own = site.data("/user/activity", here)
    assert [(each["action"], each.get("method"), each["ip"]) for each in own] == [
        ("end_session", None, "127.0.0.1"),
        ("login", "password", "203.0.113.7"),
        ("set_password", None, "127.0.0.1"),
        ("login", "code", "127.0.0.1"),
    ]
    assert site.data("/user/activity?page=2", here) == []
    admin, key = site.admin(), site.service_key("shop")
    site.post(f"{API}/users/1/kick", key)
    site.post(f"{API}/users/1/ban", admin)

    def found(**filters):
        return site.get(f"{API}/audit", key, query_string=filters).json["data"]

    [ended] = found(user="+86 138 0013 8000", action="end_session")
    assert (ended["ip"], ended["endedIp"]) == ("203.0.113.7", "127.0.0.1")
    for actor, actions in {
        "shop": ["search_digits", "kick"],
        "service": ["search_digits", "kick"],
        "admin:2": ["ban"],
        "command": ["add_service_key", "promote"],
        "2": ["ban", "login", "logout", "login"],
        "%": [],
    }.items():
        assert [each["action"] for each in found(actor=actor)] == actions
    assert outcome(site.get(f"{API}/audit?user=nobody", key)) == "invalid_request"


def test_a_range_of_days_includes_both_ends_in_the_readers_time_zone(on_each_database, clock):
    site = on_each_database()
    key, start = site.service_key(), datetime(2100, 3, 1, tzinfo=UTC).timestamp()
    for hour in (15, 16, 39, 40):  # the middle two are 2 March in UTC+8
        clock.move_to(start + hour * 3600)
        with site.services.db.transaction() as tx:
            save(tx, [new_entry("kick", 1, Visitor(), str(hour))])

    def hours(query):
        return [e["detail"] for e in site.data(f"{API}/audit?action=kick&{query}", key)]

    for whose in ("", "&user=1"):
        assert hours(f"since=2100-03-02&until=2100-03-02&utcOffset=480{whose}") == ["39", "16"]
    assert (hours("since=2100-03-02&utcOffset=0"), hours("until=2100-02-27")) == (["40", "39"], [])
    for bad in ("since=2100-03-02&until=2100-03-01", "until=9999-12-31", "since=yesterday"):
        assert outcome(site.get(f"{API}/audit?{bad}", key)) == "invalid_request"
