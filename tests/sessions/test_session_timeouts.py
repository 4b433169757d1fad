"""Idle timeouts, renewal, and a session's lifetime."""

import pytest

from tests.support import phones, ttl

DAY = 86400


@pytest.mark.parametrize(
    ("options", "idle"), [({}, 1800), ({"remember": True}, 7 * DAY), ({"client": "app"}, 3 * DAY)]
)
def test_idle_timeouts(make, clock, options, idle):
    site = make(TTL_JITTER=0, APP_TTL=3 * DAY)
    token = site.login(**options)
    for _ in range(2):
        clock.shift(idle - 1)
        assert site.state(token) == "ok"
    clock.shift(idle + 1)
    assert site.state(token) == "not_logged_in"


def test_jitter_spreads_ttls(site, clock):
    ttls = {ttl(site, site.login(phone)) for phone in phones(20)}
    assert len(ttls) > 5
    assert 1799 <= min(ttls) <= max(ttls) <= 1890


def test_renew_below_saves_writes(on_each_store):
    site = on_each_store(RENEW_BELOW=0.33, TTL_JITTER=0)
    token = site.login()
    for left, renewed in ((700, False), (500, True)):
        site.redis.expire(f"login:token:{token}", left)
        site.state(token)
        assert (ttl(site, token) > 1700) == renewed


def test_the_lifetime_holds_however_active_and_whoever_renews(on_each_store, clock):
    site = on_each_store(SESSION_LIFETIME=600)
    token = site.login()
    assert ttl(site, token) <= 600
    clock.shift(500)
    assert site.state(token) == "ok"
    assert ttl(site, token) <= 100
    site.redis.expire(f"login:token:{token}", 25 * DAY)  # as the Java backend does
    clock.shift(101)
    assert site.state(token) == "not_logged_in"
    assert not site.redis.exists(f"login:token:{token}")
