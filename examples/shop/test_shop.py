import re
from datetime import timedelta

import pytest

import cooling_off
from app import create_app
from hmdp import testing, users
from models import Leaver, db


@pytest.fixture
def app():
    app = create_app({"TESTING": True, **testing.config()})
    with app.app_context():
        db.create_all()
    return app


@pytest.fixture
def buyer(app):
    return arrive(app, "13800138000", "A. Buyer")


def arrive(app, phone, name, roles=()):
    client = app.test_client()
    client.environ_base["HTTP_ACCEPT_LANGUAGE"] = "en"
    testing.log_in(client, phone, roles=roles)
    submit(client, "/welcome", "/welcome", real_name=name, nickname="")
    return client


def submit(client, page, action, **fields):
    hidden = dict(re.findall('name="(csrf_token|form_key)" value="(.+?)"', client.get(page).text))
    return client.post(action, data=hidden | fields, follow_redirects=True)


def ask_to_leave(client, caplog):
    client.post("/account/user/me/code")
    code = re.findall(r"SMS to 13800138000: (\d{6})", caplog.text)[-1]
    return client.delete("/account/user/me", json={"code": code}).json["errorMsg"]


def is_left_after(app, time):
    with app.app_context():
        for leaver in db.session.scalars(db.select(Leaver)):
            leaver.day -= time
        db.session.commit()
        assert app.test_cli_runner().invoke(args=["delete-leavers"]).exit_code == 0
        return users.find("13800138000") is not None


def test_a_visitor_sees_the_teas_but_no_orders(app):
    assert "龙井" in app.test_client().get("/").text
    assert app.test_client().get("/orders").status_code == 401


def test_the_welcome_coupon_works_once(buyer):
    for _ in range(2):
        page = submit(buyer, "/", "/orders", tea="Longjing")
    assert re.findall(r"¥(\d+)", page.text) == ["78", "88"]


def test_a_double_click_orders_once(buyer):
    for _ in range(2):
        page = submit(buyer, "/", "/orders", tea="Longjing", form_key="the same form")
    assert re.findall(r"¥(\d+)", page.text) == ["78"]


def test_an_order_needs_the_csrf_token(buyer):
    refused = buyer.post("/orders", data={"tea": "Longjing"})
    assert (refused.status_code, "reload the page" in refused.text) == (400, True)


def test_support_sees_the_real_name(app, buyer):
    desk = arrive(app, "13900139000", "A. Clerk", roles=["support"])
    assert "A. Buyer" in desk.get("/account/admin/users/1").text


def test_only_staff_see_phones_and_ship(app, buyer):
    submit(buyer, "/", "/orders", tea="Longjing")
    assert buyer.get("/staff").status_code == 403
    staff = arrive(app, "13900139000", "A. Clerk", roles=["staff"])
    assert ('href="/staff"' in staff.get("/").text, "/staff" in buyer.get("/").text) == (
        True,
        False,
    )
    assert "A. Buyer, 13800138000" in staff.get("/staff").text
    submit(staff, "/staff", "/staff/orders/1/ship")
    assert "Shipped" in buyer.get("/orders").text


def test_an_open_order_keeps_the_account(buyer, caplog):
    submit(buyer, "/", "/orders", tea="Longjing")
    assert "shipped" in ask_to_leave(buyer, caplog)


def test_a_new_user_is_asked_for_their_name_once(app):
    client = app.test_client()
    testing.log_in(client)
    assert client.get("/orders").location == "/welcome"
    assert submit(client, "/welcome", "/welcome", real_name=" ", nickname="").status_code == 400
    submit(client, "/welcome", "/welcome", real_name="A. Buyer", nickname="Tea lover")
    assert client.get("/orders").status_code == 200
    assert client.get("/account/user/me").json["data"]["nickName"] == "Tea lover"


def test_an_account_is_deleted_after_the_cooling_off_period(app, buyer, caplog):
    assert "unless its owner logs in" in ask_to_leave(buyer, caplog)
    assert buyer.get("/orders").status_code == 401
    assert is_left_after(app, cooling_off.PERIOD - timedelta(days=2))
    assert not is_left_after(app, timedelta(days=2))


def test_a_login_keeps_the_account(app, buyer, caplog):
    ask_to_leave(buyer, caplog)
    testing.log_in(buyer)
    assert is_left_after(app, cooling_off.PERIOD)
