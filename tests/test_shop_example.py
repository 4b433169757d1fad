"""examples/shop, and the page that builds it. check_installs.py runs it against the wheel."""

import re

import hmdp
from tests.servers import PROJECT

SHOP = PROJECT / "examples/shop"


def test_the_docs_show_each_file_as_it_is():
    page = (PROJECT / "docs/shop.md").read_text("utf-8")
    shown = dict(re.findall(r"^`([\w./]+)`\n\n```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    patterns = ("*.py", "templates/**/*.html", "static/*", "texts/*")
    files = (file for pattern in patterns for file in SHOP.glob(pattern))
    assert shown == {file.relative_to(SHOP).as_posix(): file.read_text("utf-8") for file in files}


def test_it_imports_only_public_names():
    source = "".join(file.read_text("utf-8") for file in SHOP.glob("*.py"))
    imports = re.findall(r"^(?:from|import) (hmdp\S*)(?: import (.*))?", source, re.MULTILINE)
    assert {module for module, _ in imports} == {"hmdp"}
    assert {name for _, names in imports for name in names.split(", ")} <= set(hmdp.__all__)
