"""WeChat on the web: the trip to WeChat and back, and the question whether to link."""

from typing import Any
from urllib.parse import urlencode

from flask import Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from hmdp.accounts.queries import Account
from hmdp.addons.wechat import WECHAT_OPEN_ENDPOINT, linking, links, permits
from hmdp.addons.wechat.api import WeChat
from hmdp.addons.wechat.browser import STATE, TO_LINK, app_for_this_browser
from hmdp.addons.wechat.identities import APPS, OFFICIAL_ACCOUNT, WEBSITE, Identity, app_id
from hmdp.addons.wechat.login import log_in_if_linked
from hmdp.addons.wechat.views import counting_wrong_codes
from hmdp.core.errors import InvalidRequest, Refusal, WrongCode
from hmdp.core.services import current_services
from hmdp.login.rules.proofs import Proofs
from hmdp.login.web.schemas import RecentlyProven
from hmdp.me.pages import own_credentials
from hmdp.protocol.urls import origin_of
from hmdp.web import OurBlueprint, logged_in_user, ok, public, takes, visitor
from hmdp.web.redirects import NEXT_PAGE, next_page
from hmdp.web.schemas import is_a_yes

pages = OurBlueprint("hmdp_wechat_pages", __name__, has_pages=True)
blueprint = OurBlueprint("hmdp_wechat_web", __name__, docs_order=51)
# The official account's other scope, `snsapi_base`, gives no unionid.
_ENTRANCES = {
    WEBSITE: ("/connect/qrconnect", "snsapi_login"),
    OFFICIAL_ACCOUNT: ("/connect/oauth2/authorize", "snsapi_userinfo"),
}


@pages.get("/login/wechat")
@public
def start() -> ResponseReturnValue:
    settings = current_services().settings
    if (app := app_for_this_browser()) is None:
        raise _with_a_way_on(InvalidRequest("wechat_not_here"))
    options = {name: is_a_yes(request.args.get(name)) for name in ("remember", "link")}
    path, scope = _ENTRANCES[app]
    query = {  # WeChat insists on this order
        "appid": app_id(app),
        "redirect_uri": _origin() + url_for(".callback"),
        "response_type": "code",
        "scope": scope,
        "state": STATE.set(app=app, next=next_page(), **options),
    }
    TO_LINK.clear()
    return redirect(f"{WECHAT_OPEN_ENDPOINT(settings)}{path}?{urlencode(query)}#wechat_redirect")


@pages.get("/login/wechat/callback")
@public
def callback() -> ResponseReturnValue:
    began = STATE.get()
    request.environ[NEXT_PAGE] = began.get("next", "")
    try:
        who = _identify(began)
        if not began["link"] and log_in_if_linked(who, remember=began["remember"], cookie=True):
            return redirect(next_page())
    except Refusal as refusal:
        raise _with_a_way_on(refusal) from None
    TO_LINK.set(who=who)
    return redirect(url_for(".confirm", next=next_page()))  # by way of the login page, if need be


def _origin() -> str:
    return origin_of(current_services().settings.public_url or request.host_url)


def _start_url(**query: Any) -> str:
    """Return an address on the host that WeChat comes back to, which must hold the cookie."""
    is_here = _origin().partition("://")[2] == request.host
    return ("" if is_here else _origin()) + url_for("hmdp_wechat_pages.start", **query)


def _identify(began: dict[str, Any]) -> Identity:
    if not began or request.args.get("state") != began["id"]:
        raise WrongCode("wechat_expired")
    with counting_wrong_codes():
        STATE.spend()
        if not (code := request.args.get("code", "")[:256]):
            raise WrongCode("wechat_cancelled")
        return current_services()[WeChat].identify(began["app"], code)


def _with_a_way_on(refusal: Refusal) -> Refusal:
    refusal.next_link = "hmdp_pages.login", "factors.back_to_login"
    return refusal


@pages.get("/me/wechat")
def confirm() -> ResponseReturnValue:
    if "no" in request.args:
        TO_LINK.clear()
        return redirect(next_page())
    if not (waiting := TO_LINK.get()):
        request.environ[NEXT_PAGE] = next_page()
        raise _with_a_way_on(WrongCode("wechat_expired"))
    who, user_id = Identity(*waiting["who"]), logged_in_user().id
    return render_template(
        "hmdp/wechat/confirm.html",
        **own_credentials(),
        target=next_page(),
        is_taken=links.is_taken(user_id, who),
        replaces=links.would_replace(user_id, who),
        moves=links.owner_of(who) not in (None, user_id),
    )


@blueprint.post("/user/wechat/web", operation_id="linkWeChatOnTheWeb")
@takes(RecentlyProven())
def link(proofs: Proofs) -> Response:
    """Link the identity with which this browser has just come back from `/login/wechat`."""
    linking.link(logged_in_user(), visitor(), lambda: Identity(*TO_LINK.spend()["who"]), proofs)
    return ok()


def _is_about_to_link() -> bool:
    return next_page().partition("?")[0] == url_for("hmdp_wechat_pages.confirm")


def login_notice(**_: Any) -> dict[str, Any] | None:
    return {} if _is_about_to_link() else None


def login_button(target: str, **_: Any) -> dict[str, Any] | None:
    is_offered = app_for_this_browser() and not _is_about_to_link()
    return {"url": _start_url(next=target)} if is_offered else None


def card(account: Account, **_: Any) -> dict[str, Any]:
    link, app = links.describe(account.id), app_for_this_browser()
    can_link = app and not (link and app in link["apps"])
    return {
        "link": link,
        "link_url": can_link and _start_url(link=1, next=url_for("hmdp_pages.me") + "#security"),
        "is_permitted": permits.is_open(account),
        "apps": [each for each in APPS if app_id(each)],
    }


def if_linked(account: Account) -> dict[str, Any] | None:
    return {} if links.describe(account.id) else None
