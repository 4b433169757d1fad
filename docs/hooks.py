"""For MkDocs: make a site of pages that are written to be read as plain files."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

PROJECT = Path(__file__).parent.parent
_LINK = re.compile(r"(?<=\]\()([\w./-]+)(?=[)#])")
_TO_THE_OTHER_LANGUAGE = re.compile(r"^\[(中文|English)\]\(.*\)$", re.MULTILINE)


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the READMEs, and a page for each source file that the manual links to."""

    def add(name: str, content: str, **options: InclusionLevel) -> None:
        if name not in files.src_uris:
            files.append(File.generated(config, name, content=content, **options))

    def on_the_site(link: str, folder: Path) -> str:
        file = (folder / link).resolve()
        if file.parent == PROJECT / "docs" and file.suffix != ".py":
            return file.name
        if file.suffix == ".md" or not file.is_file():
            return link  # MkDocs reports it if it is broken
        path = file.relative_to(PROJECT).as_posix()
        code = f"````{file.suffix[1:]}\n{file.read_text('utf-8')}````"
        page = f"---\nsearch: {{exclude: true}}\nhide: [navigation, toc]\n---\n# {path}\n\n{code}"
        add(f"source/{path}.md", page, inclusion=InclusionLevel.NOT_IN_NAV)
        return f"source/{path}.md"

    def rewritten(page: Path) -> str:
        text = _TO_THE_OTHER_LANGUAGE.sub("", page.read_text("utf-8"))
        return _LINK.sub(lambda link: on_the_site(link[0], page.parent), text)

    for file in files.documentation_pages():
        file.content_string = rewritten(PROJECT / "docs" / file.src_uri)
    for readme in PROJECT.glob("README*.md"):
        add(readme.name, rewritten(readme))


def on_page_markdown(markdown: str, page: Page, files: Files, **_: object) -> None:
    """Find this page in each language. One that has no translation leads to the Chinese README."""
    name = page.file.src_uri.removesuffix(".md").removesuffix(".zh")
    chinese = files.src_uris.get(f"{name}.zh.md") or files.src_uris["README.zh.md"]
    page.meta["languages"] = [
        {"name": "English", "lang": "en", "link": files.src_uris[f"{name}.md"].url},
        {"name": "中文", "lang": "zh", "link": chinese.url},
    ]


def on_page_context(_context: object, page: Page, config: MkDocsConfig, **_: object) -> None:
    config.extra["alternate"] = page.meta["languages"]


def on_post_page(html: str, page: Page, **_: object) -> str:
    return html.replace('<html lang="en"', '<html lang="zh"') if ".zh" in page.url else html
