"""Deleting an account."""

from tests.support import OTHER_PHONE, PASSWORD, edit, outcome


def test_deleting_the_account(on_each_database):
    site = on_each_database()
    watcher, here, there = site.login(OTHER_PHONE), site.with_password(), site.login()
    edit(site, here, city="杭州")
    assert site.data("/user/info/2", watcher)
    assert outcome(site.call("DELETE", "/user/me", here)) == "invalid_request"
    pending = site.code()
    assert outcome(site.call("DELETE", "/user/me", here, {"password": PASSWORD})) == "ok"
    assert {site.state(here), site.state(there)} == {"not_logged_in"}
    assert site.data("/user/2", watcher) is site.data("/user/info/2", watcher) is None
    assert outcome(site.try_login(code=pending)) == "wrong_code"
    assert site.sql("SELECT phone FROM tb_user") == [(OTHER_PHONE,)]

    if site.config.get("DATABASE_URL", "").startswith("mysql"):
        site.sql("ALTER TABLE tb_user AUTO_INCREMENT = 1")  # as a restart of MySQL 5.7 does
    assert site.id_of(site.login()) == 3
