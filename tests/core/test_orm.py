"""The work that goes through Flask-SQLAlchemy's session: blocks, keys, clients and the audit."""

import time
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pytest
from sqlalchemy.exc import InvalidRequestError

from hmdp.abuse.blocks import Block
from tests.oidc import CALLBACK, OIDC
from tests.relay import Relay
from tests.support import API, at_once, outcome

# For each kind: its route, what adds one, and where to remove it.
KINDS = [
    ("blocks", {"pattern": "+86170"}, "blocks"),
    ("services", {"name": "shop"}, "services/shop"),
    ("oidc/clients", {"name": "wiki", "redirectUris": [CALLBACK]}, "oidc/clients/wiki"),
]


def test_a_request_never_needs_two_connections(make):
    site = make(DATABASE_URL="sqlite://", **OIDC)  # whose pool has only one
    admin = site.admin()
    for path, body, own in KINDS:
        assert outcome(site.post(f"{API}/{path}", admin, body)) == "ok"
        assert len(site.data(f"{API}/{path}", admin)) == 1
        assert outcome(site.call("DELETE", f"{API}/{own}", admin, body)) == "ok"
    key = site.service_key()
    assert outcome(site.post(f"{API}/users/1/kick", key)) == "ok"
    assert len(site.data(f"{API}/audit?action=add_block", key)) == 1


def test_two_applications_keep_to_their_own_databases(make):
    first, second = make(), make(INSTANCE_PATH="other")
    key = first.service_key()
    assert [each.get("/metrics", key).status_code for each in (first, second)] == [200, 401]


@pytest.mark.parametrize(("path", "body", "own"), KINDS)
def test_the_same_change_made_many_times_at_once_is_made_once(on_each_database, path, body, own):
    site = on_each_database(**OIDC)
    admin = site.admin()
    for method, target in (("POST", path), ("DELETE", own)):
        before = len(site.data(f"{API}/audit", admin))
        answers = at_once([partial(site.call, method, f"{API}/{target}", admin, body)] * 6)
        assert max(answer.status_code for answer in answers) < 500
        assert len(site.data(f"{API}/audit", admin)) == before + 1
    assert site.data(f"{API}/{path}", admin) == []


def test_a_scan_waits_for_a_connection_before_it_is_refused(site):
    key, engine = site.service_key(), site.services.db.scan_engine
    with engine.connect(), engine.connect():
        assert outcome(site.get(f"{API}/audit", key)) == "ok"  # which has an index
        started = time.monotonic()
        assert site.get(f"{API}/audit?action=login", key).status_code == 503
        assert time.monotonic() - started > 0.5


@pytest.mark.parametrize("written", ["site.db", "site.db?uri=true", "file:site.db?uri=true"])
@pytest.mark.parametrize("is_absolute", [False, True])
def test_where_a_sqlite_file_is(make, written, is_absolute):
    file = Path("site.db" if is_absolute else "instance/site.db").resolve()
    name = str(file) if is_absolute else "site.db"
    site = make(DATABASE_URL="sqlite:///" + written.replace("site.db", name))
    assert file.exists()
    assert str(file) in unquote(site.app.config["SQLALCHEMY_DATABASE_URI"])


def test_the_session_writes_only_inside_one_block_and_its_models_outlive_that(site):
    db = site.services.db

    def add():
        db.session.add(block := Block(pattern="+86170", created_at=0))
        return block

    def nested():
        with db.session_transaction():
            add()
            with db.session_transaction():
                pass

    with site.app.app_context():
        for mistake in (add, db.session.query(Block).delete, nested):
            with pytest.raises(InvalidRequestError, match=r"Autobegin|already begun"):
                mistake()
        assert site.sql("SELECT * FROM hmdp_block") == []
        with db.session_transaction():
            saved = add()
        assert saved.pattern == db.session.get(Block, "+86170").pattern


def test_a_name_that_is_taken_is_not_logged_as_a_fault(site, caplog):
    site.service_key("shop")
    caplog.clear()
    assert "already" in site.command("services", "add", "shop").stderr
    assert caplog.text == ""


@pytest.mark.answers_500
@pytest.mark.parametrize(("path", "body", "own"), KINDS)
def test_a_change_and_its_audit_entry_are_one_transaction(on_each_database, path, body, own):
    site = on_each_database(**OIDC)
    admin = site.admin()
    site.sql("ALTER TABLE hmdp_audit RENAME COLUMN detail TO gone")
    assert outcome(site.post(f"{API}/{path}", admin, body)) == "internal_error"
    assert outcome(site.get(f"{API}/audit", admin)) == "internal_error"
    assert site.data(f"{API}/{path}", admin) == []


@pytest.mark.parametrize("database", ["mariadb", "postgres"])
def test_a_lost_commit_and_an_outage(make, request, database):
    server = request.getfixturevalue(database)
    with Relay(server.port) as network:
        site = make(DATABASE_URL=network.in_place_of_the_server(server.new_database()))
        site.command("db", "upgrade")
        key, english = site.service_key(), {"Accept-Language": "en"}
        assert site.data(f"{API}/blocks", key) == []
        site.stop_background_work()
        network.lose_reply_to = rb"COMMIT\b"
        answer = site.post(f"{API}/blocks", key, {"pattern": "+86170"}, headers=english)
        assert (answer.status_code, "could not confirm" in answer.text) == (503, True)
        assert [block["pattern"] for block in site.data(f"{API}/blocks", key)] == ["+86170"]
    answer = site.get(f"{API}/blocks", key)
    assert (answer.status_code, outcome(answer)) == (503, "unavailable")
