"""Fit in beside the host application's routes and extensions, whichever were added first."""

import logging
import re

from flask import Flask
from werkzeug.routing import IntegerConverter, Map, Rule

from hmdp.accounts.queries import ID_FORM

log = logging.getLogger(__name__)
OUR_BLUEPRINTS: set[str] = set()  # their names
_HIDDEN = "The application's own %s hides hmdp's. To have both, set URL_PREFIX."


class IdConverter(IntegerConverter):
    regex = ID_FORM.pattern


def is_ours(endpoint: str | None) -> bool:
    return endpoint is not None and endpoint.rpartition(".")[0] in OUR_BLUEPRINTS


def plain_routes(app: Flask) -> Map:
    """Return a map of our routes and the host's fixed paths. It runs no host converter."""
    rules = (r for r in app.url_map.iter_rules() if is_ours(r.endpoint) or not r.arguments)
    copies = [
        Rule(r.rule, endpoint=r.endpoint, methods=r.methods) for r in rules if not r.subdomain
    ]
    return Map(copies, converters={"id": IdConverter})


def resolve_conflicts(app: Flask, verify_path: str) -> None:
    _prefer_host_routes(app)
    # This one stays ours: a proxy that got the application's 200 there would let anybody in.
    if has_own_route(app, verify_path):
        log.warning("hmdp's %s hides the application's own. Set URL_PREFIX.", verify_path)
    if hasattr(csrf := app.extensions.get("csrf"), "exempt"):
        # Flask-WTF. Our routes check the origin instead, and their clients have no CSRF token.
        for name in OUR_BLUEPRINTS & app.blueprints.keys():
            csrf.exempt(app.blueprints[name])  # type: ignore[union-attr]


def _prefer_host_routes(app: Flask) -> None:
    """Where the host has one of our paths, drop the shared methods from our rule."""
    rules = list(app.url_map.iter_rules())
    ours = [rule for rule in rules if is_ours(rule.endpoint)]
    for other in (rule for rule in rules if not is_ours(rule.endpoint) and not rule.subdomain):
        shape, paths = _shape(other.rule), _paths_of(other.rule)
        for rule in (rule for rule in ours if paths.fullmatch(f"{rule.rule}/")):
            rule.strict_slashes = True  # or our /admin would take /admin/ too
        for rule in (rule for rule in ours if _shape(rule.rule) == shape):
            mine = rule.methods or set()
            taken = mine & (other.methods or mine)
            rule.methods = mine - taken
            if taken - {"OPTIONS"} and rule.endpoint != "hmdp_pages.home":
                log.warning(_HIDDEN, other.rule)


def hides(app: Flask, path: str) -> bool:
    """Return whether the host has a route at that path of ours, and warn if it has."""
    if is_hidden := has_own_route(app, path):
        log.warning(_HIDDEN, path)
    return is_hidden


def _paths_of(pattern: str) -> re.Pattern[str]:
    """Return a regex for at least the paths that a rule matches, without its converters."""
    return re.compile(".+".join(map(re.escape, re.split("<[^>]+>", pattern))))


def _shape(pattern: str) -> str:
    """Drop the names from a rule, so that `/user/<int:n>` equals our `/user/<id:user_id>`."""
    return re.sub(r"\w+>", ">", pattern).replace("<id:", "<int:")


def has_own_route(app: Flask, path: str) -> bool:
    return any(
        rule.rule == path and not is_ours(rule.endpoint) for rule in app.url_map.iter_rules()
    )
