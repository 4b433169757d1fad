"""The SMS that tells of a login from a new network."""

from tests.servers import eventually
from tests.support import PHONE


def test_new_network_alerts(make, clock):
    site = make(NEW_IP_ALERT=True)

    def alerts_after(*addresses):
        for address in addresses:
            site.login(ip=address)
        site.wait_for_the_outbox()
        return len(site.inbox.to(PHONE, "alert"))

    assert alerts_after("2001:db8::1", "2001:db8::2", "127.0.0.1") == 0
    assert alerts_after("203.0.113.7") == 1
    assert "203.0.113.7" in site.inbox.to(PHONE, "alert")[0].text
    assert alerts_after("198.51.100.9") == 1
    clock.shift(3600)
    assert alerts_after("203.0.113.7") == 1
    assert alerts_after("192.0.2.1") == 2


def test_alerts_stay_within_the_sites_budget(make):
    site = make(NEW_IP_ALERT=True, LIMIT_SEND_SITE="2/day")
    key = site.service_key()
    for address in ("203.0.113.7", "198.51.100.9"):
        site.login(ip=address)
    eventually(lambda: 'refusals_total{limit="send_site"} 1' in site.get("/metrics", key).text)
    assert site.inbox.to(PHONE, "alert") == []
