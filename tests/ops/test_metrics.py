"""/metrics, and the alert rules that read it."""

import re
import subprocess
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests import servers
from tests.servers import DEPLOY
from tests.support import PHONE, at_once, log_in_over_http, me_over_http, run_hmdp

RULES = DEPLOY / "prometheus/alerts.yml"


def total(text, name, **labels):
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return sum(s.value for s in samples if s.name == name and s.labels.items() >= labels.items())


def test_metrics_add_up_across_workers(tmp_path, stack, standalone):
    standalone.client.flushall()
    server = stack(servers.serve(tmp_path, 2, REDIS_URL=standalone.url))
    key = run_hmdp("services", "add", "prometheus", "--scope", "metrics").stdout.splitlines()[-1]
    token = log_in_over_http(server)
    at_once([lambda: me_over_http(server, token)] * 40)
    requests.post(f"{server.url}/user/code?phone={PHONE}")
    for number in range(5):
        requests.request("PURGE", f"{server.url}/unknown-{number}")
    assert requests.get(f"{server.url}/metrics").status_code == 401

    for _ in range(4):
        text = requests.get(
            f"{server.url}/metrics", headers={"Authorization": f"Bearer {key}"}
        ).text
        count = "hmdp_request_duration_seconds_count"
        assert total(text, count, route="/user/me", status="200") == 40
        assert total(text, count, route="unmatched", method="other") == 5
        assert total(text, "hmdp_sms_sends_total", provider="console", outcome="accepted") == 1
        assert total(text, "hmdp_logins_total", outcome="ok") == 1
        assert total(text, "hmdp_limit_refusals_total", limit="cooldown") == 1
        assert total(text, "hmdp_online_users") == total(text, "hmdp_redis_up") == 1
        assert 'hmdp_limit_refusals_total{limit="send_site"} 0.0' in text
    assert total(text, "hmdp_redis_keys") == standalone.client.dbsize()


@pytest.mark.parametrize("store", ["secured", "cluster"])
def test_every_metric_in_the_rules_is_exported_before_its_first_event(make, mock, store):
    site = make(store)
    site.command("webhooks", "add", "crm", mock.url)
    exported = site.get("/metrics", site.service_key()).text
    for series in (
        'limit_refusals_total{limit="send_site"}',
        'sms_sends_total{outcome="refused",provider="custom"}',
        'logins_total{method="code",outcome="wrong_code"}',
        'redis_errors_total{kind="TimeoutError"}',
        'request_duration_seconds_count{method="GET",route="/user/me",status="503"}',
    ):
        assert f"hmdp_{series} 0.0" in exported
    names = set(re.findall(r"hmdp_\w+", RULES.read_text()))
    assert [name for name in names if not re.search(rf"^{name}[{{ ]", exported, re.M)] == []


@pytest.mark.external
def test_promtool_accepts_the_rules_and_they_fire():
    promtool = servers.program("promtool")
    for arguments in (
        ("check", "rules", RULES),
        ("test", "rules", Path(__file__).with_name("alerts.yml")),
    ):
        result = subprocess.run([promtool, *arguments], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
