"""The WSGI and ASGI middleware, and their examples."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import requests
from werkzeug.test import Client as WSGIClient
from werkzeug.wrappers import Response

from hmdp.client import Client, NotLoggedIn
from hmdp.middleware import ASGIMiddleware, WSGIMiddleware
from tests import servers
from tests.servers import PROJECT
from tests.support import FOREIGN, HTML, OTHER_PHONE, UUID, jar


@pytest.mark.parametrize(
    "command",
    [
        ["flask", "--app", PROJECT / "examples/flask_app.py", "run"],
        ["uvicorn", "examples.fastapi_app:app"],
    ],
    ids=["flask", "fastapi"],
)
def test_the_examples(centre, tmp_path, stack, command):
    port, env = servers.free_port(), servers.environment({}) | {"CENTRE_URL": centre.server.url}
    app = stack(
        servers.Process([sys.executable, "-m", *command, "--port", port], tmp_path, port, env)
    )
    token = centre.log_in()
    cookie, header = {"Cookie": f"hmdp_session={token}"}, {"Authorization": f"Bearer {token}"}

    def post(headers):
        return requests.post(f"{app.url}/orders", headers=headers)

    assert requests.get(f"{app.url}/ping").status_code == 200
    assert post({}).json()["errorCode"] == "not_logged_in"
    assert post({}).headers["WWW-Authenticate"] == 'Bearer realm="hmdp"'
    expected = {"owner": centre.client.verify(token).id, "source": "hmdp"}
    assert post(header | FOREIGN).json() == post(cookie | {"Origin": app.url}).json() == expected
    assert post(cookie | FOREIGN).status_code == 403

    remembered = centre.log_in(remember=True)
    slid = post(jar(UUID, remembered))
    assert (slid.json(), slid.cookies["hmdp_session"]) == (expected, remembered)
    assert slid.headers["Cache-Control"] == "private"
    assert not post(cookie).cookies
    stranger = centre.log_in(OTHER_PHONE)
    assert post(jar(stranger, token)).status_code == 401
    centre.client.logout(token)
    assert post(header).status_code == 401


@pytest.mark.parametrize(
    ("status", "caching", "slides"),
    [(200, "no-store", True), (200, "public, max-age=60", False), (404, "no-store", False)],
)
def test_the_middleware_slides_no_cookie_into_a_shared_cache(centre, status, caching, slides):
    guarded = WSGIMiddleware(Response("", status, {"Cache-Control": caching}), centre.client)
    cookie = {"Cookie": f"hmdp_session={centre.log_in(remember=True)}"}
    headers = WSGIClient(guarded, use_cookies=False).get(headers=cookie).headers
    assert ("Set-Cookie" in headers, headers.getlist("Cache-Control")) == (slides, [caching])


def test_the_middleware_asks_a_subclasss_own_verify_about_every_cookie(centre):
    staff, outsider = centre.log_in(remember=True), centre.log_in(OTHER_PHONE)
    asked = []

    class StaffOnly(Client):
        def verify(self, token):
            asked.append(token)
            if token == outsider:
                raise NotLoggedIn("banned", "Staff only")
            return super().verify(token)

    guarded = WSGIMiddleware(Response("secret"), StaffOnly(centre.server.url))

    def get(*tokens):
        return WSGIClient(guarded, use_cookies=False).get(
            base_url="https://a.test", headers=jar(*tokens)
        )

    assert get(outsider).json["errorCode"] == get(outsider, UUID).json["errorCode"] == "banned"
    renewal = get(staff, UUID).headers["Set-Cookie"]
    assert renewal.startswith(f"hmdp_session={staff};")
    assert "; Secure" in renewal
    asked.clear()
    assert get(staff, *(f"{number:032x}" for number in range(100))).status_code == 401
    assert asked == []


@pytest.mark.external
def test_a_java_forks_token_passes_the_middleware_until_it_is_banned(make, tmp_path, stack):
    site = make("standalone")
    site.login()
    server = stack(servers.serve(tmp_path, **site.config))
    client = Client(server.url, site.service_key().removeprefix("Bearer "))
    get = WSGIClient(WSGIMiddleware(Response("secret"), client), use_cookies=False).get
    site.java_session(1, UUID)
    ways = ({"Authorization": UUID}, {"Cookie": f"hmdp_session={UUID}"})
    assert [get(headers=headers).text for headers in ways] == ["secret"] * 2
    client.ban(1)
    assert [get(headers=headers).json["errorCode"] for headers in ways] == ["banned"] * 2


def test_the_old_login_is_asked_only_on_not_logged_in(centre):
    def app(environ, start):
        return Response(environ["hmdp.identity"].source)(environ, start)

    def old_login(headers):
        return "old user" if headers.get("x-jwt") == "valid" else None

    guarded = WSGIMiddleware(app, centre.client, legacy=old_login, public=["/static/*"])
    get = WSGIClient(guarded, use_cookies=False).get
    token, jwt = centre.log_in(), {"X-JWT": "valid"}
    assert get(headers=jwt | {"Authorization": token}).text == "hmdp"
    assert get(headers=jwt).text == get(headers=jwt | {"Authorization": "f" * 32}).text == "legacy"
    assert get(headers={"X-JWT": "forged"}).status_code == get("/static/../a").status_code == 401
    centre.client.kick(centre.client.verify(token).id)
    assert get(headers=jwt | {"Authorization": token}).json["errorCode"] == "kicked"


@pytest.mark.parametrize(
    ("origin", "expected"), [("http://a.test", "accept"), ("http://b.test", "close")]
)
def test_a_websocket_counts_as_a_write(centre, origin, expected):
    async def app(scope, receive, send):
        await send({"type": "websocket.accept"})

    headers = {"host": "a.test", "origin": origin, "cookie": f"hmdp_session={centre.log_in()}"}
    scope = {"type": "websocket", "scheme": "ws", "path": "/"}
    [event] = events_of(ASGIMiddleware(app, centre.client), scope, headers)
    assert event["type"] == f"websocket.{expected}"


@pytest.mark.parametrize(
    ("path", "jwt", "status"), [("/a", "valid", 200), ("/a", "", 401), ("/ping", "", 200)]
)
def test_an_async_old_login_is_awaited(path, jwt, status):
    async def old_login(headers):
        return "old user" if headers["x-jwt"] == "valid" else None

    async def app(scope, receive, send):
        await send({"status": 200})

    guarded = ASGIMiddleware(app, Client("unused"), legacy=old_login, public=["/ping"])
    scope = {"type": "http", "method": "GET", "root_path": "/api", "path": f"/api{path}"}
    assert events_of(guarded, scope, {"x-jwt": jwt})[0]["status"] == status


@pytest.mark.filterwarnings("ignore:coroutine")
def test_an_async_old_login_lets_nobody_into_a_wsgi_application():
    guarded = WSGIMiddleware(Response("secret"), Client("unused"), legacy=asyncio.sleep)
    with pytest.raises(TypeError, match="async"):
        WSGIClient(guarded).get()


def through(kind, client, method, path, headers, **options):
    """What a request comes to: its status, its Location, and the user that the application saw."""
    seen = []

    def wsgi(environ, start):
        seen.append(environ.get("hmdp.identity"))
        return Response()(environ, start)

    async def asgi(scope, receive, send):
        seen.append(scope.get("hmdp.identity"))
        await send({"type": "http.response.start", "status": 200, "headers": []})

    if kind == "wsgi":
        guarded = WSGIClient(WSGIMiddleware(wsgi, client, **options), use_cookies=False)
        answer = guarded.open(path, "http://a.test/shop", method=method, headers=headers)
        status, location = answer.status_code, answer.headers.get("Location", "")
    else:
        path, _, query = path.partition("?")
        scope = {"type": "http", "method": method, "root_path": "/shop", "path": f"/shop{path}"}
        scope["query_string"] = query.encode()
        lowered = {name.lower(): value for name, value in headers.items()}
        start = events_of(ASGIMiddleware(asgi, client, **options), scope, lowered)[0]
        status, location = start["status"], dict(start["headers"]).get(b"location", b"").decode()
    return status, location, seen and seen[0] and seen[0].user.id


@pytest.mark.parametrize("kind", ["wsgi", "asgi"])
def test_an_anonymous_browser_is_sent_to_the_login_and_back(centre, kind):
    ask = partial(through, kind, centre.client, login_url="/login")
    status, location, _ = ask("GET", "/茶?a=1&b=%26", HTML)
    token = {"Authorization": centre.log_in()}
    back = requests.get(centre.server.url + location, headers=token, allow_redirects=False)
    assert (status, back.headers["Location"]) == (302, "/shop/%E8%8C%B6?a=1&b=%26")
    assert ask("GET", "/orders", {})[0] == ask("POST", "/orders", HTML)[0] == 401
    assert through(kind, centre.client, "GET", "/orders", HTML)[0] == 401
    assert ask("GET", "/login?next=/", HTML, login_url="/shop/login")[0] == 401
    down = Client(f"http://127.0.0.1:{servers.free_port()}")
    assert through(kind, down, "GET", "/orders", HTML | token, login_url="/login")[0] == 503


@pytest.mark.parametrize("kind", ["wsgi", "asgi"])
def test_a_login_page_on_another_origin_is_told_the_whole_address(centre, kind):
    def query(login_url, **headers):
        location = through(kind, centre.client, "GET", "/a", HTML | headers, login_url=login_url)[1]
        return location.removeprefix(login_url)

    elsewhere = "?next=https%3A//app.example.test/shop/a&path=/shop/a"
    login = "https://login.example.test/login"
    assert query(login, Host="app.example.test") == elsewhere
    assert query(login, Host="app:9000", **{"X-Forwarded-Host": "app.example.test"}) == elsewhere
    assert query(login, Host="login.example.test") == "?next=/shop/a"
    # One origin, behind a proxy that passes no Host on.
    page = f"{centre.server.url}/login"
    token = {"Authorization": centre.log_in()}
    back = requests.get(page + query(page, Host="app:9000"), headers=token, allow_redirects=False)
    assert back.headers["Location"] == "/shop/a"


@pytest.mark.parametrize("kind", ["wsgi", "asgi"])
def test_a_public_page_gets_the_identity_only_when_it_is_sure(centre, kind):
    token = centre.log_in()
    nobody, user = (200, "", None), (200, "", centre.client.verify(token).id)
    options = {"public": ["/hours"], "identify_public": True, "login_url": "/login"}
    ask = partial(through, kind, centre.client, **options)
    assert ask("GET", "/hours", jar(token) | FOREIGN) == ask("POST", "/hours", jar(token)) == user
    assert ask("GET", "/hours", HTML) == ask("GET", "/hours", HTML | jar(UUID)) == nobody
    for credential in (jar(token), {"Authorization": token}):
        assert ask("POST", "/hours", credential | FOREIGN) == nobody
    down = Client(f"http://127.0.0.1:{servers.free_port()}")
    assert through(kind, down, "GET", "/hours", jar(token), **options) == nobody
    assert through(kind, centre.client, "GET", "/hours", jar(token), public=["/hours"]) == nobody


def events_of(app, scope, headers):
    events = []

    async def send(event):
        events.append(event)

    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    with ThreadPoolExecutor() as thread:  # Playwright keeps an event loop on the main one
        thread.submit(asyncio.run, app(scope, None, send)).result()
    return events
