"""Join the add-on to an application."""

from typing import Any

from flask import request

from hmdp.addons.learn.recorder import Recorder
from hmdp.addons.learn.steps import RecordedSteps, is_local
from hmdp.addons.learn.views import blueprint
from hmdp.core.services import Services
from hmdp.ops.startup import flask_command
from hmdp.sms.providers import Providers
from hmdp.web import add_routes
from hmdp.web.templating import PagePart, PageParts


def register(services: Services) -> None:
    if not is_a_plain_demo(services):
        return
    services.add(Recorder(services.store))
    add_routes(services, blueprint)
    services.app.wsgi_app = RecordedSteps(services)  # type: ignore[method-assign]
    services[PageParts].append(PagePart("demo_links", "hmdp/learn/link.html", _if_local))


def _if_local() -> dict[str, Any] | None:
    return {} if request and is_local(request.environ) else None


def is_a_plain_demo(services: Services) -> bool:
    """Return whether /learn may exist. It shows every code, so the terminal must do so too."""
    settings = services.settings
    return (
        flask_command() == "run"
        and services.owns_app
        and settings.is_demo
        and list(services[Providers].senders) == ["console"]
        and not (settings.redis_url or settings.database_url)
        and not (settings.public_url or settings.trusted_proxies)
    )
