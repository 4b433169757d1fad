"""What setting a password, changing the phone and deleting the account share.

Each commits, and then sweeps the user's other sessions. When Redis fails between the two, the same
request again finishes the sweep: its proof is spent or outdated by then, so the database remembers
which session is owed that.
"""

from hmdp.db import standing
from hmdp.db.accounts import Account
from hmdp.db.engine import Transaction
from hmdp.errors import EndReason, InvalidRequest
from hmdp.flows.services import Services
from hmdp.store.session_types import SessionUser, public_id


def begin_change(tx: Transaction, account: Account, user: SessionUser, reason: EndReason) -> None:
    if not standing.note_credential_change(tx, account, public_id(user.ref), reason):
        raise InvalidRequest("changed_meanwhile")


def is_owed_a_sweep(account: Account, user: SessionUser) -> bool:
    return account.sweep_owed_by == public_id(user.ref)


def sweep_others(services: Services, user: SessionUser, reason: EndReason) -> None:
    services.sessions.end_all(user.id, reason, keep=user.ref)
    with services.db.transaction() as tx:
        standing.note_sweep_finished(tx, user.id)
