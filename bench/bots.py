"""An hour in which a bot asks for codes from 1,000 addresses, beside real users.

The application runs in this process, on a real Redis, and the clock is moved from event to event.
"""

import logging
import random
import time
from collections import Counter
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import altcha
import click
import time_machine
from dotenv import dotenv_values

from bench.tools import phone, print_table
from hmdp.addons.encryption import key_for
from tests import servers
from tests.support import Inbox, Site

_HOUR, _ADDRESSES, _BOT_REQUESTS = 3600, 1000, 10_000
_RETURNING, _NEW = 25, 25
_TO_READ_THE_MESSAGE = 15


class Hour:
    def __init__(self, site: Site, bot_solves: bool) -> None:
        self.site, self.bot_solves = site, bot_solves
        self.counts = Counter[str]()
        self.random = random.Random(1)

    def send(self, number: str, solve: Any, **visitor: Any) -> tuple[bool, bool]:
        """Whether a code was sent, and whether a challenge was asked for."""
        answer = self.site.send(number, **visitor).json
        was_asked = answer.get("errorCode") == "challenge_required"
        if was_asked and solve:
            body = {"phone": number, "challenge": solve()}
            answer = self.site.post("/user/code", json=body, **visitor).json
        return answer["success"], was_asked

    def really_solve(self) -> str:
        return _solved(altcha.Challenge.from_dict(self.site.data("/user/challenge", None)))

    def solve_for_free(self) -> str:
        """As with unlimited computers: an easy challenge, signed with the site's own key."""
        secret = key_for(self.site.services.secret_key, "challenge")
        return _solved(altcha.create_challenge("PBKDF2/SHA-256", 1, counter=0, hmac_secret=secret))

    def bot(self) -> None:
        # One request in ten is aimed at a returning user, to lock them out.
        is_aimed = self.random.random() < 0.1
        number = (
            self.random.randrange(_RETURNING) if is_aimed else self.random.randrange(10**3, 10**8)
        )
        address = str(ip_address("198.18.0.0") + self.random.randrange(_ADDRESSES))
        solve = self.solve_for_free if self.bot_solves else None
        self.counts["bot"] += self.send(phone(number), solve, ip=address)[0]

    def user(self, kind: str, number: str, visitor: dict[str, Any]) -> None:
        was_sent, was_asked = self.send(number, self.really_solve, **visitor)
        self.counts[f"{kind} asked"] += was_asked
        self.counts[f"{kind} refused"] += not was_sent

    def log_in(self, kind: str, number: str, visitor: dict[str, Any]) -> None:
        # Whoever asked for the latest message, it is on the user's phone.
        received = self.site.inbox.to(number)
        answer = received and self.site.try_login(number, code=received[-1].code, **visitor).json
        self.counts[f"{kind} lost"] += not (answer and answer["success"])

    def run(self, clock: Any) -> Counter[str]:
        devices = {number: self.site.device(phone(number)) for number in range(_RETURNING)}
        self.site.inbox.messages.clear()
        start = time.time() + 2 * 86400
        events = [(self.random.uniform(0, _HOUR), self.bot, ()) for _ in range(_BOT_REQUESTS)]
        for number in range(_RETURNING + _NEW):
            visitor = {"ip": f"203.0.113.{number}", "headers": devices.get(number, {})}
            who = "returning" if number in devices else "new", phone(number), visitor
            at = self.random.uniform(0, _HOUR - _TO_READ_THE_MESSAGE)
            events += [(at, self.user, who), (at + _TO_READ_THE_MESSAGE, self.log_in, who)]
        for at, act, arguments in sorted(events, key=lambda event: event[0]):
            clock.move_to(start + at)
            act(*arguments)
        return self.counts


def _solved(challenge: altcha.Challenge) -> str:
    return altcha.Payload(challenge, altcha.solve_challenge(challenge)).to_base64()


@click.command()
@click.pass_obj
def bots(folder: Path) -> None:
    """The messages that a bot gets in an hour, and the real logins that are lost."""
    logging.disable(logging.WARNING)
    example = dotenv_values(servers.DEPLOY / "env.example")
    guide = {name: example[f"HMDP_{name}"] for name in ("CHALLENGE", "SITE_RESERVE")}
    rows = []
    for label, settings, bot_solves in (
        ("The defaults", {}, False),
        ("The guide's; the bot solves nothing", guide, False),
        ("The guide's; the bot solves everything", guide, True),
    ):
        place = folder / str(len(rows))
        with servers.Redis(place) as redis, time_machine.travel(time.time(), tick=False) as clock:
            site = Site(settings | {"REDIS_URL": redis.url, "INSTANCE_PATH": place}, Inbox())
            counts = Hour(site, bot_solves).run(clock)
            site.close()
        [(budget, _)] = site.services.settings.limit_send_site
        spent = f"{counts['bot']:,} ({counts['bot'] / budget:.1%})"
        users = (
            " / ".join(str(counts[f"{kind} {fate}"]) for fate in ("asked", "refused", "lost"))
            for kind in ("returning", "new")
        )
        rows.append((label, spent, *users))
    fates = "challenged / refused / lost"
    kinds = f"{_RETURNING} known devices: {fates}", f"{_NEW} new users: {fates}"
    print_table(("Settings", "The bot's messages", *kinds), rows)
