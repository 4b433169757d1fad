"""What add-ons register. The core reaches them only through these lists."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from wsgiref.types import WSGIEnvironment

from hmdp.accounts.queries import Account
from hmdp.core.db.engine import Record, Transaction
from hmdp.core.visitor import Visitor
from hmdp.sessions.types import SessionUser

if TYPE_CHECKING:
    from hmdp.core.services import Services
    from hmdp.login.rules.session import Login

Eraser = Callable[[Transaction, int], None]  # takes the user's id


class SendGuard(Protocol):
    """May refuse a send, and is told what became of the code."""

    def admit(self, delivery_id: str, proof: str, *, is_known_device: bool) -> None: ...

    def note_unsent(self, delivery_id: str) -> None: ...

    def note_used(self, delivery_id: str) -> None: ...


class Factor(Protocol):
    """A proof beside codes and passwords, with the rows that it keeps for a user."""

    def using(self, account: Account, given: Any, visitor: Visitor) -> AbstractContextManager[bool]:
        """Refuses a wrong one. It gives whether this one counts for ADMIN_SECOND_FACTOR."""

    def erase(self, tx: Transaction, user_id: int) -> None: ...


class KeyKind(NamedTuple):
    """A kind of secret that an admin makes, and that still works when they are one no longer."""

    field: str  # in JSON answers, and in the names of its texts
    label: str  # for commands
    listing: Callable[["Services"], Sequence[Record]]  # with `name`, `created_at` and `made_by`
    revoke: Callable[..., None]  # takes the services, the admin and `name`


class DemoLink(NamedTuple):
    """A page that the demo's home and login pages point to."""

    endpoint: str
    text: str
    is_open_to: Callable[[WSGIEnvironment], bool]


class PagePart(NamedTuple):
    """A template that is shown wherever a page has `hmdp.slot(slot)`."""

    slot: str
    template: str
    # It takes the slot's arguments, and adds to them. None shows nothing.
    context: Callable[..., dict[str, Any] | None] = dict


class WayOut(NamedTuple):
    """A route of ours that a login may lead to, and that redirects to another site."""

    endpoint: str
    # Given its whole address, whether the login page must ask although this user is logged in.
    wants_a_new_login: Callable[[str, SessionUser], bool] = lambda target, user: False


class Chore(NamedTuple):
    """What each worker repeats in the background. An action that returns True has more to do."""

    name: str
    action: Callable[["Services"], bool | None]
    every: float


@dataclass
class AddonPoints:
    send_guards: list[SendGuard] = field(default_factory=list)
    # Each guard raises a Refusal, or lets the request go on.
    login_guards: list[Callable[[Account, "Login"], None]] = field(default_factory=list)
    admin_guards: list[Callable[[Account, SessionUser], None]] = field(default_factory=list)
    # Each is asked about the user of a Java backend's session, and True ends that session.
    adoption_guards: list[Callable[[Account], bool]] = field(default_factory=list)
    key_kinds: list[KeyKind] = field(default_factory=list)  # beside service keys
    factors: dict[str, Factor] = field(default_factory=dict)  # by the field that carries it
    erasers: list[Eraser] = field(default_factory=list)  # in a deletion
    resetters: list[Eraser] = field(default_factory=list)  # in a reset of the factors
    exporters: list[Callable[[int], dict[str, Any]]] = field(default_factory=list)  # no secrets
    page_parts: list[PagePart] = field(default_factory=list)
    ways_out: list[WayOut] = field(default_factory=list)
    chores: list[Chore] = field(default_factory=list)
    demo_links: list[DemoLink] = field(default_factory=list)
    # For `doctor`, which asks only when Redis, or the database, has passed its checks.
    redis_notes: list[Callable[[], Iterable[str]]] = field(default_factory=list)
    database_notes: list[Callable[[], Iterable[str]]] = field(default_factory=list)
