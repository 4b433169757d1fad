"""Where a browser goes after a login or a logout."""

from collections.abc import Callable
from typing import NamedTuple

from flask import Response, render_template, request, url_for

from hmdp.core.services import current_services
from hmdp.protocol.urls import is_local, may_lead_to
from hmdp.sessions.types import SessionUser

NEXT_PAGE = "hmdp.next"  # in the environ: a `next` that a view has kept outside the address


class ExternalRedirect(NamedTuple):
    """A route of ours that a login may lead to, and that redirects to another site."""

    endpoint: str
    # Given the URL, returns whether the login page must ask even a logged-in user to log in.
    wants_a_new_login: Callable[[str, SessionUser], bool] = lambda target, user: False


class ExternalRedirects(list[ExternalRedirect]):
    """The add-ons' routes that redirect to another site."""


def next_page(otherwise: str = "hmdp_pages.me") -> str:
    asked = request.environ.get(NEXT_PAGE) or request.args.get("next", "")
    # Our middleware sends `path` beside an absolute `next`, in case that origin is not allowed.
    # With a relative `next`, ignore `path`, which may be the application's own parameter.
    path = request.args.get("path", "") if asked.startswith("http") else ""
    return first_allowed(asked, path, or_=otherwise)


def first_allowed(*targets: str, or_: str) -> str:
    services = current_services()
    origins, asked = services.settings.redirect_origins, targets[0]
    is_unlisted = asked.startswith("http") and not may_lead_to(asked, origins)
    if is_unlisted and services.settings.cookie_domain:
        services.warn_once("A login was asked to lead to an origin that RETURN_ORIGINS lacks.")
    return next((each for each in targets if may_lead_to(each, origins)), None) or url_for(or_)


def wants_a_new_login(target: str, user: SessionUser) -> bool:
    return any(way.wants_a_new_login(target, user) for way in _external_redirects(target))


def may_leave_the_site(target: str) -> bool:
    return not is_local(target) or bool(_external_redirects(target))


def redirect_page(target: str) -> Response:
    """Redirect through a page, because our CSP stops a form's redirect to another origin."""
    return Response(render_template("hmdp/redirect.html", target=target), mimetype="text/html")


def _external_redirects(target: str) -> list[ExternalRedirect]:
    path = target.partition("?")[0]
    return [way for way in current_services()[ExternalRedirects] if url_for(way.endpoint) == path]
