"""All HTTP. A view validates, calls one flow, and renders."""

import logging
import re

from flask import Blueprint, Flask
from flask_cors import CORS
from werkzeug.exceptions import HTTPException

import hmdp.login.web.pages
import hmdp.me.pages  # noqa: F401
from hmdp.admin import pages as admin_pages
from hmdp.admin import views as admin_api
from hmdp.core.errors import Refusal
from hmdp.core.services import Services
from hmdp.core.user_text import hide_receipt_secret
from hmdp.login import views as login
from hmdp.login.codes import receipts
from hmdp.login.web import plain_forms
from hmdp.me import views as account
from hmdp.ops import metrics as monitoring
from hmdp.ops import views as probes
from hmdp.protocol.tokens import DEVICE_HEADER
from hmdp.web import api_docs, assets, pages, refusals, templating
from hmdp.web.edge import EDGE, Edge
from hmdp.web.host import IdConverter, is_ours

_BLUEPRINTS = (
    login.blueprint,
    account.profile_api,
    account.account_api,
    admin_api.admin_api,
    admin_api.support_api,
    receipts.blueprint,
    probes.blueprint,
    monitoring.blueprint,
    api_docs.blueprint,
    pages.blueprint,
    admin_pages.blueprint,
)
for _blueprint in _BLUEPRINTS:
    refusals.answer_errors_of(_blueprint)
plain_forms.answer_them_for(login.blueprint, form_page="hmdp_pages.login")
assets.blueprint.before_request(refusals.refuse_if_overdue)


def register(app: Flask, services: Services) -> None:
    owns_app = services.owns_app
    add_routes(services, *_BLUEPRINTS)
    _register_assets(app, services.settings.url_prefix, owns_app)
    templating.register(app, services)
    app.register_error_handler(Refusal, refusals.refuse)
    if owns_app:
        app.register_error_handler(HTTPException, refusals.refuse_for_http)
    if services.settings.sms_receipt_secret:
        # Reading app.logger would add a handler, before a host has set its logging up.
        logging.getLogger(app.name).addFilter(hide_receipt_secret)
    _allow_origins(services, services.settings.cors_origins, with_cookie=False)
    # Flask runs the later one first, so this wins for an origin that is in both.
    _allow_origins(services, services.settings.return_origins, with_cookie=True)
    app.extensions[EDGE] = app.wsgi_app = Edge(app.wsgi_app, services)  # type: ignore[method-assign]


def add_routes(services: Services, *blueprints: Blueprint) -> None:
    """Under URL_PREFIX, and with our converter `id` in the place of any that the host has."""
    app, prefix = services.app, services.settings.url_prefix
    converters = app.url_map.converters
    hosts_own = converters.get("id", IdConverter)
    converters["id"] = IdConverter
    for blueprint in blueprints:
        app.register_blueprint(blueprint, url_prefix=prefix + (blueprint.url_prefix or ""))
    converters["id"] = hosts_own


def _register_assets(app: Flask, prefix: str, owns_app: bool) -> None:
    # A host's /static is its own, and is often answered by a proxy that knows only its files.
    folder = "/static" if owns_app else "/hmdp-static"
    app.register_blueprint(assets.blueprint, url_prefix=prefix + folder)


def _allow_origins(services: Services, origins: tuple[str, ...], *, with_cookie: bool) -> None:
    if not origins:
        return
    app, owns_app = services.app, services.owns_app
    ours = (rule.rule for rule in app.url_map.iter_rules() if is_ours(rule.endpoint))
    paths = [re.compile(re.sub("<[^>]+>", "[^/]+", path) + r"\Z") for path in ours]
    CORS(
        app,
        resources="/*" if owns_app else paths,  # type: ignore[arg-type]
        origins=[re.compile(rf"{re.escape(origin)}\Z") for origin in origins],
        expose_headers=[
            "Retry-After",
            "WWW-Authenticate",
            "X-Error-Field",
            DEVICE_HEADER,
        ],
        supports_credentials=with_cookie,
        max_age=600,
    )
