"""`users.sign_up`, and what `log_in` carries through a second step."""

import pytest
from flask import request

from hmdp import log_in, public, signals, users
from tests.factors import App, second
from tests.support import PHONE, outcome


@pytest.fixture
def site(make):
    site = make(PRIVACY_URL="/privacy")
    site.heard = []

    @site.app.post("/partner")
    @public
    def by_partner():
        agree = request.form.get("agree")
        user = users.sign_up(request.form["phone"], agree=agree)
        options = {"agree": agree, "remember": request.form.get("remember")}
        return {"success": True, "data": log_in(user.id, "partner", **options, carry={1: (2,)})}

    signals.carried.connect(lambda app, user, method, value: site.heard.append(value), site.app)
    signals.factors_reset.connect(lambda app, user: site.heard.append(user.id), site.app)
    return site


def test_only_a_yes_is_consent(site):
    for no in ({}, {"agree": "false"}, {"agree": ""}):
        assert outcome(site.post("/partner", data={"phone": PHONE} | no)) == "consent_required"
    assert (
        outcome(site.post("/partner", data={"phone": "+86 138 0013 8000", "agree": "on"})) == "ok"
    )
    assert site.sql("SELECT user_id FROM hmdp_consent") == [(1,)]
    assert site.sql("SELECT phone FROM tb_user") == [(PHONE,)]


def test_the_value_comes_back_the_same_and_only_after_the_second_step(site, clock):
    token = site.post("/partner", data={"phone": PHONE, "agree": "1"}).json["data"]
    site.send = lambda phone: site.post("/user/me/code", token)
    app = App(site, token, clock)
    ticket = site.post("/partner", data={"phone": PHONE}).json["ticket"]
    assert site.heard == [{"1": [2]}]
    assert outcome(second(site, ticket, totp=app.next())) == "ok"
    site.command("users", "reset-factors", PHONE)
    assert site.heard == [{"1": [2]}, {"1": [2]}, 1]
