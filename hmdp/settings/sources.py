"""Where settings come from. config.py and .env are read from the working directory."""

import difflib
import logging
import os
import runpy
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any

import charset_normalizer
from dotenv import dotenv_values

from hmdp.settings import PARSERS, PREFIX, SettingsError

log = logging.getLogger(__name__)
# What Notepad and PowerShell write; GB18030 includes GBK. The first that fits counts, because the
# library's own ranking would read some UTF-8 emoji as Chinese.
_ENCODINGS = ["utf_8", "utf_16", "gb18030"]


def gather(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Later wins: config.py, .env, the environment, the mapping given to `create_app`."""
    in_file, variables = read_config(), {**read_dotenv(), **os.environ}
    in_environment = {
        name.removeprefix(PREFIX): value
        for name, value in variables.items()
        if name.startswith(PREFIX)
    }
    for name in {*in_file, *in_environment, *overrides} - PARSERS.keys():
        # Not an error: Flask's own settings live beside ours.
        for meant in difflib.get_close_matches(name, PARSERS, n=1, cutoff=0.85):
            log.warning("%s is not a setting. Did you mean %s?", name, meant)
    # Flask's are not taken from the environment, where "False" would count as true.
    ours = {name: value for name, value in in_environment.items() if name in PARSERS}
    return {
        name: value for name, value in {**in_file, **ours, **overrides}.items() if name.isupper()
    }


def read_config() -> dict[str, Any]:
    try:
        return runpy.run_path("config.py") if Path("config.py").is_file() else {}
    except SyntaxError as error:
        # A traceback would quote the line, which may hold a secret.
        place = f"{error.filename or 'config.py'}, line {error.lineno or 1}"
        raise SettingsError(f"{place} is not valid Python, or not saved as UTF-8.") from None


def read_dotenv() -> dict[str, str | None]:
    file = Path(".env")
    if not file.exists() or file.is_dir():  # such a folder is somebody's virtual environment
        return {}
    # Secrets look like noise, and a "charset=" in a URL is not the file's own.
    readings = charset_normalizer.from_path(
        file, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    text = min(readings, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if text is None or "\0" in str(text):
        raise SettingsError(".env is in an unknown encoding, or in two. Save it as UTF-8.")
    values = dotenv_values(stream=StringIO(str(text), newline=None))
    if not all(map(str.isascii, values)):
        log.warning(".env has a line that is ignored. Look for a full-width = or another encoding.")
    return values
