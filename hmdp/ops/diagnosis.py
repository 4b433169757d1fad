"""One line of `doctor`'s report."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    result: Literal["ok", "note", "problem"]
    text: str


def check(passed: bool, good: str, bad: str) -> Check:
    return Check("ok", good) if passed else Check("problem", bad)
