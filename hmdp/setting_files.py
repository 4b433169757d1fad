"""Reading config.py and .env from the working directory."""

import logging
import runpy
from io import StringIO
from pathlib import Path
from typing import Any

import charset_normalizer
from dotenv import dotenv_values

log = logging.getLogger(__name__)
# What Notepad and PowerShell write; GB18030 includes GBK. The first that fits counts, because the
# library's own ranking would read some UTF-8 emoji as Chinese.
_ENCODINGS = ["utf_8", "utf_16", "gb18030"]


class UnreadableFileError(Exception):
    pass


def read_config() -> dict[str, Any]:
    try:
        return runpy.run_path("config.py") if Path("config.py").is_file() else {}
    except SyntaxError as error:
        # A traceback would quote the line, which may hold a secret.
        place = f"{error.filename or 'config.py'}, line {error.lineno or 1}"
        raise UnreadableFileError(f"{place} is not valid Python, or not saved as UTF-8.") from None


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
        raise UnreadableFileError(".env is in an unknown encoding, or in two. Save it as UTF-8.")
    values = dotenv_values(stream=StringIO(str(text), newline=None))
    if not all(map(str.isascii, values)):
        log.warning(".env has a line that is ignored. Look for a full-width = or another encoding.")
    return values
