"""Sessions: a hash under each token, and an index of them under each user.

The hash is the only truth. It is written before its index entry and deleted before it too, so
every live token that was handed out is in the index, without a lock.

A `session_key` names a session in the index: the token, or `v2:<digest>` in key layout 2.
"""

import random
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from itertools import chain
from typing import Any, Protocol

from hmdp.accounts.queries import Account
from hmdp.core.crypto import digest_of
from hmdp.core.errors import EndReason, Unavailable
from hmdp.core.redis import keys
from hmdp.core.redis.calls import CREATE_HASH, UPDATE_HASH, Call, Script, command
from hmdp.core.redis.connection import NOT_SENT, Store
from hmdp.core.redis.keys import Key, jittered
from hmdp.core.settings import DAY, Settings
from hmdp.sessions.index import SessionIndex
from hmdp.sessions.types import Details, Kind, Session, SessionToEnd, SessionUser

_TOUCH = Script.load(__file__, "touch_session")
_END = Script.load(__file__, "end_session")
_RECORD_EXPIRY = Script.load(__file__, "record_expiry")

# Beside the tutorial's id, nickName and icon. Short, because every session repeats them.
CLIENT, DEVICE, ADDRESS, LOGIN_AT, SEEN_AT, DEADLINE, IDLE, KIND, REVOKE_ALL_SEEN, INSTALLATION = (
    "c", "d", "ip", "at", "ls", "dl", "t", "k", "sw", "db"
)  # fmt: skip
PROVED = "pg"
_LISTED = (
    "id",
    CLIENT,
    DEVICE,
    ADDRESS,
    INSTALLATION,
    REVOKE_ALL_SEEN,
    LOGIN_AT,
    SEEN_AT,
    DEADLINE,
    IDLE,
)
_NOT_OURS = "foreign"  # the kind that touch_session.lua gives a hash without our fields
_USER_ID = re.compile("[0-9]{1,19}")
# What `touch_together` got for the request that is being answered, by token. It is used once.
prefetched: ContextVar[dict[str, Any]] = ContextVar("touched_ahead")
SESSION = Key("login:token:<token>", "hash", lambda s: s.session_ttl, "session", jittered=True)
SESSION_V2 = Key(
    "login:v2:token:<digest>", "hash", lambda s: s.session_ttl, "session_v2", jittered=True
)
ENDED = Key("login:ended:{<session>}", "string", lambda s: DAY, "why_ended")


class Adopter(Protocol):
    """Takes over a session that another backend wrote, or ends it and returns False."""

    def __call__(self, user_id: int, session_key: str, *, in_use: bool) -> bool: ...


class AdoptionGuards(list[Callable[[Account], bool]]):
    """Each is asked about the user of another backend's session. True ends that session."""


def _layout_1(token: str) -> str:
    return token


def _layout_2(token: str) -> str:
    return f"v2:{digest_of(token)[:40]}"


