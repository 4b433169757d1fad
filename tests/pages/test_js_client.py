"""The JavaScript client: in Node, as a mini program would run it, and in the one-page example."""

import re
import shutil
import subprocess
import threading

import pytest
from flask import jsonify
from playwright.sync_api import expect
from werkzeug import Response
from werkzeug.middleware.shared_data import SharedDataMiddleware

from hmdp import public, users
from hmdp.sms import SendError, Verdict
from tests import servers
from tests.factors import App
from tests.pages.support import press
from tests.support import OTHER_PHONE, PHONE, Inbox

pytestmark = pytest.mark.external
EXAMPLE, CLIENT = servers.PROJECT / "examples/spa", servers.PROJECT / "hmdp/static/client"


@pytest.fixture
def run(host, mock, wechat):
    """Run one scenario of tests/node/client.js. `answers` are more things that it may ask for."""

    def start(scenario, prepare=lambda site: {}, **config):
        site = host(**wechat.settings, **config)
        answers = {
            "code": lambda: servers.eventually(lambda: site.inbox.to(PHONE))[-1].code,
            "kick": lambda: users.kick(1),
            "wechat": wechat.codes_of,
        }
        answer = public(lambda what: jsonify(answers[what]()))
        site.app.add_url_rule("/test/<what>", "test", answer)
        answers |= prepare(site)
        mock.reply(401)
        base_url = site.url + config.get("URL_PREFIX", "")
        command = [*servers.node("client.js"), scenario, base_url, mock.url]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr

    return start


def test_a_mini_program_logs_in_through_consent_and_a_challenge(run):
    run("miniProgram", CHALLENGE="always", TERMS_URL="/terms", URL_PREFIX="/account")


def test_the_second_step(run, clock):
    def with_an_app(site):
        return {"recovery": App(site, site.login(), clock).recovery_codes.pop}

    run("secondStep", with_an_app)


def test_the_token_goes_only_to_the_origins_that_were_named(run):
    run("origins")


def test_only_hmdps_word_ends_the_session_and_that_is_told_once(run):
    run("endings", STRICT_STATUS=True)


def test_a_tab_keeps_its_own_user_when_another_logs_in(run):
    run("tabs", lambda site: {"otherCode": lambda: site.code(OTHER_PHONE)})


def test_with_the_cookie_a_tab_is_told_that_another_user_has_taken_it(web, visit):
    page = visit(f"{web.url}/healthz", web.login())
    page.evaluate("""async () => {
      window.hmdp = new (await import("/client.js")).Hmdp({ cookie: true, checkEvery: 0 });
      window.ended = new Promise((resolve) => hmdp.onSessionEnded(resolve));
      await hmdp.me();
    }""")
    cookie = {"name": "hmdp_session", "value": web.login(OTHER_PHONE), "url": web.url}
    page.context.add_cookies([cookie])
    edit = 'hmdp.call("PATCH", "/user/me", { city: "A" }).catch((error) => error.errorCode)'
    assert page.evaluate(edit) == "account_changed"
    assert page.evaluate("ended.then((why) => why.errorCode)") == "account_changed"
    assert (page.evaluate("hmdp.me()")["id"], page.evaluate("localStorage.length")) == (2, 0)


def test_a_slow_delivery_is_followed_to_its_failure(run):
    may_fail = threading.Event()

    class Slow(Inbox):
        def send(self, message):
            may_fail.wait(30)
            raise SendError(Verdict.REFUSED)

    run("delivery", lambda site: {"fail": may_fail.set}, sender=Slow, SMS_TIMEOUT=30)


def test_typescript_checks_the_example_against_the_types(tmp_path):
    for folder in (EXAMPLE, CLIENT):
        shutil.copytree(folder, tmp_path / folder.relative_to(servers.PROJECT))
    command = [*servers.node("node_modules/.bin/tsc"), "-p", "examples/spa/jsconfig.json"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == ""
    script = tmp_path / "examples/spa/app.js"
    script.write_text(script.read_text("utf-8").replace("nickName", "nickname"), "utf-8")
    assert (
        "Did you mean 'nickName'" in subprocess.run(command, capture_output=True, text=True).stdout
    )

    sources = [(CLIENT / name).read_text("utf-8") for name in ("client.js", "client.d.ts")]
    classes = [source.partition("export class Hmdp {")[2].partition("\n}")[0] for source in sources]
    written, declared = ({*re.findall(r"^  (?:async )?([a-z]\w+)[(<]", c, re.M)} for c in classes)
    assert written == declared > {"sendCode", "fetch"}


def test_the_example_logs_in_from_another_origin(host, listen, visit, clock, tmp_path):
    port = servers.free_port()
    origin = f"http://localhost:{port}"
    site = host(CORS_ORIGINS=origin, CHALLENGE="always", TERMS_URL="/terms", STRICT_SECURITY=True)
    script = shutil.copytree(EXAMPLE, tmp_path / "spa") / "app.js"
    script.write_text(script.read_text("utf-8").replace("http://127.0.0.1:5000", site.url), "utf-8")
    listen(SharedDataMiddleware(Response(status=404), {"/": str(script.parent)}), port)
    page = visit(f"{origin}/index.html")
    status = page.get_by_role("status")

    def log_in():
        page.get_by_label("Phone").fill(PHONE)
        page.get_by_label("I agree").check()
        press(page, "Send code")
        expect(status).to_have_text("The code was sent.")
        page.get_by_label("SMS code").fill(site.inbox.to(PHONE)[-1].code)
        press(page, "Log in")

    page.get_by_label("Phone").fill(PHONE)
    press(page, "Send code")
    expect(status).to_contain_text("agree")
    log_in()
    expect(status).to_contain_text("Hello, user_")
    token = page.evaluate("(url) => localStorage[`hmdp.token:${url}`]", site.url)
    app = App(site, token, clock, recentLogin=True)
    press(page, "Log out")
    expect(page.get_by_label("Phone")).to_be_visible()
    assert site.state(token) == "not_logged_in"

    log_in()
    for code, shown in ((app.wrong(), "not the app"), (app.next(), "Hello, user_")):
        page.get_by_label("authenticator app").fill(code)
        press(page, "Continue")
        expect(status).to_contain_text(shown)
    page.reload()
    expect(status).to_contain_text("Hello, user_")
    with site.app.app_context():
        users.ban(1)
    expect(status).to_contain_text("banned")
    assert page.context.cookies() == []
