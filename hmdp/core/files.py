"""Where our files are. In a checkout, templates/ and migrations/ lie beside the package."""

from pathlib import Path


def _find(name: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


STATIC = _find("static")
TEMPLATES = _find("templates")
MIGRATIONS = _find("migrations")
