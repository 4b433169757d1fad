"""Find the add-ons. Each is a package in hmdp/addons/, and no list names them."""

import logging
import pkgutil
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TypeVar

log = logging.getLogger(__name__)

Declaration = TypeVar("Declaration")

FOLDER = Path(__file__).parents[1] / "addons"


@cache
def installed() -> dict[str, ModuleType]:
    """Return the add-ons by name, each after those in its `NEEDS`. Skip one that lacks any."""
    names = [each.name for each in pkgutil.iter_modules([FOLDER]) if each.ispkg]
    found = {name: import_module(f"hmdp.addons.{name}") for name in names}
    needs = {name: set(getattr(addon, "NEEDS", ())) for name, addon in found.items()}
    usable: dict[str, ModuleType] = {}
    for name in filter(found.get, TopologicalSorter(needs).static_order()):
        if missing := sorted(needs[name] - usable.keys()):
            log.warning("The add-on %s is skipped, because it needs %s.", name, ", ".join(missing))
        else:
            usable[name] = found[name]
    return usable


def declared(kind: type[Declaration]) -> list[Declaration]:
    """Return the objects of that class in every add-on's `__init__.py`, such as its settings."""
    everything = (each for addon in installed().values() for each in vars(addon).values())
    return [each for each in everything if isinstance(each, kind)]


def modules(name: str, *, optional: bool = False) -> list[ModuleType]:
    """Import the file of that name from each add-on. Only an `optional` one may be missing."""
    paths = (f"{addon.__name__}.{name}" for addon in installed().values())
    return [import_module(path) for path in paths if not optional or find_spec(path)]
