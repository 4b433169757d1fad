"""Real servers on loopback, for the tests and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.ports import free_port

PROJECT = Path(__file__).resolve().parent.parent
DEPLOY = PROJECT / "deploy"
RELEASED = PROJECT / "tests/released"
HMDP = [sys.executable, "-m", "hmdp"]
REDIS_SERVER = os.environ.get("TEST_REDIS_SERVER", "redis-server")
programs_allowed = True  # False during a test of `make test`, which must need only Python


class NotInstalledError(Exception):
    pass


def program(name):
    assert programs_allowed, f"This test runs {name}, so it needs @pytest.mark.external."
    folders = [os.environ["PATH"], "/usr/sbin", Path(sys.executable).parent]
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return found
    raise NotInstalledError(f"{name} is not installed")


def node(script):
    """The command that runs a script in tests/node, with the packages that are installed there."""
    if not (PROJECT / "tests/node/node_modules/hmdp").exists():
        raise NotInstalledError("the packages of tests/node are not installed")
    return [program("node"), PROJECT / "tests/node" / script]


def eventually(condition, seconds=30, ignoring=(OSError, redis.RedisError)):
    """Wait for another process or thread, whose clock a test cannot move."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*ignoring):
            if result := condition():
                return result
        time.sleep(0.02)
    raise TimeoutError(f"still not true after {seconds} s")


def environment(settings):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("HMDP_")}
    ours = {f"HMDP_{name}": str(value) for name, value in settings.items()}
    return clean | ours | {"PYTHONPATH": str(PROJECT)}


class Process:
    user = None

    def __init__(self, command, folder, port, env=None):
        self.command, self.folder, self.port, self.env = list(map(str, command)), folder, port, env
        self.url = f"http://127.0.0.1:{port}"
        self._log = folder / f"{port}.log"
        folder.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.env,
                user=self.user,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            eventually(lambda: self.process.poll() is not None or self.is_ready(), 120)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.kill()
            raise

    def is_ready(self):
        socket.create_connection(("127.0.0.1", self.port), 1).close()
        return True

    @property
    def log(self):
        return self._log.read_text()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)  # its threads do not all stop at once

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class WebServer(Process):
    def is_ready(self):
        with socket.create_connection(("127.0.0.1", self.port), 5) as connection:
            connection.sendall(b"GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n")
            return connection.recv(4) == b"HTTP"


def serve(folder, workers=1, port=None, application="", **settings):
    """`application` names a module that calls Hmdp(app)."""
    port = port or free_port()
    hmdp = [sys.executable, "-m", "flask", "--app", application, "hmdp"] if application else HMDP
    command = [*hmdp, "serve", "--port", port, "--workers", workers]
    server = WebServer(command, folder, port, environment({"ENV": "demo"} | settings))
    eventually(lambda: server.log.count("Started worker") >= workers)
    return server


def certificate(folder):
    """A self-signed certificate for loopback: (certificate, key)."""
    cert, key = folder / "fullchain.pem", folder / "privkey.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,IP:::1", "-out", cert, "-keyout", key]
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    return cert, key


class Redis(Process):
    """With `tls`, it speaks TLS only. `acl` is a file of users, or True for the shipped one."""

    def __init__(
        self, folder, *options, config=(), tls=None, acl=False, password=None, version=None
    ):
        port = free_port()
        login = (
            {"username": "admin", "password": "change-me-admin"} if acl else {"password": password}
        )
        secure = {"ssl": True, "ssl_ca_certs": str(tls[0])} if tls else {}
        self.access = {"decode_responses": True, "protocol": 2, **login, **secure}
        self.client = redis.Redis("127.0.0.1", port, retry=Retry(NoBackoff(), 0), **self.access)
        server = program(f"redis-server-{version}" if version else REDIS_SERVER)
        command = [server, *config, *options, "--bind", "127.0.0.1"]
        command += ["--port", 0 if tls else port]
        if "--sentinel" not in options:
            command += ["--save", "", "--repl-diskless-sync-delay", 0]
        if tls:
            command += ["--tls-port", port, "--tls-cert-file", tls[0], "--tls-key-file", tls[1]]
            command += ["--tls-ca-cert-file", tls[0], "--tls-auth-clients", "no"]
            command += ["--tls-replication", "yes", "--tls-cluster", "yes"]
        if acl:
            (folder / str(port)).mkdir(parents=True)
            shutil.copy(DEPLOY / "redis/users.acl" if acl is True else acl, folder / str(port))
            command += ["--aclfile", "users.acl", "--include", DEPLOY / "redis/replication.conf"]
        super().__init__(command, folder / str(port), port)
        self.url = _url("", [self], "/0", tls, acl)

    def is_ready(self):
        return self.client.ping()

    def crash(self):
        """Come back with only what is on disk."""
        self.kill()
        self.start()

    def fall_behind(self):
        """As a replica: get none of the master's writes from now on."""
        self.client.config_set("masterauth", "wrong")
        self.client.execute_command("CLIENT", "KILL", "TYPE", "master")

    def catch_up(self):
        self.client.config_set("masterauth", "change-me-admin")

    def cluster(self, *arguments):
        return self.client.execute_command("CLUSTER", *arguments)


