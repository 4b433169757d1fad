"""WeChat on the web, against a mock of WeChat. tests/pages has it in a browser."""

import logging
import secrets
from functools import partial

import pytest

from hmdp.core.settings import SettingsError
from tests.factors import App, data_of, second
from tests.support import OTHER_PHONE, PASSWORD, PHONE, REMEMBERED, at_once, outcome
from tests.wechat import (
    APP_ID,
    DESKTOP,
    HANDHELD,
    INSIDE,
    SESSION_KEY,
    WEB_ID,
    Browser,
    changes_of,
)


@pytest.fixture
def everywhere(with_wechat, wechat):
    """Makes a site that has all three apps, in one Open Platform account."""
    wechat.bind_all()

    def build(*store, **config):
        site = with_wechat(*store, **wechat.web_settings | config)
        site.browser = partial(Browser, site, wechat)
        return site

    return build


@pytest.fixture
def site(everywhere):
    return everywhere()


def opens(site, person="oAlice"):
    """The accounts that the mini program, the website and the official account open."""
    browsers, token = [site.browser(DESKTOP), site.browser(INSIDE)], site.wechat(person).json
    for browser in browsers:
        browser.come_back(person)
    return [token.get("data") and site.id_of(token["data"]), *(each.user_id for each in browsers)]


def test_each_browser_is_offered_what_can_work_in_it(make, wechat):
    def offers(*kinds):
        given = {k: v for k, v in wechat.web_settings.items() if k.split("_")[1] in kinds}
        site, found = make(**given), []
        agents = DESKTOP, f"{DESKTOP} MicroMessenger/7.0", INSIDE, f"{INSIDE} wxwork/4.1", HANDHELD
        for browser in (Browser(site, wechat, agent) for agent in agents):
            address = browser.get("/login/wechat").location or ""
            assert ("wechat" in browser.get("/login").text.lower()) == bool(address)
            found.append(address.partition("?")[0].removeprefix("https://open.weixin.qq.com"))
        return found

    code, inside = "/connect/qrconnect", "/connect/oauth2/authorize"
    assert offers() == [""] * 5
    assert offers("WEB") == [code, code, "", "", ""]
    assert offers("OA") == ["", inside, inside, "", ""]
    assert offers("WEB", "OA") == [code, inside, inside, "", ""]
    with pytest.raises(SettingsError, match="WECHAT_OA_APP_SECRET"):
        make(WECHAT_OA_APP_ID="wx1")


def test_without_a_mini_program_its_routes_open_nothing(make, wechat):
    site = wechat.join(make(**wechat.web_settings))
    token = Browser(site, wechat).link()
    assert (site.wechat(phone=PHONE).status_code, wechat.requests[1:]) == (404, [])
    assert "allow-wechat" not in site.get("/me", token).text
    assert site.data("/user/wechat", token).keys() == {"apps", "tiedAt"}


def test_the_return_address_has_the_public_url_and_both_prefixes(either_way, wechat):
    config = {"PUBLIC_URL": "https://login.example.test/sso", "URL_PREFIX": "/account"}
    site = either_way(**wechat.web_settings, **config)
    started = site.get("/account/login/wechat")
    way_back = wechat.way_back(started.location)
    assert way_back.startswith("https://login.example.test/sso/account/login/wechat/callback?")
    assert "Secure; HttpOnly" in started.headers["Set-Cookie"]
    for host, origin in (("login.example.test", ""), ("www.test", "https://login.example.test")):
        page = site.get("/account/login", base_url=f"http://{host}").text
        assert f'href="{origin}/sso/account/login/wechat?' in page


@pytest.mark.parametrize("store", ["embedded", "standalone", "postgres"])
def test_a_new_identity_is_linked_after_a_code_and_a_yes_and_then_works_everywhere(
    everywhere, store
):
    site = everywhere(store)
    browser = site.browser()
    question = browser.come_back(next="/shop?a=1&b=2").location
    login_page = browser.get(question, follow_redirects=True).text
    assert ("SMS code first" in login_page, "Log in with WeChat" in login_page) == (True, False)
    assert (browser.confirm(), site.sql("SELECT * FROM tb_user")) == ("not_logged_in", [])
    browser.log_in_by_code()
    assert 'data-next="/shop?a=1&amp;b=2"' in browser.get(question).text
    assert opens(site) == [None] * 3
    assert browser.confirm() == "ok"

    token = browser.cookie("hmdp_session")
    assert site.data("/user/wechat", token)["apps"] == ["website"]
    assert opens(site) == [1] * 3
    link = site.data("/user/wechat", token)
    assert (link["openid"], link["apps"]) == (
        "oAlice",
        ["miniProgram", "website", "officialAccount"],
    )
    assert opens(site, "oALICE") == [None] * 3
    assert site.sql("SELECT action FROM hmdp_audit WHERE action LIKE '%wechat'") == [
        ("add_wechat",)
    ]
    returning = site.browser().come_back(next="/shop", remember="true")
    assert (returning.location, REMEMBERED in str(returning.headers)) == ("/shop", True)
    assert site.browser().come_back(next="https://evil.test/").location == "/me"


