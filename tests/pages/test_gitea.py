"""Real Gitea as a client, set up as docs/oidc.md says."""

import os
import re
import shlex
import subprocess

import requests
from playwright.sync_api import expect

from tests import servers
from tests.pages.support import press, send_code, submit
from tests.support import OTHER_PHONE, PHONE

ALONE = """
; In a container the tests run as root.
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://localhost:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
"""


def test_gitea_makes_an_account_with_no_form_and_only_for_the_role(host, visit, stack, tmp_path):
    our_port, port = servers.free_port(), servers.free_port()
    site, url = (
        host(port=our_port, PUBLIC_URL=f"http://127.0.0.1:{our_port}"),
        f"http://localhost:{port}",
    )
    manual = (servers.PROJECT / "docs/oidc.md").read_text("utf-8").partition("### Gitea")[2]
    manual = manual.replace("https://git.example.com", url).replace(
        "https://login.example.com", site.url
    )
    register, ini, add_source = re.findall(r"```\w+\n(.*?)```", manual.replace("\\\n", ""), re.S)[
        :3
    ]
    credentials = site.command(*shlex.split(register)[1:]).stdout.split()
    (tmp_path / "app.ini").write_text(ALONE.format(port=port) + ini)
    gitea = [servers.program("gitea"), "--work-path", tmp_path, "--config", tmp_path / "app.ini"]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    secrets = dict(zip(("ID", "SECRET"), credentials, strict=True))
    for arguments in (
        ["migrate"],
        [secrets.get(each, each) for each in shlex.split(add_source)[1:]],
    ):
        subprocess.run([*gitea, *arguments], env=env, check=True, timeout=60)
    stack(servers.Process([*gitea, "web"], tmp_path, port, env))
    site.login()
    site.command("users", "grant", PHONE, "developer")

    assert 'name="password"' not in requests.get(f"{url}/user/sign_up").text
    page = visit(f"{url}/user/oauth2/hmdp")
    expect(page.locator("#destination")).to_contain_text("gitea. It will not see your phone")
    page.locator("#phone").fill(OTHER_PHONE)
    send_code(page, site, phone=OTHER_PHONE)
    submit(page, "Log in")
    expect(page.get_by_role("heading")).to_have_text("You have no access to gitea")
    submit(page, "Use another account")
    page.locator("#phone").fill(PHONE)
    send_code(page, site)
    press(page, "Log in")
    page.wait_for_url(f"{url}/")
    listed = subprocess.check_output([*gitea, "admin", "user", "list"], env=env, text=True)
    assert re.findall(r"^\d+ +(\S+) +(\S+)", listed, re.M) == [("user1", "user1@hmdp.invalid")]
