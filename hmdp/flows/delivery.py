"""Hand a code to the providers, and settle the limits by what they say."""

import logging
import random
import time
from functools import partial

from hmdp.errors import InvalidPhone, RateLimited, SmsFailed
from hmdp.flows.send_rules import Send
from hmdp.flows.services import Services
from hmdp.phone import mask, to_e164
from hmdp.settings import Settings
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
    deliver = partial(_deliver, services, send, code)
    if send.is_discreet:
        services.outbox.submit(deliver)  # also a send to nobody, so that both take as long
    elif services.providers.is_console:
        _raise_for(deliver(), services.settings)
    elif queued := services.outbox.submit(deliver):
        patience = send.asked_at + ANSWER_WITHIN - time.time()
        _raise_for(services.outbox.verdict_within(queued, patience), services.settings)
    else:
        _raise_for(_settle(services, send, Verdict.REFUSED), services.settings)


def _deliver(services: Services, send: Send, code: str) -> Verdict | None:
    if send.is_discreet:
        # The work must not slow this answer down, or any other at a moment that can be foreseen.
        time.sleep(random.uniform(0.05, 0.25))
    if send.is_to_nobody:
        return None
    if time.time() - send.asked_at >= services.settings.code_ttl:
        log.warning("A code for %s expired in the SMS queue, and was not sent", mask(send.phone))
        return _settle(services, send, Verdict.REFUSED)
    message = code_message(services, send.phone, code, send.language)
    return _settle(services, send, services.providers.deliver(message))


def _settle(services: Services, send: Send, verdict: Verdict | None) -> Verdict | None:
    # The phone and the address stay charged whatever happens, which bounds retries.
    limits = services.limits
    if verdict in (None, Verdict.UNKNOWN):
        services.stats.count_message()
    elif send.is_discreet:
        pass  # an unknown phone's limits are never refunded, so a refund would give this one away
    elif verdict is Verdict.NUMBER_LIMITED:
        limits.refund([limits.site_budget()], send.receipt)
    else:
        limits.refund([limits.site_budget(), limits.cooldown(send.phone)], send.receipt)
    return verdict


def _raise_for(verdict: Verdict | None, settings: Settings) -> None:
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
