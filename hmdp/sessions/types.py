"""What a session holds, as Python values."""

import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from hmdp.accounts.queries import Account
from hmdp.core.errors import EndReason, Failure
from hmdp.core.services import Services, current_services


@dataclass(frozen=True, kw_only=True)
class Kind:
    """What a session was opened as. In Redis it is one word, such as `remember` or `admin2`."""

    remembered: bool = False
    # For an admin, the demotion count at login. If it rises, this session loses its admin rights.
    demotions: int | None = None
    is_support: bool = False

    @property
    def is_admin(self) -> bool:
        return self.demotions is not None

    @property
    def is_privileged(self) -> bool:
        return self.is_admin or self.is_support

    @property
    def word(self) -> str:
        if self.is_admin:
            return f"admin{self.demotions}"
        return "support" if self.is_support else "remember" if self.remembered else "plain"

    @staticmethod
    @lru_cache(64)  # every request asks
    def from_word(word: str) -> "Kind":
        if admin := re.fullmatch("admin([0-9]+)", word):
            return Kind(demotions=int(admin[1]))
        return Kind(remembered=word == "remember", is_support=word == "support")


class Details(NamedTuple):
    """What we store in a new session, beside the tutorial's id, nickName and icon."""

    kind: Kind
    idle: int  # the seconds without a request that end it
    client: str = "web"
    device: str = ""
    address: str = ""
    revoke_all_seen: int = 0  # the account's `revoked_all_at` at the time of the login
    installation_id: str = ""  # says which database the user's id belongs to
    proved_version: int | None = None  # the credential version, if the login was by SMS code
    roles: frozenset[str] = frozenset()
    proofs: frozenset[str] = frozenset()  # such as "code" and "totp", or "other"
    extra: Mapping[str, str] = {}  # the add-ons' fields


@dataclass(slots=True)
class SessionUser:
    """What `g.user` holds. `id`, `nick_name`, `icon` and `roles` are public; the rest is ours."""

    id: int
    nick_name: str
    icon: str
    session_key: str
    kind: Kind
    ttl: int
    revoke_all_seen: int
    is_due: bool  # for `refuse_if_revoked`, which runs in full twice a minute
    role_names: str = ""  # the application's roles
    has_passed_a_factor: bool = False  # one that counts for ADMIN_SECOND_FACTOR
    privileges: str | None = None  # those of `admin` and `support` that it has, once they are read

    @property
    def roles(self) -> frozenset[str]:
        return self.read_roles(current_services())

    def read_roles(self, services: Services, *, or_fail: bool = False) -> frozenset[str]:
        """Return the session's roles. Only one that was opened as `admin` or `support` needs SQL.

        While the database is down those two are left out, or with `or_fail` this raises.
        """
        if self.privileges is None and self.kind.is_privileged:
            self.privileges = ""
            with nullcontext() if or_fail else suppress(Failure):
                self.privileges = " ".join(services[Privileges].of(self))
        return frozenset(f"{self.role_names} {self.privileges or ''}".split())

    @property
    def session_id(self) -> str:
        return public_id(self.session_key)

    def __repr__(self) -> str:
        return f"<user {self.id}>"  # `session_key` may be the token


@dataclass(frozen=True)
class Privileges:
    """Asks the database which of `admin` and `support` a session has."""

    of: Callable[[SessionUser], frozenset[str]]


@dataclass(frozen=True, repr=False)
class Session:
    """One line in a user's list of devices."""

    key: str
    user_id: int
    client: str
    device: str
    address: str
    login_at: int
    seen_at: int
    deadline: int  # 0 in another backend's session that is not adopted yet
    idle: int
    revoke_all_seen: int = 0
    installation_id: str = ""

    @property
    def id(self) -> str:
        return public_id(self.key)

    @property
    def authenticated_at(self) -> int | None:
        """When the user logged in, or None for a session from Java, which has no device."""
        return self.login_at if self.device else None


class NewSession(NamedTuple):
    key: str
    index_size: int  # just after it was added


class SessionToEnd(NamedTuple):
    user_id: int
    session_key: str
    reason: EndReason


def public_id(session_key: str) -> str:
    return hashlib.sha256(f"id:{session_key}".encode()).hexdigest()[:16]


def card(user: Account | SessionUser) -> dict[str, Any]:
    return {"id": user.id, "nickName": user.nick_name, "icon": user.icon}


def own_card(services: Services, user: SessionUser) -> dict[str, Any]:
    """Return the answer of GET /user/me, which has `roles` only if there are any."""
    roles = (user.role_names or user.kind.is_privileged) and user.read_roles(services)
    return card(user) | {"roles": sorted(roles)} if roles else card(user)
