"""Each change to an account is an event, which an add-on may save in the change's transaction."""

from collections.abc import Callable
from enum import StrEnum

from sqlalchemy import ColumnElement, false

from hmdp.core.db import Transaction


class Event(StrEnum):
    REGISTERED = "user.registered"
    UPDATED = "user.updated"
    PHONE_CHANGED = "user.phone_changed"
    ROLES_CHANGED = "user.roles_changed"
    BANNED = "user.banned"
    UNBANNED = "user.unbanned"
    DELETED = "user.deleted"


class Events:
    """Call `record` after a change's writes, with the account state locked to keep their order."""

    def __init__(self) -> None:
        self.record: Callable[[Transaction, Event, int], None] = lambda tx, event, user_id: None
        # Whether anybody listens. A first login reads it with its new user, to save a round trip.
        self.are_wanted: ColumnElement[bool] = false()
