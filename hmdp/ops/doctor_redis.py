"""`doctor`'s checks of Redis."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from hmdp.core.errors import Unavailable
from hmdp.core.redis import keys
from hmdp.core.services import Services
from hmdp.core.user_text import describe
from hmdp.ops import redis_health as health
from hmdp.ops.self_test import run_self_test

OLDEST_REDIS = (3, 2)
SLOW_MS = 10


class Check(NamedTuple):
    """One line of `doctor`'s report."""

    result: Literal["ok", "note", "problem"]
    text: str


def check(passed: bool, good: str, bad: str) -> Check:
    return Check("ok", good) if passed else Check("problem", bad)


class RedisChecks(list[Callable[[], Iterable[Check]]]):
    """What add-ons tell `doctor`, once Redis has passed its checks."""


def examine_redis(services: Services) -> Iterator[Check]:
    if not (url := services.settings.redis_url):
        yield Check("note", "The store is embedded. Set REDIS_URL to keep and share sessions.")
        return
    try:
        with services.store.masters() as masters:
            for name, master in masters.items():
                yield from (Check(kind, f"{name}: {text}") for kind, text in _server(master, url))
        yield (acl := _acl(services))
        if acl.result == "ok":
            yield _scripts(services)
            for checks in services[RedisChecks]:
                yield from checks()
    except Unavailable as failure:
        cause = describe(failure.__cause__ or failure)
        yield Check("problem", f"Redis cannot be used ({cause}). Check REDIS_URL and the server.")


def _acl(services: Services) -> Check:
    prefix = services.settings.token_prefix
    patterns = keys.acl_patterns(prefix)
    forbidden = health.forbidden_commands(services.store)
    grant = " ".join([patterns, *(f"+{name.lower()}" for name in forbidden)])
    return check(
        not forbidden and health.may_use_sessions(services.store, prefix),
        f"The Redis ACL allows every command that we need, on {patterns}",
        "The Redis ACL forbids commands or keys. Follow this cure with ACL SAVE, so that it "
        f"outlasts a restart. Run: ACL SETUSER <user> {grant}",
    )


def _scripts(services: Services) -> Check:
    try:
        went_right = run_self_test(services)
    except Unavailable as failure:
        if not health.is_a_refusal_of_scripts(failure):
            raise
        return Check(
            "problem",
            f"Redis refuses our scripts ({describe(failure.__cause__ or failure)}). A managed "
            "proxy may be checking them: on Aliyun Tair, set the parameter script_check_enable "
            "to 0. Elsewhere, allow Lua scripts or connect to Redis without the proxy.",
        )
    return check(
        went_right,
        "Redis runs our scripts for a whole login.",
        "Our scripts give wrong answers on this server. Use Redis or Valkey.",
    )


def _server(master: Any, url: str) -> Iterator[Check]:
    # INFO is used where it can be, since managed servers forbid CONFIG far more often.
    latency, info = health.latency_ms(master), health.if_allowed(master.info) or {}
    config = health.if_allowed(lambda: master.config_get("appendfsync")) or {}
    yield check(
        latency < SLOW_MS,
        f"latency is {latency:.2f} ms.",
        f"latency is {latency:.0f} ms, paid by every request. Move Redis closer, or read SLOWLOG.",
    )
    yield from (Check("problem", text) for text in _unfit_to_serve(info, url))
    if version := str(info.get("valkey_version") or info.get("redis_version", "")):
        too_old = f"version {version} is older than 3.2. Upgrade."
        is_supported = tuple(map(int, version.split(".")[:2])) >= OLDEST_REDIS
        yield check(is_supported, f"version is {version}.", too_old)
    else:
        yield _unchecked("the version")
    if "aof_enabled" in info:
        is_off = "AOF is off, so a restart loses logins and revives logouts. Set: appendonly yes"
        yield check(bool(info["aof_enabled"]), "AOF is on.", is_off)
    else:
        yield _unchecked("AOF")
    if policy := info.get("maxmemory_policy"):
        cure = "Set: maxmemory-policy noeviction"
        evicts = f"the eviction policy {policy} can drop limits and indexes. {cure}"
        yield check(policy == "noeviction", "the eviction policy is noeviction.", evicts)
    else:
        yield _unchecked("the eviction policy")
    if "appendfsync" not in config:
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
