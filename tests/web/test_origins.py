"""Requests from other origins: the check on writes, and CORS."""

import pytest

from tests.support import outcome


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, "ok"),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://rewritten.test"}, "ok"),
        ({"Origin": "http://localhost"}, "ok"),
        ({"Origin": "https://login.test"}, "ok"),
        ({"Sec-Fetch-Site": "cross-site", "Origin": "https://shop.test"}, "ok"),
        ({"Sec-Fetch-Site": "same-site", "Origin": "https://blog.login.test"}, "forbidden"),
        ({"Sec-Fetch-Site": "cross-site"}, "forbidden"),
        ({"Origin": "http://login.test"}, "forbidden"),
        ({"Origin": "https://login.test.evil.test"}, "forbidden"),
        ({"Origin": "null"}, "forbidden"),
    ],
)
def test_the_origin_check(make, headers, expected):
    site = make(PUBLIC_URL="https://Login.test:443/", CORS_ORIGINS="https://shop.test")
    assert outcome(site.send(headers=headers)) == expected
    assert len(site.inbox.messages) == (expected == "ok")
    assert outcome(site.post("/user/logout", headers=headers | site.cookie())) == expected


def test_cors_allows_header_tokens_from_listed_origins_only(make):
    site = make(CORS_ORIGINS="https://shop.test")

    def preflight(origin):
        asked = {"Access-Control-Request-Method": "PATCH", "Origin": origin}
        asked["Access-Control-Request-Headers"] = "authorization"
        return site.call("OPTIONS", "/user/me", headers=asked)

    allowed = preflight("https://shop.test")
    assert allowed.status_code == 200
    assert allowed.headers["Access-Control-Allow-Headers"] == "authorization"
    assert "Access-Control-Allow-Credentials" not in allowed.headers
    for other in ("https://shopxtest", "https://shop.test.evil.test"):
        assert "Access-Control-Allow-Origin" not in preflight(other).headers
    refused = site.get("/user/me", headers={"Origin": "https://shop.test"})
    assert refused.headers["Access-Control-Allow-Origin"] == "https://shop.test"


@pytest.mark.parametrize("origin", ["capacitor://localhost", "chrome-extension://abcdefgh"])
def test_an_apps_own_origin_can_be_listed(make, origin):
    site = make(CORS_ORIGINS=f"https://shop.test, {origin}")
    sent = site.send(headers={"Origin": origin, "Sec-Fetch-Site": "cross-site"})
    assert (outcome(sent), sent.headers["Access-Control-Allow-Origin"]) == ("ok", origin)
    assert outcome(site.send(headers={"Origin": "ionic://localhost"})) == "forbidden"


def test_listed_origins_can_ask_for_the_status(either_way):
    site = either_way(CORS_ORIGINS="https://shop.test", RETURN_ORIGINS="https://wiki.test")
    asked = {"Access-Control-Request-Headers": "authorization"}

    def allowed(origin, method="GET", token=None):
        answer = site.call(method, "/auth/status", token, headers=asked | {"Origin": origin})
        names = "Origin", "Headers", "Credentials"
        return answer.status_code, *(answer.headers.get(f"Access-Control-Allow-{n}") for n in names)

    shop, wiki = "https://shop.test", "https://wiki.test"
    assert allowed(shop, "OPTIONS") == (204, shop, "authorization", None)
    assert allowed(shop, token=site.login()) == (200, shop, "authorization", None)
    assert allowed(shop) == (401, shop, "authorization", None)
    assert allowed(wiki) == (401, wiki, "authorization", "true")
    assert allowed(f"{shop}.evil.test", "OPTIONS") == (401, None, None, None)
    assert site.call("OPTIONS", "/auth/verify", headers={"Origin": shop}).status_code == 401
    for origin in (wiki, "https://anywhere.test"):
        with site.get("/client.js", headers={"Origin": origin}) as script:
            assert script.headers.getlist("Access-Control-Allow-Origin") == ["*"]
