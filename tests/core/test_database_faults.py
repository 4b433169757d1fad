"""A real database that stops or freezes."""

import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import OperationalError

from tests import databases
from tests.servers import eventually
from tests.support import OTHER_PHONE, outcome, status


@pytest.mark.parametrize("kind", [databases.MariaDB, databases.Postgres])
@pytest.mark.external
def test_database_down(make, tmp_path, stack, kind):
    database = stack(kind(tmp_path / "db"))
    site = make(DATABASE_URL=database.new_database())
    site.command("db", "upgrade")
    token, code = site.login(), site.code(OTHER_PHONE)
    database.stop()
    assert site.state(token) == "ok"
    assert outcome(site.post("/user/code", token, {"phone": "13600136000"})) == "ok"
    assert site.delivery(site.send("13500135000").json["delivery"]["id"]) == "sent"
    assert site.get("/readyz").status_code == status(site, site.java_session(1)) == 503
    for _ in range(6):
        response = site.try_login(OTHER_PHONE, code=code)
        assert (response.status_code, outcome(response)) == (503, "unavailable")
    database.start()
    assert outcome(site.try_login(OTHER_PHONE, code=code)) == "ok"

    database.drop_connections()
    assert site.state(site.login()) == "ok"  # a connection closed while idle costs nothing
    key = site.support_key
    database.drop_connections()
    assert site.data("/admin/api/blocks", key) == []  # nor does it through the ORM

    freeze_and_thaw(site, database)

    # This time the first request gets a closed connection, and the second an open one.
    site.stop_background_work()
    engine = site.services.db.engine
    engine.dispose()
    with engine.connect(), engine.connect() as first_in_the_pool:
        first_in_the_pool.invalidate()
    freeze_and_thaw(site, database)


def freeze_and_thaw(site, database):
    code = site.code()
    database.freeze()
    for deadline in (8, 0.5):  # only the first waits: for the pool's ping, and to connect again
        started = time.monotonic()
        assert site.try_login(code=code).status_code == 503
        assert time.monotonic() - started < deadline
    database.thaw()
    eventually(lambda: outcome(site.try_login(code=code)) == "ok")


@pytest.mark.external
def test_a_query_that_times_out_pauses_the_next_only_if_the_database_is_silent(
    make, tmp_path, stack, monkeypatch
):
    def on_a_busy_machine(*arguments, real=ssl.create_default_context, **options):
        time.sleep(0.3)  # PyMySQL loads the machine's certificates for each new connection
        return real(*arguments, **options)

    database = stack(databases.MariaDB(tmp_path / "db"))
    site = make(DATABASE_URL=database.new_database() + "?read_timeout=2")
    site.command("db", "upgrade")
    with monkeypatch.context() as patch:
        patch.setattr(ssl, "create_default_context", on_a_busy_machine)
        with pytest.raises(OperationalError):
            site.sql("SELECT SLEEP(3)")
        assert site.state(site.login()) == "ok"

    code = site.code()
    with ThreadPoolExecutor(1) as thread:
        query = thread.submit(site.sql, "SELECT SLEEP(9)")
        running = "SELECT 1 FROM information_schema.processlist WHERE info = 'SELECT SLEEP(9)'"
        eventually(lambda: database.query(running))
        database.freeze()
        assert isinstance(query.exception(), OperationalError)
    started = time.monotonic()
    assert site.try_login(code=code).status_code == 503
    assert time.monotonic() - started < 1
