"""One request: a thread runs the WSGI application, and the event loop sends what it gives."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple
from wsgiref.types import WSGIApplication, WSGIEnvironment

from hmdp.server.request import LONGEST_SILENCE, Body, Message

log = logging.getLogger(__name__)
Send = Callable[[Message], Awaitable[None]]


class _Piece(NamedTuple):
    """A part of the answer. If more follows, `go_on` tells the thread whether to continue."""

    data: bytes
    go_on: Future[bool] | None = None


class Exchange:
    def __init__(
        self, app: WSGIApplication, environ: WSGIEnvironment, body: Body, streams: set["Exchange"]
    ) -> None:
        """It is in `streams` for as long as the application is making the answer's body."""
        self._streams = streams
        self._task = asyncio.current_task()
        self.environ = environ
        self._app = app
        self._body = body
        self._loop = asyncio.get_running_loop()
        self._next: asyncio.Future[_Piece] = self._loop.create_future()
        self._head: Message = {}
        self.is_under_way = self._is_over = False
        self._gone: asyncio.Task[None] | None = None

    def cut_off(self) -> None:
        """End a stream now, whether it waits for the application or for the client."""
        if self._task and not self._is_over:
            self._task.cancel()

    async def is_abandoned(self) -> bool:
        """Wait for the answer to begin. Return True if the client leaves after a long wait."""
        await asyncio.wait([self._next], timeout=1)
        if self._next.done() or not self._body.has_arrived:
            return False
        either: list[asyncio.Future[Any]] = [self._next, self._departure()]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return not self._next.done()

    async def answer(self, send: Send) -> None:
        """Send the answer, on the event loop. If this raises, granian answers 500 or hangs up."""
        try:
            piece = await self._next
            if piece.go_on:
                await self._stream(piece, send)
            else:
                await send(self._head)
                await send({"type": "http.response.body", "body": piece.data})
        finally:
            if self._gone:
                self._gone.cancel()

    def _take(self, piece: _Piece) -> None:
        if not self._next.cancelled():
            self._next.set_result(piece)
        elif piece.go_on:
            piece.go_on.set_result(False)

    async def _stream(self, piece: _Piece, send: Send) -> None:
        try:
            await send(self._head)
            while piece.go_on and not self._departure().done():
                async with asyncio.timeout(LONGEST_SILENCE):
                    await send(
                        {"type": "http.response.body", "body": piece.data, "more_body": True}
                    )
                self._next = self._loop.create_future()
                piece.go_on.set_result(True)
                piece = await self._next
            if piece.go_on is None:
                await send({"type": "http.response.body", "body": piece.data})
        except TimeoutError:
            log.info("A client read nothing for %d s, and its answer was cut off", LONGEST_SILENCE)
        finally:
            if piece.go_on and not piece.go_on.done():
                piece.go_on.set_result(False)

    def _departure(self) -> asyncio.Task[None]:
        self._gone = self._gone or asyncio.create_task(self._body.until_the_client_is_gone())
        return self._gone

    def __call__(self) -> None:
        """Run the WSGI application, on one of a pool's threads."""
        try:
            chunks = self._app(self.environ, self._start_response)
            try:
                self._streams.add(self)
                self._pass_on(chunks)
            finally:
                self._streams.discard(self)
                if hasattr(chunks, "close"):
                    chunks.close()
        except BaseException:
            log.exception("The application failed outside Flask's handlers, as in a stream")
            if not self._is_over:
                failure = RuntimeError("The answer could not be finished")
                self._loop.call_soon_threadsafe(self._next.set_exception, failure)

    def _start_response(
        self, status: str, headers: list[tuple[str, str]], exc_info: Any = None
    ) -> Callable[[bytes], None]:
        if exc_info and self.is_under_way:
            raise exc_info[1]
        encoded = [(name.encode(), value.encode("latin-1", "replace")) for name, value in headers]
        self._head = {"type": "http.response.start", "status": int(status[:3]), "headers": encoded}
        return self._write

    def _pass_on(self, chunks: Iterable[bytes]) -> None:
        if isinstance(chunks, list):
            return self._finish(b"".join(chunks))
        for chunk in filter(None, chunks):
            self._write(chunk)
            if self._is_over:
                return
        self._finish(b"")

    def _write(self, chunk: bytes) -> None:
        if self._is_over:
            return
        whole = b"Content-Length", b"%d" % len(chunk)
        if not self.is_under_way and whole in self._head["headers"]:
            return self._finish(chunk)  # the usual answer, which needs no streaming
        self.is_under_way = True
        go_on: Future[bool] = Future()
        self._loop.call_soon_threadsafe(self._take, _Piece(chunk, go_on))
        self._is_over = not go_on.result()

    def _finish(self, chunk: bytes) -> None:
        if not self._is_over:
            self._is_over = True
            self._loop.call_soon_threadsafe(self._take, _Piece(chunk))
