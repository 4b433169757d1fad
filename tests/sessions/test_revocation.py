"""A session that has ended stays ended, whatever Redis or the database loses."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

import pytest

from hmdp.accounts.passwords import Passwords
from tests import databases, servers
from tests.relay import Relay
from tests.servers import eventually
from tests.support import API, OTHER_PHONE, PASSWORD, PHONE, outcome, phones, status, stored

DEADLINE = 2


def end_in_every_way(site):
    """Opens the sessions, and returns a function that ends them and gives each one's errorCode."""
    key, people = site.service_key(), phones(8)
    out, kicked, banned, deleted, capped, device, others, password = map(site.login, people)
    owners = [site.login(phone) for phone in people[5:]]

    def end():
        site.post("/user/logout", out)
        site.post(f"{API}/users/{site.id_of(kicked)}/kick", key)
        site.post(f"{API}/users/{site.id_of(banned)}/ban", key)
        site.call("DELETE", "/user/me", deleted, {"code": site.code(people[3])})
        site.login(people[4]), site.login(people[4])
        [other] = [each for each in site.data("/user/sessions", owners[0]) if not each["current"]]
        site.call("DELETE", f"/user/sessions/{other['id']}", owners[0])
        site.call("DELETE", "/user/sessions", owners[1])
        change = {"password": PASSWORD, "code": site.code(people[7])}
        site.call("PUT", "/user/password", owners[2], change)
        ended = dict.fromkeys((kicked, device, others), "kicked")
        ended |= dict.fromkeys((out, deleted), "not_logged_in")
        ended |= {banned: "banned", capped: "replaced", password: "password_changed"}
        assert {token: site.state(token) for token in ended} == ended
        return ended

    return end, owners


@pytest.mark.parametrize("database", ["sqlite", "mariadb", "postgres"])
def test_redis_restarts_from_an_older_snapshot(make, snapshots, request, database):
    url = (
        "sqlite:///x.db"
        if database == "sqlite"
        else request.getfixturevalue(database).new_database()
    )
    site = make(REDIS_URL=snapshots.url, DATABASE_URL=url, MAX_SESSIONS=2)
    site.command("db", "upgrade")
    end, kept = end_in_every_way(site)
    snapshots.client.save()
    ended = end()
    for _ in range(2):
        snapshots.crash()
        eventually(lambda: not stored(snapshots.client, *ended), DEADLINE)
        assert {token: site.state(token) for token in ended} == ended
        assert {site.state(token) for token in kept} == {"ok"}
    assert snapshots.client.acl_log() == []


def test_a_node_that_starts_after_the_restore_accepts_no_ended_session(make, snapshots, clock):
    site = make(REDIS_URL=snapshots.url, MAX_SESSIONS=2)
    end, _ = end_in_every_way(site)
    snapshots.client.save()
    ended = end()
    site.stop_background_work()
    snapshots.crash()
    assert len(stored(snapshots.client, *ended)) == len(ended)
    clock.shift(600)
    later = make(REDIS_URL=snapshots.url)
    assert {token: later.state(token) for token in ended} == ended


@pytest.mark.external
def test_sentinel_fails_over_during_logouts_and_bans(make, tmp_path, stack):
    group = stack(servers.Sentinels(tmp_path))
    site = make(REDIS_URL=group.url)
    key, tokens = site.service_key(), [site.login(phone) for phone in phones(120)]
    bystander, acknowledged = site.login(PHONE), []
    group.wait_until_able_to_fail_over()
    eventually(lambda: stored(group.replica.client, bystander))
    group.replica.fall_behind()  # so that revocations are lost in every run, and not only in most

    def stream():
        for (user_id, token), bans in zip(enumerate(tokens, 1), cycle([True, False])):
            request = (f"{API}/users/{user_id}/ban", key) if bans else ("/user/logout", token)
            if outcome(site.post(*request)) == "ok":
                acknowledged.append(token)
            time.sleep(0.01)  # so that the stream outlasts the failover

    with ThreadPoolExecutor(1) as thread:
        streaming = thread.submit(stream)
        eventually(lambda: len(acknowledged) >= 10)
        group.sentinels[0].client.execute_command("SENTINEL", "FAILOVER", "hmdp")
        eventually(lambda: group.replica.client.role()[0] == "master")
        streaming.result()
    eventually(lambda: not stored(group.replica.client, *acknowledged), DEADLINE)
    assert {status(site, token) for token in acknowledged} == {401}
    assert site.state(bystander) == "ok"


