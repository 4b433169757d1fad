"""Since when an account has been unused, and since when it has passed no code."""

import time
from datetime import UTC, datetime
from functools import cached_property

from sqlalchemy import select, update

from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.models import User
from hmdp.addons.dormancy import DORMANT_AFTER
from hmdp.core.db.models import Installation, read_installation
from hmdp.core.services import Services


class Clock:
    def __init__(self, services: Services) -> None:
        self._db, self._activity = services.db, services[ActivityLog]
        self._is_strict = services.settings.strict_security and DORMANT_AFTER(services.settings) > 0

    def unused_since(self, user_id: int) -> int:
        """With no record, that is since the records began, or since the account did."""
        return self._activity.recorded(user_id) or max(
            self._created_at(user_id), int(read_installation(self._db).activity_since)
        )

    def unconfirmed_since(self, user_id: int) -> int:
        """When the account last showed that it holds its number, for STRICT_SECURITY."""
        row = self._activity.row(user_id)
        shown_at = max(row.code_at or 0, row.vouched_at or 0) if row else 0
        return max(shown_at or self._created_at(user_id), self.strict_since or 0)

    @cached_property
    def strict_since(self) -> int | None:
        """Since when dormancy has counted from codes. The first call records that, or its end."""
        since: int | None = read_installation(self._db).strict_dormancy_since
        if self._is_strict != bool(since):
            since = int(time.time()) if self._is_strict else None
            self._db.write(update(Installation).values(strict_dormancy_since=since))
        return since

    def _created_at(self, user_id: int) -> int:
        created = self._db.scalar(select(User.create_time).where(User.id == user_id))
        # The column has no time zone, which puts this out by some hours at most.
        return int(created.replace(tzinfo=UTC).timestamp()) if isinstance(created, datetime) else 0


def start_clock(services: Services) -> None:
    _ = services[Clock].strict_since  # so that it counts from the server's start
