"""/auth/verify, which proxies and other services ask."""

from urllib.parse import unquote

from tests.support import FOREIGN


def test_verify(on_each_store):
    site = on_each_store()
    token, cookie = site.login(), site.cookie()
    site.call("PATCH", "/user/me", token, {"nickName": "小鱼 100%/"})
    for method in ("GET", "HEAD", "POST", "DELETE", "OPTIONS", "PROPFIND"):
        for headers in ({"Authorization": token}, cookie):
            answer = site.call(method, "/auth/verify", headers=headers)
            assert (answer.status_code, answer.headers["X-User-Id"]) == (200, "1")
    assert answer.headers["X-User-Nickname"].isascii()
    assert unquote(answer.headers["X-User-Nickname"]) == "小鱼 100%/"
    assert answer.headers["Cache-Control"] == "no-store"
    assert site.get("/auth/verify", site.java_session(7)).headers["X-User-Id"] == "7"

    write = FOREIGN | {"X-Forwarded-Method": "POST"}
    assert site.get("/auth/verify", headers=cookie | write).status_code == 403
    assert site.post("/auth/verify", headers=cookie | FOREIGN).status_code == 403
    assert site.get("/auth/verify", headers=cookie | FOREIGN).status_code == 200
    assert site.get("/auth/verify", token, headers=write).status_code == 200
    site.post("/user/logout", token)
    refused = site.get("/auth/verify", token)
    assert refused.status_code == 401
    assert "X-User-Id" not in refused.headers