@pytest.mark.external
def test_a_cluster_replica_that_lagged_is_promoted(make, tmp_path, stack):
    cluster = stack(servers.Cluster(tmp_path))
    master = cluster.members[0]
    replica = cluster.add_replica(master)
    site, other_node = make(REDIS_URL=cluster.url), make(REDIS_URL=cluster.url)
    key, tokens = site.service_key(), [site.login(phone) for phone in phones(90)]
    ended, kept = tokens[:60], tokens[60:]
    assert other_node.state(kept[0]) == "ok"
    eventually(lambda: stored_on(replica, tokens) == stored_on(master, tokens))
    replica.fall_behind()
    for user_id, token in enumerate(ended, 1):
        request = (f"{API}/users/{user_id}/ban", key) if user_id % 2 else ("/user/logout", token)
        assert outcome(site.post(*request)) == "ok"
    assert stored_on(replica, ended)

    master.kill()
    replica.cluster("FAILOVER", "TAKEOVER")
    for node in (site, other_node):
        eventually(lambda node=node: {status(node, token) for token in kept} == {200})
    for node in (other_node, site):
        eventually(lambda node=node: {status(node, token) for token in ended} == {401}, DEADLINE)
    assert not stored_on(replica, ended)


def stored_on(cluster_node, tokens):
    return {name.rpartition(":")[2] for name in cluster_node.client.keys("login:token:*")} & {
        *tokens
    }


@pytest.mark.parametrize("verb", ["ban", "kick"])
def test_a_revoke_all_while_redis_stalls_completes_by_itself(make, own_redis, verb):
    site = make(REDIS_URL=own_redis.url, REDIS_TIMEOUT=0.3)
    token, key = site.login(), site.service_key()
    own_redis.freeze()
    assert site.post(f"{API}/users/1/{verb}", key).status_code == 503
    own_redis.thaw()
    eventually(lambda: not stored(own_redis.client, token), DEADLINE)
    assert eventually(lambda: site.state(token) != "unavailable")
    assert site.state(token) == {"ban": "banned", "kick": "kicked"}[verb]


def test_a_replay_spares_newer_logins_even_of_the_same_second(make, snapshots, clock):
    site = make(REDIS_URL=snapshots.url)
    key, older = site.service_key(), site.login()
    for verb in ("kick", "ban", "unban", "kick"):
        site.post(f"{API}/users/1/{verb}", key)
    clock.shift(-5)  # another node's clock
    newer, marker = site.login(), site.login(OTHER_PHONE)
    snapshots.client.delete(*snapshots.client.keys("login:applied:*") or ["none"])
    snapshots.client.save()
    site.post("/user/logout", marker)
    snapshots.crash()
    eventually(lambda: not stored(snapshots.client, marker), DEADLINE)
    assert (site.state(older), site.state(newer)) == ("kicked", "ok")


def test_an_ending_that_commits_out_of_order_is_applied(make, own_redis):
    site = make(REDIS_URL=own_redis.url)
    early, late = site.login(), site.login(OTHER_PHONE)
    for row_id, token in ((2, late), (1, early)):
        [session] = site.data("/user/sessions", token)
        site.sql(
            "INSERT INTO hmdp_ending (id, user_id, session_id, reason, at) "
            "VALUES (:id, :id, :session, 'kicked', :now)",
            id=row_id, session=session["id"], now=int(time.time()),
        )  # fmt: skip
        eventually(lambda token=token: not stored(own_redis.client, token), DEADLINE)


