"""What the login works without. To remove an add-on, delete its folder and its name here."""

from importlib import import_module

from hmdp.core.services import Services

_NAMES: tuple[str, ...] = ("java", "challenge", "learn", "oidc", "wechat", "factors")
# These need `factors`, whose guard of logins must also come before that of `dormancy`.
_NAMES += ("passkeys", "totp", "dormancy")
_ADDONS = [import_module(f"{__name__}.{name}") for name in _NAMES]  # which adds their commands


def register(services: Services) -> None:
    for addon in _ADDONS:
        addon.register(services)
