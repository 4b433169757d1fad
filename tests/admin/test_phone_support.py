"""Looking a phone up, lifting its limits, and the day's counts."""

from datetime import date, timedelta

import pytest

from hmdp.sms.store import MOST_FOR_A_PHONE
from tests.providers import webhook
from tests.support import API, OTHER_PHONE, PHONE, outcome, wrong


def records(site):
    return [site.redis.hgetall(name) for name in site.redis.scan_iter("login:delivery:*")]


def test_look_up_and_unlock_a_phone_that_has_no_account(on_each_store, mock, clock):
    limits = {"LIMIT_SEND_PHONE": "1/hour", "LIMIT_GUESS_PHONE": "1/hour"}
    site = on_each_store(sender=None, send_limits=True, **webhook(mock), **limits)
    assert site.look_up() == {"messages": [], "limits": []}
    for status in (500, 200):
        mock.reply(status)
        site.send()
    code = site.redis.get(f"login:code:{PHONE}")
    site.try_login(code=wrong(code))
    site.try_login(password="guess")
    clock.shift(8)
    assert site.messages("+86 138-0013-8000") == [
        ("webhook", "sent", None),
        ("webhook", "failed", "http_500"),
    ]
    waits = {"cooldown": 50, "send_phone": 3592, "code_phone": 3592, "password_phone": 3592}
    assert {each["name"]: each["retryAfter"] for each in site.look_up()["limits"]} == waits
    assert all(code != value for record in records(site) for value in record.values())

    assert outcome(site.post(f"{API}/phones/unlock", site.support_key, {"phone": PHONE})) == "ok"
    assert site.look_up()["limits"] == []
    assert outcome(site.send()) == outcome(site.try_login(code=code)) == "ok"
    entry = site.data(f"{API}/audit", site.support_key)[1]
    facts = {"action": "unlock_phone", "actor": "service:support", "detail": "138****8000"}
    assert entry.items() >= facts.items()


@pytest.mark.external
def test_the_commands(make):
    assert "REDIS_URL" in make().command("phones", "show", PHONE).stderr
    site = make("standalone", send_limits=True)
    token = site.login()
    shown = site.command("phones", "show", PHONE).stdout.split()
    assert {"used", "custom", "sent", "cooldown"} <= set(shown)
    assert site.command("phones", "unlock", f"+86{PHONE}").exit_code == 0
    assert "No limit refuses" in site.command("phones", "show", PHONE).stdout
    assert site.data("/user/activity", token)[0]["action"] == "unlock_phone"


def test_records_expire(make, clock):
    site = make(DELIVERY_RETENTION=3600)
    for seconds in (1800, 1801):
        site.send()
        clock.shift(seconds)
    assert len(site.messages()) == 1
    clock.shift(1800)
    assert site.messages() == records(site) == []


@pytest.mark.external
def test_records_go_with_the_account_whatever_number_it_had(make):
    site = make("standalone", NEW_IP_ALERT=True)
    for _ in range(MOST_FOR_A_PHONE):
        site.send()
    token = site.login(ip="203.0.113.7")
    site.login(ip="198.51.100.9")
    site.wait_for_the_outbox()
    messages = site.look_up()["messages"]
    assert (len(messages), messages[0]["kind"], messages[1]["used"]) == (50, "alert", True)
    proofs = {"code": site.code(), "newCode": site.code(OTHER_PHONE)}
    site.call("PUT", "/user/phone", token, {"newPhone": OTHER_PHONE, **proofs})
    assert outcome(site.call("DELETE", "/user/me", token, {"code": site.code(OTHER_PHONE)})) == "ok"
    assert site.redis.keys("login:deliver*") == []


def test_counts_by_day_and_provider(make, mock, clock):
    site = make(sender=None, **webhook(mock))
    for status in (500, 200, 200):
        mock.reply(status)
        site.send()
    site.try_login(code=site.redis.get(f"login:code:{PHONE}"))
    clock.shift(timedelta(days=1))
    site.send()
    rows = site.data(f"{API}/stats/codes", site.support_key)
    assert [
        [row[name] for name in ("day", "provider", "sent", "refused", "used")] for row in rows
    ] == [
        [str(date.today()), "webhook", 1, 0, 0],
        [str(date.today() - timedelta(1)), "webhook", 2, 1, 1],
    ]