def test_endings_are_applied_after_the_database_was_restored(make, snapshots):
    site = make(REDIS_URL=snapshots.url)
    for _ in range(3):
        site.post("/user/logout", site.login())
    client = snapshots.client
    eventually(lambda: client.mget(client.keys("login:applied:*")) == ["3"])
    site.stop_background_work()
    site.sql("DELETE FROM hmdp_ending")
    site.sql("DELETE FROM sqlite_sequence WHERE name = 'hmdp_ending'")

    restored = make(REDIS_URL=snapshots.url)
    token = restored.login()
    client.save()
    restored.post("/user/logout", token)
    snapshots.crash()
    eventually(lambda: not stored(client, token), DEADLINE)


@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_a_logout_works_without_the_database_and_is_recorded_later(
    make, snapshots, tmp_path, stack, fault, caplog
):
    database = stack(databases.MariaDB(tmp_path / "db"))
    site = make(REDIS_URL=snapshots.url, DATABASE_URL=database.new_database())
    site.command("db", "upgrade")
    tokens = [site.login(phone) for phone in phones(5)]
    snapshots.client.save()
    getattr(database, fault)()
    started = time.monotonic()
    assert {outcome(site.post("/user/logout", token)) for token in tokens} == {"ok"}
    assert time.monotonic() - started < DEADLINE
    assert not stored(snapshots.client, *tokens)

    snapshots.crash()
    database.start() if fault == "stop" else database.thaw()
    eventually(lambda: not stored(snapshots.client, *tokens))
    assert "The database failed" not in caplog.text  # as it would be at every retry
    assert caplog.text.count("wait for the database") <= 1


@pytest.mark.parametrize("verb", ["ban", "kick", "delete"])
def test_a_revoke_all_reaches_sessions_whose_index_was_evicted(make, own_redis, clock, verb):
    site = make(REDIS_URL=own_redis.url)
    idle, active, own = (site.login() for _ in range(3))
    key, bystander = site.service_key(), site.login(OTHER_PHONE)
    own_redis.client.delete("login:user:1", "login:user:2")
    if verb == "delete":
        response = site.call("DELETE", "/user/me", own, {"code": site.code()})
    else:
        response = site.post(f"{API}/users/1/{verb}", key)
    assert outcome(response) == "ok"
    reason = {"ban": "banned", "kick": "kicked", "delete": "not_logged_in"}[verb]
    eventually(lambda: site.state(active) == reason, DEADLINE)

    clock.shift(600)
    assert make(REDIS_URL=own_redis.url).state(idle) == reason
    assert site.state(bystander) == "ok"
    assert own_redis.client.zrange("login:user:2", 0, -1) == [bystander]


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
@pytest.mark.external
def test_real_eviction_is_warned_of_and_saves_nobody_from_a_ban(
    make, tmp_path, stack, clock, caplog, policy
):
    redis = stack(servers.Redis(tmp_path, "--maxmemory-policy", policy))
    site, client = make(REDIS_URL=redis.url), redis.client
    assert f"eviction policy is {policy}" in caplog.text
    key, tokens = site.service_key(), [site.login(phone) for phone in phones(20)]
    client.config_set("maxmemory", client.info()["used_memory"] + 500_000)
    fillers = iter(range(1_000_000))

    def indexes_are_evicted():
        pipeline = client.pipeline(transaction=False)
        pipeline.touch(*(f"login:token:{token}" for token in tokens))
        for _ in range(20):
            pipeline.set(f"cache:shop:{next(fillers)}", "x" * 500, ex=600)
        pipeline.execute()
        return not client.keys("login:user:*")

    eventually(indexes_are_evicted)
    client.config_set("maxmemory", 0)
    assert stored(client, *tokens)
    for user_id in range(1, 21):
        assert outcome(site.post(f"{API}/users/{user_id}/ban", key)) == "ok"
    site.stop_background_work()
    clock.shift(30)
    assert {status(site, token) for token in tokens} == {401}


def test_a_session_outside_its_index_is_refused_while_the_database_is_down(
    make, mariadb, stack, clock
):
    with Relay(mariadb.port) as network:
        site = make(DATABASE_URL=network.in_place_of_the_server(mariadb.new_database()))
        site.command("db", "upgrade")
        evicted, indexed = site.login(), site.login(OTHER_PHONE)
    site.redis.delete("login:user:1")
    clock.shift(30)
    assert [status(site, token) for token in (evicted, evicted, indexed)] == [503, 503, 200]


