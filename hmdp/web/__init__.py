"""All HTTP. A view validates, calls one flow, and renders."""

from flask import Flask
from werkzeug.routing import IntegerConverter

from hmdp.web import (
    account,
    admin_api,
    admin_pages,
    api_docs,
    login,
    monitoring,
    pages,
    probes,
    profile,
)
from hmdp.web.assets import send_asset


class _IdConverter(IntegerConverter):
    regex = "[0-9]{1,18}"  # fits a signed BIGINT


def register_routes(app: Flask) -> None:
    app.url_map.converters["id"] = _IdConverter
    app.view_functions["static"] = lambda filename: send_asset(str(app.static_folder), filename)
    for module in (
        login,
        profile,
        account,
        admin_api,
        probes,
        monitoring,
        api_docs,
        pages,
        admin_pages,
    ):
        app.register_blueprint(module.blueprint)
