"""Delete add-ons from a copy of the project, and use what is left."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hmdp.login.rules.proofs import Factors
from tests.factors import App, Passkey
from tests.manual import blocks
from tests.servers import PROJECT, environment
from tests.support import NO_SEND_LIMITS, PASSWORD, PHONE, write

ADDONS = sorted(file.parent.name for file in PROJECT.glob("hmdp/addons/*/__init__.py"))
WITH_APP, WITH_PASSKEY = "13500000001", "13500000002"
SHUT = {"code": "forbidden", "password": "forbidden", "log_in": "forbidden"}
ASKS = "second_factor_required"
GUARDS = {"ADMIN_SECOND_FACTOR": "true", "CHALLENGE": "always", "DORMANT_AFTER": "86400"}


def python(*arguments, folder=PROJECT, status=0):
    env = environment({}) | {"PYTHONPATH": str(folder)}
    done = subprocess.run(
        [sys.executable, *arguments], env=env, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == status, done.stderr
    return done


def copy_of_the_project():
    copy = Path("copy").resolve()
    for name in ("hmdp", "templates", "migrations"):
        shutil.copytree(PROJECT / name, copy / name)
    (copy / "tests").symlink_to(PROJECT / "tests")
    return copy


@pytest.mark.parametrize("absent", [*ADDONS, "all"])
def test_the_login_works_and_fails_closed_without(absent, make, clock):
    site = make()
    App(site, site.with_password(WITH_APP), clock, WITH_APP)
    Passkey(site).add(site.with_password(WITH_PASSKEY), WITH_PASSKEY)
    copy = copy_of_the_project()
    folder = copy / "hmdp/addons" / absent.removeprefix("all")
    shutil.rmtree(folder)
    (folder / "__pycache__").mkdir(parents=True)  # as git leaves it
    given = [NO_SEND_LIMITS, GUARDS, [WITH_APP, WITH_PASSKEY], PASSWORD]

    done = python("-m", "tests.addons.tour", json.dumps(given), folder=copy)

    gone = set(ADDONS) if absent == "all" else {absent}
    if absent == "factors":
        gone |= {"dormancy", "passkeys", "totp"}
        assert "The add-on totp is skipped, because it needs factors." in done.stderr
    seen = json.loads(done.stdout)
    assert seen["failed"] == []
    assert seen["logins"] == [
        SHUT if "totp" in gone else {"code": ASKS, "password": ASKS, "log_in": ASKS},
        SHUT if "passkeys" in gone else {"code": ASKS, "password": "ok", "log_in": ASKS},
    ]
    needs = {
        "ADMIN_SECOND_FACTOR": "factors",
        "CHALLENGE": "challenge",
        "DORMANT_AFTER": "dormancy",
    }
    cure = "Restore it, or turn this off."
    assert seen["stopped"] == [
        f"Bad setting {name}: the add-on {addon} is missing or skipped. {cure}"
        for name, addon in needs.items()
        if addon in gone
    ]
    assert seen["doctor"].count("cannot log in") == len(gone & {"totp", "passkeys"})
    assert {"oidc", "totp"} - set(seen["commands"]) == gone & {"oidc", "totp"}
    assert ("HMDP_WECHAT_APP_ID is not a setting" in done.stderr) == ("wechat" in gone)
    if "factors" not in gone:  # a reset that left a passkey's row would let it back in later
        refused = ["Restore the add-on first" in answer for answer in seen["resets"]]
        assert refused == ["totp" in gone, "passkeys" in gone]


def test_a_half_deleted_add_on_stops_start_up():
    copy = copy_of_the_project()
    (copy / "hmdp/addons/challenge/register.py").unlink()
    Path(".env").write_text("HMDP_CHALLENGE=always")
    assert "challenge.register" in python("-m", "hmdp", "doctor", folder=copy, status=1).stderr


def test_doctor_reports_that_no_factor_is_left_for_admins(site):
    copy = copy_of_the_project()
    Path(".env").write_text("HMDP_ADMIN_SECOND_FACTOR=true")
    for name, status in (("totp", 0), ("passkeys", 1)):
        shutil.rmtree(copy / "hmdp/addons" / name)
        report = python("-m", "hmdp", "doctor", folder=copy, status=status).stdout
    assert "ADMIN_SECOND_FACTOR admits no admin" in report


def test_a_live_session_is_told_that_its_factor_cannot_be_checked(make, clock):
    site = make(STRICT_SECURITY=True)
    app = App(site, token := site.login(), clock)
    del site.services[Factors]["totp"]
    body = {"code": site.code(), "totp": app.next()}
    answer = site.call("DELETE", "/user/me", token, body, headers={"Accept-Language": "en"})
    assert "cannot check" in answer.json["errorMsg"]
    assert site.state(token) == "ok"


def test_the_manuals_add_on():
    folder = (copy := copy_of_the_project()) / "hmdp/addons/pause"
    for name, code in zip(
        ("__init__", "register"), blocks("docs/add-ons.md", "python"), strict=True
    ):
        write(folder / f"{name}.py", code)
    client = "hmdp.create_app({'ENV': 'demo', 'SENDS_PAUSED': True}).test_client()"
    script = f"import hmdp; print({client}.post('/user/code?phone={PHONE}').json['errorMsg'])"
    assert python("-c", script, folder=copy).stdout == "Sending is paused.\n"


def test_a_new_folder_is_an_add_on():
    folder = (copy := copy_of_the_project()) / "hmdp/addons/motto"
    folder.mkdir()
    (folder / "__init__.py").write_text(
        "from hmdp.core.settings import Setting, types\n"
        "COMMANDS = {'motto': 'Say the motto.'}\n"
        "MOTTO = Setting('MOTTO', types.Text, 'none')\n"
    )
    (folder / "register.py").write_text(
        "from . import MOTTO\n"
        "def register(services): services.app.config['SAYING'] = MOTTO(services.settings)\n"
    )
    (folder / "commands.py").write_text(
        "import click, flask.cli\n"
        "@click.command()\n"
        "@flask.cli.with_appcontext\n"
        "def motto(): click.echo(flask.current_app.config['SAYING'])\n"
    )
    Path(".env").write_text("HMDP_MOTTO=Less is more")
    assert "Say the motto." in python("-m", "hmdp", "--help", folder=copy).stdout
    assert python("-m", "hmdp", "motto", folder=copy).stdout == "Less is more\n"


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        (["--help"], {"sqlalchemy", "redis", "marshmallow"}),
        (["users", "search"], {"alembic", "granian", "altcha", "authlib", "webauthn"}),
    ],
)
def test_a_command_imports_only_what_it_needs(site, command, unneeded):
    lines = python("-X", "importtime", "-m", "hmdp", *command).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "flask" in imported
    assert imported & unneeded == set()
