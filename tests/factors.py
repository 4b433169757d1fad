"""An authenticator app and a passkey, as a user holds them."""

import json
import os
import time
from hashlib import sha256
from urllib.parse import urlsplit

import cbor2
import pyotp
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from webauthn.helpers import base64url_to_bytes as as_bytes
from webauthn.helpers import bytes_to_base64url as as_text

from tests.support import PHONE

SECOND, FRESH = "/user/login/second", "/user/login/fresh"
PRESENT, VERIFIED, BACKED_UP, WITH_KEY = 1, 4, 8 | 16, 64


def data_of(response):
    assert response.json["success"], response.json
    return response.json.get("data")


def ticket_of(site, phone=PHONE, expected="second_factor_required", **more):
    proof = {} if "password" in more else {"code": site.code(phone)}
    answer = site.try_login(phone, **proof, **more).json
    assert answer.get("errorCode") == expected, answer
    return answer["ticket"]


def second(site, ticket, headers=(), **proof):
    return site.post(SECOND, json={"ticket": ticket, **proof}, headers=headers)


def open_link(site, token, phone):
    link = urlsplit(site.command("users", "enrol-link", phone).stdout.strip())
    path = f"{link.path}?{link.query}"
    assert site.get(path, token).status_code == 302
    return path


class App:
    """Turned on for the session `token`. Each `next()` moves the clock to an unused code."""

    def __init__(self, site, token, clock, phone=PHONE, **proof):
        self.site, self.clock, self.phone = site, clock, phone
        proof = proof or {"code": site.code(phone)}
        self.secret = data_of(site.post("/user/totp", token, proof))["secret"]
        answer = site.call("PUT", "/user/totp", token, {"totp": self.at()})
        self.recovery_codes = data_of(answer)["recoveryCodes"]

    def at(self, steps=0):
        return pyotp.TOTP(self.secret).at(int(time.time()) + 30 * steps)

    def next(self):
        self.clock.shift(30)
        return self.at()

    def wrong(self):
        return next(d * 6 for d in "0123" if d * 6 not in map(self.at, (-1, 0, 1)))

    def log_in(self):
        return data_of(second(self.site, ticket_of(self.site, self.phone), totp=self.next()))


class Passkey:
    """An authenticator in software, which can also do what no honest one would."""

    def __init__(self, site, *, counts=False):
        self.site, self.counts, self.count = site, counts, 0
        self.key, self.id = ec.generate_private_key(ec.SECP256R1()), os.urandom(32)
        self.handle, self.client_data = None, {}

    def add(self, token, phone=PHONE, *, name="Laptop", **proof):
        proof = proof or {"code": self.site.code(phone)}
        options = data_of(self.site.post("/user/passkeys/options", token, proof))
        body = {"name": name, "passkey": self.create(options)}
        added = data_of(self.site.post("/user/passkeys", token, body))
        self.path, self.recovery_codes = f"/user/passkeys/{added['id']}", added.get("recoveryCodes")
        return self

    def create(self, options, *, origin="http://localhost", flags=PRESENT | VERIFIED):
        self.handle = as_bytes(options["user"]["id"])
        point = self.key.public_key().public_numbers()
        key = cbor2.dumps({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})
        facts = self._facts(options["rp"]["id"], flags | WITH_KEY)
        facts += bytes(16) + len(self.id).to_bytes(2) + self.id + key
        return self._answer(
            clientDataJSON=self._client("create", options, origin),
            attestationObject=cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": facts}),
        )

    def sign(self, options=None, *, origin="http://localhost", flags=PRESENT | VERIFIED):
        options = options or data_of(self.site.post("/user/login/passkey/options"))
        facts, client = self._facts(options["rpId"], flags), self._client("get", options, origin)
        signature = self.key.sign(facts + sha256(client).digest(), ec.ECDSA(SHA256()))
        signed = {"clientDataJSON": client, "authenticatorData": facts, "signature": signature}
        return self._answer(**signed, userHandle=self.handle)

    def try_login(self, answer=None, **options):
        body = {"passkey": answer or self.sign(), **options}
        return self.site.post("/user/login/passkey", json=body)

    def log_in(self):
        return data_of(self.try_login())

    def _facts(self, party, flags):
        self.count += self.counts
        return sha256(party.encode()).digest() + bytes([flags]) + self.count.to_bytes(4)

    def _client(self, verb, options, origin):
        told = {"type": f"webauthn.{verb}", "challenge": options["challenge"], "origin": origin}
        return json.dumps(told | self.client_data).encode()

    def _answer(self, **parts):
        response = {name: as_text(value) for name, value in parts.items() if value}
        named = dict.fromkeys(("id", "rawId"), as_text(self.id))
        return named | {"type": "public-key", "response": response}
