"""Listing and ending sessions, caps, and the two key layouts."""

from collections import Counter
from functools import partial

import pytest

from hmdp.sessions.devices import device_label
from tests.support import OTHER_PHONE, PASSWORD, PHONE, at_once, outcome, phones

WECHAT = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile/15E148 MicroMessenger/8.0"


@pytest.mark.parametrize(
    ("agent", "label"),
    [
        (
            "Android 13; V2238A Chrome/87.0 Mobile Safari/537.36 VivoBrowser/17",
            "vivo Browser on Android",
        ),
        (
            "Android 13; PGP110 Chrome/91.0 Safari/537.36 HeyTapBrowser/40.8",
            "OPPO Browser on Android",
        ),
        ("Android 12; Chrome/100.0 Quark/6.2.2.246 Mobile Safari/537.36", "Quark on Android"),
        (WECHAT, "WeChat on iPhone"),
        ("Mozilla/5.0 (Linux; Android 14) Chrome/120.0 Mobile Safari/537.36", "Chrome on Android"),
        ("Mozilla/5.0 (Windows NT 10.0) Chrome/120.0 Safari/537.36 Edg/120.0", "Edge on Windows"),
        ("Mozilla/5.0 (Macintosh; Intel Mac OS X) Version/17.0 Safari/605.1.15", "Safari on Mac"),
        ("<script>" * 1000, "Unknown device"),
    ],
    ids=lambda value: value[-20:],
)
def test_device_labels(agent, label):
    assert device_label(agent) == label


@pytest.mark.parametrize("layout_2", [0, 100])
def test_listing_and_ending(on_each_store, clock, layout_2):
    site = on_each_store(KEY_V2_PERCENT=layout_2)
    phone = site.login(headers={"User-Agent": WECHAT}, ip="203.0.113.7", client="app")
    clock.shift(60)
    site.state(phone)
    tablet, laptop, stranger = site.login(), site.login(), site.login(OTHER_PHONE)
    response = site.get("/user/sessions", laptop)
    assert not any(token in response.text for token in (phone, tablet, laptop))
    listed = response.json["data"]
    assert [each["current"] for each in listed] == [True, False, False]
    oldest = listed[-1]
    assert (oldest["device"], oldest["ip"], oldest["client"]) == (
        "WeChat on iPhone",
        "203.0.113.7",
        "app",
    )
    assert oldest["loginAt"] < oldest["lastSeenAt"]

    for name in (oldest["id"], phone):
        assert site.call("DELETE", f"/user/sessions/{name}", stranger).status_code == 404
    assert site.state(phone) == "ok"
    site.call("DELETE", f"/user/sessions/{oldest['id']}", laptop)
    assert [site.state(each) for each in (phone, tablet)] == ["kicked", "ok"]
    site.call("DELETE", "/user/sessions", laptop)
    assert [site.state(each) for each in (tablet, laptop, stranger)] == ["kicked", "ok", "ok"]


def test_caps_replace_the_oldest(on_each_store):
    site = on_each_store(MAX_SESSIONS=3, MAX_SESSIONS_PER_CLIENT=2)
    tokens = [site.login(client=client) for client in ("app", "web", "web", "web")]
    assert list(map(site.state, tokens)) == ["ok", "replaced", "ok", "ok"]
    site.login(client="app")
    assert list(map(site.state, tokens)) == ["replaced", "replaced", "ok", "ok"]


def test_expired_sessions_neither_count_nor_pile_up(make, clock):
    site = make(MAX_SESSIONS=2)
    app = site.login(client="app")
    for _ in range(5):
        site.login()
        clock.shift(2000)
    assert site.state(app) == "ok"
    assert site.redis.zcard("login:user:1") == 2


def test_50_simultaneous_logins_leave_one_session(on_each_store):
    site = on_each_store(MAX_SESSIONS=1, LIMIT_GUESS_PHONE="")
    site.with_password()
    tokens = at_once([partial(site.login, password=PASSWORD)] * 50)
    assert Counter(map(site.state, tokens)) == {"ok": 1, "replaced": 49}
    assert len(list(site.redis.scan_iter("login:token:*"))) == site.redis.zcard("login:user:1") == 1


@pytest.mark.parametrize("event", ["ban", "delete", "password", "phone"])
@pytest.mark.external
def test_logins_racing_a_change_leave_none_alive(make, event):
    site = make("standalone", LIMIT_GUESS_PHONE="", MAX_SESSIONS=0)
    own, key = site.with_password(), site.service_key()
    proof = {"code": site.code()}
    new_phone = {"newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE)}
    change = {
        "ban": partial(site.post, "/admin/api/users/1/ban", key),
        "delete": partial(site.call, "DELETE", "/user/me", own, proof),
        "password": partial(site.call, "PUT", "/user/password", own, proof | {"password": "x" * 8}),
        "phone": partial(site.call, "PUT", "/user/phone", own, proof | new_phone),
    }[event]
    log_in = partial(site.try_login, password=PASSWORD)
    changed, *logins = at_once([change, *[log_in] * 15])
    assert outcome(changed) == "ok"
    assert set(map(outcome, logins)) <= {"ok", "banned", "wrong_password"}
    assert set(site.redis.keys("login:token:*")) <= {f"login:token:{own}"}


@pytest.mark.external
def test_moving_between_key_layouts_logs_nobody_out(make):
    old, mixed, new = (make("standalone", KEY_V2_PERCENT=percent) for percent in (0, 50, 100))
    in_v2 = new.login()
    dump = str([(name, new.redis.dump(name)) for name in new.redis.scan_iter()])
    assert in_v2 not in dump
    [ref] = new.redis.zrange("login:user:1", 0, -1)
    assert new.redis.exists(f"login:v2:token:{ref.removeprefix('v2:')}")
    for stolen in (ref, ref[3:], ref[3:35]):
        assert new.state(stolen) == "not_logged_in"

    tokens = [in_v2, old.login(), *map(mixed.login, phones(30))]
    assert 1 < len(new.redis.keys("login:v2:*")) < 31
    assert {site.state(token) for site in (old, mixed, new) for token in tokens} == {"ok"}
    old.command("sessions", "kick", PHONE)
    assert {site.state(token) for site in (old, new) for token in tokens[:2]} == {"kicked"}


def test_logging_in_again_in_one_browser_evicts_no_other_device(make):
    site = make(MAX_SESSIONS=2)
    other_device = site.login()
    site.cookie(headers=site.cookie())
    assert site.state(other_device) == "ok"
