"""The ip_access filter."""

import pytest

from support.guards import BEHIND_PROXY, FORBIDDEN, forwarded_for, guarded
from support.listeners import listener
from support.ports import has_ipv6_loopback

OFFICE = guarded("office", "ip_access", 'allow = ["10.0.0.0/8", "192.0.2.7", "2001:db8::/33"]',
                 'deny = ["10.9.0.0/17", "2001:db8:9::/48"]')
BANNED = guarded("banned", "ip_access", 'deny = ["10.9.0.0/17"]')


def test_deny_wins_over_allow_to_the_last_address(gateway, admin):
    gateway.start(OFFICE + BANNED + BEHIND_PROXY + admin.table)
    inside = ["10.0.0.0", "10.255.255.255", "10.8.255.255", "10.9.128.0", "192.0.2.7", "::ffff:10.0.0.1",
              "2001:db8::1", "2001:db8:7fff:ffff::1"]
    denied = ["10.9.0.0", "10.9.127.255", "::ffff:10.9.0.1"]
    outside = ["9.255.255.255", "11.0.0.0", "192.0.2.8", "2001:db8:8000::", "2001:db8:9::1", "a00::1"]
    client, everyone = gateway.http1(), inside + denied + outside

    def passing(target):
        return [address for address in everyone if client.get(target, forwarded_for(address)).status == 200]

    assert passing("/office") == inside
    assert passing("/banned") == inside + outside
    metrics = admin.wait_for(len(everyone), "filter_requests_total", filter="office", type="ip_access")
    assert metrics.by("outcome", "filter_requests_total", filter="office") == {
        "passed": len(inside), "denied": len(denied + outside)}


def test_only_a_trusted_proxy_can_say_who_the_client_is(gateway):
    gateway.start(OFFICE + BEHIND_PROXY)
    stranger = gateway.http1(source="127.0.0.2")
    for headers in (forwarded_for("10.0.0.1"), {"Forwarded": "for=10.0.0.1"}, {"X-Real-IP": "10.0.0.1"}):
        response = stranger.get("/office", headers)
        assert response.failure == FORBIDDEN
    record = gateway.access.record_of(response)
    assert (record["client"], record["filter"], record["reason"]) == ("127.0.0.2", "office", "denied")
    for chain, status in (("10.0.0.1, 192.0.2.8", 403), ("192.0.2.8, 10.0.0.1", 200),
                          ("10.0.0.1, 127.0.0.1", 200), ("10.0.0.1, nonsense", 403)):
        assert gateway.get("/office", forwarded_for(chain)).status == status, chain


@pytest.mark.skipif(not has_ipv6_loopback(), reason="needs ::1")
def test_all_of_one_family_is_none_of_the_other(gateway, new_port):
    six = new_port("::1")
    gateway.start(listener("four", gateway.http_port) + listener("six", six)
                  + guarded("four", "ip_access", 'allow = "0.0.0.0/0"')
                  + guarded("six", "ip_access", 'allow = "::1"'))
    assert [gateway.http1(port).get(target).status
            for port in (gateway.http_port, six) for target in ("/four", "/six")] == [200, 403, 403, 200]
