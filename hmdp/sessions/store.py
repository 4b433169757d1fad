"""Sessions: a hash under each token, and an index of them under each user.

A session is alive exactly while its hash exists. The hash is written before its index entry and
deleted before it too, so every live token that was handed out is in the index, without a lock.

The index holds session keys. A session key is the token, or `v2:<digest>` in key layout 2.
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
from hmdp.accounts.roles import PRIVILEGED, as_text
from hmdp.core.crypto import digest_of
from hmdp.core.errors import EndReason, Unavailable
from hmdp.core.redis import Call, Key, Repository, Script, Store, command
from hmdp.core.redis.calls import CREATE_HASH, UPDATE_HASH
from hmdp.core.redis.connection import NOT_SENT
from hmdp.core.redis.keys import jittered, under
from hmdp.core.settings import DAY, Settings
from hmdp.sessions.index import SessionIndex
from hmdp.sessions.types import Details, Kind, NewSession, Session, SessionToEnd, SessionUser

_TOUCH = Script.load(__file__, "touch_session")
_END = Script.load(__file__, "end_session")
_RECORD_EXPIRY = Script.load(__file__, "record_expiry")

# Our fields in the hash, beside the tutorial's. They are short, as every session repeats them.
CLIENT, DEVICE, ADDRESS, KIND, INSTALLATION = "c", "d", "ip", "k", "db"
LOGIN_AT, SEEN_AT, DEADLINE, IDLE = _TIMES = "at", "ls", "dl", "t"
# REVOKE_ALL_SEEN is the account's cutoff at the login, and PROVED the credential version that an
# SMS code proved, for `recentLogin`. PASSED_A_FACTOR is set if that factor counts for admins.
REVOKE_ALL_SEEN, PROVED, ROLES, PASSED_A_FACTOR, PROOFS = "sw", "pg", "rl", "af", "pr"
_LISTED = ("id", CLIENT, DEVICE, ADDRESS, INSTALLATION, REVOKE_ALL_SEEN, *_TIMES)
_NOT_OURS = "foreign"  # the kind that touch_session.lua gives a hash without our fields
_USER_ID = re.compile("[0-9]{1,19}")
# The reply that `touch_together` fetched for the current request, by token. It is used once.
prefetched: ContextVar[dict[str, Any]] = ContextVar("prefetched")
SESSION = Key("login:token:<token>", "hash", lambda s: s.session_ttl, "session", jittered=True)
SESSION_V2 = Key(
    "login:v2:token:<digest>", "hash", lambda s: s.session_ttl, "session_v2", jittered=True
)
ENDED = Key("login:ended:{<session>}", "string", lambda s: DAY, "why_ended")


class Adopter(Protocol):
    """Takes over a session that another backend wrote, or ends it and returns False."""

    def __call__(self, user_id: int, key: str, *, in_use: bool) -> bool: ...


class AdoptionGuards(list[Callable[[Account], bool]]):
    """Each is given the account of another backend's session, and returns True to end it."""


def _layout_1(token: str) -> str:
    return token


def _layout_2(token: str) -> str:
    return f"v2:{digest_of(token)[:40]}"


