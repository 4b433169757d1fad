"""What must hold before a code is sent, and what the send costs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hmdp.common.visitor import Visitor
from hmdp.errors import Failure, SmsFailed
from hmdp.flows.services import Services
from hmdp.phone import is_mainland


class Send(NamedTuple):
    """A send that has been allowed and paid for."""

    phone: str
    language: str
    asked_at: float
    receipt: int  # for refunding the limits


@contextmanager
def allowed_send(services: Services, phone: str, visitor: Visitor) -> Iterator[Send]:
    """Refuse the send, or spend its limits. They are refunded if the code cannot be saved."""
    asked_at, limits = time.time(), services.limits
    if not services.providers.serving("code", mainland=is_mainland(phone)):
        raise SmsFailed("sms_no_provider")
    # From narrow to wide, so that one noisy phone cannot drain the site's budget.
    charged = [
        limits.cooldown(phone),
        limits.sends_to(phone),
        limits.sends_from(visitor.network),
        limits.site_budget(),
    ]
    receipt = limits.charge(charged, also_needs=[limits.code_guesses_at(phone)])
    try:
        yield Send(phone, visitor.language, asked_at, receipt)
    except Failure:
        limits.refund(charged, receipt)
        raise
