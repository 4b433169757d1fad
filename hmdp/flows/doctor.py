"""Check an installation, and give the cure for each problem."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from hmdp import database
from hmdp.errors import Unavailable
from hmdp.services import Services
from hmdp.settings import Settings
from hmdp.store import health
from hmdp.store.connection import describe

OLDEST_REDIS = (7, 0)
SLOW_MS = 10


class Check(NamedTuple):
    result: Literal["ok", "note", "problem"]
    text: str


def examine(services: Services) -> Iterator[Check]:
    yield from _settings(services.settings)
    yield from (Check("problem", gap) for gap in services.providers.gaps())
    yield _migrations()
    if not (url := services.settings.redis_url):
        yield Check("note", "The store is embedded. Set REDIS_URL to keep and share sessions.")
        return
    try:
        with services.store.masters() as masters:
            for name, master in masters.items():
                yield from (
                    Check(result, f"{name}: {text}") for result, text in _redis(master, url)
                )
        forbidden = health.forbidden_commands(services.store)
    except Unavailable as failure:
        cause = describe(failure.__cause__ or failure)
        yield Check("problem", f"Redis cannot be used ({cause}). Check REDIS_URL and the server.")
        return
    grant = " ".join(f"+{name.lower()}" for name in forbidden)
    yield _check(
        not forbidden,
        "The Redis ACL allows every command that we need.",
        f"The Redis ACL forbids commands or keys. Run: ACL SETUSER <user> ~login:* {grant}",
    )


def _check(passed: bool, good: str, bad: str) -> Check:
    return Check("ok", good) if passed else Check("problem", bad)


def _settings(settings: Settings) -> Iterator[Check]:
    yield Check("ok", f"The settings are valid for ENV={settings.env}.")
    if settings.is_demo:
        return
    if not settings.limit_send_site:
        yield Check("problem", "Nothing bounds the SMS bill. Set LIMIT_SEND_SITE.")
    if not settings.limit_guess_phone:
        yield Check("problem", "Guesses at a phone are unlimited. Set LIMIT_GUESS_PHONE.")
    if not settings.public_url.startswith("https:"):
        yield Check("note", "PUBLIC_URL is not https, so tokens travel in the clear.")


def _migrations() -> Check:
    try:
        with database.or_unavailable():
            is_current = not database.needs_upgrade()
    except Unavailable:
        return Check(
            "problem", "The database cannot be reached. Check DATABASE_URL and the server."
        )
    return _check(is_current, "The database is migrated.", database.NEEDS_UPGRADE)


def _redis(master: Any, url: str) -> Iterator[Check]:
    latency = health.latency_ms(master)
    yield _check(
        latency < SLOW_MS,
        f"latency is {latency:.2f} ms.",
        f"latency is {latency:.0f} ms, paid by every request. Move Redis closer, or read SLOWLOG.",
    )
    # INFO rather than CONFIG, which managed servers forbid far more often.
    info = health.if_allowed(master.info) or {}
    yield from (Check("problem", text) for text in _unfit_to_serve(info, url))
    if version := str(info.get("valkey_version") or info.get("redis_version", "")):
        is_recent = tuple(map(int, version.split(".")[:2])) >= OLDEST_REDIS
        yield _check(
            is_recent, f"version is {version}.", f"version {version} is untested. Upgrade to 7."
        )
    else:
        yield _unchecked("the version")
    if "aof_enabled" in info:
        yield _check(
            bool(info["aof_enabled"]),
            "AOF is on.",
            "AOF is off, so a restart loses logins and revives logouts. Set: appendonly yes",
        )
    else:
        yield _unchecked("AOF")
    if policy := info.get("maxmemory_policy"):
        yield _check(
            policy == "noeviction",
            "the eviction policy is noeviction.",
            f"the eviction policy {policy} can drop limits and indexes. "
            "Set: maxmemory-policy noeviction",
        )
    else:
        yield _unchecked("the eviction policy")
    config = health.if_allowed(lambda: master.config_get("appendfsync"))
    if not config:
        yield _unchecked("appendfsync, as CONFIG is forbidden")
    elif config["appendfsync"] == "no":
        yield Check("problem", "the AOF is never synced. Set: appendfsync everysec")


def _unfit_to_serve(info: dict[str, Any], url: str) -> Iterator[str]:
    scheme = url.partition(":")[0]
    if info.get("role", "master") != "master":
        yield "this is a replica. Point REDIS_URL at the master, or at its Sentinels."
    if info.get("cluster_enabled") and "cluster" not in scheme:
        yield "this is a Cluster node. Begin REDIS_URL with redis+cluster://."
    if "sentinel" in scheme and info.get("connected_slaves") == 0:
        yield "no replica is connected, so there is no failover. Check replicaof and masterauth."
    if 0 < info.get("maxmemory", 0) * 0.9 < info.get("used_memory", 0):
        yield "memory is over 90% full, and at 100% logins stop. Raise maxmemory."


def _unchecked(what: str) -> Check:
    return Check("note", f"could not check {what}. Look it up in your provider's console.")
