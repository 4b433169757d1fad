"""Nodes whose clocks differ. Each request here finds the clock 30 s from where the last one did."""

from itertools import cycle

import pytest

from tests.factors import App, Passkey, data_of, second, ticket_of
from tests.oidc import WORKING, Tool
from tests.support import PASSWORD, PHONE, outcome
from tests.wechat import LOGIN


@pytest.fixture(params=[(0, 30), (30, 0)])
def site(request, with_wechat, clock, monkeypatch):
    site = with_wechat(PUBLIC_URL="http://localhost", CODE_COOLDOWN=0)
    call, errors = site.call, cycle(request.param)

    def on_the_other_node(*arguments, **options):
        clock.shift(error := next(errors))
        try:
            return call(*arguments, **options)
        finally:
            clock.shift(-error)

    monkeypatch.setattr(site, "call", on_the_other_node)
    return site


def test_every_way_of_logging_in_works(site, wechat, clock):
    assert outcome(site.post(LOGIN, json=wechat.codes_of())) == "ok"
    token = site.with_password()
    assert site.state(site.login(password=PASSWORD)) == "ok"
    passkey, app = Passkey(site).add(token), App(site, token, clock)
    for recovery_code in (app.recovery_codes or passkey.recovery_codes)[:2]:
        assert site.state(passkey.log_in()) == site.state(app.log_in()) == "ok"
        assert data_of(second(site, ticket_of(site), recoveryCode=recovery_code))


def test_openid_connect_works(site):
    tool, token = Tool(site), site.login()
    tokens = tool.log_in(token, max_age=600)
    assert tool.state(tokens) == WORKING


def test_a_form_without_javascript_keeps_what_was_typed(site):
    sent = site.post("/user/code", data={"phone": PHONE, "hmdp_next": "/me"})
    cookie = {"Cookie": sent.headers["Set-Cookie"].partition(";")[0]}
    assert f'value="{PHONE}"' in site.get(sent.location, headers=cookie).text


def test_a_signature_from_far_in_the_future_is_refused(make, clock):
    site = make(PUBLIC_URL="http://localhost")
    passkey = Passkey(site).add(site.login())
    clock.shift(600)  # it could otherwise be used again, once Redis forgets that it was spent
    answer = passkey.sign()
    clock.shift(-600)
    assert outcome(passkey.try_login(answer)) == "wrong_code"
