"""From an ASGI request to a WSGI environ. Every byte of every header is kept."""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable
from functools import lru_cache
from math import inf
from time import monotonic
from typing import IO, Any
from urllib.parse import unquote
from wsgiref.types import WSGIEnvironment

from werkzeug.exceptions import ClientDisconnected, RequestTimeout
from werkzeug.wsgi import FileWrapper, get_content_length

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
LONGEST_SILENCE = 60  # seconds in which a client neither sends nor reads
_PROTOCOLS = {"1.1": "HTTP/1.1", "2": "HTTP/2"}  # granian calls the other one "1"
_FILE_BLOCK = 512 * 1024


def environ_of(scope: Message, *, has_siblings: bool) -> WSGIEnvironment:
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(scope["raw_path"].decode("latin-1"), "latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": _PROTOCOLS.get(scope["http_version"], "HTTP/1.0"),
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
        "wsgi.version": (1, 0),
        "wsgi.multithread": True,
        "wsgi.multiprocess": has_siblings,
        "wsgi.file_wrapper": _file_wrapper,
        "wsgi.run_once": False,
    }
    underscored = {}
    for raw_name, raw_value in scope["headers"]:
        name, value = _variable_for(raw_name), raw_value.decode("latin-1")
        if b"_" in raw_name:
            underscored[name] = value
        elif name in environ:
            environ[name] += ("; " if name == "HTTP_COOKIE" else ",") + value
        else:
            environ[name] = value
    if "CONTENT_LENGTH" not in environ:
        environ["wsgi.input_terminated"] = True
    # A visitor's X_Forwarded_For must not displace the proxy's X-Forwarded-For.
    return underscored | environ if underscored else environ


def _file_wrapper(file: IO[bytes], block_size: int = 8192) -> FileWrapper:
    """Read a file in large blocks, since each is handed to the event loop. A pipe cannot wait."""
    wrapper = FileWrapper(file, block_size)
    if wrapper.seekable():
        wrapper.buffer_size = max(block_size, _FILE_BLOCK)
    return wrapper


@lru_cache(256)
def _variable_for(header: bytes) -> str:
    name = header.decode("latin-1").upper().replace("-", "_")
    return name if header in (b"content-type", b"content-length") else f"HTTP_{name}"


def body_size(environ: WSGIEnvironment) -> float:
    if (announced := get_content_length(environ)) is not None:
        return announced
    may_have_one = "HTTP_TRANSFER_ENCODING" in environ or environ["SERVER_PROTOCOL"] == "HTTP/2"
    return inf if may_have_one else 0


class Body(io.RawIOBase):
    """A request's body. Its start arrives before the request takes a thread, the rest on demand."""

    def __init__(self, receive: Receive, size: float) -> None:
        """`size` is infinite if the client has not announced one."""
        self._receive = receive
        self._loop = asyncio.get_running_loop()
        self._arrived = bytearray()
        self._missing = size
        self._heard_at = monotonic()

    @property
    def has_arrived(self) -> bool:
        return not self._missing

    async def wait_for(self, size: int) -> None:
        """Receive until `size` bytes are buffered or the body ends. A timeout raises."""
        while self._missing and len(self._arrived) < size:
            try:
                async with asyncio.timeout(LONGEST_SILENCE):
                    message = await self._receive()
            except TimeoutError:
                raise RequestTimeout from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnected
            self._arrived += message["body"]
            # Flask stops at the announced size, and never asks for a last, empty message.
            self._missing = self._missing - len(message["body"]) if message["more_body"] else 0
            self._heard_at = monotonic()

    async def until_the_client_is_gone(self) -> None:
        while self._missing:  # a disconnect is reported only after the upload
            if monotonic() - self._heard_at > LONGEST_SILENCE:
                return
            await asyncio.sleep(0.1)
        while (await self._receive())["type"] != "http.disconnect":
            pass

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._missing and not self._arrived:
            asyncio.run_coroutine_threadsafe(self.wait_for(1), self._loop).result()
        size = min(len(buffer), len(self._arrived))
        buffer[:size] = self._arrived[:size]
        del self._arrived[:size]
        return size
