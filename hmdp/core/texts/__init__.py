"""Texts by language, looked up by names such as `page.log_in`. Ours are the files beside this."""

import tomllib
from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files
from typing import Any

from werkzeug.datastructures import LanguageAccept
from werkzeug.http import parse_accept_header

DEFAULT_LANGUAGE = "zh"


class Texts:
    def __init__(self, by_language: Mapping[str, Mapping[str, str]], contact: str = "") -> None:
        self.by_language = by_language
        self._contact = contact and f" ({contact})"  # follows "the site's staff" in any text

    def choose_language(self, accept_language: str, for_others: str = DEFAULT_LANGUAGE) -> str:
        """Return the client's best language, or `for_others` if it lists only ones we lack."""
        wanted = _wanted_languages(accept_language[:256])
        otherwise = for_others if set(wanted) - {"*"} else DEFAULT_LANGUAGE
        return next((tag for tag in wanted if tag in self.by_language), otherwise)

    def translate(self, language: str, name: str, /, **details: Any) -> str:
        return self.by_language[language][name].format_map({"contact": self._contact} | details)

    def duration(self, language: str, seconds: int) -> str:
        """Round up to a unit that a person can read."""
        for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
            if seconds >= 2 * size:
                return self.translate(language, f"unit.{unit}", count=-(-seconds // size))
        return self.translate(language, "unit.seconds", count=seconds)


@lru_cache(256)  # most requests send one of a few headers
def _wanted_languages(accept_language: str) -> list[str]:
    # Werkzeug's best_match would pick English for "zh-CN,en;q=0.8".
    tags = sorted(parse_accept_header(accept_language, LanguageAccept), key=lambda tag: -tag[1])
    return [each for tag, quality in tags if quality for each in narrow_to_wide(tag)]


def narrow_to_wide(tag: str) -> list[str]:
    """Return a tag and its parents. `zh_Hant_TW` gives zh-hant-tw, zh-hant and zh."""
    parts = tag.lower().replace("_", "-").split("-")
    return ["-".join(parts[:count]) for count in range(len(parts), 0, -1)]


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn TOML's nested sections into names with dots."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        is_section = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{name}.") if is_section else {prefix + name: value}
    return flat


BUILT_IN = Texts(
    {
        language: flatten(tomllib.loads((files(__name__) / f"{language}.toml").read_text("utf-8")))
        for language in ("zh", "en")
    }
)


def in_english(name: str) -> str:
    """Return a built-in text in English, for commands and logs."""
    return BUILT_IN.translate("en", name)
