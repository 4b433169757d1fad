"""One login for several applications. Chromium takes any name under `localhost` for loopback."""

import os
import re
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode

import pytest
import requests
from playwright.sync_api import expect
from werkzeug import Response

from hmdp.addons.oidc import claims
from hmdp.client import Client
from hmdp.middleware import WSGIMiddleware
from hmdp.sessions.store import Sessions
from tests import servers
from tests.oidc import Tool
from tests.pages.support import answer, follow, press, submit
from tests.support import API, PHONE

DOMAIN = "example.localhost"
EDIT = """(url) => fetch(url, {method: "PATCH", credentials: "include", body: '{"city": "杭州"}',
    headers: {"Content-Type": "application/json"}}).then((r) => r.json(), () => "blocked")"""


@pytest.fixture
def team(host):
    ports = {name: servers.free_port() for name in ("login", "shop", "wiki", "tool", "blog")}
    at = SimpleNamespace(**{n: f"http://{n}.{DOMAIN}:{port}" for n, port in ports.items()})
    settings = {"COOKIE_DOMAIN": DOMAIN, "RETURN_ORIGINS": [at.shop, at.wiki]}
    site = host(port=ports["login"], PUBLIC_URL=at.login, **settings)
    return site, at, ports


def log_in(page, site):
    page.locator("#phone").fill(PHONE)
    page.locator("#code").fill(site.code())
    page.get_by_role("button", name="Log in", exact=True).click()


def greet(environ, start_response):
    return Response(f"Hello, {environ['hmdp.identity'].user.id}")(environ, start_response)


def oauth2_proxy(folder, site, at, port, upstream):
    """With the options in docs/oidc.md."""
    added = site.command("oidc", "add", "tool", "--redirect-uri", f"{at.tool}/oauth2/callback")
    manual = (servers.PROJECT / "docs/oidc.md").read_text("utf-8")
    options = dict(re.findall(r"^  (--[\w-]+)=\"?(.*?)\"?(?: \\)?$", manual, re.M))
    options["--client-id"], options["--client-secret"] = added.stdout.split()
    options |= {"--oidc-issuer-url": at.login, "--redirect-url": f"{at.tool}/oauth2/callback"}
    options |= {"--http-address": f"127.0.0.1:{port}", "--upstream": upstream}
    options |= {"--cookie-secret": "c" * 32, "--cookie-secure": "false", "--cookie-refresh": "1s"}
    logout = options["--backend-logout-url"]
    options["--backend-logout-url"] = logout.replace("https://login.example.com", at.login)
    command = [servers.program("oauth2-proxy"), *map("=".join, options.items())]
    # Go does not resolve these names, so its requests go straight to hmdp, as to a proxy.
    env = {"PATH": os.environ["PATH"], "HTTP_PROXY": site.url}
    return servers.Process(command, folder, port, env)


def test_one_login_opens_three_applications_and_one_ban_ends_it(
    team, listen, visit, stack, mock, tmp_path, monkeypatch
):
    site, at, ports = team
    monkeypatch.setattr(claims, "TOKEN_LIFETIME", 4)  # oauth2-proxy's clock cannot be moved
    listen(WSGIMiddleware(greet, Client(site.url), login_url=f"{at.login}/login"), ports["shop"])
    addresses = {"listen 8080": f"listen 127.0.0.1:{ports['wiki']}"}
    addresses |= {
        "127.0.0.1:8000": f"127.0.0.1:{ports['login']}",
        "http://127.0.0.1:9000": mock.url,
    }
    stack(servers.nginx(tmp_path, "auth_request.conf", ports["wiki"], addresses))
    stack(oauth2_proxy(tmp_path, site, at, ports["tool"], mock.url))
    listen(Response("The blog"), ports["blog"])
    mock.reply(200, "Upstream", **{"Content-Type": "text/plain"})

    page = visit(f"{at.wiki}/a%20b?x=1&y=%26")
    log_in(page, site)
    expect(page.get_by_text("Upstream")).to_be_visible()
    assert page.url == f"{at.wiki}/a%20b?x=1&y=%26"
    page.goto(f"{at.tool}/dashboard")
    assert page.url == f"{at.tool}/dashboard"
    [through_the_proxy] = (each for each in mock.requests if each.path == "/dashboard")
    assert through_the_proxy.headers["X-Forwarded-User"] == "1"
    page.goto(f"{at.shop}/orders")
    expect(page.get_by_text("Hello, 1")).to_be_visible()
    assert page.evaluate(EDIT, f"{at.login}/user/me")["success"]
    assert page.evaluate("document.cookie") == ""
    page.goto(at.blog)
    assert page.evaluate(EDIT, f"{at.login}/user/me") == "blocked"
    page.goto(f"{at.login}/login?next={at.blog}")
    assert page.url == f"{at.login}/me"

    assert site.post(f"{API}/users/1/ban", site.service_key()).json["success"]
    for application in (at.shop, at.wiki):
        page.goto(f"{application}/orders")
        assert page.url.startswith(f"{at.login}/login?next=")
    # oauth2-proxy overlooks the refused refresh until its ID token has expired.
    servers.eventually(lambda: page.goto(f"{at.tool}/new").url.startswith(f"{at.login}/login?"))


