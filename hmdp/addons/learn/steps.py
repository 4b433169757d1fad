"""Tells the page which Redis commands one of its requests gave, in a header of the answer."""

import json
import re
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from hmdp.addons.learn.guard import is_local
from hmdp.flows.services import Services
from hmdp.protocol.tokens import TOKEN_FORM
from hmdp.store import keys
from hmdp.store.recorder import Given, Recorder

_TOKEN = re.compile(f"[0-9a-f]{{33,}}|{TOKEN_FORM}")


def shorten_tokens(text: str) -> str:
    return _TOKEN.sub(lambda token: f"{token[0][:6]}…", text)


def is_the_tutorials(services: Services, name: str) -> bool:
    return any(key.regex.fullmatch(name) for key in (keys.CODE, *services.sessions.declared_keys))


class RecordedSteps:
    def __init__(self, app: WSGIApplication, services: Services, recorder: Recorder) -> None:
        self._app, self._services, self._recorder = app, services, recorder

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "HTTP_X_HMDP_LEARN" not in environ or not is_local(environ):
            return self._app(environ, start_response)

        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            told = ("X-Hmdp-Commands", json.dumps([self._shown(each) for each in record]))
            return start_response(status, [*headers, told], exc_info)

        with self._recorder.recording() as record:
            return self._app(environ, start)

    def _shown(self, given: Given) -> dict[str, Any]:
        return {
            "command": shorten_tokens(given.command)[:200],
            "script": given.script,
            "isMain": is_the_tutorials(self._services, given.command.split(" ")[1]),
        }
