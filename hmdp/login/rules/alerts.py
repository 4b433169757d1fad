"""Tell a user by SMS of a login from a network that is new to the account."""

import secrets
from contextlib import suppress

from hmdp.abuse.blocks import BlockList
from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.limits import Budget, Limits
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.core.errors import RateLimited, Unavailable
from hmdp.core.phone import is_placeholder, to_e164
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.codes.records import end_record
from hmdp.sms import Message, Verdict
from hmdp.sms.outbox import Outbox
from hmdp.sms.providers import Providers, overall_verdict
from hmdp.sms.routing import Route, calls_to_record
from hmdp.sms.types import Delivery


def is_new_network(services: Services, user_id: int, visitor: Visitor) -> bool:
    """Return whether the user has logged in before, but never from this network."""
    if not services.settings.new_ip_alert or visitor.network is None:
        return False
    return services[AuditTrail].has_logins_only_from_elsewhere(user_id, visitor.network)


def send_alert(services: Services, account: Account, visitor: Visitor) -> None:
    limits, phone, site = services[Limits], account.phone, services.settings.site_name
    text = services.texts.translate(
        visitor.language, "sms.alert", site=site, address=visitor.address
    )
    alert_id = secrets.token_hex(16)
    message = Message(to_e164(phone), "alert", text, id=alert_id)
    order = services[Providers].serving("alert", message.is_mainland)
    gets_none = is_placeholder(phone) or services[FixedCodes].current(phone)
    if not order or gets_none or services[BlockList].covers_phone(phone):
        return

    def deliver() -> None:
        with suppress(RateLimited, Unavailable):
            _, at = limits.charge(Budget([limits.alerts_to(account.id), limits.site_sends()]))
            record = Delivery(id=alert_id, phone=phone, kind="alert", asked_at_ms=at)
            services.store.batch(calls_to_record(services, record, Route(order)))
            replies = services[Providers].deliver(message, order, insist=False)
            if overall_verdict(replies) not in (None, Verdict.UNKNOWN):
                limits.refund([limits.site_sends()], at)
            end_record(services, record, message, replies)

    services[Outbox].queue().submit(deliver)
