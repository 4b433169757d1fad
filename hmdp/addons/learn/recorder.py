"""For /learn: the commands that a request gave, inside scripts too, and the keys as they are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from hmdp.core.errors import Unavailable
from hmdp.core.redis import Call, Script, Store

# Answers {the commands that the script gave, its own answer}.
_AROUND = """
local given = {}
local function noting(run)
  return function(...)
    given[#given + 1] = table.concat({...}, ' ')
    return run(...)
  end
end
local redis = {call = noting(redis.call), pcall = noting(redis.pcall)}
local answer = (function()
%s
end)()
return {given, answer}
"""
_record: ContextVar[list["Given"] | None] = ContextVar("record", default=None)


class Given(NamedTuple):
    command: str
    script: str | None = None


class Stored(NamedTuple):
    name: str
    ttl: int
    value: str | dict[str, str] | None  # of a string or a hash


class Recorder:
    """Records a store's commands. It is for the embedded store, which has no ACL."""

    def __init__(self, store: Store) -> None:
        self._store, self._send = store, store.each
        store.each = self._send_and_record  # type: ignore[method-assign]

    @contextmanager
    def recording(self) -> Iterator[list[Given]]:
        """Yield the list of the commands that this thread sends inside the block."""
        record: list[Given] = []
        before = _record.set(record)
        try:
            yield record
        finally:
            _record.reset(before)

    def keys(self, most: int) -> list[Stored]:
        with self._store.masters() as masters:
            [client] = masters.values()
            found = [_read(client, name) for name in islice(client.scan_iter(count=most), most)]
        return sorted((key for key in found if key.ttl != -2), key=lambda key: key.name)

    def _send_and_record(self, calls: Sequence[Call], **options: bool) -> list[Any]:
        if (record := _record.get()) is None:
            return self._send(calls, **options)
        replies = []
        for call, reply in zip(calls, self._send([*map(_telling, calls)], **options), strict=True):
            if call.script is None:
                record.append(Given(" ".join(map(str, call.command))))
            elif not isinstance(reply, Unavailable):
                record += (Given(command, call.script.name) for command in reply[0])
                reply = reply[1] if reply[1:] else None  # Lua's nil ends a list
            replies.append(reply)
        return replies


def _telling(call: Call) -> Call:
    if call.script is None:
        return call
    script = _wrapped(call.script)
    return call._replace(script=script, command=("EVALSHA", script.sha, *call.command[2:]))


@cache
def _wrapped(script: Script) -> Script:
    return Script(script.name, _AROUND % script.source)


def _read(client: Any, name: str) -> Stored:
    read = {"string": client.get, "hash": client.hgetall}.get(client.type(name))
    value = read and read(name)
    return Stored(name, client.ttl(name), value)  # the TTL is read last, to notice an expiry
