"""What must hold before a code is sent, and what the send costs."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, Protocol

from hmdp import signals
from hmdp.abuse.blocks import refuse_if_blocked
from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.known_devices import is_known
from hmdp.abuse.last_refusal import LastRefusals
from hmdp.abuse.limits import Budget, Limits, Payment
from hmdp.accounts import queries as accounts
from hmdp.core.errors import Failure, InvalidPhone, SmsFailed
from hmdp.core.phone import is_mainland, is_placeholder
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.codes.store import CodeOptions
from hmdp.login.rules.registration import require_consent
from hmdp.sms.providers import Providers
from hmdp.sms.routing import Route, calls_to_record, plan_route
from hmdp.sms.types import Delivery

TEST_PHONE = "test_phone"  # stands for the provider in the record of a fixed code


class SendGuard(Protocol):
    """May refuse a send, and is told what became of the code."""

    def admit(self, delivery_id: str, solution: str, *, is_known_device: bool) -> None: ...

    def record_unsent(self, delivery_id: str) -> None: ...

    def record_used(self, delivery_id: str) -> None: ...


class SendGuards(list[SendGuard]):
    """What add-ons check before a code is sent, such as a proof of work."""


class CodeRequest(NamedTuple):
    visitor: Visitor
    agree: bool = False
    challenge: str = ""


class Send(NamedTuple):
    """A send that has been allowed and paid for."""

    language: str
    payment: Payment
    options: CodeOptions
    route: Route
    record: Delivery


@contextmanager
def allowed_send(services: Services, phone: str, request: CodeRequest) -> Iterator[Send]:
    """Refuse the send, or spend its limits. They are refunded if Redis or the database fails."""
    visitor, send_id = request.visitor, secrets.token_hex(16)
    fixed, seconds_left = services[FixedCodes].current(phone) or (None, None)
    with services[LastRefusals].recording(phone), ExitStack() as unless_sent:
        if not visitor.is_logged_in:
            require_consent(services, agree=request.agree)
        if is_placeholder(phone):
            raise InvalidPhone("has_no_phone")
        refuse_if_blocked(services, phone, visitor)
        if not fixed and not services[Providers].serving("code", mainland=is_mainland(phone)):
            raise SmsFailed("sms_no_provider")
        known = is_known(services, phone, visitor)
        for guard in services[SendGuards]:
            guard.admit(send_id, request.challenge, is_known_device=known)
            unless_sent.callback(guard.record_unsent, send_id)
        signals.before_code.ask(services.app, phone=phone)
        budgets = _budgets(services, phone, visitor, is_known_device=known, is_free=bool(fixed))
        payment = services[Limits].charge(*budgets)
        if not fixed:
            unless_sent.pop_all()

    try:
        # With closed sign-up, a stranger must not learn from the delivery who has an account.
        hides_state = services.settings.sign_up_is_closed and not visitor.is_logged_in
        # Only this needs the database. With open sign-up, sending works while that is down.
        is_dummy = hides_state and accounts.by_phone(services.db, phone) is None
        route = Route([TEST_PHONE]) if fixed else plan_route(services, phone)
        record = Delivery(
            id=send_id, phone=phone, kind="code", asked_at_ms=payment.at, hides_state=hides_state
        )
        record_calls = calls_to_record(services, record, route)
        options = CodeOptions(known, is_dummy, fixed, seconds_left, record_calls)
        yield Send(visitor.language, payment, options, route, record)
    except Failure:
        services[Limits].refund(payment.budget.spends, payment.at)
        _tell_guards_of_no_message(services, send_id)
        raise


def refund_refused(services: Services, send: Send) -> None:
    """Refund a send that no provider took, except the IP's limit, and count a failed send."""
    limits, budget = services[Limits], send.payment.budget
    failures = limits.failed_sends_to(send.record.phone)
    if failures not in budget.needs:
        failures = limits.failed_sends_to(send.record.phone, extra=True)
    refunded = [limit for limit in budget.spends if limit.name != "send_ip"]
    limits.refund(refunded, send.payment.at, instead=[failures])
    _tell_guards_of_no_message(services, send.record.id)


def _budgets(
    services: Services, phone: str, visitor: Visitor, *, is_known_device: bool, is_free: bool
) -> Iterator[Budget]:
    """Yield the budget that everybody shares, and then the extra one of a known device."""
    limits = services[Limits]
    site = [] if is_free else [limits.site_sends(with_reserve=is_known_device)]
    own_cooldown = [limits.cooldown(phone, extra=True)] if is_known_device else []
    usual = limits.cooldown(phone), limits.sends_to(phone), limits.sends_from(visitor.network)
    needs = limits.code_guesses_at, limits.failed_sends_to
    yield Budget([*own_cooldown, *usual, *site], [limit(phone) for limit in needs])
    if is_known_device:
        spends = [*own_cooldown, limits.sends_to(phone, extra=True), *site]
        yield Budget(spends, [limit(phone, extra=True) for limit in needs])


def _tell_guards_of_no_message(services: Services, send_id: str) -> None:
    for guard in services[SendGuards]:
        guard.record_unsent(send_id)
