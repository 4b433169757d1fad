"""Digests of random secrets, and signatures."""

import hashlib

from itsdangerous import TimestampSigner


def digest_of(secret: str) -> str:
    """For 120 random bits or more. They cannot be guessed, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


def signer_for(secret_key: str | bytes, purpose: str) -> TimestampSigner:
    salt = f"hmdp.{purpose}"
    return TimestampSigner(secret_key, salt, key_derivation="hmac", digest_method=hashlib.sha256)
