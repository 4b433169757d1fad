"""Turn the request into the plain `Visitor` that flows take."""

import logging

from flask import g, request

from hmdp import services
from hmdp.devices import device_label
from hmdp.flows.visitor import Visitor
from hmdp.network import canonical_address, network_of
from hmdp.web.envelope import language_of

log = logging.getLogger(__name__)
_FORWARDING_HEADERS = ("X-Forwarded-For", "Forwarded", "X-Real-IP")


def visitor() -> Visitor:
    settings = services.current().settings
    address = canonical_address(request.remote_addr or "")
    network = network_of(address)
    if not settings.trusted_proxies and any(
        name in request.headers for name in _FORWARDING_HEADERS
    ):
        _warn_once(
            "X-Forwarded-For is ignored, so everyone behind the proxy shares its address. "
            "Set TRUSTED_PROXIES to the number of proxies in front of this server."
        )
    if network is None and not settings.is_demo:
        _warn_once(
            "Requests arrive from a loopback address, which per-IP limits and alerts skip. "
            "Have the proxy send the client's address, and count it in TRUSTED_PROXIES."
        )
    return Visitor(
        name=g.get("admin_name", ""),
        address=address,
        network=network,
        device=device_label(request.headers.get("User-Agent", "")),
        language=language_of(request.environ),
    )


def _warn_once(warning: str) -> None:
    warned = services.current().warned
    if warning not in warned:
        warned.add(warning)
        log.warning(warning)
