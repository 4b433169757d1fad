"""Ordinary Flask code beside hmdp, under create_app and under Hmdp(app)."""

import re
from types import SimpleNamespace

import pytest
from flask import Blueprint, abort, flash, g, get_flashed_messages, render_template, session
from flask.sessions import SecureCookieSessionInterface
from flask.views import MethodView
from flask_wtf.csrf import CSRFProtect, generate_csrf

from hmdp import Refused, admin_required, public
from tests.support import HTML, edit, outcome, write

FORM = HTML | {"Origin": "http://localhost"}


def route(site, path, view, method="GET"):
    site.app.add_url_rule(path, f"{method} {path}".replace(".", ""), view, methods=[method])


def test_flash_and_the_session(either_way):
    site = either_way()

    def add():
        session.setdefault("cart", []).append("tea")
        session.modified = True
        flash("Added")
        return ""

    route(site, "/add", public(add))
    route(site, "/cart", public(lambda: [*session["cart"], *get_flashed_messages()]))
    client = site.app.test_client()
    with client.session_transaction() as stored:
        stored["cart"] = ["cup"]
    client.get("/add")
    first = client.get("/cart")
    assert (first.json, first.headers["Vary"]) == (["cup", "tea", "Added"], "Cookie")
    assert client.get("/cart").json == ["cup", "tea"]


def test_a_request_that_does_not_use_the_session_does_not_read_it(site, monkeypatch):
    route(site, "/cart", public(lambda: session | {}))
    client, token, opened = site.app.test_client(), site.login(), []
    with client.session_transaction() as stored:
        stored.permanent = True
    real = SecureCookieSessionInterface.open_session
    monkeypatch.setattr(
        SecureCookieSessionInterface, "open_session", lambda *a: opened.append(1) or real(*a)
    )
    for path in ("/user/me", "/me"):
        answer = client.get(path, headers={"Authorization": token})
        assert (answer.status_code, opened) == (200, [])
        assert not {"Set-Cookie", "Vary"} & set(answer.headers.keys())
    assert (client.get("/cart").json, opened) == ({"_permanent": True}, [1])


def test_csrf_protection_covers_its_routes_and_not_ours(either_way):
    site = either_way()
    CSRFProtect(site.app)
    route(site, "/form", lambda: generate_csrf())
    route(site, "/form", lambda: "saved", "POST")
    client, headers = site.app.test_client(), {"Authorization": site.login()}
    refused = client.post("/form", headers=headers)
    assert (refused.status_code, "CSRF token is missing" in refused.text) == (400, True)
    form = {"csrf_token": client.get("/form", headers=headers).text}
    assert client.post("/form", headers=headers, data=form).text == "saved"
    assert outcome(client.post("/user/logout", headers=headers)) == "ok"


def test_its_own_home_and_base_template_win(either_way, caplog):
    write("templates/base.html", "own base {% block main %}{% endblock %}")
    write("templates/home.html", '{% extends "base.html" %}{% block main %}{{ t }}{% endblock %}')
    site = either_way()
    site.app.jinja_env.globals["t"] = "own t"
    route(site, "/", public(lambda: render_template("home.html")))
    assert site.get("/").text == "own base own t"
    assert 'id="phone"' in site.get("/login").text
    assert "own" not in re.findall(r"\w+", site.get("/login").text)
    assert "URL_PREFIX" not in caplog.text


def test_any_other_route_of_its_own_wins_with_a_warning(either_way, caplog):
    site = either_way()
    route(site, "/docs", public(lambda: "our manual"))
    route(site, "/login", public(lambda: "posted"), "POST")
    route(site, "/user/<int:number>", public(lambda number: "a member"))
    route(site, "/auth/verify", public(lambda: "anybody"))
    assert (site.get("/user/1").text, site.get("/auth/verify").status_code) == ("a member", 401)
    assert "/auth/verify hides the application's own" in caplog.text
    assert (site.get("/docs").text, site.post("/login").text) == ("our manual", "posted")
    assert 'id="phone"' in site.get("/login").text
    assert re.findall(r"own (\S+) hides hmdp's", caplog.text) == ["/docs", "/user/<int:number>"]


