"""Tell the page in a header what one of its requests did: its Redis commands, and its cookie."""

import json
import re
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from hmdp.addons.learn.recorder import Given, Recorder
from hmdp.core.services import Services
from hmdp.login.codes.store import CODE
from hmdp.protocol.addresses import canonical_address, is_loopback
from hmdp.protocol.tokens import COOKIE_NAME, TOKEN_FORM
from hmdp.sessions.store import Sessions
from hmdp.web import browser

_TOKEN = re.compile(f"[0-9a-f]{{33,}}|{TOKEN_FORM}")
_USERS_FIELDS = ("id", "nickName", "icon")
_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([^:]+))(?::[0-9]+)?")
_BY_A_PROXY = re.compile(r"HTTP_(VIA|.*FORWARD.*|X_ORIGINAL_.*|.*_IP|X_REAL_.*)")


def shorten_tokens(text: str) -> str:
    return _TOKEN.sub(lambda token: f"{token[0][:6]}…", text)


def is_the_tutorials(services: Services, name: str) -> bool:
    return any(key.regex.fullmatch(name) for key in (CODE, *services[Sessions].declared_keys))


class RecordedSteps:
    def __init__(self, services: Services) -> None:
        self._app, self._services = services.app.wsgi_app, services

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "HTTP_X_HMDP_LEARN" not in environ or not is_local(environ):
            return self._app(environ, start_response)

        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            told = {
                "commands": [self._shown(each) for each in record],
                "cookie": _as_a_cookie("".join(browser.cookie_tokens(environ)[-1:])),
                "setCookie": _as_a_cookie(environ.get(browser.PENDING_COOKIE, [""])[0]),
            }
            return start_response(status, [*headers, ("X-Hmdp-Step", json.dumps(told))], exc_info)

        with self._services[Recorder].recording() as record:
            return self._app(environ, start)

    def _shown(self, given: Given) -> dict[str, Any]:
        name, key, *rest = given.command.split(" ")
        is_about_the_user = name not in ("HSET", "HMGET") or rest[0] in _USERS_FIELDS
        return {
            "command": shorten_tokens(re.sub(" $", ' ""', given.command))[:200],
            "script": given.script,
            "isMain": is_the_tutorials(self._services, key)
            and is_about_the_user
            and name != "PTTL",
        }


def _as_a_cookie(token: str) -> str:
    return token and f"{COOKIE_NAME}={shorten_tokens(token)}"


def is_local(environ: WSGIEnvironment) -> bool:
    """Return whether both the peer and `Host` are local. Any name can resolve to 127.0.0.1."""
    peer = environ.get("REMOTE_ADDR")
    host = _HOST.fullmatch(environ.get("HTTP_HOST", "").lower())
    if not peer or not host or any(map(_BY_A_PROXY.fullmatch, environ)):
        return False
    return is_loopback(canonical_address(peer)) and is_loopback(host[1] or host[2])
