"""The work itself, in ALTCHA's format: find the counter from which PBKDF2 derives a given key."""

import secrets
import time
from typing import Any

import altcha

from hmdp.core.crypto import key_for

_ITERATIONS, _COUNTERS = 5000, 500  # a solver tries half of the counters, on average
_LIFETIME = 300  # less than that of SOLVED, or a solution would work twice
_LONGEST_SOLUTION = 2048


def new_challenge(secret_key: str | bytes) -> dict[str, Any]:
    # With the counter chosen here, no user is unlucky enough to wait many times the average.
    return altcha.create_challenge(
        "PBKDF2/SHA-256",
        _ITERATIONS,
        counter=secrets.randbelow(_COUNTERS),
        expires_at=int(time.time()) + _LIFETIME,
        hmac_secret=key_for(secret_key, "challenge"),
        hmac_key_secret=key_for(secret_key, "solution"),
    ).to_dict()


def nonce_if_solved(secret_key: str | bytes, payload: str) -> str | None:
    """Checking takes two signatures, and none of the work."""
    if len(payload) > _LONGEST_SOLUTION:
        return None
    result = altcha.verify_solution(
        payload, key_for(secret_key, "challenge"), hmac_key_secret=key_for(secret_key, "solution")
    )
    return (
        altcha.Payload.from_base64(payload).challenge.parameters.nonce if result.verified else None
    )
