"""A user's own data: its download, and what a deletion leaves."""

import re
import tracemalloc
from functools import partial
from unittest.mock import Mock

from sqlalchemy import inspect

from hmdp.accounts import audit
from hmdp.core.errors import Unavailable
from hmdp.core.visitor import Visitor
from tests.factors import App, Passkey
from tests.oidc import Tool
from tests.pictures import photo, upload
from tests.support import OTHER_PHONE, PASSWORD, PHONE, at_once, edit, outcome
from tests.wechat import LOGIN

# What each table that names a user becomes in the download.
PARTS = {
    "tb_user_info": "info",
    "hmdp_standing": "account",
    "hmdp_activity": "account",
    "hmdp_phone_tail": "account",
    "hmdp_audit": "activity",
    "hmdp_consent": "consents",
    "hmdp_ending": "endings",
    "hmdp_enrol_link": "enrolLink",
    "hmdp_totp": "totp",
    "hmdp_recovery_code": "recoveryCodes",
    "hmdp_passkey": "passkeys",
    "hmdp_passkey_offer": "passkeyOfferedAt",
    "hmdp_picture": "pictureUploadedAt",
    "hmdp_wechat": "wechat",
    "hmdp_oidc_grant": "applications",
    "hmdp_oidc_watch": "applications",
    "hmdp_webhook_event": "webhookEvents",
}


def tables_with_users(site):
    schema = inspect(site.services.db.engine)
    names = schema.get_table_names()
    return {n for n in names if "user_id" in (each["name"] for each in schema.get_columns(n))}


def test_the_download_has_everything_and_a_deletion_leaves_no_factor(
    on_each_database, clock, wechat, mock
):
    site = on_each_database(PUBLIC_URL="http://localhost", **wechat.settings)
    mock.reply(410)
    site.command("webhooks", "add", "crm", mock.url)
    site.post(LOGIN, json=wechat.codes_of())
    site.get("/me/passkey/offer", site.login())
    token, stranger = site.with_password(), site.login(OTHER_PHONE)
    edit(site, token, nickName="小鱼", city="杭州", birthday="1990-01-31")
    passkey, app = Passkey(site).add(token), App(site, token, clock)
    Tool(site).log_in(token)
    upload(site, token, photo())
    site.command("users", "enrol-link", PHONE)
    site.sql(
        "INSERT INTO hmdp_consent (user_id, at, terms_url, privacy_url) VALUES (1, 1, '/t', '')"
    )
    for _ in range(21):  # more than a page
        site.post("/user/logout", passkey.log_in())

    assert site.get("/user/export").status_code == 401
    answer = site.get("/user/export", token)
    exported = answer.json["data"]
    assert answer.headers["Content-Disposition"].startswith("attachment")
    assert tables_with_users(site) == PARTS.keys()
    assert [part for part in (*PARTS.values(), "sessions", "messages") if not exported[part]] == []
    assert (
        exported["account"].items()
        >= {"phone": PHONE, "nickName": "小鱼", "hasPassword": True}.items()
    )
    assert exported["activity"][0]["action"] == "export"
    assert exported["info"]["birthday"] == "1990-01-31"
    assert [(len(exported["activity"]),)] == site.sql(
        "SELECT COUNT(*) FROM hmdp_audit WHERE user_id = 1"
    )
    [(hashed,)] = site.sql("SELECT password FROM tb_user WHERE id = 1")
    assert not any(secret in answer.text for secret in (hashed, token, app.secret, OTHER_PHONE))
    assert "小鱼" not in str(site.data("/user/export", stranger))

    english = site.get("/me/data", token, headers={"Accept-Language": "en"}).text
    labels = set(re.findall("<(?:th|h2)>(.*?)<", english))
    assert {"Mobile number", "Passkeys", "Applications that you logged in to"} < labels
    assert [label for label in labels if label[0].islower()] == []  # as our own names begin
    assert (english.count("<li>"), PHONE in english) == (len(exported["activity"]) + 1, True)

    assert outcome(site.call("DELETE", "/user/me", token, {"password": PASSWORD})) == "ok"
    left = {name for name in PARTS if site.sql(f"SELECT * FROM {name} WHERE user_id = 1")}
    assert left == {"hmdp_standing", "hmdp_audit", "hmdp_ending", "hmdp_webhook_event"}
    assert outcome(passkey.try_login()) == "wrong_code"
    assert site.login()


def with_activity(site, count):
    token = site.login()
    with site.services.db.transaction() as tx:
        audit.save(tx, [audit.new_entry("kick", 1, Visitor(), str(n)) for n in range(count)])
    return token


def test_long_downloads_at_once_are_whole_and_in_order(on_each_database):
    site = on_each_database()
    for answer in at_once([partial(site.get, "/user/export", with_activity(site, 1200))] * 8):
        kicks = [e["detail"] for e in answer.json["data"]["activity"] if e["action"] == "kick"]
        assert kicks == [str(n) for n in reversed(range(1200))]


def test_a_download_is_never_in_memory_as_a_whole(site):
    token = with_activity(site, 8000)
    tracemalloc.start()
    try:
        with site.get("/user/export", token) as answer:
            assert sum(map(len, answer.response)) == answer.content_length
        assert tracemalloc.get_traced_memory()[1] < 3_000_000  # the rows alone would take 4 MB
    finally:
        tracemalloc.stop()


def test_each_user_has_a_limit_that_a_failure_does_not_use_up(make, clock, monkeypatch):
    site = make(LIMIT_EXPORT="2/minute")
    token, other = site.login(), site.login(OTHER_PHONE)
    with monkeypatch.context() as broken:
        broken.setattr(site.services.db, "pages", Mock(side_effect=Unavailable))
        assert site.get("/user/export", token).status_code == 503
    answers = [site.get("/user/export", each) for each in (token, token, token, other)]
    assert list(map(outcome, answers)) == ["ok", "ok", "rate_limited", "ok"]
    assert site.sql("SELECT count(*) FROM hmdp_audit WHERE action = 'export'") == [(4,)]
    clock.shift(answers[2].json["retryAfter"])
    assert outcome(site.get("/user/export", token)) == "ok"
