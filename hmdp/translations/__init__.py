"""Texts in Chinese and English, looked up by stable names in the files beside this one."""

import tomllib
from importlib.resources import files
from typing import Any

from werkzeug.datastructures import LanguageAccept
from werkzeug.http import parse_accept_header

DEFAULT_LANGUAGE = "zh"
TEXTS = {
    language: tomllib.loads((files(__name__) / f"{language}.toml").read_text("utf-8"))
    for language in ("zh", "en")
}


def choose_language(accept_language: str) -> str:
    # Werkzeug's best_match would pick English for "zh-CN,en;q=0.8".
    tags = parse_accept_header(accept_language[:256], LanguageAccept)
    for tag, quality in sorted(tags, key=lambda tag: -tag[1]):
        primary = tag.replace("_", "-").partition("-")[0].lower()
        if quality and primary in TEXTS:
            return primary
    return DEFAULT_LANGUAGE


def translate(language: str, name: str, /, **details: Any) -> str:
    section, _, entry = name.partition(".")
    text: str = TEXTS[language][section][entry]
    return text.format(**details)


def duration(language: str, seconds: int) -> str:
    """Round up to a unit that a person can read."""
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return translate(language, f"unit.{unit}", count=-(-seconds // size))
    return translate(language, "unit.seconds", count=seconds)
