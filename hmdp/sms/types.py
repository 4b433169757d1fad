"""What a delivery record holds, and the state that follows from it."""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    """A delivery's states, from best to worst."""

    DELIVERED = "delivered"
    SENT = "sent"
    SENDING = "sending"
    UNKNOWN = "unknown"
    FAILED = "failed"


class Attempt(NamedTuple):
    """One provider's try at sending a message."""

    provider: str
    state: State
    error: str = ""


@dataclass(frozen=True, repr=False, kw_only=True)
class Delivery:
    id: str
    phone: str
    kind: str
    asked_at_ms: int
    due_ms: int = 0  # after this, `sending` reads as `unknown`
    hides_state: bool = False  # from the visitor, since it would show who has an account
    is_used: bool = False
    ended_at_ms: int = 0
    attempts: tuple[Attempt, ...] = ()  # with their receipts applied
    is_undelivered: bool = False  # a provider took it, and then reported that it did not arrive

    @property
    def outcome(self) -> Attempt:
        """The attempt that got furthest, and the last of those that failed."""
        best = min(reversed(self.attempts), key=lambda each: list(State).index(each.state))
        if best.state is State.SENDING and time.time() * 1000 > self.due_ms:
            return best._replace(state=State.UNKNOWN, error="unreported")
        return best

    @property
    def public_state(self) -> State:
        return State.UNKNOWN if self.hides_state else self.outcome.state


class Report(NamedTuple):
    """A receipt that has been matched to its delivery record."""

    delivery_id: str
    provider: str
    delivered: bool
    error: str
