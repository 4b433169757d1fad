"""Digests of random secrets, and signatures."""

import hashlib

from itsdangerous import TimestampSigner


def digest_of(secret: str) -> str:
    """Hash a secret of 120 random bits or more. It cannot be guessed, so a fast hash is safe."""
    return hashlib.sha256(secret.encode()).hexdigest()


def signer_for(secret_key: str | bytes, purpose: str) -> TimestampSigner:
    salt = f"hmdp.{purpose}"
    return TimestampSigner(secret_key, salt, key_derivation="hmac", digest_method=hashlib.sha256)
