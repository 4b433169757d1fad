"""Where templates/ and migrations/ are: inside an installed package, beside it in a checkout."""

from pathlib import Path


def _find(name: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


TEMPLATES = _find("templates")
MIGRATIONS = _find("migrations")
