"""Sessions: a hash under each token, and an index of them under each user.

The hash is the only truth. It is written before its index entry and deleted before it too, so
every live token that was handed out is in the index, without a lock.

A `ref` names a session in the index: the token, or `v2:<digest>` in key layout 2.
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
from hmdp.sessions.types import Details, Kind, Session, SessionUser, Verdict

_TOUCH = Script.load(__file__, "touch_session")
_END = Script.load(__file__, "end_session")
_FORESEE = Script.load(__file__, "foresee_end")

# Beside the tutorial's id, nickName and icon. Short, because every session repeats them.
CLIENT, DEVICE, ADDRESS, LOGIN_AT, SEEN_AT, DEADLINE, IDLE, KIND, SWEEP_SEEN, SITE = (
    "c", "d", "ip", "at", "ls", "dl", "t", "k", "sw", "db"
)  # fmt: skip
PROVED = "pg"
_LISTED = ("id", CLIENT, DEVICE, ADDRESS, SITE, SWEEP_SEEN, LOGIN_AT, SEEN_AT, DEADLINE, IDLE)
_NOT_OURS = "foreign"  # the kind that touch_session.lua gives a hash without our fields
_USER_ID = re.compile("[0-9]{1,19}")
# What `touch_together` got for the request that is being answered, by token. It is used once.
touched_ahead: ContextVar[dict[str, Any]] = ContextVar("touched_ahead")
SESSION = Key("login:token:<token>", "hash", lambda s: s.session_ttl, "session", jittered=True)
SESSION_V2 = Key(
    "login:v2:token:<digest>", "hash", lambda s: s.session_ttl, "session_v2", jittered=True
)
ENDED = Key("login:ended:{<session>}", "string", lambda s: DAY, "why_ended")


class Adopter(Protocol):
    """Takes over a session that another backend wrote, or ends it and returns False."""

    def __call__(self, user_id: int, ref: str, *, in_use: bool) -> bool: ...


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

    def key_of(self, ref: str) -> str:
        return SESSION_V2(ref[3:]) if ref.startswith("v2:") else self._session_v1(ref)

    def ref_of(self, key: str) -> str:
        if SESSION_V2.regex.fullmatch(key):
            return f"v2:{key.rpartition(':')[2]}"
        return key.removeprefix(self._settings.token_prefix)

    def create(self, token: str, user: Mapping[str, str], details: Details) -> str:
        """Store a session and index it. Returns its ref."""
        in_v2 = random.random() * 100 < self._settings.key_v2_percent
        ref = _layout_2(token) if in_v2 else token
        idle = jittered(details.idle, self._settings)
        values = {**user, **self.fields_for(details), IDLE: idle}
        ttl = min(idle, self._settings.session_lifetime)
        self._store.run(CREATE_HASH, [self.key_of(ref)], ttl, *chain(*values.items()))
        self.index.add(int(user["id"]), ref)
        return ref

    def touch(
        self, token: str, *, renew: bool = True, adopt: bool = True
    ) -> SessionUser | EndReason:
        """Read a session and renew it. On a miss, return why it ended."""
        ahead = touched_ahead.get({})
        for layout in self._layouts:
            ref = layout(token)
            if token in ahead:
                reply = ahead.pop(token)
            else:
                [reply] = self._store.each([self._touch(ref, renew)], repeatable=True)
            if isinstance(reply, Unavailable):
                raise Unavailable from reply.__cause__
            if isinstance(reply, list):
                if user := _user(ref, reply):
                    return user
                if adopt and self.adopter:
                    self.adopter(int(reply[0]), ref, in_use=renew)
                    return self.touch(token, renew=renew, adopt=False)
            elif reply:
                return EndReason(reply)
        return EndReason.UNTOLD

    def touch_ref(self, ref: str, *, renew: bool) -> SessionUser | None:
        """As `touch`, for a session that was found in the index."""
        [reply] = self._store.batch([self._touch(ref, renew)], repeatable=True)
        return _user(ref, reply) if isinstance(reply, list) else None

    def touch_together(self, tokens: Sequence[str]) -> list[dict[str, Any]]:
        """For requests that arrived together: one round trip, and a `touched_ahead` for each."""
        calls = [self._touch(self._layouts[0](token)) for token in tokens]
        replies = zip(tokens, self._store.each(calls, repeatable=True, may_wait=False), strict=True)
        return [{} if reply is NOT_SENT else {token: reply} for token, reply in replies]

    def _touch(self, ref: str, renew: bool = True) -> Call:
        key, only_looks = self.key_of(ref), () if renew else ("only looks",)
        return _TOUCH.call((key, ENDED(key)), int(time.time()), self._renew_below, *only_looks)

    def look_up_nobody(self) -> None:
        """Raises Unavailable if Redis would refuse a check, though it may still answer PING."""
        self.touch(secrets.token_hex(16))

    def read(self, refs: Sequence[str]) -> list[Session | None]:
        calls = [command("HMGET", self.key_of(ref), *_LISTED, may_be_foreign=True) for ref in refs]
        rows = self._store.batch(calls)
        return [_session(ref, row) if row else None for ref, row in zip(refs, rows, strict=True)]

    def fields(self, ref: str, *names: str) -> list[str | None]:
        return list(self._store.call("HMGET", self.key_of(ref), *names))

    def proved_generation(self, ref: str, *, within: int) -> int | None:
        """None unless an SMS code opened the session, at most that many seconds ago."""
        generation, login_at = self.fields(ref, PROVED, LOGIN_AT)
        is_recent = login_at and time.time() - int(login_at) <= within
        return int(generation) if generation and is_recent else None

    def unindexed(self, refs: Sequence[str]) -> list[Session]:
        live = list(filter(None, self.read(refs)))
        held = self.index.holds((session.user_id, session.ref) for session in live)
        return [session for session, is_held in zip(live, held, strict=True) if not is_held]

    def of_user(self, user_id: int) -> list[Session]:
        """The user's live sessions, newest first."""
        return self.live_among(user_id, self.index.refs(user_id)[::-1])

    def last_seen(self, user_ids: Collection[int]) -> dict[int, int]:
        """Each user's latest activity, in their newest live sessions. 0 for a user with none."""
        seen = dict.fromkeys(user_ids, 0)
        refs = [*chain(*self.index.refs_of_each(user_ids, only_newest=True))]
        for session in filter(None, self.read(refs)):
            seen[session.user_id] = max(session.seen_at, seen.get(session.user_id, 0))
        return seen

    def live_among(self, user_id: int, refs: Sequence[str]) -> list[Session]:
        """The others leave the index on the way."""
        live, gone, overdue = [], [], []
        for ref, session in zip(refs, self.read(refs), strict=True):
            if session is None:
                gone.append(ref)
            elif 0 < session.deadline <= time.time():
                overdue.append(ref)  # a Java backend kept renewing it
            else:
                live.append(session)
        self.end(user_id, overdue)
        self.index.remove({user_id: gone})
        return live

    def end(self, user_id: int, refs: Sequence[str], reason: EndReason = EndReason.UNTOLD) -> int:
        return self.end_each([Verdict(user_id, ref, reason) for ref in refs])

    def end_all(self, user_id: int, reason: EndReason, *, keep: str | None = None) -> int:
        return self.end(user_id, [ref for ref in self.index.refs(user_id) if ref != keep], reason)

    def end_each(self, verdicts: Sequence[Verdict]) -> int:
        """Returns how many of them were alive."""
        calls, refs_by_user, ttl = [], defaultdict(list), ENDED.ttl(self._settings)
        for user_id, ref, reason in verdicts:
            key = self.key_of(ref)
            calls.append(_END.call([key, ENDED(key)], reason.value, ttl))
            refs_by_user[user_id].append(ref)
        ended: int = sum(self._store.batch(calls))
        self.index.remove(refs_by_user)
        # A failover between those two would leave hashes that no index leads a replay to.
        self._store.batch(calls)
        return ended

    def show_profile(self, user_id: int, nick_name: str, icon: str) -> None:
        self.update(self.index.refs(user_id), "nickName", nick_name, "icon", icon)

    def activity_note(self, ref: str) -> Call:
        return UPDATE_HASH.call([self.key_of(ref)], SEEN_AT, int(time.time()))

    def expiry_note(self, ref: str) -> Call:
        """Lets a device be told later that its session timed out, rather than was lost."""
        key = self.key_of(ref)
        return _FORESEE.call([key, ENDED(key)], int(time.time()), ENDED.ttl(self._settings))

    def note_sweep_seen(self, ref: str, swept_at: int) -> None:
        self.update([ref], SWEEP_SEEN, swept_at)

    def update(self, refs: Sequence[str], *values: str | int) -> None:
        """Set fields, given as name, value, name…, in those of the sessions that still exist."""
        self._store.batch([UPDATE_HASH.call([self.key_of(ref)], *values) for ref in refs])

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
            SWEEP_SEEN: details.sweep_seen,
            SITE: details.site_name,
            PROVED: "" if details.proved_generation is None else details.proved_generation,
            **details.extra,
        }


def _user(ref: str, reply: list[Any]) -> SessionUser | None:
    """None for another backend's session."""
    user_id, nick_name, icon, word, ttl, swept, is_due = reply
    if word == _NOT_OURS:
        return None
    return SessionUser(int(user_id), nick_name, icon, ref, Kind.from_word(word), ttl, swept, is_due)


def _session(ref: str, row: list[str | None]) -> Session | None:
    user_id, client, device, address, site_name, swept, *times = row
    if not user_id or not _USER_ID.fullmatch(user_id):
        return None
    # Without our deadline, fields that share a name with ours belong to a fork of the tutorial.
    if not times[2]:
        return Session(ref, int(user_id), "web", "", "", 0, 0, 0, 0)
    login_at, seen_at, deadline, idle = (int(t) if t and t.isdecimal() else 0 for t in times)
    sweep_seen = int(swept) if swept else login_at - 1  # as touch_session.lua has it
    return Session(
        ref, int(user_id), client or "web", device or "", address or "",
        login_at, seen_at, deadline, idle, sweep_seen, site_name or "",
    )  # fmt: skip
