"""A record of each message. It is in Redis, because sending works while the database is down.

The sender and the receipts write different fields, and each only once. So the order in which they
arrive, and any repeat, makes no difference.
"""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import orjson

from hmdp.core.errors import Unavailable
from hmdp.core.redis import Call, Key, Repository, Script, command, now_ms
from hmdp.core.redis.calls import CREATE_HASH, UPDATE_HASH
from hmdp.core.settings import DAY
from hmdp.core.settings.types import PROVIDERS
from hmdp.sms.types import Attempt, Delivery, Report, State

_INDEX = Script.load(__file__, "index_delivery")
_MARK = Script.load(__file__, "mark_delivery")
_MATCH = Script.load(__file__, "match_receipt")

MOST_FOR_A_PHONE = 50
_EARLY_RECEIPT_TTL = 300
_RECEIPT_FIELDS = [f"{state}:{name}" for name in PROVIDERS for state in ("delivered", "failed")]
_FIELDS = ("phone", "kind", "at", "due", "discreet", "used", "ended", "tried", *_RECEIPT_FIELDS)
DELIVERY = Key("login:delivery:<random>", "hash", lambda s: s.delivery_retention, "delivery")
DELIVERIES = Key(
    "login:deliveries:<phone>", "zset", lambda s: s.delivery_retention, "deliveries_to_phone"
)
RECEIPT = Key(
    "login:receipt:<digest>", "hash", lambda s: min(s.delivery_retention, 3 * DAY), "receipt"
)


class Deliveries(Repository):
    def begin_calls(self, delivery: Delivery, provider: str, due_ms: int) -> list[Call]:
        """Return the calls that store a new record, and delete the phone's oldest if need be."""
        fields = {
            "phone": delivery.phone,
            "kind": delivery.kind,
            "at": delivery.asked_at_ms,
            "due": due_ms,
            "discreet": int(delivery.hides_state),
            "tried": _encoded([Attempt(provider, State.SENDING)]),
        }
        ttl = DELIVERY.ttl(self._settings)
        entry = delivery.id, delivery.asked_at_ms, ttl, MOST_FOR_A_PHONE
        return [
            CREATE_HASH.call([DELIVERY(delivery.id)], ttl, *chain(*fields.items())),
            _INDEX.call([DELIVERIES(delivery.phone)], *entry)._replace(then=self._drop),
        ]

    def _drop(self, ids: Sequence[str]) -> None:
        if ids:
            self._store.each([command("DEL", DELIVERY(each)) for each in ids])

    def end(
        self,
        delivery_id: str,
        attempts: Sequence[Attempt],
        *other_calls: Call,
        references: Sequence[tuple[str, str]] = (),
    ) -> list[Report]:
        """Save the providers' replies. If this fails, the record later reads as `unknown`.

        Link each (provider, its id for the message) in `references` to the record, and return
        the receipts that came early.
        """
        fields = "ended", now_ms(), "tried", _encoded(attempts)
        calls = [UPDATE_HASH.call([DELIVERY(delivery_id)], *fields), *other_calls]
        link = "delivery", delivery_id, RECEIPT.ttl(self._settings)
        links = [_MATCH.call([_receipt_key(*each)], *link) for each in references]
        replies = zip(references, self._store.each(calls + links)[len(calls) :], strict=True)
        return [
            report
            for (provider, _), reply in replies
            if not isinstance(reply, Unavailable)
            for report in _reports(provider, reply)
        ]

    def read(self, ids: Sequence[str]) -> list[Delivery | None]:
        calls = [command("HMGET", DELIVERY(each), *_FIELDS) for each in ids]
        return list(map(_delivery, ids, self._store.batch(calls, repeatable=True)))

    def to_phone(self, phone: str, most: int = MOST_FOR_A_PHONE) -> list[Delivery]:
        """Return the phone's latest records, newest first."""
        [ids] = self._store.batch([latest_ids_call(phone, most)])
        return self.newest_first(ids)

    def newest_first(self, ids: Sequence[str]) -> list[Delivery]:
        return list(filter(None, self.read(ids[::-1])))

    def forget(self, phone: str) -> None:
        ids = self._store.call("ZRANGE", DELIVERIES(phone), 0, -1)
        self._store.batch([command("DEL", DELIVERY(each)) for each in ids])
        self._store.call("DEL", DELIVERIES(phone))

    def mark_used(self, delivery_id: str, *other_calls: Call) -> None:
        self._store.later(_MARK.call([DELIVERY(delivery_id)], "used", 1), *other_calls)

    def match(self, provider: str, receipts: Sequence[tuple[str, bool, str]]) -> list[Report]:
        """Find each receipt's record. One whose record is not known is kept for five minutes."""
        calls = []
        for reference, delivered, error in receipts:
            key, field = _receipt_key(provider, reference), "delivered" if delivered else "failed"
            calls.append(_MATCH.call([key], field, error, _EARLY_RECEIPT_TTL))
        return [each for reply in self._store.batch(calls) for each in _reports(provider, reply)]

    def apply(self, reports: Sequence[Report]) -> list[bool]:
        """Write each report into its record, and return for each whether it was new."""
        calls = []
        for delivery_id, provider, delivered, error in reports:
            field = f"{'delivered' if delivered else 'failed'}:{provider}"
            calls.append(_MARK.call([DELIVERY(delivery_id)], field, error))
        return list(map(bool, self._store.batch(calls)))


def latest_ids_call(phone: str, most: int) -> Call:
    """Return the call that lists the ids of the phone's latest records, oldest first."""
    return command("ZRANGE", DELIVERIES(phone), -most, -1)


def _encoded(attempts: Sequence[Attempt]) -> bytes:
    return orjson.dumps([tuple(each) for each in attempts])


def _receipt_key(provider: str, reference: str) -> str:
    return RECEIPT(hashlib.sha256(f"{provider}:{reference}".encode()).hexdigest()[:40])


def _reports(provider: str, reply: list[Any]) -> Iterator[Report]:
    delivery_id, delivered, failure = reply
    if delivery_id and delivered is not None:
        yield Report(delivery_id, provider, True, "")
    elif delivery_id and failure is not None:
        yield Report(delivery_id, provider, False, failure)


def _delivery(delivery_id: str, row: list[Any]) -> Delivery | None:
    fields = dict(zip(_FIELDS, row, strict=True))
    if not fields["tried"]:
        return None
    attempts = []
    for provider, state, error in orjson.loads(fields["tried"]):
        if fields.get(f"delivered:{provider}") is not None:
            state, error = State.DELIVERED, ""
        elif (failure := fields.get(f"failed:{provider}")) is not None:
            state, error = State.FAILED, failure
        attempts.append(Attempt(provider, State(state), error))
    return Delivery(
        id=delivery_id,
        phone=fields["phone"],
        kind=fields["kind"],
        asked_at_ms=int(fields["at"]),
        due_ms=int(fields["due"]),
        hides_state=fields["discreet"] == "1",
        is_used=bool(fields["used"]),
        ended_at_ms=int(fields["ended"] or 0),
        attempts=tuple(attempts),
        is_undelivered=any(fields.get(f"failed:{each.provider}") for each in attempts),
    )
