"""Living beside the application's own routes and extensions, whichever were added first."""

import logging

from flask import Flask

log = logging.getLogger(__name__)


def is_ours(endpoint: str | None) -> bool:
    return endpoint is not None and endpoint.startswith("hmdp_")


def make_room(app: Flask) -> None:
    """Call this before the first request, by when the application has added all that it will."""
    _give_way_to_its_routes(app)
    if hasattr(csrf := app.extensions.get("csrf"), "exempt"):
        # Flask-WTF. Our routes check the origin instead, and their clients have no CSRF token.
        for name, blueprint in app.blueprints.items():
            if is_ours(name):
                csrf.exempt(blueprint)  # type: ignore[union-attr]


def _give_way_to_its_routes(app: Flask) -> None:
    """Of two rules for one path Flask takes the first, so ours give up the methods they share."""
    rules = list(app.url_map.iter_rules())
    theirs = [rule for rule in rules if not is_ours(rule.endpoint) and not rule.subdomain]
    for ours in (rule for rule in rules if is_ours(rule.endpoint)):
        for other in (rule for rule in theirs if rule.rule == ours.rule):
            mine = ours.methods or set()
            taken = mine & (other.methods or mine)
            ours.methods = mine - taken
            if taken - {"OPTIONS"} and ours.endpoint != "hmdp_pages.home":
                log.warning(
                    "The application's own %s hides hmdp's. To have both, set URL_PREFIX.",
                    ours.rule,
                )


def has_own_home(app: Flask) -> bool:
    return any(rule.rule == "/" and not is_ours(rule.endpoint) for rule in app.url_map.iter_rules())
