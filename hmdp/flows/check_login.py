"""Step 3 of the tutorial: from a token to its user."""

from hmdp.errors import NotLoggedIn
from hmdp.flows import adoption
from hmdp.flows.services import Services
from hmdp.store.sessions import SessionUser


def check_login(services: Services, token: str) -> SessionUser:
    """One Redis call reads the session and renews it. Raises NotLoggedIn or Unavailable."""
    found = services.sessions.touch(token)
    if isinstance(found, SessionUser) and found.kind == "java":
        adoption.adopt_on_first_use(services, found.id, found.ref)
        found = services.sessions.touch(token)
    if not isinstance(found, SessionUser):
        raise NotLoggedIn(found)
    if found.newly_active:  # twice a minute at most
        services.stats.mark_online(found.id)
    return found
