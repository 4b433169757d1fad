"""Looking a phone up, lifting its limits, and the day's counts."""

from datetime import date, timedelta

import pytest

from hmdp import testing
from hmdp.core.crypto import digest_of
from hmdp.sms.store import MOST_FOR_A_PHONE
from tests.providers import webhook
from tests.support import API, OTHER_PHONE, PASSWORD, PHONE, new_host, outcome, phones, wrong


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


def test_the_last_refusal_is_shown_until_something_works(on_each_store, clock):
    site = on_each_store(CODE_ATTEMPTS=1, LIMIT_SEND_IP="1/hour")
    site.with_password()
    key = site.service_key()

    def after(action):
        clock.shift(2), action(), clock.shift(2)
        return site.look_up().get("lastRefusal", {}).get("cause")

    site.send(OTHER_PHONE, ip="203.0.113.7")
    site.post(f"{API}/blocks", key, {"pattern": "198.51.100.0/24"})
    assert after(lambda: site.send(ip="203.0.113.7")) == "limit_send_ip"
    assert after(lambda: site.send(ip="198.51.100.9")) == "blocked_network"
    assert after(site.send) is None
    assert after(lambda: site.try_login(code=wrong(site.code()))) == "burnt_code"
    assert after(lambda: site.login(password=PASSWORD)) is None
    site.post(f"{API}/users/1/ban", key)
    assert after(lambda: site.try_login(password=PASSWORD)) == "banned"
    assert site.look_up()["limits"] == [{"name": "banned"}]
    assert "lastRefusal" not in site.look_up(OTHER_PHONE)


def test_two_phones_that_share_a_key_never_show_each_others_refusal(site):
    by_key = {}
    one, other = next(
        (by_key[key], p) for p in phones(2000) if by_key.setdefault(key := digest_of(p)[:4], p) != p
    )
    site.try_login(one, code="123456"), site.try_login(other, code="123456")
    assert len(site.redis.keys("login:refusal:*")) == 1
    assert ["lastRefusal" in site.look_up(each) for each in (one, other)] == [False, True]


@pytest.mark.parametrize(
    ("status", "error", "said"),
    [
        (400, "invalid_phone", "this number cannot receive"),
        (429, "rate_limited", "its own limit"),
        (500, "", "no fault of the user"),
        (504, "", "may still arrive"),
    ],
)
def test_the_page_says_in_words_why_a_message_failed(make, mock, status, error, said):
    site = make(host=new_host(TESTING=True), sender=None, **webhook(mock))
    mock.reply(status, **{"X-Hmdp-Error": error})
    site.send()
    client = site.app.test_client()
    testing.log_in(client, OTHER_PHONE, roles=["support"])
    assert said in client.get(f"/admin/sms?phone={PHONE}", headers={"Accept-Language": "en"}).text


def test_support_learns_whose_a_number_is_only_within_its_limit(make):
    site = make(LIMIT_KEY_SEARCH="1/hour")
    site.login(), site.login(OTHER_PHONE), site.command("users", "grant", OTHER_PHONE, "support")
    desk = site.login(OTHER_PHONE)
    pages = [site.get(f"/admin/sms?phone={PHONE}", desk).text for _ in range(2)]
    assert [("/admin/users/1" in p, 'id="messages"' in p) for p in pages] == [
        (True, True),
        (False, True),
    ]


def test_asking_again_too_soon_does_not_hide_a_burnt_code(make):
    site = make(send_limits=True, CODE_ATTEMPTS=1)
    site.try_login(code=wrong(site.code()))
    assert outcome(site.send()) == "rate_limited"
    assert site.look_up()["lastRefusal"]["cause"] == "burnt_code"
