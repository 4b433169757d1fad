"""`get_redis`, with the daily sign-in and the ACL line of docs/building.md."""

import time
from datetime import datetime

import pytest
from flask import g

from hmdp import get_redis
from tests.manual import blocks
from tests.servers import DEPLOY, eventually
from tests.support import as_under, new_host, status

pytestmark = pytest.mark.plants_keys
[SIGN_IN] = (block for block in blocks("docs/building.md", "python") if "get_redis" in block)
ACL_LINE = blocks("docs/building.md", "text")[0].splitlines()[0].split()
SHIPPED_RULES = (DEPLOY / "redis/users.acl").read_text().partition("user hmdp")[2].split()


@pytest.fixture
def allow(request):
    """Run the ACL line on a store's servers, and afterwards undo it for the other tests."""
    changed = []

    def on(store, *more):
        if store in ("secured", "sentinel", "cluster"):
            server = request.getfixturevalue(store)
            changed.extend(
                server.members if store == "cluster" else [getattr(server, "master", server)]
            )
        for member in changed:
            member.client.execute_command(*ACL_LINE, *more)

    yield on
    for member in changed:
        member.client.execute_command("ACL", "SETUSER", "hmdp", "reset", *SHIPPED_RULES)


@pytest.mark.parametrize("store", ["embedded", "standalone", "secured", "sentinel", "cluster"])
def test_the_daily_sign_in(make, allow, clock, store):
    site = make(store, host=new_host())
    exec(SIGN_IN, {"clinic": site.app, "g": g})
    allow(store)
    streaks = []
    for day in (1, 2, 2, 4, 5, 6):
        clock.move_to(datetime(2030, 1, day, 12).timestamp())
        streaks.append(site.post("/user/sign", site.login()).json["streak"])
    assert streaks == [1, 2, 2, 1, 2, 3]
    assert site.redis.bitcount("sign:1:203001") == 5
    client = site.own_redis()
    client.set("sign:note", "你好")
    assert client.get("sign:note") == "你好"


def test_it_needs_an_application_context():
    with pytest.raises(RuntimeError, match="application context"):
        get_redis()


def test_learn_shows_a_bitmap_that_is_no_text(make):
    with as_under("run"):
        site = make(sender=None)
    site.own_redis().setbit("sign:1:203001", 0, 1)
    assert "sign:1:203001" in site.get("/learn").text


@pytest.mark.parametrize("store", ["standalone", "sentinel", "cluster"])
def test_a_slow_command_outlasts_our_timeout(make, allow, store):
    allow(store, "+blpop")
    site = make(store, REDIS_TIMEOUT=0.4)
    client = eventually(site.own_redis)
    assert client.blpop("sign:queue", 0.6) is None


def test_it_works_while_our_breaker_is_open(make, own_redis):
    site = make(REDIS_URL=own_redis.url, REDIS_TIMEOUT=0.4)
    token, client = site.login(), site.own_redis()
    own_redis.client.execute_command("CLIENT", "PAUSE", 20_000, "WRITE")
    assert status(site, token) == 503
    started = time.monotonic()
    assert status(site, token) == 503
    assert time.monotonic() - started < 0.4
    assert client.get("sign:note") is None
    own_redis.client.client_unpause()
