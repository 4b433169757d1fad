"""The commands under "Backup and restore" in docs/operations.md, run as they are written."""

import re
import shlex
import subprocess

from tests import servers
from tests.servers import DEPLOY, HMDP, PROJECT, environment, eventually
from tests.support import API, OTHER_PHONE, phones, status


def test_backup_and_restore(make, mariadb, tmp_path, stack):
    manual = (PROJECT / "docs/operations.md").read_text("utf-8")
    section = manual.partition("## Backup and restore")[2].partition("\n## ")[0]
    back_up, restore_redis, restore_database = re.findall("```sh\n(.*?)```", section, re.S)
    redis = stack(servers.Redis(tmp_path, config=[DEPLOY / "redis/redis.conf"], acl=True))
    settings = {"REDIS_URL": redis.url, "DATABASE_URL": mariadb.new_database()}
    nodes = [make(**settings)]
    nodes[0].command("db", "upgrade")
    database = f"--no-defaults -h 127.0.0.1 -P {mariadb.port} -u root"
    here = {
        "/var/backups": tmp_path,
        "/var/lib/redis": redis.folder,
        " -o redis": "",
        "redis-cli": f"{servers.program('redis-cli')} -p {redis.port}",
        "mariadb ": f"mariadb {database} ",
        "mariadb-dump": f"mariadb-dump {database}",
        ".venv/bin/hmdp": shlex.join(HMDP),
    }
    systemctl = {
        "stop redis-server": redis.stop,
        "start redis-server": redis.start,
        "stop hmdp": lambda: nodes.pop().close(),
        "start hmdp": lambda: nodes.append(make(**settings)),
    }

    def run(commands):
        for line in commands.splitlines():
            if line.startswith("systemctl "):
                systemctl[line.removeprefix("systemctl ")]()
                continue
            for theirs, ours in here.items():
                line = line.replace(theirs, str(ours))
            env = environment(settings) | {"REDISCLI_AUTH": "change-me-admin"}
            subprocess.run(["bash", "-o", "pipefail", "-c", line], env=env, check=True)

    [site] = nodes
    stays, leaves, banned = map(site.login, phones(3))
    key = site.service_key()
    run(back_up)
    site.post("/user/logout", leaves)
    site.post(f"{API}/users/3/ban", key)
    newer = site.login()

    run(restore_redis)
    eventually(
        lambda: [status(site, t) for t in (stays, leaves, banned, newer)] == [200, 401, 401, 401]
    )
    assert redis.client.keys("login:token:*") == [f"login:token:{stays}"]

    newer = site.login()
    reused_id = site.id_of(newer)
    run(restore_database)
    [site] = nodes
    assert site.id_of(site.login(OTHER_PHONE)) == reused_id
    assert status(site, newer) == status(site, stays) == 401
    assert site.id_of(site.login(phones(1)[0])) == 1
    assert not (tmp_path / "hmdp.rdb").exists()
    assert site.command("doctor").exit_code == 0
