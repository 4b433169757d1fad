"""A stand-in for WeChat's server API and login pages, after its documentation."""

import json
import re
import secrets
from functools import partial
from html import escape
from urllib.parse import parse_qsl, urlsplit

from tests.support import OTHER_PHONE, PHONE, MockService, outcome

APP_ID, SECRET, SESSION_KEY = "wx0123456789abcdef", "5ec2e7" * 5, "c2Vzc2lvbi1rZXk="
WEB_ID, OA_ID = "wx1111111111111111", "wx2222222222222222"
LOGIN = "/user/login/wechat"
DESKTOP = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/140.0 Safari/537.36"
HANDHELD = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Mobile/15E148"
INSIDE = f"{HANDHELD} MicroMessenger/8.0.50"
_SECRETS = {APP_ID: SECRET, WEB_ID: "web" * 10, OA_ID: "oa" * 16}
_ENTRANCES = {
    "/connect/qrconnect": (WEB_ID, "snsapi_login"),
    "/connect/oauth2/authorize": (OA_ID, "snsapi_userinfo"),
}


class WeChat(MockService):
    """Each code works once. After `reply`, that is the answer to everything."""

    def __init__(self):
        super().__init__()
        self.answer, self.codes, self.token = None, {}, "token-one"
        self.settings = {"WECHAT_APP_ID": APP_ID, "WECHAT_APP_SECRET": SECRET}
        self.settings["WECHAT_ENDPOINT"] = self.url
        self.web_settings = {"WECHAT_ENDPOINT": self.url, "WECHAT_OPEN_ENDPOINT": self.url}
        for kind, app_id in (("WEB", WEB_ID), ("OA", OA_ID)):
            self.web_settings[f"WECHAT_{kind}_APP_ID"] = app_id
            self.web_settings[f"WECHAT_{kind}_APP_SECRET"] = _SECRETS[app_id]
        self.bound = set()  # the apps that belong to the Open Platform account
        self.more = {}  # fields that it adds when it exchanges a code from the web

    def bind_all(self):
        self.bound = set(_SECRETS)

    def way_back(self, address, person="oAlice"):
        """Where a browser is sent once the person has agreed at that address."""
        url = urlsplit(address)
        query, (app_id, scope) = dict(parse_qsl(url.query)), _ENTRANCES[url.path]
        assert list(query) == ["appid", "redirect_uri", "response_type", "scope", "state"]
        assert (query["appid"], query["response_type"], query["scope"]) == (app_id, "code", scope)
        assert re.fullmatch("[a-zA-Z0-9]{1,128}", query["state"])
        return (
            f"{query['redirect_uri']}?code={self.code_for(person, app_id)}&state={query['state']}"
        )

    def _ids_of(self, person, app_id):
        openid = person if app_id == APP_ID else f"{person}-{app_id[-4:]}"
        return {"openid": openid} | ({"unionid": f"u{person}"} if app_id in self.bound else {})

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
        if urlsplit(request.path).path in _ENTRANCES:
            page = f'<a href="{escape(self.way_back(request.path))}">Allow</a>'
            return 200, page, {"Content-Type": "text/html"}
        return self.answer or (200, json.dumps(self._json_for(request)), {})

    def _json_for(self, request):
        url = urlsplit(request.path)
        given = dict(parse_qsl(url.query)) | json.loads(request.body or "{}")
        if "secret" in given and given["secret"] != _SECRETS.get(given["appid"]):
            return {"errcode": 40125, "errmsg": f"invalid appsecret {given['secret']} rid: 6a-7b"}
        match request.method, url.path, given:
            case "GET", "/sns/jscode2session", {"grant_type": "authorization_code"}:
                if found := self.codes.pop(given["js_code"], None):
                    return self._ids_of(found[0], APP_ID) | {"session_key": SESSION_KEY}
            case "GET", "/sns/oauth2/access_token", {"grant_type": "authorization_code"}:
                person, app_id = self.codes.pop(given["code"], (None, None))
                if app_id == given["appid"]:
                    tokens = {"access_token": SESSION_KEY, "expires_in": 7200}
                    return self._ids_of(person, app_id) | tokens | self.more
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


class Browser:
    """Keeps its cookies, and goes to WeChat and back."""

    def __init__(self, site, wechat, agent=DESKTOP, token=None):
        self.wechat, self.client = wechat, site.app.test_client()
        self.client.environ_base |= {"HTTP_USER_AGENT": agent, "HTTP_ACCEPT_LANGUAGE": "en"}
        self.get, self.site = self.client.get, site
        if token:
            self.client.set_cookie("hmdp_session", token)

    def start(self, person="oAlice", **query):
        address = self.get("/login/wechat", query_string=query).location
        assert address.endswith("#wechat_redirect")
        return self.wechat.way_back(address, person)

    def come_back(self, person="oAlice", **query):
        return self.get(self.start(person, **query))

    def log_in_by_code(self, phone=PHONE):
        body = {"phone": phone, "code": self.site.code(phone), "cookie": True}
        assert outcome(self.client.post("/user/login", json=body)) == "ok"

    def confirm(self, **proof):
        return outcome(self.client.post("/user/wechat/web", json=proof or {"recentLogin": True}))

    def link(self, person="oAlice", phone=PHONE):
        self.come_back(person, link=1)
        self.log_in_by_code(phone)
        assert self.confirm() == "ok"
        return self.cookie("hmdp_session")

    def cookie(self, name):
        return getattr(self.client.get_cookie(name), "value", None)

    @property
    def user_id(self):
        return self.get("/user/me").json.get("data", {}).get("id")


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
