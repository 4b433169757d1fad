"""The browser's hmdp session, and whether it is new enough for `prompt` and `max_age`.

The return URL that we give the login page has a note of when we asked, and which session was too
old. The note is signed together with the request, so it cannot be forged or moved to another
request.
"""

import hmac
import re
import time
from urllib.parse import parse_qs, urlencode

from authlib.oidc.core import AuthorizationSessionMixin
from flask import request, url_for

from hmdp.addons.encryption import keyed_digest
from hmdp.addons.oidc.claims import Request
from hmdp.addons.oidc.grants import Subject, subject_of
from hmdp.core.crypto import CLOCKS_DIFFER_BY
from hmdp.core.errors import Failure
from hmdp.core.services import current_services
from hmdp.core.settings import HOUR
from hmdp.sessions.revocation.confirm import restore_index_entry
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser
from hmdp.web.access import session_user, why_no_user

_NOTE, _SIGNATURE = "hmdp_asked", "hmdp_signed"
_NOTE_FORM = re.compile("([0-9]{1,12})-([0-9a-f]*)")


def user_or_nobody() -> SessionUser | None:
    """Return the logged-in user or None. If we cannot tell, raise a Failure instead."""
    if isinstance(failure := why_no_user(), Failure):
        raise failure
    return session_user()


def _own_subject() -> Subject | None:
    services = current_services()
    if (user := user_or_nobody()) is None:
        return None
    # A client's token finds its session through the index, so the session must be in it.
    for lost in services[Sessions].unindexed([user.session_key]):
        restore_index_entry(services, lost)
    return subject_of(services, user.id, user.session_id, renew=False)


class BrowserSession(AuthorizationSessionMixin):
    def __init__(self) -> None:
        self._subject = _own_subject()
        note = _NOTE_FORM.fullmatch(request.args.get(_NOTE, ""))
        self._asked_at, self._not_enough = 0, ""
        if note and _is_ours(note[0]) and -CLOCKS_DIFFER_BY <= time.time() - int(note[1]) <= HOUR:
            self._asked_at, self._not_enough = int(note[1]), note[2]

    def get_user(self) -> Subject | None:
        return self._subject

    def get_request_time(self, request: Request) -> float | None:
        return self._asked_at or None

    def get_interaction_time(self, request: Request, interaction: str) -> float | None:
        return self._subject.session.authenticated_at if self._subject else None

    def is_interaction_done(self, request: Request, interaction: str) -> bool:
        if interaction == "consent":  # the clients are the team's own
            return True
        if not (self._subject and self._asked_at):
            return False
        session = self._subject.session
        is_later = (session.authenticated_at or 0) >= self._asked_at - CLOCKS_DIFFER_BY
        return is_later and session.id != self._not_enough


def return_path() -> str:
    """Return this request's URL with a signed note, to come back to after the login."""
    user = session_user()
    note = f"{int(time.time())}-{user.session_id if user else ''}"
    query = _query_with(note)
    return f"{url_for('.authorize')}?{query}&{_SIGNATURE}={_signature_of(query)}"


def _is_ours(note: str) -> bool:
    given = request.args.get(_SIGNATURE, "")
    return hmac.compare_digest(given.encode(), _signature_of(_query_with(note)).encode())


def _query_with(note: str) -> str:
    asked = [each for each in request.args.items(multi=True) if each[0] not in (_NOTE, _SIGNATURE)]
    return urlencode([*asked, (_NOTE, note)])


def _signature_of(query: str) -> str:
    return keyed_digest(current_services().secret_key, "oidc-asked", query)[:32]


def wants_a_new_login(target: str, user: SessionUser) -> bool:
    notes = parse_qs(target.partition("?")[2]).get(_NOTE, ())
    return any(note.endswith(f"-{user.session_id}") for note in notes)
