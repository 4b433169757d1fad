import json
import random
import re
import string

import pytest

from tests.servers import eventually
from tests.support import PHONE, UUID, phones

pytestmark = pytest.mark.plants_keys
SEE_ALL_KEYS = "(%R~* +type +pttl +memory|usage +object|freq +hlen +llen +scard +zcard +xlen)"


def audit(site, *options):
    result = site.command("keys", "audit", "--json", *options)
    report = json.loads(result.stdout)
    return result.exit_code, {f["kind"]: f["count"] for f in report["findings"]}, report


@pytest.fixture(params=["standalone", "sentinel", "cluster"])
def busy(request, make):
    site = make(request.param, KEY_V2_PERCENT=0, LIMIT_SEND_IP="999/hour")
    if request.param != "standalone":
        group = request.getfixturevalue(request.param)
        for server in [group.master] if request.param == "sentinel" else group.members:
            server.client.execute_command("ACL", "SETUSER", "hmdp", "clearselectors", SEE_ALL_KEYS)
    site.tokens = [site.login(phone, ip="2001:db8::1") for phone in phones(10)]
    site.data("/user/1", site.tokens[0])
    site.try_login(code="000000" if site.code() != "000000" else "000001", ip="203.0.113.7")
    return site


def test_a_clean_store_passes_also_when_shared(busy):
    busy.redis.set("cache:shop:1", "x", ex=600)
    exit_code, findings, report = audit(busy)
    assert (exit_code, findings) == (0, {})
    spaces = {space["name"]: space for space in report["namespaces"]}
    sessions = spaces["login:token:<token>"]
    assert (sessions["count"], sessions["ttl"]["1h"]) == (10, 10)
    assert sessions["bytes"] == sum(
        busy.redis.memory_usage(f"login:token:{t}") for t in busy.tokens
    )
    assert spaces["cache:shop:*"]["ttl"]["10m"] == 1
    assert report["notChecked"] == ["frequency"]


