"""What must hold before a code is sent, and what the send costs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hmdp import signals
from hmdp.common.visitor import Visitor
from hmdp.db import accounts
from hmdp.errors import Failure, SmsFailed
from hmdp.flows.consent import require_consent
from hmdp.flows.services import Services
from hmdp.phone import is_mainland


class Send(NamedTuple):
    """A send that has been allowed and paid for."""

    phone: str
    language: str
    asked_at: float
    receipt: int  # for refunding the limits
    # With closed sign-up, a stranger must not learn who has an account.
    is_discreet: bool  # the answer may not depend on the delivery
    is_to_nobody: bool  # the phone has no account, so no message goes, and no code works


@contextmanager
def allowed_send(
    services: Services, phone: str, visitor: Visitor, *, agree: bool
) -> Iterator[Send]:
    """Refuse the send, or spend its limits. They are refunded if the code cannot be saved."""
    asked_at, limits = time.time(), services.limits
    if not visitor.is_logged_in:
        require_consent(services, agree=agree)
    if not services.providers.serving("code", mainland=is_mainland(phone)):
        raise SmsFailed("sms_no_provider")
    signals.before_code.ask(services.app, phone=phone)
    # From narrow to wide, so that one noisy phone cannot drain the site's budget.
    charged = [
        limits.cooldown(phone),
        limits.sends_to(phone),
        limits.sends_from(visitor.network),
        limits.site_budget(),
    ]
    receipt = limits.charge(charged, also_needs=[limits.code_guesses_at(phone)])
    try:
        # Only this asks the database. With open sign-up, sending works while that is down.
        is_discreet = services.settings.sign_up_is_closed and not visitor.is_logged_in
        is_to_nobody = is_discreet and accounts.by_phone(services.db, phone) is None
        yield Send(phone, visitor.language, asked_at, receipt, is_discreet, is_to_nobody)
    except Failure:
        limits.refund(charged, receipt)
        raise
