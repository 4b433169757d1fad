"""What the login works without. To remove an add-on, delete its folder and its name here."""

from importlib import import_module

from hmdp.flows.services import Services

# The last three need `factors`, whose guard of logins must also come before that of `dormancy`.
_NAMES = ("java", "challenge", "learn", "factors", "passkeys", "totp", "dormancy")
_ADDONS = [import_module(f"{__name__}.{name}") for name in _NAMES]  # which adds their commands


def register(services: Services) -> None:
    for addon in _ADDONS:
        addon.register(services)
