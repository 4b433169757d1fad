"""Who is asking, as plain values."""

from dataclasses import dataclass

from hmdp.translations import DEFAULT_LANGUAGE


@dataclass(frozen=True)
class Visitor:
    name: str = ""  # for the audit trail: user:<id>, admin:<id>, service:<name> or command
    address: str = ""
    network: str | None = None  # None is exempt from per-IP limits and alerts
    device: str = ""
    language: str = DEFAULT_LANGUAGE
    is_logged_in: bool = False


COMMAND_LINE = Visitor("command")
