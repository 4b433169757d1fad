"""examples/shop. check_installs.py runs it against the wheel."""

import re

import hmdp
from tests.servers import PROJECT

SHOP = PROJECT / "examples/shop"


def test_it_imports_only_public_names():
    source = "".join(file.read_text("utf-8") for file in SHOP.glob("*.py"))
    imports = re.findall(r"^(?:from|import) (hmdp\S*)(?: import (.*))?", source, re.MULTILINE)
    assert {module for module, _ in imports} == {"hmdp"}
    assert {name for _, names in imports for name in names.split(", ")} <= set(hmdp.__all__)
