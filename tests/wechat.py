"""A stand-in for WeChat's server API, after its documentation."""

import json
import secrets
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from tests.support import OTHER_PHONE, PHONE, MockService, outcome

APP_ID, SECRET, SESSION_KEY = "wx0123456789abcdef", "5ec2e7" * 5, "c2Vzc2lvbi1rZXk="
LOGIN = "/user/login/wechat"


class WeChat(MockService):
    """Each code works once. After `reply`, that is the answer to everything."""

    def __init__(self):
        super().__init__()
        self.answer, self.codes, self.token = None, {}, "token-one"
        self.settings = {"WECHAT_APP_ID": APP_ID, "WECHAT_APP_SECRET": SECRET}
        self.settings["WECHAT_ENDPOINT"] = self.url

    def code_for(self, *what):
        self.codes[code := secrets.token_hex(8)] = what
        return code

    def codes_of(self, openid="oAlice", phone=PHONE, country="86"):
        codes = {"code": self.code_for(openid)}
        return codes | ({"phoneCode": self.code_for(openid, country, phone)} if phone else {})

    def join(self, site):
        """Give the site `wechat`, which tries a login."""

        def try_login(openid="oAlice", phone=None, country="86", ip="127.0.0.1", **body):
            return site.post(LOGIN, json=self.codes_of(openid, phone, country) | body, ip=ip)

        site.wechat = try_login
        return site

    def answer_to(self, request):
        return self.answer or (200, json.dumps(self._json_for(request)), {})

    def _json_for(self, request):
        url = urlsplit(request.path)
        given = dict(parse_qsl(url.query)) | json.loads(request.body or "{}")
        if "secret" in given and (given["appid"], given["secret"]) != (APP_ID, SECRET):
            return {"errcode": 40125, "errmsg": f"invalid appsecret {given['secret']} rid: 6a-7b"}
        match request.method, url.path, given:
            case "GET", "/sns/jscode2session", {"grant_type": "authorization_code"}:
                if found := self.codes.pop(given["js_code"], None):
                    return {"openid": found[0], "session_key": SESSION_KEY}
            case "POST", "/cgi-bin/stable_token", {"grant_type": "client_credential"}:
                return {"access_token": self.token, "expires_in": 7200}
            case "POST", "/wxa/business/getuserphonenumber", {"access_token": token}:
                if token != self.token:
                    return {"errcode": 40001, "errmsg": "invalid credential"}
                openid, country, phone = self.codes.pop(given["code"], (None, None, None))
                if openid and given.get("openid", openid) == openid:
                    info = {"purePhoneNumber": phone, "countryCode": country}
                    return {"errcode": 0, "errmsg": "ok", "phone_info": info}
        return {"errcode": 40029, "errmsg": "invalid code"}

    def tokens_fetched(self):
        return sum("stable_token" in each.path for each in self.requests)


def changes_of(site, token):
    """What ends the link of the account that has PHONE."""

    def change_phone():
        body = {"code": site.code(), "newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE)}
        assert outcome(site.call("PUT", "/user/phone", token, body)) == "ok"

    return {
        "phone": change_phone,
        "set-phone": partial(site.command, "users", "set-phone", PHONE, OTHER_PHONE),
        "reset": partial(site.command, "users", "reset-factors", PHONE),
        "untie": partial(site.call, "DELETE", "/user/wechat", token),
        "delete": lambda: site.call("DELETE", "/user/me", token, {"code": site.code()}),
    }
