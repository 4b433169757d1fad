"""Seeded logins, logouts, kicks and bans on two nodes, through failovers and restarts."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from hmdp.core.errors import Unavailable
from tests import servers
from tests.servers import eventually
from tests.support import API, outcome, phones, status

USERS = phones(8)


class Pair:
    """A master and its replica, which swap their roles in each failover."""

    def __init__(self, group, master, replica):
        self.group, self.master, self.replica = group, master, replica
        self.wait_for_the_replica()

    def wait_for_the_replica(self):
        def has_everything():
            wanted = self.master.client.info("replication")["master_repl_offset"]
            state = self.replica.client.info("replication")
            return state.get("master_link_status") == "up" and state["slave_repl_offset"] >= wanted

        eventually(has_everything)

    def begin_to_lose(self):
        self.wait_for_the_replica()
        self.master.client.save()
        self.replica.fall_behind()

    def restart(self):
        self.master.crash()
        self.replica.catch_up()

    def fail_over(self):
        eventually(self.ask_for_a_failover)
        eventually(lambda: self.replica.client.role()[0] == "master")
        self.replica.catch_up()
        self.master, self.replica = self.replica, self.master
        self.follow()


class UnderSentinel(Pair):
    def __init__(self, group):
        group.wait_until_able_to_fail_over()
        group.never_fail_over_unasked()
        super().__init__(group, group.master, group.replica)
        place = self.replica.command.index("--replicaof")
        del self.replica.command[place : place + 3]  # it will be the master when it restarts

    def ask_for_a_failover(self):
        return self.group.sentinels[0].client.execute_command("SENTINEL", "FAILOVER", "hmdp")

    def follow(self):
        self.group.wait_until_all_name(self.master)
        self.replica.client.replicaof("127.0.0.1", self.master.port)  # sooner than Sentinel would


class InACluster(Pair):
    def __init__(self, group):
        super().__init__(group, group.members[0], group.add_replica(group.members[0]))

    def ask_for_a_failover(self):
        return self.replica.cluster("FAILOVER", "TAKEOVER")

    def follow(self):
        eventually(lambda: self.replica.client.role()[0] == "slave")

    def restart(self):
        for member in self.group.members:  # so that a slow restart causes no failover of its own
            member.client.config_set("cluster-replica-no-failover", "yes")
        super().restart()


class History:
    def __init__(self, nodes, seed):
        self.nodes, self.dice = nodes, random.Random(seed)
        self.key = nodes[0].service_key()
        for phone in USERS:
            nodes[0].post("/user/logout", nodes[0].login(phone))
        self.owners, self.ended, self.in_doubt = {}, set(), set()
        self.acknowledged = Counter()

    def take_steps(self, count):
        for _ in range(count):
            node, user = self.dice.choice(self.nodes), self.dice.randrange(len(USERS))
            [verb] = self.dice.choices(["login", "logout", "kick", "ban"], [8, 3, 1, 1])
            self.acknowledged[verb] += self.take_step(node, user, verb)

    def take_step(self, node, user, verb):
        own = [token for token, owner in self.owners.items() if owner == user]
        if verb == "login":
            return self.log_in(node, user)
        if verb == "logout":
            covered = [token for token in own if token not in self.ended][-1:]
            is_done = bool(covered) and outcome(node.post("/user/logout", *covered)) == "ok"
        else:
            covered = own
            is_done = outcome(node.post(f"{API}/users/{user + 1}/{verb}", self.key)) == "ok"
            assert outcome(node.post(f"{API}/users/{user + 1}/unban", self.key)) == "ok"
        (self.ended if is_done else self.in_doubt).update(covered)
        return is_done

    def log_in(self, node, user):
        with suppress(Unavailable):
            node.services.store.call("SET", f"login:code:{USERS[user]}", "123456", "EX", 60)
        answer = node.try_login(USERS[user], code="123456").json
        if answer["success"]:
            self.owners[answer["data"]] = user
        return answer["success"]

    def check(self):
        for node in self.nodes:
            eventually(lambda node=node: 503 not in {status(node, each) for each in self.owners})
        for node in self.nodes:
            eventually(lambda node=node: {status(node, each) for each in self.ended} == {401}, 2)
        # Redis may have lost a login, but nothing that we did may have ended it.
        untouched = self.owners.keys() - self.ended - self.in_doubt
        assert {self.nodes[0].state(token) for token in untouched} <= {"ok", "not_logged_in"}


@pytest.mark.parametrize(
    ("kind", "pair_of"), [(servers.Sentinels, UnderSentinel), (servers.Cluster, InACluster)]
)
@pytest.mark.external
def test_every_acknowledged_ending_lasts(make, tmp_path, stack, kind, pair_of):
    group = stack(kind(tmp_path))
    pair = pair_of(group)
    settings = {"REDIS_URL": group.url, "MAX_SESSIONS": 0, "KEY_V2_PERCENT": 50}
    history = History([make(**settings) for _ in range(2)], seed=11)
    for fault in history.dice.sample([pair.restart, pair.fail_over] * 2, 4):
        history.take_steps(40)
        pair.begin_to_lose()
        history.take_steps(25)
        fault()
        history.take_steps(15)
        history.check()
    assert min(history.acknowledged.values()) >= 10

    # A node that has seen none of it, and must get every answer from Redis and the database.
    history.nodes = [make(**settings)]
    history.check()
