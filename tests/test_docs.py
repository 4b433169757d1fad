"""The manual's commands and links."""

import re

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
