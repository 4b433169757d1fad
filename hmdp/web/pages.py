"""The pages that belong to no feature. The login and the account add theirs to this blueprint."""

from flask import redirect, render_template, request
from flask.typing import ResponseReturnValue

from hmdp.core.errors import InvalidRequest, NotFound
from hmdp.core.services import current_services
from hmdp.core.settings import DAY
from hmdp.web import browser, languages
from hmdp.web.access import public
from hmdp.web.blueprints import OurBlueprint
from hmdp.web.redirects import next_page

blueprint = OurBlueprint("hmdp_pages", __name__, has_pages=True)


@blueprint.get("/")
@public
def home() -> str:
    return render_template("hmdp/home.html")


@blueprint.get("/login/language/<tag>")
@public
def language(tag: str) -> ResponseReturnValue:
    services = current_services()
    if tag not in services.texts.by_language:
        raise NotFound
    response = redirect(next_page(otherwise=".home"))
    secure = browser.is_secure(request.environ, services.settings)
    response.set_cookie(languages.COOKIE, tag, 365 * DAY, secure=secure, samesite="Lax")
    return response


@blueprint.post("/me/needs-script")
@public
def needs_script() -> str:
    """Explain that a form needs JavaScript. Such a form posts here if the script is off."""
    raise InvalidRequest("needs_script")