class Sessions:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        mostly_v2 = settings.key_v2_percent > 50
        self._layouts = (_layout_2, _layout_1) if mostly_v2 else (_layout_1, _layout_2)
        self._renew_below = str(settings.renew_below)
        self._session_v1 = keys.under(settings.token_prefix, SESSION)
        self.declared_keys = (self._session_v1, SESSION_V2)
        self.index = SessionIndex(store, settings)
        self.adopter: Adopter | None = None  # without one, others' sessions are no logins

    def redis_key_of(self, session_key: str) -> str:
        return (
            SESSION_V2(session_key[3:])
            if session_key.startswith("v2:")
            else self._session_v1(session_key)
        )

    def session_key_of(self, key: str) -> str:
        if SESSION_V2.regex.fullmatch(key):
            return f"v2:{key.rpartition(':')[2]}"
        return key.removeprefix(self._settings.token_prefix)

    def create(self, token: str, user: Mapping[str, str], details: Details) -> str:
        """Store a session and index it. Returns its ref."""
        in_v2 = random.random() * 100 < self._settings.key_v2_percent
        session_key = _layout_2(token) if in_v2 else token
        idle = jittered(details.idle, self._settings)
        values = {**user, **self.fields_for(details), IDLE: idle}
        ttl = min(idle, self._settings.session_lifetime)
        self._store.run(CREATE_HASH, [self.redis_key_of(session_key)], ttl, *chain(*values.items()))
        self.index.add(int(user["id"]), session_key)
        return session_key

    def touch(
        self, token: str, *, renew: bool = True, adopt: bool = True
    ) -> SessionUser | EndReason:
        """Read a session and renew it. On a miss, return why it ended."""
        ahead = prefetched.get({})
        for layout in self._layouts:
            session_key = layout(token)
            if token in ahead:
                reply = ahead.pop(token)
            else:
                [reply] = self._store.each([self._touch(session_key, renew)], repeatable=True)
            if isinstance(reply, Unavailable):
                raise Unavailable from reply.__cause__
            if isinstance(reply, list):
                if user := _user(session_key, reply):
                    return user
                if adopt and self.adopter:
                    self.adopter(int(reply[0]), session_key, in_use=renew)
                    return self.touch(token, renew=renew, adopt=False)
            elif reply:
                return EndReason(reply)
        return EndReason.UNTOLD

    def touch_by_key(self, session_key: str, *, renew: bool) -> SessionUser | None:
        """As `touch`, for a session that was found in the index."""
        [reply] = self._store.batch([self._touch(session_key, renew)], repeatable=True)
        return _user(session_key, reply) if isinstance(reply, list) else None

    def touch_together(self, tokens: Sequence[str]) -> list[dict[str, Any]]:
        """For requests that arrived together: one round trip, and a `prefetched` for each."""
        calls = [self._touch(self._layouts[0](token)) for token in tokens]
        replies = zip(tokens, self._store.each(calls, repeatable=True, may_wait=False), strict=True)
        return [{} if reply is NOT_SENT else {token: reply} for token, reply in replies]

    def _touch(self, session_key: str, renew: bool = True) -> Call:
        key, only_looks = self.redis_key_of(session_key), () if renew else ("only looks",)
        return _TOUCH.call((key, ENDED(key)), int(time.time()), self._renew_below, *only_looks)

    def check_health(self) -> None:
        """Raises Unavailable if Redis would refuse a check, though it may still answer PING."""
        self.touch(secrets.token_hex(16))

    def read(self, session_keys: Sequence[str]) -> list[Session | None]:
        calls = [
            command("HMGET", self.redis_key_of(session_key), *_LISTED, may_be_foreign=True)
            for session_key in session_keys
        ]
        rows = self._store.batch(calls)
        return [
            _session(session_key, row) if row else None
            for session_key, row in zip(session_keys, rows, strict=True)
        ]

    def fields(self, session_key: str, *names: str) -> list[str | None]:
        return list(self._store.call("HMGET", self.redis_key_of(session_key), *names))

    def proved_version(self, session_key: str, *, within: int) -> int | None:
        """None unless an SMS code opened the session, at most that many seconds ago."""
        credential_version, login_at = self.fields(session_key, PROVED, LOGIN_AT)
        is_recent = login_at and time.time() - int(login_at) <= within
        return int(credential_version) if credential_version and is_recent else None

    def unindexed(self, session_keys: Sequence[str]) -> list[Session]:
        live = list(filter(None, self.read(session_keys)))
        held = self.index.holds((session.user_id, session.key) for session in live)
        return [session for session, is_held in zip(live, held, strict=True) if not is_held]

    def of_user(self, user_id: int) -> list[Session]:
        """The user's live sessions, newest first."""
        return self.live_among(user_id, self.index.session_keys(user_id)[::-1])

    def last_seen(self, user_ids: Collection[int]) -> dict[int, int]:
        """Each user's latest activity, in their newest live sessions. 0 for a user with none."""
        seen = dict.fromkeys(user_ids, 0)
        session_keys = [*chain(*self.index.keys_of_each(user_ids, only_newest=True))]
        for session in filter(None, self.read(session_keys)):
            seen[session.user_id] = max(session.seen_at, seen.get(session.user_id, 0))
        return seen

    def live_among(self, user_id: int, session_keys: Sequence[str]) -> list[Session]:
        """The others leave the index on the way."""
        live, gone, overdue = [], [], []
        for session_key, session in zip(session_keys, self.read(session_keys), strict=True):
            if session is None:
                gone.append(session_key)
            elif 0 < session.deadline <= time.time():
                overdue.append(session_key)  # a Java backend kept renewing it
            else:
                live.append(session)
        self.end(user_id, overdue)
        self.index.remove({user_id: gone})
        return live

    def end(
        self, user_id: int, session_keys: Sequence[str], reason: EndReason = EndReason.UNTOLD
    ) -> int:
        return self.end_each(
            [SessionToEnd(user_id, session_key, reason) for session_key in session_keys]
        )

    def end_all(self, user_id: int, reason: EndReason, *, keep: str | None = None) -> int:
        return self.end(
            user_id,
            [
                session_key
                for session_key in self.index.session_keys(user_id)
                if session_key != keep
            ],
            reason,
        )

    def end_each(self, targets: Sequence[SessionToEnd]) -> int:
        """Returns how many of them were alive."""
        calls, keys_by_user, ttl = [], defaultdict(list), ENDED.ttl(self._settings)
        for user_id, session_key, reason in targets:
            key = self.redis_key_of(session_key)
            calls.append(_END.call([key, ENDED(key)], reason.value, ttl))
            keys_by_user[user_id].append(session_key)
        ended: int = sum(self._store.batch(calls))
        self.index.remove(keys_by_user)
        # A failover between those two would leave hashes that no index leads a replay to.
        self._store.batch(calls)
        return ended

    def show_profile(self, user_id: int, nick_name: str, icon: str) -> None:
        self.update(self.index.session_keys(user_id), "nickName", nick_name, "icon", icon)

    def record_activity(self, session_key: str) -> Call:
        return UPDATE_HASH.call([self.redis_key_of(session_key)], SEEN_AT, int(time.time()))

    def record_expiry(self, session_key: str) -> Call:
        """Lets a device be told later that its session timed out, rather than was lost."""
        key = self.redis_key_of(session_key)
        return _RECORD_EXPIRY.call([key, ENDED(key)], int(time.time()), ENDED.ttl(self._settings))

    def record_revoke_all_seen(self, session_key: str, revoked_all_at: int) -> None:
        self.update([session_key], REVOKE_ALL_SEEN, revoked_all_at)

    def update(self, session_keys: Sequence[str], *values: str | int) -> None:
        """Set fields, given as name, value, name…, in those of the sessions that still exist."""
        self._store.batch(
            [
                UPDATE_HASH.call([self.redis_key_of(session_key)], *values)
                for session_key in session_keys
            ]
        )

    def fields_for(self, details: Details) -> dict[str, str | int]:
        now = int(time.time())
        return {
            KIND: details.kind.word,
            CLIENT: details.client,
            DEVICE: details.device,
            ADDRESS: details.address,
            LOGIN_AT: now,
            SEEN_AT: now,
            DEADLINE: now + self._settings.session_lifetime,
            REVOKE_ALL_SEEN: details.revoke_all_seen,
            INSTALLATION: details.installation_id,
            PROVED: "" if details.proved_version is None else details.proved_version,
            **details.extra,
        }


def _user(session_key: str, reply: list[Any]) -> SessionUser | None:
    """None for another backend's session."""
    user_id, nick_name, icon, word, ttl, seen, is_due = reply
    if word == _NOT_OURS:
        return None
    return SessionUser(
        int(user_id), nick_name, icon, session_key, Kind.from_word(word), ttl, seen, is_due
    )


def _session(session_key: str, row: list[str | None]) -> Session | None:
    user_id, client, device, address, installation_id, seen, *times = row
    if not user_id or not _USER_ID.fullmatch(user_id):
        return None
    # Without our deadline, fields that share a name with ours belong to a fork of the tutorial.
    if not times[2]:
        return Session(session_key, int(user_id), "web", "", "", 0, 0, 0, 0)
    login_at, seen_at, deadline, idle = (int(t) if t and t.isdecimal() else 0 for t in times)
    revoke_all_seen = int(seen) if seen else login_at - 1  # as touch_session.lua has it
    return Session(
        session_key, int(user_id), client or "web", device or "", address or "",
        login_at, seen_at, deadline, idle, revoke_all_seen, installation_id or "",
    )  # fmt: skip
