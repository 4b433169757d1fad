"""`doctor`'s self-test, which runs every Redis script as a login would, on temporary keys."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from hmdp.abuse.known_devices import KnownDevices
from hmdp.abuse.limits import Budget, Limit, Limits
from hmdp.accounts.profile_cache import CACHED_USER, ProfileCache
from hmdp.core.errors import EndReason, Unavailable
from hmdp.core.metrics import Metrics
from hmdp.core.redis import Call, Key, Store, command
from hmdp.core.redis.url import topology_for
from hmdp.core.services import Services
from hmdp.core.settings import HOUR, Settings
from hmdp.core.settings.types import Window
from hmdp.login.codes.store import CodeOptions, Codes, random_code
from hmdp.sessions.revocation.replay import Checkpoints
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import Details, Kind, SessionUser
from hmdp.sms.store import Deliveries
from hmdp.sms.types import Attempt, Delivery, State

_PHONE, _USER_ID = "0", 0
SELF_TEST = Key("login:doctor:<run>", "any", lambda s: s.session_lifetime + HOUR, "doctors_scripts")


class SelfTestSteps(list[Callable[[Store], object]]):
    """Each runs an add-on's scripts on the store that it is given."""


class _IsolatedStore(Store):
    """A store that replaces every key with a temporary one, so that no real data is touched."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(topology_for(settings), Metrics())
        self._run_id = secrets.token_hex(4)
        self._stand_ins: dict[str, str] = {}
        self.first_failure: Unavailable | None = None  # some callers carry on after one

    def each(self, calls: Sequence[Call], **options: bool) -> list[Any]:
        replies = super().each(list(map(self._isolated, calls)), **options)
        failures = (reply for reply in replies if isinstance(reply, Unavailable))
        self.first_failure = self.first_failure or next(failures, None)
        return replies

    def clear(self) -> None:
        """Delete the temporary keys. A failure is harmless, because they have TTLs."""
        super().each([command("DEL", key) for key in self._stand_ins.values()])

    def _isolated(self, call: Call) -> Call:
        words = list(call.command)
        its_keys = slice(3, 3 + words[2]) if call.script else slice(1, 2)
        words[its_keys] = map(self._stand_in, words[its_keys])
        return call._replace(key=self._stand_in(call.key), command=tuple(words))

    def _stand_in(self, key: str) -> str:
        own = SELF_TEST(f"{{{self._run_id}}}:{len(self._stand_ins)}")
        return self._stand_ins.setdefault(key, own)


def run_self_test(services: Services) -> bool:
    """Return whether the scripts answered rightly. Raise Unavailable if Redis refused one."""
    settings, store = services.settings, _IsolatedStore(services.settings)
    try:
        went_right = _log_in_and_out(store, replace(settings, code_attempts=5))
        went_right &= _follow_a_message(store, settings)
        for step in services[SelfTestSteps]:
            step(store)
    finally:
        store.clear()
    if store.first_failure:
        raise store.first_failure
    return went_right


def _log_in_and_out(store: Store, settings: Settings) -> bool:
    codes, sessions = Codes(store, settings), Sessions(store, settings)
    sends, guesses = (Limit(name, name, (Window(5, 10),)) for name in ("sends", "guesses"))
    Limits(store, settings, Metrics()).charge(Budget([sends], [guesses]))
    code = codes.save(_PHONE, random_code(), CodeOptions(is_for_known_device=True))
    wrong, right = (
        codes.judge(_PHONE, guess, [guesses], is_known_device=True) for guess in ("wrong", code)
    )
    codes.restore(_PHONE, code, right)

    token, card = secrets.token_hex(16), {"id": str(_USER_ID), "nickName": "before", "icon": ""}
    session_key = sessions.create(token, card, Details(Kind(), idle=10)).key
    shown = sessions.show_call(session_key, "after", "", frozenset())
    store.batch([shown, sessions.expiry_call(session_key)])
    user = sessions.touch(token)
    sessions.end(_USER_ID, [session_key], EndReason.KICKED)

    Checkpoints(store, settings).move(["checkpoint"], "", "1")
    Stats(store, settings).count_login(
        _USER_ID, KnownDevices(store, settings).cutoff_call(_USER_ID, 0)
    )
    ProfileCache(store, settings).get(CACHED_USER, _USER_ID, lambda _: None)
    store.restore_ttl(CACHED_USER(_USER_ID), 10)
    return (
        (wrong.outcome, right.outcome) == ("wrong", "right")
        and sessions.touch(token) is EndReason.KICKED
        and isinstance(user, SessionUser)
        and user.nick_name == "after"
    )


def _follow_a_message(store: Store, settings: Settings) -> bool:
    deliveries, sent = Deliveries(store, settings), (Attempt("webhook", State.SENT),)
    record = Delivery(id="0", phone=_PHONE, kind="code", asked_at_ms=0)
    store.batch(deliveries.begin_calls(record, "webhook", due_ms=0))
    deliveries.end("0", sent, references=[("webhook", "0")])
    deliveries.apply(deliveries.match("webhook", [("0", True, "")]))
    return [each.outcome.state for each in deliveries.to_phone(_PHONE)] == [State.DELIVERED]
