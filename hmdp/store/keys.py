"""The registry: every key that we write, with its type, TTL and purpose.

A name that holds `{another key}` shares that key's Cluster slot, so one script can use both.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from hmdp.protocol.tokens import TOKEN_FORM
from hmdp.settings import DAY, HOUR, Settings
from hmdp.settings.types import Window

NAMESPACE = "login:"
REGISTRY: list["Key"] = []
_PARTS = {
    "<phone>": r"\+?\d+",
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
    purpose: str
    jittered: bool = False
    site_wide: bool = False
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


SESSION = Key("login:token:<token>", "hash", lambda s: s.session_ttl, "A session", jittered=True)
SESSION_V2 = Key(
    "login:v2:token:<digest>",
    "hash",
    lambda s: s.session_ttl,
    "A session in key layout 2",
    jittered=True,
)
USER_INDEX = Key(
    "login:user:<id>",
    "zset",
    lambda s: s.session_lifetime + HOUR,
    "A user's sessions, oldest first",
)
ENDED = Key("login:ended:{<session>}", "string", lambda s: DAY, "Why a session ended")
MARK = Key(
    "login:applied:<master>",
    "string",
    lambda s: s.session_lifetime + HOUR,
    "The recorded endings that a master has",
    site_wide=True,
)

CODE = Key("login:code:<phone>", "string", lambda s: s.code_ttl, "The pending code")
CODE_TRIES = Key(
    "login:tries:{login:code:<phone>}", "string", lambda s: s.code_ttl, "Wrong guesses at that code"
)
KNOWN_TRIES = Key(
    "login:known-tries:{login:code:<phone>}",
    "string",
    lambda s: s.code_ttl,
    "Known devices' wrong guesses, at a code that one of them asked for",
)
KNOWN_DEVICES = Key(
    "login:known:<id>", "string", lambda s: 180 * DAY, "Which of a user's devices are known"
)

DELIVERY = Key(
    "login:delivery:<random>", "hash", lambda s: s.delivery_retention, "What became of a message"
)
DELIVERIES = Key(
    "login:deliveries:<phone>", "zset", lambda s: s.delivery_retention, "A phone's latest messages"
)
RECEIPT = Key(
    "login:receipt:<digest>",
    "hash",
    lambda s: min(s.delivery_retention, 3 * DAY),
    "Where a message and its receipt meet",
)

COOLDOWN = Key("login:limit:cooldown:<phone>", "list", lambda s: s.code_cooldown, "The last send")
SENDS_TO_PHONE = Key(
    "login:limit:send-phone:<phone>",
    "list",
    lambda s: _longest(s.limit_send_phone),
    "Sends to a phone",
)
FAILED_SENDS = Key(
    "login:limit:send-failed:<phone>",
    "list",
    lambda s: _longest(s.limit_send_failed),
    "Sends to a phone that the providers refused",
)
SENDS_FROM_IP = Key(
    "login:limit:send-ip:<network>",
    "list",
    lambda s: _longest(s.limit_send_ip),
    "Sends from an address",
)
SENDS_OF_SITE = Key(
    "login:limit:send-site",
    "list",
    lambda s: _longest(s.limit_send_site),
    "Sends by the whole site",
    site_wide=True,
)
CODE_GUESSES_AT_PHONE = Key(
    "login:limit:code-phone:{login:code:<phone>}",
    "list",
    lambda s: _longest(s.limit_guess_code),
    "Wrong codes for a phone",
)
CODE_GUESSES_FROM_IP = Key(
    "login:limit:code-ip:<network>",
    "list",
    lambda s: _longest(s.limit_guess_ip),
    "Wrong codes from an address",
)
PASSWORD_GUESSES_AT_PHONE = Key(
    "login:limit:password-phone:<phone>",
    "list",
    lambda s: _longest(s.limit_guess_phone),
    "Wrong passwords for a phone",
)
PASSWORD_GUESSES_FROM_IP = Key(
    "login:limit:password-ip:<network>",
    "list",
    lambda s: _longest(s.limit_guess_ip),
    "Wrong passwords from an address",
)
ALERTS = Key("login:limit:alert:<id>", "list", lambda s: HOUR, "The last new-network alert")


def _for_known_devices(key: Key) -> Key:
    pattern = key.pattern.replace(":limit:", ":limit:known-")
    return replace(key, pattern=pattern, purpose=f"{key.purpose}, on its known devices' budget")


EXTRA_BUDGET = {
    key: _for_known_devices(key)
    for key in (
        COOLDOWN,
        SENDS_TO_PHONE,
        FAILED_SENDS,
        CODE_GUESSES_AT_PHONE,
        PASSWORD_GUESSES_AT_PHONE,
    )
}
BLOCKS = Key(
    "login:blocks", "string", lambda s: 30 * DAY, "A copy of the database's blocks", site_wide=True
)
SOLVED = Key("login:challenge:solved:<random>", "string", lambda s: 600, "A solution that is spent")
UNUSED_CODES = Key(
    "login:challenge:{codes}:unused",
    "zset",
    lambda s: HOUR,
    "The last hour's codes that nobody used",
    site_wide=True,
)
USED_CODES = Key(
    "login:challenge:{codes}:used",
    "zset",
    lambda s: HOUR,
    "The last hour's codes that were used",
    site_wide=True,
)

CACHED_USER = Key(
    "login:cache:user:<id>",
    "string",
    lambda s: s.profile_cache_ttl,
    "The answer to /user/<id>",
    jittered=True,
)
CACHED_INFO = Key(
    "login:cache:info:<id>",
    "string",
    lambda s: s.profile_cache_ttl,
    "The answer to /user/info/<id>",
    jittered=True,
)

ONLINE = Key("login:stats:online", "zset", lambda s: 300, "Users by last activity", site_wide=True)
DAILY = Key(
    "login:stats:day:<date>",
    "hash",
    lambda s: 2 * DAY,
    "A day's logins and messages",
    site_wide=True,
)
DAILY_CODES = Key(
    "login:stats:codes:<date>",
    "hash",
    lambda s: 15 * DAY,
    "What became of a day's codes, by provider",
    site_wide=True,
)
AUDIT_REPORT = Key(
    "login:audit:latest", "string", lambda s: 30 * DAY, "The latest key audit", site_wide=True
)
PROBE = Key("login:doctor:probe", "string", lambda s: 10, "Where `doctor` tries each command")
REHEARSAL = Key(
    "login:doctor:<run>",
    "any",
    lambda s: s.session_lifetime + HOUR,
    "Where `doctor` tries each script. It deletes them at once",
)
AUDIT_RUNNING = Key(
    "login:audit:running", "string", lambda s: 600, "Set while /admin runs a key audit"
)
