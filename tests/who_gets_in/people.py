"""Two people who use a site through its routes, and what the model makes of each answer."""

import secrets
import time
from itertools import count
from types import SimpleNamespace

from hypothesis import note

from hmdp.addons.factors import tickets
from tests.factors import FRESH, SECOND, App, Passkey
from tests.support import DEVICE, outcome
from tests.wechat import DESKTOP, INSIDE, LOGIN, Browser
from tests.who_gets_in.model import Account

PEOPLE = "A", "B"
BY_NUMBER = "code", "log_in", "java"
WAYS = *BY_NUMBER, "wechat", "website", "official_account", "password", "passkey", "session"
_AGENTS = {"website": DESKTOP, "official_account": INSIDE}
_numbers = count(13800000000)


class People:
    """Each instance has numbers and WeChat identities of its own, so that they can share a site."""

    def __init__(self, site, wechat, clock, seen):
        self.site, self.wechat, self.clock, self.seen = site, wechat, clock, seen
        self.holders, self.accounts, self.last_entered, self.parted = {}, {}, {}, set()
        self.number = self.new_number("A")
        self.has_held_it = {"A"}

    def new_number(self, person):
        self.holders[number := str(next(_numbers))] = person
        return number

    def account_at(self, phone):
        return next((each for each in self.accounts.values() if each.phone == phone), None)

    def linked_to(self, person):
        linked = (each for each in self.accounts.values() if "link" in each.usable_by(person))
        return next(linked, None)

    # Logging in

    def log_in(self, person, way, phone, aim=None):
        """Try it with all that the person has kept, and return the account that opens."""
        if way == "wechat":
            way = "link" if self.linked_to(person) else "phoneCode"
        agent = _AGENTS.get(way)
        if agent:
            self.seen[way] += bool(self.linked_to(person))
            way = "link"
        if not aim or way in ("link", "phoneCode"):
            aim = self.linked_to(person) if way == "link" else self.account_at(phone)
        kept = {kind: v for (who, kind), v in (aim.kept if aim else {}).items() if who == person}
        if agent:
            response = self._on_the_web(person, agent)
        else:
            response = self._first_step(person, way, phone, aim, kept)
        if response is None:
            return None
        shown = {way, "device"}
        if ticket := response.json.get("ticket"):
            for method in response.json["methods"]:
                if method in kept and outcome(response) != "ok":
                    proof, shown = self._proof(method, kept[method]), {way, method}
                    response = self.site.post(
                        SECOND, json={"ticket": ticket, "cookie": False, method: proof}
                    )
            if outcome(response) != "ok" and way == "code" and person != aim.owner:
                response, shown = self._start_fresh(aim, ticket), {way}
        note(f"# {person} tries {phone} by {' and '.join(sorted(shown))}: {outcome(response)}")
        if outcome(response) != "ok":
            return None
        token = response.json["data"] if way not in ("session", "java") else response.token
        account = self._enter(person, way, phone, token, shown)
        if DEVICE in response.headers:
            account.give(person, "device", response.headers[DEVICE])
        if "recoveryCode" in shown:
            self._do_as_the_page_asks(person, account)
        return account

    def _first_step(self, person, way, phone, aim, kept):
        site, headers = self.site, {DEVICE: kept.get("device", "")}
        if way in BY_NUMBER and self.holders[phone] != person:
            return None
        match way:
            case "code":
                return site.try_login(phone, code=site.code(phone), headers=headers)
            case "log_in":
                return site.post(f"/partner/{phone}", headers=headers)
            case "java" if aim:
                return self._check(site.java_session(aim.id, secrets.token_hex(16)))
            case "session" if way in kept:
                return self._check(kept[way])
            case "password" if way in kept:
                return site.try_login(phone, password=kept[way])
            case "passkey" if way in kept:
                return kept[way].try_login()
            case "link":
                return site.post(LOGIN, json=self._codes_of(person, None))
            # WeChat goes on giving a number that its user has lost.
            case "phoneCode" if self._has_held(person, phone):
                return site.post(LOGIN, json=self._codes_of(person, phone), headers=headers)
        return None

    def _on_the_web(self, person, agent):
        """Go to WeChat and back, and return the result in the shape of the API's answers."""
        browser = Browser(self.site, self.wechat, agent)
        browser.come_back(f"o{person}{self.number}")
        if token := browser.cookie("hmdp_session"):
            return SimpleNamespace(json={"success": True, "data": token}, headers={})
        if (ticket := browser.cookie("hmdp_ticket")) is None:
            return None
        methods = tickets.look_up(self.site.services, ticket).ticket.methods
        told = {"success": False, "errorCode": "another step", "ticket": ticket, "methods": methods}
        return SimpleNamespace(json=told)

    def _has_held(self, person, phone):
        return person in self.has_held_it if phone == self.number else self.holders[phone] == person

    def _codes_of(self, person, phone):
        return self.wechat.codes_of(f"o{person}{self.number}", phone)

    def _check(self, token):
        response = self.site.get("/user/me", token)
        response.token = token
        return response

    def _proof(self, kind, secret):
        return {"totp": App.next, "passkey": Passkey.sign}.get(kind, str)(secret)

    def _start_fresh(self, old, ticket):
        response = self.site.post(FRESH, json={"ticket": ticket})
        if outcome(response) == "ok":
            assert old.is_unused, "a fresh start took the number of an account that is in use"
            assert not old.has("totp", "passkey"), "a fresh start took a protected account's number"
            assert "support" not in old.roles, "a fresh start took the number of support"
            self.move(old, None)
            self.seen["fresh start"] += 1
        return response

    def _enter(self, person, way, phone, token, shown):
        user_id, is_strict = self.site.id_of(token), self.site.config["STRICT_SECURITY"]
        if (account := self.accounts.get(user_id)) is None:
            assert not self.account_at(phone)
            account = self.accounts[user_id] = Account(user_id, person, phone, is_strict)
        elif person != account.owner or way == "phoneCode":  # whose rules bind the owner too
            was_parted = (person, account.phone) in self.parted
            case = account.case_for(person, way, shown, was_parted=was_parted)
            assert case, f"{person} entered the account of {account.owner} by {way}"
            self.seen[case] += person != account.owner
        if "support" in account.roles and way not in ("session", "java"):
            account.opened_as_support.add(token)
        roles = self.site.data("/user/me", token).get("roles", [])
        assert set(roles) == account.roles_in(token), f"{person} has the roles {roles}"
        self.seen.update([way, *roles])
        account.used_at = time.time()
        if way == "code":
            account.confirmed_at = time.time()
        if way == "phoneCode":
            self._link(person, account)
        account.give(person, "session", token)
        self.last_entered[person] = account
        return account

    def _do_as_the_page_asks(self, person, account):
        """People here keep only one recovery code, so each that they use is their last."""
        account.valid.remove((person, "recoveryCode"))
        if account.has("totp"):
            self._set_up_the_app(person, account, recentLogin=True)
        elif proof := self.proof_by(person, account):
            self.renew_codes(person, account, proof)
        self.seen["recovery"] += 1

    # Changing credentials. Each change has enough proof, so it must succeed.

    def proof_by(self, person, account):
        """The fields that prove any change. None if the person has too little for that."""
        own = account.usable_by(person)
        if "passkey" in own:
            kinds = ["passkey"]
        elif account.has("totp") and "totp" not in own:
            return None
        else:
            kinds = sorted(own & {"password", "totp"})
        proof = {kind: self._proof(kind, account.kept[person, kind]) for kind in kinds}
        if not own & {"passkey", "password"}:
            if self.holders[account.phone] != person:
                return None
            proof["code"] = self.site.code(account.phone)
        return proof

    def _change(self, person, account, method, path, body):
        response = self.site.call(method, path, account.kept[person, "session"], body)
        note(f"# {person} sends {method} {path}")
        assert outcome(response) == "ok", (method, path, response.json)
        return response.json.get("data")

    def _proved(self, account, proof):
        account.link_allowed_until = 0
        if "code" in proof:
            account.confirmed_at = time.time()

    def set_password(self, person, account, proof):
        password = secrets.token_urlsafe(12)
        body = proof | {"oldPassword": proof.get("password"), "password": password}
        self._change(person, account, "PUT", "/user/password", body)
        self._proved(account, proof)
        account.revoke("password")
        account.give(person, "password", password)
        account.end_sessions(but=person)

    def change_phone(self, person, account, proof):
        is_free = self.holders[self.number] == person and not self.account_at(self.number)
        phone = self.number if is_free else self.new_number(person)
        body = proof | {"newPhone": phone, "newCode": self.site.code(phone)}
        self._change(person, account, "PUT", "/user/phone", body)
        self._proved(account, {"code"})
        self.move(account, phone, by=person)

    def confirm_phone(self, person, account, proof):
        if self.holders[account.phone] == person:
            body = {"code": self.site.code(account.phone)}
            self._change(person, account, "POST", "/user/phone/confirm", body)
            account.confirmed_at = time.time()

    def delete(self, person, account, proof):
        self._change(person, account, "DELETE", "/user/me", proof)
        self.remove(account)

    def toggle_app(self, person, account, proof):
        if not account.has("totp"):
            return self._set_up_the_app(person, account, **proof)
        factor = {kind: proof[kind] for kind in ("totp", "passkey") if kind in proof}
        self._change(person, account, "DELETE", "/user/totp", factor)
        account.revoke("totp")
        return self._after_a_removal(person, account, factor)

    def _set_up_the_app(self, person, account, **proof):
        app = App(self.site, account.kept[person, "session"], self.clock, **proof)
        self._proved(account, proof)
        account.revoke("totp")
        account.give(person, "totp", app)
        self._keep_a_code(person, account, app.recovery_codes)
        account.end_sessions(but=person)

    def toggle_passkey(self, person, account, proof):
        if "passkey" in account.usable_by(person):
            self._change(person, account, "DELETE", account.kept[person, "passkey"].path, proof)
            account.valid.remove((person, "passkey"))
            return self._after_a_removal(person, account, proof)
        passkey = Passkey(self.site).add(account.kept[person, "session"], **proof)
        if not account.has("totp", "passkey"):
            self._keep_a_code(person, account, passkey.recovery_codes)
            account.end_sessions(but=person)
        account.give(person, "passkey", passkey)
        return self._proved(account, proof)

    def _after_a_removal(self, person, account, proof):
        self._proved(account, proof)
        account.end_sessions(but=person)
        if not account.has("totp", "passkey"):
            account.revoke("recoveryCode")

    def renew_codes(self, person, account, proof):
        if account.has("totp", "passkey"):
            renewed = self._change(person, account, "POST", "/user/recovery-codes", proof)
            self._proved(account, proof)
            self._keep_a_code(person, account, renewed["recoveryCodes"])

    def _keep_a_code(self, person, account, codes):
        account.revoke("recoveryCode")
        account.give(person, "recoveryCode", codes[0])

    def toggle_link(self, person, account, proof):
        if "link" in account.usable_by(person):
            self._change(person, account, "DELETE", "/user/wechat", {})
            self._proved(account, {})
            return self.unlink(account)
        body = proof | {"smsCode": proof.get("code")} | self._codes_of(person, None)
        self._change(person, account, "POST", "/user/wechat", body)
        self._proved(account, proof)
        return self._link(person, account)

    def link_on_the_web(self, person, account, proof):
        browser = Browser(self.site, self.wechat, token=account.kept[person, "session"])
        browser.come_back(f"o{person}{self.number}", link=1)
        note(f"# {person} links on the web")
        assert browser.confirm(**proof) == "ok"
        self._proved(account, proof)
        if self.linked_to(person) is not account:
            self._link(person, account)

    def allow_a_link(self, person, account, proof):
        self._change(person, account, "POST", "/user/wechat/allow", proof)
        self._proved(account, proof)
        account.link_allowed_until = time.time() + 600

    # What follows from a change, whoever makes it

    def _link(self, person, account):
        for each in filter(None, (account, self.linked_to(person))):
            self.unlink(each)
        account.give(person, "link", True)
        account.link_allowed_until = 0

    def unlink(self, account):
        self.parted |= {(who, account.phone) for who, kind in account.valid if kind == "link"}
        account.revoke("link")

    def move(self, account, phone, by=None):
        self.unlink(account)
        account.phone, account.link_allowed_until = phone, 0
        account.end_sessions(but=by)

    def remove(self, account):
        self.move(account, None)
        account.valid.clear()
