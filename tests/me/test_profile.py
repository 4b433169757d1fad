"""Editing profiles, and their cache."""

from functools import partial

import pytest
from sqlalchemy import event

from tests.support import OTHER_PHONE, at_once, edit, just_before_the_transaction, outcome


def test_an_edit_shows_on_every_device_and_revives_none(on_each_store):
    site = on_each_store()
    expired, here, there = site.login(), site.login(), site.login()
    site.redis.delete(f"login:token:{expired}")
    assert site.data("/user/info/1", here) is None
    card = {"id": 1, "nickName": "🐟" * 32, "icon": "https://cdn.test/" + "a" * 200}
    details = {"city": "杭州", "introduce": "a\nb", "gender": True, "birthday": "1990-01-31"}
    assert edit(site, here, **card | details | {"id": 7, "fans": 9}).json["data"] == card
    assert site.data("/user/me", there) == site.data("/user/1", there) == card
    untouched = {"userId": 1, "fans": 0, "followee": 0, "credits": 0, "level": False}
    assert site.data("/user/info/1", there) == details | untouched
    assert not site.redis.exists(f"login:token:{expired}")

    edit(site, here, gender=None, birthday="", introduce=None, icon=None)
    assert site.data("/user/info/1", there) == {"city": "杭州"} | untouched
    assert site.data("/user/me", there) == card | {"icon": ""}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("nickName", each) for each in ("", " \u200b", "a" * 33, "a\nb", "\x1b[2J", None, 5)),
        *(("icon", each) for each in ("javascript:1", "data:,", "//evil.test/a", "/\\evil.test")),
        *(("nickName", each) for each in ("\u3164", "\u2800\u115f", "\ufe0f\u0301")),
        *(("icon", each) for each in ("https://", "cdn.example.com", "cdn.example.com/a.png")),
        ("icon", "/" + "a" * 255),
        ("city", "a" * 65),
        ("gender", "x"),
        *(("birthday", each) for each in ("1990-02-30", "2999-01-01", 1990)),
        ("gender", []),
    ],
)
def test_a_bad_edit_changes_nothing(site, field, value):
    token = site.login()
    before = site.data("/user/me", token)
    response = edit(site, token, **{"nickName": "fine", field: value})
    assert (outcome(response), response.headers["X-Error-Field"]) == ("invalid_request", field)
    assert site.data("/user/me", token) == before


def test_simultaneous_edits_leave_sessions_agreeing_with_the_database(on_each_database):
    site = on_each_database()
    tokens = [site.login() for _ in range(8)]
    edits = at_once(partial(edit, site, token, nickName=token, city="x") for token in tokens)
    assert set(map(outcome, edits)) == {"ok"}
    [(stored,)] = site.sql("SELECT nick_name FROM tb_user")
    assert {site.data("/user/me", token)["nickName"] for token in tokens} == {stored}


@pytest.mark.external
def test_100_misses_make_one_query(make):
    site = make("standalone")
    token, queries = site.login(), []
    site.stop_background_work()
    event.listen(site.services.db.engine, "before_cursor_execute", lambda *_: queries.append(1))
    for path in ("/user/1", "/user/999"):
        queries.clear()
        assert set(map(outcome, at_once([partial(site.get, path, token)] * 100))) == {"ok"}
        assert len(queries) == 1
    assert 590 <= site.redis.ttl("login:cache:user:1") <= 630
    assert site.redis.ttl("login:cache:user:999") <= 31


@pytest.mark.external
def test_other_nodes_see_edits_and_registrations_within_two_seconds(make, clock):
    here, there = make("standalone"), make("standalone")
    token = here.login()
    assert there.data("/user/1", token)
    assert there.data("/user/2", token) is None
    edit(here, token, nickName="new")
    here.login(OTHER_PHONE)
    assert there.data("/user/1", token)["nickName"] != "new"  # still in that process's cache
    clock.shift(1.01)
    assert there.data("/user/1", token)["nickName"] == "new"
    assert there.data("/user/2", token)["id"] == 2


def test_an_edit_that_a_deletion_overtakes_leaves_no_details(on_each_database, monkeypatch):
    site = on_each_database()
    here, there = site.login(), site.login()
    delete = partial(site.call, "DELETE", "/user/me", there, {"code": site.code()})
    just_before_the_transaction(site, monkeypatch, delete)
    assert outcome(edit(site, here, city="杭州")) == "not_found"
    assert site.sql("SELECT * FROM tb_user_info") == []


@pytest.mark.parametrize(("visibility", "city"), [("users", "杭州"), ("own", None)])
def test_private_profiles(make, visibility, city):
    site = make(PROFILE_VISIBILITY=visibility)
    own, other = site.login(), site.login(OTHER_PHONE)
    edit(site, own, city="杭州")
    assert site.data("/user/info/1", own)["city"] == "杭州"
    assert (site.data("/user/info/1", other) or {}).get("city") == city
    assert site.data("/user/1", other)["id"] == 1
