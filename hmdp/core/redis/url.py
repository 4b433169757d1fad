"""From REDIS_URL to a topology."""

import re
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from hmdp.core.redis.cluster import Cluster
from hmdp.core.redis.sentinel import Sentinel
from hmdp.core.redis.topology import (
    Address,
    Node,
    Standalone,
    Topology,
    for_application,
    node_at,
    pooled_node,
)
from hmdp.core.settings import Settings, SettingsError

_URL_FORMS = (
    "redis://host:port/db, rediss://…, unix:///path, redis+sentinel://host:port,host:port/service "
    "or redis+cluster://host:port,host:port, with any @ : / ? # % in a password percent-encoded"
)
# Without these options, each connection sends CLIENT SETINFO, which our ACL refuses.
_NO_SETINFO: dict[str, Any] = (
    {"driver_info": None} if redis.VERSION >= (7, 4, 1) else {"lib_name": "", "lib_version": ""}
)


def topology_for(settings: Settings) -> Topology:
    if not settings.redis_url:
        import fakeredis  # slow to import, and only the demo needs it

        server = fakeredis.FakeServer()
        connect = partial(fakeredis.FakeRedis, server=server, decode_responses=True, protocol=2)
        ours = connect(encoding_errors="replace", max_connections=2**16)
        return Standalone(Node(ours, settings.redis_timeout), connect())
    try:
        return _from_url(settings)
    except (ValueError, TypeError, redis.RedisError):
        # The URL holds a password, so neither it nor the parser's message is shown.
        raise SettingsError(f"Bad setting REDIS_URL: write it as {_URL_FORMS}.") from None


def _from_url(settings: Settings) -> Topology:
    # This avoids urlsplit, which in newer Pythons refuses a host list with an IPv6 address.
    if "@" in settings.redis_url.partition("?")[2].partition("=")[0]:
        raise ValueError("a ? in the password, whose start would be shown as the address")
    common = _NO_SETINFO | {
        "decode_responses": True,
        "encoding_errors": "replace",
        "protocol": 2,
        "socket_timeout": settings.redis_timeout,
        "socket_connect_timeout": settings.redis_timeout,
        "max_connections": settings.redis_max_connections,
        # A retry after a timeout would run a script twice.
        "retry": Retry(NoBackoff(), 0),
    }
    many = re.fullmatch(
        r"(rediss?)\+(sentinel|cluster)://([^/?#]*@)?([^/?#@]+)/?([^?#]*)\??([^#]*)",
        settings.redis_url,
    )
    if many is None:
        options = common | _parse(settings.redis_url)
        pool = redis.ConnectionPool(**for_application(options))
        return Standalone(pooled_node(options), redis.Redis(connection_pool=pool))

    scheme, kind, credentials, hosts, path, query = many.groups("")
    addresses = [_address(host, 26379 if kind == "sentinel" else 6379) for host in hosts.split(",")]
    parameters = dict(parse_qsl(query))
    sentinel_login = {
        name: parameters.pop(f"sentinel_{name}", None) for name in ("username", "password")
    }
    options = common | _parse(f"{scheme}://{credentials}?{urlencode(parameters)}")
    if kind == "cluster":
        if path not in ("", "0"):
            raise ValueError("a Cluster has one database")
        return Cluster(addresses, options)

    service, _, database = path.partition("/")
    if not service:
        raise ValueError("no service")
    quick = settings.redis_timeout / 4
    asking = options | sentinel_login | {"socket_timeout": quick, "socket_connect_timeout": quick}
    sentinels = [node_at(address, asking | {"db": 0}) for address in addresses]
    return Sentinel(sentinels, unquote(service), {"db": int(database or 0)} | options)


def _parse(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    # redis-py would take a mistyped database number for database 0.
    if parts.fragment or (parts.scheme != "unix" and not re.fullmatch(r"/?\d*", parts.path)):
        raise ValueError("not a database number")
    return dict(parse_url(url))


def _address(host_and_port: str, default_port: int) -> Address:
    parts = urlsplit(f"//{host_and_port.strip()}")
    if not parts.hostname:
        raise ValueError("no host")
    return parts.hostname, parts.port or default_port
