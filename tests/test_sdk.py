"""The client for other services."""

import json
import subprocess
import sys
from dataclasses import asdict

import pyotp
import pytest
import requests
from werkzeug.test import Client as WSGIClient
from werkzeug.wrappers import Response

from hmdp.client import Client, HmdpError, NotLoggedIn, Unavailable
from hmdp.middleware import WSGIMiddleware
from tests import servers
from tests.support import OTHER_PHONE, PHONE, console_code, run_hmdp, wrong


def test_the_sdk_imports_without_flask():
    check = "import sys, hmdp.client, hmdp.middleware; sys.exit('flask' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], env=servers.environment({}), check=True)


def test_the_sdk(centre):
    client = centre.client
    assert client.send_code(OTHER_PHONE) == 0
    with pytest.raises(HmdpError, match="Wrong code") as refusal:
        client.login(OTHER_PHONE, wrong(console_code(centre.server, OTHER_PHONE)))
    assert (refusal.value.error_code, refusal.value.attempts_left) == ("wrong_code", 4)

    for end, reason in ((client.kick, "kicked"), (client.ban, "banned"), (None, "not_logged_in")):
        token = centre.log_in(OTHER_PHONE)
        user = client.verify(token)
        assert [session.device for session in client.sessions(user.id)] == ["Python"]
        assert client.online_users() >= 1
        end(user.id) if end else client.logout(token)
        with pytest.raises(NotLoggedIn) as refusal:
            client.verify(token)
        assert refusal.value.error_code == reason
        client.unban(user.id)
    with pytest.raises(NotLoggedIn):
        client.verify("小\r\nX-Injected: 1")


def test_roles_in_the_sdk_and_the_middleware(centre, stack):
    instance = centre.server.folder / "instance"
    key = run_hmdp("services", "add", "crm", "--scope", "users", INSTANCE_PATH=instance).stdout
    manager, token = stack(Client(centre.server.url, key)), centre.log_in("13600136000")
    user = centre.client.verify(token)
    manager.grant(user.id, "doctor")

    def application(environ, start):
        return Response(environ["hmdp.identity"].user.roles)(environ, start)

    guarded = WSGIClient(WSGIMiddleware(application, centre.client))
    assert (user.roles, guarded.get(headers={"Authorization": token}).text) == (set(), "doctor")
    assert json.dumps(asdict(centre.client.verify(token))) == json.dumps(asdict(user))
    with pytest.raises(ValueError, match="role"):
        manager.revoke(user.id, "..")
    manager.revoke(user.id, "doctor")
    assert guarded.get(headers={"Authorization": token}).status_code == 401
    manager.delete(user.id)
    with pytest.raises(HmdpError, match="not_found"):
        manager.delete(user.id)


@pytest.mark.parametrize(
    "reply",
    [
        (401, "<html>a proxy's own login</html>"),
        (401, {"message": "no"}),
        (200, {"success": True}),
        (200, []),
        (503, {"success": False, "errorCode": "unavailable", "errorMsg": "down"}),
        "hangs",
        "refuses",
    ],
)
def test_down_is_never_mistaken_for_not_logged_in(mock, reply):
    url = f"http://127.0.0.1:{servers.free_port()}" if reply == "refuses" else mock.url
    if reply == "hangs":
        mock.hang()
    elif reply != "refuses":
        mock.reply(*reply)
    client = Client(url, timeout=0.2)
    with pytest.raises(Unavailable):
        client.verify("a" * 32)
    guarded = WSGIMiddleware(Response("secret"), client, legacy=lambda headers: "old user")
    assert WSGIClient(guarded).get(headers={"Authorization": "a" * 32}).status_code == 503


def test_consent_and_full_phones(tmp_path, stack):
    server = stack(servers.serve(tmp_path, TERMS_URL="/terms", URL_PREFIX="/account"))
    key = run_hmdp("services", "add", "shipping", "--scope", "phones").stdout
    client = stack(Client(f"{server.url}/account", key))
    with pytest.raises(HmdpError, match="consent_required"):
        client.send_code(PHONE)
    client.send_code(PHONE, agree=True)
    token = client.login(PHONE, console_code(server), agree=True)
    assert client.phone(client.verify(token).id) == PHONE


def test_the_sdk_finishes_a_login_that_needs_a_second_step(centre):
    phone, client, url = "13500135000", centre.client, f"{centre.server.url}/user/totp"
    headers = {"Authorization": centre.log_in(phone)}
    secret = requests.post(url, json={"recentLogin": True}, headers=headers).json()["data"][
        "secret"
    ]
    confirmed = requests.put(url, json={"totp": pyotp.TOTP(secret).now()}, headers=headers).json()
    with pytest.raises(HmdpError) as refusal:
        centre.log_in(phone)
    ticket, codes = refusal.value.ticket, confirmed["data"]["recoveryCodes"]
    assert refusal.value.error_code == "second_factor_required"
    with pytest.raises(HmdpError, match="new account cannot"):
        client.login_fresh(ticket)
    token = client.login_second(ticket, recovery_code=codes[0])
    assert token.recovery_codes_left == 9
    assert (client.verify(token).id, bool(token.device)) == (
        client.verify(headers["Authorization"]).id,
        True,
    )
