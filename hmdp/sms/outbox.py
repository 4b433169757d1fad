"""Deliveries run on threads of their own, so that a slow provider holds few request threads."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import BoundedSemaphore
from typing import TypeVar

from hmdp.core.background import after_fork
from hmdp.core.concurrency import ConcurrencyLimit
from hmdp.core.settings import Settings

log = logging.getLogger(__name__)
Result = TypeVar("Result")
SENDING_THREADS = 8


class Queue:
    def __init__(self, size: int) -> None:
        # Python joins these threads at exit, so queued messages go out before a worker stops.
        self._threads = ThreadPoolExecutor(SENDING_THREADS, thread_name_prefix="sms")
        self._delayed = ThreadPoolExecutor(size, thread_name_prefix="sms-held")
        self._room = BoundedSemaphore(size)

    def submit(self, deliver: Callable[[], Result], *, delay: float = 0) -> Future[Result] | None:
        """Queue a delivery, to begin after `delay` seconds. Return None if the queue is full."""
        if not self._room.acquire(blocking=False):
            log.error("The SMS queue is full (SMS_QUEUE_SIZE); a message was not sent")
            return None

        def run() -> Result:
            try:
                time.sleep(delay)
                return deliver()
            finally:
                self._room.release()

        return (self._delayed if delay else self._threads).submit(run)


class Outbox:
    def __init__(self, settings: Settings, slow_work: ConcurrencyLimit) -> None:
        self._size = settings.sms_queue_size
        self._slow_work = slow_work
        self._start_empty()
        after_fork(self, Outbox._start_empty)

    def _start_empty(self) -> None:
        self._queues = {known: Queue(self._size) for known in (False, True)}

    def queue(self, *, for_known_device: bool = False) -> Queue:
        """Return the queue to use. Known devices have their own, which strangers cannot fill."""
        return self._queues[for_known_device]

    def ends_within(self, delivery: Future[Result], seconds: float) -> bool:
        """Wait for the delivery unless too many requests are waiting. Return whether it ended."""
        with self._slow_work.optional_slot() as may_wait:
            if may_wait:
                wait([delivery], seconds)
        return delivery.done()
