"""What the login works without. To remove an add-on, delete its folder and its name here."""

from importlib import import_module

from hmdp.flows.services import Services

# Importing one adds its commands.
_ADDONS = [import_module(f"{__name__}.{name}") for name in ("java", "challenge", "learn")]


def register(services: Services) -> None:
    for addon in _ADDONS:
        addon.register(services)
