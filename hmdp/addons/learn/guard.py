"""The page shows every pending code, so it exists only where the terminal does that too."""

import re
from wsgiref.types import WSGIEnvironment

from hmdp.core.services import Services
from hmdp.ops.startup import flask_command
from hmdp.protocol.addresses import canonical_address, is_loopback
from hmdp.sms.providers import Providers

_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([^:]+))(?::[0-9]+)?")
_BY_A_PROXY = re.compile(r"HTTP_(VIA|.*FORWARD.*|X_ORIGINAL_.*|.*_IP|X_REAL_.*)")


def is_a_plain_demo(services: Services) -> bool:
    settings = services.settings
    return (
        flask_command() == "run"
        and services.owns_app
        and settings.is_demo
        and list(services[Providers].senders) == ["console"]
        and not (settings.redis_url or settings.database_url)
        and not (settings.public_url or settings.trusted_proxies)
    )


def is_local(environ: WSGIEnvironment) -> bool:
    """The Host counts too: another site can point its own name at 127.0.0.1."""
    peer = environ.get("REMOTE_ADDR")
    host = _HOST.fullmatch(environ.get("HTTP_HOST", "").lower())
    if not peer or not host or any(map(_BY_A_PROXY.fullmatch, environ)):
        return False
    return is_loopback(canonical_address(peer)) and is_loopback(host[1] or host[2])
