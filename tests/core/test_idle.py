"""What a worker costs the database while it has nothing to do, and when connections run out."""

from functools import partial

import pymysql
import pytest
from sqlalchemy import event

from tests.oidc import OIDC, Tool
from tests.relay import Relay
from tests.servers import eventually
from tests.support import API, OTHER_PHONE, at_once, outcome, phones, stored

CONNECTIONS = {
    "mariadb": "SELECT count(*) FROM information_schema.processlist WHERE db = 'idle'",
    # Autovacuum is listed there too, without a port.
    "postgres": "SELECT count(client_port) FROM pg_stat_activity WHERE datname = 'idle'",
}


def burst(site, count):
    logins = [partial(site.try_login, phone, code=site.code(phone)) for phone in phones(count)]
    return set(map(outcome, at_once(logins)))


@pytest.mark.parametrize("server", CONNECTIONS)
def test_an_idle_worker_has_one_connection_and_one_query(
    make, request, stack, own_redis, mock, caplog, server
):
    database = request.getfixturevalue(server)
    network = stack(Relay(database.port))
    url = network.in_place_of_the_server(database.new_database("idle"))
    site = make(DATABASE_URL=url, REDIS_URL=own_redis.url, DORMANT_AFTER=86400, **OIDC)
    site.command("db", "upgrade")
    site.command("blocks", "add", "+86170")
    site.command("webhooks", "add", "crm", mock.url)
    Tool(site).log_in(site.login())
    site.post("/user/logout", site.login(OTHER_PHONE))
    assert site.data(f"{API}/users?q=user", site.service_key())
    assert burst(site, 12) == {"ok"}
    eventually(lambda: database.query(CONNECTIONS[server])[0][0] == 1, 10)

    ticks = []  # each statement, with the round trips before it

    @event.listens_for(site.services.db.engine, "before_cursor_execute")
    def record(_connection, _cursor, statement, *_):
        ticks.append((statement, network.round_trips))

    def last_six_are_one_query():
        statements, round_trips = zip(*ticks[-6:], strict=True)
        # A rollback ends each query, and on PostgreSQL a BEGIN comes before it.
        most = 5 * (2 if server == "mariadb" else 3)
        return len(set(statements)) == 1 and round_trips[5] - round_trips[0] <= most

    eventually(lambda: len(ticks) >= 6 and last_six_are_one_query(), 15)
    # Two tasks that happen to overlap open a second connection, which closes a little later.
    eventually(lambda: database.query(CONNECTIONS[server])[0][0] == 1, 10)
    assert "Pool" not in caplog.text


@pytest.mark.parametrize("server", CONNECTIONS)
def test_logins_wait_for_a_connection_when_the_server_allows_no_more(make, request, server):
    database = request.getfixturevalue(server)
    url = database.new_database("few")
    if server == "mariadb":
        user = "CREATE OR REPLACE USER few@localhost WITH MAX_USER_CONNECTIONS 2"
        database.query(user, "GRANT ALL ON few.* TO few@localhost")
    else:
        user = "CREATE USER few CONNECTION LIMIT 2"
        database.query(user, "ALTER DATABASE few OWNER TO few")
    site = make(DATABASE_URL=url.replace("root@", "few@"))
    assert site.command("db", "upgrade").exit_code == 0
    assert burst(site, 16) == {"ok"}


def test_a_connection_that_is_in_use_when_its_pool_closes_is_not_left_open(make, mariadb):
    site = make(DATABASE_URL=mariadb.new_database("idle"))
    with site.services.db.engine.connect() as connection:
        site.services.db.close()
        driver = connection.connection.dbapi_connection
    assert not driver.open


def test_neither_the_poll_nor_a_page_of_a_download_reads_the_whole_trail(make, mariadb):
    site = make(DATABASE_URL=mariadb.new_database())
    site.command("db", "upgrade")
    token = site.login()
    site.sql(
        "INSERT INTO hmdp_audit (at, user_id, action, actor, detail, address) "
        "SELECT unix_timestamp(), if(seq > 10000, nullif(seq % 9, 1), 1), '', '', '', '' "
        "FROM seq_1_to_60000"
    )
    site.sql("ANALYZE TABLE hmdp_audit")
    site.do_background_work()

    def rows_read_by(work):
        counter = "SHOW GLOBAL STATUS LIKE 'Rows_read'"
        before = int(mariadb.query(counter)[0][1])
        work()
        return int(mariadb.query(counter)[0][1]) - before

    assert rows_read_by(site.do_background_work) < 1000
    assert 10_000 < rows_read_by(partial(site.data, "/user/export", token)) < 20_000


def test_a_locked_table_holds_up_no_replay_of_revocations(make, own_redis, mariadb):
    url = mariadb.new_database() + "?read_timeout=1"
    site = make(DATABASE_URL=url, REDIS_URL=own_redis.url)
    site.command("db", "upgrade")
    token, client = site.login(), own_redis.client
    site.post("/user/logout", token)
    checkpoints = eventually(lambda: client.keys("login:applied:*"))
    with pymysql.connect(host="127.0.0.1", port=mariadb.port, user="root") as holder:
        holder.query("LOCK TABLES hmdp.hmdp_audit WRITE, hmdp.tb_user WRITE")
        for _ in range(2):  # as after a failover
            client.hset(f"login:token:{token}", "id", 1)
            client.zadd("login:user:1", {token: 1})
            client.delete(*checkpoints)
            eventually(lambda: not stored(client, token) and client.exists(*checkpoints), 10)
