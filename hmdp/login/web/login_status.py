"""Whether a session still lives, for a page that asks by itself. Asking keeps nothing alive."""

from hmdp.core.errors import EndReason, NotLoggedIn
from hmdp.core.services import Services
from hmdp.sessions.revocation.confirm import confirm
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser


def look_at_login(services: Services, token: str) -> SessionUser:
    found = services[Sessions].touch(token, renew=False)
    if isinstance(found, EndReason):
        raise NotLoggedIn(found)
    confirm(services, found, is_activity=False)
    return found
