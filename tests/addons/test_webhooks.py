"""Other services hear of each change to an account."""

import json
import re
import sys
import threading
from collections import defaultdict
from itertools import count

import pytest
import requests
from standardwebhooks import Webhook

from hmdp import users
from hmdp.addons.webhooks import delivery
from tests import servers
from tests.servers import eventually
from tests.support import (
    API,
    OTHER_PHONE,
    PHONE,
    MockService,
    at_once,
    edit,
    outcome,
    phones,
    write,
)


def add(site, url, *options, name="crm"):
    return site.command("webhooks", "add", name, url, *options).stdout.splitlines()[-1]


def wait_for_the_senders():
    for thread in threading.enumerate():
        if thread.name == "webhooks" and thread.is_alive():
            thread.join(30)


def deliver(site):
    wait_for_the_senders()
    site.do_background_work()
    wait_for_the_senders()


def quiet(site):
    """Leave the sending to `deliver`."""
    site.get("/healthz")
    site.stop_background_work()
    return site


def events(mock):
    return [json.loads(request.body) for request in mock.requests]


def names(mock):
    return [event["data"]["nickName"] for event in events(mock)]


def listed(site):
    return site.command("webhooks", "list").stdout.splitlines()[1].split()[1:4]


def rename(site, user_id, *nicknames):
    with site.app.app_context():
        for nickname in nicknames:
            users.update(user_id, nick_name=nickname)


