"""Sliding-window limits. Each is a list of the times of its latest uses, newest first."""

import logging
import time
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

from hmdp.core.crypto import digest_of
from hmdp.core.errors import RateLimited, Unavailable
from hmdp.core.metrics import Metrics, start_at_zero
from hmdp.core.redis import Call, Key, Repository, Script, Store, command, now_ms
from hmdp.core.redis.connection import raise_any_failure
from hmdp.core.settings import HOUR, Settings
from hmdp.core.settings.types import Window

log = logging.getLogger(__name__)
WINDOWS = Script.load(__file__, "windows")
_CHARGE = Script.load(__file__, "charge_limit", uses=WINDOWS)
_WAIT = Script.load(__file__, "limit_wait", uses=WINDOWS)
_SPENT = ("spent", "nearly_all_spent")  # replies of charge_limit.lua
_MOST_FAILED_REFUNDS = 1000  # the first of an outage are kept, since only they can have been spent
# All limits but these have an extra copy, which only known devices may spend.
_WITHOUT_EXTRA = ("send_ip", "send_site", "code_ip", "password_ip", "alert", "key_search", "export")


class Limit(NamedTuple):
    name: str
    key: str
    windows: tuple[Window, ...]
    unreserved: tuple[Window, ...] = ()  # `windows` minus the reserve for known devices
    kept_uses: int = 1  # see `Limits._spend`

    @property
    def encoded_windows(self) -> str:
        return _encoded(self.windows)

    def charge_call(self, now: int, *, keep: int = 0) -> Call:
        usable, warns = _encoded(self.unreserved or self.windows), int(self.name == "send_site")
        return _CHARGE.call([self.key], usable, now, self.encoded_windows, keep, warns)

    def wait_call(self, now: int) -> Call:
        return _WAIT.call([self.key], _encoded(self.unreserved or self.windows), now)


class Rule:
    """A kind of limit, which declares its key. `whose` is the part of the key after its name."""

    def __init__(
        self,
        name: str,
        whose: str,
        purpose: str,
        windows: Callable[[Settings], tuple[Window, ...]],
        *,
        has_extra: bool = True,
    ) -> None:
        self._name, self._windows = name, windows
        self._kept_uses = 50 if whose in ("", "<network>") else 1  # many phones share those
        tail = name.replace("_", "-") + (whose and f":{whose}")
        self._key = Key(f"login:limit:{tail}", "list", self._ttl, purpose, site_wide=not whose)
        if has_extra and name not in _WITHOUT_EXTRA:
            pattern = f"login:limit:known-{tail}"
            self._extra_key = replace(self._key, pattern=pattern, is_extra_budget=True)

    def limit(self, settings: Settings, whose: str | int | None, *, extra: bool = False) -> Limit:
        """Return the limit of one phone, user or network. With None, nothing is limited."""
        name, key = (f"known_{self._name}", self._extra_key) if extra else (self._name, self._key)
        if whose is None:
            return Limit(name, key(""), ())
        return Limit(name, key(whose), self._windows(settings), (), self._kept_uses)

    def _ttl(self, settings: Settings) -> int:
        return max((window.seconds for window in self._windows(settings)), default=0)


def _once_in(seconds: int) -> tuple[Window, ...]:
    return (Window(1, seconds),) if seconds else ()


_COOLDOWN = Rule("cooldown", "<phone>", "last_send", lambda s: _once_in(s.code_cooldown))
_SEND_PHONE = Rule("send_phone", "<phone>", "sends_to_phone", lambda s: s.limit_send_phone)
_SEND_FAILED = Rule("send_failed", "<phone>", "refused_sends", lambda s: s.limit_send_failed)
_SEND_IP = Rule("send_ip", "<network>", "sends_from_address", lambda s: s.limit_send_ip)
_SEND_SITE = Rule("send_site", "", "sends_of_site", lambda s: s.limit_send_site)
_CODE_PHONE = Rule(
    "code_phone", "{login:code:<phone>}", "wrong_codes_for_phone", lambda s: s.limit_guess_code
)
_CODE_IP = Rule("code_ip", "<network>", "wrong_codes_from_address", lambda s: s.limit_guess_ip)
_PASSWORD_PHONE = Rule(
    "password_phone", "<phone>", "wrong_passwords_for_phone", lambda s: s.limit_guess_phone
)
_PASSWORD_IP = Rule(
    "password_ip", "<network>", "wrong_passwords_from_address", lambda s: s.limit_guess_ip
)
_ALERT = Rule("alert", "<id>", "last_alert", lambda s: _once_in(HOUR))
_EXPORT = Rule("export", "<id>", "exports", lambda s: s.limit_export)
_KEY_SEARCH = Rule("key_search", "<digest>", "key_searches", lambda s: s.limit_key_search)


