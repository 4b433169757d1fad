"""`users import --full` and `users export`."""

import csv
import hashlib
import os
import time
import tracemalloc
from base64 import b64encode
from pathlib import Path
from unittest.mock import Mock

import argon2
import bcrypt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from werkzeug.security import generate_password_hash

from hmdp import users
from hmdp.admin.transfer import cells, export_users
from hmdp.core.errors import Unavailable
from tests.factors import Passkey
from tests.support import API, OTHER_PHONE, PHONE, outcome, phones, write

SECRET = "ｐäss word 密码"  # which NFKC changes
BYTES = SECRET.encode()
BCRYPT = bcrypt.hashpw(BYTES, bcrypt.gensalt(4)).decode()
ARGON2 = argon2.PasswordHasher(1, 64, 2).hash(SECRET)


def b64(key):
    return b64encode(key).decode()


HASHES = {
    "bcrypt": BCRYPT,
    "php": BCRYPT.replace("$2b$", "$2y$"),
    "spring": "{bcrypt}" + BCRYPT.replace("$2b$", "$2a$"),
    "django": f"pbkdf2_sha256$900$salt${b64(hashlib.pbkdf2_hmac('sha256', BYTES, b'salt', 900))}",
    "django sha1": f"pbkdf2_sha1$9$salt${b64(hashlib.pbkdf2_hmac('sha1', BYTES, b'salt', 9))}",
    "django scrypt": f"scrypt$16$s$8$5${b64(hashlib.scrypt(BYTES, salt=b's', n=16, r=8, p=5))}",
    "django argon2": f"argon2{ARGON2}",
    "django bcrypt": "bcrypt_sha256$"
    + bcrypt.hashpw(hashlib.sha256(BYTES).hexdigest().encode(), bcrypt.gensalt(4)).decode(),
    "werkzeug": generate_password_hash(SECRET, "pbkdf2:sha256:900"),
    "werkzeug scrypt": generate_password_hash(SECRET, "scrypt:1024:8:1"),
    "argon2": ARGON2,
    "tutorial": "salt@" + hashlib.md5(BYTES + b"salt").hexdigest(),
}


