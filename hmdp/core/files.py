"""Find our own files, and read text files that people have saved."""

from pathlib import Path

import charset_normalizer

# GB18030 includes GBK. The first that fits counts, because the library's own ranking would read
# some UTF-8 emoji as Chinese.
_ENCODINGS = ["utf_8", "utf_16", "gb18030"]


def _find(name: str) -> Path:
    """Return the folder inside the installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


STATIC = _find("static")
TEMPLATES = _find("templates")
MIGRATIONS = _find("migrations")


def read_text(file: Path) -> str | None:
    """Read a file as Notepad, PowerShell or Excel saved it. Return None for other encodings."""
    # Accept text that looks random, as secrets do, and ignore any "charset=" in a URL.
    readings = charset_normalizer.from_path(
        file, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    best = min(readings, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    return None if best is None or "\0" in str(best) else str(best)
