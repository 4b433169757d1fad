"""The registry of keys. Each feature declares a `Key`, with its type, TTL and purpose.

A name that holds `{another key}` shares that key's Cluster slot, so one script can use both.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from hmdp.core.phone import PLACEHOLDER_FORM
from hmdp.core.settings import Settings
from hmdp.protocol.tokens import TOKEN_FORM

NAMESPACE = "login:"
REGISTRY: list["Key"] = []
_PARTS = {
    "<phone>": rf"(?:\+?\d+|{PLACEHOLDER_FORM})",
    "<token>": f"(?:{TOKEN_FORM})",
    "<digest>": "[0-9a-f]{40}",
    "<bucket>": "[0-9a-f]{4}",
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
    is_extra_budget: bool = False  # a limit that only known devices may spend
    is_moved: bool = False  # a copy that `under` has made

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
def under(token_prefix: str, key: Key) -> Key:
    """Return the key where TOKEN_PREFIX puts it. Only a session's key moves."""
    rest = key.pattern.removeprefix(Settings.token_prefix)
    return key if rest == key.pattern else replace(key, pattern=token_prefix + rest, is_moved=True)


@cache
def registry(token_prefix: str) -> list[Key]:
    """Return every declared key. The session's comes first, because it matches most often."""
    moved = (under(token_prefix, key) for key in REGISTRY)
    return sorted(moved, key=lambda key: (not key.is_moved, key.pattern))


def declared(name: str, token_prefix: str = Settings.token_prefix) -> Key | None:
    if not name.startswith((NAMESPACE, token_prefix)):
        return None
    return next((key for key in registry(token_prefix) if key.regex.fullmatch(name)), None)


def acl_patterns(token_prefix: str) -> str:
    """Return the key patterns that the ACL of our Redis user must allow."""
    return f"~{NAMESPACE}*" + ("" if token_prefix.startswith(NAMESPACE) else f" ~{token_prefix}*")


def jittered(seconds: int, settings: Settings) -> int:
    return seconds + int(seconds * settings.ttl_jitter * random.random())
