"""Random histories of two people and one number that passes between them.

A new way in belongs in `people.WAYS`, and a new change of credentials in `CHANGES`.
"""

import re
import time
from collections import Counter
from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from hmdp import log_in, public, users
from hmdp.addons.wechat import links
from tests.servers import PROJECT
from tests.who_gets_in.model import CASES, DAY, DORMANT_AFTER, ROLES
from tests.who_gets_in.people import PEOPLE, WAYS, People

CHANGES = [
    "set_password", "toggle_app", "toggle_passkey", "toggle_link", "allow_a_link",
    "link_on_the_web", "change_phone", "confirm_phone", "renew_codes", "delete",
]  # fmt: skip
FIRST_WAYS = "wechat", "code", "code", "log_in"


class Histories(RuleBasedStateMachine):
    def __init__(self, *arguments):
        super().__init__()
        self.people = People(*arguments)
        self.site, self.clock, self.number = self.people.site, self.people.clock, self.people.number

    # Hypothesis's own draws repeat a few choices, and would leave others out.
    @initialize(random=st.randoms(use_true_random=True))
    def sign_up(self, random):
        self.pick = random.choice
        assert self.people.log_in("A", self.pick(FIRST_WAYS), self.number)
        self.change_credentials()

    @rule()
    def the_number_passes(self):
        """Its new holder tries it, and so does its old one, whose WeChat still has it."""
        people, old = self.people, self.people.holders[self.number]
        [new] = set(PEOPLE) - {old}
        leaves_by = self.pick(["change_phone", "delete", None, None])
        if leaves_by and (account := people.account_at(self.number)) and account.owner == old:
            self.change_in(account, old, leaves_by)
        self.clock.shift(self.pick([0, 120 * DAY]))
        people.holders[self.number] = new
        people.has_held_it.add(new)
        if account := people.log_in(new, self.pick(FIRST_WAYS), self.number):
            self.change_in(account, new, self.pick(["allow_a_link", "toggle_link", *CHANGES]))
        people.log_in(old, "wechat", self.number)

    @rule()
    def log_in_with_the_number(self):
        self.people.log_in(self.pick(PEOPLE), self.pick(WAYS), self.number)

    @rule()
    def return_in_every_way(self):
        person = self.pick(PEOPLE)
        if (account := self.people.last_entered.get(person)) and account.phone:
            for way in reversed(WAYS):
                self.people.log_in(person, way, account.phone)

    @rule()
    def change_credentials(self):
        person, account = self.pick(list(self.people.last_entered.items()))
        for _ in range(2):
            self.change_in(account, person, self.pick(CHANGES))

    def change_in(self, account, person, change):
        people = self.people
        ways = ("session", "password", "passkey", "code") if account.phone else ()
        is_inside = any(people.log_in(person, way, account.phone) is account for way in ways)
        if is_inside and (proof := people.proof_by(person, account)):
            getattr(people, change)(person, account, proof)
            people.seen[change] += 1

    @rule()
    def lose_the_phone_but_not_the_number(self):
        person = self.pick(PEOPLE)
        for account in self.people.accounts.values():
            for kind in ("totp", "passkey", "device", "session"):
                account.lose(person, kind)
        self.owners_get_in()

    @rule()
    def time_passes(self):
        self.clock.shift(self.pick([1200, 60 * DAY, 120 * DAY]))
        self.people.log_in(self.people.holders[self.number], self.pick(WAYS), self.number)

    @rule()
    def an_admin_acts_on_the_number(self):
        verb = self.pick(["wake", "reset-factors", "ban"])
        if account := self.people.account_at(self.number):
            self.as_an_admin(account, "unban" if account.is_banned else verb)

    @rule()
    def an_admin_gives_an_account_back(self):
        """As docs/factors.md says. Afterwards nobody else has a way in."""
        people = self.people
        if self.exists(account := self.pick(list(people.accounts.values()))):
            phone = people.new_number(account.owner)
            self.command("set-phone", "--id", str(account.id), phone)
            people.move(account, phone)
            self.as_an_admin(account, "reset-factors", "--password")
            self.as_an_admin(account, "unban")
            assert not account.valid
            [other] = set(PEOPLE) - {account.owner}
            assert account not in [people.log_in(other, way, phone) for way in WAYS]
            assert people.log_in(account.owner, "code", phone) is account

    @rule()
    def the_application_acts_on_an_account(self):
        """It gives or removes a role, or deletes the account. Then whoever was inside returns."""
        person, account = self.pick(list(self.people.last_entered.items()))
        if not (self.exists(account) and account.phone):
            return
        role = self.pick([*ROLES, *ROLES, None])
        verb = "delete" if role is None else "revoke" if role in account.roles else "grant"
        note(f"# users.{verb}({account.id}, {role})")
        with self.site.app.app_context():
            getattr(users, verb)(account.id, *filter(None, [role]))
        self.people.seen[f"users.{verb}"] += 1
        phone = account.phone
        if role is None:
            self.people.remove(account)
        else:
            account.toggle(role)
        for way in ("session", "password", "passkey", "wechat"):
            entered = self.people.log_in(person, way, phone, aim=account)
            assert role or entered is not account

    def exists(self, account):
        with self.site.app.app_context():
            return users.get(account.id)

    def as_an_admin(self, account, verb, *options):
        self.command(verb, account.phone, *options)
        if verb == "reset-factors":
            self.people.unlink(account)
            account.revoke("totp", "passkey", "recoveryCode", *(["password"] if options else []))
        if verb in ("reset-factors", "wake"):
            account.used_at = account.confirmed_at = time.time()
        if verb in ("reset-factors", "ban"):
            account.end_sessions()
        if verb in ("ban", "unban"):
            account.is_banned = verb == "ban"

    def command(self, *arguments):
        note(f"# hmdp users {' '.join(arguments)}")
        result = self.site.command("users", *arguments)
        assert result.exit_code == 0, result.output

    @rule()
    def owners_get_in(self):
        people = self.people
        for account in list(people.accounts.values()):
            holds = people.holders.get(account.phone) == account.owner
            # A login may use up a recovery code, so the list is made again after each.
            for way in ("link", "code", "password", "passkey"):
                if way in account.ways_for_the_owner(holds_the_number=holds):
                    if way == "link":
                        way = self.pick(["link", "website", "official_account"])
                    entered = people.log_in(account.owner, way, account.phone)
                    assert entered is account, f"{account.owner} is locked out, by {way}"


