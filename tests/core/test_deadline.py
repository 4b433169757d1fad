"""An overdue call's connection is shut down, unless another call has taken it over."""

from contextlib import closing, suppress
from http.client import HTTPConnection
from socket import socketpair
from threading import Event

import pytest

from hmdp.core.deadline import Deadline, Overdue


@pytest.mark.parametrize("is_reused", [False, True])
def test_an_overdue_call_hangs_up_only_its_own_connection(stack, is_reused):
    connection, released = stack(closing(HTTPConnection("unused"))), Event()
    connection.sock, server = map(stack, socketpair())

    def overdue():
        connection.send(b"first")
        if is_reused:  # as when it has gone back to a pool
            Deadline(5, hangs_up=True).run(lambda: connection.send(b"second"))
        released.wait(5)

    with pytest.raises(Overdue):
        Deadline(0.3, hangs_up=True).run(overdue)
    released.set()
    with suppress(OSError):
        connection.send(b"still open")
    assert server.recv(100).endswith(b"still open") == is_reused
