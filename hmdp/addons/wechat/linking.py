"""Who may link an identity to an account. WeChat may give a number that its user has lost."""

from collections.abc import Callable
from contextlib import suppress

from hmdp.abuse.fixed_codes import refuse_test_phone
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.addons.wechat import links, permits
from hmdp.addons.wechat.identities import Identity
from hmdp.core.errors import Banned, Failure, Refusal
from hmdp.core.services import current_services
from hmdp.core.visitor import Visitor
from hmdp.login.rules import alerts
from hmdp.login.rules.proofs import Proofs, proving
from hmdp.me.credential_change import own_account, record_own_change
from hmdp.sessions.types import SessionUser


class LinkRequired(Refusal):
    code, status = "link_required", 403


def check_phone_code(user_id: int, who: Identity, *, is_new_account: bool) -> None:
    """Refuse the login unless WeChat's word for the number is enough for this account."""
    services = current_services()
    account = accounts.existing(services.db, user_id)
    refuse_test_phone(services, account.phone)
    if is_new_account:  # so that the login can be repeated if it fails from here on
        permits.give(account, who.openid)
    elif links.owner_of(who) != user_id:
        needs_the_owner = (
            services.settings.strict_security
            or links.is_taken(user_id, who)
            or links.was_unlinked(who, account.phone)
        )
        if needs_the_owner and not permits.claim(account, who.openid):
            raise Banned if account.banned else LinkRequired


def permit(user: SessionUser, visitor: Visitor, *, proofs: Proofs) -> None:
    """Let the next login by `phoneCode` link its identity, replacing any other."""
    services = current_services()
    account = own_account(services, user)
    with proving(services, account, proofs, visitor):
        with services.db.transaction() as tx:
            record_own_change(tx, account)
            services[AuditTrail].add(tx, "allow_wechat", user.id, visitor)
        permits.give(account._replace(credential_version=account.credential_version + 1))


def link(
    user: SessionUser, visitor: Visitor, ask_wechat: Callable[[], Identity], proofs: Proofs
) -> None:
    """Link an identity to the session's account. A wrong proof leaves WeChat's code unspent."""
    services = current_services()
    account = own_account(services, user)
    with proving(services, account, proofs, visitor):
        who = ask_wechat()
        with services.db.transaction() as tx:
            record_own_change(tx, account)
            is_new = links.store(tx, account.id, account.phone, who, visitor)
    if is_new:
        with suppress(Failure):  # the link is committed
            alert(account.id, visitor)


def alert(user_id: int, visitor: Visitor) -> None:
    """Alert the owner of a new link, as for a login from a new network."""
    services = current_services()
    if services.settings.new_ip_alert and (account := accounts.by_id(services.db, user_id)):
        alerts.send_alert(services, account, visitor)
