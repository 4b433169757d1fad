"""Digests of random secrets, and keys that are made from SECRET_KEY."""

import hashlib
import hmac

from itsdangerous import TimestampSigner


def digest_of(secret: str) -> str:
    """For 120 random bits or more. They cannot be guessed, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


def key_for(secret_key: str | bytes, purpose: str) -> bytes:
    key = secret_key.encode() if isinstance(secret_key, str) else secret_key
    return hmac.digest(key, f"hmdp.{purpose}".encode(), "sha256")


def keyed_digest(secret_key: str | bytes, purpose: str, text: str) -> str:
    """For text that can be guessed, such as a phone. Without the key, no guess can be checked."""
    return hmac.digest(key_for(secret_key, purpose), text.encode(), "sha256").hex()


def signer_for(secret_key: str | bytes, purpose: str) -> TimestampSigner:
    salt = f"hmdp.{purpose}"
    return TimestampSigner(secret_key, salt, key_derivation="hmac", digest_method=hashlib.sha256)
