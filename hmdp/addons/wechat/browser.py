"""Which app suits a browser, and the signed cookies that carry its login between requests."""

import secrets
from contextlib import suppress
from typing import Any

from flask import Response, after_this_request, request
from itsdangerous import BadData, URLSafeTimedSerializer

from hmdp.addons.short_lived import ShortLived
from hmdp.addons.wechat.identities import OFFICIAL_ACCOUNT, WEBSITE, app_id
from hmdp.core.crypto import Signer
from hmdp.core.errors import WrongCode
from hmdp.core.redis import Key
from hmdp.core.services import current_services
from hmdp.web import browser

_LIFETIME = 600  # as long as WeChat's own code lasts
_LARGEST_COOKIE = 4000
_HANDHELD = "mobi", "android", "iphone", "ipad", "harmony"
WECHAT_SPENT = Key("login:wechat-spent:<digest>", "string", lambda s: 2 * _LIFETIME, "wechat_spent")


def app_for_this_browser() -> str | None:
    """Return the app whose login can work here. A phone cannot scan its own screen."""
    agent = request.user_agent.string.lower()
    if "micromessenger" in agent and "wxwork" not in agent and app_id(OFFICIAL_ACCOUNT):
        return OFFICIAL_ACCOUNT
    is_desktop = not any(mark in agent for mark in _HANDHELD)
    return WEBSITE if is_desktop and app_id(WEBSITE) else None


class OneTimeCookie:
    """Values that only this browser holds, and that can be spent once, within ten minutes."""

    def __init__(self, name: str) -> None:
        self._name = name

    def set(self, **values: Any) -> str:
        """Set the cookie, and return its random `id`. A `next` that does not fit is left out."""
        values["id"] = secrets.token_hex(16)
        if len(self._serializer().dumps(values)) > _LARGEST_COOKIE:
            del values["next"]
        self._send(self._serializer().dumps(values), _LIFETIME)
        return str(values["id"])

    def get(self) -> dict[str, Any]:
        with suppress(BadData):
            signed = browser.cookies_of(request.environ).get(self._name, "")
            return dict(self._serializer().loads(signed, _LIFETIME))
        return {}

    def spend(self) -> dict[str, Any]:
        """Return the values, or refuse if there are none or they were spent before."""
        values = self.get()
        is_new = values and ShortLived(current_services(), WECHAT_SPENT).mark(values["id"])
        self.clear()
        if not is_new:
            raise WrongCode("wechat_expired")
        return values

    def clear(self) -> None:
        if self._name in browser.cookies_of(request.environ):
            self._send("", 0)

    def _send(self, value: str, lifetime: int) -> None:
        secure = browser.is_secure(request.environ, current_services().settings)

        @after_this_request
        def with_the_cookie(response: Response) -> Response:
            response.set_cookie(
                self._name, value, lifetime, secure=secure, httponly=True, samesite="Lax"
            )
            return response

    def _serializer(self) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(current_services().secret_key, salt=self._name, signer=Signer)


STATE = OneTimeCookie("hmdp_wechat_state")  # while the browser is at WeChat
TO_LINK = OneTimeCookie("hmdp_wechat_link")  # an identity that waits for the user's answer
