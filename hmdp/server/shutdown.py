"""Stopping a worker. Requests may finish, but streams are cut off, since one may never end."""

import asyncio
import atexit
import signal
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from hmdp.server.exchange import Exchange
from hmdp.server.pool import Pool

_STREAM_GRACE = 3  # seconds


class Shutdown:
    def __init__(self, pools: Sequence[Pool[Any]]) -> None:
        self.streams: set[Exchange] = set()  # those whose thread is making the answer's body
        self.requests = 0  # that have not been answered yet
        self._pools = pools
        self._is_listening = False
        atexit.register(self._wait_for_threads)

    def listen(self) -> None:
        """Join granian's signal handlers, which exist only once the event loop runs."""
        if not self._is_listening:
            self._is_listening = True
            for number in (signal.SIGINT, signal.SIGTERM):
                granians = signal.getsignal(number)
                signal.signal(number, partial(self._begin, asyncio.get_running_loop(), granians))

    def _begin(self, loop: asyncio.AbstractEventLoop, granians: Any, *arguments: Any) -> None:
        loop.call_soon_threadsafe(lambda: loop.call_later(_STREAM_GRACE, self._cut_streams_off))
        granians(*arguments)

    def _cut_streams_off(self, has_cut: bool = False, was_idle: bool = False) -> None:
        """Repeat each second, as more may begin, until the worker has stopped."""
        if has_cut and was_idle and not self.requests:
            sys.exit()  # granian would go on waiting for a stream's client that reads nothing
        for stream in self.streams.copy():
            stream.cut_off()
            has_cut = True
        for pool in self._pools:  # so that the requests which queue behind them are served
            pool.extra_threads = len(self.streams)
        asyncio.get_running_loop().call_later(1, self._cut_streams_off, has_cut, not self.requests)

    def _wait_for_threads(self) -> None:
        """Let views finish, even if their clients have left. A stream's thread may never wake."""
        while sum(pool.working for pool in self._pools) > len(self.streams):
            time.sleep(0.05)
