"""Step 1 of the tutorial: send a code."""

import time

from hmdp.common.visitor import Visitor
from hmdp.errors import Unavailable
from hmdp.flows import delivery
from hmdp.flows.services import Services


def send_code(services: Services, phone: str, visitor: Visitor) -> None:
    """Never asks the database, so it answers the same for registered and unknown phones."""
    asked_at = time.time()
    delivery.check_reachable(services, phone)
    limits = services.limits
    # From narrow to wide, so that one noisy phone cannot drain the site's budget.
    charged = [
        limits.cooldown(phone),
        limits.sends_to(phone),
        limits.sends_from(visitor.network),
        limits.site_budget(),
    ]
    receipt = limits.charge(charged, also_needs=[limits.code_guesses_at(phone)])
    try:
        code = services.codes.issue(phone)  # SET login:code:<phone> <six digits> EX <CODE_TTL>
    except Unavailable:
        limits.refund(charged, receipt)
        raise
    message = delivery.code_message(services.settings, phone, code, visitor.language)
    delivery.deliver_code(services, phone, message, receipt, asked_at)
