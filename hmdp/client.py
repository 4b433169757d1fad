"""A small SDK for other services. It speaks HTTP, and imports without Flask."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self
from urllib.parse import quote

import altcha
import urllib3

from hmdp.protocol.roles import HasRoles
from hmdp.protocol.tokens import COOKIE_NAME, DEVICE_HEADER, find_tokens, unpack_credentials

__all__ = ["Client", "HmdpError", "NotLoggedIn", "Session", "Unavailable", "User"]


class HmdpError(Exception):
    """A refusal. `error_code` is the answer's `errorCode`."""

    delivery_id: str | None = None  # these two are set when a provider did not accept a code
    state: str | None = None
    ticket: str | None = None  # for `second_factor_required` and `dormant`

    def __init__(
        self,
        error_code: str,
        message: str,
        retry_after: int | None = None,
        attempts_left: int | None = None,
    ) -> None:
        super().__init__(error_code, message)
        self.error_code = error_code
        self.message = message
        self.retry_after = retry_after
        self.attempts_left = attempts_left

    def __str__(self) -> str:
        return f"{self.error_code}: {self.message}"


class NotLoggedIn(HmdpError):
    """hmdp says that there is no live session. `error_code` says why."""

    reason: str | None = None  # the finer cause, such as "idle"


class Unavailable(HmdpError):
    """hmdp is down, or something else answered. The session may well be alive."""


@dataclass(frozen=True)
class User(HasRoles):
    id: int
    nick_name: str
    icon: str


@dataclass(frozen=True)
class Session:
    id: str
    client: str
    device: str
    ip: str
    login_at: datetime | None
    last_seen_at: datetime | None


class Cooldown(int):
    """The seconds until the next send, and what is known of this one."""

    delivery_id: str | None = None
    state: str = "unknown"


class Token(str):
    device: str | None = None  # keep it on the user's device, and pass it back as `device`
    recovery_codes_left: int | None = None  # after a login by one of them


class CookieToken(str):
    """A token that the middleware took from a cookie. It is a `str`, for a subclass's `verify`."""

    renewal: str | None = None  # set by `verify`: a Set-Cookie that extends "remember me"


