"""The narrow moments in which a revocation could be lost, or a newer login ended."""

import os
import time

import pytest
from sqlalchemy import insert

from hmdp.core.errors import Unavailable
from hmdp.sessions.revocation.progress import PAGE_SIZE
from hmdp.sessions.revocation.queries import RevocationRow
from hmdp.sessions.revocation.replay import Checkpoints, Replay
from hmdp.sessions.store import Sessions
from tests.servers import eventually
from tests.support import API, OTHER_PHONE, at_once, outcome, stored


@pytest.fixture
def site(make, snapshots):
    """Its replay runs only when the test calls one."""
    site = make(REDIS_URL=snapshots.url)
    site.get("/healthz")
    site.stop_background_work()
    return site


def once_before(monkeypatch, owner, name, event):
    real = getattr(owner, name)

    def overtaken(*arguments):
        monkeypatch.setattr(owner, name, real)
        event()
        return real(*arguments)

    monkeypatch.setattr(owner, name, overtaken)


def test_redis_goes_back_between_a_replays_deletions_and_its_checkpoint(
    site, snapshots, monkeypatch
):
    token = site.login()
    snapshots.client.save()
    site.post("/user/logout", token)
    once_before(monkeypatch, site.services[Checkpoints], "move", snapshots.crash)
    Replay()(site.services)
    assert not stored(snapshots.client, token)


def test_a_checkpoint_that_went_back_does_not_jump_over_what_was_lost(site, snapshots, monkeypatch):
    first, second, replay = site.login(), site.login(), Replay()
    snapshots.client.save()
    site.post("/user/logout", first)
    replay(site.services)
    site.post("/user/logout", second)
    once_before(monkeypatch, site.services[Checkpoints], "move", snapshots.crash)
    for _ in range(2):
        replay(site.services)
    assert not stored(snapshots.client, first, second)


def test_checks_ask_the_database_while_another_worker_replays(
    site, snapshots, make, clock, monkeypatch
):
    ended, kept = site.login(), site.login(OTHER_PHONE)
    # The kept session's own revoke-all, as an earlier release left it: without a row.
    snapshots.client.hdel(f"login:token:{kept}", "sw", "db")
    site.call("DELETE", "/user/sessions", kept)
    site.sql("DELETE FROM hmdp_ending")
    snapshots.client.save()
    others = {"at": int(time.time()), "user_id": 9, "reason": "", "session_id": "0"}
    with site.services.db.transaction() as tx:
        tx.execute(insert(RevocationRow), [others] * 2 * PAGE_SIZE)
    site.post("/user/logout", ended)
    clock.shift(600)
    worker = make(REDIS_URL=snapshots.url)
    worker.get("/healthz")
    worker.stop_background_work()
    snapshots.crash()

    def another_worker_is_first():
        snapshots.client.set(f"login:applied:{site.services.installation_id}:{{0}}", 500, ex=60)

    once_before(monkeypatch, worker.services[Checkpoints], "move", another_worker_is_first)
    Replay()(worker.services)
    assert stored(snapshots.client, ended)
    assert (worker.state(ended), worker.state(kept)) == ("not_logged_in", "ok")


def test_redis_goes_back_between_the_two_steps_of_a_logout(site, snapshots, monkeypatch):
    token = site.login()
    snapshots.client.save()
    once_before(monkeypatch, site.services[Sessions].index, "remove", snapshots.crash)
    assert outcome(site.post("/user/logout", token)) == "ok"
    assert not stored(snapshots.client, token)


def test_a_logout_that_failed_halfway_lasts(site, snapshots, monkeypatch):
    def fail():
        raise Unavailable

    token = site.login()
    snapshots.client.save()
    once_before(monkeypatch, site.services[Sessions].index, "remove", fail)
    assert [site.post("/user/logout", token).status_code for _ in range(2)] == [503, 401]
    snapshots.crash()
    Replay()(site.services)
    assert not stored(snapshots.client, token)


def test_a_kick_during_a_login_does_not_end_it_later(site, monkeypatch):
    key, _ = site.service_key(), site.login()

    def kick():
        at_once([lambda: site.post(f"{API}/users/1/kick", key)])

    once_before(monkeypatch, site.services[Sessions], "create", kick)
    token = site.login()
    Replay()(site.services)
    assert site.state(token) == "ok"


def test_a_kick_while_an_index_entry_is_restored_is_not_missed(site, snapshots, monkeypatch, clock):
    key, token = site.service_key(), site.login()
    snapshots.client.delete("login:user:1")
    clock.shift(30)

    def kick():
        at_once([lambda: site.post(f"{API}/users/1/kick", key)])

    once_before(monkeypatch, site.services[Sessions].index, "add", kick)
    assert site.state(token) == "kicked"


def test_another_databases_user_of_the_same_id_is_spared(site, snapshots, make):
    key, _ = site.service_key(), site.login()
    site.post(f"{API}/users/1/kick", key)
    token = make(REDIS_URL=snapshots.url, INSTANCE_PATH="elsewhere").login()
    Replay()(site.services)
    assert stored(snapshots.client, token)


def test_a_process_that_forks_after_a_request_records_and_replays(site, snapshots):
    site.post("/user/logout", site.login())
    token, client = site.login(), snapshots.client
    if (child := os.fork()) == 0:
        try:
            assert outcome(site.post("/user/logout", token)) == "ok"
            eventually(lambda: client.mget(client.keys("login:applied:*")) == ["2"], 10)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert not stored(client, token)