def run(site, header, *rows, options=()):
    with Path("in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return site.command("users", "import", "in.csv", "--full", *options)


def exported(site, *options):
    assert site.command("users", "export", "out.csv", *options).exit_code == 0
    with Path("out.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.real_hashes
def test_every_kind_of_hash_logs_in_and_becomes_argon2(on_each_database):
    site, numbers = on_each_database(LIMIT_GUESS_IP=""), phones(len(HASHES))
    assert (
        run(site, "phone,passwordHash", *zip(numbers, HASHES.values(), strict=True)).exit_code == 0
    )
    assert [row["passwordHash"] for row in exported(site, "--passwords")] == [*HASHES.values()]
    for phone, kind in zip(numbers, HASHES, strict=True):
        tries = [site.try_login(phone, password=p) for p in (SECRET + "x", SECRET, SECRET)]
        assert list(map(outcome, tries)) == ["wrong_password", "ok", "ok"], kind
    assert {row["passwordHash"][:24] for row in exported(site, "--passwords")} == {
        "$argon2id$v=19$m=19456,t"
    }
    assert site.sql("SELECT * FROM hmdp_standing WHERE long_password IS NOT NULL") == []


def test_a_password_that_bcrypt_cut_short_and_one_that_a_reset_removed(site):
    long = "密" * 30
    cut = bcrypt.hashpw(long.encode()[:72], bcrypt.gensalt(4)).decode()
    run(site, "phone,passwordHash", (PHONE, cut), (OTHER_PHONE, HASHES["werkzeug scrypt"]))
    assert site.login(password=long)
    site.command("users", "reset-factors", OTHER_PHONE, "--password")
    assert outcome(site.try_login(OTHER_PHONE, password=SECRET)) == "wrong_password"


@pytest.mark.parametrize("zone", ["UTC", "Asia/Shanghai"])
def test_dates_as_people_write_them(site, monkeypatch, stack, zone):
    local = ["2024/3/5 9:30", "2024-03-05 09:30:00", "2024年3月5日 9:30", "２０２４.3.5  9：30"]
    local += ["2024-03-05T09:30:00.250", "2024/3/5 9:30:00.0"]
    absolute = ["2024-03-05T09:30:00Z", "2024-03-05 17:30:00+08:00", "20240305T093000Z"]
    absolute += ["2024-3-5T9:30:00Z", "2024-03-05 09:30:00 UTC"]
    with monkeypatch.context() as changed:
        changed.setenv("TZ", zone), time.tzset()
        result = run(site, "phone,created_at", *zip(phones(11), local + absolute, strict=True))
    time.tzset()
    assert result.exit_code == 0
    hours = ["01" if zone != "UTC" else "09"] * len(local) + ["09"] * len(absolute)
    assert [row["createdAt"] for row in exported(site)] == [f"2024-03-05T{h}:30:00Z" for h in hours]


def test_bad_rows_are_refused_with_their_cause_and_no_password_is_printed(site):
    site.login(), site.login(OTHER_PHONE)
    site.command("users", "delete", OTHER_PHONE)
    bad = [
        *(("createdAt", day, "year first") for day in ("03/05/2024", "5/3/24", "45356", "Mar 5")),
        ("createdAt", "2024/3/5 9:30 PM", "24-hour"),
        ("createdAt", "2024/2/30", "no such date"),
        *(("createdAt", day, "between 1970") for day in ("0001-01-01", "2999-01-01")),
        *(("id", number, "whole number") for number in ("1.2E+17", "0", "-3", "8" + "9" * 18)),
        ("banned", "maybe", "true, false"),
        ("roles", "doctor,nurse", "with spaces"),
        ("roles", "Doctor", "role's name"),
        ("roles", " ".join(f"r{n}" for n in range(21)), "20 roles"),
        ("icon", "javascript:alert(1)", "picture's address"),
        *(("passwordHash", each, "unknown kind") for each in ("hunter2", "a" * 32, BCRYPT[:-1])),
        ("passwordHash", BCRYPT.replace("$04$", "$14$"), "over a second"),
        ("passwordHash", HASHES["django"].replace("$900$", "$90000000$"), "over a second"),
        ("passwordHash", HASHES["werkzeug scrypt"].replace("1024", "1048576"), "over a second"),
        ("passwordHash", ARGON2.replace("m=64", "m=4194304"), "over a second"),
        ("id", "2", "was deleted"),
        ("id", "1", "is taken"),
    ]
    rows = [
        [phone if name == "phone" else value if name == column else "" for name in cells.COLUMNS]
        for phone, (column, value, _) in zip(phones(len(bad)), bad, strict=True)
    ]
    result = run(site, ",".join(cells.COLUMNS), *rows)
    *lines, summary = result.stdout.splitlines()
    for number, (line, (*_, cause)) in enumerate(zip(lines, bad, strict=True), 2):
        assert line.startswith(f"Row {number},") and cause in line, line
    assert (result.exit_code, summary[:12], "hunter2" in result.output) == (
        1,
        "Imported: 0.",
        False,
    )


def test_ids_bans_and_roles_are_kept_and_new_ids_follow(on_each_database):
    site, (a, b, c, d) = on_each_database(), phones(4)
    rows = [("", a, "", ""), (1, b, "TRUE", "doctor"), (500, c, "0", "admin nurse support")]
    rows += [(500, d, "", ""), (7, "xabcdefghij", "False", "")]
    assert (
        "Would import: 4."
        in run(site, "id,phone,banned,roles", *rows, options=["--dry-run"]).stdout
    )
    dry = run(site, "用户ID,手机,是否禁用,角色", *rows, options=["--dry-run"]).stdout
    assert f"{b[-4:]} - 1 - yes doctor -" in " ".join(dry.split())
    result = run(site, "id,phone,banned,roles", *rows)
    assert 'Row 5, "500": That id is taken' in result.stdout
    assert "Row 4: The role admin and support is left out" in result.stdout
    assert outcome(site.try_login(b, code=site.code(b))) == "banned"
    assert site.data("/user/me", site.login(c)).items() >= {"id": 500, "roles": ["nurse"]}.items()
    assert [site.id_of(site.login(phone)) for phone in (a, PHONE)] == [501, 502]

    again = run(site, "id,phone,banned", (1, b, "1"), (9, PHONE, ""), ("", a, "1"), (3, d, ""))
    assert "Row 3," in again.stdout and "under another id" in again.stdout
    assert "Row 4: This phone has an account already, which is not banned" in again.stdout
    assert again.stdout.endswith("Imported: 1. Already there: 2. Refused: 1.\n")
    assert site.id_of(site.login(OTHER_PHONE)) > 502


def test_a_refused_row_keeps_its_id_until_it_is_corrected(on_each_database):
    site, (a, b, c) = on_each_database(), phones(3)
    rows = [(1, a, ""), (2, b, "maybe"), ("", c, "")]
    run(site, "id,phone,banned", *rows)
    site.login()
    assert run(site, "id,phone,banned", (2, b, "1")).exit_code == 0
    twice = run(site, "id,phone", (1, OTHER_PHONE), ("", OTHER_PHONE)).stdout
    assert "Row 2 has the same phone" in twice and twice.endswith("Already there: 0. Refused: 2.\n")


def test_no_users_text_is_taken_for_the_header(site):
    icon = "/a|" + "|".join(cells.COLUMNS) + "|b"
    run(site, "phone,icon", ("xabcdefghij", icon))
    exported(site)
    assert "Already there: 1." in site.command("users", "import", "out.csv", "--full").stdout
    run(site, "Name,Mobile Phone,Preferred", ("a", PHONE, "mail"), ("b", "139 0013 9000", "phone"))
    assert len(exported(site)) == 3


def test_an_imported_user_is_found_and_is_neither_dormant_nor_verified(make, clock):
    site = make(DORMANT_AFTER=86400, STRICT_SECURITY=True)
    key, snowflake = site.service_key(), 1873456789012345678
    site.get("/healthz"), site.do_background_work()
    site.sql("UPDATE hmdp_site SET tails_up_to = 100, verified_up_to = 100")
    clock.shift(10 * 86400)
    run(site, "id,phone,createdAt", (5, PHONE, "2020-01-01"), (snowflake, OTHER_PHONE, ""))
    assert [each["id"] for each in site.data(f"{API}/users?q=8000", key)] == [5]
    assert site.data(f"{API}/users/{snowflake}", key)["id"] == snowflake
    assert [each["id"] for each in site.data(f"{API}/users?q={snowflake}", key)] == [snowflake]
    assert site.sql("SELECT code_phone FROM hmdp_activity WHERE user_id = 5") == [("",)]
    assert site.id_of(site.login()) == 5


NICKNAMES = [
    "=1+1", "+86", "-_-", "@me", "＝1", "'=1", "'tis", "a;=1", " padded ", "", "\t=1", "a\r\nb",
    'say "hi", ok', "007", "小鱼 🍵", "'", "\u3164",
]  # fmt: skip


def test_an_export_is_read_back_with_no_value_changed(on_each_database, make):
    source = on_each_database(REGIONS="CN,HK")
    for number, (phone, name) in enumerate(zip(phones(99), NICKNAMES, strict=False), 10):
        row = {"id": number * 2, "phone": phone, "name": name, "icon": name[:2]}
        source.sql(
            "INSERT INTO tb_user (id, phone, nick_name, icon) VALUES (:id, :phone, :name, :icon)",
            **row,
        )
    kept = (3, "+85251234567", "2021-07-04T12:34:56Z", "true", "a b", HASHES["werkzeug scrypt"])
    run(source, "id,phone,createdAt,banned,roles,passwordHash", kept, (4, "xabcdefghij", *[""] * 4))
    first = exported(source, "--passwords")
    assert (first[0]["createdAt"], first[0]["passwordHash"]) == (kept[2], kept[5])
    assert not [
        cell for row in first for cell in row.values() if cell.startswith(tuple("=+-@\t\r"))
    ]
    assert ";=" not in Path("out.csv").read_text("utf-8")
    assert Path("out.csv").read_bytes().startswith("\ufeffid,phone,".encode())

    target = make(REGIONS="CN,HK", DATABASE_URL="sqlite:///target.db")
    assert target.command("users", "import", "out.csv", "--full").exit_code == 0
    query = "SELECT id, phone, nick_name, icon, password FROM tb_user ORDER BY id"
    assert (target.sql(query), exported(target, "--passwords")) == (source.sql(query), first)


@given(st.text(" '\"=+-@;,\t\r\na/:＝", max_size=8), st.sampled_from([cells.NICKNAME, cells.ICON]))
def test_any_text_comes_back_and_starts_no_formula(text, column):
    cell = column.write(text)
    assert column.read(cell) == text
    for part in cell.replace("\t", ";").replace("\n", ";").replace("\r", ";").split(";"):
        assert not part.lstrip(' "').startswith(tuple("=+-@＝"))


@pytest.mark.parametrize("server", ["mariadb", "postgres"])
def test_the_databases_time_zone_changes_no_time(make, request, server):
    zone = {
        "mariadb": "init_command=SET time_zone='%2B08:00'",
        "postgres": "options=-ctimezone%3DPRC",
    }
    site = make(DATABASE_URL=f"{request.getfixturevalue(server).new_database()}?{zone[server]}")
    site.command("db", "upgrade")
    run(site, "phone,createdAt", (PHONE, "2024-03-05T01:30:00Z"))
    assert str(site.sql("SELECT create_time FROM tb_user")[0][0]) == "2024-03-05 09:30:00"
    assert exported(site)[0]["createdAt"] == "2024-03-05T01:30:00Z"


def test_an_export_is_private_audited_and_says_what_it_lacks(with_wechat, wechat):
    site = with_wechat()
    Passkey(site).add(site.with_password(OTHER_PHONE), OTHER_PHONE)
    site.post("/user/login/wechat", json=wechat.codes_of())
    Path(write("out.csv", "older")).chmod(0o644)
    assert site.command("users", "export", "out.csv").stdout.splitlines() == [
        "Exported: 2.",
        "Accounts with second factors, which the file does not hold: 1.",
        "Accounts with uploaded pictures, which the file does not hold: 0.",
        "Accounts with links to WeChat, which the file does not hold: 1.",
    ]
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600
    assert "argon2" not in Path("out.csv").read_text("utf-8")
    exported(site, "--passwords")
    entries = site.data(f"{API}/audit?action=export_users", site.service_key())
    assert [entry["detail"] for entry in entries] == ["--passwords", ""]


def test_a_failed_export_leaves_the_earlier_file_and_no_other(site, monkeypatch):
    write("out.csv", "older"), os.mkfifo("pipe")
    for name, said in (
        ("pipe", "ordinary file"),
        ("a.xlsx", ".csv"),
        ("missing/out.csv", "Cannot write"),
    ):
        assert said in site.command("users", "export", name).stderr
    monkeypatch.setattr(export_users.queries, "pages_of_users", Mock(side_effect=Unavailable))
    assert site.command("users", "export", "out.csv").exit_code == 1
    assert [file.read_text() for file in Path().glob("out.csv*")] == ["older"]


def test_an_export_is_never_in_memory_as_a_whole(site):
    site.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000) "
        "INSERT INTO tb_user (phone, icon) SELECT 13800000000 + i, '/' || hex(zeroblob(100)) FROM n"
    )
    exported(site)  # this imports the modules
    tracemalloc.start()
    try:
        assert "5000 users" in site.command("users", "export", "out.csv").stderr
        assert tracemalloc.get_traced_memory()[1] < 1_500_000  # the rows alone would take 3 MB
    finally:
        tracemalloc.stop()
    with site.app.app_context():
        assert len(users.page(limit=9999)) == len(exported(site))
