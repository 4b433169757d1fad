"""The manual: its size, its two languages, its examples and its public names.

CI checks the links between its pages, by building the site.
"""

import re
import runpy
import subprocess
import sys
import tomllib

import pytest

import hmdp
from hmdp import signals, testing, users
from tests.manual import blocks, text
from tests.servers import HMDP, PROJECT, environment
from tests.support import run_hmdp, write

FILES = [*PROJECT.glob("README*.md"), *PROJECT.glob("docs/*.md")]
PAGES = sorted(file.relative_to(PROJECT).as_posix() for file in FILES)
CHINESE = [page for page in PAGES if page.endswith(".zh.md")]
ENGLISH = [page for page in PAGES if page not in CHINESE]


def test_it_has_at_most_28000_words_and_the_readmes_list_every_page():
    assert sum(len(text(page).split()) for page in ENGLISH) <= 28_000
    for page in ENGLISH[1:]:
        assert f"({page})" in text("README.md")
        assert f"({page.removesuffix('md')}" in text("README.zh.md")


@pytest.mark.parametrize("page", CHINESE)
def test_a_chinese_page_has_the_commands_and_settings_of_the_english_one(page):
    def facts(page):
        prose = re.sub(r"^```.*?^```", "", text(page), flags=re.M | re.S)
        rows = re.findall(r"^\| `([A-Z_]+)`[^|]*\|([^|]*)\|", prose, re.M)
        return {
            "blocks": [re.sub(r" +# .*", "", block) for block in blocks(page)],
            "inline": set(re.findall(r"`([^`]+)`", prose)),
            "defaults": {name: {*re.findall(r"`.*?`|[\d.]+|true|false", it)} for name, it in rows},
            "headings": re.findall("^#+", prose, re.M),
        }

    assert facts(page) == facts(page.replace(".zh", ""))


def test_commands_run_without_activating_anything():
    needs_the_path = re.compile(r"(?:^|&&) *(hmdp|flask|pip|pytest|uvicorn) .*", re.M)
    for page in PAGES:
        commands = "".join(blocks(page, "sh"))
        assert not needs_the_path.search(commands.partition(".venv/bin/activate")[0]), page


def test_every_page_that_the_code_names_exists():
    folders = ("hmdp", "deploy", "examples", "bench", "tests")
    kinds = (".py", ".js", ".toml", ".conf", ".yaml", ".example")
    files = [file for folder in folders for file in PROJECT.glob(f"{folder}/**/*")]
    ours = (file for file in files if file.suffix in kinds and "node_modules" not in file.parts)
    code = "".join(file.read_text("utf-8") for file in ours if file.is_file())
    assert set(re.findall(r"docs/[\w.-]+\.md", code)) <= set(PAGES)


@pytest.mark.parametrize("page", ["docs/walkthrough.md", "docs/walkthrough.zh.md"])
def test_the_walkthroughs_faults_print_what_it_says(page, capsys):
    examples = blocks(page, "python")[:4]  # the others check the exercises
    exec("".join(examples), runpy.run_path(str(PROJECT / "examples/tutorial/app.py")))
    printed = re.findall("^(True|False)$", capsys.readouterr().out, re.M)
    assert printed == re.findall("# (True|False)", "".join(examples))
    assert len(printed) == 5


def test_the_building_pages_application_passes_its_test():
    *application, test = blocks("docs/building.md", "python")
    write("app.py", "\n".join(application))
    write("test_app.py", test)
    script = "import test_app; test_app.test_a_doctors_day()"
    subprocess.run([sys.executable, "-c", script], env=environment({}), check=True)


def test_the_version_is_the_one_that_the_upgrading_page_names():
    version = tomllib.loads(text("pyproject.toml"))["project"]["version"]
    assert run_hmdp("--version").stdout.strip() == f"hmdp {version}"
    assert f"`hmdp {version}`" in text("docs/upgrading.md")


def test_the_variable_flask_version_is_not_taken_for_the_option():
    env = environment({}) | {"FLASK_VERSION": "3.1.3"}
    assert "promote" in subprocess.check_output([*HMDP, "users", "--help"], env=env, text=True)


def test_the_security_page_has_every_requirement_and_names_real_tests():
    groups = re.findall(r"^### (.*?)\n(.*?)(?=^#|\Z)", text("docs/security.md"), re.M | re.S)
    rows = [
        (number, verdict, reason)
        for verdict, lines in groups
        for number, reason in re.findall(r"^- (\S+) \(\d\) (.*)", lines, re.M)
    ]
    sections = {6: (3, 12, 8, 6, 8, 4, 2, 4), 7: (3, 4, 2, 5, 3, 2)}
    assert sorted(number for number, _, _ in rows) == sorted(
        f"{chapter}.{section}.{item + 1}"
        for chapter, sizes in sections.items()
        for section, size in enumerate(sizes, 1)
        for item in range(size)
    )
    for number, verdict, reason in rows:
        named = re.findall(r"`([\w/]+\.py)::(\w+)`", reason)
        assert named or verdict in ("Not met", "Does not apply"), number
        for file, test in named:
            assert f"def {test}(" in text(f"tests/{file}"), test


def test_every_public_name_exists_and_is_listed():
    listed = text("docs/integrating.md").partition("## What is public")[2]
    for module in (hmdp, signals, testing, users):
        assert all(getattr(module, name) for name in module.__all__)
    assert set(hmdp.__all__) <= set(re.findall(r"`(?:hmdp\.)?(\w+)`", listed))
