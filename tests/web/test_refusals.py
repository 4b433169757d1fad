"""What a refusal looks like: the envelope, its status and its headers."""

import pytest
from flask import abort
from werkzeug.datastructures import WWWAuthenticate

from hmdp import public
from tests.support import outcome


def test_unknown_paths_and_methods(site):
    for token in (None, site.login()):
        for path in ("/nope", "/user/nope", "/user/" + "9" * 30, "/static/nope.js"):
            missing = site.get(path, token)
            assert (missing.status_code, outcome(missing)) == (404, "not_found")
        refused = site.get("/user/login", token)
        assert (refused.status_code, outcome(refused)) == (405, "invalid_request")
        assert "POST" in refused.headers["Allow"]


@pytest.mark.answers_500
def test_a_crash_is_an_envelope(site):
    site.app.get("/boom")(lambda: 1 / 0)
    response = site.get("/boom", site.login())
    assert (response.status_code, outcome(response)) == (500, "internal_error")


def test_an_applications_own_challenges_are_kept(site):
    schemes = [WWWAuthenticate("basic", {"realm": "shop"}), WWWAuthenticate("negotiate", token="a")]
    site.app.get("/own")(public(lambda: abort(401, www_authenticate=schemes)))
    assert site.get("/own").headers.getlist("WWW-Authenticate") == list(map(str, schemes))


def test_every_401_says_how_to_authenticate(site):
    site.app.get("/own")(public(lambda: abort(401)))
    unknown_key = f"Bearer hmdp_{'0' * 48}"
    for path in ("/user/me", "/auth/verify", "/metrics", "/admin/api/stats", "/own"):
        for token in (None, "f" * 32, unknown_key):
            refused = site.get(path, token)
            assert refused.status_code == 401
            assert refused.headers.getlist("WWW-Authenticate") == ['Bearer realm="hmdp"']
