"""An OpenID Connect client, as small as a test needs."""

import secrets
import threading
from base64 import urlsafe_b64encode
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import KeySet

ISSUER, CALLBACK = "https://login.example.test", "https://tool.example.test/callback"
OIDC = {"PUBLIC_URL": ISSUER}


def query_of(response):
    return dict(parse_qsl(urlsplit(response.headers["Location"]).query))


class Tool:
    def __init__(self, site, *options, name="tool", credentials=None):
        """Registers itself, unless it is given an id and a secret."""
        self.site, self.verifier = site, secrets.token_urlsafe(40)
        if credentials is None:
            added = site.command("oidc", "add", name, "--redirect-uri", CALLBACK, *options)
            credentials = added.stdout.splitlines()[-1].split(" ")
        self.id, self.secret = credentials

    def request(self, **changes):
        asked = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "scope": "openid profile phone email",
            "state": "a b&c",
            "nonce": "once",
            "code_challenge": create_s256_code_challenge(self.verifier),
            "code_challenge_method": "S256",
        }
        return {name: value for name, value in (asked | changes).items() if value is not None}

    def authorize(self, token, **changes):
        return self.site.get(f"/oidc/authorize?{urlencode(self.request(**changes))}", token)

    def code(self, token, **changes):
        return query_of(self.authorize(token, **changes))["code"]

    def post(self, **form):
        form = {name: value for name, value in form.items() if value is not None}
        return self.site.post("/oidc/token", data=form, auth=(self.id, self.secret))

    def redeem(self, code, **changes):
        form = {"code": code, "redirect_uri": CALLBACK, "code_verifier": self.verifier}
        return self.post(**{"grant_type": "authorization_code"} | form | changes)

    def log_in(self, token, **changes):
        answer = self.redeem(self.code(token, **changes))
        assert answer.status_code == 200, answer.json
        return answer.json

    def refresh(self, tokens, **more):
        return self.post(grant_type="refresh_token", refresh_token=tokens["refresh_token"], **more)

    def userinfo(self, tokens):
        return self.site.get("/oidc/userinfo", f"Bearer {tokens['access_token']}")

    def state(self, tokens):
        """Whether its access token and its refresh token work."""
        return self.userinfo(tokens).status_code, self.refresh(tokens).json.get("error", "ok")

    def verified(self, signed):
        return jwt.decode(signed, KeySet.import_key_set(self.site.get("/oidc/jwks").json))


WORKING, DEAD = (200, "ok"), (401, "invalid_grant")
_HEADERS = ['["alg"]', '"alg"', '{"alg": "RS256", "crit": 1}', '{"alg": "RS256", "kid": "密"}', "a"]
MISSHAPEN = [f"{urlsafe_b64encode(each.encode()).decode().rstrip('=')}.e30.AA" for each in _HEADERS]


def by_hand(site):
    """Stop the background work, and return a function that does one round of it."""
    site.get("/healthz")
    site.stop_background_work()

    def work():
        site.do_background_work()
        for thread in threading.enumerate():
            if thread.name == "backchannel" and thread.is_alive():
                thread.join(30)

    return work


def told(tool, mock):
    sent = (parse_qs(each.body.decode())["logout_token"][0] for each in mock.requests)
    return [tool.verified(each) for each in sent]
