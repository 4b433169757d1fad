"""The login itself. It logs in through public names, so a method of your own can do the same."""

from collections.abc import Callable
from typing import Any

from flask import Flask, g

from hmdp import users
from hmdp.addons.wechat import linking, links
from hmdp.addons.wechat.api import WeChat
from hmdp.addons.wechat.identities import MINI_PROGRAM, Identity
from hmdp.core.errors import InvalidRequest, Refusal
from hmdp.login.web.attempt import log_in
from hmdp.users import UserRecord
from hmdp.web import visitor

METHOD = "wechat"
_NEW_LINK, _IS_NEW_ACCOUNT = "hmdp_wechat", "hmdp_is_new_account"
_UNIONID = "hmdp_unionid"  # apart from the link, where an older node would fail on it


class PhoneRequired(Refusal):
    code, status = "phone_required", 400


def log_in_with_wechat(
    wechat: WeChat, code: str, phone_code: str | None, *, agree: bool, **options: Any
) -> str:
    # 1. Ask WeChat who this is. A returning user needs no more.
    who = wechat.identify(MINI_PROGRAM, code)
    if token := log_in_if_linked(who, agree=agree, **options):
        return token

    # 2. The first time, WeChat vouches for a phone too. That has an account, or gets one.
    if phone_code is None:
        raise PhoneRequired(field="phoneCode")
    phone = wechat.phone_for(phone_code, who.openid)
    is_new_account = users.find(phone) is None
    holder = users.sign_up(phone, agree=agree)
    _unless_changed(lambda user: user.phone == holder.phone)

    # 3. The phone may be an old one, so some accounts need their owner's permission.
    linking.check_phone_code(holder.id, who, is_new_account=is_new_account)

    # 4. The login may stop for a second factor, so the link waits for the signal `carried`.
    carry = {
        _NEW_LINK: links.pending(holder.id, who, holder.phone),
        _UNIONID: who.unionid,
        _IS_NEW_ACCOUNT: is_new_account,
    }
    return log_in(holder.id, METHOD, agree=agree, carry=carry, **options)


def log_in_if_linked(who: Identity, **options: Any) -> str | None:
    """Log in to the person's account and return the token, or None if they have no link."""
    if (user_id := links.recognise(who)) is None:
        return None
    _unless_changed(lambda user: links.owner_of(who) == user.id)
    return log_in(user_id, METHOD, linked=True, **options)


def link_once_logged_in(app: Flask, user: UserRecord, method: str, value: Any) -> None:
    if isinstance(value, dict) and _NEW_LINK in value:
        is_added = links.add(user.id, visitor(), value[_NEW_LINK], value.get(_UNIONID))
        if is_added and not value.get(_IS_NEW_ACCOUNT):
            linking.alert(user.id, visitor())


def unlink_the_old_phone(app: Flask, user: UserRecord, old_phone: str) -> None:
    links.remove_if_made_with(user.id, old_phone)


def _unless_changed(still_holds: Callable[[UserRecord], bool]) -> None:
    g.hmdp_wechat_proof = still_holds


def check_the_proof_again(app: Flask, user: UserRecord, method: str) -> None:
    """Refuse if the link or phone changed between our own check and `log_in`'s read."""
    still_holds = g.pop("hmdp_wechat_proof", None)
    if still_holds and not still_holds(user):
        raise InvalidRequest("changed_meanwhile")
