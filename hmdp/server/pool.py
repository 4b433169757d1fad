"""A queue of requests with threads of its own, so that one kind of work cannot block another."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from threading import Lock, Thread
from time import monotonic, process_time
from typing import Generic, TypeVar

Job = TypeVar("Job", bound=Callable[[], None])
_TICK = 0.01
_BUSY = 0.8  # of one core
_LONG_PAUSE, _LONG_WAIT = 0.03, 0.25
# Seconds that a job may queue before `refuse` gets it. The tutorial's client waits for 2.
_MAX_WAIT_WHEN_STUCK, _MAX_WAIT = 0.5, 2


class Pool(Generic[Job]):
    """Uses one thread while that keeps the CPU busy, and more if it idles or the queue stalls.

    Threads that compete for the GIL slow each other down. Call `submit` on the event loop.
    """

    def __init__(
        self, name: str, most_threads: int, refuse: Callable[[Job], None] | None = None
    ) -> None:
        self._name = name
        self._thread_count = 0
        self._wake_ups: SimpleQueue[None] = SimpleQueue()
        self._most_threads = most_threads
        self.extra_threads = 0  # in place of those that a stream may never give back
        self._refuse = refuse
        self._jobs: deque[tuple[float, Job]] = deque()
        self._lock = Lock()
        self._size = 1
        self.working = 0
        self._job_started_at = 0.0
        self._is_ticking = False

    def submit(self, job: Job) -> None:
        self._jobs.append((monotonic(), job))
        self._add_thread()
        if not self._is_ticking:
            self._schedule_tick()

    def withdraw(self, job: Job) -> bool:
        """Take a job out of the queue. Return False if it has begun."""
        with self._lock:
            entry = next((each for each in self._jobs if each[1] is job), None)
            if entry:
                self._jobs.remove(entry)
        return entry is not None

    def follow_with(self, jobs: Iterable[Job]) -> None:
        """Queue more jobs from inside a job. Its own thread goes on with them."""
        self._jobs.extend([(monotonic(), job) for job in jobs])

    def _add_thread(self) -> None:
        with self._lock:
            if self.working >= self._size:
                return
            self.working += 1
            if self.working > self._thread_count:
                self._thread_count += 1
                # A ThreadPoolExecutor would wait at exit for a stream that never ends.
                Thread(target=self._work_when_woken, name=self._name, daemon=True).start()
        self._wake_ups.put(None)

    def _work_when_woken(self) -> None:
        while True:
            self._wake_ups.get()
            self._work()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._jobs or self.working > self._size:
                    self.working -= 1
                    return
                _, job = self._jobs.popleft()
            self._job_started_at = monotonic()
            job()

    def _schedule_tick(self) -> None:
        self._is_ticking = True
        asyncio.get_running_loop().call_later(_TICK, self._tick, monotonic(), process_time())

    def _tick(self, last_tick: float, cpu_then: float) -> None:
        """Resize the pool and refuse overdue jobs, every `_TICK` seconds while there is work."""
        self._is_ticking, now = False, monotonic()
        with self._lock:
            queued_at = self._jobs[0][0] if self._jobs else None
            if queued_at is None and not self.working:
                return
        if queued_at is not None:
            is_cpu_idle = process_time() - cpu_then < (now - last_tick) * _BUSY
            self._resize(is_cpu_idle=is_cpu_idle, waited=now - queued_at)
        while self._refuse and (job := self._take_overdue(now)):
            self._refuse(job)
        self._schedule_tick()

    def _resize(self, *, is_cpu_idle: bool, waited: float) -> None:
        """Double the threads if the CPU is idle or the queue is stalled. Otherwise use fewer."""
        # Another pool may be what keeps the CPU busy, so a stalled queue grows this one anyway.
        is_stalled = waited > _LONG_WAIT or monotonic() - self._job_started_at > _LONG_PAUSE
        size = self._size * 2 if is_cpu_idle or is_stalled else self._size * 3 // 4
        self._size = max(1, min(size, self._most_threads + self.extra_threads))
        for _ in range(min(len(self._jobs), self._size)):
            self._add_thread()

    def _take_overdue(self, now: float) -> Job | None:
        is_stuck = (
            now - self._job_started_at > _MAX_WAIT_WHEN_STUCK and self.working == self._most_threads
        )
        max_wait = _MAX_WAIT_WHEN_STUCK if is_stuck else _MAX_WAIT
        with self._lock:
            is_overdue = self._jobs and now - self._jobs[0][0] > max_wait
            return self._jobs.popleft()[1] if is_overdue else None
