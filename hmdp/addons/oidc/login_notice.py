"""Tell the user on the login page which client they are going to."""

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from flask import url_for

from hmdp.addons.oidc import clients
from hmdp.core.errors import Failure
from hmdp.core.services import current_services
from hmdp.web.redirects import next_page


def destination(**_: Any) -> dict[str, Any] | None:
    """Describe the client that the login page will lead to, if it leads to one."""
    asked = _authorization_in(next_page())
    with suppress(Failure):  # the login page needs no database
        if client := clients.find(current_services(), asked.get("client_id")):
            phone = "sees" if "phone" in asked.get("scope", "").split() else "may_see"
            return {"name": client.name, "phone": phone if client.allow_phone else "sees_no"}
    return None


def _authorization_in(target: str) -> dict[str, str]:
    """Return the request to /authorize that a login leads to, perhaps after one other page."""
    for _ in range(2):
        path, _mark, query = target.partition("?")
        asked = dict(parse_qsl(query))
        if path == url_for("hmdp_oidc_pages.authorize"):
            return asked
        target = asked.get("next", "")
    return {}
