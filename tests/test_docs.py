"""The manual's commands, links and public names."""

import re

import hmdp
from hmdp import signals, testing, users
from tests.servers import PROJECT

PAGES = [PROJECT / "README.md", *(PROJECT / "docs").glob("*.md")]


def test_commands_run_without_activating_anything():
    needs_the_path = re.compile(r"(?:^|&&) *(hmdp|flask|pip|pytest|uvicorn) .*", re.M)
    for page in PAGES:
        blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.S))
        assert not needs_the_path.search(blocks.partition(".venv/bin/activate")[0]), page.name


def test_every_link_to_a_file_leads_to_one():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert len(links) > 100
    assert [link for link in links if not link.exists()] == []


def test_the_security_page_has_every_requirement_and_names_real_tests():
    text = (PROJECT / "docs/security.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d\.\d\.\d+) \(\d\) \|.*?\| (.*?) \|(.*)", text, re.M)
    sections = {6: (3, 12, 8, 6, 8, 4, 2, 4), 7: (3, 4, 2, 5, 3, 2)}
    assert [number for number, _, _ in rows] == [
        f"{chapter}.{section}.{item + 1}"
        for chapter, sizes in sections.items()
        for section, size in enumerate(sizes, 1)
        for item in range(size)
    ]
    for number, verdict, reason in rows:
        named = re.findall(r"`([\w/]+\.py)::(\w+)`", reason)
        assert named or verdict in ("Not met", "Does not apply"), number
        for file, test in named:
            assert f"def {test}(" in (PROJECT / "tests" / file).read_text("utf-8"), test


def test_every_public_name_exists_and_is_listed():
    listed = (PROJECT / "docs/integrating.md").read_text("utf-8").partition("## What is public")[2]
    for module in (hmdp, signals, testing, users):
        assert all(getattr(module, name) for name in module.__all__)
    assert set(hmdp.__all__) <= set(re.findall(r"`(?:hmdp\.)?(\w+)`", listed))
