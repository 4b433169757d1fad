"""Load a site's own texts from TEXTS_PATH. A bad file stops start-up, and so fails no login."""

import difflib
import logging
import re
import tomllib
from pathlib import Path
from string import Formatter

from hmdp.core.files import read_text
from hmdp.core.settings import SettingsError
from hmdp.core.texts import BUILT_IN, Texts, flatten, narrow_to_wide

log = logging.getLogger(__name__)
_ENGLISH = BUILT_IN.by_language["en"]
# If a site overrides the text on the right but not the one on the left, it is used for both.
_WIDER = {
    **{
        f"error.{kind}_phone": "error.invalid_phone"
        for kind in ("no", "short", "long", "foreign", "landline")
    },
    "error.factor_changed": "error.kicked",
    "error.other_region": "error.unsupported_region",
}
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}([-_][a-z]{4})?([-_]([a-z]{2}|[0-9]{3}))?", re.I | re.A)


def load_texts(folder: str, contact: str) -> Texts:
    if not folder:
        return Texts(BUILT_IN.by_language, contact)
    files = sorted(Path(folder).glob("*.toml"), key=lambda file: len(file.stem))  # zh before zh-TW
    if not files:
        raise SettingsError(
            f"Bad setting TEXTS_PATH: {Path(folder).resolve()} is not a folder that holds files "
            "such as zh.toml and en.toml."
        )
    texts = dict(BUILT_IN.by_language)
    for file in files:
        try:
            own = _read(file)
        except (ValueError, OSError) as error:
            raise SettingsError(f"Bad file {file.name} in TEXTS_PATH: {error}.") from None
        tags = narrow_to_wide(file.stem)
        fallback = next((texts[tag] for tag in tags if tag in texts), texts["en"])
        unnamed = {} if tags[0] in texts else {"page.language": file.stem}
        finer = {name: own[wider] for name, wider in _WIDER.items() if wider in own}
        texts[tags[0]] = {**fallback, **unnamed, **finer, **own}
    return Texts(texts, contact)


def _read(file: Path) -> dict[str, str]:
    if not _LANGUAGE_TAG.fullmatch(file.stem):
        raise ValueError("name it after its language, such as ja.toml or zh-TW.toml")
    if (source := read_text(file)) is None:
        raise ValueError("save it as UTF-8")
    texts = flatten(tomllib.loads(source))
    for name, text in texts.items():
        if name in _ENGLISH:
            _check(name, text)
        else:
            # Not an error: a later release may have dropped a text that this file replaces.
            close = difflib.get_close_matches(name, _ENGLISH, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            log.warning("%s in %s is not one of hmdp's texts.%s", name, file.name, hint)
    return {name: text for name, text in texts.items() if name in _ENGLISH}


def _check(name: str, text: object) -> None:
    if not isinstance(text, str):
        raise ValueError(f"{name} must be text in quotes")
    allowed = _placeholders(_ENGLISH[name])
    try:
        fits = (found := _placeholders(text)) <= allowed
    except ValueError:
        fits = False
    if not fits:
        listed = ", ".join(f"{{{gap}}}" for gap in sorted(allowed)) or "nothing"
        raise ValueError(f"{name} may hold {listed} in braces. Write a plain brace twice")
    if name == "sms.code" and "code" not in found:
        raise ValueError("sms.code must hold {code}")


def _placeholders(text: str) -> set[str]:
    parts = Formatter().parse(text)
    return {f"{gap}{spec}{how or ''}" for _, gap, spec, how in parts if gap is not None}
