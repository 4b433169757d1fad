"""Who is making a request, as plain values that a use case can take."""

from dataclasses import dataclass, field

from hmdp.core.texts import DEFAULT_LANGUAGE


@dataclass(frozen=True)
class Visitor:
    name: str = ""  # for the audit trail, such as user:7, admin:7, service:shop or command
    address: str = ""
    network: str | None = None  # None is exempt from per-IP limits and alerts
    device: str = ""
    language: str = DEFAULT_LANGUAGE
    user_id: int | None = None  # of the live session
    is_support: bool = False  # they act with only the rights of that role, or that scope
    credentials: tuple[str, ...] = field(default=(), repr=False)  # a known device's, unverified

    @property
    def is_logged_in(self) -> bool:
        return self.user_id is not None

    @property
    def key_name(self) -> str | None:
        """The name of the service key that is acting, if one is."""
        kind, _, name = self.name.partition(":")
        return name if kind == "service" else None


COMMAND_LINE = Visitor("command")
