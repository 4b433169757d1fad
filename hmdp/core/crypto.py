"""Digests of random secrets, and signatures."""

import hashlib
from typing import Any

from itsdangerous import SignatureExpired, TimestampSigner

CLOCKS_DIFFER_BY = 60  # seconds, at most, between any two nodes


def digest_of(secret: str) -> str:
    """Hash a secret of 120 random bits or more. It cannot be guessed, so a fast hash is safe."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Signer(TimestampSigner):
    """Also accepts a signature from a node whose clock is ahead, which the library refuses."""

    def unsign(
        self, signed_value: Any, max_age: int | None = None, return_timestamp: bool = False
    ) -> Any:
        value, signed_at = super().unsign(signed_value, return_timestamp=True)
        age = self.get_timestamp() - signed_at.timestamp()
        if max_age is not None and not -CLOCKS_DIFFER_BY <= age <= max_age:
            raise SignatureExpired("The signature has expired.")
        return (value, signed_at) if return_timestamp else value


def signer_for(secret_key: str | bytes, purpose: str) -> TimestampSigner:
    salt = f"hmdp.{purpose}"
    return Signer(secret_key, salt, key_derivation="hmac", digest_method=hashlib.sha256)