@pytest.fixture
def play(make, wechat, clock):
    """Runs histories on one site, and returns how often each thing happened."""

    def run(*, strict, **options):
        unlimited = {f"LIMIT_GUESS_{what}": "" for what in ("PHONE", "IP", "FACTOR")}
        config = {"STRICT_SECURITY": strict, "DORMANT_AFTER": DORMANT_AFTER, "MAX_SESSIONS": 0}
        wechat.bind_all()
        config |= wechat.settings | wechat.web_settings
        site, seen = make("secured", **config, **unlimited), Counter()

        @site.app.post("/partner/<phone>")
        @public
        def by_a_partner_that_checks_the_number(phone):
            return {"success": True, "data": log_in(users.sign_up(phone).id, "partner")}

        quick = settings(
            stateful_step_count=20,
            suppress_health_check=HealthCheck,
            phases=[Phase.generate],
            report_multiple_bugs=False,
            **options,
        )
        run_state_machine_as_test(partial(Histories, site, wechat, clock, seen), settings=quick)
        return seen

    return run


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.external
def test_nobody_enters_anothers_account_and_no_owner_is_locked_out(play, strict):
    happened = +play(strict=strict, max_examples=40)
    assert happened.keys() >= {*WAYS, *CHANGES, "link", "phoneCode", "recovery"} - {"wechat"}
    assert happened.keys() >= {"users.grant", "users.revoke", "users.delete", *ROLES}


@pytest.mark.parametrize("guard", ["was_unlinked", "is_taken"])
@pytest.mark.external
def test_the_histories_find_a_number_from_wechat_that_is_trusted_too_far(play, monkeypatch, guard):
    monkeypatch.setattr(links, guard, lambda *_: False)
    with pytest.raises(AssertionError, match=r"entered the account of . by phoneCode"):
        play(strict=False, max_examples=300)


def test_the_security_page_lists_the_same_cases():
    page = (PROJECT / "docs/security.md").read_text("utf-8")
    table = page.partition("## Who can enter another's account")[2].partition("\n## ")[0]
    header, *cases = re.findall(r"^\| (.*?) \|", table, re.M)
    assert (header, *cases) == ("Case", *CASES)
