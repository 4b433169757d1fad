"""Hosts, schemes and prefixes as a proxy passes them on."""

import pytest

from tests.support import HTML, PHONE, outcome


@pytest.mark.parametrize(
    ("settings", "forwarded"),
    [
        ({"PUBLIC_URL": "https://login.test/account"}, {}),
        ({"TRUSTED_PROXIES": 1}, {"Prefix": "/account", "Proto": "https", "Host": "login.test"}),
    ],
)
def test_behind_an_https_proxy_with_a_prefix(make, settings, forwarded):
    site = make(**settings)
    headers = {f"X-Forwarded-{name}": value for name, value in forwarded.items()}
    headers |= {"Host": "backend:8000", "Origin": "https://login.test"}
    assert site.get("/me", headers=headers).headers["Location"] == "/account/login?next=/account/me"
    page = site.get("/login", headers=headers).text
    assert 'action="/account/user/login"' in page
    assert "backend" not in page
    response = site.try_login(PHONE, code=site.code(), cookie=True, headers=headers)
    assert "Secure" in response.headers["Set-Cookie"]


@pytest.mark.parametrize("path", ["/", "/me", "/nope", "/user/me", "/docs", "/static/hmdp.js"])
@pytest.mark.parametrize("header", ["Host", "X-Forwarded-Host"])
def test_a_bad_host_is_a_400(make, path, header):
    site = make(TRUSTED_PROXIES=1)
    for host in ("a..b", "a" * 64 + ".test", ".a"):
        name = f"HTTP_{header.upper().replace('-', '_')}"
        refused = site.get(path, headers=HTML, environ_overrides={name: host})
        assert (refused.status_code, outcome(refused)) == (400, "invalid_request")
