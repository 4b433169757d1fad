"""An application's own roles, and who may give them."""

from copy import deepcopy
from dataclasses import asdict
from functools import partial

import pytest
from flask import g, jsonify

from hmdp import Refusal, public, role_required, signals, users
from tests.relay import Relay
from tests.servers import eventually
from tests.support import (
    ADMIN_PHONE,
    API,
    HTML,
    OTHER_PHONE,
    PHONE,
    at_once,
    edit,
    just_before_the_transaction,
    outcome,
    phones,
    run_hmdp,
    status,
)


def roles_of(site, token):
    return site.data("/user/me", token).get("roles", [])


def change(site, method, role, credential, user_id=1):
    return site.call(method, f"{API}/users/{user_id}/roles/{role}", credential)


def test_a_role_works_at_once_and_its_removal_ends_the_sessions(on_each_store):
    site = on_each_store()
    site.app.get("/ward")(role_required("doctor", "nurse")(lambda: sorted(g.user.roles)))
    token, other, admin = site.login(), site.login(OTHER_PHONE), site.admin()
    assert "roles" not in site.data("/user/me", token)
    assert (site.get("/ward", token).status_code, site.get("/ward").status_code) == (403, 401)

    for role in ("nurse", "doctor", "nurse"):
        assert outcome(change(site, "PUT", role, admin)) == "ok"
    both = ["doctor", "nurse"]
    assert site.get("/ward", token).json == roles_of(site, site.login()) == both
    assert edit(site, token, nickName="n").json["data"] == site.data("/user/me", token)
    assert site.data(f"{API}/users/1", admin)["roles"] == both
    assert [user["id"] for user in site.data(f"{API}/users?q=role:Nurse", admin)] == [1]
    assert "roles" not in site.data("/user/1", other)
    assert [site.get("/ward", each).status_code for each in (other, admin)] == [403, 403]

    assert outcome(change(site, "DELETE", "doctor", admin)) == "ok"
    assert site.state(token) == "kicked"
    assert outcome(change(site, "DELETE", "doctor", admin)) == "ok"
    assert roles_of(site, site.login()) == ["nurse"]
    entries = site.data(f"{API}/audit?user=1&actor=admin", admin)
    assert [(e["action"], e["detail"], e["actor"]) for e in entries] == [
        ("revoke_role", "doctor", "admin:3"),
        ("grant_role", "doctor", "admin:3"),
        ("grant_role", "nurse", "admin:3"),
    ]


def test_verify_names_the_roles_and_can_require_one(site):
    token = site.login()
    assert "X-User-Roles" not in site.get("/auth/verify", token).headers
    for role in ("nurse", "doctor"):
        site.command("users", "grant", PHONE, role)
    answer = site.get("/auth/verify", token)
    assert answer.headers["X-User-Roles"] == "doctor,nurse"
    assert answer.json == site.get("/user/me", token).json
    queries = {"role=doctor": 200, "role=boss,%20nurse": 200, "page=2": 200, "role=doc": 403}
    queries |= {"role=": 403, "role=admin": 403, "role=boss&role=doctor": 403, "role=%ff": 403}
    assert {q: site.get(f"/auth/verify?{q}", token).status_code for q in queries} == queries
    assert site.get("/auth/verify?role=doctor").status_code == 401


def test_the_decorator_guards_in_any_order_and_on_a_public_path(either_way):
    site = either_way(PUBLIC_PATHS=["/*"])

    @role_required("doctor")
    @role_required("night")
    @site.app.get("/above")
    def above():
        return "in"

    @site.app.get("/below")
    @public
    @role_required("doctor")
    @role_required("night")
    def below():
        return "in"

    token = site.login()
    for verb, role, expected in [("grant", "night", 403), ("grant", "doctor", 200)]:
        site.command("users", verb, PHONE, role)
        assert {site.get(path, token).status_code for path in ("/above", "/below")} == {expected}
    site.command("users", "revoke", PHONE, "night")
    assert {site.get(path, site.login()).status_code for path in ("/above", "/below")} == {403}
    assert site.get("/above", headers=HTML).location.startswith("/login?")
    for wrong in ((), ("Doctor",), (above,), (["doctor"],)):
        with pytest.raises(ValueError, match="role_required"):
            role_required(*wrong)


