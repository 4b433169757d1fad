"""The manual of a clone, so that /learn can link to it. An installed wheel has none."""

import re
from pathlib import Path

from markupsafe import Markup

_PROJECT = Path(__file__).resolve().parents[3]
_LINK = re.compile(r"\]\(([\w./-]+)[)#]")


def is_here() -> bool:
    return (_PROJECT / "docs/walkthrough.md").is_file()


def files() -> dict[str, Path]:
    """Return the pages and what they link to, by name. Any other file may hold a secret."""
    if not is_here():
        return {}
    pages = [*_PROJECT.glob("README*.md"), *_PROJECT.glob("docs/*.md")]
    linked = (page.parent / to for page in pages for to in _LINK.findall(_text(page)))
    found = {file.resolve() for file in (*pages, *linked) if file.is_file()}
    inside = (file for file in found if file.is_relative_to(_PROJECT))
    return {file.relative_to(_PROJECT).as_posix(): file for file in inside}


def as_html(page: Path) -> Markup:
    # These are imported here, so that a production server never loads them.
    from markdown import markdown
    from markdown.extensions.toc import TocExtension, slugify_unicode

    anchors = TocExtension(slugify=slugify_unicode)
    return Markup(markdown(_text(page), extensions=["fenced_code", "tables", anchors]))


def _text(page: Path) -> str:
    return page.read_text("utf-8", "replace")  # a learner's own notes may be in GBK
