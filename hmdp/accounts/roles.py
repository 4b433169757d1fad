"""What a role's name may be. `admin` and `support` are ours, and the rest are the application's."""

import re
from collections.abc import Set

from hmdp.core.errors import InvalidRequest

ADMIN, SUPPORT = "admin", "support"
PRIVILEGED = frozenset({ADMIN, SUPPORT})
MOST_ROLES = 20
_NAME = re.compile("[a-z][a-z0-9_-]{0,31}")


def is_role(name: object) -> bool:
    return isinstance(name, str) and bool(_NAME.fullmatch(name))


def check_roles(roles: Set[str], field: str = "role") -> None:
    if not all(map(is_role, roles)):
        raise InvalidRequest("bad_role", field=field)
    if len(roles) > MOST_ROLES:
        raise InvalidRequest("too_many_roles", field=field, most=MOST_ROLES)


def as_text(roles: Set[str]) -> str:
    """Return the roles as they are stored and exported: sorted, with spaces between them."""
    return " ".join(sorted(roles))
