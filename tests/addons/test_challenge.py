"""The proof of work. tests/pages solves it in Chromium."""

import base64
import json
from collections import Counter
from functools import partial

import altcha
import pytest

from hmdp import Refused, signals
from hmdp.client import Client, HmdpError
from tests import servers
from tests.manual import blocks
from tests.providers import webhook
from tests.support import OTHER_PHONE, PHONE, at_once, console_code, outcome, phones


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr("hmdp.addons.challenge.guard._COUNTERS", 3)


def solved(site):
    challenge = altcha.Challenge.from_dict(site.data("/user/challenge", None))
    return altcha.Payload(challenge, altcha.solve_challenge(challenge)).to_base64()


def send(site, challenge, phone=PHONE):
    return outcome(site.post("/user/code", json={"phone": phone, "challenge": challenge}))


def test_a_solution_works_once_and_expires(on_each_store, clock):
    site = on_each_store(CHALLENGE="always", STRICT_STATUS=True)
    assert site.send().status_code == 403
    first, second = solved(site), solved(site)
    respelt = base64.b64encode(json.dumps(json.loads(base64.b64decode(first)), indent=1).encode())
    sends = [partial(send, site, each) for each in (first, respelt.decode()) * 3]
    assert Counter(at_once(sends)) == {"ok": 1, "challenge_required": 5}
    clock.shift(301)
    assert send(site, second) == "challenge_required"
    assert len(site.inbox.messages) == 1


def test_what_is_no_solution_costs_nothing(make):
    site = make(CHALLENGE="always", send_limits=True)
    good = json.loads(base64.b64decode(solved(site)))
    challenge, solution = good["challenge"], good["solution"]
    easier = challenge | {"parameters": challenge["parameters"] | {"cost": 1}}
    others = solved(make(CHALLENGE="always", SECRET_KEY="another site's"))
    for bad in (
        *("", "x", "e30=", "W10=", "密", "A" * 9000, 7, [], {}, others),
        good | {"challenge": easier},
        good | {"challenge": challenge | {"signature": None}},
        good | {"challenge": {"parameters": []}},
        good | {"solution": solution | {"derivedKey": challenge["parameters"]["keyPrefix"]}},
        good | {"solution": solution | {"derivedKey": None}},
    ):
        assert send(site, bad) == "challenge_required", bad
    assert send(site, good) == "ok"
    assert send(make(), {"a vendor's": "own field"}) == "ok"


def test_auto_asks_while_unused_codes_pile_up(on_each_store, clock):
    site = on_each_store(CHALLENGE="auto", CHALLENGE_AFTER=2)
    device = site.device()
    burst = at_once(partial(site.send, phone) for phone in phones(10))
    assert Counter(map(outcome, burst)) == {"ok": 3, "challenge_required": 7}
    assert outcome(site.send(OTHER_PHONE, headers=device)) == "challenge_required"
    assert outcome(site.send()) == "challenge_required"

    for expected in ("challenge_required", "ok"):  # the second login makes three used codes
        assert outcome(site.send(headers=device)) == "ok"
        site.try_login(code=site.inbox.to(PHONE)[-1].code)
        assert outcome(site.send(OTHER_PHONE)) == expected
    assert outcome(site.send(OTHER_PHONE)) == "challenge_required"
    assert send(site, solved(site), OTHER_PHONE) == "ok"
    clock.shift(3600)
    assert outcome(site.send(OTHER_PHONE)) == "ok"


def test_sends_that_sent_nothing_are_no_unused_codes(make, mock):
    site = make(sender=None, send_limits=True, CHALLENGE="auto", CHALLENGE_AFTER=1, **webhook(mock))

    @signals.before_code.connect_via(site.app)
    def captcha(app, phone):
        if phone == OTHER_PHONE:
            raise Refused("No")

    assert [outcome(site.send()) for _ in range(3)] == ["ok", "rate_limited", "rate_limited"]
    assert {outcome(site.send(OTHER_PHONE)) for _ in range(3)} == {"refused"}
    mock.reply(500)
    assert {outcome(site.send(phone)) for phone in phones(3)} == {"sms_failed"}


def test_the_docs_captcha_spares_only_a_users_own_phone(site):
    token = site.login()
    [snippet] = blocks("docs/abuse.md", "python")
    exec(snippet, names := {"app": site.app, "vendor_accepts": "good".__eq__})

    def send(phone, token=None, **more):
        return outcome(site.post("/user/code", token, {"phone": phone, **more}))

    assert [send(PHONE), send(PHONE, token), send(OTHER_PHONE, token)] == [
        "refused",
        "ok",
        "refused",
    ]
    assert [send(OTHER_PHONE, captcha=ticket) for ticket in ("bad", "good")] == ["refused", "ok"]
    signals.before_code.disconnect(names["check_captcha"])


def test_the_sdk_solves_it_and_keeps_the_device(tmp_path, stack):
    server = stack(servers.serve(tmp_path, CHALLENGE="always", CODE_COOLDOWN=0))
    client = stack(Client(server.url))
    with pytest.raises(HmdpError, match="challenge_required"):
        client.send_code(PHONE, solve=False, device="\r\nX-Injected: 1")
    sent = client.send_code(PHONE)
    assert (sent, sent.state, client.delivery_state(sent.delivery_id)) == (0, "sent", "sent")
    token = client.login(PHONE, console_code(server))
    assert client.send_code(PHONE, solve=False, device=token.device) == 0