def test_linking_needs_a_proof_and_can_be_declined(site, clock):
    browser = site.browser(token=site.with_password())
    question = browser.come_back(link=1).location
    assert (browser.confirm(), browser.confirm(password="a guess")) == (
        "wrong_code",
        "wrong_password",
    )
    assert browser.get(f"{question}&no=1").location == "/me"
    assert browser.confirm(password=PASSWORD) == "wrong_code"
    browser.come_back(link=1)
    clock.shift(601)
    assert "has expired" in browser.get(question).text
    assert (browser.confirm(password=PASSWORD), opens(site)) == ("wrong_code", [None] * 3)

    browser.come_back(link=1)
    waiting = browser.cookie("hmdp_wechat_link")
    assert (browser.confirm(password=PASSWORD), opens(site)) == ("ok", [1] * 3)
    browser.client.delete("/user/wechat")
    browser.client.set_cookie("hmdp_wechat_link", waiting)
    assert (browser.confirm(password=PASSWORD), opens(site)) == ("wrong_code", [None] * 3)


def test_a_state_works_once_and_only_in_the_browser_that_began(site, wechat, clock):
    site.browser().link()
    browser, victim = site.browser(), site.browser()

    def with_a_new_code(way_back):
        return (
            f"{way_back.partition('?')[0]}?{way_back.rpartition('&')[2]}&code="
            + wechat.code_for("oAlice", WEB_ID)
        )

    way_back, asked = browser.start(next="/shop"), len(wechat.requests)
    state = browser.cookie("hmdp_wechat_state")
    assert "another browser" in victim.get(way_back).text
    victim.start()
    for address in (way_back, way_back.partition("&")[0], f"{way_back[:-1]}é"):
        assert victim.get(address).status_code == 400
    assert (victim.user_id, len(wechat.requests)) == (None, asked)
    assert (browser.get(way_back).location, browser.user_id) == ("/shop", 1)

    victim.client.set_cookie("hmdp_wechat_state", state)
    again = victim.get(with_a_new_code(way_back))
    assert ('href="/login?next=/shop"' in again.text, victim.user_id) == (True, None)
    late = victim.start()
    clock.shift(601)
    assert (victim.get(late).status_code, victim.user_id) == (400, None)


@pytest.mark.external
def test_racing_returns_spend_a_state_once(everywhere, wechat):
    site = everywhere("standalone")
    site.browser().link()
    browser = site.browser()
    state = browser.start().rpartition("&")[2]
    cookie = {"Cookie": f"hmdp_wechat_state={browser.cookie('hmdp_wechat_state')}"}
    codes = [wechat.code_for("oAlice", WEB_ID) for _ in range(4)]
    paths = [f"/login/wechat/callback?{state}&code={code}" for code in codes]
    answers = at_once(partial(site.get, path, headers=cookie) for path in paths)
    assert sorted(each.status_code for each in answers) == [302, 400, 400, 400]


def test_a_long_next_is_kept_if_it_fits_a_cookie(site):
    site.browser().link()
    for size, is_kept in ((1800, True), (5000, False)):
        target = f"/oidc/authorize?state={secrets.token_urlsafe(size)}"
        assert site.browser().come_back(next=target).location == (target if is_kept else "/me")


def test_a_snapshot_user_is_never_linked_or_logged_in(site, wechat):
    site.browser().link()
    wechat.more = {"is_snapshotuser": 1}
    for person in ("oAlice", "oVirtual"):
        browser = site.browser(INSIDE)
        assert "使用完整服务" in browser.come_back(person).text
        assert browser.user_id is None
        browser.log_in_by_code(OTHER_PHONE)
        assert browser.confirm() == "wrong_code"


def test_refusals_are_explained_counted_and_leak_nothing(everywhere, wechat, caplog):
    caplog.set_level(logging.DEBUG)
    wrong = everywhere(WECHAT_WEB_APP_SECRET="0ther" * 6).browser().come_back()
    assert (wrong.status_code, "Check WECHAT_WEB_APP_SECRET." in caplog.text) == (503, True)
    browser = everywhere(LIMIT_GUESS_IP="2/hour").browser()
    browser.client.environ_base["REMOTE_ADDR"] = "203.0.113.7"
    answers = [browser.come_back()]
    for code, expected in (("", "You cancelled"), ("a%26appid=b", "expired or was used")):
        state = browser.start().rpartition("&")[2]
        answers.append(browser.get(f"/login/wechat/callback?{state}&code={code}"))
        assert expected in answers[-1].text
    assert browser.come_back().status_code == 429
    seen = caplog.text + "".join(f"{each.headers}{each.text}" for each in answers)
    assert [each for each in ("0ther", "webweb", SESSION_KEY) if each in seen] == []


