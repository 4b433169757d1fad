"""Logging in and out without JavaScript.

The forms post to the usual routes, so every guard on those applies. Only the answer is changed,
into a redirect, and a short-lived cookie takes what was typed back to the login page.
"""

import time
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Response, redirect, render_template, request, url_for
from itsdangerous import BadData, URLSafeTimedSerializer
from werkzeug.wrappers import Response as BaseResponse

from hmdp.core.crypto import Signer
from hmdp.core.errors import Refusal
from hmdp.core.services import current_services
from hmdp.login.codes.records import state_of
from hmdp.web import browser, redirects
from hmdp.web.access import session_user
from hmdp.web.inputs import LARGEST_BODY
from hmdp.web.languages import page_language, page_text

_COOKIE, _KEPT_FOR = "hmdp_form", 600
_TYPED = ("phone", "region", "agree", "remember")


def accept_on(blueprint: Blueprint, *, form_page: str) -> None:
    blueprint.before_request(_do_as_the_script_would)
    blueprint.after_request(partial(_as_a_page, form_page))


def last_attempt() -> dict[str, Any]:
    """Return the `typed` fields and the `error` or `sent` of the form that redirected here."""
    attempt = unsigned(request.cookies.get(_COOKIE, "")) if "again" in request.args else {}
    if sent := attempt.get("sent"):  # bring its state up to date, as the script would
        services = current_services()
        with suppress(Refusal):
            sent["state"] = state_of(services, sent["id"])
        if (
            sent["state"] != "failed"
            and time.time() >= sent.get("at", inf) + services.settings.code_ttl
        ):
            sent["state"] = "expired"
    return attempt


def signed(values: dict[str, Any]) -> str:
    """Return text from which `unsigned` gives the values back, for ten minutes."""
    return _serializer().dumps(values)


def unsigned(text: str) -> dict[str, Any]:
    with suppress(BadData):
        return dict(_serializer().loads(text, _KEPT_FOR))
    return {}


def _is_plain() -> bool:
    is_a_small_form = (
        request.mimetype == "application/x-www-form-urlencoded"
        and 0 < (request.content_length or 0) <= LARGEST_BODY
    )
    if is_a_small_form:
        request.get_data()  # keeps the body for the view, which reading the form would use up
    return is_a_small_form and "hmdp_next" in request.form


def _do_as_the_script_would() -> None:
    if _is_plain():
        request.environ["HTTP_ACCEPT_LANGUAGE"] = page_language(current_services(), request.environ)
        request.environ[browser.OUR_PAGE] = "1"
        browser.refuse_another_users_page(request.form.get("hmdp_user"), session_user())


def _as_a_page(form_page: str, response: Response) -> BaseResponse:
    if not _is_plain():
        return response
    if browser.is_foreign(request.environ, current_services().settings.trusted_origins):
        return response
    answer = response.get_json(silent=True)
    if not isinstance(answer, dict) or "success" not in answer:
        return response  # it is a page already, or the application's own answer
    target = redirects.first_allowed(request.form["hmdp_next"], or_="hmdp_pages.me")
    is_logout = request.endpoint == "hmdp_login.logout"
    if is_logout and not answer["success"] and response.status_code != 401:
        status = 409 if answer["errorCode"] == "account_changed" else response.status_code
        page = render_template("hmdp/error.html", status=status, message=answer["errorMsg"])
        return Response(page, status, mimetype="text/html")
    if "nextPage" in answer:  # such as the login's second step
        return _redirect(f"{answer['nextPage']}?{urlencode({'next': target})}", None, response)
    if is_logout or (answer["success"] and "delivery" not in answer):
        return _redirect(target, None, response)
    kept: dict[str, Any] = {"typed": {name: request.form.get(name, "")[:64] for name in _TYPED}}
    if answer["success"]:
        kept["sent"] = answer["delivery"] | {"recipient": answer["recipient"], "at": time.time()}
    elif answer.get("errorCode") == "challenge_required":
        kept["error"] = page_text("page.challenge_needs_script")
    else:
        kept["error"] = answer.get("errorMsg", "")[:500]
    return _redirect(url_for(form_page, next=target, again=1), kept, response)


def _redirect(target: str, kept: dict[str, Any] | None, replaced: Response) -> BaseResponse:
    leaves = redirects.may_leave_the_site(target)
    response = redirects.redirect_page(target) if leaves else redirect(target, 303)
    response.headers.setlist("Set-Cookie", replaced.headers.getlist("Set-Cookie"))
    if kept or _COOKIE in request.cookies:
        response.set_cookie(
            _COOKIE,
            signed(kept) if kept else "",
            max_age=_KEPT_FOR if kept else 0,
            secure=browser.is_secure(request.environ, current_services().settings),
            httponly=True,
            samesite="Lax",
        )
    return response


def _serializer() -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(current_services().secret_key, salt="hmdp.form", signer=Signer)
