"""Choose which provider goes first, and when, from what happened to the phone's last codes."""

from typing import NamedTuple

from hmdp.core.phone import is_mainland
from hmdp.core.redis import Call, now_ms
from hmdp.core.services import Services
from hmdp.sms.providers import ONE_A_MINUTE, Providers
from hmdp.sms.store import Deliveries
from hmdp.sms.types import Delivery, State

_LOOK_BACK_MS, _LOOK_BACK_MESSAGES = 3_600_000, 5
QUEUE_SLACK = 5  # seconds
_MINUTE = 60.5  # the half second allows for clocks that differ
_LONGEST_DELAY = 15  # seconds. Waits add up, so this must cover five codes in a row


class Route(NamedTuple):
    order: list[str]
    delay: float = 0  # seconds to wait first


def calls_to_record(services: Services, delivery: Delivery, route: Route) -> list[Call]:
    """Return the calls that store it as `sending`, with a deadline for its sender to report."""
    longest = route.delay + QUEUE_SLACK + len(route.order) * services[Providers].longest_call
    due_ms = delivery.asked_at_ms + int(longest * 1000)
    return services[Deliveries].begin_calls(delivery, route.order[0], due_ms)


def plan_route(services: Services, phone: str) -> Route:
    order = services[Providers].serving("code", is_mainland(phone))
    if len(order) == 1 and order[0] not in ONE_A_MINUTE:
        return Route(order)
    recent = [
        each
        for each in services[Deliveries].to_phone(phone, _LOOK_BACK_MESSAGES)
        if each.kind == "code" and each.asked_at_ms > now_ms() - _LOOK_BACK_MS
    ]
    order = _after_the_last_failure(order, recent)
    return Route(order, _delay(order, recent))


def _after_the_last_failure(order: list[str], recent: list[Delivery]) -> list[str]:
    """Start with the provider after the last one whose receipt said "undelivered"."""
    for delivery in recent:
        provider, state, _ = delivery.outcome
        if delivery.is_undelivered and state is State.FAILED and provider in order:
            first = order.index(provider) + 1
            return order[first:] + order[:first]
    return order


def _delay(order: list[str], recent: list[Delivery]) -> float:
    """Return the seconds until the provider's one-a-minute limit is over, if they are few."""
    waits = [
        _MINUTE - (now_ms() - (delivery.ended_at_ms or delivery.asked_at_ms)) / 1000
        for delivery in recent
        if _starts_a_minute(delivery, order)
    ]
    return max((wait for wait in waits if 0 < wait <= _LONGEST_DELAY), default=0)


def _starts_a_minute(delivery: Delivery, order: list[str]) -> bool:
    if delivery.hides_state:  # count it even if unsent, or the wait would reveal accounts
        return any(provider in ONE_A_MINUTE for provider in order)
    return any(
        provider in ONE_A_MINUTE and (state is not State.FAILED or provider == order[0])
        for provider, state, _ in delivery.attempts
    )
