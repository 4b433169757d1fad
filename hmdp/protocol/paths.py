"""Lists of paths that need no login."""

from collections.abc import Iterable


class Paths:
    """Whole paths, and patterns such as `/shop/*`, which holds everything below `/shop/`."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._whole = frozenset(patterns)
        self._folders = tuple(path[:-1] for path in self._whole if path.endswith("/*"))

    def __contains__(self, path: str) -> bool:
        is_below = path.startswith(self._folders) and ".." not in path.split("/")
        return is_below or path in self._whole
