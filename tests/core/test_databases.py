"""The databases that people have: their URLs, character sets, foreign keys and schemas."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from hmdp import create_app
from hmdp.core.db import schema
from hmdp.core.db.orm import Model
from hmdp.core.files import MIGRATIONS
from hmdp.core.settings import SettingsError
from tests.servers import eventually
from tests.support import OTHER_PHONE, PHONE, at_once, edit, outcome, phones, run_hmdp

on_each_server = pytest.mark.parametrize("store", ["standalone", "postgres"])


def schema_differences(site):
    with site.services.db.engine.connect() as connection:
        options = {"compare_type": True, "version_table": "hmdp_alembic_version"}
        return compare_metadata(
            MigrationContext.configure(connection, opts=options), Model.metadata
        )


def test_migrations_give_the_tables_that_the_models_use(on_each_database):
    assert schema_differences(on_each_database()) == []


def test_each_migrations_file_is_named_after_its_revision():
    """Start-up and /readyz go by the names, so that they need not import Alembic."""
    newest_first = list(ScriptDirectory(MIGRATIONS).walk_revisions())
    numbers = [f"{number:04d}" for number in range(len(newest_first), 0, -1)]
    assert [each.revision for each in newest_first] == numbers
    assert [Path(each.path).name[:4] for each in newest_first] == numbers


def test_an_upgrade_that_failed_halfway_can_be_repeated(make, mariadb):
    url = mariadb.new_database("halfway")
    mariadb.query(
        "CREATE USER IF NOT EXISTS weak@localhost",
        "GRANT CREATE, SELECT, INSERT, UPDATE ON halfway.* TO weak@localhost",
    )
    weak = make(DATABASE_URL=url.replace("root@", "weak@"))
    assert weak.command("db", "upgrade").exit_code == 1
    site = make(DATABASE_URL=url)
    assert site.command("db", "upgrade").exit_code == 0
    assert schema_differences(site) == []


def test_an_upgrade_waits_its_turn_on_postgres(make, postgres):
    site = make(DATABASE_URL=postgres.new_database())
    asking = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'SELECT pg_try_advisory%'"
    with ThreadPoolExecutor(1) as thread:
        with postgres.connect("hmdp") as another_node:
            another_node.execute("SELECT pg_advisory_xact_lock(%s)", [int.from_bytes(b"hmdp")])
            upgrade = thread.submit(site.command, "db", "upgrade")
            eventually(lambda: postgres.query(asking))
            assert not upgrade.done()
        assert upgrade.result().exit_code == 0


@pytest.mark.parametrize("server", ["mariadb", "postgres"])
def test_a_migration_may_outlast_the_read_timeout_and_shows_progress(make, request, server):
    database = request.getfixturevalue(server)
    url = database.new_database()
    site, other = make(DATABASE_URL=f"{url}?read_timeout=1"), make(DATABASE_URL=url)
    assert "[1/12] Migration 0001: The tutorial's" in site.command("db", "upgrade").stderr
    site.sql("UPDATE hmdp_alembic_version SET version_num = '0011'")
    lines = []
    with ThreadPoolExecutor(2) as threads, other.services.db.engine.connect() as holder:
        holder.exec_driver_sql("UPDATE hmdp_alembic_version SET version_num = '0011'")
        both = [threads.submit(schema.upgrade, site.services.db, lines.append) for _ in range(2)]
        eventually(lambda: len(lines) == 2)
        assert not wait(both, 1.3).done
        holder.commit()
    assert [each.result() for each in both] == [None, None]
    assert sorted(line[:20] for line in lines) == ["Waiting for another ", "[1/1] Migration 0012"]


def test_a_newer_schema_is_explained_and_stops_nothing(site):
    site.sql("UPDATE hmdp_alembic_version SET version_num = '0999'")
    for command in (("db", "upgrade"), ("doctor",)):
        result = site.command(*command)
        assert (result.exit_code, "A newer release" in result.stdout) == (0, True)
    assert site.get("/readyz").status_code == 200


def test_every_field_of_a_profile_is_saved(on_each_database):
    site = on_each_database()
    token = site.login()
    for gender in (True, False, None):
        details = {"gender": gender, "birthday": "1990-01-31", "city": "𠮷林", "introduce": "🍧"}
        assert outcome(edit(site, token, **details)) == "ok"
        stored = site.data("/user/info/1", token)
        assert {name: stored.get(name) for name in details} == details
    assert site.call("DELETE", "/admin/api/services/%00", site.admin()).status_code == 404


@pytest.mark.parametrize("scheme", ["mysql+pymysql", "postgresql+psycopg"])
@pytest.mark.parametrize(
    "password",
    ["Lin@Tail2024", "Lin@Tail/2024", "Lin@Tail:2024", "Lin@Tail?2024", "Lin@Tail/a?b=2024"],
)
def test_an_unencoded_password_is_named_and_not_shown(scheme, password):
    with pytest.raises(SettingsError, match="percent-encode") as refusal:
        create_app({"ENV": "demo", "DATABASE_URL": f"{scheme}://ann:{password}@127.0.0.1/hmdp"})
    assert not any(part in str(refusal.value) for part in ("Lin", "Tail", "2024"))


@pytest.mark.parametrize(
    "settings",
    [
        {"DATABASE_URL": "mysql+pymysql://ann:Lin@Tail2024@127.0.0.1/hmdp"},
        {"REDIS_URL": "redis://:2024?Tail@127.0.0.1"},
        {"SMS_WEBHOOK_URL": "https://ann:Tail2024/Lin@127.0.0.1/sms"},
    ],
)
def test_no_command_shows_part_of_a_password(settings):
    result = run_hmdp("doctor", **settings)
    printed = result.stdout + result.stderr
    assert result.returncode == 1
    assert "percent-encode" in printed.lower()
    assert not any(part in printed for part in ("Lin", "Tail", "2024", "again"))


@pytest.mark.parametrize(
    "login", ["ann@shop:Lin%40Tail/2024@{}", "ann%40shop:x@{}?password=Lin@Tail/2024"]
)
def test_urls_with_an_at_sign_that_work(make, mariadb, login):
    address = mariadb.new_database().partition("@")[2]
    mariadb.query(
        "CREATE USER IF NOT EXISTS 'ann@shop'@localhost IDENTIFIED BY 'Lin@Tail/2024'",
        "GRANT ALL ON hmdp.* TO 'ann@shop'@localhost",
    )
    site = make(DATABASE_URL="mysql+pymysql://" + login.format(address))
    assert site.command("db", "upgrade").exit_code == 0


def test_a_wrong_password_is_not_something_to_try_again(make, mariadb, caplog):
    site = make(DATABASE_URL=mariadb.new_database().replace("root@", "root:Tail2024@"))
    upgrade, doctor = site.command("db", "upgrade"), site.command("doctor")
    assert (upgrade.exit_code, doctor.exit_code) == (1, 1)
    assert "again" not in upgrade.output
    assert "Access denied" in doctor.stdout
    assert "Tail2024" not in upgrade.output + doctor.output + caplog.text


@pytest.mark.parametrize("server", ["mariadb", "postgres"])
@pytest.mark.parametrize("mistake", [("root@", "nobody:x@"), ("/hmdp", "/missing")])
@pytest.mark.answers_500
def test_a_wrong_login_or_database_is_not_an_outage(make, request, server, mistake):
    site = make(DATABASE_URL=request.getfixturevalue(server).new_database().replace(*mistake))
    assert outcome(site.try_login(code=site.code())) == "internal_error"
    assert site.get("/readyz").status_code == 503


@pytest.mark.parametrize("sql_mode", ["STRICT_ALL_TABLES", "ANSI_QUOTES"])
def test_text_that_a_column_cannot_hold_is_a_field_error(make, mariadb, sql_mode):
    site = make(DATABASE_URL=f"{mariadb.new_database()}?sql_mode={sql_mode}")
    site.command("db", "upgrade")
    assert "character set" not in site.command("doctor").stdout
    for table in ("tb_user", "tb_user_info"):
        site.sql(f"ALTER TABLE {table} CONVERT TO CHARACTER SET utf8mb3")
    site.sql("ALTER TABLE tb_user_info MODIFY city varchar(4)")
    token = site.login()
    fine = {"nickName": "小林", "icon": "/a.png", "city": "杭州", "introduce": "你好"}
    assert outcome(edit(site, token, **fine)) == "ok"

    others = dict.fromkeys(fine, "new")
    for field, text in [*((name, "小林🍧") for name in fine), ("city", "乌鲁木齐市")]:
        refused = edit(site, token, **others | {field: text})
        assert (outcome(refused), refused.headers["X-Error-Field"]) == ("invalid_request", field)
    assert site.sql("SELECT nick_name, icon, city, introduce FROM tb_user, tb_user_info") == [
        tuple(fine.values())
    ]
    assert site.data("/user/me", token)["nickName"] == "小林"
    assert site.data("/admin/api/users?q=🍧", site.service_key()) == []

    notes = [line for line in site.command("doctor").stdout.split("\n") if "utf8mb3" in line]
    assert len(notes) == 2
    for note in notes:
        site.sql(note.partition("Run: ")[2])
    assert outcome(edit(site, token, nickName="小林🍧", introduce="🍧")) == "ok"


def test_a_postgres_database_that_is_not_utf8(make, postgres):
    site = make(DATABASE_URL=postgres.new_database("latin", "ENCODING 'LATIN1' TEMPLATE template0"))
    site.command("db", "upgrade")
    assert edit(site, site.login(), nickName="小林").headers["X-Error-Field"] == "nickName"
    assert "LATIN1" in site.command("doctor").stdout


@on_each_server
def test_a_foreign_key_that_blocks_a_deletion(make, store, caplog):
    site = make(store)
    here, there = site.login(), site.login()
    edit(site, here, city="杭州")
    kind = "bigint unsigned" if store == "standalone" else "bigint"
    site.sql(f"CREATE TABLE orders (owner {kind}, FOREIGN KEY (owner) REFERENCES tb_user (id))")
    site.sql("INSERT INTO orders VALUES (1)")
    delete = partial(site.call, "DELETE", "/user/me", here, {"code": site.code()})
    refused = delete()
    assert (refused.status_code, outcome(refused)) == (200, "account_in_use")
    assert "orders" in caplog.text
    assert site.data("/user/info/1", there)["city"] == "杭州"
    assert outcome(edit(site, there, city="上海")) == "ok"

    site.sql("DELETE FROM orders")
    assert outcome(delete()) == "ok"  # the refusal did not spend the code


@on_each_server
@pytest.mark.answers_500
def test_a_foreign_key_on_the_phone_does_not_mean_that_it_is_taken(make, store):
    site = make(store)
    token = site.login()
    site.sql(
        "CREATE TABLE cards (phone varchar(16), FOREIGN KEY (phone) REFERENCES tb_user (phone))"
        + (" CHARSET utf8mb4" if store == "standalone" else "")
    )
    site.sql("INSERT INTO cards VALUES (:phone)", phone=PHONE)
    body = {"newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE), "code": site.code()}
    assert outcome(site.call("PUT", "/user/phone", token, body)) == "internal_error"


@pytest.mark.parametrize(
    ("damage", "repair"),
    [
        ("RENAME COLUMN icon TO avatar", "RENAME COLUMN avatar TO icon"),
        ("ADD COLUMN email varchar(9) NOT NULL", "DROP COLUMN email"),
    ],
)
@pytest.mark.answers_500
def test_a_table_that_refuses_us_is_not_an_outage(on_each_database, caplog, damage, repair):
    site = on_each_database()
    site.sql(f"ALTER TABLE tb_user {damage}")
    code = site.code()
    refused = site.try_login(code=code, headers={"Accept-Language": "en"})
    assert (refused.status_code, outcome(refused)) == (500, "internal_error")
    assert "will not help" in refused.json["errorMsg"]
    assert "icon" in caplog.text or "email" in caplog.text
    assert PHONE not in caplog.text
    cause = "tb_user.email is NOT NULL" if "email" in damage else "lacks the tutorial's icon"
    doctor = site.command("doctor")
    assert f"problem {cause}" in doctor.stdout.replace("tb_user lacks", "lacks")
    assert cause in site.command("db", "upgrade").stderr
    site.sql(f"ALTER TABLE tb_user {repair}")
    assert "tb_user" not in site.command("doctor").stdout
    assert outcome(site.try_login(code=code)) == "ok"


def test_a_locked_postgres_table_times_out_and_leaves_nothing_waiting(make, postgres):
    site = make(DATABASE_URL=postgres.new_database() + "?read_timeout=2")
    site.command("db", "upgrade")
    code = site.code()
    with postgres.connect("hmdp") as holder:
        holder.execute("LOCK tb_user")
        started = time.monotonic()
        assert site.try_login(code=code).status_code == 503
        assert time.monotonic() - started < 4
        eventually(lambda: not postgres.query("SELECT 1 FROM pg_locks WHERE NOT granted"))
    eventually(lambda: outcome(site.try_login(code=code)) == "ok")


def test_simultaneous_logins_on_sqlite_in_memory(make):
    site = make(DATABASE_URL="sqlite://")
    logins = [partial(site.try_login, phone, code=site.code(phone)) for phone in phones(30)]
    assert set(map(outcome, at_once(logins))) == {"ok"}


@pytest.mark.parametrize("sql_mode", ["STRICT_ALL_TABLES", "NO_ENGINE_SUBSTITUTION"])
@pytest.mark.answers_500
def test_a_column_too_narrow_for_a_new_user_is_not_blamed_on_them(make, mariadb, caplog, sql_mode):
    site = make(DATABASE_URL=f"{mariadb.new_database()}?sql_mode={sql_mode}")
    site.command("db", "upgrade")
    site.sql("ALTER TABLE tb_user MODIFY phone varchar(8) NOT NULL")
    assert outcome(site.try_login(code=site.code())) == "internal_error"
    assert "tb_user cannot hold" in caplog.text
    assert site.sql("SELECT * FROM tb_user") == []
