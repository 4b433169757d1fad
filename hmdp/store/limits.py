"""Sliding-window limits. Each is a list of the times of its latest uses, newest first."""

import logging
import time
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from hmdp.common.metrics import Metrics
from hmdp.errors import RateLimited, Unavailable
from hmdp.settings import Settings
from hmdp.settings.types import Window
from hmdp.store import keys
from hmdp.store.transport.calls import Call, Script, command
from hmdp.store.transport.connection import Store, raise_any_failure

log = logging.getLogger(__name__)
_CHARGE = Script("windows", "charge_limit")
_WAIT = Script("windows", "limit_wait")
_SPENT, _NEARLY_ALL_SPENT = [1, 0], [1, 1]


class Limit(NamedTuple):
    name: str
    key: str
    windows: tuple[Window, ...]

    @property
    def encoded_windows(self) -> str:
        return " ".join(f"{allowed}/{seconds}" for allowed, seconds in self.windows)

    def call(self, script: Script, now: int) -> Call:
        return script.call([self.key], self.encoded_windows, now)


def now_ms() -> int:
    return int(time.time() * 1000)


class Limits:
    def __init__(self, store: Store, settings: Settings, metrics: Metrics) -> None:
        self._store = store
        self._settings = settings
        self._metrics = metrics

    def cooldown(self, phone: str) -> Limit:
        seconds = self._settings.code_cooldown
        return Limit("cooldown", keys.COOLDOWN(phone), (Window(1, seconds),) if seconds else ())

    def sends_to(self, phone: str) -> Limit:
        return Limit("send_phone", keys.SENDS_TO_PHONE(phone), self._settings.limit_send_phone)

    def sends_from(self, network: str | None) -> Limit:
        return _per_network("send_ip", keys.SENDS_FROM_IP, network, self._settings.limit_send_ip)

    def site_budget(self) -> Limit:
        return Limit("send_site", keys.SENDS_OF_SITE(), self._settings.limit_send_site)

    def code_guesses_at(self, phone: str) -> Limit:
        windows = self._settings.limit_guess_phone
        return Limit("code_phone", keys.CODE_GUESSES_AT_PHONE(phone), windows)

    def code_guesses_from(self, network: str | None) -> Limit:
        windows = self._settings.limit_guess_ip
        return _per_network("code_ip", keys.CODE_GUESSES_FROM_IP, network, windows)

    def password_guesses_at(self, phone: str) -> Limit:
        windows = self._settings.limit_guess_phone
        return Limit("password_phone", keys.PASSWORD_GUESSES_AT_PHONE(phone), windows)

    def password_guesses_from(self, network: str | None) -> Limit:
        windows = self._settings.limit_guess_ip
        return _per_network("password_ip", keys.PASSWORD_GUESSES_FROM_IP, network, windows)

    def alerts_to(self, user_id: int) -> Limit:
        return Limit("alert", keys.ALERTS(user_id), (Window(1, keys.ALERTS.ttl(self._settings)),))

    def charge(self, limits: Sequence[Limit], also_needs: Sequence[Limit] = ()) -> int:
        """Spend one use of every limit, or of none. Returns the receipt that `refund` takes.

        `also_needs` are limits that must have room, but are not spent.
        """
        receipt = now_ms()
        limits, also_needs = ([e for e in some if e.windows] for some in (limits, also_needs))
        charged: list[Limit] = []
        try:
            # The first is the narrowest. It settles a race between repeats of one request, so
            # that they do not take room in the others even for a moment.
            first, others = limits[:1], limits[1:]
            if not (
                self._try(receipt, charged, spend=first, look_at=[*others, *also_needs])
                and self._try(receipt, charged, spend=others)
            ):
                raise self.refusal([e for e in (*also_needs, *limits) if e not in charged])
        except (RateLimited, Unavailable):
            self.refund(charged, receipt)
            raise
        return receipt

    def refund(self, limits: Sequence[Limit], receipt: int) -> None:
        # A refund that is lost errs on the strict side.
        self._store.each([command("LREM", each.key, 1, receipt) for each in limits if each.windows])

    def refusal(self, limits: Sequence[Limit]) -> RateLimited:
        """Name the limit with the longest wait: a shorter `retryAfter` would not be true."""
        waits = self._store.batch([each.call(_WAIT, now_ms()) for each in limits])
        wait_ms, limit = max(zip(waits, limits, strict=True), key=itemgetter(0))
        self._metrics.refusals.labels(limit.name).inc()
        return RateLimited(f"limit_{limit.name}", retry_after=max(1, -(-wait_ms // 1000)))

    def _try(
        self, now: int, charged: list[Limit], *, spend: list[Limit], look_at: Sequence[Limit] = ()
    ) -> bool:
        """Whether all had room. Adds those that were spent to `charged`. One round trip."""
        calls = [each.call(_CHARGE, now) for each in spend]
        replies = self._store.each(calls + [each.call(_WAIT, now) for each in look_at])
        for limit, reply in zip(spend, replies, strict=False):
            if reply in (_SPENT, _NEARLY_ALL_SPENT):
                charged.append(limit)
            if reply == _NEARLY_ALL_SPENT and limit.name == "send_site":
                log.warning("80% of the site's SMS budget (LIMIT_SEND_SITE) is spent")
        raise_any_failure(replies)
        return all(limit in charged for limit in spend) and not any(replies[len(spend) :])


def _per_network(
    name: str, key: keys.Key, network: str | None, windows: tuple[Window, ...]
) -> Limit:
    return Limit(name, key(network or ""), windows if network else ())
