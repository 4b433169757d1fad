"""`hmdp.testing`, beside a production .env."""

from pathlib import Path

import pytest

from hmdp import Hmdp, create_app, testing
from tests.support import OTHER_PHONE, PHONE, new_host, outcome, write


@pytest.fixture(autouse=True)
def production_dotenv(mock, tmp_path):
    settings = {
        "ENV": "production",
        "SECRET_KEY": "secret",
        "REDIS_URL": f"unix://{tmp_path}/redis.sock",
        "DATABASE_URL": f"sqlite:///{tmp_path}/live.db",
        "PUBLIC_URL": "https://shop.test/account",
        "TRUSTED_PROXIES": 1,
        "SMS_PROVIDERS": "webhook",
        "SMS_WEBHOOK_URL": mock.url,
        "SMS_WEBHOOK_SECRET": "secret",
        "LIMIT_SEND_SITE": "1/day",
    }
    write(".env", "".join(f"HMDP_{name}={value}\n" for name, value in settings.items()))


def with_extension(config):
    Hmdp(app := new_host(**config))
    return app


@pytest.mark.parametrize("build", [create_app, with_extension])
def test_config_reaches_nothing_real(build, mock):
    for phone in (PHONE, OTHER_PHONE):
        client = build(testing.config()).test_client()
        assert testing.log_in(client, phone).id == 1  # each has a database of its own
        assert {outcome(client.post("/user/me/code")) for _ in range(12)} == {"ok"}
    assert (mock.requests, [file.name for file in Path().iterdir()]) == ([], [".env"])


@pytest.mark.parametrize("more", [{}, {"SERVER_NAME": "shop.test:8000"}])
def test_log_in_whatever_the_sites_rules(more):
    rules = {"SIGN_UP": "closed", "TERMS_URL": "/terms"}
    client = create_app(testing.config() | rules | more).test_client()
    for admin, status in ((False, 403), (True, 200), (False, 403)):
        user = testing.log_in(client, admin=admin)
        assert (user.phone, user.is_admin) == (PHONE, admin)
        assert client.get("/admin").status_code == status
    client.post("/user/logout")
    assert client.get("/user/me").status_code == 401


@pytest.mark.parametrize("build", [create_app, with_extension])
def test_testing_against_production_warns_and_log_in_refuses(build, caplog):
    client = build({"TESTING": True}).test_client()
    assert "TESTING is on with ENV=production" in caplog.text
    with pytest.raises(RuntimeError, match=r"testing\.config"):
        testing.log_in(client, admin=True)


def test_it_also_warns_when_testing_is_set_afterwards(caplog):
    app = create_app()
    app.config.update(TESTING=True)
    app.test_client().get("/healthz")
    assert "TESTING is on with ENV=production" in caplog.text


def test_log_in_sets_roles_if_it_is_given_any():
    client = create_app(testing.config()).test_client()
    for options, roles in [
        ({"roles": ["doctor", "support"]}, ["doctor", "support"]),
        ({"admin": True}, ["admin", "doctor", "support"]),
        ({"roles": ["nurse"]}, ["nurse"]),
    ]:
        assert testing.log_in(client, **options).roles == set(roles)
        assert client.get("/user/me").json["data"]["roles"] == roles
