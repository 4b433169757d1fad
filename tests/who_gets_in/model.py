"""What docs/security.md promises about an account, written without the product's code."""

import time
from dataclasses import dataclass, field

DAY = 86400
DORMANT_AFTER = 100 * DAY
ROLES = "doctor", "support"

# The cases in which somebody enters an account that is not theirs, as that page names them.
HOLDS_THE_NUMBER = "They hold its number"
WECHAT_VOUCHES = "WeChat gives them its number"
LINK_WAS_ALLOWED = "They take a link that the owner allowed"
WAS_INSIDE = "They were inside before"
CASES = HOLDS_THE_NUMBER, WECHAT_VOUCHES, LINK_WAS_ALLOWED, WAS_INSIDE


@dataclass(eq=False)
class Account:
    """A credential is a session, device, password, totp, passkey, recoveryCode or link."""

    id: int
    owner: str
    phone: str | None
    is_strict: bool
    is_banned: bool = False
    used_at: float = field(default_factory=lambda: time.time())
    confirmed_at: float = field(default_factory=lambda: time.time())
    link_allowed_until: float = 0
    # By person and kind of credential. People keep what has stopped working, and try it again.
    kept: dict = field(default_factory=dict)
    valid: set = field(default_factory=set)
    roles: set = field(default_factory=set)
    opened_as_support: set = field(default_factory=set)  # tokens

    def toggle(self, role):
        if role in self.roles:
            self.end_sessions()
        self.roles ^= {role}

    def roles_in(self, token):
        return self.roles if token in self.opened_as_support else self.roles - {"support"}

    def give(self, person, kind, secret):
        self.kept[person, kind] = secret
        self.valid.add((person, kind))

    def lose(self, person, kind):
        """It still protects the account, but nobody can use it."""
        if self.kept.pop((person, kind), None) and (person, kind) in self.valid:
            self.valid.remove((person, kind))
            self.valid.add((None, kind))

    def revoke(self, *kinds):
        self.valid = {(person, kind) for person, kind in self.valid if kind not in kinds}

    def end_sessions(self, but=None):
        own = self.valid & {(but, "session")} if but else set()
        self.revoke("session", "device")
        self.valid |= own

    def has(self, *kinds):
        return any(kind in kinds for _, kind in self.valid)

    def usable_by(self, person):
        return {kind for holder, kind in self.valid if holder == person}

    @property
    def is_unused(self):
        return time.time() - self.used_at > DORMANT_AFTER

    @property
    def is_dormant(self):
        return self.is_unused or (
            self.is_strict and time.time() - self.confirmed_at > DORMANT_AFTER
        )

    def passes_the_second_step(self, credentials):
        enough = {"totp", "passkey", "recoveryCode"} | (set() if self.has("totp") else {"password"})
        return not self.has("totp", "passkey") or bool(credentials & enough)

    def case_for(self, person, way, shown, *, was_parted):
        """The case that explains a login which showed those credentials. None if there is none."""
        credentials = shown & self.usable_by(person)
        if self.is_banned or not (way == "session" or self.passes_the_second_step(credentials)):
            return None
        if way in ("session", "password", "passkey", "link"):
            return WAS_INSIDE if way in credentials else None
        if self.is_dormant and not credentials:
            return None
        if way != "phoneCode":
            return WAS_INSIDE if credentials - {"device"} else HOLDS_THE_NUMBER
        if time.time() < self.link_allowed_until:
            return LINK_WAS_ALLOWED
        return None if self.is_strict or was_parted or self.has("link") else WECHAT_VOUCHES

    def ways_for_the_owner(self, *, holds_the_number):
        """Every way in that must work with what the owner has."""
        own = self.usable_by(self.owner)
        if self.is_banned or not self.phone:
            return []
        ways = own & {"password", "passkey", "link"}
        if holds_the_number and (not self.is_dormant or own - {"session", "link"}):
            ways.add("code")
        return sorted(ways) if self.passes_the_second_step(own) else []
