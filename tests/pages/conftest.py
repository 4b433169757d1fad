import re
import threading

import pytest
from werkzeug.serving import make_server

from tests import servers
from tests.browser import PHONE_SCREEN, chromium, delay_answers
from tests.support import PHONE, as_under

_LOOPBACK = re.compile(r"http://(127\.0\.0\.1|([\w.]+\.)?localhost):|data:")
# A page that finds its session changed goes elsewhere, which would interrupt a test's next step.
_CHECKS_ON_DEMAND = """{
  const repeat = window.setInterval;
  window.setInterval = (work, ms) => (work.name === "ask" ? (window.ask = work) : repeat(work, ms));
}"""


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Each call is another browser. Errors, alerts and requests elsewhere fail the test.

    Without `timed_checks`, a page asks about its session only at `check_session`.
    """
    contexts, troubles = [], []

    def open_page(url, token=None, *, locale="en-GB", prepare=None, timed_checks=False, **options):
        contexts.append(browser.new_context(viewport=PHONE_SCREEN, locale=locale, **options))
        if token:
            contexts[-1].add_cookies([{"name": "hmdp_session", "value": token, "url": origin(url)}])
        page = contexts[-1].new_page()
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda m: "Content Security" in m.text and troubles.append(m.text))
        page.on("request", lambda r: _LOOPBACK.match(r.url) or troubles.append(r.url))
        delay_answers(page)
        if prepare:
            prepare(page)
        if not timed_checks:
            page.context.add_init_script(_CHECKS_ON_DEMAND)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []


def origin(url):
    return "/".join(url.split("/")[:3])


@pytest.fixture
def listen(make):  # so that the servers stop before their Sites close
    """Serve a WSGI application from this process, and return its address."""
    started = []

    def start(app, port=None):
        started.append(make_server("127.0.0.1", port or servers.free_port(), app, threaded=True))
        threading.Thread(target=started[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{started[-1].port}"

    yield start
    for server in started:
        server.shutdown()


@pytest.fixture
def host(make, listen):
    """As `make`, but the Site has a `url` too. In this process, its clock can be moved."""

    def start(*store, port=None, **config):
        site = make(*store, **config)
        site.url = listen(site.app, port)
        return site

    return start


@pytest.fixture
def web(host):
    return host()


@pytest.fixture
def demo(host):
    """As `flask run` starts it, so with /learn."""
    with as_under("run"):
        site = host(sender=None)
    site.code = lambda phone=PHONE: (site.send(phone), site.redis.get(f"login:code:{phone}"))[1]
    return site
