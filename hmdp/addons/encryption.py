"""Encryption and keyed digests. Each key is made from SECRET_KEY for one purpose."""

import hmac
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from hmdp.core.services import Services


def key_for(secret_key: str | bytes, purpose: str) -> bytes:
    key = secret_key.encode() if isinstance(secret_key, str) else secret_key
    return hmac.digest(key, f"hmdp.{purpose}".encode(), "sha256")


def keyed_digest(secret_key: str | bytes, purpose: str, text: str) -> str:
    """Hash guessable text, such as a phone, so that no guess can be checked without the key."""
    return hmac.digest(key_for(secret_key, purpose), text.encode(), "sha256").hex()


def encrypt(services: Services, purpose: str, secret: str) -> str:
    return _fernet(services.secret_key, purpose).encrypt(secret.encode()).decode()


def decrypt(services: Services, purpose: str, text: str, *, old_keys: bool = True) -> str | None:
    """Return the secret, or None if none of the keys fits."""
    keys = all_secret_keys(services) if old_keys else [services.secret_key]
    try:
        return MultiFernet(_fernet(key, purpose) for key in keys).decrypt(text).decode()
    except InvalidToken:
        return None


def all_secret_keys(services: Services) -> list[str | bytes]:
    """Return the current key, and then those from before a rotation."""
    flasks_own = services.app.config.get("SECRET_KEY_FALLBACKS") or ()
    return [services.secret_key, *services.settings.old_secret_keys, *flasks_own]


def _fernet(secret_key: str | bytes, purpose: str) -> Fernet:
    return Fernet(urlsafe_b64encode(key_for(secret_key, purpose)))
