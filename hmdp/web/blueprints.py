"""Our blueprints, and adding them to an application."""

from typing import Any

from flask import Blueprint
from werkzeug.exceptions import HTTPException

from hmdp.core.services import Services
from hmdp.web.host import OUR_BLUEPRINTS, IdConverter
from hmdp.web.refusals import refuse_for_http, refuse_if_overdue


class OurBlueprint(Blueprint):
    """Answers errors in our way, also inside an application that has error pages of its own."""

    def __init__(
        self, name: str, *args: Any, has_pages: bool = False, docs_order: int = 0, **options: Any
    ) -> None:
        super().__init__(name, *args, **options)
        OUR_BLUEPRINTS.add(name)
        self.has_pages = has_pages  # if True, its refusals are always HTML
        self.docs_order = docs_order  # its place in /docs. With 0 it is left out
        self.before_request(refuse_if_overdue)
        # Register 400 and 413 too, or Flask would prefer the host's handlers for those.
        for error in (HTTPException, 400, 413):
            self.register_error_handler(error, refuse_for_http)

    def add_url_rule(
        self, rule: str, endpoint: Any = None, view_func: Any = None, *args: Any, **options: Any
    ) -> None:
        """Also take `operation_id`: the route's name in the OpenAPI document, which is public."""
        view_func.__dict__["operation_id"] = options.pop("operation_id", None)
        super().add_url_rule(rule, endpoint, view_func, *args, **options)


def add_routes(services: Services, *blueprints: Blueprint) -> None:
    """Register blueprints under URL_PREFIX, with our converter `id` even if the host has one."""
    app, prefix = services.app, services.settings.url_prefix
    converters = app.url_map.converters
    hosts_own = converters.get("id", IdConverter)
    converters["id"] = IdConverter
    for blueprint in blueprints:
        app.register_blueprint(blueprint, url_prefix=prefix + (blueprint.url_prefix or ""))
    converters["id"] = hosts_own
