"""The types that a setting can have. Each carries its parser, which raises ValueError."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import PurePath
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

import phonenumbers

from hmdp.protocol.urls import Paths, origin_of

_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
_WINDOW = re.compile(r"([1-9]\d{0,8}) */ *([1-9]\d{0,4})? *(second|minute|hour|day)s?", re.ASCII)
# A page inside an app or an extension, such as capacitor://localhost.
_APP_ORIGIN = re.compile(r"(?!https?:|file:)[a-z][a-z0-9+.-]*://[a-z0-9_.-]+(:\d+)?/?", re.I | re.A)
_TEN_YEARS = 315_360_000
_YES, _NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
PROVIDERS = ("console", "aliyun", "aliyun_auth", "tencent", "twilio", "webhook")


class Window(NamedTuple):
    allowed: int
    seconds: int


class FixedCode(NamedTuple):
    phone: str
    code: str
    last_day: date


def _number(kind: type[int | float], least: float, most: float) -> Callable[[object], float]:
    def parse(value: object) -> float:
        try:
            if least <= (number := kind(str(value))) <= most:
                return number
        except ValueError:
            pass
        raise ValueError(f"must be a {'whole ' * (kind is int)}number from {least} to {most}")

    return parse


def _text(value: object) -> str:
    if not isinstance(value, str | int) or isinstance(value, bool):
        raise ValueError("must be text")
    return str(value).strip()


def _flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in (*_YES, *_NO):
        raise ValueError("must be true or false")
    return word in _YES


def _items(value: object) -> list[str]:
    items = value if isinstance(value, list | tuple) else _text(value).split(",")
    return [text for item in items if (text := _text(item))]


def _windows(value: object) -> tuple[Window, ...]:
    parts = [part.strip() for part in re.split("[;,]", _text(value).lower()) if part.strip()]
    matches = [match for part in parts if (match := _WINDOW.fullmatch(part))]
    if len(matches) != len(parts):
        raise ValueError("must look like 5/hour;10/day, or be empty for no limit")
    return tuple(Window(int(match[1]), int(match[2] or 1) * _UNITS[match[3]]) for match in matches)


def _url(value: object) -> str:
    url = _text(value)
    if url and not re.fullmatch(r"https?://[^\s/?#*]+([/?]\S*)?", url, re.IGNORECASE):
        raise ValueError("must be an address such as https://example.com")
    with suppress(ValueError):  # its message would quote what may be part of a password
        if urlsplit(url).port != 0:
            return url
    raise ValueError("has no valid host and port. Percent-encode any password in it")


def _site(value: object) -> str:
    url = _url(value)
    if not re.fullmatch(r"([a-z]+://[a-z0-9_.:\[\]-]+(/[a-z0-9_.~-]+)*/?)?", url, re.IGNORECASE):
        raise ValueError("must be an ASCII origin, with at most a path after it")
    return url and origin_of(url) + urlsplit(url).path.rstrip("/")


def _origins(value: object) -> tuple[str, ...]:
    return tuple(
        origin_of(each if _APP_ORIGIN.fullmatch(each) else _site(each)) for each in _items(value)
    )


def _web_origins(value: object) -> tuple[str, ...]:
    return tuple(origin_of(_site(each)) for each in _items(value))


def _domain(value: object) -> str:
    domain = _text(value).lower().removeprefix("*").strip(".")
    if not re.fullmatch(r"(([a-z0-9-]+\.)+[a-z][a-z0-9-]*)?", domain):
        raise ValueError("must be an ASCII domain such as example.com, with no scheme or port")
    return domain


def _regions(value: object) -> tuple[str, ...]:
    regions = tuple(dict.fromkeys(item.upper() for item in _items(value)))
    if not regions or not phonenumbers.SUPPORTED_REGIONS.issuperset(regions):
        raise ValueError("must list two-letter regions, such as CN,HK,US")
    return regions


def _some_of(*choices: str) -> Callable[[object], tuple[str, ...]]:
    def parse(value: object) -> tuple[str, ...]:
        chosen = tuple(item.lower() for item in _items(value))
        if not chosen or not set(chosen) <= set(choices):
            raise ValueError(f"must list some of: {', '.join(choices)}")
        return chosen

    return parse


def _key_prefix(value: object) -> str:
    # Braces would choose the Cluster slot, and the prefix goes into SCAN and ACL patterns.
    if re.search(r"[{}*?\[\]\\<>\s]", prefix := _text(value)) or not prefix.isprintable():
        raise ValueError("must look like hmdp:login:token:, with no spaces or any of {}*?[]\\<>")
    return prefix


def one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if (choice := _text(value).lower()) not in choices:
            raise ValueError(f"must be {' or '.join(choices)}")
        return choice

    return parse


def off_without(addon: str) -> Any:
    def parse(value: object) -> None:
        if str(value).strip().lower() not in ("", *_NO):
            raise ValueError(
                f"the add-on {addon} is missing or skipped. Restore it, or turn this off"
            )

    return Annotated[None, parse]


def _folder(value: object) -> str:
    return str(value) if isinstance(value, PurePath) else _text(value)


def _link(value: object) -> str:
    if not re.fullmatch(r"((https?://[^\s/?#]+|/(?![/\\]))\S*)?", link := _text(value), re.I):
        raise ValueError("must be an address such as https://example.com/a, or a path such as /a")
    return link


def _url_prefix(value: object) -> str:
    prefix = f"/{_text(value).strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", prefix, re.ASCII):
        raise ValueError("must be an ASCII path such as /account")
    return prefix


def _public_paths(value: object) -> Paths:
    patterns = []
    for pattern in _items(value):
        if not re.fullmatch(r"/[^*<]*|(/[^*<]*)?/\*\*?", pattern):
            raise ValueError("must list paths such as /about and /shop/*, with a * only at the end")
        # The tutorial's /shop/** opens /shop itself too.
        patterns += [pattern[:-1], pattern[:-3]] if pattern.endswith("**") else [pattern]
    return Paths(patterns)


def _colour(value: object) -> str:
    digits = _text(value).lower().removeprefix("#")
    if not re.fullmatch("([0-9a-f]{3}){0,2}", digits):
        raise ValueError("must be a colour such as #0a7d55")
    return digits and "#" + ("".join(2 * digit for digit in digits) if len(digits) == 3 else digits)


def _path_secret(value: object) -> str:
    if not re.fullmatch(r"([\w~-][\w.~-]*)?", secret := _text(value), re.ASCII):
        raise ValueError("goes into a URL, so use letters and digits, as from openssl rand -hex 24")
    return secret


def _fixed_codes(value: object) -> tuple[FixedCode, ...]:
    entries = []
    for item in _items(unicodedata.normalize("NFKC", ",".join(_items(value)))):
        match = re.fullmatch(r"([^:]+): *(\d{6}) *: *(\d{4})-(\d\d?)-(\d\d?)", item, re.ASCII)
        if not match:
            raise ValueError(
                "must list a phone, six digits and a last day, as phone:code:YYYY-MM-DD"
            )
        phone, code, *day = match.groups()
        entries.append(FixedCode(phone.strip(), code, date(*map(int, day))))
    return tuple(entries)


Text = Annotated[str, _text]
Texts = Annotated[tuple[str, ...], lambda value: tuple(_items(value))]
Flag = Annotated[bool, _flag]
Positive = Annotated[int, _number(int, 1, _TEN_YEARS)]
ZeroOrMore = Annotated[int, _number(int, 0, _TEN_YEARS)]
Retention = Annotated[int, _number(int, 600, _TEN_YEARS)]
Threads = Annotated[int, _number(int, 2, 256)]
Percent = Annotated[int, _number(int, 0, 100)]
Share = Annotated[float, _number(float, 0, 1)]
Timeout = Annotated[float, _number(float, 0.05, 60)]
Windows = Annotated[tuple[Window, ...], _windows]
Url = Annotated[str, _url]
Site = Annotated[str, _site]
Origins = Annotated[tuple[str, ...], _origins]
WebOrigins = Annotated[tuple[str, ...], _web_origins]
Domain = Annotated[str, _domain]
Regions = Annotated[tuple[str, ...], _regions]
KeyPrefix = Annotated[str, _key_prefix]
Environment = Annotated[str, one_of("demo", "production")]
SignUp = Annotated[str, one_of("open", "closed")]
Visibility = Annotated[str, one_of("users", "own")]
PathSecret = Annotated[str, _path_secret]
FixedCodes = Annotated[tuple[FixedCode, ...], _fixed_codes]
Folder = Annotated[str, _folder]
Link = Annotated[str, _link]
UrlPrefix = Annotated[str, _url_prefix]
PublicPaths = Annotated[Paths, _public_paths]
Colour = Annotated[str, _colour]
Providers = Annotated[tuple[str, ...], _some_of(*PROVIDERS)]
TemplateParams = Annotated[tuple[str, ...], _some_of("code", "minutes")]
