"""`doctor`."""

import re
import time

import pytest
import time_machine

from tests import servers
from tests.servers import DEPLOY


@pytest.mark.external
def test_doctor_passes_the_shipped_redis_files_and_says_what_it_could_not_check(
    make, tmp_path, stack
):
    redis = stack(servers.Redis(tmp_path, config=[DEPLOY / "redis/redis.conf"], acl=True))
    site = make(REDIS_URL=redis.url)
    result = site.command("doctor")
    assert result.exit_code == 0, result.output
    assert "could not check appendfsync, as CONFIG is forbidden" in result.stdout
    assert redis.client.dbsize() == 0

    redis.client.config_set("appendonly", "no", "maxmemory-policy", "allkeys-lru")
    redis.client.execute_command("ACL", "SETUSER", "hmdp", "-zadd", "-eval")
    site.sql("UPDATE hmdp_alembic_version SET version_num = '0001'")
    result = site.command("doctor")
    assert result.exit_code == 1
    for cure in ("appendonly yes", "maxmemory-policy noeviction", "+zadd +eval", "hmdp db upgrade"):
        assert cure in result.stdout

    redis.kill()
    result = site.command("doctor")
    assert result.exit_code == 1
    assert "Check REDIS_URL" in result.stdout
    assert "change-me" not in result.output


@pytest.mark.external
def test_doctor_examines_each_cluster_master(make):
    output = make("cluster").command("doctor").stdout
    assert output.count("AOF is off") == 3
    assert "allows every command" in output


def test_doctor_notices_a_redis_where_nobody_can_log_in(make, tmp_path, stack, cluster, sentinel):
    replica = stack(servers.Redis(tmp_path, "--replicaof", "127.0.0.1", servers.free_port()))
    full = stack(servers.Redis(tmp_path, "--maxmemory", 1))
    for url, cure in (
        (replica.url, "Point REDIS_URL at the master"),
        (full.url, "Raise maxmemory"),
        (cluster.members[0].url, "redis+cluster://"),
        (sentinel.url, "masterauth"),
    ):
        assert cure in make(REDIS_URL=url).command("doctor").stdout


@pytest.mark.parametrize("server", ["mariadb", "postgres"])
def test_doctor_compares_the_clocks(make, request, server):
    site = make(DATABASE_URL=request.getfixturevalue(server).new_database())
    for shift, verdict in (
        (0, "ok +This node's clock agrees"),
        (-10, r"note +This node's clock is \d+ s behind"),
        (45, r"problem This node's clock is 4\d s ahead of"),
    ):
        with time_machine.travel(time.time() + shift):
            assert re.search(verdict, site.command("doctor").stdout)
