"""Say what a block would cover, before an admin adds it."""

import re
from collections.abc import Callable
from ipaddress import ip_network
from typing import Any, NamedTuple

import phonenumbers
from sqlalchemy import func, select

from hmdp.abuse.blocks import BlockList
from hmdp.accounts import queries as accounts
from hmdp.accounts.models import AccountState, User
from hmdp.admin.search import starting_with
from hmdp.core.phone import is_mainland, name_regions
from hmdp.core.services import Services

_MANY_ACCOUNTS = 100
_WIDE_NETWORK = {4: 16, 6: 32}  # by IP version. Fewer bits than this are many addresses
_NARROW_PREFIX = 3  # digits after the country code, as in +86170


class Coverage(NamedTuple):
    sentences: list[str]
    needs_asking: bool  # because it covers much, or nothing


def coverage_of(services: Services, pattern: str, language: str, own_address: str = "") -> Coverage:
    """Describe a pattern from `canonical_pattern`, with the accounts and admins that it hits."""

    def say(name: str, **details: Any) -> str:
        return services.texts.translate(language, f"block.{name}", **details)

    block = BlockList()
    block.replace([pattern], 0)
    if pattern.startswith("+"):
        return _of_prefix(services, pattern, language, say, block)
    network, is_own = ip_network(pattern), block.covers_address(own_address)
    sentences = [say("network", first=network[0], last=network[-1])]
    is_wide = network.prefixlen < _WIDE_NETWORK[network.version]
    return Coverage(sentences + [say("own_network")] * is_own, is_own or is_wide)


def _of_prefix(
    services: Services, prefix: str, language: str, say: Callable[..., str], block: BlockList
) -> Coverage:
    codes = {r: f"+{phonenumbers.country_code_for_region(r)}" for r in services.settings.regions}
    hit = {
        r: code for r, code in codes.items() if prefix.startswith(code) or code.startswith(prefix)
    }
    if not hit or re.match(r"\+86[^1]", prefix):  # every mainland mobile begins with 1
        sentences = [say("nothing", prefix=prefix)]
        if "CN" in codes and re.match(r"\+1[3-9]", prefix):
            sentences.append(say("guess", guess=f"+86{prefix[1:]}"))
        return Coverage(sentences, needs_asking=True)
    digits, where = prefix[max(map(len, hit.values())) :], name_regions(list(hit), language)
    sentences = [
        say("prefix", where=where, digits=digits) if digits else say("region", where=where)
    ]

    # Mainland numbers are stored without their +86.
    covers_mainland = is_mainland(prefix) or "+86".startswith(prefix)
    starts = [prefix, prefix[3:] or "1"] if covers_mainland else [prefix]
    counts = (select(func.count()).select_from(starting_with(each).subquery()) for each in starts)
    users = sum(services.db.read(query, scan=True)[0][0] for query in counts)
    admins = accounts.ACCOUNTS.with_only_columns(User.phone).where(AccountState.is_admin)
    hits_an_admin = any(
        block.covers_phone(phone) for (phone,) in services.db.read(admins, scan=True)
    )
    sentences += [say("accounts", count=f"{users:,}"), *[say("admins")] * hits_an_admin]
    is_much = len(digits) < _NARROW_PREFIX or users >= _MANY_ACCOUNTS or hits_an_admin
    return Coverage(sentences, is_much)
