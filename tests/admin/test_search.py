"""The admin's search among more users than it reads directly."""

from sqlalchemy import event, insert

from hmdp.accounts import phone_tails
from hmdp.accounts.models import User
from tests.servers import eventually
from tests.support import API, OTHER_PHONE, outcome

FILLERS = 5000


def with_many_users(site):
    """User 1 has PHONE and user 2 a foreign number. Both are too old to be read directly."""
    token = site.login()
    rows = [{"phone": "+85291236789", "nick_name": "room 70046"}]
    rows += [{"phone": f"1590{number:05d}51", "nick_name": "other"} for number in range(FILLERS)]
    with site.services.db.transaction() as tx:
        tx.execute(insert(User), rows)
    site.stop_background_work()
    eventually(lambda: not phone_tails.index_more(site.services.db))
    key = site.service_key()

    def ids(text):
        answer = site.get(f"{API}/users", key, query_string={"q": text}).json
        return [user["id"] for user in answer["data"]] if answer["success"] else answer["errorCode"]

    return token, ids


def test_by_id_and_by_either_end_of_a_phone(on_each_database):
    site = on_each_database()
    token, ids = with_many_users(site)
    for text in (
        "1",
        "13800",
        "+86 13800",
        "138 0013",
        "8000",
        "0013-8000",
        "１３８００",
        '"800138"',
        "138****8000",
    ):
        assert ids(text) == [1], text
    for text in ("2", "85291", "+852 91", "6789", "+852****6789", "room", '"70046"', "“70046”"):
        assert ids(text) == [2], text
    assert ids("800138") == ids("70046") == []
    assert ids("499951") == [FILLERS + 2]  # too new to be in the index

    change = {"code": site.code(), "newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE)}
    assert outcome(site.call("PUT", "/user/phone", token, change)) == "ok"
    assert (ids("8000"), ids("9000")) == ([], [1])
    site.call("DELETE", "/user/me", token, {"code": site.code(OTHER_PHONE)})
    assert ids("9000") == site.sql("SELECT * FROM hmdp_phone_tail WHERE user_id = 1") == []


def test_digits_do_not_read_the_whole_table(make, mariadb):
    _, ids = with_many_users(make("standalone"))

    def rows_read(text):
        counters = "SHOW GLOBAL STATUS WHERE variable_name RLIKE 'Handler_read.*(next|prev)'"
        before = sum(int(value) for _, value in mariadb.query(counters))
        assert ids(text)
        return sum(int(value) for _, value in mariadb.query(counters)) - before

    assert max(map(rows_read, ["2", "13800", "8000"])) < FILLERS / 3
    assert rows_read("room") > FILLERS


def test_a_search_that_times_out_fails_no_login(make, mariadb):
    site = make("standalone", DATABASE_URL=mariadb.new_database("slow") + "?read_timeout=1")
    _, ids = with_many_users(site)

    @event.listens_for(site.services.db.scan_engine, "before_cursor_execute", retval=True)
    def as_among_many_millions(_connection, _cursor, statement, parameters, *_):
        return statement.replace("WHERE", "WHERE SLEEP(0.01) = 1 OR"), parameters

    code = site.code()
    assert ids("nobody") == "unavailable"
    assert outcome(site.try_login(code=code)) == "ok"
    running = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'SELECT tb_user%'"
    eventually(lambda: not mariadb.query(running), 2)