def test_public_paths(either_way):
    site = either_way(PUBLIC_PATHS="/shop/*, /about, /blog/**")
    route(site, "/<path:anything>", lambda anything: "open")
    for path in ("/shop/a", "/shop/a/b.css", "/about", "/blog", "/blog/1"):
        assert site.get(path).text == "open"
    for path in ("/shop", "/shopping", "/about/us", "/shop/../orders", "/blogs"):
        assert site.get(path).status_code == 401


def test_public_paths_never_open_our_routes_or_an_admins(either_way):
    site = either_way(PUBLIC_PATHS=["/*"])
    route(site, "/staff", admin_required(lambda: "staff"))
    for path in ("/user/me", "/user/1", "/admin/api/users", "/staff"):
        assert site.get(path).status_code == 401


def test_under_create_app_a_blueprints_files_need_public_paths(make):
    write("files/shop.css", "p {}")
    for settings, status in (({}, 401), ({"PUBLIC_PATHS": "/shop/files/*"}, 200)):
        site = make(**settings)
        shop = Blueprint(
            "shop", "shop", "files", url_prefix="/shop", root_path=site.app.instance_path + "/.."
        )
        site.app.register_blueprint(shop)
        with site.get("/shop/files/shop.css") as answer:
            assert answer.status_code == status


def test_abort_keeps_its_text(either_way):
    site = either_way()
    route(site, "/buy", public(lambda: abort(409, "Sold out <b>")), "POST")
    for headers in ({}, FORM):
        answer = site.post("/buy", headers=headers)
        assert (answer.status_code, "Sold out" in answer.text) == (409, True)
    assert "Sold out &lt;b&gt;" in answer.text


def test_refused(either_way):
    site = either_way()

    def buy():
        raise Refused("Members only {x} <b>")

    route(site, "/buy", buy, "POST")
    token = site.login()
    for headers in ({}, HTML):  # a library that asks for HTML is no browser
        answer = site.post("/buy", token, headers=headers)
        expected = {"success": False, "errorCode": "refused", "errorMsg": "Members only {x} <b>"}
        assert (answer.status_code, answer.json) == (403, expected)
    page = site.post("/buy", token, headers=FORM)
    assert (page.status_code, page.mimetype) == (403, "text/html")
    assert "Members only {x} &lt;b&gt;" in page.text
    expired = site.post("/buy", headers=FORM)
    assert (expired.status_code, 'href="/login"' in expired.text) == (401, True)


def test_its_own_page_under_user_leads_to_the_login(either_way):
    site = either_way()
    route(site, "/user/cart", lambda: "cart")
    assert site.get("/user/cart", headers=HTML).headers["Location"] == "/login?next=/user/cart"


def test_admin_required(either_way):
    site = either_way()
    route(site, "/staff/<int:number>", admin_required(lambda number: str(number)))
    admin = site.admin()
    assert site.get("/staff/7", admin).text == "7"
    assert site.get("/staff/7", headers=HTML).status_code == 302
    assert outcome(site.get("/staff/7", site.login())) == "forbidden"
    assert site.get("/staff/7", site.service_key()).status_code == 401
    site.command("users", "demote", "13700137000")
    assert outcome(site.get("/staff/7", admin)) == "forbidden"


