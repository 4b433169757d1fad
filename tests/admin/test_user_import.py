"""`users import`, with files as spreadsheets save them."""

import pytest

from hmdp import signals, users
from tests.support import OTHER_PHONE, PHONE, phones, write

CLEAN = f"phone,nickName\n{PHONE},小鱼同学\n{OTHER_PHONE},王先生\n"
BOTH = [(PHONE, "小鱼同学"), (OTHER_PHONE, "王先生")]


def run(site, text, *options, encoding="utf-8"):
    return site.command("users", "import", write("users.csv", text, encoding), *options)


def stored(site):
    return site.sql("SELECT phone, nick_name FROM tb_user ORDER BY phone")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CLEAN.replace("\n", "\r\n"), each) for each in ("utf-8-sig", "gbk")),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        ("Phone,\n" + CLEAN, "utf-8"),
        ("phone\n\n" + CLEAN.replace("phone,nickName", " Phone , Nick Name ") + ",\n\n", "utf-8"),
        (
            f"名单, 5;;\n昵称;备注;手机号\n小鱼同学;a,b;{PHONE}\n;;\n王先生;;{OTHER_PHONE}",
            "gbk",
        ),
    ],
)
def test_every_way_of_saving_gives_the_same_users(site, text, encoding):
    assert run(site, text, encoding=encoding).exit_code == 0
    assert stored(site) == BOTH


@pytest.mark.parametrize(
    "heading",
    ["手机", "联系电话", "手机号（必填）", "*手机", "Mobile Phone", "phone_number", "Tel."],
)
def test_the_usual_headings(site, heading):
    result = run(site, "名单\n" + CLEAN.replace("phone,nickName", f"{heading},昵称（选填）"))
    assert (stored(site), heading in result.stderr) == (BOTH, True)


def test_an_exact_heading_wins_and_the_ignored_columns_are_named(site):
    result = run(site, f"联系电话,手机号,昵称（旧）,banned,,\n{OTHER_PHONE},{PHONE},x,true,note,")
    [(phone, nickname)] = stored(site)
    assert (phone, nickname[:5]) == (PHONE, "user_")
    assert "ignored: 联系电话, 昵称（旧）, banned, column 5.\n" in result.stderr


def test_the_phone_column_can_be_named(site):
    text = f"手机号,Patient No,昵称\n{OTHER_PHONE},{PHONE},小鱼同学"
    assert "No column is headed fax" in run(site, text, "--phone-column", "fax").stderr
    run(site, text, "--phone-column", "patient no")
    assert stored(site) == BOTH[:1]


def test_phones_in_any_spelling(site):
    spellings = [
        "+86 138-0013-8000",
        "8613800138000",
        "１３８００１３８０００",
        f"'{PHONE}",
        f"\t{PHONE} ",
    ]
    spellings += [f'="{PHONE}"', f"{PHONE}.0", f'"{PHONE},00"', '"13,800,138,000"', "138.0013.8000"]
    result = run(site, "\n".join(["手机号", *spellings]))
    assert "Imported: 1. Already there: 9. Refused: 0." in result.stdout
    assert "Row 11 repeats the phone of row 2." in result.stderr
    assert "nicknames will be made up" in result.stderr
    assert site.id_of(site.login()) == 1


def test_bad_rows_are_refused_by_number_and_the_rest_imported(site):
    bad = [
        "1.38E+10,a",
        '"1,39E+10",b',
        "+85251234567,c",
        ",d",
        f"13600136000,{'x' * 33}",
        "\x1b[2J,e",
    ]
    result = run(site, "Members\n" + CLEAN + "\n".join(bad))
    assert (result.exit_code, stored(site)) == (1, BOTH)
    *refusals, summary = result.stdout.splitlines()
    causes = ["scientific", "scientific", "add HK to REGIONS", "not a valid", "nickname", "\\x1b"]
    for number, (line, cause) in enumerate(zip(refusals, causes, strict=True), 5):
        assert line.startswith(f"Row {number},") and cause in line
    assert summary == "Imported: 2. Already there: 0. Refused: 6."


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "No column is headed phone"),
        (f"name,fax\na,{PHONE}", "--phone-column"),
        (
            f"手机,联系电话\n{PHONE},{OTHER_PHONE}",
            "手机 and 联系电话. Choose one with --phone-column",
        ),
        (f"phone,手机号\n{PHONE},{OTHER_PHONE}", "Two columns"),
        (CLEAN + '13600136000,"open\n13500135000,b\n', "Row 4 is not valid CSV"),
        (CLEAN + "13600136000,Smith, John\n", "Row 4 has more cells"),
        ("PK\x03\x04\x00\x00", "save it as CSV"),
    ],
)
def test_a_file_that_cannot_be_read_imports_nothing(site, text, said):
    result = run(site, text)
    assert (result.exit_code, said in result.stderr, stored(site)) == (1, True, [])


def test_a_dry_run_and_a_second_run_write_nothing(on_each_database):
    site, heard = on_each_database(), []
    site.login(phones(1)[0])
    before = stored(site)
    signals.registered.connect_via(site.app)(lambda app, user: heard.append(user))
    text = "phone,nickName\n" + "".join(f"{phone},n{phone[-4:]}\n" for phone in phones(1200))
    dry = run(site, text, "--dry-run")
    assert "Would import: 1199. Already there: 1." in dry.stdout
    assert ("138****0001" in dry.stdout, stored(site)) == (True, before)
    first = run(site, text)
    assert ("Imported: 1199." in first.stdout, "1200 of 1200" in first.stderr) == (True, True)
    assert "Imported: 0. Already there: 1200." in run(site, text).stdout
    assert (stored(site)[:2], len(stored(site)), heard) == (
        [*before, (phones(2)[1], "n0001")],
        1200,
        [],
    )


def test_a_user_who_registers_during_the_import_is_kept(site, monkeypatch):
    transaction = site.services.db.transaction

    def overtaken():
        monkeypatch.setattr(site.services.db, "transaction", transaction)
        users.create(PHONE, "first")
        return transaction()

    monkeypatch.setattr(site.services.db, "transaction", overtaken)
    assert "Imported: 1. Already there: 1." in run(site, CLEAN).stdout
    assert stored(site) == [(PHONE, "first"), BOTH[1]]


@pytest.mark.parametrize("sql_mode", ["STRICT_ALL_TABLES", "NO_ENGINE_SUBSTITUTION"])
def test_a_nickname_that_the_column_cannot_hold_refuses_only_its_row(make, mariadb, sql_mode):
    site = make(DATABASE_URL=f"{mariadb.new_database()}?sql_mode={sql_mode}")
    site.command("db", "upgrade")
    site.sql("ALTER TABLE tb_user CONVERT TO CHARACTER SET utf8mb3")
    result = run(site, CLEAN + "13600136000,tea 🍵\n")
    assert (result.stdout.startswith("Row 4,"), stored(site)) == (True, BOTH)