def test_each_planted_fault_is_found_and_only_ours_are_fixed(busy):
    redis, (immortal, unindexed, *_) = busy.redis, busy.tokens
    for name in (f"login:token:{immortal}", f"login:code:{PHONE}"):
        redis.persist(name)
    redis.zrem("login:user:2", unindexed)
    java = busy.java_session(2)
    theirs = ("cache:shop:1", "login:mystery:1", b"\xff\x1b[2J\n", f"sms:{PHONE}:{immortal}")
    for name in theirs:
        redis.set(name, "x")
    redis.set("cache:page:1", "x" * 200_000, ex=600)
    redis.sadd("blog:liked:1", *range(5001))
    redis.expire("blog:liked:1", 600)
    midnight = redis.expiretime("blog:liked:1") + 3600
    for number in range(300):
        redis.set(f"seckill:stock:{number}", 1, pxat=midnight // 2 * 2000 + 1000)

    exit_code, findings, _ = audit(busy)
    assert exit_code == 1
    assert findings == {
        "no_ttl": 6,
        "unregistered": 1,
        "bad_name": 1,
        "big": 2,
        "bunched_expiry": 300,
        "unindexed": 2,
    }
    text = busy.command("keys", "audit").stdout
    assert "cache:page:1" in text
    assert all(line.isprintable() for line in text.split("\n"))
    for secret in (immortal, unindexed, java, PHONE):
        assert secret not in text + busy.redis.get("login:audit:latest")

    audit(busy, "--fix")
    _, remaining, _ = audit(busy)
    assert remaining["no_ttl"] == 4
    assert "unindexed" not in remaining
    assert 1700 < redis.ttl(f"login:token:{immortal}") < 1900
    assert {redis.ttl(name) for name in theirs} == {-1}
    assert set(redis.zrange("login:user:2", 0, -1)) == {unindexed, java}


@pytest.mark.external
def test_a_fix_ends_a_session_that_missed_a_kick(make):
    site = make("standalone")
    token = site.login()
    site.redis.delete("login:user:1")
    site.command("sessions", "kick", PHONE)
    assert audit(site, "--fix")[0] == 0
    assert site.state(token) == "kicked"


def test_hot_keys_where_the_server_tracks_frequency(make, standalone):
    site = make("standalone")
    standalone.client.config_set("maxmemory-policy", "allkeys-lfu", "lfu-log-factor", 0)
    try:
        site.redis.set("cache:shop:1", "x", ex=600)
        site.redis.set("cache:shop:2", "x", ex=600)
        for _ in range(50):
            site.redis.get("cache:shop:1")
        assert audit(site)[2]["findings"][0]["examples"] == ["cache:shop:1"]
    finally:
        standalone.client.config_set("maxmemory-policy", "noeviction", "lfu-log-factor", 10)


@pytest.mark.external
def test_the_report_stays_small_however_many_namespaces(make):
    site = make("standalone")
    letters = str.maketrans("0123456789", "abcdefghij")
    site.redis.mset({f"{str(number).translate(letters)}:x:1": 1 for number in range(3000)})
    _, findings, report = audit(site)
    assert (report["keys"], findings) == (3000, {"no_ttl": 3000})
    assert len(report["namespaces"]) == 201


@pytest.mark.external
def test_the_dashboard_never_scans_by_itself(make):
    site = make("standalone")
    admin = site.admin()
    site.redis.config_resetstat()
    assert "login:token:&lt;token&gt;" in site.get("/admin/keys", admin).text
    assert "cmdstat_scan" not in site.redis.info("commandstats")
    site.post("/admin/api/keys/audit", admin)
    eventually(lambda: "<svg" in site.get("/admin/keys", admin).text)
    assert "cmdstat_keys" not in site.redis.info("commandstats")


def test_damaged_keys_are_reported_rather_than_fatal(busy):
    busy.redis.set("login:user:1", "not an index", ex=600)
    busy.redis.set(f"login:token:{'b' * 32}", "not a session", ex=600)
    busy.redis.hset(f"login:token:{busy.tokens[1]}", "dl", "abc")
    assert audit(busy, "--fix")[:2] == (1, {"unregistered": 2, "unindexed": 1})


@pytest.mark.external
def test_the_audit_says_how_to_let_it_see_other_applications_keys(make):
    site = make("secured")
    site.redis.set("cache:shop:1", "x")
    result = site.command("keys", "audit")
    assert result.exit_code == 0
    assert f"ACL SETUSER <user> '{SEE_ALL_KEYS}'" in result.stdout


@pytest.mark.external
def test_names_are_shown_whole_but_for_tokens_and_phones(make):
    site, rng = make("standalone"), random.Random(0)
    plain = ["tmp_backup_20261226", "shopTypeListCache", "report:2026-12-26", "order:1234567"]
    plain += ["seen:203.113.100.200", "lock:1798350284", "user_session_backup_v2_final", "商铺缓存"]
    plain += ["userIdToShopIdMap", "top_10_by_id_cache", "getUserByIdV2_i18n", "userSmsCodeCache"]
    secret = [PHONE, "+85291234567", "91234567", "138-0013-8000", "(312) 555-0188", UUID, "a" * 32]
    secret += ["138_0013_8000", "１３８００１３８０００", "JBSWY3DPEHPK3PXP", "k3xabi9qelomu7ra"]
    for alphabet in (string.hexdigits[:16], string.ascii_letters + string.digits + "-_"):
        secret += ["".join(rng.choices(alphabet, k=length)) for length in (22, 32, 43)]
    site.redis.mset(dict.fromkeys(plain, 1))
    [no_ttl] = (each for each in audit(site)[2]["findings"] if each["kind"] == "no_ttl")
    assert sorted(no_ttl["examples"]) == sorted(plain)
    assert re.search(r"shopTypeListCache  string  \d+ bytes", site.command("keys", "audit").stdout)

    site.redis.flushall()
    site.redis.mset({f"app:sess_{each}": 1 for each in secret})
    [no_ttl] = (each for each in audit(site)[2]["findings"] if each["kind"] == "no_ttl")
    assert no_ttl["examples"] == ["app:sess_***"]


def test_an_audit_whose_worker_died_soon_shows_as_failed(site, clock, monkeypatch):
    admin = site.admin()
    monkeypatch.setattr("hmdp.ops.key_audit.audit.Thread.start", lambda _: None)
    site.post("/admin/api/keys/audit", admin)
    assert "审计正在进行" in site.get("/admin/keys", admin).text
    clock.shift(11)
    assert "中途失败" in site.get("/admin/keys", admin).text
