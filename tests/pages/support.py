"""What people do on a page."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import PHONE

MARKUP = "<img src=x onerror=alert(1)>"


def press(scope, name):
    """For a button that leaves the page in place. Any other needs `submit`."""
    scope.get_by_role("button", name=name, exact=True).click()


def submit(scope, name):
    """Press, and wait until the next page has loaded. Its text shows before its script runs."""
    with getattr(scope, "page", scope).expect_navigation():
        press(scope, name)


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).click()


def cookie_names(page):
    return [cookie["name"] for cookie in page.context.cookies()]


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def toast(page):
    return page.locator("#toast")


def answer(page, button):
    """Press a button of the open question, and return what it asked."""
    dialog = page.get_by_role("dialog")
    question = dialog.locator("p").inner_text()
    press(dialog, button)
    return question


def section(page, name):
    """Open a section of /me."""
    page.locator(f".hmdp-menu [href='#{name}']").click()
    expect(page.locator(f"#{name}")).to_be_visible()
    return page.locator(f"#{name}")


def unfold(page, name):
    if page.locator(f"#security #{name}").count():
        section(page, "security")
    page.locator(f"#{name} > summary").click()
    return page.locator(f"#{name}")


def send_code(page, site, field="#code", phone=PHONE):
    """Press the button beside the field, and type the code that arrives."""
    page.locator(f"{field} + button").click()
    expect(page.locator(field)).to_be_focused()
    page.locator(field).fill(site.inbox.to(phone)[-1].code)


def check_session(page):
    """Do what the page's timer would do."""
    page.evaluate("void window.ask()")


def pass_time(page, seconds):
    """For a page that was opened with `prepare=lambda page: page.clock.install()`."""
    page.clock.fast_forward(seconds * 1000)


def lose_the_reply(page, path):
    """The server gets the next such request, and the browser no answer."""
    page.route(f"**{path}", lambda route: (route.fetch(), route.abort()), times=1)


def stored_in_the_tab(page):
    return page.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}, history.state])")


def violations(page):
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    return [(each["id"], each["nodes"][0]["target"]) for each in found.response["violations"]]