def test_a_cookie_from_before_reaches_the_subdomains_and_a_logout_leaves_none(team, listen, visit):
    site, at, ports = team
    listen(WSGIMiddleware(greet, Client(site.url), login_url=f"{at.login}/login"), ports["shop"])
    page = visit(f"{at.login}/me", site.login(remember=True))
    page.context.add_cookies([{"name": "hmdp_session", "value": site.login(), "url": at.login}])
    page.context.clear_cookies(domain=f".{DOMAIN}")
    page.goto(f"{at.shop}/orders")
    expect(page.get_by_text("Hello, 1")).to_be_visible()

    page.context.add_cookies([{"name": "hmdp_session", "value": site.login(), "url": at.login}])
    page.goto(f"{at.login}/me")
    with page.expect_navigation():
        page.get_by_role("button", name="Log out", exact=True).click()
    assert "hmdp_session" not in [each["name"] for each in page.context.cookies()]


@pytest.mark.parametrize("script", [True, False])
def test_logging_in_again_and_out_for_a_client(team, listen, visit, script):
    site, at, ports = team
    listen(Response("The tool"), ports["tool"])
    tool = Tool(site, "--redirect-uri", f"{at.tool}/in", "--post-logout-uri", f"{at.tool}/out")
    first, asked = site.login(), tool.request(redirect_uri=f"{at.tool}/in", prompt="login")
    page = visit(f"{at.login}/oidc/authorize?{urlencode(asked)}", first, java_script_enabled=script)
    expect(page.get_by_text("asks you to log in again")).to_be_visible()
    log_in(page, site)
    page.wait_for_url(f"{at.tool}/in?code=*")
    assert site.state(first) == "not_logged_in"

    asked = {"client_id": tool.id, "post_logout_redirect_uri": f"{at.tool}/out", "state": "s"}
    page.goto(f"{at.login}/oidc/logout?{urlencode(asked)}")
    page.locator("#logout-form button").click()
    page.wait_for_url(f"{at.tool}/out?state=s")
    assert site.services[Sessions].of_user(1) == []


def test_an_admin_registers_edits_and_revokes_a_client(team, visit):
    site, at, _ = team
    page = visit(f"{at.login}/admin/oidc", site.admin())
    page.get_by_label("Name").fill("grafana")
    page.get_by_label("Redirect addresses").fill("grafana.example.com")
    page.get_by_role("button", name="Register").click()
    expect(page.locator("#redirectUris-error")).to_contain_text("exact address")
    page.get_by_label("Redirect addresses").fill("https://grafana.example.com/in")
    page.get_by_label("It may read").check()
    page.get_by_role("button", name="Register").click()
    expect(page.locator("#clients")).to_contain_text("https://grafana.example.com/in")
    shown = tuple(page.locator("output").all_inner_texts())

    def state():
        form = {"grant_type": "refresh_token", "refresh_token": "none"}
        return requests.post(f"{site.url}/oidc/token", form, auth=shown).json()["error"]

    assert state() == "invalid_grant"
    expect(page.locator("#clients .tag")).to_have_text(["Admits everybody", "Reads phone numbers"])
    follow(page, "Edit")
    press(page, "Replace the secret")
    answer(page, "Replace the secret")
    expect(page.locator("output").first).to_have_text(shown[0])
    assert state() == "invalid_client"
    shown = tuple(page.locator("output").all_inner_texts())
    site.command("oidc", "edit", "grafana", "--require-role", "staff")  # which this tab must keep
    page.get_by_label("It may read").uncheck()
    submit(page, "Save")
    expect(page.locator("#clients .tag")).to_have_text(["staff"])
    assert state() == "invalid_grant"
    follow(page, "Edit")
    page.get_by_label("Roles that may log in").fill("")
    press(page, "Save")
    assert "every user can log in" in answer(page, "Cancel")
    page.go_back()
    press(page, "Revoke")
    answer(page, "Revoke")
    expect(page.locator("#clients")).not_to_contain_text("grafana")
    assert state() == "invalid_client"


@pytest.mark.parametrize("script", [True, False])
def test_form_post_brings_the_code_to_the_client(team, visit, mock, script):
    site, at, _ = team
    mock.reply(200, "The tool", **{"Content-Type": "text/plain"})
    tool, state = Tool(site, "--redirect-uri", mock.url), '"><script>' + "s" * 2400
    asked = tool.request(redirect_uri=mock.url, response_mode="form_post", state=state)
    page = visit(f"{at.login}/oidc/authorize?{urlencode(asked)}", java_script_enabled=script)
    log_in(page, site)
    if not script:
        page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("The tool")).to_be_visible()
    posted = dict(parse_qsl(mock.requests[0].body.decode()))
    assert (mock.requests[0].path, posted["state"], posted["iss"]) == ("/", state, at.login)
    assert tool.redeem(posted["code"], redirect_uri=mock.url).status_code == 200
