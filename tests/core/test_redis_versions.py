"""The Redis servers that people have: old ones, and managed ones behind a proxy."""

import hashlib
import re

import pytest

from tests import servers
from tests.proxy import ScriptCheckingProxy
from tests.servers import DEPLOY, PROJECT, RELEASED
from tests.support import OTHER_PHONE, PASSWORD, PHONE, outcome, wrong

pytestmark = pytest.mark.external
CONFIG = [DEPLOY / "redis/redis.conf"]


@pytest.mark.parametrize("version", ["3.2", "5.0", "6.2"])
def test_everything_works_on_an_old_redis(stack, make, tmp_path, version):
    redis = stack(servers.Redis(tmp_path, config=CONFIG, version=version, acl=version == "6.2"))
    site = make(REDIS_URL=redis.url, REDIS_TIMEOUT=10, CODE_COOLDOWN=0, send_limits=True)
    site.redis = redis.client
    assert site.get("/readyz").status_code == 200
    assert site.try_login(code=wrong(site.code())).json["attemptsLeft"] == 4
    own = site.with_password()
    in_layout_2 = make(**site.config | {"KEY_V2_PERCENT": 100}).login(password=PASSWORD)
    java = site.java_session(2)
    site.login(OTHER_PHONE)
    assert site.id_of(java) == 2

    site.call("PATCH", "/user/me", own, {"nickName": "小林🍧", "icon": "/a.png"})
    card = {"id": 1, "nickName": "小林🍧", "icon": "/a.png"}
    assert site.data("/user/me", in_layout_2) == site.data("/user/1", java) == card
    assert len(site.data("/user/sessions", own)) == 2
    assert "hmdp_redis_up 1.0" in site.get("/metrics", site.service_key()).text
    for command in (("doctor",), ("keys", "audit"), ("sessions", "adopt"), ("users", "ban", PHONE)):
        result = site.command(*command)
        assert result.exit_code == 0, result.output
        assert command != ("doctor",) or f"version is {version}." in result.stdout
    assert (site.state(own), site.state(in_layout_2)) == ("banned", "banned")
    assert outcome(site.post("/user/logout", java)) == "ok"
    assert site.state(java) == "not_logged_in"


def test_doctor_runs_every_script_and_leaves_other_keys_alone(make, tmp_path, stack):
    released = RELEASED / "users.acl"
    redis = stack(servers.Redis(tmp_path, config=CONFIG, acl=released))
    site = make(REDIS_URL=redis.url, REDIS_TIMEOUT=10)
    site.login()

    def contents():
        return {name: redis.client.dump(name) for name in redis.client.scan_iter()}

    site.stop_background_work()
    before = contents()
    redis.client.script_flush()
    with redis.client.monitor() as monitor:
        assert site.command("doctor").exit_code == 0
        redis.client.echo("done")
        seen = list(iter(lambda: monitor.next_command()["command"], "ECHO done"))
    assert contents() == before
    others = [line for line in seen if re.search(r"login:(?!\S*doctor)", line)]
    assert {line.split()[0] for line in others} <= {"TYPE", "HEXISTS"}  # its search for forks

    lua = {file.stem: file.read_text("utf-8") for file in (PROJECT / "hmdp").rglob("*.lua")}
    shared = ["", lua.pop("windows"), lua.pop("set_fields")]
    for name, source in lua.items():
        digests = (hashlib.sha1((each + source).encode()).hexdigest() for each in shared)
        assert any(redis.client.script_exists(*digests)), name


def test_doctor_names_the_cure_for_a_proxy_that_checks_scripts(make, tmp_path, stack):
    redis = stack(servers.Redis(tmp_path, config=CONFIG))
    proxy = stack(ScriptCheckingProxy(redis))
    site = make(REDIS_URL=proxy.url, REDIS_TIMEOUT=10)
    result = site.command("doctor")
    assert result.exit_code == 1
    assert "script_check_enable" in result.stdout
    assert site.get("/readyz").status_code == 503

    proxy.checks_scripts = False
    assert site.command("doctor").exit_code == 0
    assert site.state(site.login()) == "ok"
