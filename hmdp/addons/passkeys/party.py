"""The site as WebAuthn names it: the relying party."""

from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from flask import request

from hmdp.core.errors import Forbidden
from hmdp.core.services import current_services
from hmdp.protocol.urls import host_of, origin_of


class Party(NamedTuple):
    id: str  # the host name. A passkey works only under the one that it was made for
    origin: str


def current_party() -> Party | None:
    """None where passkeys cannot work. They need a host name, and https or localhost."""
    public_url = current_services().settings.public_url
    origin = origin_of(public_url or f"{request.scheme}://{request.host}")
    host = host_of(origin)
    last_label = host.rpartition(".")[2]
    is_an_address = last_label.isdigit() or host.startswith("[")
    is_secure = origin.startswith("https:") or last_label == "localhost"
    return Party(host, origin) if is_secure and not is_an_address and _has_library() else None


def required_party() -> Party:
    if party := current_party():
        return party
    raise Forbidden("no_passkeys_here" if _has_library() else "no_passkeys_extra")


@cache
def _has_library() -> bool:
    return find_spec("webauthn") is not None