def _url(kind, servers, path, tls, acl, *parameters):
    hosts = ",".join(f"127.0.0.1:{server.port}" for server in servers)
    query = "&".join([*parameters, *([f"ssl_ca_certs={tls[0]}"] if tls else [])])
    login = "hmdp:change-me-hmdp@" if acl else ""
    return f"redis{'s' if tls else ''}{kind}://{login}{hosts}{path}?{query}".rstrip("?")


class Group:
    def __enter__(self):
        self.members = []
        try:
            self.form()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __init__(self, folder, tls=None):
        self.folder, self.tls = folder, tls

    def add(self, *options, **more):
        self.members.append(Redis(self.folder, *options, tls=self.tls, **more))
        return self.members[-1]

    def __exit__(self, *_):
        for member in self.members:
            member.kill()


class Sentinels(Group):
    """A master, a replica, and three Sentinels run from deploy/redis/sentinel.conf."""

    def form(self):
        self.master = self.add(acl=True)
        self.replica = self.add("--replicaof", "127.0.0.1", self.master.port, acl=True)
        eventually(lambda: self.replica.client.info()["master_link_status"] == "up")
        text = (DEPLOY / "redis/sentinel.conf").read_text()
        text = text.replace("10.0.0.1 6379", f"127.0.0.1 {self.master.port}")
        text = text.replace("hmdp 5000", "hmdp 1500").replace("hmdp 15000", "hmdp 4000")
        self.sentinels = []
        for number in range(3):
            (config := self.folder / f"sentinel{number}.conf").write_text(text)
            options = {"config": [config], "password": "change-me-sentinel"}
            self.sentinels.append(self.add("--sentinel", **options))
        secret = "sentinel_password=change-me-sentinel"
        self.url = _url("+sentinel", self.sentinels, "/hmdp", self.tls, True, secret)
        self.client = self.master.client

    def wait_until_able_to_fail_over(self):
        def is_able(sentinel):
            state = sentinel.client.sentinel_master("hmdp")
            replicas = sentinel.client.sentinel_slaves("hmdp")
            return state["num-other-sentinels"] == 2 and replicas[0]["master-link-status"] == "ok"

        eventually(lambda: all(map(is_able, self.sentinels)), ignoring=(IndexError,))

    def wait_until_all_name(self, master):
        def names_it(sentinel):
            return sentinel.client.sentinel_master("hmdp")["port"] == master.port

        eventually(lambda: all(map(names_it, self.sentinels)))

    def never_fail_over_unasked(self):
        for sentinel in self.sentinels:
            sentinel.client.sentinel_set("hmdp", "down-after-milliseconds", 60_000)


class Cluster(Group):
    def form(self):
        for slots in ((0, 5460), (5461, 10922), (10923, 16383)):
            node = self._join()
            node.cluster("ADDSLOTSRANGE", *slots)
        eventually(lambda: all(map(self._is_whole, self.members)))
        self.url = _url("+cluster", self.members, "", self.tls, True)
        self.client = redis.RedisCluster("127.0.0.1", node.port, **node.access)

    def add_replica(self, master):
        replica = self._join()
        eventually(lambda: replica.cluster("REPLICATE", master.cluster("MYID")))
        for member in self.members:
            eventually(lambda member=member: "slave" in member.cluster("NODES"))
        eventually(lambda: replica.client.info()["master_link_status"] == "up")
        return replica

    def _join(self):
        bus = free_port()
        options = f"--cluster-enabled yes --cluster-port {bus} --cluster-node-timeout 2000"
        node = self.add(*options.split(), "--cluster-require-full-coverage", "no", acl=True)
        self.members[0].cluster("MEET", "127.0.0.1", node.port, bus)
        return node

    @staticmethod
    def _is_whole(node):
        info = node.cluster("INFO")
        return "cluster_state:ok" in info and "cluster_slots_ok:16384" in info


def nginx(folder, example, port, replacements):
    """Run a file from deploy/nginx, with only its addresses and paths replaced."""
    text = (DEPLOY / "nginx" / example).read_text()
    for old, new in replacements.items():
        assert old in text, old
        text = text.replace(old, str(new))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {temporary}\n{text}\n}}"
    )
    command = [program("nginx"), "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]
    return Process(command, folder, port)
