"""The pages behind the auth_request example."""

import re

import requests
from playwright.sync_api import expect

from tests import servers
from tests.browser import log_in
from tests.support import PHONE, run_hmdp


def test_nginx_auth_request(tmp_path, stack, mock, visit):
    port = servers.free_port()
    origin = f"http://127.0.0.1:{port}"
    redis = stack(servers.Redis(tmp_path))
    settings = {"TRUSTED_PROXIES": 1, "PUBLIC_URL": f"{origin}/account", "REDIS_URL": redis.url}
    centre = stack(servers.serve(tmp_path, **settings))
    addresses = {"listen 8080": f"listen 127.0.0.1:{port}", "http://127.0.0.1:9000": mock.url}
    addresses["127.0.0.1:8000"] = f"127.0.0.1:{centre.port}"
    stack(servers.nginx(tmp_path, "auth_request.conf", port, addresses))
    mock.reply(200, "the upstream", **{"Content-Type": "text/plain"})

    forged = {"X-User-Id": "999", "X-User-Nickname": "forged", "X-Forwarded-Method": "GET"}
    forged["X-User-Roles"] = "forged"
    forged["X_User_Id"] = "forged"  # some servers read this as X-User-Id
    refused = requests.get(f"{origin}/orders", headers=forged)
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (
        401,
        'Bearer realm="hmdp"',
    )
    assert mock.requests == []
    target = f"{origin}/orders/a%20b?x=1&y=%26"
    page = visit(target)
    page.get_by_label("Keep me logged in").check()
    log_in(page, centre)
    expect(page.get_by_text("the upstream")).to_be_visible()
    assert page.url == target

    [token] = (each["value"] for each in page.context.cookies() if each["name"] == "hmdp_session")
    headers = forged | {"Cookie": f"hmdp_session={token}"}
    assert requests.post(f"{origin}/orders", "body", headers=headers | {"Origin": origin}).ok
    [write] = (each for each in mock.requests if each.body)
    assert write.headers.get_all("X-User-Id") == ["1"]
    assert "forged" not in str(write.headers)
    run_hmdp("users", "grant", PHONE, "doctor", INSTANCE_PATH=tmp_path / "instance", **settings)
    assert requests.get(f"{origin}/ward?role=boss", headers=headers).ok
    [read] = (each for each in mock.requests if each.path == "/ward?role=boss")
    assert read.headers.get_all("X-User-Roles") == ["doctor"]
    foreign = headers | {"Origin": "http://evil.test"}
    assert requests.post(f"{origin}/orders", headers=foreign).status_code == 403

    for status, caching, sent_caching in (
        (200, None, "private"),
        (200, "no-cache, no-store", "no-cache, no-store"),
        (200, "public, max-age=60", None),
        (404, None, None),
    ):
        mock.reply(status, **({"Cache-Control": caching} if caching else {}))
        answer = requests.get(f"{origin}/orders", headers=headers).headers
        if sent_caching:
            assert re.match(f"{headers['Cookie']};.* Max-Age=3\\d{{6}};", answer["Set-Cookie"])
        assert ("Set-Cookie" in answer) == bool(sent_caching)
        assert answer.get("Cache-Control") == (sent_caching or caching)
    redis.kill()
    assert requests.get(f"{origin}/orders", headers=headers).status_code == 503
