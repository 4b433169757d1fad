"""GET /learn, the view of Redis that it asks for again and again, and the walkthrough."""

import time
from typing import Any

from flask import Response, render_template, request, send_file, url_for

from hmdp.addons.learn import manual
from hmdp.addons.learn.recorder import Recorder, Stored
from hmdp.addons.learn.steps import is_local, is_the_tutorials, shorten_tokens
from hmdp.core.errors import NotFound
from hmdp.core.services import current_services
from hmdp.sessions.store import LOGIN_AT
from hmdp.web import OurBlueprint, public
from hmdp.web.api_docs import example_phones
from hmdp.web.languages import current_language

_MOST_KEYS = 300
blueprint = OurBlueprint("hmdp_learn", __name__, url_prefix="/learn")


@blueprint.before_request
def _only_for_this_machine() -> None:
    # Only another site's script names its origin here, and CORS_ORIGINS could let it read this.
    if not is_local(request.environ) or "Origin" in request.headers:
        raise NotFound


@blueprint.get("", strict_slashes=False)
@public
def page() -> str:
    phone, _ = example_phones(current_services().settings.regions[0])
    name = f"docs/walkthrough{'.zh' if current_language().startswith('zh') else ''}.md"
    walkthrough = manual.is_here() and url_for(".read", name=name)
    html = render_template("hmdp/learn/page.html", phone=phone, walkthrough=walkthrough, **_keys())
    return shorten_tokens(html)


@blueprint.get("/<path:name>")
@public
def read(name: str) -> Response | str:
    if not (file := manual.files().get(name)):
        raise NotFound
    if file.suffix != ".md":
        return send_file(file, "image/png" if file.suffix == ".png" else "text/plain")
    return render_template("hmdp/learn/manual.html", name=name, content=manual.as_html(file))


@blueprint.get("/redis")
@public
def redis() -> str:
    return shorten_tokens(render_template("hmdp/learn/redis.html", **_keys()))


def _keys() -> dict[str, Any]:
    found = current_services()[Recorder].keys(_MOST_KEYS)
    main = [key for key in found if is_the_tutorials(current_services(), key.name)]
    return {
        "main_keys": sorted(main, key=_age),
        "other_keys": [key for key in found if key not in main],
        "code_ttl": current_services().settings.code_ttl,
    }


def _age(key: Stored) -> float:
    if isinstance(key.value, dict):
        return time.time() - int(key.value[LOGIN_AT])
    return current_services().settings.code_ttl - key.ttl
