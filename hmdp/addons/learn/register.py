"""Join the add-on to an application."""

from typing import Any

from flask import request

from hmdp.addons.learn.guard import is_a_plain_demo, is_local
from hmdp.addons.learn.recorder import Recorder
from hmdp.addons.learn.steps import RecordedSteps
from hmdp.addons.learn.views import RECORDER, blueprint
from hmdp.core.services import Services
from hmdp.web.templating import PagePart, PageParts


def register(services: Services) -> None:
    if not is_a_plain_demo(services):
        return
    app, recorder = services.app, Recorder(services.store)
    app.extensions[RECORDER] = recorder
    app.register_blueprint(blueprint, url_prefix=f"{services.settings.url_prefix}/learn")
    app.wsgi_app = RecordedSteps(app.wsgi_app, services, recorder)  # type: ignore[method-assign]
    services[PageParts].append(PagePart("demo_links", "hmdp/learn/link.html", _if_local))


def _if_local() -> dict[str, Any] | None:
    return {} if request and is_local(request.environ) else None
