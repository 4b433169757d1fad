"""A tea shop on hmdp. docs/building.md says how to run it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flask import Flask, Response, render_template
from flask_migrate import Migrate
from flask_wtf import CSRFProtect
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

import cooling_off
import real_name
import rules
from chinese import CHINESE, _
from hmdp import Hmdp, include_object
from models import db
from views import shop


def create_app(config: Mapping[str, Any] | None = None) -> Flask:
    app = Flask(__name__)
    app.config.update(
        HMDP_URL_PREFIX="/account",
        HMDP_PUBLIC_PATHS=["/", "/terms"],
        HMDP_TERMS_URL="/terms",
        HMDP_PROFILE_VISIBILITY="own",
        HMDP_SITE_NAME="Leaf & Kettle",
        HMDP_LOGO_URL="/static/logo.svg",
        HMDP_ACCENT_COLOR="#1f7a4d",
        HMDP_TEXTS_PATH=Path(app.root_path) / "texts",
    )
    app.config.update(config or {})

    Hmdp(app)  # before db, which then uses the same database
    db.init_app(app)
    Migrate(app, db, include_object=include_object)
    CSRFProtect(app)
    for blueprint in (shop, real_name.blueprint, cooling_off.blueprint):
        app.register_blueprint(blueprint)
    rules.connect(app)
    app.add_template_global(_)
    app.register_error_handler(HTTPException, error_page)
    return app


def error_page(error: HTTPException) -> Response:
    # Flask's own descriptions are in English only, and are written for programmers.
    message = _(error.description) if error.description in CHINESE else ""
    if isinstance(error, CSRFError):
        message = _("Go back, reload the page, and try again.")
    response = error.get_response()  # with the status, and headers such as Allow
    response.data = render_template("hmdp/error.html", status=error.code, message=message)
    return response
