"""A user's own data: its download, and what a deletion leaves."""

from sqlalchemy import inspect

from tests.factors import App, Passkey
from tests.oidc import Tool
from tests.support import OTHER_PHONE, PASSWORD, PHONE, edit, outcome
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
    "hmdp_wechat": "wechat",
    "hmdp_oidc_grant": "applications",
    "hmdp_oidc_watch": "applications",
}


def tables_with_users(site):
    schema = inspect(site.services.db.engine)
    names = schema.get_table_names()
    return {n for n in names if "user_id" in (each["name"] for each in schema.get_columns(n))}


def test_the_download_has_everything_and_a_deletion_leaves_no_factor(
    on_each_database, clock, wechat
):
    site = on_each_database(PUBLIC_URL="http://localhost", **wechat.settings)
    site.post(LOGIN, json=wechat.codes_of())
    site.get("/me/passkey/offer", site.login())
    token, stranger = site.with_password(), site.login(OTHER_PHONE)
    edit(site, token, nickName="小鱼", city="杭州", birthday="1990-01-31")
    passkey, app = Passkey(site).add(token), App(site, token, clock)
    Tool(site).log_in(token)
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

    assert outcome(site.call("DELETE", "/user/me", token, {"password": PASSWORD})) == "ok"
    left = {name for name in PARTS if site.sql(f"SELECT * FROM {name} WHERE user_id = 1")}
    assert left == {"hmdp_standing", "hmdp_audit", "hmdp_ending"}
    assert outcome(passkey.try_login()) == "wrong_code"
    assert site.login()
