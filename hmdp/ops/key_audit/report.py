"""The tally of a key audit. Its size is bounded, however many keys pass through it."""

import re
import time
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from hmdp.core.redis import keys
from hmdp.ops.key_audit.names import shown_name
from hmdp.ops.key_audit.walk import KeyFacts

BIG_BYTES, BIG_MEMBERS = 100 * 1024, 5000
HOT_FREQUENCY = 30  # Redis counts logarithmically: by default, a few thousand recent hits
BUNCH_SECONDS, BUNCH_LEAST, BUNCH_SHARE = 2, 100, 0.25
TTL_BANDS = ("none", "1m", "10m", "1h", "1d", "7d", "more")
_BAND_ENDS_MS = (-1, 60_000, 600_000, 3_600_000, 86_400_000, 604_800_000)
_MOST_NAMESPACES, _MOST_EXAMPLES, _MOST_MOMENTS = 200, 20, 512
_CONVENTION = re.compile(r"[A-Za-z][\w.-]*(:[^:\s\\]+){2,}")
_WORD = re.compile(r"[A-Za-z][A-Za-z_.-]{0,18}\d?")


@dataclass
class Namespace:
    count: int = 0
    size: int = 0
    bands: list[int] = field(default_factory=lambda: [0] * len(TTL_BANDS))
    moments: Counter[int] = field(default_factory=Counter)


class Tally:
    def __init__(self) -> None:
        self.unknowns: set[str] = set()
        self._namespaces: dict[str, Namespace] = {}
        self._findings: dict[str, dict[str, Any]] = {}

    def add(self, key: KeyFacts) -> None:
        name = _namespace_of(key)
        if name not in self._namespaces:
            if not key.declared and len(self._namespaces) >= _MOST_NAMESPACES:
                name = "(others)"
            self._namespaces.setdefault(name, Namespace())
        space = self._namespaces[name]
        space.count += 1
        space.size += key.size or 0
        space.bands[bisect_left(_BAND_ENDS_MS, key.ttl_ms)] += 1
        # Our codes and limits expire together whenever they were made together; that is harmless.
        if key.ttl_ms > 60_000 and (not key.declared or key.declared.jittered):
            space.moments[int(time.time() + key.ttl_ms / 1000) // BUNCH_SECONDS] += 1
            if len(space.moments) > _MOST_MOMENTS:
                space.moments = Counter(dict(space.moments.most_common(_MOST_MOMENTS // 4)))
        for kind in _faults(key):
            self.flag(kind, key)

    def flag(self, kind: str, key: KeyFacts) -> None:
        """Count a fault. The examples begin with keys that can be fixed."""
        finding, can_fix = self._count(kind, 1), is_fixable(kind, key)
        finding["fixable"] += can_fix
        examples, details = finding["examples"], finding["details"]
        if len(examples) == _MOST_EXAMPLES and can_fix and not details[examples[-1]]["fixable"]:
            del details[examples.pop()]
        if len(examples) < _MOST_EXAMPLES:
            _add_example(
                finding, shown_name(key.name), type=key.type, bytes=key.size, fixable=can_fix
            )
            examples.sort(key=lambda name: not details[name]["fixable"])

    def _count(self, kind: str, count: int) -> dict[str, Any]:
        counts = {"count": 0, "fixable": 0, "fixed": 0}
        finding = self._findings.setdefault(
            kind, {"kind": kind, **counts, "examples": [], "details": {}}
        )
        finding["count"] += count
        return finding

    def fixed(self, kind: str) -> None:
        self._findings[kind]["fixed"] += 1

    def finish(self) -> dict[str, Any]:
        for name, space in self._namespaces.items():
            for _, count in space.moments.most_common(1):
                if count >= max(BUNCH_LEAST, space.count * BUNCH_SHARE):
                    _add_example(self._count("bunched_expiry", count), name)
        spaces = sorted(self._namespaces.items(), key=lambda item: -item[1].count)
        return {
            "finishedAt": int(time.time()),
            "keys": sum(space.count for _, space in spaces),
            "bytes": sum(space.size for _, space in spaces),
            "namespaces": [
                {
                    "name": name,
                    "count": space.count,
                    "bytes": space.size,
                    "ttl": dict(zip(TTL_BANDS, space.bands, strict=True)),
                }
                for name, space in spaces
            ],
            "findings": list(self._findings.values()),
            "notChecked": sorted(self.unknowns),
        }


def is_fixable(kind: str, key: KeyFacts) -> bool:
    """Return whether `--fix` repairs that fault. It never touches a key that is not ours."""
    return kind in ("no_ttl", "unindexed") and bool(key.declared and key.declared.may_be(key.type))


def _add_example(finding: dict[str, Any], name: str, **details: Any) -> None:
    if len(finding["examples"]) < _MOST_EXAMPLES and name not in finding["examples"]:
        finding["examples"].append(name)
        finding["details"][name] = details


def _faults(key: KeyFacts) -> list[str]:
    is_ours = key.declared is not None or key.name.startswith(keys.NAMESPACE)
    is_big = (key.size or 0) > BIG_BYTES or key.members > BIG_MEMBERS
    # The few keys that the whole site shares are large and busy by design.
    is_shared = bool(key.declared and key.declared.site_wide)
    checks = {
        "no_ttl": key.ttl_ms == -1,
        "unregistered": is_ours and not (key.declared and key.declared.may_be(key.type)),
        "bad_name": not is_ours and not _CONVENTION.fullmatch(key.name),
        "big": is_big and not is_shared,
        "hot": (key.frequency or 0) >= HOT_FREQUENCY and not is_shared,
    }
    return [kind for kind, found in checks.items() if found]


def _namespace_of(key: KeyFacts) -> str:
    if key.declared:
        return key.declared.pattern
    words = [part if _WORD.fullmatch(part) else "*" for part in key.name.split(":", 2)[:-1]]
    return ":".join([*words, "*"])
