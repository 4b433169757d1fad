"""`serve`: stopping under load, and several nodes."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests

from tests import servers
from tests.oidc import OIDC, Tool
from tests.servers import eventually
from tests.support import PHONE, console_code, log_in_over_http, me_over_http, run_hmdp


def test_sigterm_under_load(tmp_path, stack, own_redis):
    server = stack(servers.serve(tmp_path, 2, REDIS_URL=own_redis.url, REDIS_TIMEOUT=10))
    token = log_in_over_http(server)

    def waiting_checks():
        clients = own_redis.client.client_list()
        return sum("b" in each["flags"] and each["cmd"] == "evalsha" for each in clients)

    own_redis.client.client_pause(2000, all=False)
    with ThreadPoolExecutor(4) as threads:
        in_flight = []
        for count in range(1, 5):  # one by one, or they would share a connection to Redis
            in_flight.append(threads.submit(me_over_http, server, token))
            eventually(lambda count=count: waiting_checks() == count)
        assert server.stop() == 0
    assert Counter(each.result().status_code for each in in_flight) == {200: 4}


def test_two_servers_share_logins_and_logouts(tmp_path, stack, own_redis, mariadb):
    shared = {
        "REDIS_URL": own_redis.url,
        "DATABASE_URL": mariadb.new_database(),
        "CODE_COOLDOWN": 0,
    }
    assert run_hmdp("db", "upgrade", **shared).returncode == 0
    first, second = (stack(servers.serve(tmp_path / name, **shared)) for name in "ab")
    for ender in (first, second):
        requests.post(f"{first.url}/user/code?phone={PHONE}")
        proof = {"phone": PHONE, "code": console_code(first)}
        token = requests.post(f"{second.url}/user/login?phone={PHONE}", json=proof).json()["data"]
        assert me_over_http(second, token).json() == me_over_http(first, token).json()
        own_redis.client.expire(f"login:token:{token}", 90)
        assert requests.get(f"{ender.url}/auth/status", headers={"Authorization": token}).ok
        assert own_redis.client.ttl(f"login:token:{token}") <= 90
        requests.post(f"{ender.url}/user/logout", headers={"Authorization": token})
        assert {me_over_http(each, token).status_code for each in (first, second)} == {401}
        assert token not in first.log + second.log
        # Only the first server may log these, as its console sender's message.
        assert PHONE not in second.log
        assert proof["code"] not in second.log


def test_a_stop_during_a_back_channel_logout_is_quiet(tmp_path, stack, make, own_redis, mock):
    shared = OIDC | {"REDIS_URL": own_redis.url, "INSTANCE_PATH": tmp_path / "shared"}
    site = make(**shared)
    tool, token = Tool(site, "--backchannel-uri", mock.url), site.login()
    for each in [site.login() for _ in range(9)]:  # more than are told at once
        tool.log_in(each)
    site.stop_background_work()
    server = stack(servers.serve(tmp_path, **shared))
    mock.hang()
    site.call("DELETE", "/user/sessions", token)
    eventually(lambda: len(mock.requests) == 8)
    server.process.terminate()
    assert server.process.wait(30) == 0
    assert "Traceback" not in server.log
    assert site.sql("SELECT count(*) FROM hmdp_oidc_watch WHERE attempts = 0") == [(1,)]