@pytest.mark.parametrize("database", ["mariadb", "postgres"])
def test_a_code_is_not_good_again_after_a_commit_whose_reply_was_lost(
    make, stack, request, monkeypatch, database
):
    server = request.getfixturevalue(database)
    network = stack(Relay(server.port))
    site = make(DATABASE_URL=network.in_place_of_the_server(server.new_database()))
    site.command("db", "upgrade")
    token = site.login()
    change = {"password": PASSWORD, "code": site.code()}
    site.stop_background_work()
    hashed = site.services[Passwords].hash

    def hash_it(password):  # between the commit that records the code, and that of the change
        network.lose_reply_to = rb"COMMIT\b"
        return hashed(password)

    monkeypatch.setattr(site.services[Passwords], "hash", hash_it)
    response = site.call("PUT", "/user/password", token, change, headers={"Accept-Language": "en"})
    assert response.status_code == 503
    assert "could not confirm" in response.json["errorMsg"]
    assert outcome(site.try_login(code=change["code"])) == "wrong_code"
    assert outcome(site.try_login(password=PASSWORD)) == "ok"
    assert outcome(site.call("PUT", "/user/password", token, change)) == "ok"

    network.lose_reply_to = rb"COMMIT\b"  # only the record of the code is in doubt
    setup = site.post("/user/totp", token, {"code": site.code()}, headers={"Accept-Language": "en"})
    assert (network.lose_reply_to, "could not confirm" in setup.text) == (None, False)


def test_thousands_of_sessions_cost_a_login_nothing_and_a_ban_little(make, own_redis, stack):
    network, client = stack(Relay(own_redis.port)), own_redis.client
    site = make(REDIS_URL=network.in_place_of_the_server(own_redis.url), MAX_SESSIONS=0)
    key, model = site.service_key(), client.hgetall(f"login:token:{site.login()}")
    site.stop_background_work()

    def cost(action):
        trips, commands = network.round_trips, client.info()["total_commands_processed"]
        action()
        return network.round_trips - trips, client.info()["total_commands_processed"] - commands

    site.login()
    _, with_two = cost(site.login)
    pipeline = client.pipeline(transaction=False)
    for number in range(5000):
        pipeline.hset(f"login:token:{number:032x}", mapping=model)
        pipeline.zadd("login:user:1", {f"{number:032x}": number})
    pipeline.execute()
    _, with_thousands = cost(site.login)
    assert with_thousands < with_two + 30

    trips, _ = cost(partial(site.post, f"{API}/users/1/ban", key))
    assert client.keys("login:token:*") == []
    assert trips < 50


def test_a_check_is_one_round_trip_and_no_query(make, own_redis, mariadb, stack, clock):
    redis, database = stack(Relay(own_redis.port)), stack(Relay(mariadb.port))
    site = make(
        REDIS_URL=redis.in_place_of_the_server(own_redis.url),
        DATABASE_URL=database.in_place_of_the_server(mariadb.new_database()),
    )
    site.command("db", "upgrade")
    site.post("/user/logout", site.login())
    token = site.login()
    site.stop_background_work()
    redis.round_trips = database.round_trips = 0
    assert {site.get(path, token).status_code for path in ("/user/me", "/auth/verify")} == {200}
    assert (redis.round_trips, database.round_trips) == (2, 0)
    for _ in range(2):  # the first loads the scripts
        clock.shift(30)
        redis.round_trips = 0
        assert site.state(token) == "ok"
    assert (redis.round_trips, database.round_trips) == (3, 0)


def test_records_hold_no_token_and_go_when_no_session_can_be_alive(make, clock):
    def records_after(seconds):
        """Those that a node with a shorter lifetime leaves."""
        clock.shift(seconds)
        node = make(SESSION_LIFETIME=3600)
        node.get("/healthz")
        node.stop_background_work()
        return node.sql("SELECT * FROM hmdp_ending")

    site = make(SESSION_LIFETIME=86400)
    token = site.login()
    site.post("/user/logout", token)
    site.post(f"{API}/users/1/kick", site.service_key())
    site.stop_background_work()
    records = records_after(86400)
    assert len(records) == 2
    assert token not in str(records)
    assert records_after(62) == []
