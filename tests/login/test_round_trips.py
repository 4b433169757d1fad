"""What a send and a login cost, in round trips to a single Redis server and to MariaDB."""

import pytest
from sqlalchemy import event

from tests.providers import webhook
from tests.relay import Relay
from tests.support import OTHER_PHONE, PHONE, outcome


@pytest.fixture
def counted(make, stack, own_redis, mariadb):
    """Build a site whose `cost` gives a request's round trips to Redis and to the database."""

    def build(**settings):
        redis, database = stack(Relay(own_redis.port)), stack(Relay(mariadb.port))
        site = make(
            send_limits=True,
            REDIS_URL=redis.in_place_of_the_server(own_redis.url),
            DATABASE_URL=database.in_place_of_the_server(mariadb.new_database()),
            **settings,
        )
        site.command("db", "upgrade")
        site.code_of = lambda phone: own_redis.client.get(f"login:code:{phone}")
        site.send(OTHER_PHONE)  # these two make the connections, and load the scripts
        site.stop_background_work()
        assert outcome(site.try_login(OTHER_PHONE, code=site.code_of(OTHER_PHONE))) == "ok"

        def cost(request):
            before = redis.round_trips, database.round_trips
            assert outcome(request()) == "ok"
            return redis.round_trips - before[0], database.round_trips - before[1]

        site.cost = cost
        return site

    return build


@pytest.mark.parametrize("ip", ["127.0.0.1", "203.0.113.7"])
def test_a_send_makes_three_with_receipts_too(counted, mock, ip):
    site = counted(sender=None, SMS_RECEIPT_SECRET="hunter2", **webhook(mock))
    assert site.cost(lambda: site.send(ip=ip)) == (3, 0)
    assert site.messages() == [("webhook", "sent", None)]


# An address that has a limit pays for its guess first, and is refunded.
@pytest.mark.parametrize(("ip", "to_redis"), [("127.0.0.1", 5), ("203.0.113.7", 7)])
def test_a_first_login(counted, monkeypatch, ip, to_redis):
    monkeypatch.setattr("hmdp.core.db.pool._TRUSTED_FOR", 60)  # however slow this machine is
    site, statements = counted(), []
    site.send()
    event.listen(site.services.db.engine, "before_cursor_execute", lambda *_: statements.append(1))
    cost = site.cost(lambda: site.try_login(code=site.code_of(PHONE), ip=ip))
    assert (cost, len(statements)) == ((to_redis, 6 + 3), 6)
    assert site.look_up()["messages"][0]["used"]
