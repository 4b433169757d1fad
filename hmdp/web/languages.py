"""The language of a page. A JSON answer's language depends on Accept-Language alone."""

from wsgiref.types import WSGIEnvironment

from flask import has_request_context, request

from hmdp.core.errors import Refusal
from hmdp.core.services import Services, current_services
from hmdp.core.texts import DEFAULT_LANGUAGE
from hmdp.web.browser import cookies_of

COOKIE = "hmdp_language"
_CHOSEN = "hmdp.page_language"  # a cache in the environ, as each text asks for it


def page_language(services: Services, environ: WSGIEnvironment) -> str:
    if _CHOSEN not in environ:
        texts, switched_to = services.texts, cookies_of(environ).get(COOKIE)
        accepted = texts.choose_language(environ.get("HTTP_ACCEPT_LANGUAGE", ""), for_others="en")
        environ[_CHOSEN] = switched_to if switched_to in texts.by_language else accepted
    return str(environ[_CHOSEN])


def current_language() -> str:
    """Return the language of this visitor's pages, such as `zh` or `en`. Without one it is `zh`."""
    if not has_request_context():
        return DEFAULT_LANGUAGE
    return page_language(current_services(), request.environ)


def page_text(name: str) -> str:
    return current_services().texts.translate(current_language(), name)


def explain(refusal: Refusal) -> str:
    return refusal.advise(current_services().texts, current_language())
