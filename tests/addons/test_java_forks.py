"""Forks of the tutorial: tokens with dashes, and sessions under another prefix."""

import json
import shlex

import pytest

from tests import servers
from tests.servers import DEPLOY, RELEASED
from tests.support import OTHER_PHONE, PHONE, UUID, outcome

PREFIX = "hmdp:login:token:"


@pytest.fixture
def guarded_redis(tmp_path, stack):
    acl = RELEASED / "users.acl"
    return stack(servers.Redis(tmp_path, config=[DEPLOY / "redis/redis.conf"], acl=acl))


def test_a_token_with_dashes_works_like_any_other(on_each_store):
    site = on_each_store()
    own = site.login()
    site.java_session(1, UUID)
    assert site.id_of(UUID) == site.id_of(f"Bearer {UUID}") == 1
    cookie = {"Cookie": f"hmdp_session={UUID}"}
    assert site.get("/auth/verify", headers=cookie).headers["X-User-Id"] == "1"
    [theirs] = (each for each in site.data("/user/sessions", own) if not each["current"])
    assert outcome(site.call("DELETE", f"/user/sessions/{theirs['id']}", own)) == "ok"
    assert site.state(UUID) == "kicked"
    for other in (UUID.replace("-", ""), UUID[:-1], UUID.replace("-", "", 1)):
        assert site.state(other) == "not_logged_in"


@pytest.mark.parametrize("prefix", ["login:token:", PREFIX, "login:user:", "50%s:token"])
@pytest.mark.parametrize("store", ["standalone", "cluster"])
def test_their_sessions_are_adopted_and_do_not_survive_a_ban(make, cluster, store, prefix):
    for member in cluster.members:
        member.client.execute_command("ACL", "SETUSER", "hmdp", f"~{prefix}*")
    site = make(store, TOKEN_PREFIX=prefix)
    own = site.login()
    in_layout_2 = make(**site.config | {"KEY_V2_PERCENT": 100}).login()
    tokens = [own, site.java_session(1, UUID), site.java_session(1)]
    assert site.redis.hget(prefix + own, "id") == "1"  # where the Java backend reads it

    adopted = site.command("sessions", "adopt").stdout
    assert "Adopted: 2." in adopted
    assert "TOKEN_PREFIX" not in adopted
    audit = site.command("keys", "audit", "--json")
    assert audit.exit_code == 0
    counts = {space["name"]: space["count"] for space in json.loads(audit.stdout)["namespaces"]}
    assert (counts[f"{prefix}<token>"], counts["login:v2:token:<digest>"]) == (3, 1)

    assert "Sessions ended: 4" in site.command("users", "ban", PHONE).stdout
    assert not any(site.redis.exists(prefix + token) for token in tokens)
    assert {site.state(token) for token in (*tokens, in_layout_2)} == {"banned"}


@pytest.mark.parametrize("acl", [False, True, RELEASED / "users.acl"])
@pytest.mark.external
def test_sessions_under_another_prefix_are_pointed_out(make, tmp_path, stack, acl):
    redis = stack(servers.Redis(tmp_path, acl=acl))
    site = make(REDIS_URL=redis.url, REDIS_TIMEOUT=10)
    site.login()
    make(**site.config | {"KEY_V2_PERCENT": 100}).login()
    commands = (("doctor",), ("sessions", "adopt"))
    redis.client.set(f"lock:order:{UUID}", 1)
    if not acl:  # under one, we cannot see that it has no id
        redis.client.hset(f"cart:{UUID}", "item", 1)
    assert not any("TOKEN_PREFIX" in site.command(*command).stdout for command in commands)

    for name in (PREFIX + UUID, PREFIX + "a" * 32, f"token:{PHONE}:{UUID}", f"\x1b[2J:{UUID}"):
        redis.client.hset(name, "id", 1)
    for command in commands:
        [hint] = (line for line in site.command(*command).stdout.split("\n") if "TOKEN_" in line)
        assert f"under {PREFIX} (2 seen)" in hint
        assert f"TOKEN_PREFIX={PREFIX} " in hint
        assert hint.endswith(f"~login:* ~{PREFIX}*")


@pytest.mark.external
def test_doctor_prints_the_acl_pattern_that_the_prefix_needs(make, guarded_redis):
    site = make(REDIS_URL=guarded_redis.url, REDIS_TIMEOUT=10, TOKEN_PREFIX=PREFIX)
    assert site.get("/readyz").status_code == 503
    result = site.command("doctor")
    assert result.exit_code == 1
    cure = result.stdout.partition("Run: ")[2].replace("<user>", "hmdp")
    guarded_redis.client.execute_command(*shlex.split(cure))
    assert site.command("doctor").exit_code == 0
    assert site.state(site.login()) == "ok"


@pytest.mark.external
def test_sessions_that_are_json_strings_are_pointed_out(make, guarded_redis):
    site = make(REDIS_URL=guarded_redis.url, REDIS_TIMEOUT=10)
    site.login()
    assert site.command("doctor").exit_code == 0
    guarded_redis.client.set(f"login:token:{UUID}", '{"id":1,"nickName":"小鱼"}')
    guarded_redis.client.set(f"login:user:token:{UUID}", '{"id":1}')
    guarded_redis.client.set(f"login:refresh:{UUID}", "1")
    for command in (("doctor",), ("sessions", "adopt")):
        result = site.command(*command)
        assert (result.exit_code, "login:refresh" in result.stdout) == (1, False)
        for prefix in ("login:token:", "login:user:token:"):
            assert f"under {prefix} are strings such as JSON" in result.stdout
        assert "opsForHash" in result.stdout


def test_users_in_several_tables_stop_the_first_migration(make, mariadb):
    site = make(DATABASE_URL=mariadb.new_database())
    columns = """id bigint PRIMARY KEY, phone varchar(11) UNIQUE, password varchar(128),
        nick_name varchar(32), icon varchar(255), create_time timestamp, update_time timestamp"""
    for name in ("tb_user_0", "tb_user_1"):
        site.sql(f"CREATE TABLE {name} ({columns})")
    site.sql(f"INSERT INTO tb_user_1 (id, phone) VALUES (7, '{PHONE}')")
    for command in (("db", "upgrade"), ("doctor",)):
        result = site.command(*command)
        assert (result.exit_code, "are in tb_user_0, tb_user_1, but" in result.output) == (1, True)
    assert len(site.sql("SHOW TABLES")) == 2

    site.sql("CREATE TABLE tb_user LIKE tb_user_0")  # empty, as an earlier release left it
    assert "Users are in tb_user_1, but" in site.command("doctor").stdout
    site.sql("INSERT INTO tb_user SELECT * FROM tb_user_1")
    site.sql("ALTER TABLE tb_user DROP icon")
    for cure in site.command("db", "upgrade").stderr.split("Run: ")[1:]:  # that, and for its ids
        site.sql(cure.partition(";")[0])
    site.sql("ALTER TABLE tb_user ADD tenant int NOT NULL")
    site.sql(site.command("doctor").stdout.split("or run: ")[1].split("<value>")[0] + "0")
    assert site.command("doctor").exit_code == 0
    assert site.id_of(site.login()) == 7
    assert site.id_of(site.login(OTHER_PHONE)) == 8
