"""An owner's permission to link WeChat by `phoneCode`, where that alone is not enough."""

from hmdp.accounts.queries import Account
from hmdp.addons.short_lived import ShortLived
from hmdp.core.redis import Key
from hmdp.core.services import current_services

_ANYBODY = "*"  # no openid is spelt so
WECHAT_PERMIT = Key("login:wechat-permit:<digest>", "string", lambda s: 600, "wechat_permit")


def give(account: Account, openid: str = _ANYBODY) -> None:
    _store().put(_name(account.id, account.credential_version), openid)


def is_open(account: Account) -> bool:
    return bool(_store().get(_name(account.id, account.credential_version)) == _ANYBODY)


def claim(account: Account, openid: str) -> bool:
    """Return whether that identity has the permission. The first to ask takes an open one."""
    name = _name(account.id, account.credential_version)
    if is_open(account) and _store().mark(f"{name}:claimed"):
        give(account, openid)
    return bool(_store().get(name) == openid)


def take(user_id: int, credential_version: int) -> bool:
    return _store().take(_name(user_id, credential_version))


def _store() -> ShortLived:
    return ShortLived(current_services(), WECHAT_PERMIT)


def _name(user_id: int, credential_version: int) -> str:
    """Name a permission by credential version, so that any change of credentials cancels it."""
    return f"{current_services().installation_id}:{user_id}:{credential_version}"
