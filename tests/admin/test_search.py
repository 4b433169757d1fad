"""The admin's search among more users than it reads directly."""

import re

from sqlalchemy import event, insert

from hmdp.accounts import phone_tails
from hmdp.accounts.models import User
from tests.servers import eventually
from tests.support import API, OTHER_PHONE, PHONE, outcome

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
        "****8000",
        "138****",
        "ID 1",
        "（id：１）",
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
    assert site.command("db", "upgrade").exit_code == 0
    _, ids = with_many_users(site)

    @event.listens_for(site.services.db.scan_engine, "before_cursor_execute", retval=True)
    def as_among_many_millions(_connection, _cursor, statement, parameters, *_):
        return statement.replace("WHERE", "WHERE SLEEP(0.01) = 1 OR"), parameters

    code = site.code()
    assert ids("nobody") == "unavailable"
    assert outcome(site.try_login(code=code)) == "ok"
    running = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'SELECT tb_user%'"
    eventually(lambda: not mariadb.query(running), 2)


def test_a_moved_user_is_found_by_their_previous_number_until_they_are_deleted(site):
    site.login(), site.command("users", "set-phone", PHONE, OTHER_PHONE)
    admin = site.admin()
    site.login()
    assert [user["id"] for user in site.data(f"{API}/users?q={PHONE}", admin)] == [3, 1]
    assert "/admin/users/1" in site.get(f"/admin/sms?phone={PHONE}", admin).text
    assert "Moved account 3" in site.command("users", "set-phone", PHONE, "13500135000").stdout
    site.command("users", "delete", OTHER_PHONE)
    assert site.sql("SELECT user_id FROM hmdp_standing WHERE previous_phone > ''") == [(3,)]


def test_the_tables_filters_alone_and_with_a_search(on_each_database, clock):
    site = on_each_database()
    with_many_users(site)
    site.login(OTHER_PHONE), site.command("users", "grant", OTHER_PHONE, "doctor")
    site.sql("UPDATE tb_user SET create_time = '2020-01-02 12:00:00' WHERE id <= 5002")
    site.sql("UPDATE hmdp_activity SET at = 1 WHERE user_id = 1")
    site.post(f"{API}/users/2/ban", admin := site.admin())

    def shown(query):
        page = site.get(f"/admin/users?{query}", admin, headers={"Accept-Language": "en"}).text
        [total] = re.findall(r"Users found: ([\d,+]+)", page)
        return [int(each) for each in re.findall(r'href="/admin/users/(\d+)"', page)][:3], total

    assert shown("") == ([5004, 5003, 5002], "1,000+")
    assert shown("page=251") == ([4, 3, 2], "5,004")
    assert shown("role=Doctor") == shown("q=9000&joined=1&state=active") == ([5003], "1")
    assert shown("state=banned") == shown("q=room&state=banned") == ([2], "1")
    assert shown("joined=7") == shown("seen=1") == ([5004, 5003], "2")
    assert shown(f"q={PHONE}&seen=30") == ([], "0")
    assert "2020-01-02" in site.get("/admin?q=ID+1", admin).text
