"""Step 3 of the tutorial: from a token to its user."""

from hmdp.core.errors import EndReason, NotLoggedIn
from hmdp.core.services import Services
from hmdp.sessions.revocation.confirm import refuse_if_revoked
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser


def check_login(services: Services, token: str) -> SessionUser:
    # 1. Read the token's hash, and renew its TTL, so that an active user stays logged in.
    #    Redis: HMGET login:token:<token> and then EXPIRE, in sessions/lua/touch_session.lua
    found = services[Sessions].touch(token)

    # 2. If there is no hash, the session has expired or was ended.
    if isinstance(found, EndReason):
        raise NotLoggedIn(found)

    refuse_if_revoked(services, found)  # a Redis failover can bring an ended session back

    # 3. Return the user. The first hook puts it in g.user, which is the tutorial's UserHolder.
    return found