@pytest.mark.parametrize("spelling", ["/account", "account/"])
def test_url_prefix_moves_every_route(either_way, spelling):
    site = either_way(URL_PREFIX=spelling)
    route(site, "/", lambda: "home")
    rules = {rule.rule for rule in site.app.url_map.iter_rules() if rule.endpoint != "static"}
    assert {rule for rule in rules if not rule.startswith("/account/")} == {"/"}
    assert site.get("/", headers=HTML).headers["Location"] == "/account/login?next=/"
    assert site.get("/auth/verify").status_code == 404
    verified = site.get("/account/auth/verify", headers=HTML)
    assert verified.headers["X-Login-Url"] == "/account/login?next=/"
    assert site.get("/account/user/me", headers=HTML).status_code == 401
    refused = site.post("/account/user/code?phone=1")
    assert (refused.status_code, outcome(refused)) == (200, "invalid_phone")
    assert all(p.startswith("/account/") for p in site.get("/account/openapi.json").json["paths"])
    page = site.get("/account/login").text
    assert 'class="brand" href="/"' in page
    for link in re.findall(r'(?:src|href)="(/[^"]+)"', page):
        with site.get(link, follow_redirects=True) as linked:
            assert (link.startswith("/account/"), linked.status_code) == (True, 200)


def test_nothing_leaks_between_requests_while_a_test_holds_an_app_context(site):
    admin, kicked = site.admin(), site.login()
    with site.app.app_context():  # `g` then outlives each request
        site.post("/admin/api/users/2/kick", admin)
        assert (site.state(kicked), site.state(None)) == ("kicked", "not_logged_in")
        site.login()
    assert site.data("/admin/api/audit", admin)[0]["actor"] == "user:2"


def test_a_cache_header_on_every_answer_keeps_no_login_or_logout_from_the_cookie(either_way):
    site = either_way()
    site.app.after_request(lambda answer: answer.headers.set("Cache-Control", "no-cache") or answer)
    cookie = site.cookie(remember=True)
    assert "Set-Cookie" not in site.get("/user/me", headers=cookie).headers
    logout = site.post("/user/logout", headers=cookie).headers
    assert ("Max-Age=0" in logout["Set-Cookie"], logout["Cache-Control"]) == (True, "no-store")


def test_a_g_user_of_its_own_does_not_change_whose_account_it_is(either_way):
    site = either_way()
    site.app.before_request(lambda: setattr(g, "user", SimpleNamespace(id=1)))
    route(site, "/staff", admin_required(lambda: "staff"))
    site.admin()
    token = site.login()
    assert edit(site, token, nickName="second").json["data"]["id"] == 2
    assert "second" in site.get("/me", token).text
    assert outcome(site.get("/staff", token)) == "forbidden"
    assert site.get("/login").status_code == 200


def test_a_blueprint_is_not_ours_for_its_name(either_way):
    site = either_way(PUBLIC_PATHS="/buy")
    CSRFProtect(site.app)
    shop = Blueprint("hmdp_shop", "shop")
    shop.add_url_rule("/buy", "buy", lambda: "bought", methods=["GET", "POST"])
    site.app.register_blueprint(shop)
    assert (site.get("/buy").text, site.post("/buy").status_code) == ("bought", 400)


def test_under_create_app_its_static_folder_is_served_once_it_is_listed(make):
    write("static/shop.css", "p {}")
    assert make().get("/static/shop.css").status_code == 404
    site = make(PUBLIC_PATHS="/static/*")
    for name in ("shop.css", "hmdp.css"):
        with site.get(f"/static/{name}") as answer:
            assert answer.status_code == 200


def test_admin_required_works_above_the_route_and_on_a_class(either_way):
    site = either_way(PUBLIC_PATHS="/*")

    @admin_required
    @site.app.get("/staff")
    def staff():
        return "staff"

    class Report(MethodView):
        decorators = (admin_required,)

        def get(self):
            return "report"

    site.app.add_url_rule("/report", view_func=Report.as_view("report"))
    tokens = (None, site.login(), site.admin())
    for path in ("/staff", "/report"):
        assert [site.get(path, token).status_code for token in tokens] == [401, 403, 200]


def test_a_protected_route_at_the_logins_path_does_not_loop(either_way):
    site = either_way()
    route(site, "/login", lambda: "its own")
    assert site.get("/login", headers=HTML).status_code == 401
