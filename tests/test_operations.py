"""/metrics, alert rules, `doctor`, and the files in deploy/."""

import re
import subprocess
from pathlib import Path

import pytest
import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests import servers
from tests.servers import DEPLOY
from tests.support import (
    OTHER_PHONE,
    PHONE,
    at_once,
    console_code,
    log_in_over_http,
    me_over_http,
    run_hmdp,
)

RULES = DEPLOY / "prometheus/alerts.yml"


def total(text, name, **labels):
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return sum(s.value for s in samples if s.name == name and s.labels.items() >= labels.items())


def test_metrics_add_up_across_workers(tmp_path, stack, standalone):
    standalone.client.flushall()
    server = stack(servers.serve(tmp_path, 2, REDIS_URL=standalone.url))
    key = run_hmdp("services", "add", "prometheus", "--scope", "metrics").stdout.splitlines()[-1]
    token = log_in_over_http(server)
    at_once([lambda: me_over_http(server, token)] * 40)
    requests.post(f"{server.url}/user/code?phone={PHONE}")
    for number in range(5):
        requests.request("PURGE", f"{server.url}/unknown-{number}")
    assert requests.get(f"{server.url}/metrics").status_code == 401

    for _ in range(4):
        text = requests.get(
            f"{server.url}/metrics", headers={"Authorization": f"Bearer {key}"}
        ).text
        count = "hmdp_request_duration_seconds_count"
        assert total(text, count, route="/user/me", status="200") == 40
        assert total(text, count, route="unmatched", method="other") == 5
        assert total(text, "hmdp_sms_sends_total", provider="console", outcome="accepted") == 1
        assert total(text, "hmdp_logins_total", outcome="ok") == 1
        assert total(text, "hmdp_limit_refusals_total", limit="cooldown") == 1
        assert total(text, "hmdp_online_users") == total(text, "hmdp_redis_up") == 1
    assert total(text, "hmdp_redis_keys") == standalone.client.dbsize()


@pytest.mark.parametrize("store", ["secured", "cluster"])
def test_every_metric_in_the_rules_is_exported(make, store):
    site = make(store, send_limits=True)
    site.login()
    site.send()
    site.redis.set("login:user:2", "not an index", ex=60)
    site.try_login("13900139000", code=site.code("13900139000"))  # a Redis error, to be counted
    site.redis.delete("login:user:2")
    exported = site.get("/metrics", site.service_key()).text
    names = set(re.findall(r"hmdp_\w+", RULES.read_text()))
    assert [name for name in names if not re.search(rf"^{name}[{{ ]", exported, re.M)] == []


def test_promtool_accepts_the_rules_and_they_fire():
    promtool = servers.program("promtool")
    for arguments in (
        ("check", "rules", RULES),
        ("test", "rules", Path(__file__).with_name("alerts.yml")),
    ):
        result = subprocess.run([promtool, *arguments], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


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


def test_doctor_examines_each_cluster_master(make):
    output = make("cluster").command("doctor").stdout
    assert output.count("AOF is off") == 3
    assert "allows every command" in output


def test_the_sites_nginx_file_survives_a_node_and_forged_headers(tmp_path, stack, standalone, tls):
    standalone.client.flushall()
    port, dead = servers.free_port(), servers.free_port()
    origin = f"https://127.0.0.1:{port}"
    node = stack(servers.serve(tmp_path, REDIS_URL=standalone.url, TRUSTED_PROXIES=1))
    replacements = {"app1:8000": f"127.0.0.1:{dead}", "app2:8000": f"127.0.0.1:{node.port}"}
    replacements |= {"listen 443": f"listen 127.0.0.1:{port}", "/etc/nginx/tls": tls[0].parent}
    replacements["listen [::]:443"] = f"listen [::1]:{port}"
    stack(servers.nginx(tmp_path, "site.conf", port, replacements | {"/var/log/nginx": tmp_path}))
    forged = {"X-Forwarded-For": "203.0.113.7", "X-Forwarded-Prefix": "//evil.test"}
    options = {"verify": tls[0], "headers": forged | {"Origin": origin}}

    requests.post(f"{origin}/user/code?phone={PHONE}", **options)
    body = {"phone": PHONE, "code": console_code(node), "cookie": True}
    response = requests.post(f"{origin}/user/login", json=body, **options)
    assert "Secure" in response.headers["Set-Cookie"]
    [session] = requests.get(f"{origin}/user/sessions", cookies=response.cookies, **options).json()[
        "data"
    ]
    assert session["ip"] == "127.0.0.1"
    over_ipv6 = f"https://[::1]:{port}"
    token = log_in_over_http(node, OTHER_PHONE, over_ipv6, verify=tls[0])
    listed = requests.get(
        f"{origin}/user/sessions", headers={"Authorization": token}, verify=tls[0]
    )
    assert listed.json()["data"][0]["ip"] == "::1"
    redirect = requests.get(f"{origin}/me", allow_redirects=False, **options)
    assert redirect.headers["Location"] == "/login?next=/me"
    assert PHONE not in "".join(
        (tmp_path / f"{log}.log").read_text() for log in ("access", "error")
    )


def test_the_compose_file_carries_ipv6_to_the_nodes():
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
    assert compose["networks"]["default"]["enable_ipv6"] is True
    for node in ("app1", "app2"):
        assert " --host :: " in " ".join(compose["services"][node]["command"])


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
