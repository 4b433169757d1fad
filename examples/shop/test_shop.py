import re

import pytest

from app import create_app
from hmdp import testing
from models import db


@pytest.fixture
def app():
    app = create_app({"TESTING": True, **testing.config()})
    with app.app_context():
        db.create_all()
    return app


@pytest.fixture
def buyer(app):
    client = app.test_client()
    testing.log_in(client)
    return client


def submit(client, page, action, **fields):
    token = re.search('name="csrf_token" value="(.+?)"', client.get(page).text)[1]
    return client.post(action, data={"csrf_token": token, **fields}, follow_redirects=True)


def test_a_visitor_sees_the_teas_but_no_orders(app):
    assert "Longjing" in app.test_client().get("/").text
    assert app.test_client().get("/orders").status_code == 401


def test_the_welcome_coupon_works_once(buyer):
    for _ in range(2):
        page = submit(buyer, "/", "/orders", tea="Longjing")
    assert re.findall(r"¥(\d+)", page.text) == ["78", "88"]


def test_an_order_needs_the_csrf_token(buyer):
    assert buyer.post("/orders", data={"tea": "Longjing"}).status_code == 400


def test_only_staff_see_phones_and_ship(app, buyer):
    submit(buyer, "/", "/orders", tea="Longjing")
    assert buyer.get("/staff").status_code == 403
    staff = app.test_client()
    testing.log_in(staff, "13900139000", admin=True)
    assert "13800138000" in staff.get("/staff").text
    submit(staff, "/staff", "/staff/orders/1/ship")
    assert "Shipped" in buyer.get("/orders").text


def test_an_open_order_keeps_the_account(buyer, caplog):
    submit(buyer, "/", "/orders", tea="Longjing")
    buyer.post("/account/user/me/code")
    [code] = re.findall(r"SMS to 13800138000: (\d{6})", caplog.text)
    answer = buyer.delete("/account/user/me", json={"code": code}).json
    assert answer["errorCode"] == "refused"
