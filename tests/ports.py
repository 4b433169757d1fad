"""Ports for test servers, which no other test process on the machine will take."""

import socket

# Below the range that the kernel hands to clients.
_FIRST, _LAST, _BLOCK = 11000, 32000, 100
_claims = []


def free_port():
    return next(_ports)


def _bound(port):
    probe = socket.socket()
    try:
        probe.bind(("127.0.0.1", port))
    except OSError:
        probe.close()
        return None
    return probe


def _own_ports():
    """A process owns a block for as long as it lives, by keeping the block's first port bound."""
    for first in range(_FIRST, _LAST, _BLOCK):
        if claim := _bound(first):
            _claims.append(claim)
            for port in range(first + 1, first + _BLOCK):
                if probe := _bound(port):
                    probe.close()
                    yield port


_ports = _own_ports()
