"""Open `flask.session` only when a request uses it, for speed. Logins are not kept in it."""

from collections import UserDict
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from flask import Flask, Request, Response
from flask.sessions import SecureCookieSessionInterface, SessionMixin


class _Session(UserDict[str, Any], SessionMixin):
    def __init__(self, read_cookie: Callable[[], Any]) -> None:
        self._read_cookie = read_cookie

    @cached_property
    def data(self) -> Any:  # type: ignore[override]
        opened = self._read_cookie()
        opened.accessed = True
        return opened

    @property
    def modified(self) -> bool:
        return bool(self.data.modified)

    @modified.setter
    def modified(self, value: bool) -> None:
        self.data.modified = value

    def copy(self) -> dict[str, Any]:  # type: ignore[override]
        return dict(self.data)

    def __or__(self, other: Any) -> Any:
        return self.copy() | other


class OpenedOnDemand(SecureCookieSessionInterface):
    """Flask's signed cookie, read and written only by the requests that use it."""

    def open_session(self, app: Flask, request: Request) -> Any:
        return _Session(partial(super().open_session, app, request))

    def is_null_session(self, obj: object) -> bool:
        return "data" not in vars(obj)

    def save_session(self, app: Flask, session: Any, response: Response) -> None:
        super().save_session(app, session.data, response)
