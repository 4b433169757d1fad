"""The number's new holder takes it off the dormant account, and gets an account of their own."""

from hmdp import signals
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.events import Event, Events
from hmdp.addons.dormancy.rules import Dormant, is_unused
from hmdp.addons.factors import tickets
from hmdp.addons.factors.tickets import LiveTicket, Ticket
from hmdp.core.errors import EndReason, Forbidden, Refused
from hmdp.core.phone import mask, placeholder
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.log_in import open_session
from hmdp.login.rules.registration import add_account, allow_sign_up, announce
from hmdp.login.rules.session import Login
from hmdp.me.change_phone import leaving_the_phone
from hmdp.sessions.revocation.revoke import record_revoke_all, revoke_all


def shows_the_number(ticket: Ticket) -> bool:
    """Return whether an SMS code led to this ticket. An application's `log_in` proves no number."""
    return ticket.purpose == Dormant.code and "code" in ticket.proved


def start_fresh(services: Services, held: LiveTicket, login: Login) -> str:
    old, stand_in, visitor = held.account, placeholder(), login.visitor
    # Every cause gets the same refusal, so that it reveals nothing about the account.
    refusal = Forbidden("cannot_start_fresh")
    if not shows_the_number(held.ticket):
        raise refusal
    allow_sign_up(services, old.phone, agree=login.agree)
    if old.factors or not is_unused(services, old.id):
        raise refusal
    try:
        signals.before_phone_change.ask(services.app, user=old.record, phone=stand_in)
    except Refused:  # its text is meant for the old account's owner
        raise refusal from None
    with tickets.spending(services, held), services.db.transaction() as tx:
        account_state.record_credential_change(tx, old)
        if account_state.lock(tx, old.id).is_privileged:
            raise refusal
        record_revoke_all(tx, old.id, EndReason.PHONE_CHANGED)
        accounts.set_phone(tx, old, stand_in)
        services[Events].record(tx, Event.PHONE_CHANGED, old.id)
        new = add_account(tx, services, old.phone, None, consent_of=visitor)
        # Without the address, which the old account's owner would see in their activity.
        by_the_new_holder = Visitor(f"user:{new.id}")
        services[AuditTrail].add(tx, "lose_phone", old.id, by_the_new_holder, mask(old.phone))
    try:
        with leaving_the_phone(services, old, stand_in):
            revoke_all(services, old.id, EndReason.PHONE_CHANGED)
    finally:  # the account is committed, whatever Redis does
        announce(services, new)
    return open_session(services, new, login)
