"""Blocks on a phone prefix or a network."""

import html
import os
import subprocess
import sys

import pytest
from sqlalchemy import event, insert

from hmdp.abuse.blocks import Block
from tests.servers import HMDP, environment, eventually
from tests.support import API, OTHER_PHONE, PHONE, outcome

BLOCKS = f"{API}/blocks"


def test_a_block_reaches_every_node_and_can_be_removed(on_each_database):
    site, other = on_each_database(send_limits=True), on_each_database()
    device, key = other.device(), site.support_key
    for pattern in ("+86138", "203.0.113.0/24", "2001:db8::/32", "+86138"):
        assert outcome(site.post(BLOCKS, key, {"pattern": pattern})) == "ok"
    assert len(site.data(BLOCKS, key)) == 3
    assert outcome(site.send()) == "forbidden"
    eventually(lambda: outcome(other.send(OTHER_PHONE, ip="2001:db8::1")) == "forbidden", 5)
    assert outcome(other.send(headers=device)) == "forbidden"
    assert outcome(other.send(OTHER_PHONE, ip="::ffff:203.0.113.9")) == "forbidden"
    assert outcome(other.send(OTHER_PHONE, ip="203.0.114.9")) == "ok"
    assert {"name": "blocked"} in site.look_up()["limits"]

    removals = [site.call("DELETE", BLOCKS, key, {"pattern": "+86 138"}) for _ in range(2)]
    assert list(map(outcome, removals)) == ["ok", "not_found"]
    eventually(lambda: outcome(other.send()) == "ok", 5)
    actions = [entry["action"] for entry in site.data(f"{API}/audit", key)]
    assert actions[:5] == ["remove_block", *["add_block"] * 3, "add_service_key"]


def test_patterns_as_people_type_them(site):
    typed = {
        "+86170": ["+86 170", "＋８６１７０", "0086-170", "(+86) 170*", "\u202a+86170"],
        "203.0.113.0/24": ["203.0.113.7/24", " 203.0.113.0 / 24", "203。0。113。0/255.255.255.0"],
        "+8613622220000": ["13622220000", "136 2222 0000", "+86 136-2222-0000"],
        "198.51.100.9/32": ["198.51.100.9", "::ffff:198.51.100.9"],
        "2001:db8::/48": ["2001:DB8:0::1/48"],
    }
    for clean, spellings in typed.items():
        for spelling in spellings:
            assert f"Blocked {clean}." in site.command("blocks", "add", spelling).stdout
    assert len(site.command("blocks", "list").stdout.splitlines()) == 1 + len(typed)
    for bad in (
        "170",
        "86170",
        "+",
        "+0",
        "1.2.3/24",
        "1.2.3.4/33",
        "x",
        "+" + "1" * 99,
    ):
        result = site.command("blocks", "add", bad)
        assert (result.exit_code, "such as +86170" in result.stderr) == (1, True), bad
    assert "every address" in site.command("blocks", "add", "0.0.0.0/0").stderr
    assert site.command("blocks", "remove", "+86170").exit_code == 0
    assert "+86170" not in site.command("blocks", "list").stdout


@pytest.mark.external
def test_blocks_hold_without_the_database_also_on_a_new_node(make):
    site = make("standalone")
    site.post(BLOCKS, site.support_key, {"pattern": "+86138"})
    site.sql("DROP TABLE hmdp_block")
    for node in (site, make("standalone")):
        assert [outcome(node.send(phone)) for phone in (PHONE, OTHER_PHONE)] == ["forbidden", "ok"]


@pytest.mark.parametrize("role", ["nobody", "user", "metrics"])
def test_only_admins_reach_the_support_routes(site, role):
    token = {"nobody": lambda: None, "user": site.login}.get(
        role, lambda: site.service_key("prometheus", "--scope", role)
    )()
    body = {"pattern": "+86138", "phone": PHONE}
    routes = [(method, "blocks") for method in ("GET", "POST", "DELETE")] + [("GET", "stats/codes")]
    for method, path in (*routes, ("POST", "phones/lookup"), ("POST", "phones/unlock")):
        assert site.call(method, f"{API}/{path}", token, body).status_code == (
            403 if token else 401
        )


def test_many_blocks_are_read_only_when_they_change(on_each_database):
    site, other = on_each_database(), on_each_database()
    patterns = [f"+86170{n:04d}" for n in range(5000)]
    patterns += [f"11.{n // 256}.{n % 256}.0/24" for n in range(5000)]
    with site.services.db.transaction() as tx:
        tx.execute(insert(Block), [{"pattern": each, "created_at": 1} for each in patterns])
    site.get("/healthz")
    site.do_background_work()
    assert outcome(site.send("17049990000")) == outcome(site.send(ip="11.19.135.9")) == "forbidden"
    assert outcome(site.send("17050000000", ip="11.19.136.9")) == "ok"

    statements = []
    event.listen(
        site.services.db.engine, "before_cursor_execute", lambda *a: statements.append(a[2])
    )
    site.login()
    site.service_key()  # which is audited without a user too
    site.do_background_work()
    assert [each for each in statements if "hmdp_block" in each] == []
    other.command("blocks", "remove", "+861704999")  # these two leave the count as it was
    other.command("blocks", "add", "+861705000")
    site.do_background_work()
    assert [outcome(site.send(p)) for p in ("17049990000", "17050000000")] == ["ok", "forbidden"]


@pytest.mark.parametrize(
    ("pattern", "said", "asks"),
    [
        ("+86", "every number in Mainland China (+86).\nAccounts with such a number: 2.", True),
        ("+8", "Mainland China (+86), Hong Kong SAR China (+852)", True),
        ("+86137", "An admin's number is among them", True),
        ("+170", "The country code comes first, as in +86170.", True),
        ("+86010", "This blocks nothing", True),
        ("10.0.0.0/8", "from 10.0.0.0 to 10.255.255.255", True),
        ("+86138", "that begin with 138.\nAccounts with such a number: 1.", False),
        ("203.0.113.0/24", "from 203.0.113.0 to 203.0.113.255", False),
    ],
)
def test_what_a_block_covers_and_whether_that_is_worth_a_question(make, pattern, said, asks):
    site = make(REGIONS="CN,HK")
    site.login()
    english = {"Accept-Language": "en"}
    page = site.get(
        "/admin/blocks", site.admin(), query_string={"pattern": pattern}, headers=english
    )
    shown = html.unescape(page.text.replace("</p><p>", "\n"))
    assert (said in shown, f"Block {pattern}?" in shown) == (True, asks)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("is_shown", [True, False])
def test_a_terminal_is_asked_before_a_wide_block_and_a_script_is_not(site, is_shown):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    output = terminal if is_shown else subprocess.DEVNULL
    command = [*HMDP, "blocks", "add", "+86"]
    subprocess.run(command, env=environment({}), stdin=terminal, stdout=output, timeout=60)
    screen = os.read(keyboard, 4096).decode()
    os.close(keyboard), os.close(terminal)
    assert ("every number in" in screen, not site.sql("SELECT * FROM hmdp_block")) == (
        is_shown,
    ) * 2
