"""Keep each message's record up to date with replies, receipts, and the use of its code."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress

from hmdp.abuse.limits import Limits
from hmdp.core.errors import NotFound, Unavailable
from hmdp.core.phone import mask
from hmdp.core.redis import now_ms
from hmdp.core.services import Services
from hmdp.login.codes.rules import SendGuards
from hmdp.sessions.stats import Stats
from hmdp.sms import Message, Verdict
from hmdp.sms.providers import ProviderReply, Providers, without_secrets
from hmdp.sms.receipts import Receipt
from hmdp.sms.routing import QUEUE_SLACK
from hmdp.sms.stats import CodeStats
from hmdp.sms.store import Deliveries
from hmdp.sms.types import Attempt, Delivery, Report, State

log = logging.getLogger(__name__)


def end_record(
    services: Services, delivery: Delivery, message: Message, replies: Sequence[ProviderReply]
) -> None:
    stats, attempts = services[CodeStats], [_attempt(reply, message) for reply in replies]
    counts = [
        stats.code_count("refused" if state is State.FAILED else "sent", name, delivery.asked_at_ms)
        for name, state, _ in (attempts if delivery.kind == "code" else ())
    ]
    may_arrive = [o for o, a in zip(replies, attempts, strict=True) if a.state is not State.FAILED]
    if may_arrive:
        counts.append(services[Stats].count("messages"))
    expected = may_arrive if services.settings.sms_receipt_secret else ()
    references = [(provider, str(reference)) for provider, _, reference in expected]
    if early := services[Deliveries].end(delivery.id, attempts, *counts, references=references):
        with suppress(Unavailable):  # the record then stays as it is, without its receipt
            _apply(services, early)


def take_receipts(services: Services, provider: str, receipts: Sequence[Receipt]) -> None:
    _apply(services, services[Deliveries].match(provider, receipts))


def record_code_used(services: Services, ids: Sequence[str], *, by_known_device: bool) -> None:
    """Mark as used the latest of those messages that may have carried the code."""
    with suppress(Unavailable):  # the code was right, so this must not fail the request
        delivery = _delivery_of_the_code(services, ids)
        if delivery and not delivery.is_used:
            _mark_used(services, delivery, by_known_device=by_known_device)


def state_of(services: Services, delivery_id: str) -> State:
    """Return a delivery's state as a client may see it, or raise NotFound."""
    if re.fullmatch("[0-9a-f]{32}", delivery_id):
        [delivery] = services[Deliveries].read([delivery_id])
        if delivery:
            return delivery.public_state
    raise NotFound("no_such_delivery")


def _delivery_of_the_code(services: Services, ids: Sequence[str]) -> Delivery | None:
    alive_at_ms, life_ms = now_ms(), (services.settings.code_ttl + QUEUE_SLACK) * 1000
    for delivery in (e for e in services[Deliveries].newest_first(ids) if e.kind == "code"):
        if delivery.asked_at_ms + life_ms < alive_at_ms:  # too old to hold the current code
            break
        if delivery.outcome.state is not State.FAILED:
            return delivery
        alive_at_ms = delivery.asked_at_ms
    return None


def _mark_used(services: Services, delivery: Delivery, *, by_known_device: bool) -> None:
    provider = delivery.outcome.provider
    if provider not in services[Providers].senders:  # a test phone's
        return services[Deliveries].mark_used(delivery.id)
    count = services[CodeStats].code_count("used", provider, delivery.asked_at_ms)
    # The device has just become known, so count this send against its own cooldown too.
    cooldown = [] if by_known_device else [services[Limits].cooldown(delivery.phone, extra=True)]
    services[Deliveries].mark_used(
        delivery.id, count, *services[Limits].uses_of(cooldown, delivery.asked_at_ms)
    )
    for guard in services[SendGuards]:
        guard.record_used(delivery.id)


def _attempt(reply: ProviderReply, message: Message) -> Attempt:
    if reply.error is None:
        return Attempt(reply.provider, State.SENT)
    state = State.UNKNOWN if reply.error.verdict is Verdict.UNKNOWN else State.FAILED
    return Attempt(reply.provider, state, without_secrets(reply.error.code or state, message))


def _apply(services: Services, reports: Sequence[Report]) -> None:
    are_news, counts = services[Deliveries].apply(reports), []
    deliveries = services[Deliveries].read([report.delivery_id for report in reports])
    for report, is_news, delivery in zip(reports, are_news, deliveries, strict=True):
        # Lift the cooldown, so that the user can ask again. A repeated receipt retries this.
        if delivery and delivery.kind == "code" and delivery.public_state is State.FAILED:
            both = [services[Limits].cooldown(delivery.phone, extra=e) for e in (False, True)]
            services[Limits].refund(both, delivery.asked_at_ms)
        if not (delivery and is_news):
            continue
        _, provider, delivered, error = report
        services.metrics.receipts.labels(provider, "delivered" if delivered else "failed").inc()
        if not delivered:
            phone = mask(delivery.phone)
            log.warning("sms undelivered: provider=%s phone=%s error=%s", provider, phone, error)
        if delivery.kind == "code":
            event = "delivered" if delivered else "undelivered"
            counts.append(services[CodeStats].code_count(event, provider, delivery.asked_at_ms))
    services.store.each(counts)
