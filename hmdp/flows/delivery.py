"""Hand a code to the providers, and settle the limits by what they say."""

import logging
import time

from hmdp.errors import InvalidPhone, RateLimited, SmsFailed
from hmdp.flows.send_rules import Send
from hmdp.flows.services import Services
from hmdp.phone import mask, to_e164
from hmdp.sms import Message, Verdict

log = logging.getLogger(__name__)
ANSWER_WITHIN = 1.5  # the tutorial's front end gives up after 2 s
PROVIDER_LIMIT_WAIT = 60  # providers do not say how long


def code_message(services: Services, phone: str, code: str, language: str) -> Message:
    site, minutes = services.settings.site_name, services.settings.code_minutes
    text = services.texts.translate(language, "sms.code", site=site, code=code, minutes=minutes)
    return Message(to_e164(phone), "code", text, code)


def deliver_code(services: Services, send: Send, code: str) -> None:
    """Raises if a failure is known in time. A slower delivery goes on in the background."""
    limits, settings = services.limits, services.settings
    phone, language, asked_at, receipt = send
    message = code_message(services, phone, code, language)

    def settle(verdict: Verdict | None) -> Verdict | None:
        # The phone and the address stay charged whatever happens, which bounds retries.
        if verdict in (None, Verdict.UNKNOWN):
            services.stats.count("messages")
        elif verdict is Verdict.NUMBER_LIMITED:
            limits.refund([limits.site_budget()], receipt)
        else:
            limits.refund([limits.site_budget(), limits.cooldown(phone)], receipt)
        return verdict

    def deliver() -> Verdict | None:
        if time.time() - asked_at >= settings.code_ttl:
            log.warning("A code for %s expired in the SMS queue, and was not sent", mask(phone))
            return settle(Verdict.REFUSED)
        return settle(services.providers.deliver(message))

    if services.providers.is_console:
        verdict = deliver()
    elif queued := services.outbox.submit(deliver):
        verdict = services.outbox.verdict_within(queued, asked_at + ANSWER_WITHIN - time.time())
    else:
        verdict = settle(Verdict.REFUSED)

    match verdict:
        case Verdict.REFUSED:
            raise SmsFailed
        case Verdict.UNKNOWN:
            raise SmsFailed("sms_unconfirmed", retry_after=settings.code_cooldown or None)
        case Verdict.INVALID_NUMBER:
            raise InvalidPhone("unreachable_phone")
        case Verdict.NUMBER_LIMITED:
            wait = max(PROVIDER_LIMIT_WAIT, settings.code_cooldown)
            raise RateLimited("limit_provider", retry_after=wait)
