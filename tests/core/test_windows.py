"""What Windows does to files: their encodings, and the types that its registry gives them."""

import mimetypes
import re
from pathlib import Path

import pytest

from hmdp import create_app
from hmdp.core.settings import SettingsError
from tests.servers import PROJECT
from tests.support import run_hmdp

ENV = "# 短信设置\r\nHMDP_SITE_NAME=黑马点评\r\nHMDP_SECRET_KEY='密钥\r\n${HMDP_SITE_NAME}'\r\n"


@pytest.mark.parametrize(
    "contents",
    [
        *(ENV.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "gbk")),
        f"\ufeff{ENV}".encode("utf-16-be"),
    ],
    ids=["utf-8", "utf-8-sig", "utf-16", "gbk", "utf-16-be"],
)
def test_a_dotenv_reads_the_same_in_each_encoding(make, contents):
    Path(".env").write_bytes(contents)
    site = make()
    assert "· 黑马点评</title>" in site.get("/login").text
    assert site.app.secret_key == "密钥\n黑马点评"


def test_the_command_reads_what_powershell_wrote():
    Path(".env").write_text("HMDP_ENV=production\r\n", "utf-16")
    assert "ENV=production needs" in run_hmdp("doctor").stderr


@pytest.mark.parametrize("name", ["🍧", "é", "Привет", "𠮷"])
def test_utf8_is_never_taken_for_gbk(make, name):
    noise = "X=mysql+pymysql://a:b@h/d?charset=gbk\n"
    Path(".env").write_text(f"{noise}HMDP_SITE_NAME={name}\n", "utf-8")
    assert f"· {name}</title>" in make().get("/login").text


@pytest.mark.parametrize(
    ("file", "contents"),
    [
        (".env", b"A=1\n" + "B=2\n".encode("utf-16")),  # PowerShell's >> on a UTF-8 file
        (".env", b"A=\x80\xff\n"),
        ("config.py", "SITE_NAME = '黑马'".encode("gbk")),
        ("config.py", "SITE_NAME = 'shop'".encode("utf-16")),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_its_cure(file, contents):
    Path(file).write_bytes(contents)
    with pytest.raises(SettingsError, match=f"{re.escape(file)}.* as UTF-8"):
        create_app({"ENV": "demo"})


@pytest.mark.parametrize(
    "contents", ["HMDP_CODE_TTL＝60\n".encode(), "A=1\n".encode("utf-16") + b"HMDP_CODE_TTL=60\r\n"]
)
def test_a_line_that_is_lost_is_pointed_out(make, caplog, contents):
    Path(".env").write_bytes(contents)
    make()
    assert ".env has a line that is ignored" in caplog.text


def test_a_folder_called_dotenv_is_ignored(make):
    Path(".env").mkdir()
    assert make().get("/healthz").status_code == 200


def test_our_files_types_do_not_come_from_the_machine(site, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_: ("text/plain", None))
    expected = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
    files = [(f, file) for f in PROJECT.glob("hmdp/**/static") for file in f.rglob("*.*")]
    files = [(folder, file) for folder, file in files if file.parent.name != "client"]
    paths = [f"/static/{file.relative_to(folder).as_posix()}" for folder, file in files]
    assert {"/static/hmdp.css", "/static/hmdp.js", "/static/hmdp/passkeys.js"} < set(paths)
    for path in (*paths, "/client.js", "/docs/swagger-ui.css", "/docs/swagger-ui-bundle.js"):
        with site.get(path) as response:
            assert response.mimetype == expected[Path(path).suffix]
