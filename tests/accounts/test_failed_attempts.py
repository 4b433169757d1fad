"""Wrong passwords and codes, in the activity and the audit trail."""

import pytest
from sqlalchemy import event

from hmdp.accounts import save_activity
from hmdp.core.errors import Failure
from tests.factors import App, second, ticket_of
from tests.servers import eventually
from tests.support import API, OTHER_PHONE, PHONE, wrong

STRANGER = "203.0.113.7"


def failures(site):
    save_activity(site.services)
    query = "SELECT user_id, action, attempts FROM hmdp_audit WHERE attempts > 0 ORDER BY id"
    return site.sql(query)


def test_the_owner_and_the_admin_see_them(site):
    token, admin = site.with_password(), site.admin()
    site.try_login(password="a guess", ip=STRANGER)
    [entry] = eventually(lambda: site.data(f"{API}/audit?actor=anonymous", admin))
    assert (entry["userId"], entry["attempts"], entry["ip"]) == (1, 1, STRANGER)
    newest = site.data("/user/activity", token)[0]
    assert (newest["action"], newest["attempts"], "ip" in newest) == ("wrong_password", 1, False)
    for path, who in (("/me", token), ("/admin/audit", admin), ("/admin/users/1", admin)):
        page = site.get(path, who, headers={"Accept-Language": "en"}).text
        assert "A wrong password was entered" in page
        assert "1 in that hour" in page
    assert "attempts: 1" in site.command("users", "history", PHONE).stdout


def test_a_flood_writes_one_row_an_hour_for_each_kind(on_each_database, clock):
    site = on_each_database()
    app = App(site, site.login(), clock)
    site.stop_background_work()
    for _ in range(3):
        site.try_login(code=wrong(site.code()))
        site.try_login(password="a guess")
        second(site, ticket_of(site), totp=app.wrong())
        second(site, ticket_of(site), recoveryCode="a" * 24)
        first_hour = failures(site)
    assert first_hour == [(1, "wrong_code", 3), (1, "wrong_factor", 6), (1, "wrong_password", 3)]
    clock.shift(3601)
    site.try_login(code="000000")
    assert failures(site) == [*first_hour, (1, "wrong_code", 1)]


def test_attempts_at_a_phone_with_no_account_leave_no_trace(site):
    site.send()
    site.stop_background_work()
    site.try_login(code=wrong(site.code()))
    site.try_login(OTHER_PHONE, password="a guess")
    site.login()
    assert failures(site) == []


@pytest.mark.parametrize("proof", [{"code": "000000"}, {"password": "a guess"}])
def test_the_request_itself_writes_nothing(site, proof):
    site.with_password()
    site.stop_background_work()
    statements = {PHONE: [], OTHER_PHONE: []}
    event.listen(
        site.services.db.engine, "before_cursor_execute", lambda *a: statements[phone].append(a[2])
    )
    for phone in statements:
        site.try_login(phone, **proof)
    assert statements[PHONE] == statements[OTHER_PHONE]
    assert len(failures(site)) == 1
    assert statements[PHONE] != statements[OTHER_PHONE]  # so the listener works


def test_they_wait_while_the_database_refuses_them(site):
    site.login()
    site.stop_background_work()
    site.try_login(password="a guess")
    site.sql("ALTER TABLE hmdp_audit RENAME TO away")
    with pytest.raises(Failure):
        save_activity(site.services)
    site.sql("ALTER TABLE away RENAME TO hmdp_audit")
    site.try_login(password="another")
    assert failures(site) == [(1, "wrong_password", 2)]
