import gc
import os
import shutil
import time
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import time_machine
from argon2 import PasswordHasher
from flask import request as flask_request
from flask import request_finished
from hypothesis import settings
from jinja2 import FileSystemBytecodeCache

from hmdp.accounts import passwords
from hmdp.client import Client
from hmdp.core.db import schema
from hmdp.core.db.engine import Database
from hmdp.core.redis import keys
from tests import databases, servers
from tests.support import (
    NO_SEND_LIMITS,
    PHONE,
    Inbox,
    MockService,
    Site,
    console_code,
    new_host,
    run_hmdp,
)
from tests.wechat import WeChat

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
# PyMySQL reads every certificate of the machine for each connection. Tests trust only their own.
os.environ["SSL_CERT_FILE"] = os.devnull

SERVER_FIXTURES = ("standalone", "secured", "sentinel", "cluster", "mariadb", "postgres")
EXTERNAL_FIXTURES = (*SERVER_FIXTURES, "own_redis", "snapshots", "tls", "browser")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Mark a test as `external` if it takes one of those fixtures, or its name as a parameter."""
    for item in items:
        if _takes(item, EXTERNAL_FIXTURES):
            item.add_marker("external")
    items.sort(key=lambda item: _takes(item, ("sentinel", "cluster")))  # idle, these still use CPU
    items.sort(key=lambda item: "who_gets_in" not in item.nodeid)  # the slowest tests start first


def _takes(item, fixtures):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return any(name in fixtures for name in (*item.fixturenames, *parameters))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that was imported
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """Let only an `external` test run a program, and skip it if that is missing, except in CI."""
    servers.programs_allowed = bool(item.get_closest_marker("external"))
    try:
        return (yield)
    except servers.NotInstalledError as missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(missing))


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(autouse=True)
def garbage_waits_for_the_tests_end(request):
    """Freeing earlier tests' applications can take over a second, and so fire a short timeout."""
    is_a_state_machine = "who_gets_in" in request.node.nodeid or "_model.py" in request.node.nodeid
    if not is_a_state_machine:  # those make too much garbage to wait
        gc.disable()
    yield
    gc.enable()


