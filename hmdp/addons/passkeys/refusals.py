"""A user is told little about a refused passkey, so the log has the cause."""

import logging

from hmdp.core.errors import WrongCode
from hmdp.core.redact import printable

log = logging.getLogger(__name__)


def refused(message: str, cause: str) -> WrongCode:
    log.warning("A passkey was refused: %s", printable(cause[:300]))
    return WrongCode(message, field="passkey")
