"""The provider under `serve`, as npm's openid-client finds it."""

import json
import subprocess

import pytest

from tests import servers
from tests.oidc import CALLBACK
from tests.support import PHONE, log_in_over_http, run_hmdp


@pytest.mark.external
def test_openid_client_completes_the_flow_and_is_refused_where_it_must_be(tmp_path, stack):
    node = servers.node("openid_client.js")
    port = servers.free_port()
    centre = stack(servers.serve(tmp_path, port=port, PUBLIC_URL=f"http://127.0.0.1:{port}"))
    options = ["--redirect-uri", CALLBACK, "--post-logout-uri", CALLBACK, "--allow-phone"]
    credentials = run_hmdp("oidc", "add", "tool", *options).stdout.split()
    arguments = [centre.url, *credentials, log_in_over_http(centre), CALLBACK]
    output = subprocess.check_output([*node, *arguments], timeout=60)

    seen = json.loads(output)
    assert seen.pop("user").items() >= {"sub": "1", "phone_number": f"+86{PHONE}"}.items()
    assert seen == {
        "unregisteredRedirect": 400,
        "wrongRedirect": "invalid_grant",
        "wrongVerifier": "invalid_grant",
        "wrongSecret": 401,
        "replay": "invalid_grant",
        "afterTheReplay": 401,
        "afterARefresh": "1",
        "logoutLeadsTo": CALLBACK,
        "afterTheLogout": [401, "invalid_grant"],
    }
