"""Where settings come from. config.py and .env are read from the working directory."""

import difflib
import logging
import os
import runpy
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from hmdp.core.files import read_text
from hmdp.core.settings import PREFIX, SettingsError, parsers

log = logging.getLogger(__name__)


def for_create_app(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge config.py, .env, the environment and `overrides`. A later one wins."""
    return {**_either_spelling(_read_config()), **_environment(), **_either_spelling(overrides)}


def for_extension(app_config: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the HMDP_ names from .env, the environment and `app.config`. A later one wins."""
    return _environment() | _prefixed(app_config)


def _environment() -> dict[str, Any]:
    # Flask's settings are not taken from here, where "False" would count as true.
    return _prefixed({**_read_dotenv(), **os.environ})


def _prefixed(values: Mapping[str, Any]) -> dict[str, Any]:
    ours = _either_spelling({k: v for k, v in values.items() if str(k).startswith(PREFIX)})
    return {name: value for name, value in ours.items() if name in parsers()}


def _either_spelling(values: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for written, value in values.items():
        name = written.removeprefix(PREFIX)
        if name in parsers():
            found[name] = value
            continue
        # Not an error: Flask's own settings live beside ours.
        if close := difflib.get_close_matches(name, parsers(), n=1, cutoff=0.85):
            log.warning("%s is not a setting. Did you mean %s?", name, close[0])
        elif written.startswith(PREFIX):
            log.warning("%s is not a setting of hmdp or of its add-ons, and is ignored.", written)
        if written.isupper():
            found[written] = value
    return found


def _read_config() -> dict[str, Any]:
    file = Path("config.py")
    if not file.is_file():
        return {}
    if b"\0" in file.read_bytes():  # as in UTF-16; before 3.11.4 that is no SyntaxError
        raise SettingsError("config.py is not saved as UTF-8.")
    try:
        return runpy.run_path(file.name)
    except SyntaxError as error:
        # A traceback would quote the line, which may hold a secret.
        place = f"{error.filename or 'config.py'}, line {error.lineno or 1}"
        raise SettingsError(f"{place} is not valid Python, or not saved as UTF-8.") from None


def _read_dotenv() -> dict[str, str | None]:
    file = Path(".env")
    if not file.exists() or file.is_dir():  # such a folder is somebody's virtual environment
        return {}
    if (text := read_text(file)) is None:
        raise SettingsError(".env is in an unknown encoding, or in two. Save it as UTF-8.")
    values = dotenv_values(stream=StringIO(text, newline=None))
    if not all(map(str.isascii, values)):
        log.warning(".env has a line that is ignored. Look for a full-width = or another encoding.")
    return values
