"""Hide what looks like a token or a phone in a key's name, so that a report can show it."""

import re

from hmdp.core.user_text import printable

HIDDEN = "***"
_HEX = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z0-9+/=_.~-]{16,}")
_SEGMENT = re.compile(r"[^_.-]+")
_SHORTEST_TOKEN = 12
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WORD = re.compile(r"(?=.*[aeiouy])(?!.*[^aeiouy]{6})[a-z]{2,15}", re.IGNORECASE)
_DIGITS_INSIDE_A_WORD = re.compile(r"[0-9][a-z]|(?<![a-z0-9])[0-9]+[A-Z]|[0-9][A-Z](?![a-z])")
_DIGITS = re.compile(r"\+?\(?\d(?:[ ()._/-]{0,2}\d){7,}")
_DAY = r"(?:19|20)[0-9]{2}[._/-]?(?:0[1-9]|1[0-2])[._/-]?(?:0[1-9]|[12][0-9]|3[01])"
_AFTER_A_DAY = (
    rf"[ ._-]?(?:[01][0-9]|2[0-3])(?:[._-]?[0-5][0-9]){{1,2}}|[ ._-](?:[0-9]{{1,4}}|{_DAY})"
)
# A day, perhaps with its time; a Unix time in seconds or milliseconds; an IPv4 address.
_NO_PHONE = re.compile(
    rf"{_DAY}(?:{_AFTER_A_DAY})?|1[5-9][0-9]{{8}}(?:[0-9]{{3}})?|[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}"
)


def shown_name(name: str) -> str:
    shown = _LONG_RUN.sub(_without_random_text, _HEX.sub(HIDDEN, name[:1000]))
    shown = _DIGITS.sub(lambda run: run[0] if _NO_PHONE.fullmatch(run[0]) else HIDDEN, shown)
    return printable(shown[:200])


def _without_random_text(run: re.Match[str]) -> str:
    """Hide from the first random-looking segment to the last, since a token may hold dashes."""
    odd = [each for each in _SEGMENT.finditer(run[0]) if not _reads_as_words(each[0])]
    if not odd or odd[-1].end() - odd[0].start() < _SHORTEST_TOKEN:
        return run[0]
    return run[0][: odd[0].start()] + HIDDEN + run[0][odd[-1].end() :]


def _reads_as_words(segment: str) -> bool:
    """Return whether it looks chosen by a person, as `tmp`, `20261226` and `shopListV2` do."""
    if re.fullmatch(r"[a-z]{1,4}[0-9]*|[A-Z]{1,4}[0-9]*|[a-z][0-9]+[a-z]", segment):
        return True
    segment = re.sub(f"V[0-9]+$|{_DAY}", ".", segment)
    pieces = _PIECE.findall(segment)
    odd_lengths = [len(piece) for piece in pieces if not _WORD.fullmatch(piece)]
    return (
        odd_lengths in ([], [3])  # such as `tmp` or `Sms`
        and len(pieces) * (3.5 if odd_lengths else 2.5) <= len(segment)
        and not _DIGITS_INSIDE_A_WORD.search(segment)
        and not re.search(r"[+=~]|[0-9]{3}[A-Z]", segment)
    )
