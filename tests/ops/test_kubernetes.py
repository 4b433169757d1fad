"""deploy/kubernetes: its manifests, and its start script on real Redis servers and Sentinels."""

import os
import subprocess
from functools import partial
from pathlib import Path

import pytest
import redis
import yaml
from kubernetes_validate import validate
from kubernetes_validate.utils import ValidationError, latest_version

from tests import servers
from tests.servers import eventually
from tests.support import OTHER_PHONE, log_in_over_http, me_over_http

pytestmark = pytest.mark.external
BASE = servers.DEPLOY / "kubernetes"
PASSWORD = "0123abcd"


@pytest.fixture(scope="module")
def built():
    text = subprocess.check_output([servers.program("kustomize"), "build", BASE])
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def pod_of(workload):
    return workload["spec"]["template"]


@pytest.mark.parametrize("version", ["1.30", latest_version()])
def test_the_manifests_fit_the_schemas(built, version):
    for each in built.values():
        assert version.startswith(validate(each, version, strict=True))
    misspelt = built["Service", "hmdp"] | {"spec": {"prots": []}}
    with pytest.raises(ValidationError):
        validate(misspelt, version, strict=True)


def test_each_service_and_budget_selects_its_own_pods_alone(built):
    pods = {
        name: pod_of(each)
        for (_, name), each in built.items()
        if "template" in each.get("spec", ())
    }
    for kind in ("Service", "PodDisruptionBudget"):
        for name in ("hmdp", "hmdp-redis"):
            selector = built[kind, name]["spec"]["selector"]
            wanted = selector.get("matchLabels", selector).items()
            assert [
                n for n, pod in pods.items() if pod["metadata"]["labels"].items() >= wanted
            ] == [name]


def test_the_redis_pods_roll_with_a_pause_that_needs_no_min_ready_seconds(built):
    probe = pod_of(built["StatefulSet", "hmdp-redis"])["spec"]["containers"][1]["readinessProbe"]
    assert (probe["successThreshold"] - 1) * probe["periodSeconds"] >= 15


class Container(servers.Process):
    def __init__(self, role, folder, address, port, env):
        self.client = redis.Redis(
            address, port, password=PASSWORD, decode_responses=True, protocol=2, retry=None
        )
        super().__init__(
            ["sh", BASE / "start-redis.sh", role], folder, port, env | {"BIND": address}
        )

    def is_ready(self):
        return True  # Redis waits for another pod, so `start_all` does the waiting


class Pods:
    """Each has a loopback address of its own. nss_wrapper stands in for the cluster's DNS."""

    def __init__(self, folder, stack):
        library = next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None)
        if library is None:
            raise servers.NotInstalledError("libnss-wrapper is not installed")
        self.folder, self.stack, self.redis, self.sentinels = folder, stack, {}, {}
        self.ports = {"REDIS_PORT": servers.free_port(), "SENTINEL_PORT": servers.free_port()}
        self.dns = {"LD_PRELOAD": str(library), "NSS_WRAPPER_HOSTS": str(folder / "hosts")}
        self.dns["NSS_WRAPPER_DISABLE_DEEPBIND"] = "1"  # Redis has an allocator of its own
        self.addresses = {number: f"127.0.0.{10 + number}" for number in range(3)}

    def start(self, number, role):
        lines = (f"{address} hmdp-redis-{n}.hmdp-redis\n" for n, address in self.addresses.items())
        (self.folder / "hosts.new").write_text("".join(lines))
        (self.folder / "hosts.new").replace(self.folder / "hosts")
        env = os.environ | self.dns | {name: str(port) for name, port in self.ports.items()}
        env |= {"POD_NAME": f"hmdp-redis-{number}", "REDISCLI_AUTH": PASSWORD}
        env["DOWN_AFTER_MS"] = "1500"
        place = self.folder / f"pod{number}", self.addresses[number]
        running = self.redis if role == "redis" else self.sentinels
        running[number] = self.stack(
            Container(role, *place, self.ports[f"{role.upper()}_PORT"], env)
        )

    def start_all(self):
        for number in range(3):
            self.start(number, "redis")
            self.start(number, "sentinel")
            # Or it would look for replicas only every ten seconds.
            sentinel = self.sentinels[number].client
            eventually(partial(sentinel.execute_command, "SENTINEL", "DEBUG", "info-period", 300))
        eventually(lambda: all(each.client.ping() for each in self.redis.values()))

    def kill(self, number):
        self.redis.pop(number).kill()
        self.sentinels.pop(number).kill()

    def masters_named(self):
        return {each.client.sentinel_master("hmdp")["ip"] for each in self.sentinels.values()}

    def are_settled(self):
        def knows_all(sentinel):
            links = [each["master-link-status"] for each in sentinel.sentinel_slaves("hmdp")]
            return len(sentinel.sentinel_sentinels("hmdp")) == 2 and links == ["ok", "ok"]

        return all(knows_all(each.client) for each in self.sentinels.values())


def test_hmdp_follows_sentinels_that_announce_host_names(built, tmp_path, stack, monkeypatch):
    pods = Pods(tmp_path, stack)
    pods.start_all()
    [container] = pod_of(built["Deployment", "hmdp"])["spec"]["containers"]
    [url] = (each["value"] for each in container["env"] if each["name"] == "HMDP_REDIS_URL")
    url = url.replace("$(REDIS_PASSWORD)", PASSWORD)
    url = url.replace(".hmdp-redis", f".hmdp-redis:{pods.ports['SENTINEL_PORT']}")
    with monkeypatch.context() as inside_the_cluster:
        for name, value in pods.dns.items():
            inside_the_cluster.setenv(name, value)
        node = stack(servers.serve(tmp_path, REDIS_URL=url, REDIS_TIMEOUT=5))
    token = log_in_over_http(node)
    eventually(pods.are_settled, 60)
    eventually(lambda: all(r.client.exists(f"login:token:{token}") for r in pods.redis.values()))
    assert pods.masters_named() == {"hmdp-redis-0.hmdp-redis"}

    pods.kill(0)
    eventually(lambda: "hmdp-redis-0.hmdp-redis" not in pods.masters_named(), 60)
    eventually(lambda: me_over_http(node, token).ok)
    later = log_in_over_http(node, OTHER_PHONE)

    # The pod that missed the failover comes back first, and all have new addresses.
    pods.kill(1)
    pods.kill(2)
    pods.addresses = {number: f"127.0.0.{20 + number}" for number in range(3)}
    pods.start_all()
    eventually(lambda: all(r.client.exists(f"login:token:{later}") for r in pods.redis.values()))
    assert pods.redis[0].client.info()["role"] == "slave"
    eventually(lambda: me_over_http(node, later).ok)
