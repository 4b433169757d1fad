"""The `roles` of the public records of a user, in the application and in the SDK."""

from collections.abc import Iterable
from copy import copy
from typing import Self


class HasRoles:
    """Adds `roles` to a dataclass. As a field, a set would break its callers' `jsonify`."""

    _roles = ""

    @property
    def roles(self) -> frozenset[str]:
        return frozenset(self._roles.split())

    def with_roles(self, roles: Iterable[str]) -> Self:
        record = copy(self)
        vars(record)["_roles"] = " ".join(roles)
        return record
