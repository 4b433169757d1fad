"""Real Redis servers that freeze, restart, fail over and fill up."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, permutations, product

import pytest
import redis
import requests

from hmdp.sessions.store import Sessions
from tests import servers
from tests.servers import eventually
from tests.support import (
    OTHER_PHONE,
    PHONE,
    at_once,
    log_in_over_http,
    me_over_http,
    outcome,
    phones,
    status,
    wrong,
)

pytestmark = pytest.mark.external


def test_redis_down_is_503_never_401_and_never_a_pass(make, own_redis):
    site = make(REDIS_URL=own_redis.url)
    token, key = site.login(), site.service_key()
    own_redis.kill()
    for path in ("/user/me", "/me", "/admin/api/stats", "/auth/verify", "/readyz"):
        assert site.get(path, token).status_code == 503, path
    for response in (site.send(), site.try_login(code="123456"), site.post("/user/logout", token)):
        assert (response.status_code, outcome(response)) == (503, "unavailable")
    assert site.get("/healthz", token).status_code == site.get("/login", token).status_code == 200
    assert "hmdp_redis_up 0.0" in site.get("/metrics", key).text


@pytest.mark.parametrize("kind", [servers.Redis, servers.Sentinels, servers.Cluster])
def test_redis_frozen(tmp_path, stack, kind):
    store = stack(kind(tmp_path))
    members = getattr(store, "members", [store])
    server = stack(servers.serve(tmp_path, REDIS_URL=store.url))
    token = log_in_over_http(server)
    guess = {"phone": OTHER_PHONE, "code": "123456"}
    calls = [partial(requests.post, f"{server.url}/user/login", json=guess)]
    calls += [partial(requests.get, f"{server.url}/readyz")] * 15
    calls += [
        partial(me_over_http, server, each) for n in range(15) for each in (token, f"{n:032x}")
    ]
    at_once(calls)

    for member in members:
        member.freeze()
    for deadline in (3, 1):  # only the first wave waits for a timeout
        started = time.monotonic()
        assert {response.status_code for response in at_once(calls)} == {503}
        assert time.monotonic() - started < deadline
    for member in members:
        member.thaw()
    eventually(lambda: me_over_http(server, token).status_code == 200)


@pytest.mark.parametrize("paths", list(permutations(["/user/me", "/readyz"])))
def test_one_timeout_spares_every_kind_of_request(make, own_redis, paths):
    site = make(REDIS_URL=own_redis.url)
    token, key = site.login(), site.service_key()
    own_redis.freeze()
    assert site.get(paths[0], token if "me" in paths[0] else None).status_code == 503
    started = time.monotonic()
    assert site.get(paths[1], token).status_code == site.send().status_code == 503
    assert "hmdp_redis_up 0.0" in site.get("/metrics", key).text
    assert time.monotonic() - started < 1


def test_a_script_that_timed_out_is_not_run_again(make, own_redis):
    site = make(REDIS_URL=own_redis.url, REDIS_TIMEOUT=0.2, LIMIT_GUESS_PHONE="")
    guess = partial(site.try_login, code=wrong(site.code()))
    assert guess().json["attemptsLeft"] == 4
    site.stop_background_work()
    own_redis.freeze()
    assert guess().status_code == 503
    own_redis.thaw()
    assert eventually(lambda: guess().json.get("attemptsLeft")) == 2

    token = site.login()
    site.state(token)  # the check has a path of its own, on a held connection
    own_redis.client.config_resetstat()
    own_redis.freeze()
    assert status(site, token) == 503
    own_redis.thaw()
    eventually(lambda: status(site, token) == 200)
    assert own_redis.client.info("commandstats")["cmdstat_evalsha"]["calls"] == 2


@pytest.mark.parametrize(("round_trips", "is_another_worker"), [*product([0, 1], [False, True])])
def test_a_send_that_redis_froze_in_costs_nothing(
    make, own_redis, monkeypatch, round_trips, is_another_worker
):
    options = {"REDIS_URL": own_redis.url, "REDIS_TIMEOUT": 0.3, "LIMIT_SEND_PHONE": "1/day"}
    site = make(send_limits=True, **options)
    site.login(phones(1)[0])  # so that Redis knows the scripts
    site.stop_background_work()
    each, passed = site.services.store.each, count()

    def freezing(calls, **options):
        if calls and next(passed) == round_trips:
            own_redis.freeze()
        return each(calls, **options)

    monkeypatch.setattr(site.services.store, "each", freezing)
    assert site.send().status_code == 503
    own_redis.thaw()
    eventually(lambda: site.get("/readyz").status_code == 200)
    if is_another_worker:
        site.do_background_work()
        site = make(send_limits=True, **options)
    assert outcome(site.send()) == "ok"
    assert len(site.inbox.to(PHONE)) == 1
    assert outcome(site.send()) == "rate_limited"


def test_redis_restarted_or_flushed_or_closing_idle_connections(make, own_redis):
    site = make(REDIS_URL=own_redis.url)
    token = site.login()

    def restart():
        own_redis.stop()
        own_redis.start()

    close_connections = partial(own_redis.client.client_kill_filter, _type="normal")
    for fault in (own_redis.client.script_flush, close_connections, restart):
        at_once([partial(site.state, token)] * 4)
        fault()
        assert at_once([partial(site.state, token)] * 4) == ["ok"] * 4
        assert site.state(site.login()) == "ok"


def test_connections_stay_bounded_as_threads_come_and_go(make, own_redis):
    site = make(REDIS_URL=own_redis.url, REDIS_MAX_CONNECTIONS=4, REDIS_TIMEOUT=10)
    token = site.login()
    for _ in range(5):
        assert set(at_once([partial(site.state, token)] * 30)) == {"ok"}
    assert own_redis.client.info()["connected_clients"] <= 4 + 1


@pytest.mark.parametrize("fault", ["killed", "demoted"])
def test_sentinel_failover(make, tmp_path, stack, fault):
    group = stack(servers.Sentinels(tmp_path))
    site = make(REDIS_URL=group.url)
    *tokens, leaving = (site.login(phone) for phone in phones(6))
    site.own_redis().ping()
    group.wait_until_able_to_fail_over()
    eventually(lambda: len(group.replica.client.keys("login:token:*")) == 6)
    if fault == "killed":
        group.master.kill()
    else:
        group.sentinels[-1].client.execute_command("SENTINEL", "FAILOVER", "hmdp")
    seen = set()

    def is_promoted():
        seen.update(status(site, token) for token in tokens)
        return group.replica.client.role()[0] == "master"

    def has_followed():
        """A renewal arrives at the new master."""
        group.replica.client.expire(f"login:token:{tokens[0]}", 100)
        statuses = {status(site, token) for token in tokens}
        seen.update(statuses)
        return statuses == {200} and group.replica.client.ttl(f"login:token:{tokens[0]}") > 100

    eventually(is_promoted, 60)
    eventually(has_followed, 2)
    assert seen <= {200, 503}
    assert outcome(site.post("/user/logout", leaving)) == "ok"
    assert not group.replica.client.exists(f"login:token:{leaving}")
    assert site.own_redis().info()["tcp_port"] == group.replica.port

    for sentinel in group.sentinels:
        sentinel.kill()
    time.sleep(0.3)  # past the next look at the Sentinels
    assert status(site, tokens[0]) == 200


def test_a_stale_sentinel_is_outvoted_and_a_wrong_password_is_named(make, tmp_path, stack, caplog):
    group = stack(servers.Sentinels(tmp_path))
    stale, *others = group.sentinels
    for sentinel in others:
        sentinel.client.sentinel_remove("hmdp")
    # Another master, of a later epoch, that the first Sentinel cannot hear of.
    promoted = stack(servers.Redis(tmp_path, acl=True))
    config = tmp_path / "later.conf"
    config.write_text(
        f"sentinel monitor hmdp 127.0.0.1 {promoted.port} 2\nsentinel config-epoch hmdp 5"
    )
    later = group.add(
        "--sentinel",
        "--requirepass",
        "change-me-sentinel",
        config=[config],
        password="change-me-sentinel",
    )
    url = group.url.replace(f":{others[-1].port}", f":{later.port}")
    assert f"@127.0.0.1:{stale.port}" in url
    token = make(REDIS_URL=url).login()
    assert promoted.client.exists(f"login:token:{token}")

    assert make(REDIS_URL=url + "x").send().status_code == 503
    assert "password" in caplog.text


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_one_cluster_master_down(make, tmp_path, stack, fault):
    cluster = stack(servers.Cluster(tmp_path))
    site = make(REDIS_URL=cluster.url)
    tokens = [site.login(phone) for phone in phones(30)]
    victim = cluster.members[0]
    lost = {name.rpartition(":")[2] for name in victim.client.keys("login:token:*")}
    assert 0 < len(lost) < 30
    getattr(victim, fault)()
    for late_starter in (False, True):
        node = make(REDIS_URL=cluster.url) if late_starter else site
        assert [status(node, token) for token in tokens] == [
            503 if t in lost else 200 for t in tokens
        ]
        assert {status(node, f"{number:032x}") for number in range(10)} == {401, 503}
        assert node.get("/readyz").status_code == 503
    if fault == "freeze":
        victim.thaw()
        eventually(lambda: {status(site, token) for token in tokens} == {200})


def test_cluster_failover(make, tmp_path, stack):
    cluster = stack(servers.Cluster(tmp_path))
    master = cluster.members[0]
    replica = cluster.add_replica(master)
    site = make(REDIS_URL=cluster.url)
    tokens = [site.login(phone) for phone in phones(30)]
    eventually(lambda: replica.client.dbsize() == master.client.dbsize() > 0)
    seen = set()

    def all_work():
        seen.update(statuses := {status(site, token) for token in tokens})
        return statuses == {200}

    def is_promoted():
        all_work()
        return replica.client.role()[0] == "master"

    master.freeze()
    eventually(is_promoted, 60)
    eventually(all_work, 3)
    assert seen == {200, 503}
    eventually(lambda: site.get("/readyz").status_code == 200, 3)


def test_a_slot_that_moves_keeps_its_sessions(make, tmp_path, stack):
    cluster = stack(servers.Cluster(tmp_path))
    site = make(REDIS_URL=cluster.url)
    token = site.login()
    key = f"login:token:{token}"
    slot, port = cluster.client.keyslot(key), cluster.client.get_node_from_key(key).port
    source, target, _ = sorted(cluster.members, key=lambda member: member.port != port)
    target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
    source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))
    login = ("AUTH2", "admin", "change-me-admin")
    for name in source.cluster("GETKEYSINSLOT", slot, 10):
        source.client.execute_command("MIGRATE", "127.0.0.1", target.port, name, 0, 5000, *login)
    assert status(site, token) == 503  # left half moved: not a 401
    # Under `serve`, the checks that arrived with it do not wait for the move.
    assert site.services[Sessions].touch_together([token]) == [{}]

    source.client.config_resetstat()
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(status, site, token)
        eventually(lambda: "errorstat_ASK" in source.client.info("errorstats"))
        for member in (target, source):
            member.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))
        assert waiting.result() == 200
    assert outcome(site.post("/user/logout", token)) == "ok"
    assert not target.client.exists(key)


def test_redis_memory_full(make, own_redis, clock):
    site = make(REDIS_URL=own_redis.url)
    token, other, kicked = site.login(), site.login(), site.login(OTHER_PHONE)
    code, key = site.code(), site.service_key()
    own_redis.client.config_set("maxmemory", 1)
    clock.shift(60)
    own_redis.client.expire(f"login:token:{token}", 100)
    assert site.data("/user/me", token) == site.data("/user/1", token)
    assert own_redis.client.ttl(f"login:token:{token}") > 1700
    assert outcome(site.post("/user/logout", other)) == "ok"
    assert outcome(site.post("/admin/api/users/2/kick", key)) == "ok"
    assert (site.state(other), site.state(kicked)) == ("not_logged_in", "kicked")
    for ip in ("127.0.0.1", "203.0.113.7"):
        assert {site.try_login(code=each, ip=ip).status_code for each in (code, wrong(code))} == {
            503
        }
        assert site.try_login(password="guess", ip=ip).status_code == 503
    own_redis.client.config_set("maxmemory", 0)
    assert outcome(site.try_login(code=code)) == "ok"


def test_nothing_is_read_from_a_master_that_was_demoted(make, tmp_path, stack):
    group = stack(servers.Sentinels(tmp_path))
    site = make(REDIS_URL=group.url)
    token = site.login()
    group.never_fail_over_unasked()
    group.master.client.replicaof("127.0.0.1", servers.free_port())
    assert status(site, token) == status(site, "0" * 32) == 503
    eventually(lambda: site.get("/readyz").status_code == 503, 2)
    new_node = make(REDIS_URL=group.url)
    assert new_node.get("/readyz").status_code == 503
    with pytest.raises(redis.ConnectionError, match="is a replica"):
        new_node.own_redis()
    group.master.client.replicaof("NO", "ONE")
    eventually(lambda: status(site, token) == site.get("/readyz").status_code == 200, 2)
    eventually(lambda: new_node.own_redis().ping(), 2)


def test_sentinels_that_only_name_the_master_are_enough(make, tmp_path, stack):
    group = stack(servers.Sentinels(tmp_path))
    for sentinel in group.sentinels:
        rights = "on >secret -@all +sentinel|get-master-addr-by-name"
        sentinel.client.execute_command("ACL", "SETUSER", "client", *rights.split())
    site = make(
        REDIS_URL=group.url.replace("change-me-sentinel", "secret&sentinel_username=client")
    )
    token = site.login()
    group.wait_until_able_to_fail_over()
    group.sentinels[0].client.execute_command("SENTINEL", "FAILOVER", "hmdp")
    group.wait_until_all_name(group.replica)
    group.master.kill()
    eventually(lambda: status(site, token) == site.get("/readyz").status_code == 200, 2)
