"""Hand a code to the providers, and refund the limits if they refuse it."""

import logging
import random
import time
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from hmdp.core.errors import InvalidPhone, RateLimited, Refusal, SmsFailed
from hmdp.core.phone import mask, to_e164
from hmdp.core.services import Services
from hmdp.core.settings import Settings
from hmdp.login.codes.records import end_record
from hmdp.login.codes.rules import TEST_PHONE, Send, refund_refused
from hmdp.sms import Message, Verdict
from hmdp.sms.outbox import Outbox
from hmdp.sms.providers import Providers, overall_verdict
from hmdp.sms.store import Deliveries
from hmdp.sms.types import Attempt, State

log = logging.getLogger(__name__)
ANSWER_WITHIN = 1.5  # the tutorial's front end gives up after 2 s
PROVIDER_LIMIT_WAIT = 60  # providers do not say how long


class DeliveryStatus(NamedTuple):
    """What the caller is told of a delivery."""

    id: str
    state: State


def code_message(
    services: Services, phone: str, code: str, language: str, message_id: str
) -> Message:
    settings = services.settings
    site, minutes = settings.site_name, settings.code_minutes
    text = services.texts.translate(language, "sms.code", site=site, code=code, minutes=minutes)
    if settings.sms_origin_bound:
        text += f"\n\n@{urlsplit(settings.public_url).hostname} #{code}"
    return Message(to_e164(phone), "code", text, code, message_id)


def deliver_code(services: Services, send: Send, code: str) -> DeliveryStatus:
    """Send the code, and raise if that fails quickly. A slow send goes on in the background."""
    deliver = partial(_deliver, services, send, code)
    if not send.record.hides_state and (send.options.fixed or services[Providers].is_console):
        return _answer(send, deliver(), services.settings)

    queue = services[Outbox].queue(for_known_device=send.options.is_for_known_device)
    queued = queue.submit(deliver, delay=send.route.delay)
    verdict = None if queued else _give_up(services, send, "queue_full")
    if send.record.hides_state:  # unknown phones are queued too, so the timing is equal
        return DeliveryStatus(send.record.id, State.UNKNOWN)
    if queued:
        max_wait = send.payment.at / 1000 + ANSWER_WITHIN - time.time()
        if send.route.delay > max_wait or not services[Outbox].ends_within(queued, max_wait):
            return DeliveryStatus(send.record.id, State.SENDING)
        verdict = queued.result()
    return _answer(send, verdict, services.settings)


def _deliver(services: Services, send: Send, code: str) -> Verdict | None:
    if send.record.hides_state:
        # Wait a random time, so that the timing of answers does not reveal who has an account.
        time.sleep(random.uniform(0.05, 0.25))
    if send.options.is_dummy:
        return _give_up(services, send, "no_account")
    if send.options.fixed:
        services[Deliveries].end(send.record.id, [Attempt(TEST_PHONE, State.SENT)])
        return None
    if time.time() - send.payment.at / 1000 >= services.settings.code_ttl:
        log.warning(
            "A code for %s expired in the SMS queue, and was not sent", mask(send.record.phone)
        )
        return _give_up(services, send, "expired_in_queue")

    message = code_message(services, send.record.phone, code, send.language, send.record.id)
    # For a known device, try the next provider if strangers have used up this one's limit.
    replies = services[Providers].deliver(
        message, send.route.order, insist=send.options.is_for_known_device
    )
    verdict = overall_verdict(replies)
    if verdict not in (None, Verdict.UNKNOWN):
        _refund(services, send)  # before the failure shows, so that a retry is allowed
    end_record(services, send.record, message, replies)
    return verdict


def _give_up(services: Services, send: Send, why: str) -> Verdict:
    _refund(services, send)
    services[Deliveries].end(send.record.id, [Attempt("", State.FAILED, why)])
    return Verdict.REFUSED


def _refund(services: Services, send: Send) -> None:
    if not send.record.hides_state:  # a refund would show whether the phone has an account
        refund_refused(services, send)


def _answer(send: Send, verdict: Verdict | None, settings: Settings) -> DeliveryStatus:
    if verdict is None:
        return DeliveryStatus(send.record.id, State.SENT)
    refusal = _refusal_for(verdict, settings)
    state = State.UNKNOWN if verdict is Verdict.UNKNOWN else State.FAILED
    refusal.beside["delivery"] = DeliveryStatus(send.record.id, state)._asdict()
    raise refusal


def _refusal_for(verdict: Verdict, settings: Settings) -> Refusal:
    match verdict:
        case Verdict.REFUSED:
            return SmsFailed()
        case Verdict.UNKNOWN:
            return SmsFailed("sms_unconfirmed", retry_after=settings.code_cooldown or None)
        case Verdict.INVALID_NUMBER:
            return InvalidPhone("unreachable_phone")
        case Verdict.NUMBER_LIMITED:
            wait = max(PROVIDER_LIMIT_WAIT, settings.code_cooldown)
            return RateLimited("limit_provider", retry_after=wait)
