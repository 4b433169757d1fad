"""Whether a session still lives, for a page that asks by itself. Asking keeps nothing alive."""

from hmdp.errors import EndReason, NotLoggedIn
from hmdp.flows.confirm import confirm
from hmdp.flows.services import Services
from hmdp.store.session_types import SessionUser


def look_at_login(services: Services, token: str) -> SessionUser:
    found = services.sessions.touch(token, renew=False)
    if isinstance(found, EndReason):
        raise NotLoggedIn(found)
    confirm(services, found, is_activity=False)
    return found