class Client:
    """A client for one hmdp server. Share it between threads, as it pools its connections."""

    def __init__(
        self, url: str, service_key: str | None = None, *, timeout: float = 3, language: str = "zh"
    ) -> None:
        self._url = url.rstrip("/")
        self._service_key = (service_key or "").strip()  # it often comes from a file
        if not (self._service_key.isascii() and self._service_key.isprintable()):
            raise ValueError("service_key has characters that no key has")
        self._language = language
        self._http = urllib3.PoolManager(timeout=timeout, retries=False, maxsize=32)

    def send_code(
        self,
        phone: str,
        *,
        ip: str | None = None,
        agree: bool = False,
        device: str | None = None,
        challenge: str | None = None,
        solve: bool = True,
    ) -> Cooldown:
        """Send a code, and return the cooldown. `ip` is the end user's, for the per-IP limits.

        If hmdp asks for a proof of work, this does the work, unless `solve` is False.
        """
        body = {"phone": phone, "agree": agree, "challenge": challenge}
        headers = _of_end_user(ip, device)
        try:
            answer, _ = self._exchange("POST", "/user/code", headers, body)
        except HmdpError as refusal:
            if not (solve and refusal.error_code == "challenge_required"):
                raise
            body["challenge"] = _solved(self.challenge())
            answer, _ = self._exchange("POST", "/user/code", headers, body)
        cooldown = Cooldown(answer["retryAfter"])
        if delivery := answer.get("delivery"):  # an older hmdp gives none
            cooldown.delivery_id, cooldown.state = delivery["id"], delivery["state"]
        return cooldown

    def delivery_state(self, delivery_id: str) -> str:
        """Return `sending`, `sent`, `delivered`, `failed` or `unknown`."""
        return str(self._call("GET", f"/user/code/{quote(delivery_id, safe='')}")["data"]["state"])

    def challenge(self) -> dict[str, Any]:
        """Return a proof of work for the end user's device to solve."""
        return dict(self._call("GET", "/user/challenge")["data"])

    def login(
        self,
        phone: str,
        code: str | None = None,
        *,
        password: str | None = None,
        client: Literal["web", "app"] = "web",
        remember: bool = False,
        ip: str | None = None,
        agree: bool = False,
        device: str | None = None,
    ) -> Token:
        """Log in with a code or a password, and return the token."""
        proof = {"code": code, "password": password}
        body = {"phone": phone, **proof, "client": client, "remember": remember, "agree": agree}
        return self._log_in("/user/login", body, ip, device)

    def login_second(
        self,
        ticket: str,
        *,
        totp: str | None = None,
        recovery_code: str | None = None,
        password: str | None = None,
        ip: str | None = None,
        device: str | None = None,
    ) -> Token:
        """Finish a login that was refused with a `ticket`."""
        body = {"ticket": ticket, "totp": totp, "recoveryCode": recovery_code, "password": password}
        return self._log_in("/user/login/second", body, ip, device)

    def login_fresh(
        self, ticket: str, *, ip: str | None = None, agree: bool = False, device: str | None = None
    ) -> Token:
        """After `dormant`, give the number a new account, because the old one is not the user's."""
        return self._log_in("/user/login/fresh", {"ticket": ticket, "agree": agree}, ip, device)

    def _log_in(self, path: str, body: dict[str, Any], ip: str | None, device: str | None) -> Token:
        answer, headers = self._exchange("POST", path, _of_end_user(ip, device), body)
        token = Token(answer["data"])
        token.device = headers.get(DEVICE_HEADER)
        token.recovery_codes_left = answer.get("recoveryCodesLeft")
        return token

    def logout(self, token: str) -> None:
        self._call("POST", "/user/logout", _well_formed(token))

    def verify(self, token: str) -> User:
        """Renew the session and return its user, or raise NotLoggedIn or Unavailable."""
        if isinstance(token, CookieToken):
            cookie = {"Cookie": f"{COOKIE_NAME}={token}"}
            answer, headers = self._exchange("GET", "/auth/verify", cookie)
            ours = (c for c in headers.getlist("Set-Cookie") if c.startswith(cookie["Cookie"]))
            token.renewal = next(ours, None)
        else:
            answer = self._call("GET", "/auth/verify", _well_formed(token))
        match answer:
            case {"data": {"id": int(user_id), "nickName": str(nick_name), "icon": str(icon)}}:
                return User(user_id, nick_name, icon).with_roles(answer["data"].get("roles", ()))
        raise Unavailable("unavailable", "The answer names no user")

    def sessions(self, user_id: int) -> list[Session]:
        return [
            Session(
                **{name: each[name] for name in ("id", "client", "device", "ip")},
                login_at=_time(each.get("loginAt")),
                last_seen_at=_time(each.get("lastSeenAt")),
            )
            for each in self._admin("GET", f"users/{user_id:d}/sessions")
        ]

    def phone(self, user_id: int) -> str:
        """Return the user's full phone. This needs a service key with the scope `phones`."""
        return str(self._admin("GET", f"users/{user_id:d}/phone")["phone"])

    def kick(self, user_id: int) -> None:
        self._admin("POST", f"users/{user_id:d}/kick")

    def ban(self, user_id: int) -> None:
        self._admin("POST", f"users/{user_id:d}/ban")

    def unban(self, user_id: int) -> None:
        self._admin("POST", f"users/{user_id:d}/unban")

    def grant(self, user_id: int, role: str) -> None:
        """Give a role. This and the next two need a service key with the scope `users`."""
        self._admin("PUT", f"users/{user_id:d}/roles/{_segment(role)}")

    def revoke(self, user_id: int, role: str) -> None:
        self._admin("DELETE", f"users/{user_id:d}/roles/{_segment(role)}")

    def delete(self, user_id: int) -> None:
        self._admin("DELETE", f"users/{user_id:d}")

    def online_users(self) -> int:
        return int(self._admin("GET", "stats")["onlineUsers"])

    def close(self) -> None:
        self._http.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _admin(self, method: str, path: str) -> Any:
        return self._call(method, f"/admin/api/{path}", self._service_key).get("data")

    def _call(self, method: str, path: str, credential: str | None = None) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {credential}"} if credential else {}
        return self._exchange(method, path, headers)[0]

    def _exchange(
        self, method: str, path: str, headers: dict[str, str], body: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], urllib3.HTTPHeaderDict]:
        headers = headers | {"Accept-Language": self._language}
        try:
            response = self._http.request(method, self._url + path, json=body, headers=headers)
            answer = json.loads(response.data)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise Unavailable(
                "unavailable", f"No usable answer ({type(error).__name__})"
            ) from error
        match answer:
            case {"success": True} if response.status == 200:
                return dict(answer), response.headers
            case {"errorCode": str(code), "errorMsg": str(message)}:
                kind = {401: NotLoggedIn, 500: Unavailable, 503: Unavailable}.get(response.status)
                retry_after, attempts_left = answer.get("retryAfter"), answer.get("attemptsLeft")
                refusal = (kind or HmdpError)(code, message, retry_after, attempts_left)
                refusal.ticket = answer.get("ticket")
                if delivery := answer.get("delivery"):
                    refusal.delivery_id, refusal.state = delivery["id"], delivery["state"]
                if isinstance(refusal, NotLoggedIn):
                    refusal.reason = answer.get("reason")
                raise refusal
        raise Unavailable("unavailable", f"HTTP {response.status} did not come from hmdp")


def _of_end_user(ip: str | None, device: str | None) -> dict[str, str]:
    credentials = "~".join(unpack_credentials(device or ""))  # only what is well formed
    headers = {"X-Forwarded-For": ip, DEVICE_HEADER: credentials}
    return {name: value for name, value in headers.items() if value}


def _segment(role: str) -> str:
    # A role of ".." would make the path that of the user, whom a DELETE would then delete.
    if not re.fullmatch(r"[\w-]+", role, re.ASCII):
        raise ValueError("role has characters that no role has")
    return role


def _solved(given: dict[str, Any]) -> str:
    challenge = altcha.Challenge.from_dict(given)
    if (solution := altcha.solve_challenge(challenge, timeout=30)) is None:
        raise Unavailable("unavailable", "The proof of work took too long")
    return altcha.Payload(challenge, solution).to_base64()


def _well_formed(token: str) -> str | None:
    # It came from an end user, and goes into a header.
    return next(iter(find_tokens(token, "")[0]), None)


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
