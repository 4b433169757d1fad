"""Find the sessions of a Java backend that keeps them under another prefix than TOKEN_PREFIX."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hmdp.core.redis import keys
from hmdp.core.redis.connection import Store, pipelined, scan
from hmdp.protocol.tokens import TOKEN_FORM

_ENDS_IN_HEX = "*" + "[0-9a-f]" * 12
# A prefix with a long number in it is one user's, and that number may be their phone.
_PREFIX_AND_TOKEN = re.compile(rf"((?:(?!\d{{6}})[!-~]){{1,100}})(?<![0-9a-f])(?:{TOKEN_FORM})")
_TELLING_WORD = re.compile("token|login|session", re.IGNORECASE)
_MOST_PREFIXES, _MOST_SHOWN = 1000, 3


def other_prefixes(store: Store, ours: str, most_batches: int | None) -> list[tuple[str, int]]:
    """The commonest prefixes of session-like hashes, with their counts."""
    counts: Counter[str] = Counter()
    with store.masters() as masters:
        for master in masters.values():
            for names in islice(scan(master, _ENDS_IN_HEX), most_batches):
                counts.update(_prefixes_of_sessions(master, names, ours))
                counts = Counter(dict(counts.most_common(_MOST_PREFIXES)))
    return counts.most_common(_MOST_SHOWN)


def _prefixes_of_sessions(master: Any, names: list[bytes], ours: str) -> Iterator[str]:
    matches = filter(None, (_PREFIX_AND_TOKEN.fullmatch(name.decode("latin-1")) for name in names))
    found = [match for match in matches if not keys.declared(match[0], ours)]
    types = pipelined(master, [("TYPE", match[0]) for match in found])
    have_ids = pipelined(master, [("HEXISTS", match[0], "id") for match in found])
    for match, kind, has_id in zip(found, types, have_ids, strict=True):
        # Where an ACL hides a key's type from us, its name is all that we have to go by.
        is_hash = _TELLING_WORD.search(match[1]) if isinstance(kind, Exception) else kind == "hash"
        if is_hash and has_id is not False:
            yield match[1]
