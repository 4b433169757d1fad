"""What an application can refuse, and what it can be told. The sender is the Flask application."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from blinker import ANY, NamedSignal

__all__ = [
    "banned",
    "before_code",
    "before_delete",
    "before_login",
    "before_phone_change",
    "before_register",
    "carried",
    "deleted",
    "factors_reset",
    "logged_in",
    "phone_changed",
    "registered",
    "roles_changed",
    "unbanned",
    "updated",
]

log = logging.getLogger(__name__)
Receiver = TypeVar("Receiver", bound=Callable[..., Any])


class _Signal(NamedSignal):
    def connect(self, receiver: Receiver, sender: Any = ANY, weak: bool | None = None) -> Receiver:
        # Held weakly, a rule that is defined inside an application factory would silently vanish.
        return super().connect(receiver, sender, sender is ANY if weak is None else weak)


class _Question(_Signal):
    """Sent before anything is written. A receiver can stop the action by raising `Refused`."""

    def ask(self, app: Any, **details: Any) -> None:
        self.send(app, _async_wrapper=app.ensure_sync, **details)


class _Notice(_Signal):
    """Sent once, after the commit. A receiver's error is logged, and affects nothing else."""

    def tell(self, app: Any, **details: Any) -> None:
        for receiver in () if self.is_muted else self.receivers_for(app):
            try:
                app.ensure_sync(receiver)(app, **details)
            except Exception:
                log.exception("A receiver of the signal %s failed", self.name)


before_code = _Question("before_code")  # phone
before_register = _Question("before_register")  # phone
before_login = _Question("before_login")  # user, method
before_phone_change = _Question("before_phone_change")  # user, phone
before_delete = _Question("before_delete")  # user

registered = _Notice("registered")  # user
logged_in = _Notice("logged_in")  # user, method
carried = _Notice("carried")  # user, method, value
factors_reset = _Notice("factors_reset")  # user
phone_changed = _Notice("phone_changed")  # user, old_phone
updated = _Notice("updated")  # user
roles_changed = _Notice("roles_changed")  # user
banned = _Notice("banned")  # user
unbanned = _Notice("unbanned")  # user
deleted = _Notice("deleted")  # user
