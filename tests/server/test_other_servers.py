"""The login under gunicorn and uWSGI, which fork after loading it, and may patch Python later."""

import json
import os
import site
import ssl
import subprocess
import sys
from functools import partial

import psutil
import pytest
import requests

from tests import servers
from tests.providers import webhook
from tests.servers import PROJECT, eventually
from tests.support import at_once, me_over_http, outcome, phones, run_hmdp, stored

pytestmark = pytest.mark.external
PATCH_FIRST = "from gevent import monkey; monkey.patch_all()"


def command_for(options, port):
    name, *options = options.split()
    if name == "gunicorn":
        return [sys.executable, "-m", name, f"-b127.0.0.1:{port}", "-w2", *options, "wsgi:app"]
    options += ["--master", "--processes=2", "--need-app", "--die-on-term", "--module=wsgi:app"]
    paths = [f"--pythonpath={path}" for path in (PROJECT, *site.getsitepackages())]
    return [servers.program("uwsgi_python3"), f"--http-socket=127.0.0.1:{port}", *paths, *options]


@pytest.mark.parametrize(
    "options",
    [
        "gunicorn",
        "gunicorn --preload --threads 4",
        "gunicorn -k gevent",
        "gunicorn -k gevent --preload",
        "uwsgi --enable-threads",
    ],
)
def test_logins_and_logouts(tmp_path, stack, own_redis, mariadb, mock, options):
    settings = {"ENV": "demo", "REDIS_URL": own_redis.url, "REDIS_TIMEOUT": 10, **webhook(mock)}
    settings["DATABASE_URL"] = mariadb.new_database()
    assert run_hmdp("db", "upgrade", **settings).returncode == 0
    port, env = servers.free_port(), servers.environment(settings)
    server = stack(servers.WebServer(command_for(options, port), tmp_path, port, env))
    post = partial(requests.post, timeout=20)

    def log_in(phone):
        assert outcome(post(f"{server.url}/user/code?phone={phone}")) == "ok"
        proof = {"phone": phone, "code": own_redis.client.get(f"login:code:{phone}")}
        token = post(f"{server.url}/user/login", json=proof).json()["data"]
        assert me_over_http(server, token).ok
        assert outcome(post(f"{server.url}/user/logout", headers={"Authorization": token})) == "ok"
        return token

    [token, *_] = at_once(partial(log_in, phone) for phone in phones(16))
    eventually(lambda: len({json.loads(each.body)["phone"] for each in mock.requests}) == 16)
    eventually(lambda: mariadb.query("SELECT count(*) FROM hmdp.hmdp_ending") == ((16,),))

    # The replay goes on while no request arrives. Here Redis has lost a logout.
    own_redis.client.hset(f"login:token:{token}", "id", 1)
    [(user_id,)] = mariadb.query(f"SELECT id FROM hmdp.tb_user WHERE phone = '{phones(1)[0]}'")
    own_redis.client.zadd(f"login:user:{user_id}", {token: 1})
    own_redis.client.delete(*eventually(lambda: own_redis.client.keys("login:applied:*")))
    eventually(lambda: not stored(own_redis.client, token))

    parent = psutil.Process(server.process.pid)
    sockets = [c for p in (parent, *parent.children()) for c in p.net_connections() if c.raddr]
    to_the_database = [each.laddr for each in sockets if each.raddr.port == mariadb.port]
    assert 0 < len(to_the_database) == len(set(to_the_database))
    assert "Traceback" not in server.log


@pytest.mark.parametrize(
    ("options", "cure"),
    [("uwsgi", "--enable-threads"), ("gunicorn -k gevent --preload", PATCH_FIRST)],
)
def test_what_cannot_work_stops_start_up_with_the_cure(tmp_path, stack, options, cure):
    port = servers.free_port()
    provider = {"SMS_WEBHOOK_URL": f"https://127.0.0.1:{port}", "SMS_WEBHOOK_SECRET": "x"}
    env = servers.environment({"ENV": "demo", "SMS_PROVIDERS": "webhook", **provider})
    command = command_for(options, port)
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    assert cure in result.stderr
    if cure == PATCH_FIRST:
        (tmp_path / "gunicorn.conf.py").write_text(cure)
        stack(servers.WebServer(command, tmp_path, port, env))


def test_an_add_ons_https_call_works_when_gevent_patches_late(mock, tls):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*tls)
    mock.socket = context.wrap_socket(mock.socket, server_side=True)
    script = f"""
from hmdp.addons.outbound import Outbound
http = Outbound(20)
{PATCH_FIRST}
print(http.request("GET", "https://127.0.0.1:{mock.server_port}")[:2])
"""
    for trusted, expected in ((tls[0], "(200, b'')"), (os.devnull, "NoAnswer: SSLError")):
        env = servers.environment({}) | {"SSL_CERT_FILE": str(trusted)}
        ran = subprocess.run(
            [sys.executable, "-c", script], env=env, capture_output=True, text=True
        )
        assert expected in ran.stdout + ran.stderr
