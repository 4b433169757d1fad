"""The registry: every key that we write, with its type, TTL and purpose.

A name that holds `{another key}` shares that key's Cluster slot, so one script can use both.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from hmdp.core.phone import PLACEHOLDER_FORM
from hmdp.core.settings import DAY, HOUR, Settings
from hmdp.core.settings.types import Window
from hmdp.protocol.tokens import TOKEN_FORM

NAMESPACE = "login:"
REGISTRY: list["Key"] = []
_PARTS = {
    "<phone>": rf"(?:\+?\d+|{PLACEHOLDER_FORM})",
    "<token>": f"(?:{TOKEN_FORM})",
    "<digest>": "[0-9a-f]{40}",
    "<session>": "[^{}]+",
    "<id>": r"\d+",
    "<network>": r"[0-9a-z.:/]+",
    "<random>": "[0-9a-f]{32}",
    "<date>": r"[\d-]+",
    "<master>": r"[0-9a-f]+:\{\d+\}",
    "<run>": r"\{[0-9a-f]+\}:\d+",
}
_PART = re.compile("<[a-z]+>")


@dataclass(frozen=True, eq=False)
class Key:
    pattern: str
    type: str
    ttl: Callable[[Settings], int]
    purpose: str  # the name of a text under [key] in the translations
    jittered: bool = False
    site_wide: bool = False
    is_extra_budget: bool = False
    is_moved: bool = False

    def __post_init__(self) -> None:
        if not self.is_moved:
            REGISTRY.append(self)

    def __call__(self, part: str | int = "") -> str:
        return self._template % part if "<" in self.pattern else self.pattern

    def may_be(self, redis_type: str) -> bool:
        return self.type in (redis_type, "any")

    @cached_property
    def _template(self) -> str:
        return _PART.sub("%s", self.pattern.replace("%", "%%"))

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(_PART.sub(lambda part: _PARTS[part[0]], re.escape(self.pattern)))


@cache
def session_under(token_prefix: str) -> Key:
    """SESSION, where TOKEN_PREFIX puts it. No other key moves."""
    return replace(SESSION, pattern=f"{token_prefix}<token>", is_moved=True)


@cache
def registry(token_prefix: str) -> list[Key]:
    return [session_under(token_prefix) if key is SESSION else key for key in REGISTRY]


def declared(name: str, token_prefix: str = Settings.token_prefix) -> Key | None:
    if not name.startswith((NAMESPACE, token_prefix)):
        return None
    return next((key for key in registry(token_prefix) if key.regex.fullmatch(name)), None)


def acl_patterns(token_prefix: str) -> str:
    """The keys that our Redis user must be allowed, as an ACL spells them."""
    return f"~{NAMESPACE}*" + ("" if token_prefix.startswith(NAMESPACE) else f" ~{token_prefix}*")


def _longest(windows: tuple[Window, ...]) -> int:
    return max((window.seconds for window in windows), default=0)


SESSION = Key("login:token:<token>", "hash", lambda s: s.session_ttl, "session", jittered=True)
SESSION_V2 = Key(
    "login:v2:token:<digest>", "hash", lambda s: s.session_ttl, "session_v2", jittered=True
)
USER_INDEX = Key("login:user:<id>", "zset", lambda s: s.session_lifetime + HOUR, "sessions_of_user")
ENDED = Key("login:ended:{<session>}", "string", lambda s: DAY, "why_ended")
MARK = Key(
    "login:applied:<master>",
    "string",
    lambda s: s.session_lifetime + HOUR,
    "endings_applied",
    site_wide=True,
)

CODE = Key("login:code:<phone>", "string", lambda s: s.code_ttl, "pending_code")
CODE_TRIES = Key(
    "login:tries:{login:code:<phone>}", "string", lambda s: s.code_ttl, "wrong_guesses"
)
KNOWN_TRIES = Key(
    "login:known-tries:{login:code:<phone>}", "string", lambda s: s.code_ttl, "known_wrong_guesses"
)
CODE_MADE_AT = Key(
    "login:made-at:{login:code:<phone>}", "string", lambda s: s.code_ttl, "code_made_at"
)
KNOWN_DEVICES = Key("login:known:<id>", "string", lambda s: 180 * DAY, "known_devices")

DELIVERY = Key("login:delivery:<random>", "hash", lambda s: s.delivery_retention, "delivery")
DELIVERIES = Key(
    "login:deliveries:<phone>", "zset", lambda s: s.delivery_retention, "deliveries_to_phone"
)
RECEIPT = Key(
    "login:receipt:<digest>", "hash", lambda s: min(s.delivery_retention, 3 * DAY), "receipt"
)

COOLDOWN = Key("login:limit:cooldown:<phone>", "list", lambda s: s.code_cooldown, "last_send")
SENDS_TO_PHONE = Key(
    "login:limit:send-phone:<phone>",
    "list",
    lambda s: _longest(s.limit_send_phone),
    "sends_to_phone",
)
FAILED_SENDS = Key(
    "login:limit:send-failed:<phone>",
    "list",
    lambda s: _longest(s.limit_send_failed),
    "refused_sends",
)
SENDS_FROM_IP = Key(
    "login:limit:send-ip:<network>",
    "list",
    lambda s: _longest(s.limit_send_ip),
    "sends_from_address",
)
SENDS_OF_SITE = Key(
    "login:limit:send-site",
    "list",
    lambda s: _longest(s.limit_send_site),
    "sends_of_site",
    site_wide=True,
)
CODE_GUESSES_AT_PHONE = Key(
    "login:limit:code-phone:{login:code:<phone>}",
    "list",
    lambda s: _longest(s.limit_guess_code),
    "wrong_codes_for_phone",
)
CODE_GUESSES_FROM_IP = Key(
    "login:limit:code-ip:<network>",
    "list",
    lambda s: _longest(s.limit_guess_ip),
    "wrong_codes_from_address",
)
PASSWORD_GUESSES_AT_PHONE = Key(
    "login:limit:password-phone:<phone>",
    "list",
    lambda s: _longest(s.limit_guess_phone),
    "wrong_passwords_for_phone",
)
PASSWORD_GUESSES_FROM_IP = Key(
    "login:limit:password-ip:<network>",
    "list",
    lambda s: _longest(s.limit_guess_ip),
    "wrong_passwords_from_address",
)
FACTOR_GUESSES = Key(
    "login:limit:factor:<id>", "list", lambda s: _longest(s.limit_guess_factor), "wrong_factors"
)
KEY_SEARCHES = Key(
    "login:limit:key-search:<digest>",
    "list",
    lambda s: _longest(s.limit_key_search),
    "key_searches",
)
ALERTS = Key("login:limit:alert:<id>", "list", lambda s: HOUR, "last_alert")


def _for_known_devices(key: Key) -> Key:
    pattern = key.pattern.replace(":limit:", ":limit:known-")
    return replace(key, pattern=pattern, is_extra_budget=True)


EXTRA_BUDGET = {
    key: _for_known_devices(key)
    for key in (
        COOLDOWN,
        SENDS_TO_PHONE,
        FAILED_SENDS,
        CODE_GUESSES_AT_PHONE,
        PASSWORD_GUESSES_AT_PHONE,
        FACTOR_GUESSES,
    )
}
BLOCKS = Key("login:blocks", "string", lambda s: 30 * DAY, "copy_of_blocks", site_wide=True)
SOLVED = Key("login:challenge:solved:<random>", "string", lambda s: 600, "spent_solution")
UNUSED_CODES = Key(
    "login:challenge:{codes}:unused", "zset", lambda s: HOUR, "unused_codes", site_wide=True
)
USED_CODES = Key(
    "login:challenge:{codes}:used", "zset", lambda s: HOUR, "used_codes", site_wide=True
)
TICKET = Key("login:ticket:<digest>", "string", lambda s: 300, "ticket")
TOTP_SETUP = Key("login:totp-setup:<digest>", "string", lambda s: 900, "totp_setup")
PASSKEY_SPENT = Key("login:passkey-spent:<digest>", "string", lambda s: 600, "spent_challenge")
OIDC_CODE = Key("login:oidc-code:<digest>", "string", lambda s: 60, "oidc_code")
WECHAT_PERMIT = Key("login:wechat-permit:<digest>", "string", lambda s: 600, "wechat_permit")
WECHAT_TOKEN = Key("login:wechat-token:<digest>", "string", lambda s: 2 * HOUR, "wechat_token")

CACHED_USER = Key(
    "login:cache:user:<id>", "string", lambda s: s.profile_cache_ttl, "cached_user", jittered=True
)
CACHED_INFO = Key(
    "login:cache:info:<id>", "string", lambda s: s.profile_cache_ttl, "cached_info", jittered=True
)

ONLINE = Key("login:stats:online", "zset", lambda s: 300, "online_users", site_wide=True)
DAILY = Key("login:stats:day:<date>", "hash", lambda s: 2 * DAY, "day_counts", site_wide=True)
DAILY_CODES = Key(
    "login:stats:codes:<date>", "hash", lambda s: 15 * DAY, "day_codes", site_wide=True
)
AUDIT_REPORT = Key(
    "login:audit:latest", "string", lambda s: 30 * DAY, "latest_audit", site_wide=True
)
PROBE = Key("login:doctor:probe", "string", lambda s: 10, "doctors_commands")
REHEARSAL = Key("login:doctor:<run>", "any", lambda s: s.session_lifetime + HOUR, "doctors_scripts")
AUDIT_RUNNING = Key("login:audit:running", "string", lambda s: 10, "audit_running")
AUDIT_UNFINISHED = Key("login:audit:unfinished", "string", lambda s: 30 * DAY, "audit_unfinished")


def jittered(seconds: int, settings: Settings) -> int:
    return seconds + int(seconds * settings.ttl_jitter * random.random())