def test_names_and_their_number_are_limited(on_each_database):
    site = on_each_database()
    token, admin = site.login(), site.admin()
    for name in ("Doctor", "a b", "a,b", "1st", "医生", "x" * 33, "doctor%0A"):
        assert outcome(change(site, "PUT", name, admin)) == "invalid_request"
    names = [f"{'r' * 30}{number:02d}" for number in range(24)]
    outcomes = at_once(partial(change, site, "PUT", name, admin) for name in names)
    assert sorted(map(outcome, outcomes)) == ["invalid_request"] * 4 + ["ok"] * 20
    assert len(roles_of(site, token)) == 20
    assert outcome(change(site, "PUT", "doctor", admin, user_id=99)) == "not_found"


def test_only_the_new_scope_changes_users_and_no_key_touches_our_roles(site):
    site.login(), site.login(OTHER_PHONE), site.admin()
    site.command("users", "grant", OTHER_PHONE, "support")
    for scope in ("admin", "metrics", "phones", "support"):
        key = site.service_key(scope, "--scope", scope)
        tries = [change(site, method, "doctor", key) for method in ("PUT", "DELETE")]
        tries += [site.post(f"{API}/users/1/roles", key, {"role": "doctor"})]
        tries += [site.call("DELETE", f"{API}/users/1", key)]
        assert set(map(outcome, tries)) == {"forbidden"}
    key = site.service_key("crm", "--scope", "users")
    tries = [change(site, "PUT", role, key) for role in ("admin", "support")]
    tries += [change(site, "DELETE", "support", key, 2), change(site, "DELETE", "admin", key, 3)]
    tries += [site.call("DELETE", f"{API}/users/{user_id}", key) for user_id in (2, 3)]
    tries += [site.post(f"{API}/users/1/ban", key), site.get(f"{API}/users", key)]
    assert set(map(outcome, tries)) == {"forbidden"}
    assert site.data(f"{API}/users/1", key)["roles"] == []
    assert outcome(change(site, "PUT", "doctor", key)) == "ok"
    assert outcome(site.call("DELETE", f"{API}/users/1", key)) == "ok"
    assert outcome(site.get(f"{API}/users/1", key)) == "not_found"


def test_a_session_names_admin_only_while_it_has_those_rights(site):
    before = site.login(ADMIN_PHONE)
    admin = site.admin()
    assert (roles_of(site, before), roles_of(site, admin)) == ([], ["admin"])
    assert outcome(change(site, "DELETE", "admin", admin)) == "forbidden"  # the last one
    assert outcome(site.call("DELETE", f"{API}/users/1", admin)) == "forbidden"
    for verb in ("revoke", "grant"):
        assert site.command("users", verb, ADMIN_PHONE, "admin").exit_code == 0
        assert roles_of(site, admin) == []
        assert site.get("/auth/verify?role=admin", admin).status_code == 403


def test_two_admins_cannot_remove_each_other(on_each_database):
    site = on_each_database()
    for phone in (PHONE, OTHER_PHONE):
        site.login(phone)
        site.command("users", "promote", phone)
    first, second = site.login(), site.login(OTHER_PHONE)
    demotion = partial(change, site, "DELETE", "admin", first, 2)
    deletion = partial(site.call, "DELETE", f"{API}/users/1", second)
    assert list(map(outcome, at_once([demotion, deletion]))).count("ok") == 1
    assert site.sql("SELECT count(*) FROM hmdp_standing WHERE is_admin") == [(1,)]


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_a_login_that_races_a_change_never_has_the_old_roles(site, monkeypatch, method):
    site.login()
    admin, code = site.admin(), site.code()
    site.command("users", "grant" if method == "DELETE" else "revoke", PHONE, "doctor")
    just_before_the_transaction(site, monkeypatch, partial(change, site, method, "doctor", admin))
    answer = site.try_login(code=code)
    if method == "DELETE":
        assert outcome(answer) == "wrong_code"
        answer = site.try_login(code=code)
    assert roles_of(site, answer.json["data"]) == (["doctor"] if method == "PUT" else [])


