"""Find the sessions of a fork of the tutorial that keeps them where or how we cannot read them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hmdp.core.redis import keys
from hmdp.core.redis.connection import pipelined, scan
from hmdp.core.services import Services
from hmdp.ops.doctor_redis import Check
from hmdp.protocol.tokens import TOKEN_FORM
from hmdp.sessions.store import SESSION

_ENDS_IN_HEX = "*" + "[0-9a-f]" * 12
# A prefix with a long number in it is one user's, and that number may be their phone.
_PREFIX_AND_TOKEN = re.compile(rf"((?:(?!\d{{6}})[!-~]){{1,100}})(?<![0-9a-f])(?:{TOKEN_FORM})")
_TELLING_WORD = re.compile("token|login|session", re.IGNORECASE)
_MOST_PREFIXES, _MOST_SHOWN = 1000, 3


def unreadable_sessions(services: Services, most_batches: int | None = None) -> Iterator[Check]:
    """Point out what look like sessions, but are under another prefix or are not hashes."""
    ours, counts = services.settings.token_prefix, Counter[tuple[str, str]]()
    with services.store.masters() as masters:
        for master in masters.values():
            for names in islice(scan(master, _ENDS_IN_HEX), most_batches):
                counts.update(_prefixes_and_types(master, names, ours))
                counts = Counter(dict(counts.most_common(_MOST_PREFIXES)))
    if count := counts.pop((ours, "string"), 0):
        yield Check("problem", _about_strings(ours, count))
    for (prefix, kind), count in counts.most_common(_MOST_SHOWN):
        hint = (
            f"Keys that look like sessions are under {prefix} ({count} seen), but TOKEN_PREFIX is "
            f"{ours}. If they are your Java backend's, set HMDP_TOKEN_PREFIX={prefix} and give "
            f"any Redis ACL the patterns {keys.acl_patterns(prefix)}"
        )
        yield Check("note", hint)
        if kind == "string":
            yield Check("note", _about_strings(prefix, count))


def _about_strings(prefix: str, count: int) -> str:
    return (
        f"Sessions under {prefix} are strings such as JSON, and not hashes ({count} seen). They "
        "get 401 here, and a ban leaves them working in the Java backend. Have it read a session "
        "with opsForHash().entries, as the tutorial does, and then delete those keys."
    )


def _prefixes_and_types(master: Any, names: list[bytes], ours: str) -> Iterator[tuple[str, str]]:
    matches = filter(None, (_PREFIX_AND_TOKEN.fullmatch(name.decode("latin-1")) for name in names))
    found = [m for m in matches if keys.declared(m[0], ours) in (None, keys.under(ours, SESSION))]
    types = pipelined(master, [("TYPE", match[0]) for match in found])
    have_ids = pipelined(master, [("HEXISTS", match[0], "id") for match in found])
    for match, kind, has_id in zip(found, types, have_ids, strict=True):
        name, prefix = match.group(0, 1)
        is_telling = _TELLING_WORD.search(prefix)
        if kind == "string" and (prefix == ours or (is_telling and _has_an_id(master, name))):
            yield prefix, kind
        # Where an ACL hides a key's type from us, its name is all that we have to go by.
        is_hash = is_telling if isinstance(kind, Exception) else kind == "hash"
        if is_hash and has_id is not False and prefix != ours:
            yield prefix, "hash"


def _has_an_id(master: Any, name: str) -> bool:
    return '"id"' in str(pipelined(master, [("GET", name)])[0])
