"""All use of the `webauthn` library. It is an extra, so each function imports it when it runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from flask import request

from hmdp.addons.passkeys.challenges import LIFETIME, refused
from hmdp.core.db import Record
from hmdp.core.errors import Forbidden
from hmdp.core.services import current_services
from hmdp.protocol.urls import host_of, origin_of

_LONGEST_ID = 1023  # bytes


class Party(NamedTuple):
    """The site as WebAuthn names it: the relying party."""

    id: str  # the host name. A passkey works only under the one that it was made for
    origin: str


def current_party() -> Party | None:
    """Return the party, or None. Passkeys need the extra, a host name, and https or localhost."""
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


class Owner(NamedTuple):
    handle: bytes
    name: str
    shown_as: str


class Use(NamedTuple):
    challenge: bytes  # the caller must check it
    sign_count: int
    is_synced: bool
    names_its_user: bool


def creation_options(
    party: Party, site_name: str, owner: Owner, challenge: bytes, existing: Sequence[Record]
) -> dict[str, Any]:
    from webauthn import generate_registration_options
    from webauthn.helpers import options_to_json_dict, structs

    options = generate_registration_options(
        rp_id=party.id,
        rp_name=site_name or party.id,
        user_id=owner.handle,
        user_name=owner.name,
        user_display_name=owner.shown_as,
        challenge=challenge,
        timeout=LIFETIME * 1000,
        authenticator_selection=structs.AuthenticatorSelectionCriteria(
            resident_key=structs.ResidentKeyRequirement.REQUIRED,  # so no number need be typed
            user_verification=structs.UserVerificationRequirement.REQUIRED,
        ),
    )
    return options_to_json_dict(options) | {"excludeCredentials": _named(existing)}


def request_options(party: Party, challenge: bytes, allowed: Sequence[Record]) -> dict[str, Any]:
    from webauthn import generate_authentication_options
    from webauthn.helpers import options_to_json_dict, structs

    options = generate_authentication_options(
        rp_id=party.id,
        challenge=challenge,
        timeout=LIFETIME * 1000,
        user_verification=structs.UserVerificationRequirement.REQUIRED,
    )
    return options_to_json_dict(options) | {"allowCredentials": _named(allowed)}


def verify_creation(party: Party, answer: Any) -> tuple[bytes, dict[str, Any]]:
    """Return the challenge, which the caller must check, and the new passkey's columns."""
    from webauthn import helpers, verify_registration_response

    with _judging():
        parsed = helpers.parse_registration_credential_json(answer)
        challenge = _challenge_in(parsed.response.client_data_json)
        verified = verify_registration_response(credential=parsed, **_expected(party, challenge))
        if len(verified.credential_id) > _LONGEST_ID:
            raise ValueError(f"its id is longer than {_LONGEST_ID} bytes")
    return challenge, {
        "credential_id": helpers.bytes_to_base64url(verified.credential_id),
        "public_key": helpers.bytes_to_base64url(verified.credential_public_key),
        "sign_count": verified.sign_count,
        "host": party.id,
        "transports": " ".join(sorted({each.value for each in parsed.response.transports or ()})),
    }


def verify_use(party: Party, answer: Any, row: Record, handle: bytes) -> Use:
    """Check the signature, and that any `userHandle` is that of the passkey's user."""
    from webauthn import helpers, verify_authentication_response

    with _judging():
        parsed = helpers.parse_authentication_credential_json(answer)
        if (named := parsed.response.user_handle) and named != handle:
            raise ValueError("its userHandle is not that of its user")
        challenge = _challenge_in(parsed.response.client_data_json)
        verified = verify_authentication_response(
            credential=parsed,
            credential_public_key=helpers.base64url_to_bytes(row.public_key),
            credential_current_sign_count=0,  # the database compares it, which settles a race
            **_expected(party, challenge),
        )
    return Use(challenge, verified.new_sign_count, verified.credential_backed_up, bool(named))


def _challenge_in(client_data_json: bytes) -> bytes:
    from webauthn.helpers import parse_client_data_json

    client_data = parse_client_data_json(client_data_json)
    if client_data.cross_origin:
        raise ValueError("it was asked for inside another site's frame")
    return client_data.challenge


def _expected(party: Party, challenge: bytes) -> dict[str, Any]:
    return {
        "expected_challenge": challenge,
        "expected_rp_id": party.id,
        "expected_origin": party.origin,
        "require_user_verification": True,
    }


def _named(rows: Sequence[Record]) -> list[dict[str, Any]]:
    return [
        {"type": "public-key", "id": row.credential_id, "transports": row.transports.split()}
        for row in rows
    ]


@contextmanager
def _judging() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the library's parsers let many kinds of error through
        raise refused("wrong_passkey", str(error) or type(error).__name__) from None
