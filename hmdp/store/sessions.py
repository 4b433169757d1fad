"""Sessions: a hash under each token, and an index of them under each user.

The hash is the only truth. It is written before its index entry and deleted before it too, so
every live token that was handed out is in the index, without a lock.

A `ref` names a session in the index: the token, or `v2:<digest>` in key layout 2.
"""

import hashlib
import random
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Protocol

from hmdp.errors import EndReason
from hmdp.settings import Settings
from hmdp.store import keys
from hmdp.store.limits import now_ms
from hmdp.store.session_types import Details, Kind, Session, SessionUser
from hmdp.store.transport.connection import Script, Store, scan

_CREATE = Script("set_fields", "create_session")
_INDEX = Script("index_session")
_TOUCH = Script("touch_session")
_UPDATE = Script("set_fields", "update_session")
_ADOPT = Script("set_fields", "adopt_session")
_END = Script("end_session")

# Beside the tutorial's id, nickName and icon. Short, because every session repeats them.
CLIENT, DEVICE, ADDRESS, LOGIN_AT, SEEN_AT, DEADLINE, IDLE, KIND = (
    "c", "d", "ip", "at", "ls", "dl", "t", "k"
)  # fmt: skip
_LISTED = ("id", CLIENT, DEVICE, ADDRESS, LOGIN_AT, SEEN_AT, DEADLINE, IDLE)
_NOT_OURS = "foreign"  # the kind that touch_session.lua gives a hash without our fields
_USER_ID = re.compile("[0-9]{1,19}")


class Adopter(Protocol):
    """Takes over a session that another backend wrote, or ends it and returns False."""

    def __call__(self, user_id: int, ref: str, *, in_use: bool) -> bool: ...


def jittered(seconds: int, settings: Settings) -> int:
    return seconds + int(seconds * settings.ttl_jitter * random.random())


def _layout_1(token: str) -> str:
    return token


def _layout_2(token: str) -> str:
    return f"v2:{hashlib.sha256(token.encode()).hexdigest()[:40]}"


