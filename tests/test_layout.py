"""The rules of docs/development.md, and the list of public names."""

import ast
import re

import hmdp
from hmdp import signals, testing, users
from tests.servers import PROJECT

PACKAGE = PROJECT / "hmdp"
OUTER = {"server", "web", "cli", "addons", "ops"}
FORBIDDEN = {
    "flows": OUTER | {"sqlalchemy", "redis"},
    **dict.fromkeys(("store", "db", "sms"), OUTER | {"flows", "flask"}),
    **dict.fromkeys(("common", "protocol"), OUTER | {"flows", "store", "db", "sms", "flask"}),
    **dict.fromkeys(("server", "web", "cli", "ops"), frozenset({"addons", "sqlalchemy", "redis"})),
}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
                yield name.removeprefix("hmdp.").partition(".")[0]


def test_imports_point_one_way():
    wrong = [
        (file.relative_to(PACKAGE).as_posix(), name)
        for layer, forbidden in FORBIDDEN.items()
        for file in (PACKAGE / layer).rglob("*.py")
        for name in forbidden & set(imported_by(file))
    ]
    assert wrong == []


def test_every_public_name_exists_and_is_listed():
    listed = (PROJECT / "docs/integrating.md").read_text("utf-8").partition("## What is public")[2]
    for module in (hmdp, signals, testing, users):
        assert all(getattr(module, name) for name in module.__all__)
    assert set(hmdp.__all__) <= set(re.findall(r"`(?:hmdp\.)?(\w+)`", listed))
