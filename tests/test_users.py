"""`users` and `log_in`, as an application's own code calls them."""

import pytest
from flask import redirect

from hmdp import Refusal, log_in, public, signals, users
from tests.support import OTHER_PHONE, PHONE, REMEMBERED, outcome


def test_get_find_and_create(on_each_database):
    site, heard = on_each_database(SIGN_UP="closed"), []
    signals.registered.connect_via(site.app)(lambda app, user: heard.append(user))
    with site.app.app_context():
        user = users.create("+86 138-0013-8000", " 小鱼 ")
        assert (user.phone, user.nick_name, user.icon) == (PHONE, "小鱼", "")
        assert (user.is_admin, user.banned) == (False, False)
        assert users.get(user.id) == users.find("１３８ 0013 8000") == user
        assert (users.create(PHONE, "another"), heard) == (user, [user])
        assert [users.get(nobody) for nobody in (99, None, "1abc", 10**30)] == [None] * 4
        assert users.find(OTHER_PHONE) is users.find("no phone") is None
        assert PHONE not in repr(user)
        with pytest.raises(AttributeError):
            user.phone = OTHER_PHONE
        site.command("users", "promote", PHONE)
        assert users.get(user.id).is_admin is True
    assert site.data("/user/me", site.login())["nickName"] == "小鱼"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["12345"], "mobile number"), ([PHONE, "x" * 33], "nickname"), ([PHONE, "a\nb"], "nickname")],
)
def test_create_refuses_bad_input(site, arguments, said):
    with site.app.app_context(), pytest.raises(Refusal, match=said):
        users.create(*arguments)
    assert site.sql("SELECT * FROM tb_user") == []


def test_a_deleted_users_id_is_not_given_out_again(on_each_database):
    site = on_each_database()
    # As MySQL 5.7 is after a restart: its counter is below the ids of deleted accounts.
    site.sql(
        "INSERT INTO hmdp_standing (user_id, is_admin, demotions, banned, deleted, profile_edited, "
        "generation) VALUES (1, false, 0, true, true, false, 1)"
    )
    assert site.id_of(site.login()) == 2


def test_log_in_obeys_bans_caps_signals_and_the_audit_trail(either_way):
    site, methods = either_way(MAX_SESSIONS=1), []
    site.app.post("/link/<int:user_id>")(public(lambda user_id: log_in(user_id, "link")))
    first, admin = site.login(), site.admin()
    signals.logged_in.connect_via(site.app)(lambda app, user, method: methods.append(method))
    token = site.post("/link/1", ip="203.0.113.9").text
    assert (site.state(first), site.id_of(token), methods) == ("replaced", 1, ["link"])
    latest = site.data("/user/activity", token)[0]
    assert (latest["action"], latest["ip"]) == ("login", "203.0.113.9")
    site.post("/admin/api/users/1/ban", admin)
    assert (site.state(token), outcome(site.post("/link/1"))) == ("banned", "banned")
    assert outcome(site.post("/link/99")) == "not_found"


def test_log_in_sets_the_cookie_whatever_the_view_says_of_caching(either_way):
    site = either_way()

    @site.app.get("/link")
    @public
    def link():
        log_in(users.create(PHONE).id, "link", remember=True, cookie=True)
        return redirect("/me"), {"Cache-Control": "max-age=60"}

    client = site.app.test_client()
    for _ in range(2):
        answer = client.get("/link")
    assert answer.headers["Cache-Control"] == "no-store"
    assert REMEMBERED in answer.headers["Set-Cookie"]
    assert len(client.get("/user/sessions").json["data"]) == 1


def test_log_in_outside_a_request(site):
    with site.app.app_context():
        token = log_in(users.create(PHONE).id, "script", client="app")
        with pytest.raises(ValueError, match="web or app"):
            log_in(1, "script", client="tv")
    assert [each["client"] for each in site.data("/user/sessions", token)] == ["app"]
