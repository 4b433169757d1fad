"""Hmdp(app): what it reads, and what it leaves to its host."""

import ast
import inspect

import click
import pytest
from flask import Blueprint, g, request
from flask_wtf import CSRFProtect
from werkzeug.routing import UUIDConverter

import hmdp
from hmdp import Hmdp, admin_required, create_app, public
from hmdp.core.settings import SettingsError
from tests.support import UUID, new_host, outcome, write


def test_routes_from_before_and_after_are_protected(make):
    host = new_host()
    CSRFProtect(host)
    host.add_url_rule("/before", "before", lambda: str(g.user.id))
    site = make(host=host)
    host.add_url_rule("/after", "after", lambda: str(g.user.id))
    token = site.login()
    for path in ("/before", "/after"):
        assert (site.get(path).status_code, site.get(path, token).text) == (401, "1")


def test_it_reads_only_prefixed_names_and_never_config_py(monkeypatch):
    write("config.py", "raise SystemExit('executed')")
    write(".env", "HMDP_ENV=demo\nHMDP_CODE_COOLDOWN=1\nDATABASE_URL=nonsense")
    extension = Hmdp()

    def cooldown(**config):
        app = new_host(CODE_COOLDOWN=9, REDIS_URL="nonsense", DATABASE_URL="nonsense", **config)
        extension.init_app(app)
        return app.test_client().post("/user/code?phone=13800138000").json["retryAfter"]

    assert cooldown() == 1
    monkeypatch.setenv("HMDP_CODE_COOLDOWN", "2")
    assert cooldown() == 2
    assert cooldown(HMDP_CODE_COOLDOWN=3) == 3


def test_create_app_takes_either_spelling(make):
    assert make(send_limits=True, HMDP_CODE_COOLDOWN=7).send().json["retryAfter"] == 7
    assert (
        make(send_limits=True, HMDP_CODE_COOLDOWN=7, CODE_COOLDOWN=8).send().json["retryAfter"] == 8
    )


def test_a_server_needs_env_and_one_hmdp():
    with pytest.raises(SettingsError, match="HMDP_ENV"):
        Hmdp(new_host(ENV="production"))
    with pytest.raises(RuntimeError, match="has hmdp already"):
        Hmdp(create_app({"ENV": "demo"}))


@pytest.mark.answers_500
def test_the_hosts_answers_are_what_they_were(make):
    def build():
        host = new_host(SECRET_KEY="its own")
        host.add_url_rule(
            "/upload", "upload", public(lambda: str(len(request.data))), methods=["POST"]
        )
        host.add_url_rule("/boom", "boom", public(lambda: 1 / 0))
        host.register_error_handler(404, lambda _: ("its own 404", 404))
        return host

    plain, site = build(), make(host=build(), CORS_ORIGINS="https://a.test", SECRET_KEY="ours")
    for method, path in (("POST", "/upload"), ("GET", "/upload"), ("GET", "/boom"), ("GET", "/x")):
        options = {
            "method": method,
            "data": b"x" * 100_000,
            "headers": {"Origin": "https://a.test"},
        }
        before, after = (app.test_client().open(path, **options) for app in (plain, site.app))
        assert (after.status, after.headers, after.text) == (
            before.status,
            before.headers,
            before.text,
        )
    assert site.app.secret_key == "its own"


def test_our_answers_keep_their_headers_and_limits(make):
    site = make(host=new_host(), CORS_ORIGINS="https://a.test")
    site.app.register_error_handler(413, lambda _: "its own page")
    for path in ("/login", "/user/1", "/auth/verify"):
        assert site.get(path).headers["Cache-Control"] == "no-store"
        assert "default-src 'none'" in site.get(path).headers["Content-Security-Policy"]
    allowed = site.get("/user/1", headers={"Origin": "https://a.test"})
    assert allowed.headers["Access-Control-Allow-Origin"] == "https://a.test"
    assert outcome(site.post("/user/login", data=b"x" * 100_000)) == "too_large"


def test_a_remembered_cookie_slides_on_the_hosts_pages(make):
    site = make(host=new_host())
    site.app.add_url_rule("/page", "page", lambda: "page")
    slid = site.get("/page", headers=site.cookie(remember=True)).headers
    assert (slid["Cache-Control"], "Max-Age=" in slid["Set-Cookie"]) == ("private", True)
    assert "Cache-Control" not in site.get("/page", headers=site.cookie()).headers


def test_static_files_are_public_and_ours_hide_none(make, tmp_path):
    write("static/icon.svg", "its own")
    site = make(host=new_host())
    files = Blueprint("files", "files", tmp_path / "static", url_prefix="/files")
    fake = Blueprint("fake", "fake")
    fake.add_url_rule("/secret", "static", lambda: "secret")
    for blueprint in (files, fake):
        site.app.register_blueprint(blueprint)
    for path in ("/static/icon.svg", "/files/static/icon.svg"):
        with site.get(path) as answer:
            assert answer.text == "its own"
    assert site.get("/secret").status_code == 401


def test_the_hosts_converter_and_commands_stay(make):
    host = new_host()
    host.url_map.converters["id"] = UUIDConverter
    host.cli.add_command(click.Command("users", callback=lambda: click.echo("its own")))
    site = make(host=host)
    host.add_url_rule("/things/<id:thing>", "thing", lambda thing: str(thing))
    token = site.login()
    assert site.get(f"/things/{UUID}", token).text == UUID
    assert site.data("/user/1", token)["id"] == 1
    assert site.command("users").stdout == "its own\n"
    assert "138****8000" in site.command("hmdp", "users", "search").stdout


def test_a_refusal_on_the_hosts_route_under_user_has_its_real_status(make):
    site = make(host=new_host())
    site.app.add_url_rule("/user/remove", "remove", admin_required(lambda: "removed"))
    assert site.get("/user/remove", site.login()).status_code == 403


def test_public_paths_leave_a_subdomain_closed(make):
    host = new_host(SERVER_NAME="a.test")
    host.subdomain_matching = True
    host.add_url_rule("/", "staff", lambda: "staff", subdomain="staff")
    site = make(host=host, PUBLIC_PATHS="/*")
    assert site.get("/", base_url="http://staff.a.test").status_code == 401


def test_type_checkers_see_every_public_name():
    """The names are imported on demand, so a type checker needs an import statement for each."""
    statements = ast.walk(ast.parse(inspect.getsource(hmdp)))
    imports = (each for each in statements if isinstance(each, ast.ImportFrom))
    assert set(hmdp.__all__) <= {alias.name for each in imports for alias in each.names}
