"""Read the manual, whose examples the tests run."""

import re

from tests.servers import PROJECT


def text(page):
    return (PROJECT / page).read_text("utf-8")


def blocks(page, language=r"\w*"):
    """Return the page's code blocks in that language."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", text(page), re.M | re.S)
    return [code for name, code in found if re.fullmatch(language, name)]
