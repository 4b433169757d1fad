"""Commands and scripts, and one round trip that carries any number of them."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import hiredis
import redis

from hmdp.core.redis.topology import Node

Command = tuple[Any, ...]
_COMMAND_NAME = () if redis.VERSION >= (5, 3) else ("",)  # required before 5.3, and then deprecated


@dataclass(frozen=True)
class Script:
    """A Lua script. All the keys of one call must be in one Cluster slot."""

    name: str
    source: str

    @classmethod
    def load(cls, module_file: str, name: str, *, uses: "Script | None" = None) -> "Script":
        """Read lua/<name>.lua beside that module. It can call the functions that `uses` defines."""
        source = (Path(module_file).with_name("lua") / f"{name}.lua").read_text("utf-8")
        return cls(name, uses.source + source if uses else source)

    @cached_property
    def sha(self) -> str:
        return hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()

    def call(self, keys: Sequence[str], *args: Any) -> "Call":
        return Call(keys[0], ("EVALSHA", self.sha, len(keys), *keys, *args), self)


SET_FIELDS = Script.load(__file__, "set_fields")
CREATE_HASH = Script.load(__file__, "create_hash", uses=SET_FIELDS)
UPDATE_HASH = Script.load(__file__, "update_hash", uses=SET_FIELDS)
RECORD_RECENT = Script.load(__file__, "record_recent")


class Call(NamedTuple):
    key: str
    command: Command
    script: Script | None = None
    ignore_wrong_type: bool = False  # if True, a key of the wrong type gives None, and no error
    then: Callable[[Any], object] | None = None  # `Store.batch` gives it the reply

    def with_source(self) -> "Call":
        """Return this call with the script's source, for a server that has not loaded it."""
        assert self.script
        return self._replace(command=("EVAL", self.script.source, *self.command[2:]))


def command(name: str, key: str, *args: Any, ignore_wrong_type: bool = False) -> Call:
    return Call(key, (name, key, *args), None, ignore_wrong_type)


def round_trip(node: Node, commands: Sequence[Command], repeatable: bool) -> list[Any]:
    """Send the commands to one server together. Error replies are returned, not raised."""
    pool, packed = node.client.connection_pool, b"".join(map(hiredis.pack_command, commands))
    try:
        connection, may_be_stale = node.held.pop(), True
    except IndexError:
        connection, may_be_stale = pool.get_connection(*_COMMAND_NAME), False
    try:
        if may_be_stale:  # the server may have closed it while it was idle
            try:
                if repeatable:
                    return _send(connection, packed, len(commands))
                if connection.can_read():
                    connection.disconnect()
            except redis.ConnectionError:
                connection.disconnect()
        return _send(connection, packed, len(commands))
    finally:
        if len(node.held) < node.most_held:
            node.held.append(connection)
        else:
            pool.release(connection)


def _send(connection: redis.Connection, packed: bytes, count: int) -> list[Any]:
    connection.send_packed_command((packed,), check_health=False)
    replies = []
    for _ in range(count):
        try:
            replies.append(connection.read_response())
        except redis.ResponseError as error:
            replies.append(error)
    return replies


def now_ms() -> int:
    return int(time.time() * 1000)
