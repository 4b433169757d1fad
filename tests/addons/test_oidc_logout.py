"""What the provider issued ends with the session, and its clients are told."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from sqlalchemy import event

from hmdp.accounts import account_state
from hmdp.addons.oidc import backchannel, grants
from hmdp.sessions.store import Sessions
from tests.oidc import DEAD, ISSUER, MISSHAPEN, OIDC, WORKING, Tool, by_hand, told
from tests.servers import eventually
from tests.support import API, FOREIGN, OTHER_PHONE, MockService, at_once, jar, outcome, ttl

BYE = "https://tool.example.test/bye"


@pytest.fixture
def site(make):
    return make(**OIDC, TTL_JITTER=0)


def test_every_ending_stops_the_tokens_at_once_and_is_told(on_each_database, mock):
    site = on_each_database(**OIDC)
    tool, admin = Tool(site, "--backchannel-uri", mock.url), site.admin()
    bystander, work = tool.log_in(site.login(OTHER_PHONE)), by_hand(site)
    for revocation in (
        lambda token, user_id: site.post("/user/logout", token),
        lambda token, user_id: site.call("DELETE", "/user/sessions", site.login()),
        lambda token, user_id: site.post(f"{API}/users/{user_id}/kick", admin),
        lambda token, user_id: site.call("DELETE", "/user/me", token, {"code": site.code()}),
        lambda token, user_id: site.post(f"{API}/users/{user_id}/ban", admin),
    ):
        token = site.login()
        user_id, tokens, unused = site.id_of(token), tool.log_in(token), tool.code(token)
        tool.log_in(token)  # a second login to the same tool is told of only once
        work()
        assert (tool.state(tokens), mock.requests) == (WORKING, [])
        assert outcome(revocation(token, user_id)) == "ok"
        assert (tool.state(tokens), tool.redeem(unused).status_code) == (DEAD, 400)
        work(), work()
        [notice] = told(tool, mock)
        sid = tool.verified(tokens["id_token"]).claims["sid"]
        expected = {"iss": ISSUER, "aud": tool.id, "sub": str(user_id), "sid": sid}
        assert notice.claims.items() >= expected.items()
        assert notice.header["typ"] == "logout+jwt"
        mock.requests.clear()
    assert tool.state(bystander) == WORKING
    assert [len(site.sql(f"SELECT * FROM hmdp_oidc_{t}")) for t in ("grant", "watch")] == [1, 1]


def test_a_refresh_keeps_the_session_alive_and_a_timeout_is_told(site, mock, clock):
    tool, token = Tool(site, "--backchannel-uri", mock.url), site.login()
    tokens, work = tool.log_in(token), by_hand(site)
    clock.shift(200)
    assert tool.userinfo(tokens).status_code == 200
    assert ttl(site, token) <= 1600
    for _ in range(3):
        clock.shift(1500)
        work()
        assert tool.refresh(tokens).status_code == 200
    clock.shift(1801)
    assert mock.requests == []
    work()
    assert (len(mock.requests), tool.state(tokens)) == (1, DEAD)


@pytest.mark.external
def test_retries_are_bounded_and_two_workers_do_not_repeat_each_other(make, mock, clock, caplog):
    nodes = [make("standalone", **OIDC) for _ in range(2)]
    tool, token = Tool(nodes[0], "--backchannel-uri", f"{mock.url}/?key=hunter2"), nodes[0].login()
    tool.log_in(token)
    workers = [by_hand(node) for node in nodes]
    mock.reply(307, Location=f"{mock.url}/elsewhere")
    nodes[0].post("/user/logout", token)
    for tries, pause in enumerate([*backchannel.PAUSES, 86400], 1):
        at_once(workers), at_once(workers)
        assert len(mock.requests) == tries
        clock.shift(pause)
    at_once(workers)
    assert len({each.claims["jti"] for each in told(tool, mock)}) == len(mock.requests) == 5
    assert "That was the last try" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.external
def test_a_late_claim_does_not_deadlock_with_the_worker_that_finishes(make):
    site = make("standalone", **OIDC)
    tool, token = Tool(site), site.login()
    tool.log_in(token)
    work, held = by_hand(site), []
    site.post("/user/logout", token)
    waiting = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'UPDATE hmdp_oidc%'"

    @event.listens_for(site.services.db.engine, "after_cursor_execute")
    def claim_in_between(_connection, _cursor, statement, *_):
        if statement.startswith("DELETE FROM hmdp_oidc_grant"):
            held.append(threads.submit(site.sql, "UPDATE hmdp_oidc_watch SET attempts = 5"))
            eventually(lambda: held[0].done() or site.sql(waiting))

    with ThreadPoolExecutor(1) as threads:
        work()
    assert [each.exception() for each in held] == [None]
    assert site.sql("SELECT * FROM hmdp_oidc_watch") == []


def test_a_client_that_hangs_holds_up_neither_the_logout_nor_another(
    make, mock, stack, monkeypatch
):
    monkeypatch.setattr(backchannel, "TIMEOUT", 60)
    site, stuck = make(**OIDC), stack(MockService())
    stuck.hang()
    tools = [
        Tool(site, "--backchannel-uri", s.url, name=f"t{s.server_port}") for s in (stuck, mock)
    ]
    for token in [site.login() for _ in range(10)]:  # more than are sent at once
        for tool in tools:
            tool.log_in(token)
    assert outcome(site.post(f"{API}/users/1/kick", site.service_key())) == "ok"
    eventually(lambda: len(mock.requests) == 10, 20)
    assert len(stuck.requests) <= 8
    stuck.released.set()
    eventually(lambda: site.sql("SELECT * FROM hmdp_oidc_watch") == [])
    assert len(stuck.requests) == 10


def test_a_logout_that_the_client_starts(site):
    tool, token = Tool(site, "--post-logout-uri", BYE), site.login()
    stranger = site.login(OTHER_PHONE)
    hint, strangers = (tool.log_in(each)["id_token"] for each in (token, stranger))

    def log_out(who, **asked):
        return site.get(f"/oidc/logout?{urlencode(asked)}", headers=jar(who))

    for unsure in ({}, {"id_token_hint": strangers}, {"client_id": tool.id}):
        assert "logout-form" in log_out(token, **unsure, post_logout_redirect_uri=BYE).text
    for bad in (hint[:-4] + "AAAA", *MISSHAPEN, "é", tool.log_in(token)["access_token"]):
        assert "logout-form" in log_out(token, id_token_hint=bad).text
        assert log_out("nobody", id_token_hint=bad).status_code == 400
    posted = site.post("/oidc/logout", data={"id_token_hint": hint}, headers=FOREIGN | jar(token))
    assert (posted.status_code, site.state(token), site.state(stranger)) == (303, "ok", "ok")

    for _ in range(2):
        done = log_out(token, id_token_hint=hint, post_logout_redirect_uri=BYE, state="s")
        assert (done.location, site.state(token)) == (f"{BYE}?state=s", "not_logged_in")
    unlisted = log_out(stranger, id_token_hint=strangers, post_logout_redirect_uri=f"{BYE}/")
    assert (unlisted.status_code, site.state(stranger)) == (200, "not_logged_in")
    assert "Max-Age=0" in unlisted.headers["Set-Cookie"]


def test_with_strict_security_an_unregistered_address_asks_first(make):
    site = make(**OIDC, STRICT_SECURITY=True)
    tool, token = Tool(site, "--post-logout-uri", BYE), site.login()
    path = f"/oidc/logout?id_token_hint={tool.log_in(token)['id_token']}&post_logout_redirect_uri="
    assert "logout-form" in site.get(f"{path}{BYE}/else", headers=jar(token)).text
    assert site.get(f"{path}{BYE}/else").status_code == 400
    assert site.state(token) == "ok"
    assert site.get(path + BYE, headers=jar(token)).location == BYE
    assert site.state(token) == "not_logged_in"


def test_staying_logged_in_leads_only_to_what_the_client_registered(site):
    tool, token = Tool(site, "--post-logout-uri", BYE), site.login()

    def way_back(**asked):
        headers = jar(token) | {"Accept-Language": "en"}
        page = site.get(f"/oidc/logout?{urlencode(asked)}", headers=headers).text
        return re.search('href="([^"]*)">Stay logged in', page)[1]

    own = {"client_id": tool.id, "state": "a b"}
    assert way_back(**own, post_logout_redirect_uri=BYE) == f"{BYE}?state=a+b"
    assert way_back(**own, post_logout_redirect_uri=BYE, id_token_hint="a").startswith(BYE)
    for address in ("", "https://evil.test/"):
        assert way_back(**own, post_logout_redirect_uri=address) == "https://tool.example.test"
    assert way_back(post_logout_redirect_uri=BYE) == "/me"


def test_the_clients_server_can_end_the_session_by_its_id_token(site, clock):
    tool, token, elsewhere = Tool(site), site.login(), site.login()
    hint = tool.log_in(token)["id_token"]
    clock.shift(1000)
    site.get(f"/oidc/logout?id_token_hint={hint}")
    assert (site.state(token), site.state(elsewhere)) == ("not_logged_in", "ok")


def test_a_revoked_clients_id_token_ends_no_session(site):
    tool, other, token = Tool(site), Tool(site, name="other"), site.login()
    hint = tool.log_in(token)["id_token"]
    site.command("oidc", "revoke", "tool")
    for query in (f"id_token_hint={hint}", f"id_token_hint={hint}&client_id={other.id}"):
        for headers in ({}, jar(token)):
            site.get(f"/oidc/logout?{query}", headers=headers)
    assert site.state(token) == "ok"


def test_it_never_says_logged_out_while_a_cookie_lives(site):
    tool, token, stranger = Tool(site), site.login(), site.login(OTHER_PHONE)
    both, hint = jar(token, stranger), tool.log_in(token)["id_token"]
    assert site.get("/oidc/logout", headers=both).location.startswith("/login?")
    site.get(f"/oidc/logout?id_token_hint={hint}", headers=both)
    assert site.state(token) == site.state(stranger) == "not_logged_in"

    token = site.login()
    site.redis.delete("login:user:1")  # as when Redis evicts it
    hint = tool.log_in(token)["id_token"]
    site.redis.delete("login:user:1")
    site.get(f"/oidc/logout?id_token_hint={hint}", headers=jar(token))
    assert site.state(token) == "not_logged_in"


def test_the_tokens_stay_dead_while_redis_still_has_the_session(site):
    tool, token, other = Tool(site), site.login(), site.login(OTHER_PHONE)
    logged_out, banned = tool.log_in(token), tool.log_in(other)
    site.stop_background_work()
    fields = site.redis.hgetall(f"login:token:{token}")
    site.post("/user/logout", token)
    site.redis.hset(f"login:token:{token}", mapping=fields)  # as after a failover
    site.services[Sessions].index.add(1, token)
    with site.services.db.transaction() as tx:  # as when the revoke-all has failed
        account_state.change(tx, 2, banned=True)
    assert tool.state(logged_out) == tool.state(banned) == DEAD


def test_a_logout_just_before_a_code_is_saved_is_told_soon(site, mock, clock, monkeypatch):
    tool, token = Tool(site, "--backchannel-uri", mock.url), site.login()
    work, add = by_hand(site), grants.add

    def overtaken(*arguments):
        at_once([lambda: (site.post("/user/logout", token), work())])
        add(*arguments)

    monkeypatch.setattr(grants, "add", overtaken)
    tool.log_in(token)
    clock.shift(2)
    work()
    assert len(mock.requests) == 1