class Sessions:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        mostly_v2 = settings.key_v2_percent > 50
        self._layouts = (_layout_2, _layout_1) if mostly_v2 else (_layout_1, _layout_2)
        self._renew_below = str(settings.renew_below)
        self._session_v1 = keys.session_under(settings.token_prefix)
        self.declared_keys = (self._session_v1, keys.SESSION_V2)
        self.adopter: Adopter | None = None  # without one, others' sessions are no logins

    def key_of(self, ref: str) -> str:
        return keys.SESSION_V2(ref[3:]) if ref.startswith("v2:") else self._session_v1(ref)

    def ref_of(self, key: str) -> str:
        if keys.SESSION_V2.regex.fullmatch(key):
            return f"v2:{key.rpartition(':')[2]}"
        return key.removeprefix(self._settings.token_prefix)

    def create(self, token: str, user: Mapping[str, str], details: Details) -> str:
        """Store a session and index it. Returns its ref."""
        in_v2 = random.random() * 100 < self._settings.key_v2_percent
        ref = _layout_2(token) if in_v2 else token
        idle = jittered(details.idle, self._settings)
        values = {**user, **self._our_fields(details), IDLE: idle}
        ttl = min(idle, self._settings.session_lifetime)
        self._store.run(_CREATE, [self.key_of(ref)], ttl, *chain(*values.items()))
        self.index(int(user["id"]), ref)
        return ref

    def index(self, user_id: int, ref: str, score: int | None = None, deadline: int = 0) -> None:
        """With no `score`, the session becomes the user's newest."""
        ttl = max(keys.USER_INDEX.ttl(self._settings), deadline - int(time.time()))
        placed = "" if score is None else score
        self._store.run(_INDEX, [keys.USER_INDEX(user_id)], ref, ttl, now_ms(), placed)

    def touch(self, token: str, *, adopt: bool = True) -> SessionUser | EndReason:
        """Read a session and renew it. On a miss, return why it ended."""
        for layout in self._layouts:
            ref = layout(token)
            key = self.key_of(ref)
            reply = self._store.run_hot(
                _TOUCH, (key, keys.ENDED(key)), int(time.time()), self._renew_below
            )
            if isinstance(reply, list):
                user_id, nick_name, icon, word, ttl, is_news = reply
                if word != _NOT_OURS:
                    kind = Kind.from_word(word)
                    return SessionUser(int(user_id), nick_name, icon, ref, kind, ttl, is_news == 1)
                if adopt and self.adopter:
                    self.adopter(int(user_id), ref, in_use=True)
                    return self.touch(token, adopt=False)
            elif reply:
                return EndReason(reply)
        return EndReason.UNTOLD

    def look_up_nobody(self) -> None:
        """Raises Unavailable if Redis would refuse a check, though it may still answer PING."""
        self.touch(secrets.token_hex(16))

    def read(self, refs: Sequence[str]) -> list[Session | None]:
        rows = self._store.batch([("HMGET", self.key_of(ref), *_LISTED) for ref in refs])
        return [_session(ref, row) if row else None for ref, row in zip(refs, rows, strict=True)]

    def in_layout_1(self) -> Iterator[Session]:
        """Every such session in Redis, by SCAN."""
        session = self._session_v1
        with self._store.masters() as masters:
            for batch in chain(*(scan(master, session("*")) for master in masters.values())):
                names = (name.decode(errors="replace") for name in batch)
                refs = [self.ref_of(name) for name in names if session.regex.fullmatch(name)]
                yield from filter(None, self.read(refs))

    def unindexed(self, refs: Sequence[str]) -> list[Session]:
        live = list(filter(None, self.read(refs)))
        scores = self._store.batch([("ZSCORE", keys.USER_INDEX(s.user_id), s.ref) for s in live])
        return [session for session, score in zip(live, scores, strict=True) if score is None]

    def of_user(self, user_id: int) -> list[Session]:
        """The user's live sessions, newest first. Expired ones leave the index on the way."""
        refs = self._refs(user_id)
        live, gone = [], []
        for ref, session in zip(refs, self.read(refs), strict=True):
            if session is None:
                gone.append(ref)
            elif 0 < session.deadline <= time.time():
                self.end(user_id, ref)  # a Java backend kept renewing it
            else:
                live.append(session)
        if gone:
            self._store.call("ZREM", keys.USER_INDEX(user_id), *gone)
        return live

    def end(self, user_id: int, ref: str, reason: EndReason = EndReason.UNTOLD) -> bool:
        key = self.key_of(ref)
        existed = self._store.run(
            _END, [key, keys.ENDED(key)], reason.value, keys.ENDED.ttl(self._settings)
        )
        self._store.call("ZREM", keys.USER_INDEX(user_id), ref)
        return bool(existed)

    def end_all(self, user_id: int, reason: EndReason, *, keep: str | None = None) -> int:
        return sum(self.end(user_id, ref, reason) for ref in self._refs(user_id) if ref != keep)

    def show_profile(self, user_id: int, nick_name: str, icon: str) -> None:
        for ref in self._refs(user_id):
            self._store.run(_UPDATE, [self.key_of(ref)], "nickName", nick_name, "icon", icon)

    def mark_adopted(self, ref: str) -> None:
        """Give another backend's session our fields, unless it has ended or has them already."""
        details = Details(Kind(), jittered(self._settings.session_ttl, self._settings))
        values = chain(*self._our_fields(details).items())
        lifetime = self._settings.session_lifetime
        self._store.run(_ADOPT, [self.key_of(ref)], details.idle, lifetime, *values)

    def _refs(self, user_id: int) -> list[str]:
        return list(reversed(self._store.call("ZRANGE", keys.USER_INDEX(user_id), 0, -1)))

    def _our_fields(self, details: Details) -> dict[str, str | int]:
        now = int(time.time())
        return {
            KIND: details.kind.word,
            CLIENT: details.client,
            DEVICE: details.device,
            ADDRESS: details.address,
            LOGIN_AT: now,
            SEEN_AT: now,
            DEADLINE: now + self._settings.session_lifetime,
        }


def _session(ref: str, row: list[str | None]) -> Session | None:
    user_id, client, device, address, *times = row
    if not user_id or not _USER_ID.fullmatch(user_id):
        return None
    # Without our deadline, fields that share a name with ours belong to a fork of the tutorial.
    if not times[2]:
        return Session(ref, int(user_id), "web", "", "", 0, 0, 0, 0)
    login_at, seen_at, deadline, idle = (int(t) if t and t.isdecimal() else 0 for t in times)
    return Session(
        ref, int(user_id), client or "web", device or "", address or "",
        login_at, seen_at, deadline, idle,
    )  # fmt: skip