def test_bans_and_second_factors_apply_and_closed_sign_up_stays_closed(everywhere, clock):
    site = everywhere()
    app, browser = App(site, site.browser().link(), clock), site.browser()
    assert browser.come_back(next="/shop").location == "/login/second?next=/shop"
    assert browser.user_id is None
    passed = second(site, browser.cookie("hmdp_ticket"), totp=app.next(), cookie=False)
    assert site.id_of(data_of(passed)) == 1
    assert outcome(site.post("/admin/api/users/1/ban", site.service_key())) == "ok"
    assert "banned" in site.browser().come_back().text

    closed = everywhere(SIGN_UP="closed")
    browser = closed.browser()
    assert browser.come_back("oBob").location.startswith("/me/wechat")
    assert (browser.confirm(), len(site.sql("SELECT * FROM tb_user"))) == ("not_logged_in", 1)


def test_a_link_from_elsewhere_cannot_give_consent(everywhere):
    everywhere().browser().link()
    site = everywhere(TERMS_URL="/terms")
    assert site.browser().come_back(agree="true").location == "/me"
    assert site.sql("SELECT * FROM hmdp_consent") == []


@pytest.mark.parametrize("change", ["phone", "set-phone", "reset", "untie", "delete"])
def test_a_parting_removes_every_link_and_binds_the_mini_program_too(site, change):
    token = site.browser().link()
    site.browser(INSIDE).come_back()
    changes_of(site, token)[change]()
    assert (opens(site), site.sql("SELECT * FROM hmdp_wechat")) == ([None] * 3, [])
    site.login()
    assert outcome(site.wechat(phone=PHONE)) == "link_required"


def test_a_link_moves_with_its_person_and_replaces_somebody_elses(site):
    site.wechat(phone=PHONE), site.wechat("oBob", OTHER_PHONE)
    browser = site.browser()
    browser.log_in_by_code(OTHER_PHONE)
    page = browser.get(browser.come_back(link=1).location).text
    assert ("takes the place" in page, "another account now" in page) == (True, True)
    assert (browser.user_id, browser.confirm()) == (2, "ok")
    assert (opens(site), opens(site, "oBob")) == ([2] * 3, [None] * 3)


def test_without_unionids_each_app_is_linked_by_itself(site, wechat):
    wechat.bound = {WEB_ID}
    site.wechat(phone=PHONE)
    assert opens(site) == [1, None, None]
    site.browser().link(), site.browser(INSIDE).link()
    assert opens(site) == [1] * 3
    site.browser(INSIDE).link("oBob")
    assert (opens(site), opens(site, "oBob")) == ([None] * 3, [None, None, 1])
    assert outcome(site.wechat("oCarol", PHONE)) == "link_required"


@pytest.mark.parametrize("first_back", ["oAlice", "oBob"])
def test_two_people_in_one_link_are_parted_once_their_unionids_show_it(site, wechat, first_back):
    wechat.bound -= {APP_ID}
    site.wechat(phone=PHONE)
    browser = site.browser()
    browser.log_in_by_code()
    assert "has a link already" in browser.get(browser.come_back("oBob", link=1).location).text
    assert browser.confirm() == "ok"
    wechat.bind_all()
    site.wechat(first_back)
    assert (opens(site), opens(site, "oBob")) == ([None] * 3, [1] * 3)
    assert len(site.sql("SELECT * FROM hmdp_audit WHERE action = 'remove_wechat'")) == 1
    browser.client.delete("/user/wechat")
    assert outcome(site.wechat(phone=PHONE)) == "link_required"


def test_a_link_outlasts_a_move_to_another_open_platform_account(site, wechat):
    site.browser().link()
    wechat.more = {"unionid": "uNew"}
    assert site.browser().come_back().location == "/me"
    assert site.browser(INSIDE).come_back().location == "/me"


def test_a_person_who_already_has_two_accounts_keeps_both(site, wechat):
    wechat.bound -= {APP_ID}
    site.wechat(phone=PHONE)
    site.browser().link(phone=OTHER_PHONE)
    wechat.bind_all()
    assert opens(site) == opens(site) == [1, 2, 2]


def test_a_test_phone_gets_no_link(everywhere):
    site = everywhere(TEST_PHONES=f"{PHONE}:482913:2999-01-01")
    site.code = lambda phone: (site.send(phone), "482913")[1]
    browser = site.browser()
    browser.come_back()
    browser.log_in_by_code()
    assert browser.confirm() == "forbidden"
