"""WeChat's server API. It reports errors inside HTTP 200, as an `errcode` other than 0."""

import logging
from typing import Any, NoReturn
from urllib.parse import urlencode

import orjson

from hmdp.addons.encryption import decrypt, encrypt
from hmdp.addons.outbound import NoAnswer, Outbound
from hmdp.addons.short_lived import ShortLived
from hmdp.addons.wechat import WECHAT_ENDPOINT
from hmdp.addons.wechat.identities import APPS, MINI_PROGRAM, Identity
from hmdp.core.errors import Forbidden, NotFound, RateLimited, Unavailable, WrongCode
from hmdp.core.redis import Key
from hmdp.core.services import Services
from hmdp.core.settings import HOUR
from hmdp.core.user_text import printable

log = logging.getLogger(__name__)
TIMEOUT = 3
_RENEW_EARLY = 120  # WeChat hands out the next token in the last five minutes of the old one
_BAD_CODE = (40029, 40163, 41008, 42003)  # not valid, used before, missing, expired
_BAD_TOKEN = (40001, 40014, 42001)
_TOO_OFTEN, _RISKY_USER = 45011, 40226
_CURES = {
    40013: "Check {id}.",
    40125: "Check {secret}.",
    40164: "Add this server's address to the mini program's IP whitelist.",
    48001: "The mini program may not use this API. Phones need a verified organisation.",
}
Answer = dict[str, Any]
WECHAT_TOKEN = Key("login:wechat-token:<digest>", "string", lambda s: 2 * HOUR, "wechat_token")


class WeChat:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._endpoint = WECHAT_ENDPOINT(services.settings)
        self._tokens = ShortLived(services, WECHAT_TOKEN)
        self._http = Outbound(TIMEOUT)

    def identify(self, app: str, code: str) -> Identity:
        """Exchange a code for its user's ids. The keys and tokens that come too are never kept."""
        query = self._credentials(app) | {"grant_type": "authorization_code"}
        if app == MINI_PROGRAM:
            answer = self._call("/sns/jscode2session", query | {"js_code": code})
        else:
            answer = self._call("/sns/oauth2/access_token", query | {"code": code})
        if answer.get("is_snapshotuser"):  # a virtual account, which many people may share
            raise Forbidden("wechat_snapshot")
        match answer, answer.get("unionid") or "":
            case {"errcode": 0, "openid": str(openid)}, str(unionid) if (
                openid and max(len(openid), len(unionid)) <= 128
            ):
                return Identity(app, openid, unionid or None)
        _refuse(answer, app, field="code")

    def _credentials(self, app: str) -> dict[str, str]:
        settings = self._services.settings
        if not APPS[app].id(settings):
            raise NotFound
        return {"appid": APPS[app].id(settings), "secret": APPS[app].secret(settings)}

    def phone_for(self, phone_code: str, openid: str) -> str:
        """Exchange a code for a phone. WeChat checks that the code belongs to that openid."""
        path, body = "/wxa/business/getuserphonenumber", {"code": phone_code, "openid": openid}
        token = self._shared_token() or self._fetch_token()
        answer = self._call(path, {"access_token": token}, body)
        if answer["errcode"] in _BAD_TOKEN:  # another program has forced a new one
            answer = self._call(path, {"access_token": self._fetch_token()}, body)
        match answer:
            case {"errcode": 0, "phone_info": {"countryCode": country, "purePhoneNumber": number}}:
                return f"+{country}{number}"
        _refuse(answer, field="phoneCode")

    def _shared_token(self) -> str | None:
        encrypted = self._tokens.get(self._credentials(MINI_PROGRAM)["appid"])
        return decrypt(self._services, "wechat", encrypted) if encrypted else None

    def _fetch_token(self) -> str:
        """Fetch the stable access token. Every node gets the same one, so no lock is needed."""
        body = self._credentials(MINI_PROGRAM) | {"grant_type": "client_credential"}
        match answer := self._call("/cgi-bin/stable_token", {}, body):
            case {"errcode": 0, "access_token": str(token), "expires_in": int(seconds)}:
                encrypted = encrypt(self._services, "wechat", token)
                self._tokens.put(body["appid"], encrypted, at_most=seconds - _RENEW_EARLY)
                return token
        _refuse(answer)

    def _call(self, path: str, query: dict[str, str], body: Answer | None = None) -> Answer:
        url = f"{self._endpoint}{path}?{urlencode(query)}".rstrip("?")
        try:
            with self._services.slow_work.slot():
                status, raw, _ = self._http.request("POST" if body else "GET", url, json=body)
            answer = orjson.loads(raw) if status == 200 else None
        except NoAnswer as failure:
            _fail(f"no answer ({failure})")
        except orjson.JSONDecodeError:
            answer = None
        if not isinstance(answer, dict) or not isinstance(answer.setdefault("errcode", 0), int):
            _fail(f"HTTP {status} without its JSON. Check WECHAT_ENDPOINT")
        return answer


def _refuse(answer: Answer, app: str = MINI_PROGRAM, *, field: str | None = None) -> NoReturn:
    errcode = answer["errcode"]
    if field and errcode in _BAD_CODE:
        raise WrongCode("wrong_wechat_code", field=field)
    if errcode == _TOO_OFTEN:
        raise RateLimited("busy", retry_after=60)
    if errcode == _RISKY_USER:
        raise Forbidden("wechat_blocked")
    # Of `errmsg` only the request's id is logged, since the rest may quote what we sent.
    request_id = str(answer.get("errmsg", "")).partition("rid: ")[2][:26]
    cure = _CURES.get(errcode, "").format(id=APPS[app].id.name, secret=APPS[app].secret.name)
    _fail(f"errcode={errcode} rid={printable(request_id) or '-'} {cure}")


def _fail(why: str) -> NoReturn:
    log.warning("WeChat failed: %s", why.strip())
    raise Unavailable("wechat_failed") from None
