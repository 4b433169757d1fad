"""Moving an account without its old number: as its owner, and as an admin."""

import pytest

from hmdp import signals
from tests.factors import App, Passkey, data_of, second, ticket_of
from tests.servers import eventually
from tests.support import ADMIN_PHONE, API, OTHER_PHONE, PASSWORD, PHONE, outcome

ENGLISH = {"Accept-Language": "en"}


def move(site, token, **proof):
    body = {"newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE), **proof}
    return outcome(site.call("PUT", "/user/phone", token, body))


def latest(site):
    return site.sql("SELECT action, actor FROM hmdp_audit WHERE user_id = 1 ORDER BY id DESC")[0]


def test_a_passkey_moves_the_account_with_no_code_to_the_old_number(site):
    passkey = Passkey(site).add(site.login())
    sent = len(site.inbox.to(PHONE))
    assert move(site, passkey.log_in(), passkey=passkey.sign()) == "ok"
    assert len(site.inbox.to(PHONE)) == sent
    assert (
        site.id_of(data_of(second(site, ticket_of(site, OTHER_PHONE), passkey=passkey.sign()))) == 1
    )


def test_so_do_a_password_and_a_second_factor_but_never_a_recovery_code_alone(site, clock):
    app = App(site, site.with_password(), clock)
    code = app.recovery_codes[0]
    assert outcome(site.try_login(recoveryCode=code)) == "invalid_request"
    assert outcome(site.try_login(password=code)) == "wrong_password"
    token = data_of(second(site, ticket_of(site, password=PASSWORD), recoveryCode=code))
    assert (
        move(site, token, recoveryCode=app.recovery_codes[1], totp=app.next()) == "invalid_request"
    )
    assert move(site, token, password=PASSWORD) == "ok"
    assert ticket_of(site, OTHER_PHONE)


def test_the_pages_say_so_beforehand_and_whom_to_ask(make, clock):
    site = make(SUPPORT_CONTACT="help@example.com <b>")
    token = site.login()
    assert "you will not be able to log in" in site.get("/me", token, headers=ENGLISH).text
    App(site, token := site.with_password(), clock)
    assert "log in with your password and your" in site.get("/me", token, headers=ENGLISH).text
    assert 'href="/login/help' in site.get("/login").text
    for page in (site.get("/me", token, headers=ENGLISH), site.get("/login/help", headers=ENGLISH)):
        assert "A recovery code alone is never enough." in page.text
        assert '<a href="mailto:help@example.com">help@example.com</a> &lt;b&gt;' in page.text


def test_an_admin_moves_a_number(on_each_database, clock):
    site = on_each_database()
    App(site, token := site.login(), clock)
    admin, heard, pending = site.admin(), [], site.code()

    def set_phone(user_id, phone, credential=admin):
        path = f"{API}/users/{user_id}/phone"
        return outcome(site.call("PUT", path, credential, {"newPhone": phone}))

    assert set_phone(1, OTHER_PHONE, site.service_key()) == set_phone(2, OTHER_PHONE) == "forbidden"
    refused = [set_phone(1, phone) for phone in (ADMIN_PHONE, PHONE, "12")] + [
        set_phone(9, OTHER_PHONE)
    ]
    assert refused == ["phone_taken", "invalid_request", "invalid_phone", "not_found"]
    assert site.state(token) == "ok"
    with signals.phone_changed.connected_to(lambda _, **told: heard.append(told["old_phone"])):
        assert set_phone(1, "+86 139 0013 9000") == "ok"
    assert (site.state(token), latest(site), heard) == ("kicked", ("set_phone", "admin:2"), [PHONE])
    assert ticket_of(site, OTHER_PHONE)  # the factor has stayed
    assert outcome(site.try_login(code=pending)) == "wrong_code"
    assert site.id_of(site.login()) != 1


@pytest.mark.parametrize("naming", [[PHONE], ["--id", "1"]])
def test_the_command_moves_a_number(make, naming):
    site, elsewhere = make(), make()  # each has an embedded store, as a server and a command do
    token = site.login()
    assert elsewhere.command("users", "set-phone", OTHER_PHONE).exit_code == 2
    assert elsewhere.command("users", "set-phone", *naming, "139 0013 9000").exit_code == 0
    assert latest(site) == ("set_phone", "command")
    eventually(lambda: site.state(token) == "kicked")
    assert site.id_of(site.login(OTHER_PHONE)) == 1


@pytest.mark.parametrize("by_command", [False, True])
@pytest.mark.external
def test_a_reset_removes_every_factor_and_ends_the_sessions(make, clock, by_command):
    site = make("standalone", LIMIT_GUESS_FACTOR="1/hour")
    token = site.with_password()
    passkey, app = Passkey(site).add(token), App(site, token, clock)
    admin, ticket = site.admin(), ticket_of(site)
    second(site, ticket, totp=app.wrong())
    if by_command:
        assert site.command("users", "reset-factors", PHONE, "--password").exit_code == 0
    else:
        for user_id, credential in ((1, site.service_key()), (1, token), (2, admin)):
            assert (
                site.call("DELETE", f"{API}/users/{user_id}/factors", credential).status_code == 403
            )
        assert outcome(site.call("DELETE", f"{API}/users/1/factors", admin)) == "ok"
    assert latest(site) == ("reset_factors", "command" if by_command else "admin:2")
    assert (site.state(token), outcome(passkey.try_login())) == ("kicked", "wrong_code")
    assert outcome(site.try_login(password=PASSWORD)) == ("wrong_password" if by_command else "ok")
    assert site.state(App(site, site.login(), clock).log_in()) == "ok"  # with a new budget
