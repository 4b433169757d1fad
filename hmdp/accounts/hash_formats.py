"""The password hashes that we can check: our own argon2, and those of other systems."""

import hashlib
import hmac
import re
from base64 import b64decode
from collections.abc import Callable
from typing import NamedTuple

import bcrypt
from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from werkzeug.security import check_password_hash

from hmdp.core.errors import InvalidRequest

_LONGEST = 512
_MIB = 1024 * 1024
_MOST_MEMORY = 256 * _MIB
# With these, a check takes under a second on the machine of docs/performance.md.
_MOST_ROUNDS = {"sha1": 2_500_000, "sha256": 2_500_000, "sha512": 1_300_000}
_MOST_BCRYPT_COST, _MOST_SCRYPT_WORK, _MOST_ARGON2_WORK = 13, 192 * _MIB, 768 * _MIB

_NUMBER, _SALT, _B64 = "[1-9][0-9]{0,11}", "[!-#%-~]+", "[A-Za-z0-9+/]"
_BCRYPT = r"(?P<hash>\$2[aby]\$(?P<cost>0[4-9]|[1-3][0-9])\$[./A-Za-z0-9]{53})"


class Format(NamedTuple):
    pattern: str
    is_quick: Callable[[re.Match[str]], bool]
    verify: Callable[[re.Match[str], str], bool]


def check_importable(stored: str) -> None:
    """Refuse a hash that is unknown, or so slow that guesses at it could stall the server."""
    if len(stored) > _LONGEST or (found := _find(stored)) is None:
        raise InvalidRequest("unknown_hash")
    kind, parts = found
    if not kind.is_quick(parts):
        raise InvalidRequest("slow_hash")


def matches(stored: str, password: str) -> bool:
    if (found := _find(stored)) is None:
        return False
    kind, parts = found
    try:
        return kind.verify(parts, password)
    except (ValueError, VerificationError, InvalidHashError):  # such as a salt that is not valid
        return False


def _find(stored: str) -> tuple[Format, re.Match[str]] | None:
    tried = ((each, re.fullmatch(each.pattern, stored)) for each in _FORMATS)
    return next(((kind, parts) for kind, parts in tried if parts), None)


def _argon2(parts: re.Match[str], password: str) -> bool:
    return PasswordHasher().verify(parts["hash"], password)


def _is_quick_argon2(parts: re.Match[str]) -> bool:
    memory = int(parts["m"]) * 1024
    work = memory * int(parts["t"])
    return memory <= _MOST_MEMORY and work <= _MOST_ARGON2_WORK and int(parts["p"]) <= 16


def _bcrypt(parts: re.Match[str], password: str) -> bool:
    secret = password.encode()
    if parts["prefix"] == "bcrypt_sha256$":
        secret = hashlib.sha256(secret).hexdigest().encode()
    # The systems that made these hashes used the first 72 bytes. The library refuses any more.
    return bcrypt.checkpw(secret[:72], parts["hash"].encode())


def _django_pbkdf2(parts: re.Match[str], password: str) -> bool:
    salt, rounds = parts["salt"].encode(), int(parts["rounds"])
    key = hashlib.pbkdf2_hmac(parts["digest"], password.encode(), salt, rounds)
    return hmac.compare_digest(key, b64decode(parts["key"]))


def _is_quick_pbkdf2(parts: re.Match[str]) -> bool:
    return int(parts["rounds"]) <= _MOST_ROUNDS[parts["digest"]]


def _django_scrypt(parts: re.Match[str], password: str) -> bool:
    salt, costs = parts["salt"].encode(), {name: int(parts[name]) for name in "nrp"}
    key = hashlib.scrypt(password.encode(), salt=salt, maxmem=_MOST_MEMORY, **costs)
    return hmac.compare_digest(key, b64decode(parts["key"]))


def _is_quick_scrypt(parts: re.Match[str]) -> bool:
    return 128 * int(parts["n"]) * int(parts["r"]) * int(parts["p"]) <= _MOST_SCRYPT_WORK


def _werkzeug(parts: re.Match[str], password: str) -> bool:
    return check_password_hash(parts[0], password)


def _tutorial(parts: re.Match[str], password: str) -> bool:
    actual = hashlib.md5((password + parts["salt"]).encode()).hexdigest()
    return hmac.compare_digest(actual, parts["key"].lower())


_FORMATS = (
    Format(  # also with Django's or Spring's prefix
        r"(?:argon2|\{argon2[\w@]*\})?(?P<hash>\$argon2(?:id|i|d)(?:\$v=[0-9]+)?"
        rf"\$m=(?P<m>{_NUMBER}),t=(?P<t>{_NUMBER}),p=(?P<p>{_NUMBER})\${_B64}+\${_B64}+)",
        _is_quick_argon2,
        _argon2,
    ),
    Format(  # also with Spring's prefix, or one of Django's
        rf"(?P<prefix>\{{bcrypt\}}|bcrypt\$|bcrypt_sha256\$)?{_BCRYPT}",
        lambda parts: int(parts["cost"]) <= _MOST_BCRYPT_COST,
        _bcrypt,
    ),
    Format(
        rf"pbkdf2_(?P<digest>sha1|sha256)\$(?P<rounds>{_NUMBER})\$(?P<salt>{_SALT})"
        rf"\$(?P<key>{_B64}{{27}}=|{_B64}{{43}}=)",
        _is_quick_pbkdf2,
        _django_pbkdf2,
    ),
    Format(
        rf"scrypt\$(?P<n>{_NUMBER})\$(?P<salt>{_SALT})\$(?P<r>{_NUMBER})\$(?P<p>{_NUMBER})"
        rf"\$(?P<key>{_B64}{{86}}==)",
        _is_quick_scrypt,
        _django_scrypt,
    ),
    Format(
        rf"pbkdf2:(?P<digest>sha1|sha256|sha512):(?P<rounds>{_NUMBER})\${_SALT}"
        r"\$(?:[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128})",
        _is_quick_pbkdf2,
        _werkzeug,
    ),
    Format(
        rf"scrypt:(?P<n>{_NUMBER}):(?P<r>{_NUMBER}):(?P<p>{_NUMBER})\${_SALT}\$[0-9a-f]{{128}}",
        _is_quick_scrypt,
        _werkzeug,
    ),
    Format("(?s)(?P<salt>.*)@(?P<key>[0-9a-fA-F]{32})", lambda parts: True, _tutorial),
)