def test_every_kind_of_change_is_sent_signed_and_in_order(on_each_database, mock, stack, clock):
    site, choosy = quiet(on_each_database()), stack(MockService())
    admin = site.admin()
    secret = add(site, f"{mock.url}/hook?x=1")
    add(site, choosy.url, "--event", "user.phone_changed", "--allow-phone", name="billing")
    edit(site, token := site.login(), nickName="小鱼 🍵")
    move = {"newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE), "code": site.code()}
    site.call("PUT", "/user/phone", token, move)
    site.command("users", "grant", OTHER_PHONE, "doctor")
    for verb in ("ban", "ban", "kick", "unban"):
        site.post(f"{API}/users/2/{verb}", admin)
    site.command("users", "import", write("users.csv", "phone\n13600136000"))
    deliver(site)
    site.call("DELETE", f"{API}/users/2", admin)
    deliver(site)

    sent = [Webhook(secret).verify(each.body, dict(each.headers)) for each in mock.requests]
    kinds = "registered", "updated", "phone_changed", "roles_changed", "banned", "unbanned"
    assert [each["type"] for each in sent] == [f"user.{kind}" for kind in (*kinds, "deleted")]
    data = {"id": 2, "nickName": "小鱼 🍵", "icon": "", "roles": ["doctor"], "banned": True}
    assert (sent[4]["data"], sent[-1]["data"]) == (data, {"id": 2})
    assert (list(sent[0]), sent[0]["timestamp"][-1]) == (["type", "timestamp", "data"], "Z")
    assert len({each.headers["webhook-id"] for each in mock.requests}) == 7
    assert [each["data"]["phone"] for each in events(choosy)] == [OTHER_PHONE]
    assert secret.removeprefix("whsec_") not in str(site.sql("SELECT * FROM hmdp_webhook"))
    assert site.sql("SELECT * FROM hmdp_webhook_event") == []


def test_a_fresh_start_tells_of_both_accounts(make, mock, clock):
    site = quiet(make(DORMANT_AFTER=600))
    site.login()
    add(site, mock.url, "--allow-phone")
    clock.shift(7200)
    site.post("/user/login/fresh", json=site.try_login(code=site.code()).json)
    deliver(site)
    told = {each["type"]: each["data"]["phone"][0] for each in events(mock)}
    assert told == {"user.phone_changed": "x", "user.registered": "1"}


@pytest.mark.answers_500
def test_a_change_and_its_event_are_committed_together_or_not_at_all(site, mock):
    token = quiet(site).login()
    add(site, mock.url)
    site.sql("CREATE TABLE booking (user_id INTEGER REFERENCES tb_user (id))")
    site.sql("INSERT INTO booking VALUES (1)")
    assert "cannot be deleted" in site.command("users", "delete", PHONE).stderr
    deliver(site)
    assert mock.requests == []
    site.sql("DROP TABLE hmdp_webhook_event")
    assert edit(site, token, nickName="lost").status_code == 500
    assert site.sql("SELECT count(*) FROM tb_user WHERE nick_name = 'lost'") == [(0,)]


def test_retries_last_days_and_a_failed_event_keeps_its_place(site, mock, clock, caplog):
    quiet(site).login()
    add(site, f"{mock.url}/?key=hunter2")
    mock.reply(307, Location=f"{mock.url}/elsewhere")
    rename(site, 1, "first", "second")
    for tries, pause in enumerate([*delivery.PAUSES, 86400], 1):
        deliver(site)
        clock.shift(pause - 1)
        deliver(site)
        assert len(mock.requests) == tries
        clock.shift(pause / 10 + 2)
    assert sum(delivery.PAUSES) > 3 * 86400
    assert {(r.path, r.headers["webhook-id"]) for r in mock.requests} == {
        ("/?key=hunter2", mock.requests[0].headers["webhook-id"])
    }
    assert listed(site) == ["on", "0", "2"]
    assert ("That was the last try" in caplog.text, "hunter2" in caplog.text) == (True, False)
    assert "2 failed events" in site.command("doctor").stdout
    admin = site.admin()
    assert 'events{endpoint="crm",state="failed"} 2.0' in site.get("/metrics", admin).text
    page = site.get("/admin/webhooks", admin, headers={"Accept-Language": "en"}).text
    assert ("Failed: 2" in page, "HTTP 307" in page) == (True, True)

    mock.reply(204), mock.requests.clear()
    rename(site, 1, "third")
    deliver(site)
    assert [e["data"]["nickName"] for e in events(mock) if e["data"]["id"] == 1] == [
        "first", "second", "third",
    ]  # fmt: skip


def test_one_users_rejected_event_holds_up_no_other_user(site, mock):
    quiet(site).login(), site.login(OTHER_PHONE)
    add(site, mock.url)
    mock.answer_to = lambda request: (500 if b"poison" in request.body else 200, "", {})
    rename(site, 1, "poison", "behind"), rename(site, 2, "a", "b", "c")
    deliver(site)
    assert (sorted(names(mock)), listed(site)) == (["a", "b", "c", "poison"], ["on", "2", "0"])


def test_410_turns_it_off_and_retry_sends_what_has_gathered(site, mock, clock):
    quiet(site).login()
    add(site, mock.url)
    mock.reply(410)
    for nickname in ("first", "second"):
        rename(site, 1, nickname)
        deliver(site)
        clock.shift(3600)
    assert (names(mock), listed(site)) == (["first"], ["off", "0", "2"])
    mock.reply(200)
    assert site.command("webhooks", "retry", "crm").stdout.endswith(": 2\n")
    deliver(site)
    assert (names(mock), listed(site)) == (["first", "first", "second"], ["on", "0", "0"])


def test_an_overloaded_endpoint_gets_the_rest_that_it_asks_for(site, mock, clock):
    add(quiet(site), mock.url)
    mock.reply(429, **{"Retry-After": "120"})
    with site.app.app_context():
        for phone in phones(20):
            users.create(phone)
    for seconds in (119, 2):
        deliver(site)
        assert len(mock.requests) == 8
        clock.shift(seconds)
    mock.reply(200)
    deliver(site)
    assert listed(site) == ["on", "0", "0"]


def test_a_hung_endpoint_delays_neither_another_nor_a_login(site, mock, stack):
    stuck = stack(MockService())
    stuck.hang()
    add(site, stuck.url, name="stuck"), add(site, mock.url)
    assert {site.state(site.login(phone)) for phone in phones(10)} == {"ok"}
    eventually(lambda: len(mock.requests) == 10, 5)
    assert 0 < len(stuck.requests) <= 8
    stuck.released.set()
    eventually(lambda: len(stuck.requests) == 10)
    wait_for_the_senders()


def test_a_deletion_leaves_only_the_id_and_old_rows_are_pruned(site, mock, clock):
    add(quiet(site), mock.url, "--allow-phone")
    edit(site, token := site.login(), nickName="private")
    site.login(OTHER_PHONE)
    site.call("DELETE", "/user/me", token, {"code": site.code()})
    mock.answer_to = lambda request: (500 if OTHER_PHONE.encode() in request.body else 200, "", {})
    deliver(site)
    assert [(e["type"], e["data"]) for e in events(mock) if e["data"]["id"] == 1] == [
        (f"user.{kind}", {"id": 1}) for kind in ("registered", "updated", "deleted")
    ]
    clock.shift(31 * 86400)
    deliver(site)
    assert listed(site) == ["on", "0", "0"]


def test_the_commands_refuse_bad_input_and_remove_drops_the_queue(site, mock):
    add(quiet(site), mock.url)
    for arguments, said in [
        (["add", "crm", mock.url], "that name already"),
        (["add", "a b", mock.url], "A name has"),
        (["add", "x", "127.0.0.1:9000"], "exact address"),
        (["add", "x", mock.url, "--event", "user.created"], "user.registered"),
        (["retry", "other"], "no such webhook"),
    ]:
        assert said in site.command("webhooks", *arguments).stderr
    site.login()
    assert outcome(site.post(f"{API}/webhooks/crm/retry", site.service_key())) == "forbidden"
    site.command("webhooks", "remove", "crm"), add(site, mock.url)
    deliver(site)
    assert (mock.requests, site.sql("SELECT * FROM hmdp_webhook_event")) == ([], [])


def test_a_backlog_of_several_pages_is_retried_and_removed(site, mock):
    add(quiet(site), mock.url), site.login()
    site.sql(
        "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 1200) "
        "INSERT INTO hmdp_webhook_event "
        "SELECT i, endpoint_id, i, i, type, at, data, 17, 1 << 62 FROM n, hmdp_webhook_event"
    )
    assert listed(site) == ["on", "1", "1199"]
    site.command("webhooks", "retry", "crm")
    assert listed(site) == ["on", "1200", "0"]
    site.command("webhooks", "remove", "crm")
    assert site.sql("SELECT * FROM hmdp_webhook_event") == []


def test_the_secret_outlasts_a_rotation_of_the_key(make, mock):
    secret = add(make(SECRET_KEY="old"), mock.url)
    lost = quiet(make(SECRET_KEY="new"))
    lost.login()
    deliver(lost)
    assert (mock.requests, "needs an old key" in lost.command("doctor").stdout) == ([], True)
    deliver(make(SECRET_KEY="new", OLD_SECRET_KEYS="old"))
    lost.command("webhooks", "retry", "crm")
    deliver(lost)
    assert Webhook(secret).verify(mock.requests[0].body, dict(mock.requests[0].headers))


@pytest.mark.parametrize("store", ["standalone", "postgres"])
def test_racing_changes_and_workers_send_each_event_once_and_in_order(
    make, mock, stack, caplog, store
):
    nodes = [make(store) for _ in range(3)]
    tokens = [nodes[0].login(phone) for phone in phones(3)]
    add(nodes[0], mock.url), add(nodes[0], stack(MockService()).url, name="other")
    for node in nodes:
        node.get("/healthz")

    def grant_some(node, prefix):
        with node.app.app_context():
            for number in range(5):
                for user_id in range(1, len(tokens) + 1):
                    users.grant(user_id, f"{prefix}{number}")

    at_once(lambda n=node, p=p: grant_some(n, p) for node, p in zip(nodes, "abc", strict=True))
    eventually(lambda: not nodes[0].sql("SELECT id FROM hmdp_webhook_event"))
    wait_for_the_senders()
    sizes = defaultdict(list)
    for event in events(mock):
        sizes[event["data"]["id"]].append(len(event["data"]["roles"]))
    assert sizes == {user_id: [*range(1, 16)] for user_id in (1, 2, 3)}
    assert "The database failed" not in caplog.text


@pytest.mark.external
def test_a_worker_is_killed_and_the_receiver_stopped_during_a_stream(make, tmp_path, stack, clock):
    site = quiet(make("standalone", SECRET_KEY="shared"))
    port = servers.free_port()
    secret = add(site, f"http://127.0.0.1:{port}/hmdp")
    example = servers.PROJECT / "examples/webhook_receiver.py"
    command = [sys.executable, "-m", "flask", "--app", example, "run", "-p", port]
    env = servers.environment({}) | {"WEBHOOK_SECRET": secret}
    receiver = stack(servers.Process(command, tmp_path / "receiver", port, env))
    assert requests.post(f"http://127.0.0.1:{port}/hmdp", json={}).status_code == 400
    worker = stack(servers.serve(tmp_path / "worker", **site.config))
    with site.app.app_context():
        ids = [users.create(phone).id for phone in phones(4)]
    numbers = count()

    def stream():
        for number in [next(numbers) for _ in range(5)]:
            for user_id in ids:
                rename(site, user_id, f"n{number}")

    def is_leased():
        return site.sql("SELECT 1 FROM hmdp_webhook WHERE leased_to != ''")

    def heard():
        found = defaultdict(dict)
        for user_id, name in re.findall(r"updated {'id': (\d), 'nickName': '(\w+)'", receiver.log):
            found[int(user_id)][name] = None  # a repeat keeps its first place
        return {user_id: list(own) for user_id, own in found.items()}

    stream()
    eventually(lambda: listed(site) == ["on", "0", "0"] and not is_leased())
    receiver.freeze()
    stream()
    eventually(is_leased)
    worker.kill(), receiver.kill()
    stream()
    receiver.start()
    before = heard()
    deliver(site)
    assert heard() == before  # the dead worker still has the lease
    [(leased_until,)] = site.sql("SELECT leased_until FROM hmdp_webhook")
    clock.move_to(leased_until)
    stream()
    deliver(site)
    assert delivery.LEASE < 60
    assert heard() == {user_id: [f"n{number}" for number in range(20)] for user_id in ids}