@pytest.fixture(autouse=True)
def no_real_settings(tmp_path, monkeypatch):
    """The developer's own config.py, .env and variables may name a real SMS provider."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("HMDP_", "FLASK_")) or name.lower() in ("http_proxy", "all_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def no_unexpected_500(request):
    """A test that only checks for a refusal would also pass on a crash."""
    crashed = []

    def record(_app, response):
        if response.status_code == 500:
            crashed.append(f"{flask_request.method} {flask_request.path}")

    with request_finished.connected_to(record):
        yield
    if not request.node.get_closest_marker("answers_500"):
        assert crashed == []


@pytest.fixture(autouse=True)
def cheap_password_hashes(request, monkeypatch):
    if not request.node.get_closest_marker("real_hashes"):
        monkeypatch.setattr(passwords, "_argon2", PasswordHasher(1, 8, 1))


@pytest.fixture
def clock():
    with time_machine.travel(time.time(), tick=False) as traveller:
        yield traveller


@pytest.fixture
def stack():
    with ExitStack() as exits:
        yield exits.enter_context


@pytest.fixture
def mock(stack):
    return stack(MockService())


@pytest.fixture
def wechat(stack):
    return stack(WeChat())


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    return servers.certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def standalone(tmp_path_factory):
    with servers.Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def secured(tmp_path_factory, tls):
    with servers.Redis(tmp_path_factory.mktemp("secured"), tls=tls, acl=True) as server:
        yield server


@pytest.fixture(scope="session")
def sentinel(tmp_path_factory, tls):
    with servers.Sentinels(tmp_path_factory.mktemp("sentinel"), tls) as group:
        group.replica.kill()  # so that a busy machine cannot cause a failover between tests
        yield group


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, tls):
    with servers.Cluster(tmp_path_factory.mktemp("cluster"), tls) as group:
        yield group


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    with databases.MariaDB(tmp_path_factory.mktemp("db"), "--innodb-flush-method=nosync") as server:
        yield server


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with databases.Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """A file for each test to copy, which is much quicker than migrating its own."""
    folder = tmp_path_factory.mktemp("migrated")
    db = Database("", str(folder))
    schema.upgrade(db)
    db.close()
    return folder / "hmdp.db"


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def make(request, migrated_sqlite, compiled_templates):
    """Build a Site. `store` names a fixture above.

    "standalone" also brings MariaDB, and "postgres" brings the standalone Redis.
    """
    sites, prepared = [], {}

    def build(store="embedded", *, sender=Inbox, send_limits=False, host=None, **config):
        if store not in prepared:
            prepared[store] = _empty_backend(request, store)
        backend, client = prepared[store]
        config = backend | ({} if send_limits else NO_SEND_LIMITS) | config
        if not config.keys() & {"DATABASE_URL", "INSTANCE_PATH"} and not Path("instance").exists():
            Path("instance").mkdir()
            shutil.copy(migrated_sqlite, "instance")
        site = Site(config, sender and sender(), host)
        site.app.jinja_env.bytecode_cache = compiled_templates
        if client is None and "REDIS_URL" not in config:
            with site.services.store.masters() as masters:
                [client] = masters.values()
        site.redis, site.config = client, config
        sites.append(site)
        return site

    yield build
    for site in sites:
        site.close()
        if site.redis and not request.node.get_closest_marker("plants_keys"):
            _assert_keys_are_governed(site.redis, site.services.settings.token_prefix)


@cache
def _migrated(server):
    """Give the server a database for each test to copy, as `migrated_sqlite` does."""
    db = Database(server.new_database("migrated"), "")
    schema.upgrade(db)
    db.close()
    return server


def _empty_backend(request, store):
    if store == "embedded":
        return {}, None
    server = request.getfixturevalue("standalone" if store == "postgres" else store)
    server.client.flushall()
    backend = {"REDIS_URL": server.url, "REDIS_TIMEOUT": 10}
    if database := {"standalone": "mariadb", "postgres": "postgres"}.get(store):
        backend["DATABASE_URL"] = _migrated(request.getfixturevalue(database)).copy_of("migrated")
    return backend, server.client


def _assert_keys_are_governed(client, token_prefix):
    """Whatever a test did, each key left behind is in the registry and has a TTL."""
    for name in client.scan_iter(count=1000):
        declared = keys.declared(name, token_prefix)
        assert declared, name
        assert client.type(name) in (declared.type, "none"), name
        assert client.ttl(name) != -1, name


@pytest.fixture(params=["embedded", "standalone", "postgres", "secured", "sentinel", "cluster"])
def on_each_store(request, make):
    return partial(make, request.param)


@pytest.fixture(params=["embedded", "standalone", "postgres"])
def on_each_database(request, make):
    return partial(make, request.param)


@pytest.fixture(params=["create_app", "extension"])
def either_way(request, make):
    def build(*store, **config):
        return make(*store, host=new_host() if request.param == "extension" else None, **config)

    return build


@pytest.fixture
def with_wechat(make, wechat):
    return lambda *store, **config: wechat.join(make(*store, **wechat.settings | config))


@pytest.fixture
def site(make):
    return make()


@pytest.fixture(scope="module")
def centre(tmp_path_factory):
    folder = tmp_path_factory.mktemp("centre")
    with servers.serve(folder, **NO_SEND_LIMITS) as server:
        key = run_hmdp("services", "add", "shop", INSTANCE_PATH=folder / "instance").stdout
        with Client(server.url, key, language="en") as client:

            def log_in(phone=PHONE, **options):
                client.send_code(phone)
                return client.login(phone, console_code(server, phone), **options)

            yield SimpleNamespace(server=server, client=client, log_in=log_in)


@pytest.fixture
def own_redis(tmp_path, stack):
    return stack(servers.Redis(tmp_path, config=[servers.DEPLOY / "redis/redis.conf"]))


@pytest.fixture
def snapshots(tmp_path, stack):
    """A Redis that keeps only what SAVE has written, under the released ACL."""
    return stack(servers.Redis(tmp_path, acl=servers.RELEASED / "users.acl"))
