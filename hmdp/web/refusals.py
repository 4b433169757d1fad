"""Flask's error handlers. A refusal becomes JSON, an error page, or a redirect to the login."""

from flask import Response, current_app, redirect, render_template, request, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as BaseResponse

from hmdp.core import errors
from hmdp.core.errors import NotLoggedIn, Refusal
from hmdp.core.services import current_services
from hmdp.protocol.tokens import WWW_AUTHENTICATE
from hmdp.protocol.urls import return_path
from hmdp.web.envelope import JSON, refusal_body
from hmdp.web.host import is_ours
from hmdp.web.languages import explain
from hmdp.web.redirects import NEXT_PAGE

OVERDUE = "hmdp.overdue"  # in the environ: `serve` has found no thread for this request in time
_JSON_PATHS = ("/user/", "/admin/api/", "/sms/receipts/", "/metrics", "/readyz")
_ALWAYS_REAL_STATUS = (401, 404, 405, 413, 500, 503)
_BY_STATUS: dict[int, type[Refusal]] = {
    401: NotLoggedIn,
    403: errors.Forbidden,
    404: errors.NotFound,
    413: errors.TooLarge,
    429: errors.RateLimited,
    503: errors.Unavailable,
}


def refuse(refusal: Refusal) -> BaseResponse:
    services = current_services()
    if not is_for_a_page():
        body = refusal_body(services, refusal, request.environ)
        response = Response(body, _status_of(refusal), content_type=JSON)
    elif isinstance(refusal, NotLoggedIn) and _can_go_to_the_login():
        return redirect(url_for("hmdp_pages.login", next=return_path_here()))
    else:
        shown = {"message": explain(refusal), "next_link": refusal.next_link}
        shown["target"] = request.environ.get(NEXT_PAGE) or None
        page = render_template("hmdp/error.html", status=refusal.status, **shown)
        response = Response(page, refusal.status, mimetype="text/html")
    if refusal.retry_after:
        response.headers["Retry-After"] = str(refusal.retry_after)
    if refusal.status == 401:
        response.headers.set(*WWW_AUTHENTICATE)
    if refusal.field:
        response.headers["X-Error-Field"] = refusal.field
    return response


def refuse_if_overdue() -> None:
    if OVERDUE in request.environ:
        current_services().metrics.refusals.labels("busy").inc()
        raise errors.RateLimited("busy", retry_after=1)


def refuse_for_http(error: HTTPException) -> BaseResponse:
    if error is request.routing_exception and error.code == 400:
        # The Host header is invalid, so `url_for` fails, and no page can be rendered.
        body = refusal_body(current_services(), errors.InvalidRequest("bad_host"), request.environ)
        return Response(body, 400, content_type=JSON)
    status = error.code or 500
    refusal: Refusal
    if status in _BY_STATUS:
        refusal = _BY_STATUS[status]()
    elif status >= 500:
        refusal = errors.InternalError()
    else:
        refusal = errors.InvalidRequest("wrong_method" if status == 405 else None)
    refusal.status = status
    if isinstance(own_text := vars(error).get("description"), str):  # abort(409, "Sold out")
        refusal.text = own_text
    response = refuse(refusal)
    own_headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
    for name, _ in own_headers:
        response.headers.remove(name)
    response.headers.extend(own_headers)
    return response


def _status_of(refusal: Refusal) -> int:
    # The tutorial's front end shows errorMsg only on HTTP 200.
    services = current_services()
    is_softened = (
        _is_under("/user/")
        and (services.owns_app or is_ours(request.endpoint))
        and refusal.status not in _ALWAYS_REAL_STATUS
        and not services.settings.strict_status
    )
    return 200 if is_softened else refusal.status


def _can_go_to_the_login() -> bool:
    # A protected route of the application's own may have taken the login page's path.
    is_there = request.script_root + request.path == url_for("hmdp_pages.login")
    return request.method in ("GET", "HEAD") and not is_there


def return_path_here() -> str:
    return return_path((request.script_root + request.path).encode(), request.query_string)


def is_for_a_page() -> bool:
    if getattr(current_app.blueprints.get(request.blueprint or ""), "has_pages", False):
        return True
    if (request.endpoint is None or is_ours(request.endpoint)) and _is_under(*_JSON_PATHS):
        return False
    # A browser's form names its origin. Some HTTP libraries ask for HTML too, and name none.
    if request.method not in ("GET", "HEAD") and "Origin" not in request.headers:
        return False
    return request.accept_mimetypes.best_match([JSON, "text/html"]) == "text/html"


def _is_under(*paths: str) -> bool:
    prefix = current_services().settings.url_prefix
    return request.path.startswith(tuple(prefix + path for path in paths))
