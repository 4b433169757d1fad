"""Random histories with Redis errors injected, checked against two invariants."""

from functools import partial
from threading import current_thread

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from hmdp.core.errors import Unavailable
from hmdp.sessions.store import Sessions
from tests.support import PASSWORD, at_once, outcome, phones

USERS = phones(2)
users = st.sampled_from(range(len(USERS)))
# Which Redis call of the step fails, and whether it fails before or after it has run.
faults = st.none() | st.tuples(st.integers(0, 9), st.booleans())


class Faulty:
    def __init__(self, store):
        self._real, self.plan = store._on_node, None
        self._thread = current_thread()  # the replay goes on beside it, undisturbed
        store._on_node = self

    def __call__(self, *arguments):
        if self.plan is None or current_thread() is not self._thread:
            return self._real(*arguments)
        countdown, runs_first = self.plan
        self.plan = (countdown - 1, runs_first) if countdown else None
        if countdown:
            return self._real(*arguments)
        if runs_first:
            self._real(*arguments)
        raise Unavailable


@pytest.mark.parametrize("store", ["standalone", "cluster"])
def test_no_live_token_is_outside_its_index_and_no_ended_one_returns(make, store):
    site = make(store, MAX_SESSIONS=3, KEY_V2_PERCENT=50)
    for phone in USERS:
        site.login(phone)
    key, redis, faulty = site.service_key(), site.redis, Faulty(site.services.store)

    def with_fault(plan, call):
        faulty.plan = plan
        try:
            return call()
        finally:
            faulty.plan = None

    class Histories(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            redis.flushall()
            site.sql("UPDATE hmdp_standing SET banned = 0")
            self.live, self.ended = {}, set()

        def end_all(self, user):
            self.ended |= {token for token, (owner, _) in self.live.items() if owner == user}

        def log_in(self, user, code):
            answer = site.try_login(USERS[user], code=code).json
            if answer["success"]:
                token = answer["data"]
                self.live[token] = user, None

        @rule(user=users, fault=faults)
        def login(self, user, fault):
            code = site.code(USERS[user])
            with_fault(fault, lambda: self.log_in(user, code))

        @rule(user=users, verb=st.sampled_from(["kick", "ban", "unban"]), fault=faults)
        def moderate(self, user, verb, fault):
            path = f"/admin/api/users/{user + 1}/{verb}"
            if outcome(with_fault(fault, lambda: site.post(path, key))) == "ok" and verb != "unban":
                self.end_all(user)

        @rule(user=users)
        def ban_during_a_login(self, user):
            code, path = site.code(USERS[user]), f"/admin/api/users/{user + 1}/ban"
            at_once([lambda: self.log_in(user, code), lambda: site.post(path, key)])
            self.end_all(user)

        @rule(index=st.integers(0, 9), verb=st.sampled_from(["logout", "rename"]), fault=faults)
        def use(self, index, verb, fault):
            for token in list(self.live)[index % (len(self.live) or 1) :][:1]:
                if verb == "rename":
                    with_fault(
                        fault, partial(site.call, "PATCH", "/user/me", token, {"nickName": "n"})
                    )
                elif outcome(with_fault(fault, partial(site.post, "/user/logout", token))) == "ok":
                    self.ended.add(token)

        @rule()
        def expire_the_oldest(self):
            for token, (_, ref) in list(self.live.items())[:1]:
                redis.pexpire(site.services[Sessions].redis_key_of(ref), 0)
                self.ended.add(token)

        @invariant()
        def holds(self):
            for token in self.ended:
                assert site.get("/user/me", token).status_code == 401
            for token, (user, _) in list(self.live.items()):
                if site.state(token) == "ok":
                    ref = site.services[Sessions].touch(token).session_key
                    assert redis.zscore(f"login:user:{user + 1}", ref) is not None
                    self.live[token] = user, ref
                else:
                    del self.live[token]
                    self.ended.add(token)

    quick = settings(max_examples=15, stateful_step_count=25, suppress_health_check=HealthCheck)
    run_state_machine_as_test(Histories, settings=quick)


@pytest.mark.parametrize("change", ["password", "phone", "delete"])
def test_a_repeat_finishes_a_revoke_all_that_failed(make, monkeypatch, change):
    site = make()
    own = site.with_password()
    other = site.login()
    new_phone = {"newPhone": USERS[0], "newCode": site.code(USERS[0])}
    request = {
        "password": ("PUT", "/user/password", own, {"password": "x" * 8, "oldPassword": PASSWORD}),
        "phone": ("PUT", "/user/phone", own, {"password": PASSWORD} | new_phone),
        "delete": ("DELETE", "/user/me", own, {"password": PASSWORD}),
    }[change]

    def fail(*_, **__):
        raise Unavailable

    with monkeypatch.context() as patch:
        patch.setattr(site.services[Sessions], "end_all", fail)
        assert site.call(*request).status_code == 503
    assert site.state(other) == "ok"
    assert outcome(site.call(*request)) == "ok"
    assert site.get("/user/me", other).status_code == 401
    assert outcome(site.call(*request)) != "ok"


@pytest.mark.parametrize("event", ["ban", "rename"])
def test_a_change_just_before_a_login_is_indexed_is_not_missed(make, monkeypatch, event):
    site = make()
    own, admin, create = site.login(), site.admin(), site.services[Sessions].create

    change = {
        "ban": partial(site.post, "/admin/api/users/1/ban", admin),
        "rename": partial(site.call, "PATCH", "/user/me", own, {"nickName": "new"}),
    }[event]

    def change_then_create(*arguments):
        at_once([change])  # on a thread of its own, like any other request
        return create(*arguments)

    monkeypatch.setattr(site.services[Sessions], "create", change_then_create)
    response = site.try_login(code=site.code())
    if event == "ban":
        assert outcome(response) == "banned"
        assert site.redis.keys("login:token:*") == [f"login:token:{admin}"]
    else:
        assert site.data("/user/me", response.json["data"])["nickName"] == "new"
