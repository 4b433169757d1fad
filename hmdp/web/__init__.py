"""What every route shares: the envelope, inputs, cookies and templates."""

from werkzeug.exceptions import HTTPException

from hmdp.core.errors import Refusal
from hmdp.core.services import Services
from hmdp.web import api_docs, assets, cors, pages, refusals, templating
from hmdp.web.access import logged_in_user, public
from hmdp.web.blueprints import OurBlueprint, add_routes
from hmdp.web.edge import Edge
from hmdp.web.envelope import ok
from hmdp.web.inputs import gives, takes
from hmdp.web.redirects import ExternalRedirects
from hmdp.web.templating import PageParts
from hmdp.web.visitors import visitor

__all__ = [
    "OurBlueprint",
    "add_routes",
    "gives",
    "logged_in_user",
    "ok",
    "public",
    "takes",
    "visitor",
]


def register(services: Services) -> None:
    app, settings = services.app, services.settings
    services.add(PageParts(), ExternalRedirects())
    add_routes(services, pages.blueprint, api_docs.blueprint, assets.client_blueprint)
    # A host's /static is its own, and is often answered by a proxy that knows only its files.
    folder = "/static" if services.owns_app else "/hmdp-static"
    app.register_blueprint(assets.blueprint, url_prefix=settings.url_prefix + folder)
    templating.register(app, services)
    app.register_error_handler(Refusal, refusals.refuse)
    if services.owns_app:
        app.register_error_handler(HTTPException, refusals.refuse_for_http)


def wrap(services: Services, edge: Edge) -> None:
    """Put CORS and the `Edge` middleware around the routes. Call it once all of ours are added."""
    cors.allow_listed_origins(services)
    services.add(edge)
    services.app.wsgi_app = edge  # type: ignore[method-assign]
