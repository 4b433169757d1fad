"""Log in through every way of installing the last commit: python -m tests.check_installs"""

import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import requests
from playwright.sync_api import expect

from tests import servers
from tests.browser import chromium, log_in
from tests.support import PHONE


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def check(browser, label, command, folder, **settings):
    port = servers.free_port()
    env = servers.environment(settings) | {"FLASK_RUN_PORT": str(port), "PYTHONPATH": ""}
    command = [*command, "--port", port] if "serve" in command else command
    with servers.WebServer(command, folder, port, env) as server:
        page = browser.new_context().new_page()
        page.goto(f"{server.url}/me")
        log_in(page, server)
        assert "138****8000" in page.content()
        assert requests.get(f"{server.url}/docs/swagger-ui.css").ok
        assert requests.get(f"{server.url}/readyz").ok
        assert requests.get(f"{server.url}/learn").ok == ("run" in command)
        requests.post(f"{server.url}/user/code?phone={PHONE}")
        assert server.log.count(PHONE) == 1, "only the console sender may log the phone"
    print(f"ok: {label}", flush=True)


def check_shop(browser, programs, shop):
    """The example that uses only public names: its own tests, its migrations, and an order."""
    output(programs / "pip", "install", "--quiet", "-r", shop / "requirements.txt")
    port = servers.free_port()
    env = servers.environment({}) | {"PYTHONPATH": ""}
    for program, *arguments in (
        ["pytest", "-q"],
        ["flask", "db", "upgrade"],
        ["flask", "db", "check"],
    ):
        subprocess.run([programs / program, *arguments], cwd=shop, env=env, check=True)
    with servers.WebServer([programs / "flask", "run", "-p", port], shop, port, env) as server:
        page = browser.new_context().new_page()
        page.goto(f"{server.url}/account/login?next=/")
        page.locator("#agree").check()
        log_in(page, server)
        page.get_by_label("Your real name").fill("A. Buyer")
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Buy").first.dblclick(delay=30)
        expect(page.locator(".rows strong")).to_have_text(["Longjing, ¥78"])
    print("ok: the shop, on the wheel", flush=True)


def main(work, browser):
    clone = work / "clone"
    output("git", "clone", "--quiet", servers.PROJECT, clone)
    check(browser, "make run", ["make", "-C", clone, "run"], work / "make")
    [promote] = re.findall(r"^\.venv.* promote .*", (clone / "README.md").read_text("utf-8"), re.M)
    assert "Promoted" in output(promote, shell=True, cwd=clone, env=servers.environment({}))
    assert output("git", "status", "--porcelain", cwd=clone) == ""

    output(sys.executable, "-m", "build", "--outdir", work, clone, stderr=subprocess.STDOUT)
    venv.create(work / "venv", with_pip=True)
    pip, hmdp = work / "venv/bin/pip", work / "venv/bin/hmdp"
    for kind, source in (("wheel", next(work.glob("*.whl"))), ("git", f"git+file://{clone}")):
        output(pip, "install", "--quiet", source)
        check(browser, f"{kind}: hmdp run", [hmdp, "run"], work / f"{kind}-run")
        check(browser, f"{kind}: hmdp serve", [hmdp, "serve"], work / f"{kind}-serve", ENV="demo")
        if kind == "wheel":
            check_shop(browser, pip.parent, shutil.copytree(clone / "examples/shop", work / "shop"))
        output(pip, "uninstall", "--quiet", "--yes", "hmdp")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium(whole=True) as launched:
        main(Path(folder), launched)
