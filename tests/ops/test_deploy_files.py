"""The nginx, systemd and Compose files in deploy/."""

import re
import subprocess
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import requests
import time_machine
import yaml

from tests import servers
from tests.servers import DEPLOY
from tests.support import OTHER_PHONE, PHONE, console_code, log_in_over_http


def test_the_sites_nginx_file_survives_a_node_and_forged_headers(tmp_path, stack, standalone, tls):
    standalone.client.flushall()
    port, plain_port, dead = (servers.free_port() for _ in range(3))
    origin = f"https://127.0.0.1:{port}"
    node = stack(servers.serve(tmp_path, REDIS_URL=standalone.url, TRUSTED_PROXIES=1))
    replacements = {"app1:8000": f"127.0.0.1:{dead}", "app2:8000": f"127.0.0.1:{node.port}"}
    replacements |= {"listen 443": f"listen 127.0.0.1:{port}", "/etc/nginx/tls": tls[0].parent}
    replacements["listen [::]:443"] = f"listen [::1]:{port}"
    replacements["listen 80"] = f"listen 127.0.0.1:{plain_port}"
    replacements["listen [::]:80"] = f"listen [::1]:{plain_port}"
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
    plain = requests.get(f"http://127.0.0.1:{plain_port}/me?phone={PHONE}", allow_redirects=False)
    assert plain.headers["Location"] == f"https://127.0.0.1/me?phone={PHONE}"
    beside_others = {"Cookie": f"city=杭州; hmdp_session={token}".encode()}
    assert requests.get(f"{origin}/user/me", headers=beside_others, verify=tls[0]).ok
    assert requests.post(f"{origin}/upload", b"x" * 2_000_000, verify=tls[0]).status_code != 413
    requests.post(f"{origin}/sms/receipts/webhook/hunter2", verify=tls[0])
    servers.eventually(
        lambda: "/sms/receipts/webhook/ 404" in (tmp_path / "access.log").read_text()
    )
    logged = "".join((tmp_path / f"{log}.log").read_text() for log in ("access", "error"))
    assert PHONE not in logged
    assert "hunter2" not in logged


def test_the_compose_file_carries_ipv6_to_the_nodes():
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
    assert compose["networks"]["default"]["enable_ipv6"] is True
    for node in ("app1", "app2"):
        assert " --host :: " in " ".join(compose["services"][node]["command"])


@pytest.mark.external
def test_systemd_accepts_the_unit(tmp_path):
    unit = (DEPLOY / "systemd/hmdp.service").read_text().replace("/opt/hmdp/.venv", sys.prefix)
    (tmp_path / "hmdp.service").write_text(unit)
    command = [servers.program("systemd-analyze"), "verify", tmp_path / "hmdp.service"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "hmdp.service" not in result.stderr  # a misspelt line is only a warning


@pytest.mark.parametrize(
    "name", ["compose.yaml", "Dockerfile", "systemd/hmdp.service", "kubernetes/kustomization.yaml"]
)
def test_each_deployment_sets_the_time_zone(name):
    assert re.search(r"\bTZ\W+(TZ:-)?Asia/Shanghai", (DEPLOY / name).read_text())


def test_admin_names_the_time_zone(site):
    admin = site.admin()
    with time_machine.travel(datetime.now(ZoneInfo("Asia/Shanghai"))):
        assert "UTC+08:00" in site.get("/admin", admin).text
