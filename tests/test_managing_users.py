"""Changing users from an application's code, and `hmdp --app`."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from flask import g

from hmdp import Refusal, Refused, admin_required, signals, users
from hmdp.core.errors import Unavailable
from hmdp.sessions.store import Sessions
from tests.servers import PROJECT
from tests.support import ADMIN_PHONE, API, OTHER_PHONE, PHONE, edit, phones, run_hmdp, write

NOTICES = "updated", "phone_changed", "roles_changed", "banned", "unbanned", "deleted"
APPLICATION = """
from flask import Flask
from hmdp import Hmdp, signals

app = Flask(__name__)
app.config["HMDP_URL_PREFIX"] = "/account"
Hmdp(app)
signals.phone_changed.connect(lambda app, user, old_phone: print("heard", old_phone), app)
app.run(port=-1)
"""


def listen(site):
    heard = []
    for name in NOTICES:
        getattr(signals, name).connect(lambda app, n=name, **_: heard.append(n), site.app)
    return heard


def in_a_job(site, work, *arguments, **options):
    def job():
        with site.app.app_context():
            return work(*arguments, **options)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(job).result()


def test_each_has_the_routes_endings_signals_and_audit_entries(on_each_database):
    site = on_each_database()
    token, key, heard = site.login(), site.service_key(), listen(site)
    site.get("/user/1", token)
    for _ in range(2):
        assert in_a_job(site, users.update, "1", nick_name=" 小鱼 ", icon="/a.png").icon == "/a.png"
    card = {"id": 1, "nickName": "小鱼", "icon": "/a.png"}
    assert site.data("/user/me", token) == site.data("/user/1", token) == card

    in_a_job(site, users.set_phone, 1, "+86 139 0013 9000")
    assert site.get("/user/me", token).json["reason"] == "phone_changed"
    for work, told in ((users.kick, "kicked"), (users.ban, "banned")):
        token = site.login(OTHER_PHONE)
        in_a_job(site, work, 1)
        assert site.state(token) == told
    for work in (users.ban, users.unban, users.unban):
        in_a_job(site, work, 1)
    token = site.login(OTHER_PHONE)
    in_a_job(site, users.delete, 1)
    assert site.get("/user/me", token).json["reason"] == "deleted"
    assert site.data("/user/1", site.login(OTHER_PHONE)) is None

    assert heard == ["updated", "phone_changed", "banned", "unbanned", "deleted"]
    actions = [entry["action"] for entry in site.data(f"{API}/audit?actor=application", key)]
    assert actions[::-1] == [
        "edit_profile", "set_phone", "kick", "ban", "ban", "unban", "unban", "delete_account",
    ]  # fmt: skip


def test_the_audit_names_the_requests_user_and_keeps_their_address_from_others(either_way):
    site = either_way()
    site.app.post("/rename", endpoint="a")(lambda: users.update(1, nick_name="x").nick_name)
    site.app.post("/leave", endpoint="b")(lambda: str(users.delete(g.user.id)))
    site.app.post("/boss", endpoint="c")(admin_required(lambda: str(users.delete(g.user.id))))
    token, other, admin = site.login(), site.login(OTHER_PHONE), site.admin()
    assert site.post("/rename", other, ip="203.0.113.9").text == "x"
    assert site.data(f"{API}/audit?user=1", admin)[0]["actor"] == "user:2"
    assert "203.0.113.9" not in site.get("/user/activity", token).text
    assert (site.post("/leave", other).status_code, site.state(other)) == (200, "not_logged_in")
    assert {site.post(path, admin).status_code for path in ("/boss", "/leave")} == {403}


@pytest.mark.parametrize(
    ("work", "arguments", "said"),
    [
        (users.update, {"nick_name": " "}, "nickname"),
        (users.update, {"nick_name": "fine", "icon": "javascript:alert(1)"}, "picture's address"),
        (users.set_phone, {"phone": "12345"}, "not a valid mobile"),
        (users.set_phone, {"phone": ADMIN_PHONE}, "another account"),
        (users.grant, {"role": "Doctor"}, "lower-case"),
        (users.delete, {}, "not today"),
        (users.ban, {"id": 2}, "last admin"),
        *((users.kick, {"id": nobody}, "no such user") for nobody in (99, None, "1abc", True)),
    ],
)
def test_a_refusal_changes_nothing(site, work, arguments, said):
    token, admin, heard = site.login(), site.admin(), listen(site)
    signals.before_delete.connect(Mock(side_effect=Refused("not today")), site.app)
    before = site.data(f"{API}/users", admin), site.data(f"{API}/audit", admin)
    with pytest.raises(Refusal, match=said):
        in_a_job(site, work, **{"id": 1} | arguments)
    assert (site.data(f"{API}/users", admin), site.data(f"{API}/audit", admin)) == before
    assert (heard, site.state(token)) == ([], "ok")


def test_a_committed_change_is_announced_and_finished_although_redis_failed(site, monkeypatch):
    tokens, heard = [site.login(phone) for phone in phones(3)], listen(site)
    site.do_background_work()
    with monkeypatch.context() as broken:
        broken.setattr(site.services[Sessions].index, "keys_of_each", Mock(side_effect=Unavailable))
        for change in ((users.grant, 1, "doctor"), (users.ban, 2), (users.delete, 3)):
            with pytest.raises(Refusal, match="unavailable"):
                in_a_job(site, *change)
    assert heard == ["roles_changed", "banned", "deleted"]
    site.do_background_work()
    assert site.data("/user/me", tokens[0])["roles"] == ["doctor"]
    assert list(map(site.state, tokens[1:])) == ["banned", "not_logged_in"]


def test_a_users_own_edit_sends_updated_only_if_something_differs(site):
    token, heard = site.login(), listen(site)
    for _ in range(2):
        edit(site, token, city="杭州", gender=True, birthday="1990-01-31")
    assert heard == ["updated"]


def test_a_receiver_may_remove_roles_before_a_deletion(site):
    site.login(), site.command("users", "grant", PHONE, "doctor")
    signals.before_delete.connect(lambda app, user: users.revoke(user.id, "doctor"), site.app)
    assert site.command("users", "delete", PHONE).exit_code == 0


def test_pages_of_users(on_each_database):
    with on_each_database().app.app_context():
        for phone in phones(6):
            users.create(phone)
        for user_id, role in [
            (5, "a_b"),
            (2, "a_b"),
            (3, "a_b"),
            (2, "z"),
            (4, "a-b"),
            (1, "a_bc"),
        ]:
            users.grant(user_id, role)
        users.grant(6, "admin"), users.delete(3)

        def ids(**options):
            return [user.id for user in users.page(**options)]

        assert (ids(), ids(after=1, limit=2), ids(after=6)) == ([1, 2, 4, 5, 6], [2, 4], [])
        assert (ids(role="a_b"), ids(role="a_b", after=2), ids(role="admin")) == ([2, 5], [5], [6])
        assert users.page(role="z")[0].roles == {"a_b", "z"}
        with pytest.raises(Refusal, match="role"):
            users.page(role="%")


def test_the_command_deletes_and_names_the_keys_that_still_work(site):
    site.login()
    site.post(f"{API}/services", site.admin(), {"name": "left-behind"})
    assert "last admin" in site.command("users", "delete", ADMIN_PHONE).stderr
    site.command("users", "promote", PHONE)
    assert "left-behind" in site.command("users", "delete", ADMIN_PHONE).stdout
    assert "no such user" in site.command("users", "delete", ADMIN_PHONE).stderr


def test_the_program_loads_an_application_when_asked_and_otherwise_warns(site):
    site.login()
    write("wsgi.py", (PROJECT / "wsgi.py").read_text("utf-8"))
    assert "Warning" not in run_hmdp("users", "enrol-link", PHONE).stderr
    write("clinic.py", APPLICATION)
    bare = run_hmdp("users", "enrol-link", PHONE)
    assert ("hmdp --app clinic.py" in bare.stderr, "/account" in bare.stdout) == (True, False)
    loaded = run_hmdp("--app", "clinic.py", "users", "set-phone", PHONE, OTHER_PHONE)
    assert (f"heard {PHONE}" in loaded.stdout, "Warning" in loaded.stderr) == (True, False)
    write("other.py", "from flask import Flask\napp = Flask(__name__)")
    assert "has no hmdp" in run_hmdp("--app", "other", "users", "search").stderr
