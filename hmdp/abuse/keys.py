"""The Redis keys of the limits."""

from dataclasses import replace

from hmdp.core.redis.keys import Key
from hmdp.core.settings import HOUR
from hmdp.core.settings.types import Window

COOLDOWN = Key("login:limit:cooldown:<phone>", "list", lambda s: s.code_cooldown, "last_send")
ALERTS = Key("login:limit:alert:<id>", "list", lambda s: HOUR, "last_alert")


def _longest(windows: tuple[Window, ...]) -> int:
    return max((window.seconds for window in windows), default=0)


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
