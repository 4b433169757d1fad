"""Turn the request into the plain `Visitor` that use cases take."""

from flask import has_request_context, request

from hmdp.core.services import current_services
from hmdp.core.visitor import Visitor
from hmdp.protocol.addresses import canonical_address, network_of
from hmdp.sessions.devices import device_label
from hmdp.web import device_credential
from hmdp.web.access import session_user
from hmdp.web.envelope import language_of

ACTOR = "hmdp.actor"  # in the environ: the admin or service that a guard has let in
_FORWARDING_HEADERS = ("X-Forwarded-For", "Forwarded", "X-Real-IP")


def visitor() -> Visitor:
    if not has_request_context():  # an application's command may call `log_in` or `sign_up`
        return Visitor()
    services = current_services()
    settings = services.settings
    address = canonical_address(request.remote_addr or "")
    network = network_of(address)
    if not settings.trusted_proxies and any(
        name in request.headers for name in _FORWARDING_HEADERS
    ):
        services.warn_once(
            "X-Forwarded-For is ignored, so everyone behind the proxy shares its address. "
            "Set TRUSTED_PROXIES to the number of proxies in front of this server."
        )
    if network is None and not settings.is_demo:
        services.warn_once(
            "Requests arrive from a loopback address, which per-IP limits and alerts skip. "
            "Have the proxy send the client's address, and count it in TRUSTED_PROXIES."
        )
    user = session_user()
    return Visitor(
        name=request.environ.get(ACTOR, ""),
        address=address,
        network=network,
        device=device_label(request.headers.get("User-Agent", "")),
        language=language_of(services, request.environ),
        user_id=user.id if user else None,
        credentials=device_credential.presented(request.environ),
    )
