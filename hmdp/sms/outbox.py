"""Deliveries run on threads of their own, so that a slow provider holds few request threads."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import BoundedSemaphore

from hmdp.common.allowance import Allowance
from hmdp.settings import Settings
from hmdp.sms.sender import Verdict

log = logging.getLogger(__name__)
Delivery = Future[Verdict | None]
SENDING_THREADS = 8


class Outbox:
    def __init__(self, settings: Settings, slow_work: Allowance) -> None:
        # Python joins these threads at exit, so queued messages go out before a worker stops.
        self._threads = ThreadPoolExecutor(SENDING_THREADS, thread_name_prefix="sms")
        self._room = BoundedSemaphore(settings.sms_queue_size)
        self._slow_work = slow_work

    def submit(self, deliver: Callable[[], Verdict | None]) -> Delivery | None:
        """None when the queue is full."""
        if not self._room.acquire(blocking=False):
            log.error("The SMS queue is full (SMS_QUEUE_SIZE); a message was not sent")
            return None

        def run() -> Verdict | None:
            try:
                return deliver()
            finally:
                self._room.release()

        return self._threads.submit(run)

    def verdict_within(self, delivery: Delivery, seconds: float) -> Verdict | None:
        """The failure, if one is known in time. Only a few requests wait at once."""
        with self._slow_work.spare_place() as may_wait:
            if may_wait:
                wait([delivery], seconds)
        return delivery.result() if delivery.done() else None
