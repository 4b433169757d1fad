"""The JSON routes of a user's own profile, devices and credentials."""

from collections.abc import Callable
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from flask import Response, request
from werkzeug.wsgi import FileWrapper

from hmdp.abuse.known_devices import renewed_credential
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.core.services import current_services
from hmdp.login.web.schemas import ProvenChange
from hmdp.me import export, profile, schemas
from hmdp.me.change_phone import change_phone
from hmdp.me.delete_account import delete_account
from hmdp.me.set_password import set_password
from hmdp.sessions import devices
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import card, own_card
from hmdp.web import OurBlueprint, browser, gives, logged_in_user, ok, takes, visitor, visitors
from hmdp.web.envelope import JSON
from hmdp.web.schemas import Paging

account_api = OurBlueprint("hmdp_account", __name__, url_prefix="/user", docs_order=30)
profile_api = OurBlueprint("hmdp_profile", __name__, url_prefix="/user", docs_order=20)
_LARGEST_IN_MEMORY = 256 * 1024  # bytes of an export


@profile_api.get("/me", operation_id="getMe")
@gives(schemas.OwnUser())
def me() -> Response:
    """The logged-in user, from the session."""
    return ok(own_card(current_services(), logged_in_user()))


@profile_api.patch("/me", operation_id="updateMe")
@gives(schemas.OwnUser())
@takes(schemas.ProfileEdit())
def edit(**changes: Any) -> Response:
    """Edit your profile. Every device shows it at once."""
    return edited_user(profile.edit(current_services(), logged_in_user().id, changes))


def edited_user(account: Account) -> Response:
    """Answer as GET /user/me would after this request."""
    return ok(own_card(current_services(), logged_in_user()) | card(account))


@profile_api.get("/<id:user_id>", operation_id="getUser")
@gives(schemas.USER)
def user(user_id: int) -> Response:
    """Any user. There is no `data` if the id is unknown."""
    return ok(profile.cached_card(current_services(), user_id))


@profile_api.get("/info/<id:user_id>", operation_id="getUserInfo")
@gives(schemas.UserInfo())
def info(user_id: int) -> Response:
    """A user's details. There is no `data` if they have given none, or profiles are private."""
    return ok(profile.cached_info(current_services(), user_id, viewer_id=logged_in_user().id))


@account_api.get("/sessions", operation_id="listSessions")
@gives(schemas.SESSIONS)
def sessions() -> Response:
    """Your live sessions, newest first."""
    return ok(schemas.SESSIONS.dump(current_services()[Sessions].of_user(logged_in_user().id)))


@account_api.delete("/sessions/<session_id>", operation_id="endSession")
def end_session(session_id: str) -> Response:
    """End one of your sessions."""
    devices.end_one(current_services(), logged_in_user(), session_id, visitor())
    return ok()


@account_api.delete("/sessions", operation_id="endOtherSessions")
def end_other_sessions() -> Response:
    """End all your sessions but this one."""
    devices.end_others(current_services(), logged_in_user(), visitor())
    return ok_and_still_known()


@account_api.get("/activity", operation_id="listActivity")
@gives(schemas.OWN_ACTIVITY)
@takes(Paging(), body=False, query=True)
def activity(page: int) -> Response:
    """Your entries in the audit trail, newest first, 20 to a page."""
    found = current_services()[AuditTrail].recent(logged_in_user().id, page=page)
    return ok(schemas.OWN_ACTIVITY.dump(found.entries))


@account_api.get("/export", operation_id="exportMe")
@gives({"type": "object"})
def export_data() -> Response:
    """Everything that is stored about you, apart from secrets."""
    return download(export.write_json, "json", JSON)


def download(
    write: Callable[[export.Export, IO[bytes]], None], suffix: str, type_: str
) -> Response:
    """Answer with the user's data, as the file that `write` makes of it."""
    user_id = logged_in_user().id
    # It is written in full before the answer begins, so a failure cannot look like a short export.
    with ExitStack() as unless_written:
        file = unless_written.enter_context(SpooledTemporaryFile(_LARGEST_IN_MEMORY))
        with export.exporting(current_services(), user_id, visitor()) as data:
            write(data, file)
        unless_written.pop_all()
    size = file.tell()
    file.seek(0)
    response = Response(FileWrapper(file, _LARGEST_IN_MEMORY), content_type=type_)
    response.content_length = size
    response.headers["Content-Disposition"] = f'attachment; filename="account-{user_id}.{suffix}"'
    return response


@account_api.put("/password", operation_id="setPassword")
@takes(schemas.NewPassword())
def put_password(**given: Any) -> Response:
    """Set a password, by `code`, `oldPassword`, `passkey` or `recentLogin`. Ends other sessions."""
    set_password(current_services(), logged_in_user(), visitor(), **given)
    return ok_and_still_known()


@account_api.put("/phone", operation_id="changePhone")
@takes(schemas.NewPhone())
def put_phone(**given: Any) -> Response:
    """Change your phone, proved by `code`, `password` or `passkey`. Ends your other sessions."""
    change_phone(current_services(), logged_in_user(), visitor(), **given)
    return ok_and_still_known()


@account_api.delete("/me", operation_id="deleteMe")
@takes(ProvenChange())
def delete_me(**given: Any) -> Response:
    """Delete your account, proved by `code`, `password` or `passkey`."""
    delete_account(current_services(), logged_in_user(), visitor(), **given)
    browser.clear_cookie(request.environ)
    return ok()


def ok_and_still_known(data: Any = None) -> Response:
    """Answer with a new known-device credential, since the change has ended all the old ones."""
    if credential := renewed_credential(current_services(), logged_in_user()):
        is_a_page = bool(browser.cookie_tokens(request.environ))
        visitors.give_credential(request.environ, credential, cookie=is_a_page)
    return ok(data)