class Sessions(Repository):
    def __init__(self, store: Store, settings: Settings) -> None:
        super().__init__(store, settings)
        mostly_v2 = settings.key_v2_percent > 50
        self._layouts = (_layout_2, _layout_1) if mostly_v2 else (_layout_1, _layout_2)
        self._renew_below = str(settings.renew_below)
        self._session_v1 = under(settings.token_prefix, SESSION)
        self.declared_keys = (self._session_v1, SESSION_V2)
        self.index = SessionIndex(store, settings)
        self.adopter: Adopter | None = None  # if None, other backends' sessions are refused

    def redis_key_of(self, key: str) -> str:
        return SESSION_V2(key[3:]) if key.startswith("v2:") else self._session_v1(key)

    def session_key_of(self, redis_key: str) -> str:
        if SESSION_V2.regex.fullmatch(redis_key):
            return f"v2:{redis_key.rpartition(':')[2]}"
        return redis_key.removeprefix(self._settings.token_prefix)

    def create(self, token: str, user: Mapping[str, str], details: Details) -> NewSession:
        """Store a session, and then add it to its user's index."""
        in_v2 = random.random() * 100 < self._settings.key_v2_percent
        key = _layout_2(token) if in_v2 else token
        idle = jittered(details.idle, self._settings)
        values = {**user, **self.fields_for(details), IDLE: idle}
        ttl = min(idle, self._settings.session_lifetime)
        self._store.run(CREATE_HASH, [self.redis_key_of(key)], ttl, *chain(*values.items()))
        return NewSession(key, self.index.add(int(user["id"]), key))

    def touch(
        self, token: str, *, renew: bool = True, adopt: bool = True
    ) -> SessionUser | EndReason:
        """Read and renew a session, adopting any from Java. On a miss, return why it ended."""
        ahead = prefetched.get({})
        for layout in self._layouts:
            key = layout(token)
            if token in ahead:
                reply = ahead.pop(token)
            else:
                [reply] = self._store.each([self._touch(key, renew)], repeatable=True)
            if isinstance(reply, Unavailable):
                raise Unavailable from reply.__cause__
            if isinstance(reply, list):
                if user := _user(key, reply):
                    return user
                if adopt and self.adopter:
                    self.adopter(int(reply[0]), key, in_use=renew)
                    return self.touch(token, renew=renew, adopt=False)
            elif reply:
                return EndReason(reply)
        return EndReason.NONE

    def touch_by_key(self, key: str, *, renew: bool) -> SessionUser | None:
        """Like `touch`, but for a session key from the index."""
        [reply] = self._store.batch([self._touch(key, renew)], repeatable=True)
        return _user(key, reply) if isinstance(reply, list) else None

    def touch_together(self, tokens: Sequence[str]) -> list[dict[str, Any]]:
        """Touch many tokens in one round trip, and return a value of `prefetched` for each."""
        calls = [self._touch(self._layouts[0](token)) for token in tokens]
        replies = zip(tokens, self._store.each(calls, repeatable=True, may_wait=False), strict=True)
        return [{} if reply is NOT_SENT else {token: reply} for token, reply in replies]

    def _touch(self, key: str, renew: bool = True) -> Call:
        no_renewal = () if renew else ("no renewal",)
        return _TOUCH.call(self._script_keys(key), int(time.time()), self._renew_below, *no_renewal)

    def _script_keys(self, key: str) -> tuple[str, str]:
        """Return the Redis keys of the session's hash, and of the reason why it ended."""
        name = self.redis_key_of(key)
        return name, ENDED(name)

    def check_health(self) -> None:
        """Raise Unavailable if Redis would refuse a check, even though it may answer PING."""
        self.touch(secrets.token_hex(16))

    def read(self, keys: Sequence[str]) -> list[Session | None]:
        names = map(self.redis_key_of, keys)
        calls = [command("HMGET", name, *_LISTED, ignore_wrong_type=True) for name in names]
        return list(map(_session, keys, self._store.batch(calls)))

    def fields(self, key: str, *names: str) -> list[str | None]:
        return list(self._store.call("HMGET", self.redis_key_of(key), *names))

    def proved_version(self, key: str, *, within: int) -> int | None:
        """Return the credential version at the login, if that was by SMS code and recent."""
        credential_version, login_at = self.fields(key, PROVED, LOGIN_AT)
        is_recent = login_at and time.time() - int(login_at) <= within
        return int(credential_version) if credential_version and is_recent else None

    def unindexed(self, keys: Sequence[str]) -> list[Session]:
        live = list(filter(None, self.read(keys)))
        held = self.index.holds((session.user_id, session.key) for session in live)
        return [session for session, is_held in zip(live, held, strict=True) if not is_held]

    def of_user(self, user_id: int) -> list[Session]:
        """Return the user's live sessions, newest first."""
        return self.live_among(user_id, self.index.session_keys(user_id)[::-1])

    def last_seen(self, user_ids: Collection[int]) -> dict[int, int]:
        """Return when each user's newest sessions were last used, or 0 if they have none."""
        seen = dict.fromkeys(user_ids, 0)
        keys = [*chain(*self.index.keys_of_each(user_ids, only_newest=True))]
        for session in filter(None, self.read(keys)):
            seen[session.user_id] = max(session.seen_at, seen.get(session.user_id, 0))
        return seen

    def live_among(self, user_id: int, keys: Sequence[str]) -> list[Session]:
        """Return those of the sessions that are alive, and drop the rest from the index."""
        live, gone, overdue = [], [], []
        for key, session in zip(keys, self.read(keys), strict=True):
            if session is None:
                gone.append(key)
            elif 0 < session.deadline <= time.time():
                overdue.append(key)  # past its deadline, but a Java backend kept renewing it
            else:
                live.append(session)
        self.end(user_id, overdue)
        self.index.remove({user_id: gone})
        return live

    def end(self, user_id: int, keys: Sequence[str], reason: EndReason = EndReason.NONE) -> int:
        return self.end_each([SessionToEnd(user_id, key, reason) for key in keys])

    def end_all(self, user_id: int, reason: EndReason, *, keep: str | None) -> int:
        keys = self.index.session_keys(user_id)
        return self.end(user_id, [key for key in keys if key != keep], reason)

    def end_each(self, targets: Sequence[SessionToEnd]) -> int:
        """Delete the sessions and their index entries, and return how many were alive."""
        calls, keys_by_user, ttl = [], defaultdict(list), ENDED.ttl(self._settings)
        for user_id, key, reason in targets:
            calls.append(_END.call(self._script_keys(key), reason.value, ttl))
            keys_by_user[user_id].append(key)
        ended: int = sum(self._store.batch(calls))
        self.index.remove(keys_by_user)
        # Delete again. A failover between those two steps could leave hashes that are in no index.
        self._store.batch(calls)
        return ended

    def show_call(self, key: str, nick_name: str, icon: str, roles: frozenset[str]) -> Call:
        values = "nickName", nick_name, "icon", icon, ROLES, as_text(roles - PRIVILEGED)
        return UPDATE_HASH.call([self.redis_key_of(key)], *values)

    def activity_call(self, key: str) -> Call:
        return UPDATE_HASH.call([self.redis_key_of(key)], SEEN_AT, int(time.time()))

    def expiry_call(self, key: str) -> Call:
        """Return the call that stores why the session will expire, to tell its device later."""
        ttl = ENDED.ttl(self._settings)
        return _RECORD_EXPIRY.call(self._script_keys(key), int(time.time()), ttl)

    def update(self, keys: Sequence[str], *values: str | int) -> None:
        """Set fields, given as name, value, name…, in those of the sessions that still exist."""
        self._store.batch([UPDATE_HASH.call([self.redis_key_of(key)], *values) for key in keys])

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
            ROLES: as_text(details.roles - PRIVILEGED),
            PROOFS: " ".join(sorted(details.proofs)),
            **details.extra,
        }


def _user(key: str, reply: list[Any]) -> SessionUser | None:
    """Parse the reply of touch_session.lua. Return None for another backend's session."""
    user_id, nick_name, icon, word, *rest = reply
    if word == _NOT_OURS:
        return None
    return SessionUser(int(user_id), nick_name, icon, key, Kind.from_word(word), *rest)


def _session(key: str, row: list[Any] | None) -> Session | None:
    if not row or not _USER_ID.fullmatch(row[0] or ""):
        return None
    user_id, client, device, address, installation_id, seen, *times = row
    # A hash without our deadline is another backend's, even if some field names match ours.
    if not times[2]:
        return Session(key, int(user_id), "web", "", "", 0, 0, 0, 0)
    login_at, seen_at, deadline, idle = (int(t) if t and t.isdecimal() else 0 for t in times)
    revoke_all_seen = int(seen) if seen else login_at - 1  # as touch_session.lua has it
    return Session(
        key, int(user_id), client or "web", device or "", address or "",
        login_at, seen_at, deadline, idle, revoke_all_seen, installation_id or "",
    )  # fmt: skip
