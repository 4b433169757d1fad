"""Tell a user by SMS of a login from a network that is new to the account."""

from contextlib import suppress

from hmdp.common.visitor import Visitor
from hmdp.db.accounts import Account
from hmdp.errors import RateLimited, Unavailable
from hmdp.flows.services import Services
from hmdp.phone import to_e164
from hmdp.sms import Message, Verdict


def is_new_network(services: Services, user_id: int, visitor: Visitor) -> bool:
    """Ask before the login is recorded. A first login has nothing to differ from."""
    if not services.settings.new_ip_alert or visitor.network is None:
        return False
    return services.audit.has_logins_only_from_elsewhere(user_id, visitor.network)


def send_alert(services: Services, account: Account, visitor: Visitor) -> None:
    limits, site = services.limits, services.settings.site_name
    text = services.texts.translate(
        visitor.language, "sms.alert", site=site, address=visitor.address
    )
    message = Message(to_e164(account.phone), "alert", text)

    def deliver() -> None:
        with suppress(RateLimited, Unavailable):
            receipt = limits.charge([limits.alerts_to(account.id), limits.site_budget()])
            if services.providers.deliver(message) in (None, Verdict.UNKNOWN):
                services.stats.count_message()
            else:
                limits.refund([limits.site_budget()], receipt)

    services.outbox.submit(deliver)