class Budget(NamedTuple):
    """A set of limits that can pay for a request together."""

    spends: Sequence[Limit]  # from narrow to wide, so that a noisy phone cannot drain the site's
    needs: Sequence[Limit] = ()  # these must have room, but are not spent


class Payment(NamedTuple):
    budget: Budget
    at: int  # in milliseconds. A refund finds the uses by it


class Limits(Repository):
    """Builds and spends limits. `extra=True` gives the one that only known devices may spend."""

    def __init__(self, store: Store, settings: Settings, metrics: Metrics) -> None:
        super().__init__(store, settings)
        self._metrics = metrics
        # Each of these takes a phone, a network or a user's id, and returns its `Limit`.
        self.cooldown = partial(_COOLDOWN.limit, settings)
        self.sends_to = partial(_SEND_PHONE.limit, settings)
        self.failed_sends_to = partial(_SEND_FAILED.limit, settings)
        self.sends_from = partial(_SEND_IP.limit, settings)
        self.code_guesses_at = partial(_CODE_PHONE.limit, settings)
        self.code_guesses_from = partial(_CODE_IP.limit, settings)
        self.password_guesses_at = partial(_PASSWORD_PHONE.limit, settings)
        self.password_guesses_from = partial(_PASSWORD_IP.limit, settings)
        self.alerts_to = partial(_ALERT.limit, settings)
        self.exports_of = partial(_EXPORT.limit, settings)
        reserve = Decimal(str(settings.site_reserve))  # as a float, 29% of 100 rounds down to 28
        unreserved = tuple(
            Window(allowed - int(allowed * reserve), seconds)
            for allowed, seconds in (settings.limit_send_site if reserve else ())
        )
        self._whole_site = _SEND_SITE.limit(settings, "")
        self._unreserved_site = self._whole_site._replace(unreserved=unreserved)
        self._account_rules: list[Rule] = []
        self._warned_at = 0.0
        self._failed_refunds: set[tuple[str, int]] = set()  # the key, and the time of the use
        start_at_zero(metrics.refusals, [*_WITHOUT_EXTRA, *(e.name for e in self.of_phone(""))])

    def add_account_rule(self, rule: Rule) -> None:
        """Add an add-on's limit for each user's id to those that an admin sees and can lift."""
        self._account_rules.append(rule)
        start_at_zero(self._metrics.refusals, [each.name for each in self.of_account(0)])

    def site_sends(self, *, with_reserve: bool = False) -> Limit:
        return self._whole_site if with_reserve else self._unreserved_site

    def searches_by(self, name: str) -> Limit:
        return _KEY_SEARCH.limit(self._settings, digest_of(name)[:40])

    def of_phone(self, phone: str) -> list[Limit]:
        sends = self.cooldown, self.sends_to, self.failed_sends_to
        kinds = *sends, self.code_guesses_at, self.password_guesses_at
        return [kind(phone, extra=extra) for extra in (False, True) for kind in kinds]

    def of_account(self, user_id: int) -> list[Limit]:
        rules, settings = self._account_rules, self._settings
        return [rule.limit(settings, user_id, extra=e) for rule in rules for e in (False, True)]

    def charge(self, *budgets: Budget) -> Payment:
        """Spend one use of each limit in the first budget that has room, or raise RateLimited."""
        if self._failed_refunds:
            self.repeat_failed_refunds({each.key for budget in budgets for each in budget.spends})
        at = now_ms()
        for budget in budgets:
            if self._spend(budget, at):
                return Payment(budget, at)
        raise self.refusal(*budgets)

    def refund(self, limits: Sequence[Limit], at: int, *, instead: Sequence[Limit] = ()) -> None:
        """Take back the uses made `at` that time, and spend `instead`. It never raises."""
        uses = [(each.key, at) for each in _in_force(limits)]
        self._take_back(uses, *self.uses_of(instead, now_ms()))

    def repeat_failed_refunds(self, keys: Container[str] | None = None) -> None:
        """Try again the refunds that Redis did not answer, or only those for `keys`."""
        self._take_back([u for u in self._failed_refunds.copy() if keys is None or u[0] in keys])

    def uses_of(self, limits: Sequence[Limit], at: int) -> list[Call]:
        """Return the calls that count a use which has happened already."""
        return [each.charge_call(at) for each in _in_force(limits)]

    def lift(self, limits: Sequence[Limit]) -> None:
        self._store.batch([command("DEL", each.key) for each in limits])

    def waits(self, limits: Sequence[Limit]) -> list[tuple[Limit, int]]:
        """Return each limit with the seconds until it has room."""
        waits_ms = self._store.batch([each.wait_call(now_ms()) for each in limits])
        return [(each, -(-wait // 1000)) for each, wait in zip(limits, waits_ms, strict=True)]

    def refusal(self, *budgets: Budget) -> RateLimited:
        """Return the refusal for the budget that has room soonest, naming its slowest limit."""
        waits = (self.waits(_in_force([*each.needs, *each.spends])) for each in budgets)
        limit, seconds = min((max(w, key=itemgetter(1)) for w in waits), key=itemgetter(1))
        self._metrics.refusals.labels(limit.name).inc()
        message = f"limit_{limit.name.removeprefix('known_')}"
        return RateLimited(message, retry_after=max(1, seconds))

    def _take_back(self, uses: list[tuple[str, int]], *other_calls: Call) -> None:
        calls = [command("LREM", key, 1, at, ignore_wrong_type=True) for key, at in uses]
        for use, reply in zip(uses, self._store.each([*calls, *other_calls]), strict=False):
            if not isinstance(reply, Unavailable):
                self._failed_refunds.discard(use)
            elif len(self._failed_refunds) < _MOST_FAILED_REFUNDS:
                self._failed_refunds.add(use)

    def _spend(self, budget: Budget, at: int) -> bool:
        """Charge all of the limits in one round trip, and refund them if any has no room.

        A request that is then refused has held a use of each for a moment. So that no limit looks
        full for that reason, all but the first keep their last uses for a second round trip.
        """
        spends, needs = map(_in_force, budget)
        calls = [each.charge_call(at) for each in spends[:1]]
        calls += [each.charge_call(at, keep=each.kept_uses) for each in spends[1:]]
        replies = self._store.each(calls + [each.wait_call(at) for each in needs])
        if "kept" in replies and _all_have_room(replies):
            kept = [n for n, reply in enumerate(replies) if reply == "kept"]
            again = self._store.each([spends[n].charge_call(at) for n in kept])
            for n, reply in zip(kept, again, strict=True):
                replies[n] = reply
        if "nearly_all_spent" in replies:
            self._warn_of_the_budget(spends[replies.index("nearly_all_spent")])
        if _all_have_room(replies):
            return True
        self.refund(list(compress(spends, map(_may_be_spent, replies))), at)
        raise_any_failure(replies)
        return False

    def _warn_of_the_budget(self, site: Limit) -> None:
        if time.time() >= self._warned_at + 60:  # refunded requests can reach the mark again
            self._warned_at = time.time()
            part = ", not counting its reserve" if site.unreserved else ""
            log.warning("80%% of the site's SMS budget (LIMIT_SEND_SITE) is spent%s", part)


def _all_have_room(replies: list[object]) -> bool:
    return all(reply in (*_SPENT, "kept", 0) for reply in replies)  # 0 is the wait of a `need`


def _may_be_spent(reply: object) -> bool:
    # A frozen Redis runs a call that has timed out once it thaws. One with no cause was never sent.
    return reply in _SPENT or (isinstance(reply, Unavailable) and reply.__cause__ is not None)


def _in_force(limits: Sequence[Limit]) -> list[Limit]:
    return [limit for limit in limits if limit.windows]


@cache
def _encoded(windows: tuple[Window, ...]) -> str:
    return " ".join(f"{allowed}/{seconds}" for allowed, seconds in windows)
