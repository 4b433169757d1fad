import re
import stat
from pathlib import Path
from string import Formatter

import pytest

from hmdp import create_app
from hmdp.core.settings import SettingsError, parsers
from hmdp.core.texts import BUILT_IN
from tests import manual
from tests.support import outcome, run_hmdp

PRODUCTION = {
    "ENV": "production",
    "SECRET_KEY": "secret",
    "REDIS_URL": "unix:///nonexistent/redis.sock",
    "DATABASE_URL": "sqlite:///production.db",
    "PUBLIC_URL": "https://login.test",
    "TRUSTED_PROXIES": 0,
    "SMS_PROVIDERS": "webhook",
    "SMS_WEBHOOK_URL": "https://gateway.test",
    "SMS_WEBHOOK_SECRET": "123456",
}


def test_later_sources_win(make, monkeypatch):
    def cooldown(**mapping):
        return make(send_limits=True, **mapping).send().json["retryAfter"]

    Path("config.py").write_text("CODE_COOLDOWN = 1")
    assert cooldown() == 1
    Path(".env").write_text("HMDP_CODE_COOLDOWN=2", encoding="utf-8-sig")
    assert cooldown() == 2
    monkeypatch.setenv("HMDP_CODE_COOLDOWN", "3")
    assert cooldown() == 3
    assert cooldown(CODE_COOLDOWN=4) == 4


def test_values_are_read_by_declared_type(make, monkeypatch):
    monkeypatch.setenv("HMDP_STRICT_STATUS", "False")
    monkeypatch.setenv("HMDP_SECRET_KEY", "012345")
    monkeypatch.setenv("HMDP_LIMIT_SEND_PHONE", "")
    monkeypatch.setenv("HMDP_DEBUG", "False")
    site = make(send_limits=True, CODE_COOLDOWN=0)
    assert not site.app.debug
    assert site.send("1").status_code == 200
    assert site.app.secret_key == "012345"
    assert {outcome(site.send()) for _ in range(12)} == {"ok"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ENV", "prod"),
        ("CODE_TTL", "2m"),
        ("CODE_TTL", 0),
        ("CODE_TTL", True),
        ("TTL_JITTER", "nan"),
        ("RENEW_BELOW", 2),
        ("KEY_V2_PERCENT", 101),
        ("STRICT_STATUS", "maybe"),
        ("LIMIT_SEND_IP", "5/fortnight"),
        ("LIMIT_SEND_IP", "0/day"),
        ("REGIONS", "China"),
        ("REGIONS", ""),
        *(("PUBLIC_PATHS", each) for each in ("shop/*", "/shop*", "/*/reviews", "/a/<id>")),
        *(("URL_PREFIX", each) for each in ("/<x>", "/a/../b", "https://a.test/b")),
        *(("LOGO_URL", each) for each in ("logo.png", "javascript:1", "//a.test/b.png")),
        *(("ACCENT_COLOR", each) for each in ("green", "#12345", "#fff;}")),
        ("TEXTS_PATH", "nowhere"),
        ("SITE_RESERVE", "20%"),
        ("CHALLENGE", "on"),
        ("SMS_RECEIPT_SECRET", "hunter2/+="),
        *(
            ("TEST_PHONES", each)
            for each in (
                "13800138000:hunter2:2030-01-01",
                "13800138000:123456",
                "13800138000:123456:2030-02-30",
                "1380013:123456:2030-01-01",
                "13800138000:123456:2030-01-01,+8613800138000:654321:2030-01-01",
            )
        ),
        ("SIGN_UP", "invite"),
        ("PROFILE_VISIBILITY", "private"),
        ("SMS_PROVIDERS", "pigeon"),
        ("PUBLIC_URL", "login.test"),
        ("PUBLIC_URL", "https://a:b"),
        *(("CORS_ORIGINS", each) for each in ("*", "null", "file://a", "capacitor://*")),
        *(("TOKEN_PREFIX", f"login:{each}:") for each in ("{a}", "*", "?", "[a]", "\\", "a b")),
        ("DATABASE_URL", "sqlite:////nonexistent/x.db"),
        ("INSTANCE_PATH", "/dev/null/x"),
        ("DATABASE_URL", "nonsense"),
        ("DATABASE_URL", "mysql://u:hunter2@127.0.0.1/d"),
        *(
            ("REDIS_URL", url)
            for url in (
                "localhost:6379",
                "redis://:hunter2@127.0.0.1:x",
                "redis://127.0.0.1/one",
                "redis://127.0.0.1?typo=1",
                "redis+sentinel://127.0.0.1:1",
                "redis+cluster://127.0.0.1:1/3",
            )
        ),
    ],
)
def test_a_bad_value_stops_start_up_by_name(name, value):
    with pytest.raises(SettingsError, match=name) as refusal:
        create_app({"ENV": "demo", name: value})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url", ["redis+cluster://[::1]:7000,[::1]:7001", "redis+sentinel://127.0.0.1,[::1]/hmdp"]
)
def test_a_redis_url_may_list_ipv6_hosts(url):
    app = create_app({"ENV": "demo", "REDIS_URL": url})
    assert app.test_client().get("/healthz").status_code == 200


def test_a_misspelt_name_is_pointed_out(make, caplog):
    make(SESION_TTL=5)
    assert "Did you mean SESSION_TTL?" in caplog.text


@pytest.mark.parametrize("name", PRODUCTION)
def test_production_needs_each_of_these(name):
    assert create_app(PRODUCTION).test_client().get("/healthz").status_code == 200
    with pytest.raises(SettingsError, match=name):
        create_app({key: value for key, value in PRODUCTION.items() if key != name})


def test_serve_refuses_plainly(mock):
    for arguments, settings, expected in (
        ((), {}, "ENV"),
        (("--workers", "2"), {"ENV": "demo"}, "REDIS_URL"),
        (("--host", "localhost", "--port", str(mock.server_port)), {"ENV": "demo"}, "in use"),
        ((), PRODUCTION, "hmdp db upgrade"),
        ((), {"CODE_TTL": "x"}, "CODE_TTL"),
    ):
        result = run_hmdp("serve", *arguments, **settings)
        assert result.returncode == 1
        assert expected in result.stderr
        assert "Traceback" not in result.stderr


def test_the_embedded_store_says_so_and_refuses_other_servers_workers(make, caplog):
    site = make()
    assert "embedded store" in caplog.text
    assert site.get("/", multiprocess=True).status_code == 503


def test_the_demo_starts_on_the_schema_of_a_newer_release(make):
    make().sql("UPDATE hmdp_alembic_version SET version_num = '9999'")
    assert make().get("/readyz").status_code == 200


def test_the_secret_key_is_generated_once_and_kept_private(make):
    assert make().app.secret_key == make().app.secret_key
    assert stat.S_IMODE(Path("instance/secret_key").stat().st_mode) == 0o600


def test_both_languages_have_the_same_texts():
    def outline(texts):
        return {
            name: {gap for _, gap, _, _ in Formatter().parse(text) if gap}
            for name, text in texts.items()
        }

    assert outline(BUILT_IN.by_language["zh"]) == outline(BUILT_IN.by_language["en"])


def test_the_docs_name_every_setting():
    docs = manual.text("docs/settings.md") + manual.text("docs/sms.md")
    assert [name for name in parsers() if not re.search(f"(`|HMDP_){name}[`=]", docs)] == []