def test_both_changes_outlast_a_redis_that_forgets_them(make, snapshots):
    site = make(REDIS_URL=snapshots.url)
    leaver, joiner = site.login(), site.login(OTHER_PHONE)
    site.command("users", "grant", PHONE, "doctor")
    snapshots.client.save()
    site.command("users", "revoke", PHONE, "doctor")
    site.command("users", "grant", OTHER_PHONE, "doctor")
    snapshots.crash()

    def answers():
        return [site.get("/auth/verify?role=doctor", t).status_code for t in (leaver, joiner)]

    eventually(lambda: answers() == [401, 200], 2)


def test_many_new_roles_are_replayed_together_and_hold_up_no_removal(make, stack, own_redis):
    redis = stack(Relay(own_redis.port))
    site = make(REDIS_URL=redis.in_place_of_the_server(own_redis.url))
    tokens = [site.login(phone) for phone in phones(30)]
    site.do_background_work()
    with site.app.app_context():
        for user_id in range(1, 31):
            users.grant(user_id, "doctor")
    for token in tokens:  # as after a failover
        own_redis.client.hset(f"login:token:{token}", "rl", "")
    before = redis.round_trips
    site.do_background_work()
    assert redis.round_trips - before < 30
    assert all(roles_of(site, token) == ["doctor"] for token in tokens)


def test_a_command_reaches_the_embedded_store_of_a_running_server(site):
    token = site.login()
    assert run_hmdp("users", "grant", PHONE, "doctor").stdout == "Granted.\n"
    eventually(lambda: roles_of(site, token) == ["doctor"], 2)
    assert site.data("/user/export", token)["endings"] == []


def test_a_check_is_one_round_trip_and_needs_no_database(make, stack, own_redis, mariadb):
    redis, database = stack(Relay(own_redis.port)), stack(Relay(mariadb.port))
    site = make(
        REDIS_URL=redis.in_place_of_the_server(own_redis.url),
        DATABASE_URL=database.in_place_of_the_server(mariadb.new_database()),
    )
    site.command("db", "upgrade")
    site.app.get("/ward")(role_required("doctor")(lambda: "in"))
    token, admin = site.login(), site.admin()
    site.command("users", "grant", PHONE, "doctor")
    site.stop_background_work()
    assert status(site, token) == 200
    before = redis.round_trips, database.round_trips
    assert {site.get(p, token).status_code for p in ("/ward", "/auth/verify?role=doctor")} == {200}
    assert (redis.round_trips - before[0], database.round_trips - before[1]) == (2, 0)

    mariadb.query("DROP DATABASE hmdp")
    assert (roles_of(site, token), roles_of(site, admin)) == (["doctor"], [])
    assert site.get("/auth/verify?role=admin", admin).status_code >= 500


def test_a_java_session_gets_the_roles_and_cannot_bring_its_own(site):
    site.login(), site.login(OTHER_PHONE)
    site.command("users", "grant", PHONE, "doctor")
    checks = [partial(roles_of, site, site.java_session(1, rl="boss"))] * 6
    assert at_once(checks) == [["doctor"]] * 6
    assert roles_of(site, site.java_session(2, "b" * 32, rl="boss")) == []


def test_records_have_roles_and_still_become_json(site):
    heard = []
    signals.roles_changed.connect_via(site.app)(lambda app, user: heard.append(user.roles))
    with site.app.app_context():
        user_id = users.create(PHONE).id
        for role in ("doctor", "doctor", "admin"):
            users.grant(user_id, role)
        with pytest.raises(Refusal, match="last admin"):
            users.revoke(user_id, "admin")
        users.revoke(user_id, "doctor")
        user = users.get(user_id)
        assert heard == [{"doctor"}, {"doctor", "admin"}, {"admin"}]
        assert (type(user.roles), user.is_admin) == (frozenset, True)
        assert jsonify(user).json == asdict(user)


def test_g_user_can_still_be_copied_and_become_json(site):
    site.app.get("/copy")(lambda: [sorted(deepcopy(g.user).roles), sorted(g.user.roles), g.user])
    copied, own, user = site.get("/copy", site.admin()).json
    assert (copied, own, user["id"]) == (["admin"], ["admin"], 1)
